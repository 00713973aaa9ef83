"""What the robot does once it stands: a job through the pilot, or a walk where the operator steers."""

from __future__ import annotations

import logging
import math
from typing import Any, Literal, Protocol

from ..core import judge
from ..core.bundle import Bundle
from ..core.geometry import Array, Pose
from ..core.state import State
from ..pilot import Pilot
from ..pilot.sensing.planar import relative
from .camera import Frame
from .controls import Controls
from .depth import DepthStream
from .faults import Interruption, describe
from .pose import Fix, PoseCheck, PoseSource, is_fresh

log = logging.getLogger(__name__)

Notes = dict[str, Any]
"""What a step adds to the recording: the ``call`` that was made, its inputs by name, and the ``targets`` it gave."""
GoalFrame = Literal["start", "room"]
_STEPPING_SPEED = 1.0
"""A leg joint moves faster than this many rad/s only while the robot steps."""
_PASSING_CAUSES = ("camera", "pose", "blocked")
"""Why the pilot may wait and then go on."""


class Task(Protocol):
    instructions: str

    @property
    def arrived(self) -> bool:
        """Whether the task is complete, and that has been confirmed."""

    @property
    def is_standing(self) -> bool:
        """Whether :meth:`hold` has no more walking to do."""

    def check(self, now: float) -> None:
        """Raises :class:`Interruption` unless the task's sensors work."""

    def act(self, state: State, now: float) -> Notes:
        """One step of the task. Raises :class:`Interruption`, without taking the step, if it cannot go on."""

    def hold(self, state: State) -> Notes:
        """One step of coming to a stand, before the task or after it. It needs the joints and the IMU alone."""


class Walk:
    """The controller alone, with the arms at rest."""

    instructions = "Steer with the sticks, or w/s, a/d and q/e; 0 steps in place."
    arrived, is_standing = False, True

    def __init__(self, bundle: Bundle, controls: Controls) -> None:
        self._controller, self._controls = bundle.controller, controls
        self._upper_pose = bundle.manifest.default_pose[: bundle.manifest.robot.num_upper]

    def check(self, now: float) -> None:
        """Walking needs no camera and no pose."""

    def act(self, state: State, now: float) -> Notes:
        velocity = self._controls.velocity
        targets = self._controller(*state.inputs, velocity, self._upper_pose)
        return {"call": "forward", "velocity": velocity, "upper_pose": self._upper_pose, "targets": targets}

    def hold(self, state: State) -> Notes:
        return {"call": "hold", "targets": self._controller.hold(*state.inputs)}


