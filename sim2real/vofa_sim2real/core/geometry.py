"""Rotations, poses on the floor, and footprints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.floating[Any]]


def rotation_from_rpy(rpy: Sequence[float] | Array) -> Array:
    """Body-to-parent rotation Rz(yaw) Ry(pitch) Rx(roll), shape (3, 3)."""
    (sr, sp, sy), (cr, cp, cy) = np.sin(rpy), np.cos(rpy)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def rpy_from_rotation(rotation: Array) -> Array:
    """The inverse of :func:`rotation_from_rpy`."""
    roll = math.atan2(rotation[2, 1], rotation[2, 2])
    pitch = math.atan2(-rotation[2, 0], math.hypot(rotation[2, 1], rotation[2, 2]))
    return np.array([roll, pitch, math.atan2(rotation[1, 0], rotation[0, 0])])


def wrap_angle(angle: float) -> float:
    """The same direction, between -pi and pi."""
    return math.remainder(angle, math.tau)


class Pose(NamedTuple):
    """A frame on the floor, given in some parent frame."""

    x: float
    y: float
    yaw: float

    def to_parent(self, point: Sequence[float] | Array) -> Array:
        """A point of this frame, in the parent frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([self.x + cos * point[0] - sin * point[1], self.y + sin * point[0] + cos * point[1]])

    def to_local(self, point: Sequence[float] | Array) -> Array:
        """A point of the parent frame, in this frame."""
        return Pose(0.0, 0.0, -self.yaw).to_parent((point[0] - self.x, point[1] - self.y))


def half_extent(yaw: float, length: float, width: float, direction: float) -> float:
    """How far a rectangle reaches from its centre towards the angle ``direction``."""
    return (length * abs(math.cos(yaw - direction)) + width * abs(math.sin(yaw - direction))) / 2
