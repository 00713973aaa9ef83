"""Poses of the head and arms."""

from __future__ import annotations

import numpy as np

from ..core.geometry import Array
from ..core.manifest import Manifest

_HEAD_MARGIN = 0.06
"""Radians by which the head stays within its joints' limits."""
_STRAIGHTENING = 0.65
"""The elbows straighten by this share of the shoulders' drop, which keeps low hands ahead of the knees."""


class UpperBody:
    """Each method takes the head's yaw and pitch, and gives the ``upper_pose`` of a :class:`commands.Walk`."""

    def __init__(self, manifest: Manifest) -> None:
        robot = manifest.robot
        self._resting, self._pushing = np.array(manifest.default_pose[: robot.num_upper]), np.array(manifest.push_pose)
        self._head, self._shoulder_pitch = robot.joint_ids("head_yaw", "head_pitch"), robot.joint_ids("shoulder_pitch")
        arms = np.array([robot.joint_ids(arm) for arm in ("left_arm", "right_arm")])
        self._shoulder_roll, self._elbow = arms[:, 1], arms[:, -1]
        self._head_limits = (np.array(manifest.position_limits)[self._head] + (_HEAD_MARGIN, -_HEAD_MARGIN)).T

    def resting(self, head: tuple[float, float]) -> Array:
        """With the arms down."""
        return self._with_head(self._resting, head)

    def pushing(self, head: tuple[float, float], drop: float = 0.0, tuck: float = 0.0) -> Array:
        """With the hands ahead. The shoulders lower them by ``drop`` radians, and draw them together by ``tuck``."""
        pose = self._with_head(self._pushing, head)
        pose[self._shoulder_pitch] += drop
        pose[self._elbow] -= _STRAIGHTENING * drop * np.sign(pose[self._elbow])
        pose[self._shoulder_roll] += tuck * np.sign(pose[self._shoulder_roll])
        return pose

    def _with_head(self, arms: Array, head: tuple[float, float]) -> Array:
        pose = arms.copy()
        pose[self._head] = np.clip(head, *self._head_limits)
        return pose
