"""Wraps a trained student, its controller and its odometer as the models of a bundle."""

from __future__ import annotations

from importlib.metadata import version
from pathlib import Path

from vofa_sim2real.core.bundle_writer import write_bundle
from vofa_sim2real.core.manifest import Manifest
from vofa_sim2real.core.models import input_sizes
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import networks
from vofa_tasks.learning.command import CommandScale
from vofa_tasks.learning.controller import make_io
from vofa_tasks.learning.deployed import DeployedController, DeployedOdometry, DeployedPolicy
from vofa_tasks.learning.model_files import model_files
from vofa_tasks.learning.student import StudentIO


def write_student(out_dir: str | Path, checkpoint: checkpoints.Checkpoint) -> Manifest:
    """Write the bundle of a student's checkpoint."""
    stages = checkpoints.lineage(checkpoint)
    student, spec = stages["student"], networks.controller_spec(stages["controller"])
    robot, inputs = spec.robot, networks.student_inputs(student)
    joint_counts = len(robot.joints), robot.num_upper

    def body() -> DeployedController:
        return DeployedController(networks.controller(stages["controller"], make_io(spec, 1)))

    models = {
        "policy.pt": DeployedPolicy(networks.student(student), StudentIO(spec, inputs, 1), CommandScale(spec), body()),
        "controller.pt": body(),
        "odometry.pt": DeployedOdometry(networks.odometer(student), StudentIO(spec, inputs, 1), *joint_counts),
    }
    made = {
        name: {"hash": checkpoints.policy_hash(stage), **{k: stage["record"][k] for k in ("recipe", "seed", "steps")}}
        for name, stage in stages.items()
    }
    trained_on = student["record"]["trained_on"]
    return write_bundle(
        out_dir,
        model_files(models, input_sizes(*joint_counts)),
        robot=robot,
        kp=spec.kp,
        kd=spec.kd,
        default_pose=spec.default_pose,
        push_pose=spec.push_pose,
        camera=trained_on[0]["camera"],
        provenance={"stage": "student", "vofa": version("vofa"), "stages": made, "trained_on": trained_on},
    )
