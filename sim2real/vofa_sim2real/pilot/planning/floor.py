"""The floor as the planner sees it: how far each place is from the nearest obstacle, and whether it has been seen."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...core.geometry import Array
from ..outline import box_points, direction
from ..sensing import Box, Cell, Scene

RESOLUTION = 0.05
"""Metres."""
MAX_AREA = 1600.0
"""Of the rectangle round everything seen and every place in the job, in square metres."""
_PERSON_GAP = 0.65
"""Metres round a person that a plan leaves free. It is more than the guard insists on."""
_BORDER = 2.5
"""Metres of unseen floor round all that is known, which a plan may use."""
_SMALLEST_UNSEEN = 5
"""An unseen patch under this many cells across is a gap between the camera's rays, and counts as seen."""


class Floor:
    """A raster over the obstacles of a scene and over ``places`` (N, 2). Beyond it nothing may go."""

    def __init__(self, scene: Scene, places: Array) -> None:
        self.scene = scene
        self.fixed = scene.grid.centres()
        """Points on everything but the boxes, shape (N, 2)."""
        known = np.concatenate([self.fixed, box_points(scene.boxes), places])
        self.area = float(np.ptp(known, axis=0).prod())
        self.low = np.floor((known.min(axis=0) - _BORDER) / RESOLUTION) * RESOLUTION
        self.shape = tuple(np.ceil((known.max(axis=0) + _BORDER - self.low) / RESOLUTION).astype(int))
        grid = scene.grid
        window = np.ones((_SMALLEST_UNSEEN, _SMALLEST_UNSEEN), bool)
        seen = np.pad(grid.cells != Cell.UNSEEN, _SMALLEST_UNSEEN)
        self._unseen = ~ndimage.binary_closing(seen, window)
        self._unseen_low = np.asarray(grid.origin) - _SMALLEST_UNSEEN * grid.resolution

    def obstacles(self, boxes: Iterable[Box], person_gap: float = _PERSON_GAP) -> Array:
        """Points on all that is in the map, on these boxes, and round people. Shape (N, 2)."""
        circle = direction(np.linspace(0.0, math.tau, 120))
        rings = [mover.position + circle * (mover.radius + person_gap) for mover in self.scene.movers]
        return np.concatenate([self.fixed, box_points(boxes), *rings])

    def is_unseen(self, points: Array) -> NDArray[np.bool_]:
        return look_up(self._unseen, self._unseen_low, self.scene.grid.resolution, points)


def look_up(raster: NDArray, low: Array, resolution: float, points: Array) -> NDArray:  # type: ignore[type-arg]
    """The cells under points (..., 2). A point outside takes the nearest cell on the edge."""
    index = ((points - low) * (1.0 / resolution)).astype(np.intp)
    return raster.ravel()[np.ravel_multi_index((index[..., 0], index[..., 1]), raster.shape, mode="clip")]


class Clearance:
    """The distance from any place to the nearest of some points, to within a cell."""

    def __init__(self, floor: Floor, points: Array) -> None:
        self._low = floor.low
        empty = np.ones(floor.shape, bool)
        empty[[0, -1]] = empty[:, [0, -1]] = False
        index = np.clip(((points - floor.low) / RESOLUTION).astype(int), 0, np.array(floor.shape) - 1)
        empty[index[:, 0], index[:, 1]] = False
        self.raster = ndimage.distance_transform_edt(empty, RESOLUTION).astype(np.float32)

    def __call__(self, points: Array) -> Array:
        return look_up(self.raster, self._low, RESOLUTION, points)
