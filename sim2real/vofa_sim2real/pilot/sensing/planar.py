"""Geometry on the floor. A point is the complex number x + iy, so that a product turns it."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.geometry import Array, Pose, wrap_angle

Points: TypeAlias = NDArray[np.complexfloating[Any, Any]]
Mask: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
PoseLike: TypeAlias = Sequence[float] | Array


def unit(yaw: float) -> complex:
    return cmath.rect(1.0, yaw)


def dot(a: Any, b: Any) -> Any:
    return a.real * b.real + a.imag * b.imag


def to_parent(frame: PoseLike, points: Any) -> Any:
    return points * unit(frame[2]) + complex(frame[0], frame[1])


def to_local(frame: PoseLike, points: Any) -> Any:
    return (points - complex(frame[0], frame[1])) * unit(-frame[2])


def outside(box: Array, points: Any) -> tuple[Any, Any]:
    """How far points lie beyond a rectangle (x, y, yaw, length, width), along it and across it."""
    local = to_local(box, points)
    return np.abs(local.real) - float(box[3]) / 2, np.abs(local.imag) - float(box[4]) / 2


def resized(box: Array, margins: Array) -> Array:
    """A rectangle with each side moved out by its margin. Sides count anticlockwise from the one ahead."""
    centre = to_parent(box, complex(*(margins[:2] - margins[2:])) / 2)
    return np.array([centre.real, centre.imag, box[2], *(box[3:5] + margins[:2] + margins[2:])])


def compose(frame: PoseLike, pose: PoseLike) -> Pose:
    """A pose given in ``frame``, in that frame's parent."""
    position = to_parent(frame, complex(pose[0], pose[1]))
    return Pose(position.real, position.imag, wrap_angle(frame[2] + pose[2]))


def relative(frame: PoseLike, pose: PoseLike) -> Pose:
    """A pose of ``frame``'s parent, in ``frame``."""
    position = to_local(frame, complex(pose[0], pose[1]))
    return Pose(position.real, position.imag, wrap_angle(pose[2] - frame[2]))


def turning(yaw: float) -> Array:
    """The matrix that turns (x, y, yaw) differences by ``yaw``."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def carrying(frame: PoseLike, pose: PoseLike) -> Array:
    """The Jacobian of a pose that is fixed to ``frame``, by that frame. Both are in one parent frame."""
    return np.array([[1.0, 0.0, frame[1] - pose[1]], [0.0, 1.0, pose[0] - frame[0]], [0.0, 0.0, 1.0]])


def relative_jacobian(frame: PoseLike, pose: PoseLike) -> Array:
    """Of :func:`relative`, by ``frame`` and then ``pose``, shape (3, 6)."""
    return turning(-frame[2]) @ np.hstack([-carrying(frame, pose), np.eye(3)])
