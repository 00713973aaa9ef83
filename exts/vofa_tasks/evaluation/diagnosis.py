"""Says why time ran out, from the paths of the robot and the box."""

from __future__ import annotations

import math

import numpy as np

from vofa_sim2real.core.episode import GRAVITY
from vofa_sim2real.core.judge import Cause, point_gap
from vofa_sim2real.core.places import ROBOT_RADIUS
from vofa_tasks.evaluation.results import EpisodeResult

_LAST_POINTS = 11
"""The last 5 s of a path."""
_BOX_MOVES, _ROBOT_MOVES = 0.25, 0.75
"""What goes farther than this many metres in that time is moving."""
_AT_BOX, _AT_OBSTACLE = 0.7, 0.15
"""Gaps, in metres."""


def sliding_force(result: EpisodeResult) -> float:
    """The newtons that it takes to slide the first box."""
    return result.scene["friction"] * result.scene["mass"] * GRAVITY


def diagnose(result: EpisodeResult) -> str:
    """An episode's cause, but for a push's time-out: stalled, lost, blocked or still moving."""
    if result.cause == "box lost from view":
        return "lost"
    if result.cause != Cause.TIME_OUT.label or not result.paths:
        return result.cause
    robot, box = np.split(np.array(result.paths[-_LAST_POINTS:]), 2, axis=1)
    robot_travel, box_travel = (np.linalg.norm(path - path[-1], axis=1).max() for path in (robot, box))
    box_radius = math.hypot(*result.scene["size"][:2]) / 2
    gap_before, gap = np.linalg.norm(robot - box, axis=1)[[0, -1]] - box_radius
    if box_travel > _BOX_MOVES or (robot_travel > _ROBOT_MOVES and gap < max(_AT_BOX, gap_before - _BOX_MOVES)):
        return "still moving"
    obstacles = np.array([*result.scene["obstacles"], *result.scene["boxes"][1:]]).reshape(-1, 6)
    room = np.minimum(point_gap(box[-1], obstacles) - box_radius, point_gap(robot[-1], obstacles) - ROBOT_RADIUS)
    if (room < _AT_OBSTACLE).any():
        return "blocked"
    return "stalled" if gap < _AT_BOX else "lost"
