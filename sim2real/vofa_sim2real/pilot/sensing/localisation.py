"""The robot's part of the filter: its pose, the errors of its odometry, and the calibration of its camera and IMU.

The filter works in the map frame, which is fixed to the first view. The job's frame is one more thing to estimate in
it, as the camera's yaw on the head is not known at first. So the map stays still while that yaw is learnt.
"""

from __future__ import annotations

import math

import numpy as np

from ...core.geometry import Array, Pose, wrap_angle
from .body import Body, Posture
from .floor import Correction
from .frame import Reading
from .kalman import Kalman
from .planar import PoseLike, carrying, compose, relative, relative_jacobian, turning
from .scene import ORIGIN, Calibration

_PRIORS = {
    "yaw drift": [0.0012],  # rad/s
    "odometry scale": [0.1, 0.15],
    "velocity bias": [0.04, 0.04],  # m/s
    "imu": [0.022, 0.022],
    "mount rpy": [0.025, 0.055, 0.055],
    "mount position": [0.02, 0.02, 0.02],
    "neck yaw": [0.006],
    "height": [0.01],
}
"""Standard deviations before anything is seen."""
_CAMERA_ERRORS = ("imu", "mount rpy", "mount position", "neck yaw", "height", "tilt")
_TILT_NOISE = (0.008, 0.009, 0.008)
"""One reading's own error in roll, pitch and height."""
_VIEW_NOISE = (0.004, 0.004, 0.005)
"""One reading's own error in the camera's x, y and yaw."""
_TIMING_ERROR = 0.01
_BIAS_TIME = 3.0
"""Seconds of walking over which the odometry's bias changes."""
_WALKING_NOISE, _STANDING_NOISE, _YAW_NOISE = 0.03, 0.005, 0.0015
"""Random walks, in metres or radians per root second."""
TRACKER_NOISE = np.diag(np.square([0.003, 0.003, 0.003]))
_UNMODELLED = np.diag(np.square([0.01, 0.01, 0.003]))


def drift(walked: float, elapsed: float) -> Array:
    """The covariance that dead reckoning adds to a pose over a short time."""
    variance = _WALKING_NOISE**2 * walked + _STANDING_NOISE**2 * elapsed
    return np.diag([variance, variance, _YAW_NOISE**2 * elapsed])


