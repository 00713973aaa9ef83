"""Boxes seen from above, as the planner and the guard take them. A pose here is an array (x, y, yaw)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.geometry import Array
from ..core.judge import point_gap
from .sensing import Box

WALL_GAP = 0.17
"""A box that starts or ends within this many metres of something may slide along it."""
_WALL_DEPTH = 0.12
"""How far into a box's outline the map's errors may put a wall that the box stands against, in metres."""


def direction(angle: ArrayLike) -> Array:
    """Unit vectors, shape (..., 2)."""
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def wrap(angle: ArrayLike, period: float = math.tau) -> Array:
    """Angles modulo ``period``, about zero."""
    return (np.asarray(angle) + period / 2) % period - period / 2


def place(poses: ArrayLike, points: Array) -> Array:
    """Points (..., K, 2) of the frames ``poses`` (..., 3), in the parent frame."""
    poses = np.asarray(poses)[..., None, :]
    cos, sin, x, y = np.cos(poses[..., 2]), np.sin(poses[..., 2]), points[..., 0], points[..., 1]
    return np.stack([poses[..., 0] + cos * x - sin * y, poses[..., 1] + sin * x + cos * y], axis=-1)


def face_sides(size: Sequence[float], face: int) -> tuple[float, float]:
    """A box's extent along and across a push that heads ``face`` quarter turns from its yaw."""
    return size[face % 2], size[1 - face % 2]


def perimeter(length: float, width: float, spacing: float) -> Array:
    """Points round a rectangle at the origin, its corners among them, at most ``spacing`` apart. Shape (K, 2)."""
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)]) * (length / 2, width / 2)
    counts = [math.ceil(side / spacing) for side in (length, width) * 2]
    sides = [np.linspace(corners[i], corners[i + 1], count, endpoint=False) for i, count in enumerate(counts)]
    return np.concatenate(sides)


def box_points(boxes: Iterable[Box], spacing: float = 0.05) -> Array:
    """Points round each of these boxes, shape (N, 2)."""
    return np.concatenate([np.empty((0, 2)), *(place(box.pose, perimeter(*box.size[:2], spacing)) for box in boxes)])


def gaps(points: Array, poses: ArrayLike, length: float, width: float) -> Array:
    """The distances from points (N, 2) to rectangles at ``poses`` (..., 3), shape (..., N). Negative inside."""
    poses = np.asarray(poses)
    sides = np.broadcast_to((length, width), (*poses.shape[:-1], 2))
    return point_gap(points, np.concatenate([poses, sides], axis=-1)[..., None, :])


def point_name(point: Sequence[float] | Array) -> str:
    """A place, for a message."""
    return f"({point[0]:.2f}, {point[1]:.2f})"


class Path:
    """A line through ``points`` (N, 2 or more), of which the first two columns are x and y."""

    def __init__(self, points: Array) -> None:
        self._points, self._segments = points, np.diff(points[:, :2], axis=0)
        self._spans = np.maximum(np.linalg.norm(self._segments, axis=1), 1e-9)
        self._distances = np.append(0.0, np.cumsum(self._spans))
        self.length = float(self._distances[-1])

    def at(self, distance: ArrayLike) -> Array:
        """The points this far along. Beyond an end, that end."""
        return np.stack([np.interp(np.asarray(distance), self._distances, column) for column in self._points.T], -1)

    def locate(self, point: ArrayLike) -> float:
        """How far along the nearest point to this one is. The line counts as going straight on beyond its ends."""
        offsets = np.asarray(point) - self._points[:-1, :2]
        along = (offsets * self._segments).sum(axis=1) / self._spans
        within = along.clip(0.0, self._spans)
        nearest = int(np.linalg.norm(offsets - self._segments * (within / self._spans)[:, None], axis=1).argmin())
        is_beyond = (nearest == 0 and along[0] < 0.0) or (nearest == len(along) - 1 and along[-1] > 0.0)
        return float(self._distances[nearest] + (along if is_beyond else within)[nearest])


def set_back_walls(points: Array, pose: ArrayLike, length: float, width: float) -> Array:
    """Obstacles as they count for a box that starts or ends at ``pose``: what it stands against is moved back.

    So the box may slide along such a wall, though it keeps its usual margin from everything else.
    """
    x, y, yaw = np.asarray(pose)
    points = points.copy()
    for face in range(4):
        normal, tangent = direction(yaw + np.array([face, face + 1]) * math.pi / 2)
        along, across = face_sides((length, width), face)
        gap, offset = (points - (x, y)) @ normal - along / 2, np.abs((points - (x, y)) @ tangent)
        strip = (gap > -_WALL_DEPTH) & (gap < WALL_GAP)
        # What lies only beside a corner belongs to the next side.
        beside = strip & (offset < across / 2 - _WALL_DEPTH)
        if beside.any():
            wall = strip & (gap > gap[beside].min() - _WALL_DEPTH / 2)
            points[wall] += np.outer(WALL_GAP - gap[wall], normal)
    return points
