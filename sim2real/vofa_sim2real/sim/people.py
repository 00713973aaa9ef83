"""People who walk their paths, and who never walk into the robot or a box."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..core.geometry import Array
from ..core.placing import DrawnPerson
from ..core.scene import PERSON_RADIUS

_PERSONAL_SPACE = 0.3
"""A person comes no nearer than this to the robot or a box, in metres."""
_PATIENCE = 3.0
"""Seconds for which a person waits for the way to clear, before going back to where they came from."""


class Walker:
    """One person. ``position`` is in the world's frame."""

    def __init__(self, person: DrawnPerson) -> None:
        self.position: Array = person.path[0].copy()
        self._person = person
        self._ahead, self._behind = list(person.path[1:]), [person.path[0]]
        self._has_set_off = self._has_turned_back = False
        self._resume_at, self._blocked_for = person.start, 0.0

    def step(self, time: float, dt: float, robot_xy: Array, gap: Callable[[Array], float]) -> None:
        """``time`` counts from the job's start. ``gap`` gives a point's distance from the robot and the boxes."""
        if not self._ahead or time < self._resume_at:
            return
        self._has_set_off |= math.dist(robot_xy, self._ahead[0]) <= self._person.within
        if not self._has_set_off:
            return
        offset = self._ahead[0] - self.position
        distance, stride = float(np.hypot(*offset)), self._person.speed * dt
        position = self.position + offset * (stride / max(distance, stride))
        if gap(position) < min(PERSON_RADIUS + _PERSONAL_SPACE, gap(self.position)):
            self._blocked_for += dt
            if self._blocked_for >= _PATIENCE and not self._has_turned_back:
                self._ahead, self._has_turned_back = self._behind[::-1], True
            return
        self.position, self._blocked_for = position, 0.0
        if distance <= stride:
            self._behind.append(self._ahead.pop(0))
            self._resume_at = time + (0.0 if self._has_turned_back else self._person.pause)
