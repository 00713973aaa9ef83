"""What the robot does once it stands: push a box to goals, or walk where the operator steers."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..core import success, t1
from ..core.bundle import Bundle
from ..core.errors import UserError
from ..core.geometry import Array, Pose
from ..core.self_test import call
from ..core.state import State, dead_reckon
from . import pose as poses
from .controls import Controls, Request
from .depth import DepthStream, Frame
from .faults import Fault, Interruption
from .pose import Fix, PoseCheck, PoseSource, Tracker

log = logging.getLogger(__name__)

Notes = dict[str, Any]
"""What a step adds to the recording. Keys named after a model's arguments hold what it was given."""
_SENSOR_WAIT = 10.0


class LearnedOdometry:
    """A :class:`pose.PoseSource`: the bundle's velocity estimator, integrated with the IMU's yaw."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._pose = Pose(0.0, 0.0, 0.0)

    def __call__(self, state: State) -> Fix:
        self._pose = dead_reckon(self._pose, call(self._model, "forward", *state.inputs), float(state.rpy[2]))
        return Fix(state.time, self._pose)


class Walk:
    """The controller alone, with the arms at rest."""

    model_name = "controller.pt"
    instructions = "Steer with the sticks, or w/s, a/d and q/e; 0 steps in place."
    arrived = False

    def __init__(self, bundle: Bundle, controls: Controls) -> None:
        self.model = bundle.controller
        self._upper_pose = bundle.manifest.default_pose[: t1.NUM_UPPER]
        self._controls = controls

    def observe(self, state: State, now: float, *, stepping: bool) -> Notes:
        return {}

    def act(self, state: State, now: float) -> Notes:
        velocity = self._controls.velocity
        targets = call(self.model, "forward", *state.inputs, velocity, self._upper_pose)
        return {"velocity": velocity, "upper_pose": self._upper_pose, "targets": targets}


@dataclass(frozen=True)
class Goals:
    """Where the box is to go. The "start" frame is the robot's heading frame at the moment the policy starts."""

    points: Sequence[Sequence[float]]
    frame: Literal["start", "room"] = "start"
    arrival: Literal["estimate", "tracked", "key"] = "estimate"
    time_limit: float = success.TIME_PER_GOAL
    """Seconds for each goal."""


class Push:
    """The whole policy, taking the box to each goal in turn."""

    model_name = "policy.pt"
    instructions = "Key n or button Y declares the box to be at its goal."

    def __init__(
        self,
        bundle: Bundle,
        controls: Controls,
        goals: Goals,
        depth: DepthStream,
        pose_source: PoseSource,
        tracker: Tracker | None,
    ) -> None:
        self.model = bundle.policy
        self.depth = depth
        self._controls, self._goals, self._pose_source, self._tracker = controls, goals, pose_source, tracker
        self._check_pose = PoseCheck()
        self._pose = Pose(0.0, 0.0, 0.0)
        self._points: list[Array] = []
        """The goals in the pose source's frame, from the policy's start."""
        self._frame: Frame
        self._given: Frame | None = None
        self._index = self._held = self._steps = 0

    @property
    def arrived(self) -> bool:
        return self._index == len(self._goals.points)

    def prepare(self, state: State) -> None:
        """Waits for the sensors, then runs the policy on a real frame, as its first such call is slow."""
        deadline = time.monotonic() + _SENSOR_WAIT
        while missing := self._missing(state):
            if time.monotonic() > deadline:
                raise UserError(missing)
            time.sleep(t1.CONTROL_DT)
        assert self.depth.frame is not None
        call(self.model, "forward", *state.inputs, self._goals.points[0], self.depth.frame.depth)
        self.model.reset()

    def _missing(self, state: State) -> str | None:
        if self.depth.frame is None:
            return "The camera gives no valid depth. Uncover it, and check it with the ZED Depth Viewer."
        if self._pose_source(state) is None:
            return "The robot's pose is unknown. Check --robot-id and the markers, or choose another --pose."
        if self._goals.arrival == "tracked" and (self._tracker is None or self._tracker.box is None):
            return "The box is not tracked. Check --box-id and the markers, or choose another --arrival."
        return None

    def observe(self, state: State, now: float, *, stepping: bool) -> Notes:
        """Reads the pose and the camera. Raises :class:`Interruption` if either has failed."""
        fix = self._pose_source(state)
        self._pose = self._check_pose(fix, now, stepping=stepping)
        self._frame = self.depth.newest(now)
        assert fix is not None
        return {"pose": self._pose, "pose_age": now - fix.time, "depth_age": now - self._frame.time}

    def act(self, state: State, now: float) -> Notes:
        """Runs the policy on what :meth:`observe` has just read, and judges arrival."""
        if not self._points:
            origin = self._pose if self._goals.frame == "start" else Pose(0.0, 0.0, 0.0)
            self._points = [origin.to_parent(point) for point in self._goals.points]
        if self._steps >= self._goals.time_limit * t1.CONTROL_HZ:
            raise Interruption(f"goal {self._index + 1} was not reached in {self._goals.time_limit:g} s")
        goal = self._pose.to_local(self._points[self._index])
        depth = None if self._frame is self._given else self._frame.depth
        self._given = self._frame
        targets = call(self.model, "forward", *state.inputs, goal, depth)
        estimate = call(self.model, "box")
        if not all(map(math.isfinite, estimate)):
            raise Fault("the policy's estimate of the box is not finite")
        notes = {"goal_index": self._index, "goal": goal, "depth": depth, "box": estimate, "targets": targets}

        self._steps += 1
        self._held = success.held_steps(self._held, *self._box_distance_and_up(goal, estimate, now))
        if self._controls.take(Request.NEXT_GOAL) or success.has_arrived(self._held):
            self._index += 1
            log.info("Goal %d of %d reached after %.1f s.", self._index, len(self._points), self._steps * t1.CONTROL_DT)
            self._held = self._steps = 0
        return notes

    def _box_distance_and_up(self, goal: Array, estimate: Array, now: float) -> tuple[float, float]:
        if self._goals.arrival == "estimate":
            return math.dist(estimate, goal), 1.0
        box = self._tracker.box if self._goals.arrival == "tracked" and self._tracker else None
        if box is None or now - box.time > poses.MAX_AGE:
            return math.inf, 1.0
        return math.dist(box.pose[:2], self._points[self._index]), box.up


Task = Walk | Push
