"""Runs an episode's clock: gives the shoves and judges from the world's true state."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from ..core import success, t1
from ..core.geometry import Array
from .world import World

Result = Literal["success", "fall_before_contact", "fall_after_contact", "other"]
_ON_ITS_SIDE = 0.1
"""A box whose z axis is this flat will not stand up again."""


@dataclass(frozen=True)
class Outcome:
    """``time`` is in seconds from the policy's start, and ``distance`` in metres from the box to its goal."""

    result: Result
    time: float
    cause: Literal["arrived", "fall", "hit obstacle", "box tipped", "time-out", "stopped"]
    distance: float


class Referee:
    """Call :meth:`step` once per control step, from the policy's start. Goals count from where the robot is then."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._goals = [world.pose.to_parent(goal) for goal in world.episode.goals]
        self._shoves = world.episode.shoves.tolist()
        self._steps = self._goal_steps = self._held = self._goal_index = 0
        self.outcome: Outcome | None = None

    @property
    def goal(self) -> Array:
        return self._goals[self._goal_index]

    @property
    def _distance(self) -> float:
        return math.dist(self._world.box.xpos[:2], self.goal)

    def step(self) -> None:
        """Sets ``outcome`` when the episode is decided, and does nothing after that."""
        if self.outcome is not None:
            return
        world = self._world
        self._steps += 1
        self._goal_steps += 1
        time = self._steps * t1.CONTROL_DT
        while self._shoves and self._shoves[0][0] <= time:
            world.shove(self._shoves.pop(0)[1], self.goal)

        distance, box_up = self._distance, world.box.xmat[8]
        self._held = success.held_steps(self._held, distance, box_up)
        if world.has_fallen:
            self.outcome = Outcome(
                "fall_after_contact" if world.touched_box else "fall_before_contact", time, "fall", distance
            )
        elif world.touched_obstacle:
            self.outcome = Outcome("other", time, "hit obstacle", distance)
        elif success.has_arrived(self._held):
            if self._goal_index + 1 == len(self._goals):
                self.outcome = Outcome("success", time, "arrived", distance)
            else:
                self._goal_index += 1
                self._goal_steps = self._held = 0
        elif box_up < _ON_ITS_SIDE or self._goal_steps >= success.TIME_PER_GOAL * t1.CONTROL_HZ:
            self.outcome = Outcome("other", time, "time-out" if success.is_upright(box_up) else "box tipped", distance)

    def verdict(self) -> Outcome:
        """The outcome, or a failure if the episode is cut short here."""
        return self.outcome or Outcome("other", self._steps * t1.CONTROL_DT, "stopped", self._distance)
