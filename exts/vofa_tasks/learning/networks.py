"""Rebuilds trained networks from a checkpoint's ``policy`` entry."""

from __future__ import annotations

from typing import Any

from torch import nn

from vofa_sim2real.core.robot import RobotSpec
from vofa_tasks.learning.checkpoint import Checkpoint, lineage
from vofa_tasks.learning.controller import Actors, Controller, ControllerIO
from vofa_tasks.learning.controller_spec import ControllerSpec
from vofa_tasks.learning.student import AnyStudent, Odometer, StudentInputs, StudentSpec, make_student, perceptron

_ACTIVATIONS: dict[str, type[nn.Module]] = {
    **{"elu": nn.ELU, "selu": nn.SELU, "relu": nn.ReLU, "crelu": nn.CELU, "lrelu": nn.LeakyReLU, "tanh": nn.Tanh},
    **{"sigmoid": nn.Sigmoid, "softplus": nn.Softplus, "gelu": nn.GELU, "swish": nn.SiLU, "mish": nn.Mish},
    "identity": nn.Identity,
}
"""By rsl_rl's names. Importing its own table would add two seconds to an export."""


def mlp(network: dict[str, Any]) -> nn.Sequential:
    """A frozen perceptron, whose sizes are those of its weights."""
    shapes = [tensor.shape for name, tensor in network["weights"].items() if name.endswith("weight")]
    activation = _ACTIVATIONS[network["activation"].lower()]
    return _frozen(perceptron(shapes[0][1], *(shape[0] for shape in shapes), activation=activation), network)


def controller_spec(checkpoint: Checkpoint) -> ControllerSpec:
    """Of a controller, or of the one that a later stage was trained on."""
    return ControllerSpec(**lineage(checkpoint)["controller"]["record"]["controller"])


def robot(checkpoint: Checkpoint) -> RobotSpec:
    """The robot that a policy of any stage was trained on."""
    return controller_spec(checkpoint).robot


def actors(checkpoint: Checkpoint) -> Actors:
    parts = {name: mlp(network) for name, network in checkpoint["policy"].items()}
    return Actors(parts["upper"], parts["lower"], parts.get("estimator"))


def controller(checkpoint: Checkpoint, io: ControllerIO) -> Controller:
    return Controller(io, actors(checkpoint).to(io.kp.device))


def _frozen[T: nn.Module](module: T, network: dict[str, Any]) -> T:
    module.load_state_dict(network["weights"])
    return module.requires_grad_(False).eval()


def student(checkpoint: Checkpoint) -> AnyStudent:
    network = checkpoint["policy"]["student"]
    return _frozen(make_student(StudentSpec(**network["spec"])), network)


def student_inputs(checkpoint: Checkpoint) -> StudentInputs:
    return StudentInputs(**checkpoint["record"]["inputs"])


def odometer(checkpoint: Checkpoint) -> Odometer:
    network = checkpoint["policy"]["odometer"]
    return _frozen(Odometer(StudentSpec(**network["spec"])), network)
