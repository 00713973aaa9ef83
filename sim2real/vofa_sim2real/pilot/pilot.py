"""The pilot's face to its caller: readings in, joint targets out."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..core.bundle import Bundle, load_bundle
from ..core.errors import UserError
from ..core.geometry import Array, Pose
from ..core.job import TIME_PER_MOVE, Job, load_job
from ..core.models import LARGEST_INPUT
from ..core.state import State
from ..core.t1 import CONTROL_DT
from .background import Background, Host, WorkerName, in_loop
from .commands import Command, Stand, Student, Walk
from .driver import Activity, Driver
from .mission import Mission
from .planning import Plan, Planner
from .sensing import Frame, Mapper, Scene
from .sensing.frame import MIN_COLUMNS, MIN_ROWS
from .situation import Situation
from .skills import PUSH_SKILLS, PushSkill, looking
from .status import Cause, JobFailed, Status

_SETTLING_TIME = 1.3
"""Seconds from the command to stand until the feet are still."""
_ENDING_TIME = 3.0
"""Seconds of the time limit that are left for backing off and standing."""


class Pilot:
    """Does one job. The robot must be standing in the default pose at the first :meth:`step`.

    Args:
        bundle: A bundle or its folder. Its models are reset, and are the pilot's from then on.
        job: A job or its file.
        host: Where sensing and planning run. By default :meth:`step` waits for them, and so is deterministic.
        time_per_move: The job fails after this many seconds for each of its moves.
        skills: Pushing skills to use in place of ``"student"`` or ``"geometric"``.
    """

    def __init__(
        self,
        bundle: Bundle | str | Path,
        job: Job | str | Path,
        *,
        host: Host = in_loop,
        time_per_move: float = TIME_PER_MOVE,
        skills: Mapping[str, PushSkill] | None = None,
    ) -> None:
        if unknown := set(skills or ()) - set(PUSH_SKILLS):
            raise ValueError(f"skills may replace {' and '.join(PUSH_SKILLS)}, not {', '.join(sorted(unknown))}")
        if not time_per_move > 0.0:
            raise ValueError(f"time_per_move must be a positive number of seconds, not {time_per_move}")
        self.job = job if isinstance(job, Job) else load_job(job)
        self._bundle = bundle = bundle if isinstance(bundle, Bundle) else load_bundle(bundle)
        bundle.policy.reset()
        if bundle.odometry is not None:
            bundle.odometry.reset()
        self._situation = Situation(bundle.manifest)
        self._driver = Driver(self._situation)
        self._mission = Mission(self._situation, self._driver, self.job, {**PUSH_SKILLS, **(skills or {})})
        sizes = [move.box.size for move in self.job.moves if move.box.size is not None]
        mapper = Mapper(bundle.manifest.robot, bundle.manifest.camera, sizes)
        self._background = Background(host, {"sensing": mapper, "planning": Planner(self._situation.figure)})
        self.answered: tuple[WorkerName, ...] = ()
        """The workers whose results the last step took. A replay passes this back to :meth:`step`."""
        self._time_limit = time_per_move * len(self.job.moves)
        self._steps = 0
        self._next_frame: Frame | None = None
        self._last_tracked: Pose | None = None
        self._failure: JobFailed | None = None
        self._has_ended = False
        self._commands = self._run()

    @property
    def status(self) -> Status:
        """``done`` and ``failed`` are final, and are said once the robot stands clear of the box."""
        if self._has_ended:
            return "done" if self._failure is None else "failed"
        return "waiting" if self._failure is None and self._driver.waiting else "working"

    @property
    def cause(self) -> Cause | None:
        """Why it waits or has failed, in a word."""
        return self._why and self._why[0]

    @property
    def reason(self) -> str:
        """Why it waits or has failed, in a sentence."""
        return self._why[1] if self._why else ""

    @property
    def _why(self) -> tuple[Cause, str] | None:
        return self._driver.waiting if self._failure is None else (self._failure.cause, self._failure.reason)

    @property
    def activity(self) -> Activity:
        return self._driver.activity

    @property
    def delivered(self) -> tuple[int, ...]:
        """The indices of the moves that are confirmed, in the order in which they were."""
        return tuple(self._mission.delivered)

    @property
    def pose(self) -> Pose:
        """Where the pilot takes the trunk to be, in the job's frame."""
        return self._situation.pose

    @property
    def scene(self) -> Scene:
        """The map, boxes and people."""
        return self._situation.scene

    @property
    def plan(self) -> Plan | None:
        return self._mission.plan

    def stop(self, reason: str = "The robot was told to stop.") -> None:
        """Ends the job in order: the robot backs off and stands, and then the status is ``failed``."""
        if not self._has_ended and self._failure is None:
            self._failure = JobFailed("stopped", reason)

    def step(
        self,
        rpy: ArrayLike,
        gyro: ArrayLike,
        joint_pos: ArrayLike,
        joint_vel: ArrayLike,
        depth: ArrayLike | None = None,
        depth_age: float = 0.0,
        pose: ArrayLike | None = None,
        *,
        answered: Collection[WorkerName] | None = None,
    ) -> Array:
        """The joint targets for the next 20 ms. Bad input raises ``ValueError``, and changes nothing.

        Args:
            rpy: The IMU's roll, pitch and yaw. With the next three, in SI units and SDK order.
            depth: A new frame of the camera's whole view, as Z-depth in metres, taken ``depth_age`` seconds ago.
            pose: The trunk's x, y and yaw in the job's frame, if something tracks it.
            answered: What :attr:`answered` was after this step of the run that is being replayed.
        """
        joints = len(self._bundle.manifest.joint_names)
        readings = [
            ("rpy", rpy, 3),
            ("gyro", gyro, 3),
            ("joint_pos", joint_pos, joints),
            ("joint_vel", joint_vel, joints),
        ]
        state = State(self._steps * CONTROL_DT, *(_vector(*reading) for reading in readings))
        tracked = None if pose is None else _vector("pose", pose, 3)
        image = None if depth is None else _image(depth)
        if not 0.0 <= depth_age < math.inf:
            raise ValueError(f"depth_age must be the seconds since the frame was taken, not {depth_age}")
        if self._bundle.odometry is None and tracked is None and self._steps == 0:
            raise UserError(
                f"{self._bundle.path} has no odometry. Track the robot's pose, or export a bundle that has."
            )

        results = self._background.collect(answered)
        self._steps, self.answered = self._steps + 1, tuple(results)
        if "sensing" in results:
            self._situation.accept(results["sensing"])
        if "planning" in results:
            self._mission.answer = results["planning"]
        frame = self._situation.advance(state, self._velocity(state, tracked), image, depth_age, tracked)
        self._next_frame = frame or self._next_frame
        if self._next_frame is not None and not self._background.is_busy("sensing"):
            self._background.start("sensing", self._next_frame)
            self._next_frame = None
        command = next(self._commands, Stand())
        if self._mission.request is not None:
            self._background.start("planning", self._mission.request)
            self._mission.request = None
        return self._act(command, state)

    def _velocity(self, state: State, tracked: Array | None) -> Array:
        if (odometry := self._bundle.odometry) is not None:
            # It was trained beside the student, whose arms are always forward. Any other pose biases it by 0.1 m/s.
            upper_pose = self._bundle.manifest.push_pose
            joint_pos, joint_vel = state.joint_pos.copy(), state.joint_vel.copy()
            joint_pos[: len(upper_pose)], joint_vel[: len(upper_pose)] = upper_pose, 0.0
            return odometry(state.gyro, state.gravity, joint_pos, joint_vel)
        last, self._last_tracked = self._last_tracked, None if tracked is None else Pose(*tracked)
        return np.zeros(2) if last is None or tracked is None else last.to_local(tracked) / CONTROL_DT

    def _run(self) -> Iterator[Command]:
        commands = self._mission.run()
        try:
            while self._failure is None and (command := next(commands, None)) is not None:
                yield command
                if self._situation.time > self._time_limit - _ENDING_TIME:
                    self._failure = self._failure or JobFailed("time", f"The job's {self._time_limit:g} s are up.")
        except JobFailed as failure:
            self._failure = failure
        yield from self._driver.release()
        self._driver.activity = "standing"
        yield from looking.stand(_SETTLING_TIME)
        self._has_ended = True

    def _act(self, command: Command, state: State) -> Array:
        policy = self._bundle.policy
        match command:
            case Walk(velocity, upper_pose):
                return policy.walk(*state.inputs, velocity, upper_pose)
            case Student(goal, depth):
                return policy.forward(*state.inputs, goal, depth)
        return policy.hold(*state.inputs)


def _vector(name: str, values: ArrayLike, size: int) -> Array:
    vector = np.array(values, dtype=float)
    if vector.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), not {vector.shape}")
    if not np.abs(vector).max() <= LARGEST_INPUT:
        raise ValueError(f"{name} must be finite and in SI units, not {vector.tolist()}")
    return vector


def _image(depth: ArrayLike) -> Array:
    """Whole numbers are let through, so that millimetres are named as such."""
    image = np.asarray(depth)
    if image.dtype.kind not in "fiu":
        raise ValueError(f"depth must be metres, not {image.dtype}")
    if image.ndim != 2 or image.shape[0] < MIN_ROWS or image.shape[1] < MIN_COLUMNS:
        raise ValueError(f"depth must have two axes, and {MIN_ROWS} × {MIN_COLUMNS} pixels or more, not {image.shape}")
    return image
