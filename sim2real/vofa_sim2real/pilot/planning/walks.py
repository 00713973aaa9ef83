"""Shortest ways over the floor, for the robot and as a guide for the box."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from ...core.geometry import Array
from ..outline import Path
from .floor import RESOLUTION, Clearance, Floor, look_up
from .plan import Figure

MARGIN = 0.07
"""The least gap that a plan leaves round the robot or the box, in metres."""
_STRIDE = 2
"""Cells of the floor to a side of one of the graph's."""
_CELL = _STRIDE * RESOLUTION
_STEPS = ((1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (1, 2), (2, -1), (1, -2))
_COMFORT, _BOX_COMFORT = 0.55, 0.3
"""The gaps to an obstacle and to the box being moved below which a way costs more, in metres."""
_CROWDED_COST, _UNSEEN_COST = 3.0, 0.5
"""What a metre costs besides itself, at no gap and on unseen floor."""
_ESCAPE = 0.6
"""Within this many metres of its start, a robot that is too near something may pass as near."""


def crowding(gap: Array, comfort: float) -> Array:
    """0 at a comfortable gap or more, rising to 1 at none."""
    return np.clip(1.0 - gap / comfort, 0.0, 1.0) ** 2


class Ways:
    """The cheapest way from ``start`` to everywhere. ``cost`` is for a metre, and infinite where nothing may go."""

    def __init__(self, floor: Floor, cost: Array, start: ArrayLike) -> None:
        self._low, self._start = floor.low, np.asarray(start)
        number = np.arange(cost.size, dtype=np.int32).reshape(cost.shape)
        rows, columns = cost.shape
        sources, targets, weights = [], [], []
        for dx, dy in _STEPS:
            first = slice(0, rows - dx), slice(max(0, -dy), columns - max(0, dy))
            second = slice(dx, rows), slice(max(0, dy), columns - max(0, -dy))
            weight = (cost[first] + cost[second]) * (_CELL * math.hypot(dx, dy) / 2)
            passable = np.isfinite(weight)
            sources.append(number[first][passable])
            targets.append(number[second][passable])
            weights.append(weight[passable])
        edges = np.concatenate(weights), (np.concatenate(sources), np.concatenate(targets))
        graph = sparse.csr_array(edges, shape=(cost.size, cost.size))
        self._number = number
        source = look_up(number, self._low, _CELL, self._start)
        total, self._before = dijkstra(graph, directed=False, indices=source, return_predecessors=True)
        self._total = total.reshape(cost.shape)

    def cost(self, points: Array) -> Array:
        """In metres of open floor; infinite if there is no way."""
        return look_up(self._total, self._low, _CELL, points)

    def path(self, end: ArrayLike) -> Array:
        """A smooth way to a point that can be reached, shape (N, 2)."""
        cells = [int(look_up(self._number, self._low, _CELL, np.asarray(end)))]
        while self._before[cells[-1]] >= 0:
            cells.append(self._before[cells[-1]])
        centres = self._low + (np.column_stack(np.unravel_index(cells[::-1], self._total.shape)) + 0.5) * _CELL
        line = Path(np.array([self._start, *centres[1:-1], end]))
        path = line.at(np.linspace(0.0, line.length, 2 + int(line.length / _CELL)))
        path[1:-1] = ndimage.gaussian_filter1d(path, 1.5, axis=0, mode="nearest")[1:-1]
        return path


def coarse(raster: Array) -> Array:
    """The largest value in each of the graph's cells, so that no place with room is lost."""
    rows, columns = (side // _STRIDE for side in raster.shape)
    return raster[: rows * _STRIDE, : columns * _STRIDE].reshape(rows, _STRIDE, columns, _STRIDE).max(axis=(1, 3))


def cell_centres(floor: Floor) -> NDArray[np.float64]:
    """Of the graph's cells, shape (rows, columns, 2)."""
    return floor.low + (np.moveaxis(np.indices([side // _STRIDE for side in floor.shape]), 0, -1) + 0.5) * _CELL


def robot_ways(floor: Floor, figure: Figure, room: Clearance, box: Clearance | None, start: ArrayLike) -> Ways:
    """The robot's ways among obstacles, and round the box that it is to move, which it may pass more closely."""
    centres = cell_centres(floor)
    gap = coarse(room.raster) - figure.radius
    crowded = crowding(gap, _COMFORT)
    if box is not None:
        box_gap = coarse(box.raster) - figure.radius
        gap, crowded = np.minimum(gap, box_gap), crowded + crowding(box_gap, _BOX_COMFORT)
    start = np.asarray(start)
    start_gap = look_up(gap, floor.low, _CELL, start)
    escaping = (np.linalg.norm(centres - start, axis=-1) < _ESCAPE) & (gap >= start_gap)
    cost = 1.0 + _CROWDED_COST * crowded + _UNSEEN_COST * floor.is_unseen(centres)
    return Ways(floor, np.where((gap >= MARGIN + RESOLUTION / 2) | escaping, cost, np.inf), start)
