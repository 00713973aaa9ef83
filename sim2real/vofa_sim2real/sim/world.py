"""An episode in plain MuJoCo: the robot with its motors and sensors, the boxes, the room and the people in it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from functools import lru_cache

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from ..core import judge
from ..core.camera import CameraSpec
from ..core.conditions import DepthFault
from ..core.episode import Episode
from ..core.geometry import Array, Pose, rotation_from_rpy, rpy_from_rotation, wrap_angle
from ..core.mjcf import TIMESTEP
from ..core.motors import MotorModel
from ..core.places import ROBOT_RADIUS
from ..core.state import State
from .head_camera import HeadCamera, Snapshot
from .model import Part, build_model
from .people import Walker

DEPTH_WIDTH, DEPTH_HEIGHT = 64, 36
"""The default resolution, which is enough for the student."""
_TILT_NOISE, _GYRO_NOISE, _POSITION_NOISE, _VELOCITY_NOISE = 0.01, 0.1, 0.01, 0.1
"""Standard deviations, as in the student's training."""
_BOTH_SIGNS = np.array([[-1.0], [1.0]])

_Command = tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike, ArrayLike]
Touch = tuple[Part, Part]
"""Two things in contact, other than the floor. The robot comes before a box, and a box before the room."""


class World:
    """The robot starts at the origin facing +x, upright in ``pose`` with its soles on the floor, and limp.

    ``depth_size`` is the camera's width and height, and ``imu_yaw`` what the IMU's yaw reads at first.
    """

    def __init__(
        self,
        episode: Episode,
        pose: Sequence[float] | Array,
        rng: np.random.Generator,
        depth_size: tuple[int, int] = (DEPTH_WIDTH, DEPTH_HEIGHT),
        imu_yaw: float = 0.0,
    ) -> None:
        self.episode, robot = episode, episode.robot
        self.model, self._parts = build_model(episode)
        self.data = mujoco.MjData(self.model)
        self.trunk = self.data.body(robot.trunk)
        self.boxes = [self.data.body(f"box_{index}") for index in range(len(episode.boxes))]
        self.people = [Walker(person) for person in episode.people]
        self.touches: set[Touch] = set()
        """What has touched in any physics step since this was last cleared."""
        self.started_at: float | None = None

        # Each has a stream of its own, so that how often one is used does not change the others.
        self._sensor_rng, self._delay_rng, self._frame_rng, camera_rng = rng.spawn(4)
        count = len(robot.joints)
        self._angles, self._speeds = self.data.qpos[7 : 7 + count], self.data.qvel[6 : 6 + count]
        self._noise = np.repeat([_TILT_NOISE, _GYRO_NOISE, _POSITION_NOISE, _VELOCITY_NOISE], [2, 3, count, count])
        self._imu_yaw, self._imu_mount = imu_yaw, rotation_from_rpy((*episode.imu_tilt, 0.0))
        x, y, z = episode.gravity
        self._level = rotation_from_rpy((math.atan2(-y, -z), math.atan2(x, math.hypot(y, z)), 0.0))
        """From the floor's axes to ones whose z is up."""

        self._motors = MotorModel(robot, np.array)
        self._ceiling = self._motors.ceiling(episode.motor_strength)
        self._torque_bounds = self.model.actuator_forcerange.T
        self._delay, self._delay_until = episode.command_delay, self._delay_rng.exponential(episode.delay_period)
        self._in_transit: deque[tuple[float, _Command]] = deque()
        self._touches_in = lru_cache(4096)(self._decode_contacts)

        self.lens = CameraSpec(horizontal_fov=episode.camera_fov[0], vertical_fov=episode.camera_fov[1])
        self.camera = HeadCamera(episode, self.model, self._parts, depth_size, camera_rng)
        self._frames: deque[Snapshot] = deque()
        self.drive(pose, 0.0, 0.0)
        self._stand(pose)

    def _stand(self, pose: Sequence[float] | Array) -> None:
        self._angles[:] = pose
        mujoco.mj_kinematics(self.model, self.data)
        feet = [self.model.body(foot).geomadr[0] for foot in self.episode.robot.feet]
        reach = (np.abs(self.data.geom_xmat[feet, 6:]) * self.model.geom_size[feet]).sum(axis=1)
        self.data.qpos[2] = (reach - self.data.geom_xpos[feet, 2]).max()
        self._limit_torque()
        mujoco.mj_forward(self.model, self.data)

    @property
    def time(self) -> float:
        return self.data.time

    @property
    def joint_pos(self) -> Array:
        """What the encoders read, without their noise."""
        return self._angles + self.episode.encoder_offset

    @property
    def torque(self) -> Array:
        """What each motor gave in the last physics step, in N m."""
        return self.data.actuator_force.copy()

    @property
    def pose(self) -> Pose:
        """The trunk's true heading frame."""
        x, y, _ = self.trunk.xpos.tolist()
        return Pose(x, y, math.atan2(self.trunk.xmat[3], self.trunk.xmat[0]))

    @property
    def box(self) -> mujoco._structs._MjDataBodyViews:
        """The first box."""
        return self.boxes[0]

    def box_pose(self, index: int) -> Pose:
        """A box's true centre, and the direction of its length."""
        box = self.boxes[index]
        x, y, _ = box.xpos.tolist()
        return Pose(x, y, math.atan2(box.xmat[3], box.xmat[0]))

    def box_outline(self, index: int) -> Array:
        return np.array([*self.box_pose(index), *self.episode.boxes[index].size[:2]])

    @property
    def has_fallen(self) -> bool:
        return bool(judge.has_fallen(self.trunk.xpos[2], self.trunk.xmat[8]))

    @property
    def command_delay(self) -> float:
        """The present delay of :meth:`send`, in seconds."""
        if self.time >= self._delay_until:
            self._delay = self._delay_rng.uniform(*self.episode.command_delay_range)
            self._delay_until = self.time + self._delay_rng.exponential(self.episode.delay_period)
        return self._delay

    def drive(self, q: ArrayLike, kp: ArrayLike, kd: ArrayLike, dq: ArrayLike = 0.0, tau: ArrayLike = 0.0) -> None:
        """From now on each motor gives ``kp (q - encoder) + kd (dq - speed) + tau``, within its torque-speed curve.

        Commands that were sent and have not arrived are dropped.
        """
        self._in_transit.clear()
        self._apply(q, kp, kd, dq, tau)

    def send(
        self,
        q: ArrayLike,
        kp: ArrayLike,
        kd: ArrayLike,
        dq: ArrayLike = 0.0,
        tau: ArrayLike = 0.0,
        already_late: float = 0.0,
    ) -> None:
        """As :meth:`drive`, after the command delay, of which ``already_late`` seconds have passed."""
        arrival = self.time + self.command_delay - already_late - TIMESTEP / 2
        while self._in_transit and self._in_transit[-1][0] >= arrival:
            self._in_transit.pop()
        self._in_transit.append((arrival, (np.array(q), kp, kd, dq, tau)))

    def _apply(self, q: ArrayLike, kp: ArrayLike, kd: ArrayLike, dq: ArrayLike, tau: ArrayLike) -> None:
        self.data.ctrl[:] = np.subtract(q, self.episode.encoder_offset)
        self.model.actuator_gainprm[:, 0] = kp
        bias = self.model.actuator_biasprm
        bias[:, 0], bias[:, 1], bias[:, 2] = np.multiply(kd, dq) + np.asarray(tau), np.negative(kp), np.negative(kd)

    def _limit_torque(self) -> None:
        limit = self._motors.torque_limit(self._ceiling, self._speeds)
        np.multiply(limit, _BOTH_SIGNS, out=self._torque_bounds)

    def step(self, count: int = 1) -> None:
        """Advances by ``count`` physics steps."""
        for _ in range(count):
            while self._in_transit and self._in_transit[0][0] <= self.data.time:
                self._apply(*self._in_transit.popleft()[1])
            self._limit_torque()
            mujoco.mj_step(self.model, self.data)
            self.touches |= self._touches_in(self.data.contact.geom.tobytes())

    def _decode_contacts(self, geoms: bytes) -> frozenset[Touch]:
        pairs = np.sort(np.frombuffer(geoms, np.int32).reshape(-1, 2)).tolist()
        return frozenset((self._parts[a], self._parts[b]) for a, b in pairs if self._parts[a].kind != "floor")

    def start(self) -> None:
        """Starts the clock by which people set off and the camera fails."""
        self.started_at = self.time

    def move_people(self, dt: float) -> None:
        """Lets the people walk for ``dt`` seconds."""
        if self.started_at is None or not self.people:
            return
        robot_xy = self.trunk.xpos[:2]

        def gap(point: Array) -> float:
            boxes = (float(judge.point_gap(point, self.box_outline(index))) for index in range(len(self.boxes)))
            return min([math.dist(point, robot_xy) - ROBOT_RADIUS, *boxes])

        for index, person in enumerate(self.people):
            person.step(self.time - self.started_at, dt, robot_xy, gap)
            self.data.mocap_pos[index, :2] = person.position

    def shove(self, speed: float, goal: Array) -> None:
        """Kicks the first box across its line to ``goal``; a positive speed is to the left."""
        dx, dy = goal - self.box.xpos[:2]
        self.data.joint("box_0").qvel[:2] += Pose(0.0, 0.0, math.atan2(dy, dx)).to_parent((0.0, speed))

    def sense(self) -> State:
        """The IMU and the joints, with their noise, offsets, tilt and drift."""
        noise, count = self._sensor_rng.standard_normal(len(self._noise)) * self._noise, len(self._angles)
        rpy = rpy_from_rotation(self._level @ self.trunk.xmat.reshape(3, 3) @ self._imu_mount)
        rpy[:2] += noise[:2]
        rpy[2] = wrap_angle(rpy[2] + self._imu_yaw + self.episode.yaw_drift * self.time)
        gyro = self.data.qvel[3:6] @ self._imu_mount + noise[2:5]
        return State(self.time, rpy, gyro, self.joint_pos + noise[5:-count], self._speeds + noise[-count:])

    @property
    def depth_fault(self) -> DepthFault | None:
        """How the camera has failed by now."""
        elapsed = 0.0 if self.started_at is None else self.time - self.started_at
        return self.episode.depth_fault if elapsed >= self.episode.depth_fault_time else None

    def snapshot(self) -> Snapshot:
        """The scene as it is now, for ``camera.render``."""
        return self.camera.snapshot(self.data, self.depth_fault)

    def depth(self) -> Array:
        """The head camera's frame of this instant."""
        return self.camera.render(self.snapshot())

    def expose(self) -> None:
        """Takes a frame, which arrives after the episode's delay unless it is lost."""
        if self._frame_rng.random() >= self.episode.frame_loss:
            self._frames.append(self.snapshot())

    def arrived_snapshot(self) -> Snapshot | None:
        """The newest frame to have arrived since the last call, not yet rendered."""
        snapshot = None
        while self._frames and self._frames[0].time + self.episode.depth_delay <= self.time + 1e-9:
            snapshot = self._frames.popleft()
        return snapshot

    def arrived_frame(self) -> Array | None:
        snapshot = self.arrived_snapshot()
        return None if snapshot is None else self.camera.render(snapshot)
