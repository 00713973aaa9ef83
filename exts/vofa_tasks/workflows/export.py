"""Writes a trained student, with its controller and odometer, as a bundle for the robot."""

from __future__ import annotations

from pathlib import Path

from vofa_sim2real.core.bundle_writer import require_replaceable
from vofa_sim2real.core.manifest import Manifest
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.bundling import write_student


def export_bundle(out_dir: str | Path, policy: str | Path = "student") -> Manifest:
    """Export a student's checkpoint, by default the shipped one."""
    require_replaceable(Path(out_dir))
    return write_student(out_dir, checkpoints.load(policy, "student"))
