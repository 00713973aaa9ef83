"""Runs motions under the guard, and waits until what stopped one has passed."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from typing import Literal, TypeAlias, TypeVar

from ..core.geometry import Array
from .commands import Command, Motion, Stand, Walk
from .guard import Guard, Hazard, Intent, keep_clear, person_hazard, sensor_hazard
from .situation import Situation
from .skills import looking, walking
from .status import Cause, JobFailed

_Result = TypeVar("_Result")
Steps: TypeAlias = Generator[Command, None, _Result]
Activity = Literal["looking", "planning", "walking", "pushing", "checking", "standing"]

SENSOR_PATIENCE, WAY_PATIENCE = 3.0, 30.0
"""Seconds for which the robot waits for a sensor to work again, and for its way to clear."""
_ALL_CLEAR = 0.5
"""Seconds for which a hazard must be gone."""
_PERSON_PATIENCE = 4.0
"""After this many seconds the robot looks again, and plans a way round anyone who has stayed."""
_PROGRESS = 0.5
"""Metres that the robot must get on by, for a wait to count as a new one."""
_CAUSES: dict[str, Cause] = {"camera": "camera", "pose": "pose", "person": "blocked"}


class Driver:
    """Every command of a job comes through here. ``waiting`` is the cause and reason of a wait that is going on."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self.activity: Activity = "standing"
        self.waiting: tuple[Cause, str] | None = None
        self._held_box: int | None = None
        self._upper_pose: Array | None = None
        self._blocked_at, self._blocked_since = (math.inf, math.inf), 0.0

    def perform(self, activity: Activity, motion: Motion, intent: Intent | None = None) -> Steps[Hazard | None]:
        """Runs a motion to its end or until the guard stops it, and leaves the robot clear of the box."""
        intent = intent or Intent()
        guard, hazard = Guard(self._situation, intent), None
        self.activity, self._held_box = activity, None if intent.push is None else intent.box_id
        for command in motion:
            if hazard := guard.check(command):
                break
            self._upper_pose = command.upper_pose if isinstance(command, Walk) else None
            yield keep_clear(self._situation, command)
        motion.close()
        if hazard is not None and hazard.kind in _CAUSES:
            self.waiting = _CAUSES[hazard.kind], f"The robot stopped because {hazard.reason}."
        yield from self.release()
        if hazard is not None:
            yield Stand()
            if hazard.place is not None:
                yield from self.perform("looking", walking.watch(self._situation, hazard.place, 0.0))
            elif hazard.kind in _CAUSES:
                yield from self._wait_out(hazard, intent)
        return hazard

    def release(self) -> Motion:
        """Backs off from a box that was being pushed. It needs no camera, as it goes back over floor just walked."""
        if self._held_box is None:
            return
        guard = Guard(self._situation, Intent(self._held_box))
        for command in walking.back_off(self._situation, self._held_box, self._upper_pose):
            if guard.obstacle_hazard(command):
                break
            yield command
        self._held_box = None

    def blocked_for(self) -> float:
        """Seconds since the robot was first held up at this place."""
        situation = self._situation
        if math.dist(situation.pose[:2], self._blocked_at) > _PROGRESS:
            self._blocked_at, self._blocked_since = situation.pose[:2], situation.time
        return situation.time - self._blocked_since

    def _wait_out(self, hazard: Hazard, intent: Intent) -> Motion:
        situation = self._situation
        if hazard.kind != "person":
            if lasting := (yield from self._stand_until_clear(lambda: sensor_hazard(situation), SENSOR_PATIENCE)):
                raise JobFailed(_CAUSES[lasting.kind], f"The robot stopped because {lasting.reason}.")
        elif self.blocked_for() > WAY_PATIENCE:
            raise JobFailed("blocked", f"The robot gave up after {WAY_PATIENCE:.0f} s, because {hazard.reason}.")
        elif (yield from self._stand_until_clear(lambda: person_hazard(situation, intent), _PERSON_PATIENCE)):
            nearest = min(situation.people, key=lambda person: math.dist(person.position, situation.pose[:2]))
            yield from self.perform("looking", looking.look_at(situation, nearest.position))
        self.waiting = None

    def _stand_until_clear(self, find: Callable[[], Hazard | None], patience: float) -> Steps[Hazard | None]:
        """Returns the hazard if it has outlasted ``patience`` seconds."""
        self.activity = "standing"
        start = last_seen = self._situation.time
        while (now := self._situation.time) - last_seen < _ALL_CLEAR:
            if hazard := find():
                last_seen = now
                if now - start > patience:
                    return hazard
            yield Stand()
        return None
