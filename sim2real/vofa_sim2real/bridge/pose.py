"""Where the robot is in a fixed frame, and whether that can be believed."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

from ..core.geometry import Pose, wrap_angle
from ..core.state import State
from .faults import Interruption

MAX_AGE = 0.3
"""Seconds after which a body counts as lost."""
FROZEN_TIME = 1.0
"""A robot that is stepping never keeps exactly the same position for this many seconds."""
_JUMP, _TOP_SPEED = 0.25, 2.0
_TURN, _TOP_TURN_RATE = 0.4, 4.0
"""A jump is a move of this many metres or radians more than the top speed explains."""


class Fix(NamedTuple):
    """A body's pose at ``time`` (by ``time.monotonic``). ``up`` is the vertical part of its up axis."""

    time: float
    pose: Pose
    up: float = 1.0


PoseSource = Callable[[State], Fix | None]
"""Called once per control step. Returns the newest fix, or ``None`` before the first."""


class Tracker(Protocol):
    """Motion capture: the newest fixes of the robot's trunk and of the box's centre, in the room's frame."""

    robot: Fix | None
    box: Fix | None


class PoseCheck:
    """Raises :class:`Interruption` when a stream of fixes is lost, frozen or jumping."""

    def __init__(self) -> None:
        self._last: Fix | None = None
        self._moved_at = 0.0

    def __call__(self, fix: Fix | None, now: float, *, stepping: bool) -> Pose:
        if fix is None or now - fix.time > MAX_AGE or not all(map(math.isfinite, fix.pose)):
            raise Interruption("the robot's pose was lost")
        last, self._last = self._last or fix, fix
        elapsed = fix.time - last.time
        moved, turned = math.dist(fix.pose[:2], last.pose[:2]), abs(wrap_angle(fix.pose.yaw - last.pose.yaw))
        if moved > _JUMP + _TOP_SPEED * elapsed or turned > _TURN + _TOP_TURN_RATE * elapsed:
            raise Interruption(f"the robot's pose jumped by {moved:.2f} m and {math.degrees(turned):.0f} degrees")
        if moved > 0.0 or not stepping:
            self._moved_at = now
        elif now - self._moved_at > FROZEN_TIME:
            raise Interruption("the robot's pose is frozen")
        return fix.pose
