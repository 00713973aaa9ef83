"""What the planner is asked, and what it answers. Everything is in SI units and in the job's frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.geometry import Array, Pose
from ...core.job import Move
from ...core.judge import symmetry
from ..sensing import Box, Scene
from ..status import Cause

_SEEMS_SQUARE = 0.05
"""Measured sides that differ by no more than this many metres cannot be told apart."""


@dataclass(frozen=True)
class Figure:
    """The room that the robot takes, from its trunk's origin."""

    radius: float
    """Of the circle that holds it while it walks with its arms down."""
    reach: float
    """From the trunk to a face that it pushes."""

    @property
    def standoff(self) -> float:
        """From the trunk to a face that it is about to push, with room to raise the arms."""
        return self.reach + 0.2


@dataclass(frozen=True)
class Task:
    """A move of the job, by its index, and the box that it means. ``size`` is that box's, if the job gives it."""

    index: int
    move: Move
    box: Box
    size: tuple[float, float, float] | None = None
    origin: Pose | None = None
    """Where the box stood before its first push, if it has had one."""

    @property
    def period(self) -> float:
        """The smallest turn after which the box looks the same."""
        if self.size is None and abs(self.box.size[0] - self.box.size[1]) <= _SEEMS_SQUARE:
            return np.pi / 2
        return float(symmetry(*(self.size or self.box.size)[:2]))

    @property
    def yaw(self) -> float | None:
        """The yaw that ``box.pose`` should end with. The job's is that of the length, which may be the other side."""
        if self.move.to.yaw is None:
            return None
        length, width, _ = self.size or (max(self.box.size[:2]), min(self.box.size[:2]), 0.0)
        is_turned = (length - width) * (self.box.size[0] - self.box.size[1]) < 0.0
        return self.move.to.yaw + is_turned * np.pi / 2


@dataclass(frozen=True, eq=False)
class Request:
    """Asks for a walk to where ``look_at`` can be seen or, without it, for the next step of the best of ``tasks``."""

    scene: Scene
    pose: Pose
    tasks: tuple[Task, ...] = ()
    look_at: tuple[float, float] | None = None
    viewpoints: tuple[tuple[float, float], ...] = ()
    """Where the robot has already stood to look for this purpose."""
    walk_to: tuple[float, float] | None = None
    """Asks for a walk to this place, and nothing else."""


@dataclass(frozen=True, eq=False)
class Push:
    """One unbroken push. It heads ``face`` quarter turns to the left of the box's yaw.

    The student takes a box at any yaw, so its pushes have face 0 and hold the box's yaw as their heading.
    """

    face: int
    path: Array
    """The box's centre and the push's heading, shape (N, 3). The heading never jumps."""

    @property
    def box_path(self) -> Array:
        """The box's x, y and yaw, shape (N, 3)."""
        return self.path - (0.0, 0.0, self.face * np.pi / 2)


@dataclass(frozen=True, eq=False)
class Plan:
    """A walk, and then either a look or the first of ``pushes``. After each the robot plans again."""

    walk: Array
    """The trunk's way, shape (N, 2)."""
    look_at: tuple[float, float] | None = None
    """Floor that must be seen before anything is pushed."""
    move_index: int | None = None
    pushes: tuple[Push, ...] = ()
    slides: tuple[Pose, ...] = ()
    """The box's first and last poses. It may slide along what it stands against there."""
    unseen: Array | None = None
    """The points of floor that the look is for, shape (K, 2)."""

    @property
    def box_path(self) -> Array:
        """The box's x, y and yaw over all the pushes, shape (M, 3)."""
        return np.concatenate([np.empty((0, 3)), *(push.box_path for push in self.pushes)])


@dataclass(frozen=True)
class Refusal:
    """Why there is no plan."""

    cause: Cause
    reason: str
