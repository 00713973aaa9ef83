"""An episode in plain MuJoCo: the robot, the box, the obstacles and the robot's sensors."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from ..core import success, t1
from ..core.episode import Episode
from ..core.geometry import Array, Pose, rotation_from_rpy, rpy_from_rotation, wrap_angle
from ..core.mjcf import build_mjcf, numbers
from ..core.scenario import Camera
from ..core.state import State

DEPTH_WIDTH, DEPTH_HEIGHT = 64, 36
MAX_DEPTH = 20.0
"""A ZED 2i's range, in metres."""
_TILT_NOISE, _GYRO_NOISE, _POSITION_NOISE, _VELOCITY_NOISE = 0.01, 0.1, 0.01, 0.1
"""Standard deviations, as in the student's training."""
_YAW_DRIFT = 0.001
"""Standard deviation of the rate at which the IMU's yaw drifts, in rad/s."""
_JOINT_POS, _JOINT_VEL = slice(7, 7 + t1.NUM_JOINTS), slice(6, 6 + t1.NUM_JOINTS)


def _scenery(episode: Episode) -> str:
    size = episode.box_size
    inertia = episode.box_mass / 12 * (np.sum(size**2) - size**2)
    obstacles = "".join(
        f'<geom type="box" pos="{x} {y} {height / 2}" euler="0 0 {yaw}" size="{length / 2} {width / 2} {height / 2}"/>'
        for x, y, yaw, length, width, height in episode.obstacles
    )
    return f"""<body name="box" pos="{numbers([*episode.box_position, size[2] / 2])}" euler="0 0 {episode.box_yaw}">
<freejoint name="box"/>
<inertial pos="{numbers(episode.box_com)}" mass="{episode.box_mass}" diaginertia="{numbers(inertia)}"/>
<geom type="box" size="{numbers(size / 2)}" friction="{episode.box_friction}"/>
</body>
<body name="obstacles">{obstacles}</body>"""


