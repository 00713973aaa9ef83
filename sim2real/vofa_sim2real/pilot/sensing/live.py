"""The cheap part of sensing, which runs at every control step."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...core import t1
from ...core.camera import MAX_DEPTH, CameraSpec
from ...core.geometry import Array, Pose, wrap_angle
from ...core.robot import RobotSpec
from ...core.state import State, dead_reckon
from .body import Body
from .cloud import Cloud
from .frame import MAX_DEPTH_AGE, Frame, Reading, thin
from .localisation import TRACKER_NOISE, drift
from .occupancy import RESOLUTION
from .planar import carrying, compose, dot, outside, relative, unit
from .scene import ORIGIN, Box, Grid, Health, Scene

_JOINT_GAIN, _TILT_GAIN, _GAIT_GAIN = 0.3, 0.3, 0.15
"""The share of each new reading that a filter takes."""
_STEPPING = 0.25
"""The root mean square speed of the legs' joints, in rad/s, above which the robot is walking."""
_BOX_MARGIN = 0.15


class Sensing:
    """Dead reckons between scenes, and pairs each depth image with the robot's state when it was taken."""

    def __init__(self, robot: RobotSpec, camera: CameraSpec) -> None:
        self._body = Body(robot, camera)
        self._legs = robot.joint_ids("left_leg", "right_leg")
        self._neck = [joint for joint in robot.joint_ids("head") if robot.joints[joint].axis == "z"]
        self._history: deque[Reading] = deque(maxlen=round(MAX_DEPTH_AGE / t1.CONTROL_DT) + 1)
        self._last: State | None = None
        self._start = self._first_yaw = self._gait = 0.0
        nothing = Grid((0.0, 0.0), RESOLUTION, np.zeros((1, 1), np.uint8))
        self.scene = Scene(-math.inf, Health.OK, ORIGIN, np.zeros((3, 3)), nothing, (), (), math.inf)
        """The latest to be accepted."""
        self.pose = ORIGIN
        """The trunk's heading frame now, in the job's frame."""
        self._anchor = (ORIGIN, ORIGIN)
        """The latest pose that is known, and what odometry said then."""

    def step(
        self,
        state: State,
        velocity: ArrayLike,
        depth: Array | None = None,
        depth_age: float = 0.0,
        pose: ArrayLike | None = None,
    ) -> Frame | None:
        """Advances by one control step.

        Args:
            velocity: What the bundle's odometry gives: x and y, in the heading frame.
            depth: A new image of the camera's whole view, taken ``depth_age`` seconds ago.
            pose: The trunk's x, y and yaw in the job's frame, if something tracks it.

        Returns:
            The frame for a :class:`Mapper`, if ``depth`` was given.
        """
        tracked = None if pose is None else Pose(*np.asarray(pose, float).tolist())
        if not (depth_age >= 0.0 and np.isfinite([*np.asarray(velocity), *(tracked or ())]).all()):
            raise ValueError("velocity and pose must be finite, and depth_age must not be negative")
        thinned = None if depth is None else thin(depth)
        self._history.append(self._filter(state, np.asarray(velocity, float), tracked))
        self._last = state
        if tracked is not None:
            self._anchor = (tracked, self._history[-1].odometry)
        self._reckon()
        if depth is None or thinned is None:
            return None
        return Frame(thinned, (depth.shape[0], depth.shape[1]), self._reading_at(depth_age), depth_age)

    def _filter(self, state: State, velocity: Array, tracked: Pose | None) -> Reading:
        turn_rate = float(state.gyro[2] + state.joint_vel[self._neck].sum())
        if self._last is None:
            self._start, self._first_yaw = state.time, float(state.rpy[2])
            return Reading(state.time, np.array(state.joint_pos), np.array(state.rpy[:2]), 0.0, ORIGIN, 0.0, tracked)
        last, half_step = self._history[-1], t1.CONTROL_DT / 2
        joints = last.joint_pos + (state.joint_vel + self._last.joint_vel) * half_step
        (x, y, z), (roll, pitch) = ((state.gyro + self._last.gyro) * half_step).tolist(), last.tilt.tolist()
        sin, cos = math.sin(roll), math.cos(roll)
        tilt = np.array([roll + x + (y * sin + z * cos) * math.tan(pitch), pitch + y * cos - z * sin])
        self._gait += _GAIT_GAIN * (float(np.mean(np.square(state.joint_vel[self._legs]))) - self._gait)
        is_walking = self._gait > _STEPPING**2
        return Reading(
            time=state.time,
            joint_pos=joints + _JOINT_GAIN * (state.joint_pos - joints),
            tilt=tilt + _TILT_GAIN * (state.rpy[:2] - tilt),
            turn_rate=turn_rate,
            odometry=dead_reckon(last.odometry, velocity * is_walking, wrap_angle(state.rpy[2] - self._first_yaw)),
            walked=last.walked + is_walking * t1.CONTROL_DT,
            tracked=tracked,
        )

    def _reading_at(self, age: float) -> Reading:
        """Before its first step the robot stood still."""
        back = min(age / t1.CONTROL_DT, len(self._history) - 1)
        after, before = self._history[-1 - math.floor(back)], self._history[-1 - math.ceil(back)]
        share = back % 1.0

        def between(late: Pose, early: Pose) -> Pose:
            return compose(late, np.multiply(relative(late, early), share))

        return Reading(
            time=after.time + share * (before.time - after.time),
            joint_pos=after.joint_pos + share * (before.joint_pos - after.joint_pos),
            tilt=after.tilt + share * (before.tilt - after.tilt),
            turn_rate=after.turn_rate,
            odometry=between(after.odometry, before.odometry),
            walked=after.walked + share * (before.walked - after.walked),
            tracked=after.tracked and before.tracked and between(after.tracked, before.tracked),
        )

    def _reckon(self) -> None:
        known, then = self._anchor
        self.pose = compose(known, relative(then, self._history[-1].odometry))

    def accept(self, scene: Scene) -> None:
        """Takes the mapper's result for a frame of some steps ago."""
        self.scene = scene
        if self._history[-1].tracked is None:
            self._anchor = (scene.pose, scene.odometry)
            self._reckon()

    @property
    def covariance(self) -> Array:
        """Of ``pose``, shape (3, 3). It grows for as long as no scene comes."""
        now = self._history[-1]
        if now.tracked is not None:
            return TRACKER_NOISE.copy()
        lever = carrying(self.scene.pose, self.pose)
        elapsed = now.time - max(self.scene.time, self._start)
        return lever @ self.scene.covariance @ lever.T + drift(now.walked - self.scene.walked, elapsed)

    def box(self, box_id: int) -> Box | None:
        """A box of the latest scene, moved on by as much as the robot has pushed it since."""
        box = self.scene.box(box_id)
        if box is None or box.push_yaw is None:
            return box
        way = unit(box.push_yaw)
        shift = way * max(dot(way, complex(self.pose.x - self.scene.pose.x, self.pose.y - self.scene.pose.y)), 0.0)
        return replace(box, pose=Pose(box.pose.x + shift.real, box.pose.y + shift.imag, box.pose.yaw))

    def show_only(self, frame: Frame, box_id: int) -> Array:
        """A frame's depth as it would be on an open floor with the robot and this box alone."""
        posture = self._body.posture(frame.reading, self.scene.calibration)
        cloud = Cloud(frame, frame.depth, self._body.camera, posture)
        shown = cloud.height / np.maximum(-cloud.ray_z, 1e-6)
        kept = cloud.own | (cloud.raw == -np.inf)
        if (box := self.scene.box(box_id)) is not None:
            robot = compose(self.scene.pose, relative(self.scene.odometry, frame.reading.odometry))
            view = compose(frame.reading.tracked or robot, (*posture.camera_position[:2], 0.0))
            cuboid = np.array([*relative(view, box.pose), *box.size])
            beyond = np.maximum(*outside(cuboid, cloud.position))
            its_own = (beyond < _BOX_MARGIN + 2 * cloud.range_std) & (cloud.z < box.size[2] + 0.05 + 0.02 * cloud.range)
            kept |= its_own & cloud.measured
            entry = cloud.enters(cuboid)
            hidden = ~cloud.measured | (cloud.depth < entry)
            shown = np.where(hidden, np.minimum(shown, entry), shown)
        shown = np.where(kept, cloud.raw, np.where(shown < MAX_DEPTH, shown, np.inf))
        return shown.reshape(cloud.shape).astype(np.float32)