class Push:
    """Feeds the pilot, which sees, guards and judges. ``goal_frame`` is the job's, when ``source`` tracks the robot."""

    instructions = "Space, Ctrl-C or button B stops."

    def __init__(
        self, bundle: Bundle, pilot: Pilot, depth: DepthStream, source: PoseSource | None, goal_frame: GoalFrame
    ) -> None:
        self.pilot, self.depth = pilot, depth
        self.arrived = False
        self._policy, self._source = bundle.policy, source
        self._legs = bundle.manifest.robot.joint_ids("left_leg", "right_leg")
        self._origin = Pose(0.0, 0.0, 0.0) if goal_frame == "room" else None
        """The job's frame in the pose source's."""
        self._check_pose = PoseCheck()
        self._last_frame: Frame | None = None
        self._is_started = self._has_crashed = False
        self._logged: tuple[str, str | None, int] = ("working", None, 0)

    @property
    def is_standing(self) -> bool:
        return not self._is_started or self._has_crashed or self.pilot.status in ("done", "failed")

    def check(self, now: float) -> None:
        self.depth.check(now)
        if self._source is not None and not is_fresh(self._fix("robot"), now):
            raise Interruption("the robot's pose is unknown")

    def act(self, state: State, now: float) -> Notes:
        if not self._is_started:
            self.check(now)
        if self.pilot.status == "failed" or self.depth.failure:
            raise Interruption(self.depth.failure or _clause(self.pilot.reason))
        if self.pilot.status == "done":
            self._check_tracked_box(now)
            self.arrived = True
            log.info("Done: every box was seen to be in its place.")
            return self.hold(state)
        notes: Notes = {}
        if (pose := self._pose(state, now)) is not None:
            notes["pose"] = pose
        if (frame := self.depth.frame) is not None and frame is not self._last_frame:
            self._last_frame = frame
            notes |= {"depth": frame.depth, "depth_age": max(now - frame.time, 0.0)}
        self._is_started = True
        notes = self._step(state, notes)
        self._log_progress()
        return notes

    def hold(self, state: State) -> Notes:
        if self._is_started and not self._has_crashed:
            try:
                return self._step(state, {"stop": True})
            except Interruption as error:
                log.warning("Standing without the pilot, as %s.", error)
        crashed = {"pilot_crashed": True} if self._has_crashed else {}
        return {"call": "hold", "targets": self._policy.hold(*state.inputs), **crashed}

    def _step(self, state: State, notes: Notes) -> Notes:
        pilot = self.pilot
        try:
            targets = step_pilot(pilot, state, notes)
        except Exception as error:
            # Balance needs none of the pilot, so a failure of its planning or of a worker must not drop the robot.
            self._has_crashed = True
            raise Interruption(f"the pilot failed: {describe(error)}") from error
        report = {"status": pilot.status, "activity": pilot.activity, "cause": pilot.cause, "reason": pilot.reason}
        picture = {"believed_pose": pilot.pose, "scene": pilot.scene, "plan": pilot.plan}
        return {"call": "pilot", **notes, "answered": pilot.answered, "targets": targets, **report, **picture}

    def _fix(self, body: Literal["robot", "box"]) -> Fix | None:
        """A user's pose source that raises costs the task, and never the robot's balance."""
        try:
            fix = None if self._source is None else getattr(self._source, body)
            return None if fix is None else Fix(float(fix.time), Pose(*map(float, fix.pose)), float(fix.up))
        except Exception as error:
            raise Interruption(f"the pose source failed: {describe(error)}") from error

    def _pose(self, state: State, now: float) -> Pose | None:
        """The trunk in the job's frame. The pilot decides how long it can do without."""
        if (fix := self._fix("robot")) is None or not is_fresh(fix, now):
            return None
        self._check_pose(fix, stepping=bool(abs(state.joint_vel[self._legs]).max() > _STEPPING_SPEED))
        self._origin = self._origin or fix.pose
        return relative(self._origin, fix.pose)

    def _check_tracked_box(self, now: float) -> None:
        """A box that is tracked from outside must bear out the pilot's report."""
        if self._origin is None or (box := self._fix("box")) is None:
            return
        if not is_fresh(box, now):
            raise Interruption("the tracked box was lost, so its arrival is unconfirmed")
        job, position = self.pilot.job, self._origin.to_local(box.pose[:2])
        moves = [job.moves[index] for index in job.final_moves]
        gap, tolerance = min((math.dist(position, move.to.position), move.tolerance.position) for move in moves)
        if gap > tolerance:
            raise Interruption(f"the tracked box is {gap:.2f} m from its goal, though the pilot saw it there")
        if not judge.is_upright(box.up):
            raise Interruption("the tracked box is not upright")

    def _log_progress(self) -> None:
        pilot, (status, cause, delivered) = self.pilot, self._logged
        self._logged = pilot.status, pilot.cause, len(pilot.delivered)
        if len(pilot.delivered) > delivered:
            log.info("Delivered %d of %d.", len(pilot.delivered), len(pilot.job.moves))
        if pilot.status == "waiting" and pilot.cause in _PASSING_CAUSES and (status, cause) != self._logged[:2]:
            log.info("Waiting: %s.", _clause(pilot.reason))
        elif (status, pilot.status) == ("waiting", "working"):
            log.info("Going on.")


def step_pilot(pilot: Pilot, state: State, notes: Notes) -> Array:
    """One step with the inputs that ``notes`` holds, in a run and in its replay alike."""
    if notes.get("stop"):
        pilot.stop()
    sensors = notes.get("depth"), notes.get("depth_age", 0.0), notes.get("pose")
    return pilot.step(state.rpy, state.gyro, state.joint_pos, state.joint_vel, *sensors, answered=notes.get("answered"))


def _clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:].rstrip(".")
