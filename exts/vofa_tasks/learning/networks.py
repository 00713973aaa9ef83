"""Rebuilds trained networks from a checkpoint's ``policy`` entry."""

from __future__ import annotations

import math
from typing import Any

from rsl_rl.modules import MLP
from torch import nn

from vofa_tasks.learning.checkpoint import Checkpoint
from vofa_tasks.learning.controller import Actors, Controller, ControllerIO, ControllerSpec
from vofa_tasks.learning.student import AnyStudent, Odometer, StudentSpec, make_student


def mlp(network: dict[str, Any]) -> nn.Sequential:
    """A frozen perceptron, whose sizes are those of its weights."""
    shapes = [tensor.shape for name, tensor in network["weights"].items() if name.endswith("weight")]
    module = MLP(shapes[0][1], shapes[-1][0], [shape[0] for shape in shapes[:-1]], network["activation"])
    module.load_state_dict(network["weights"])
    return nn.Sequential(*module).requires_grad_(False).eval()


def controller_spec(checkpoint: Checkpoint) -> ControllerSpec:
    """A controller whose record says nothing of catching itself was not trained to, and never tries."""
    untrained = {"catch_speed": math.inf, "catch_jolt": math.inf}
    return ControllerSpec(**{**untrained, **checkpoint["record"]["controller"]})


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


def odometer(checkpoint: Checkpoint) -> Odometer:
    network = checkpoint["policy"]["odometer"]
    return _frozen(Odometer(StudentSpec(**network["spec"])), network)