class Localiser:
    """Keeps the blocks "pose", "last pose", "job" (the job's frame) and "view" (the view frame), in the map frame."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self.filter = Kalman()
        for key in ("pose", "last pose", "job", "view", "tilt"):
            self.filter.add(key, np.zeros(3))
        for key, std in _PRIORS.items():
            self.filter.add(key, np.zeros(len(std)), std)
        self.reading = Reading(math.nan, np.zeros(0), np.zeros(2), 0.0, ORIGIN, 0.0, None)
        self._has_map = self._was_tracked = False

    @property
    def calibration(self) -> Calibration:
        imu, rpy, position, (neck,), (height,) = (self.filter[key].tolist() for key in _CAMERA_ERRORS[:-1])
        return Calibration((imu[0], imu[1], 0.0), tuple(rpy), tuple(position), neck, height)

    def posture(self) -> Posture:
        return self._body.posture(self.reading, self.calibration, self.filter["tilt"])

    def advance(self, reading: Reading) -> None:
        """Moves on to the time of a new frame."""
        state, last, self.reading = self.filter, self.reading, reading
        elapsed = 0.0 if math.isnan(last.time) else reading.time - last.time
        walked, step = reading.walked - last.walked, np.array(relative(last.odometry, reading.odometry))
        by_errors = np.zeros((3, 5))
        by_errors[2, 0] = -elapsed
        by_errors[:2, 1:] = np.hstack([np.diag(step[:2]), walked * np.eye(2)])
        errors = ("yaw drift", "odometry scale", "velocity bias")
        state["last pose"] = before = state["pose"]
        state.derive(["last pose"], ["pose"], np.eye(3))
        state["pose"] = after = compose(before, step + by_errors @ state.mean[state.index(errors)])
        state.derive(["pose"], ["pose", *errors], np.hstack([carrying(before, after), turning(before[2]) @ by_errors]))
        state.loosen("pose", drift(walked, elapsed))
        kept = math.exp(-walked / _BIAS_TIME)
        self._decay("velocity bias", kept, np.multiply(_PRIORS["velocity bias"], math.sqrt(1 - kept**2)))
        self._decay("tilt", 0.0, np.array(_TILT_NOISE))
        if reading.tracked is not None:
            self._track(reading.tracked)

    def _decay(self, key: str, kept: float, noise: Array) -> None:
        self.filter[key] *= kept
        self.filter.derive([key], [key], kept * np.eye(len(noise)))
        self.filter.loosen(key, noise)

    def _track(self, tracked: Pose) -> None:
        state = self.filter
        if not self._was_tracked:
            state["job"] = compose(state["pose"], relative(tracked, ORIGIN))
            lever = carrying(state["pose"], state["job"])
            state.derive(["job"], ["pose"], lever)
            state.loosen("job", lever @ TRACKER_NOISE @ lever.T)
            self._was_tracked = True
            return
        innovation = np.subtract(tracked, relative(state["job"], state["pose"]))
        innovation[2] = wrap_angle(innovation[2])
        # The tracker is right, however far odometry has strayed.
        state.loosen("pose", np.abs(turning(state["job"][2]) @ innovation))
        state.update(["job", "pose"], relative_jacobian(state["job"], state["pose"]), innovation, TRACKER_NOISE)

    def _camera_jacobian(self, posture: Posture) -> Array:
        """Of the camera's x, y, z, roll, pitch and yaw in the level frame, by ``_CAMERA_ERRORS``."""
        trunk, head = posture.trunk_rotation, posture.head_rotation
        jacobian = np.zeros((6, 13))
        jacobian[3:, :2], jacobian[3:, 2:5], jacobian[:3, 5:8] = trunk[:, :2], head, head
        jacobian[3:, 8], jacobian[2, [9, 12]], jacobian[3:5, 10:12] = trunk[:, 2], 1.0, np.eye(2)
        x, y, z = posture.camera_position - posture.trunk_position
        swing = np.array([[0.0, z, -y], [-z, 0.0, x], [y, -x, 0.0]])
        jacobian[:3, [0, 1, 10, 11]] = swing @ jacobian[3:, [0, 1, 10, 11]]
        return jacobian

    def tilt_covariance(self, posture: Posture) -> Array:
        """Of the camera's roll, pitch and height."""
        return self.filter.covariance(_CAMERA_ERRORS, self._camera_jacobian(posture)[[3, 4, 2]])

    def level(self, posture: Posture, correction: Correction) -> None:
        self.filter.update(_CAMERA_ERRORS, self._camera_jacobian(posture)[[3, 4, 2]], *correction)

    def fix_view(self, posture: Posture) -> None:
        """Sets the block "view", against which all that the frame shows is measured."""
        state = self.filter
        pose = state["pose"]
        state["view"] = view = compose(pose, (*posture.camera_position[:2], 0.0))
        by_errors = turning(pose[2]) @ self._camera_jacobian(posture)[[0, 1, 5]]
        state.derive(["view"], ["pose", *_CAMERA_ERRORS], np.hstack([carrying(pose, view), by_errors]))
        state.loosen("view", np.hypot(_VIEW_NOISE, (0.0, 0.0, _TIMING_ERROR * self.reading.turn_rate)))
        if not self._has_map:
            keys = ["pose", "job", "view"]
            anchored = np.eye(9)
            anchored[:, 6:] -= np.vstack([carrying(view, state[key]) for key in keys])
            state.derive(keys, keys, anchored)
            self._has_map = True

    def in_job(self, pose: PoseLike) -> Pose:
        return relative(self.filter["job"], pose)

    def covariance(self, key: object, seen_from: str = "job") -> Array:
        """Of the pose that begins a block, as seen from another, along the job's axes."""
        frame, block = self.filter[seen_from], self.filter[key]
        jacobian = turning(frame[2] - self.filter["job"][2]) @ relative_jacobian(frame, block)
        return jacobian @ self.filter.covariance([seen_from, key])[:6, :6] @ jacobian.T + _UNMODELLED

    @property
    def camera_yaw_std(self) -> float:
        return math.sqrt(self.filter.covariance(["mount rpy"])[2, 2])
