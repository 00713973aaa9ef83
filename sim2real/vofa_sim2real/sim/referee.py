"""Runs a push's clock: gives the shoves, and applies the judge to the world's true state."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..core import judge, t1
from ..core.geometry import Array
from ..core.judge import Cause, Result
from .world import World


@dataclass(frozen=True)
class Outcome:
    """``time`` is in seconds from the policy's start, and ``distance`` in metres from the box to its goal."""

    result: Result
    time: float
    cause: str
    """The label of a :class:`judge.Cause`, or ``stopped``."""
    distance: float


class Referee:
    """Call :meth:`step` once per control step, from the policy's start. Goals count from where the robot is then."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._goals = [world.pose.to_parent(goal) for goal in world.episode.goals]
        self._goal_yaws = world.episode.goal_yaws + world.pose.yaw
        self._shoves = world.episode.shoves.tolist()
        self._steps = self._goal_steps = self._held = self._goal_index = 0
        self.touched_box = False
        self.outcome: Outcome | None = None
        world.touches.clear()
        world.start()

    @property
    def goal(self) -> Array:
        return self._goals[self._goal_index]

    def move_goal(self, place: Array) -> None:
        """Puts the present goal elsewhere, and gives it its full time again."""
        self._goals[self._goal_index], self._goal_steps = place, 0

    @property
    def _distance(self) -> float:
        return math.dist(self._world.box.xpos[:2], self.goal)

    def step(self) -> None:
        """Sets ``outcome`` when the episode is decided, and does nothing after that."""
        if self.outcome is not None:
            return
        world, episode = self._world, self._world.episode
        self._steps += 1
        self._goal_steps += 1
        time = self._steps * t1.CONTROL_DT
        while self._shoves and self._shoves[0][0] <= time:
            world.shove(self._shoves.pop(0)[1], self.goal)
        touched = {second.kind for _, second in world.touches}
        world.touches.clear()
        self.touched_box |= "box" in touched

        distance, box_up_z = self._distance, world.box.xmat[8]
        angle = judge.yaw_error(world.box_pose(0).yaw, self._goal_yaws[self._goal_index], *episode.box_size[:2])
        placed = judge.is_placed(distance, angle, box_up_z, *episode.goal_tolerances[self._goal_index])
        self._held = judge.count_hold(self._held, placed)
        if judge.has_arrived(self._held) and self._goal_index + 1 < len(self._goals):
            self._goal_index += 1
            self._goal_steps = self._held = 0
        arrived, late = judge.has_arrived(self._held), self._goal_steps >= judge.TIME_PER_GOAL * t1.CONTROL_HZ
        trunk = world.trunk.xpos[2], world.trunk.xmat[8]
        if cause := Cause(int(judge.push_cause(*trunk, box_up_z, "obstacle" in touched, arrived, late))):
            self.outcome = Outcome(cause.result(self.touched_box), time, cause.label, distance)

    def verdict(self) -> Outcome:
        """The outcome, or a failure if the episode is cut short here."""
        return self.outcome or Outcome("other", self._steps * t1.CONTROL_DT, "stopped", self._distance)
