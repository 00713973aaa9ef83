"""Depth images of boxes, spheres and cylinders on a floor.

Each shape is traced only within the window of pixels that its bounding box covers, which is several times quicker than
MuJoCo's own ray casting. Rays are one metre long along the optical axis, so distance along them is Z-depth.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.geometry import Array
from ..core.stereo import FLOOR

EMPTY = -1
"""The surface number of a ray that meets nothing."""
_NEAR_PLANE = 1e-3
"""Bounding boxes are cut off at this depth, in metres."""
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]).T

Kind = Literal["box", "sphere", "cylinder"]


class Shapes(NamedTuple):
    """``halves`` are half extents, (S, 3); a cylinder's axis is z. ``surfaces`` are as in :mod:`core.stereo`."""

    kinds: Sequence[Kind]
    halves: Array
    surfaces: Sequence[int]


def _between_planes(origin: Array, rays: Array) -> tuple[Array, Array]:
    """Where rays enter and leave the slab from -1 to 1, along each of their leading axes."""
    inverse = 1.0 / rays
    middle, half = -origin[:, None, None] * inverse, np.abs(inverse)
    return (middle - half).max(axis=0), (middle + half).min(axis=0)


def _inside_round(origin: Array, rays: Array) -> tuple[Array, Array]:
    """Where rays enter and leave the unit circle or sphere; NaN for those that miss."""
    square = (rays * rays).sum(axis=0)
    middle = -(origin[:, None, None] * rays).sum(axis=0) / square
    half = np.sqrt(middle * middle - (origin @ origin - 1.0) / square)
    return middle - half, middle + half


def _intersect(kind: Kind, origin: Array, rays: Array) -> tuple[Array, Array]:
    """``origin`` (3,) and ``rays`` (3, rows, columns) are in a frame in which the shape reaches from -1 to 1."""
    if kind == "box":
        return _between_planes(origin, rays)
    if kind == "sphere":
        return _inside_round(origin, rays)
    side, caps = _inside_round(origin[:2], rays[:2]), _between_planes(origin[2:], rays[2:])
    return np.maximum(side[0], caps[0]), np.minimum(side[1], caps[1])


class RayCaster:
    """A pinhole camera with x along its optical axis, y to the left and z up. ``fov`` is horizontal, vertical."""

    def __init__(self, shapes: Shapes, fov: tuple[float, float], width: int, height: int) -> None:
        self._shapes = shapes
        extent = np.tan(np.array(fov) / 2)
        self._right = (((np.arange(width) + 0.5) * 2 / width - 1.0) * extent[0]).astype(np.float32)
        self._down = (((np.arange(height) + 0.5) * 2 / height - 1.0) * extent[1]).astype(np.float32)

    def _windows(self, centres: Array, axes: Array) -> list[list[int]]:
        """Top, bottom, left and right of the pixels that each shape may cover, from its pose in the camera's frame."""
        corners = centres[:, None] + _CORNERS @ (axes * self._shapes.halves[:, None]).transpose(0, 2, 1)
        start, end = corners[:, _EDGES[0]], corners[:, _EDGES[1]]
        share = (_NEAR_PLANE - start[..., :1]) / (end[..., :1] - start[..., :1])
        points = np.concatenate([corners, start + share * (end - start)], axis=1)
        valid = np.concatenate([corners[..., :1] > _NEAR_PLANE, (share >= 0.0) & (share <= 1.0)], axis=1)
        projected = -points[..., 1:] / points[..., :1]
        low, high = np.where(valid, projected, np.inf).min(axis=1), np.where(valid, projected, -np.inf).max(axis=1)
        rows = np.searchsorted(self._down, (low[:, 1], high[:, 1]))
        return np.concatenate([rows, np.searchsorted(self._right, (low[:, 0], high[:, 0]))]).T.tolist()

    def _rays(self, camera_axes: Array, rows: slice, columns: slice) -> Array:
        """The rays of a window, (k, rows, columns), from the camera's x, y and z axes in some frame, (k, 3)."""
        ahead, left, up = camera_axes.T[..., None, None]
        return (ahead - left * self._right[columns]) - up * self._down[rows, None]

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def cast(self, eye: Array, rotation: Array, positions: Array, rotations: Array) -> tuple[Array, NDArray[np.int16]]:
        """Z-depth, infinite where there is nothing, and each pixel's surface. All poses are in the world's frame."""
        rise = self._rays(rotation[2:].astype(np.float32), slice(None), slice(None))[0]
        depth = np.where(rise < 0.0, np.float32(-eye[2]) / rise, np.float32(np.inf))
        surfaces = np.where(rise < 0.0, np.int16(FLOOR), np.int16(EMPTY))

        centres, axes = (positions - eye) @ rotation, rotation.T @ rotations
        to_unit = axes.transpose(0, 2, 1) / self._shapes.halves[..., None]
        origins, to_unit = -(to_unit @ centres[..., None])[..., 0].astype(np.float32), to_unit.astype(np.float32)
        for index, (top, bottom, left, right) in enumerate(self._windows(centres, axes)):
            if top < bottom and left < right:
                window = slice(top, bottom), slice(left, right)
                enters, leaves = _intersect(
                    self._shapes.kinds[index], origins[index], self._rays(to_unit[index], *window)
                )
                hit = (enters > 0.0) & (enters <= leaves) & (enters < depth[window])
                np.copyto(depth[window], enters, where=hit)
                np.copyto(surfaces[window], self._shapes.surfaces[index], where=hit)
        return depth, surfaces
