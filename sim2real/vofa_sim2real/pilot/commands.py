"""What a skill may ask of the robot for one control step."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeAlias

from ..core.geometry import Array


@dataclass(frozen=True)
class Stand:
    """Slow down and stand, with head and arms as they are."""


@dataclass(frozen=True, eq=False)
class Walk:
    """Walk at ``velocity`` (ahead, left, yaw rate), with head and arms at ``upper_pose``. Zeros step in place."""

    velocity: tuple[float, float, float]
    upper_pose: Array


@dataclass(frozen=True, eq=False)
class Student:
    """Let the student push towards ``goal``, in the heading frame. ``depth`` is a new frame, if there is one."""

    goal: Array
    depth: Array | None


Command: TypeAlias = Stand | Walk | Student
Motion: TypeAlias = Generator[Command, None, None]
"""One command for each control step, until the motion is over."""
