"""Where something outside the robot has it, and whether that can be believed."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from ..core import t1
from ..core.errors import UserError
from ..core.geometry import Pose, wrap_angle
from .faults import Interruption

MAX_AGE = 0.15
"""Seconds after which a fix is no longer used."""
FROZEN_TIME = 0.5
"""Seconds of stepping in which no robot keeps exactly the same position."""
_JUMP_DISTANCE, _TOP_SPEED = 0.25, 2.0
_JUMP_ANGLE, _TOP_YAW_RATE = 0.4, 4.0
"""A jump is a move of this many metres or radians more than the top speed explains."""
_OPENING_TIME = 5.0


class Fix(NamedTuple):
    """A body's pose at ``time`` (by ``time.monotonic``). ``up`` is the vertical part of its up axis."""

    time: float
    pose: Pose
    up: float = 1.0


class PoseSource(Protocol):
    """Tracks the robot from outside, in the room's frame with z up. Select your own with ``--pose``.

    Its constructor takes no arguments. The control loop reads its members, so they must never block.
    """

    @property
    def robot(self) -> Fix | None:
        """The trunk's newest fix, or ``None`` before the first."""

    @property
    def box(self) -> Fix | None:
        """The same for the centre of a box, if one is tracked too. Its arrival is then checked a second time."""

    def close(self) -> None: ...


def is_fresh(fix: Fix | None, now: float) -> bool:
    return fix is not None and abs(now - fix.time) <= MAX_AGE and all(map(math.isfinite, fix.pose))


def wait_for_fix(read: Callable[[], Fix | None], body: str, suspects: str) -> None:
    deadline = time.monotonic() + _OPENING_TIME
    while not (isinstance(fix := read(), Fix) and is_fresh(fix, time.monotonic())):
        if time.monotonic() > deadline:
            raise UserError(f"{body} is not tracked. Check {suspects}.")
        time.sleep(t1.CONTROL_DT)


class PoseCheck:
    """Call it once per control step. It raises :class:`Interruption` when the fixes freeze or jump."""

    def __init__(self) -> None:
        self._last: Fix | None = None
        self._frozen_time = 0.0

    def __call__(self, fix: Fix, *, stepping: bool) -> None:
        last, self._last = self._last or fix, fix
        elapsed = fix.time - last.time
        distance, angle = math.dist(fix.pose[:2], last.pose[:2]), abs(wrap_angle(fix.pose[2] - last.pose[2]))
        if distance > _JUMP_DISTANCE + _TOP_SPEED * elapsed or angle > _JUMP_ANGLE + _TOP_YAW_RATE * elapsed:
            raise Interruption(f"the robot's pose jumped by {distance:.2f} m and {math.degrees(angle):.0f} degrees")
        self._frozen_time = 0.0 if distance > 0.0 else self._frozen_time + stepping * t1.CONTROL_DT
        if self._frozen_time > FROZEN_TIME:
            raise Interruption("the robot's pose is frozen")