class World:
    """The robot starts at the origin facing +x, upright in ``pose`` with its soles on the floor, and limp."""

    def __init__(self, episode: Episode, pose: Sequence[float] | Array, rng: np.random.Generator) -> None:
        self.episode = episode
        self._rng = rng
        self._yaw_drift = rng.normal(0.0, _YAW_DRIFT)
        gains = [1.0] * t1.NUM_JOINTS
        xml = build_mjcf(gains, gains, head_payload=episode.head_payload, scenery=_scenery(episode))
        self.model = mujoco.MjModel.from_xml_string(xml)
        self.data = mujoco.MjData(self.model)
        self.trunk, self.box, self._head = (self.data.body(name) for name in (t1.TRUNK, "box", t1.HEAD))
        self._obstacles = self.data.body("obstacles").id
        self.touched_box = False
        self.touched_obstacle = False
        """Whether the robot or the box has met an obstacle."""
        self._stand(pose)
        self.drive(pose, 0.0, 0.0)

        self.lens = Camera(horizontal_fov=episode.camera_fov[0], vertical_fov=episode.camera_fov[1])
        fx, fy = self.lens.focal_lengths(DEPTH_WIDTH, DEPTH_HEIGHT)
        rows, columns = np.mgrid[:DEPTH_HEIGHT, :DEPTH_WIDTH] + 0.5
        rays = np.stack([np.ones(rows.shape), (DEPTH_WIDTH / 2 - columns) / fx, (DEPTH_HEIGHT / 2 - rows) / fy], -1)
        # Each ray is one metre long along the optical axis, so MuJoCo's distance along it is the Z-depth.
        self._rays = rays.reshape(-1, 3) @ rotation_from_rpy(episode.camera_rpy).T
        self._frames: deque[tuple[float, Array]] = deque()

    def _stand(self, pose: Sequence[float] | Array) -> None:
        self.data.qpos[_JOINT_POS] = pose
        mujoco.mj_kinematics(self.model, self.data)
        feet = [self.model.body(foot).geomadr[0] for foot in t1.FEET]
        reach = (np.abs(self.data.geom_xmat[feet, 6:]) * self.model.geom_size[feet]).sum(axis=1)
        self.data.qpos[2] = (reach - self.data.geom_xpos[feet, 2]).max()
        mujoco.mj_forward(self.model, self.data)

    @property
    def time(self) -> float:
        return self.data.time

    @property
    def joint_pos(self) -> Array:
        return self.data.qpos[_JOINT_POS].copy()

    @property
    def pose(self) -> Pose:
        """The trunk's true heading frame."""
        x, y, _ = self.trunk.xpos.tolist()
        return Pose(x, y, math.atan2(self.trunk.xmat[3], self.trunk.xmat[0]))

    @property
    def has_fallen(self) -> bool:
        return bool(success.has_fallen(self.trunk.xpos[2], self.trunk.xmat[8]))

    def drive(self, q: ArrayLike, kp: ArrayLike, kd: ArrayLike, dq: ArrayLike = 0.0, tau: ArrayLike = 0.0) -> None:
        """From now on each motor gives ``kp (q - angle) + kd (dq - speed) + tau``, up to its effort limit."""
        self.data.ctrl[:] = q
        self.model.actuator_gainprm[:, 0] = kp
        bias = self.model.actuator_biasprm
        bias[:, 0], bias[:, 1], bias[:, 2] = np.multiply(kd, dq) + np.asarray(tau), np.negative(kp), np.negative(kd)

    def step(self, count: int = 1) -> None:
        """Advances by ``count`` physics steps, and notes what is in contact after the last."""
        if count == 0:
            return
        mujoco.mj_step(self.model, self.data, count)
        for first, second in self.model.geom_bodyid[self.data.contact.geom].tolist():
            if first and second:  # body 0 is the floor
                if self._obstacles in (first, second):
                    self.touched_obstacle = True
                elif self.box.id in (first, second):
                    self.touched_box = True

    def shove(self, speed: float, goal: Array) -> None:
        """Kicks the box across its line to ``goal``; a positive speed is to the left."""
        dx, dy = goal - self.box.xpos[:2]
        self.data.joint("box").qvel[:2] += Pose(0.0, 0.0, math.atan2(dy, dx)).to_parent((0.0, speed))

    def sense(self) -> State:
        """The IMU and the joints, with noise, and with a yaw that drifts."""
        noise = self._rng.normal
        rpy = rpy_from_rotation(self.trunk.xmat.reshape(3, 3))
        rpy[:2] += noise(0.0, _TILT_NOISE, 2)
        rpy[2] = wrap_angle(rpy[2] + self._yaw_drift * self.time)
        return State(
            self.time,
            rpy,
            noise(self.data.qvel[3:6], _GYRO_NOISE),
            noise(self.data.qpos[_JOINT_POS], _POSITION_NOISE),
            noise(self.data.qvel[_JOINT_VEL], _VELOCITY_NOISE),
        )

    def depth(self) -> Array:
        """The head camera's view now, as a ZED gives it: Z-depth in metres, -inf too near and +inf too far."""
        rotation = self._head.xmat.reshape(3, 3)
        count = len(self._rays)
        distances = np.empty(count)
        mujoco.mj_multiRay(
            self.model,
            self.data,
            pnt=self._head.xpos + rotation @ self.episode.camera_position,
            vec=(self._rays @ rotation.T).ravel(),
            geomgroup=None,
            flg_static=True,
            bodyexclude=self._head.id,
            geomid=np.empty(count, np.int32),
            dist=distances,
            normal=None,
            nray=count,
            cutoff=mujoco.mjMAXVAL,
        )
        distances[(distances < 0.0) | (distances > MAX_DEPTH)] = np.inf
        distances[distances < self.episode.min_depth] = -np.inf
        return distances.reshape(DEPTH_HEIGHT, DEPTH_WIDTH).astype(np.float32)

    def expose(self) -> None:
        """Takes a frame, which :meth:`arrived_frame` gives after the episode's delay unless it is lost."""
        if self._rng.random() >= self.episode.frame_loss:
            self._frames.append((self.time + self.episode.depth_delay, self.depth()))

    def arrived_frame(self) -> Array | None:
        """The newest frame to have arrived since the last call."""
        frame = None
        while self._frames and self._frames[0][0] <= self.time + 1e-9:
            frame = self._frames.popleft()[1]
        return frame
