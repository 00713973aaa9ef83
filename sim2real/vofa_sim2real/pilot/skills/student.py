"""Pushing by the student, which is shown the chosen box alone."""

from __future__ import annotations

import math

import numpy as np

from ..commands import Motion, Student
from ..planning import Push, Task
from ..situation import Situation
from .looking import steps

_SHORTFALL = 0.3
"""The student eases off before its goal, so it is given one this many metres farther on."""
_LAST_STRETCH = 0.5
"""Within this many metres of the end, the direction of that goal is fixed."""
_STOPPING_TIME = 0.15
_STRAYED = 0.7
"""A box this many metres from its line needs a new plan."""
_PATIENCE, _SLOWEST = 8.0, 0.2
"""A push may take this many seconds, and those that it needs at this many m/s."""


def student_push(situation: Situation, task: Task, push: Push) -> Motion:
    """Takes the box to the end of a straight push."""
    start, end = push.path[0, :2], push.path[-1, :2]
    length, shown = math.dist(start, end), None
    line = onward = (end - start) / length
    for _ in steps(_PATIENCE + length / _SLOWEST):
        if (box := situation.box(task.box.id)) is None:
            return
        offset = end - box.pose[:2]
        if (distance := float(np.hypot(*offset))) > _LAST_STRETCH:
            onward = offset / distance
        lead = _STOPPING_TIME * situation.velocity[0] * (box.push_yaw is not None)
        if offset @ onward < lead or abs(line[0] * offset[1] - line[1] * offset[0]) > _STRAYED:
            return
        depth = None
        if situation.frame is not None and situation.frame is not shown:
            shown = situation.frame
            depth = situation.sensing.show_only(shown, box.id)
        yield Student(situation.pose.to_local(end + _SHORTFALL * onward), depth)
