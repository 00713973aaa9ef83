"""The occupancy grid, in the map frame. A cell is cleared only by a ray that passes where something in it stood."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ...core.geometry import Array
from .cloud import BLIND, INVERSE_DEPTH_NOISE, MAX_RANGE, Cloud, grow
from .planar import Indices, Mask, Points, PoseLike, to_local, to_parent, unit
from .scene import Cell, Grid

RESOLUTION = 0.05
LOWEST_OBSTACLE = 0.1
CEILING = 1.5
"""The robot passes under what is higher than this, in metres."""
MAX_CELLS = 800
"""Along each axis. Beyond that, the end farther from the robot is forgotten."""
_HEIGHT_ERROR = 0.03
_ASIDE = np.array([[-0.12j], [0.0], [0.12j]], np.complex64)
"""A cell is cleared only if rays pass this many metres to its sides too: others may just graze a wall."""
_GROWTH = 20
_OCCUPIED, _MOST_EVIDENCE = 3, 6
"""A frame adds or takes two. One frame is not believed, as stereo now and then misplaces a whole surface."""
_LONG_FREE, _MOST_FREE = 3, 8
_BIN_WIDTH = 1.3
"""Of a bearing, in pixels."""
_LAYERS = {"floor": np.uint8, "evidence": np.int8, "freedom": np.int8, "bottom": np.float32, "top": np.float32}


class Hits(NamedTuple):
    """The cells in which a frame saw something, as a window of the grid."""

    corner: complex
    """The centre of the window's first cell."""
    standing: Mask
    intruding: Mask
    """Those of them that had long been free."""


class _Fan:
    """For each bearing and range, how low and how high the rays of a frame pass."""

    def __init__(self, cloud: Cloud) -> None:
        self._width = _BIN_WIDTH * cloud.pixel_angle
        self._shape = (int(math.pi / self._width) + 3, int(MAX_RANGE / RESOLUTION) + 2)
        self._rows = self._row(cloud.bearing) * self._shape[1]
        self._slope = cloud.ray_z / np.maximum(np.abs(cloud.ray), 1e-3)

    def _row(self, bearing: Array) -> Indices:
        return np.clip((bearing + math.pi / 2) / self._width + 1, 0, self._shape[0] - 1).astype(np.intp)

    def _column(self, distance: Array) -> Indices:
        return np.clip(distance / RESOLUTION, 0, self._shape[1] - 1).astype(np.intp)

    def index(self, points: Points, distance: Array) -> Indices:
        """``points`` are from the camera, with x along its heading."""
        return self._row(np.arctan2(points.imag, points.real)) * self._shape[1] + self._column(distance)

    def steepest(self, pixels: Indices, reach: Array, sign: int, beyond: bool = False) -> Array:
        """The largest ``sign`` * slope among the rays that get so far, or with ``beyond`` that have ended by then."""
        table = np.full(self._shape, -np.inf, np.float32)
        np.maximum.at(table.ravel(), self._rows[pixels] + self._column(reach), sign * self._slope[pixels])
        order = slice(None, None, 1 if beyond else -1)
        table[:, order] = np.maximum.accumulate(table[:, order], axis=1)
        table[[0, -1]] = table[:, -1] = -np.inf
        return sign * table.ravel()


def _smoothed(cloud: Cloud, pixels: Indices) -> Points:
    """Where some pixels are, with less of the noise that would make a distant wall thick."""
    depth, median = cloud.depth[pixels], cv2.medianBlur(cloud.depth.reshape(cloud.shape), 5).ravel()[pixels]
    return cloud.ray[pixels] * np.where(np.abs(median - depth) < 3 * INVERSE_DEPTH_NOISE * depth**2, median, depth)


class Occupancy:
    def __init__(self) -> None:
        self._corner = np.zeros(2, int)
        self._layers = {name: np.zeros((1, 1), kind) for name, kind in _LAYERS.items()}

    def _window(self, points: Points, margin: float = 0.0) -> tuple[dict[str, Array], Points]:
        """Views of the layers that cover some points, and the centres of their cells. The grid grows to hold them."""
        low = np.floor(np.array([points.real.min() - margin, points.imag.min() - margin]) / RESOLUTION).astype(int)
        high = np.floor(np.array([points.real.max() + margin, points.imag.max() + margin]) / RESOLUTION).astype(int) + 1
        start, stop = self._corner, self._corner + self._layers["floor"].shape
        if (low < start).any() or (high > stop).any():
            first = np.maximum(np.where(low < start, low - _GROWTH, start), high + _GROWTH - MAX_CELLS)
            last = np.minimum(np.where(high > stop, high + _GROWTH, stop), first + MAX_CELLS)
            shift = np.array([[1.0, 0.0, start[1] - first[1]], [0.0, 1.0, start[0] - first[0]]])
            for name, layer in self._layers.items():
                moved = cv2.warpAffine(layer.astype(np.float32), shift, (last - first)[::-1], flags=cv2.INTER_NEAREST)
                self._layers[name] = moved.astype(layer.dtype)
            self._corner = first
        window = tuple(slice(*span) for span in zip(low - self._corner, high - self._corner, strict=True))
        x, y = ((np.arange(*span, dtype=np.float32) + 0.5) * RESOLUTION for span in zip(low, high, strict=True))
        return {name: layer[window] for name, layer in self._layers.items()}, x[:, None] + 1j * y

    def was_free(self, point: complex) -> bool:
        """Whether the floor about a point has been free of late."""
        x, y = np.floor(np.array([point.real, point.imag]) / RESOLUTION).astype(int) - self._corner
        around = self._layers["freedom"][max(x - 3, 0) : max(x + 4, 0), max(y - 3, 0) : max(y + 4, 0)]
        return bool(np.count_nonzero(around >= _LONG_FREE) > 36)

    def update(self, cloud: Cloud, view: PoseLike, in_boxes: Mask) -> Hits:
        """Adds a frame, less the pixels ``in_boxes``."""
        fan = _Fan(cloud)
        passing = np.flatnonzero(cloud.usable & ~cloud.missing & ~np.isnan(cloud.raw))
        margin = np.where(cloud.floor[passing], -RESOLUTION / 2, 1.5 * RESOLUTION + 2 * cloud.range_std[passing])
        reach = np.where(cloud.range[passing] < MAX_RANGE, cloud.range[passing] - margin, MAX_RANGE)
        floor_depth = cloud.height / np.maximum(-cloud.ray_z, 1e-3)
        # A lone hole says nothing, nor does one in a stereo camera's shadow.
        is_blank = cloud.missing & (cloud.clear_from <= BLIND) & (cloud.clear_to > np.minimum(floor_depth, 4.0))
        blank = np.flatnonzero(is_blank & ~grow(cloud.measured & ~cloud.missing, cloud.shape) & (cloud.ray_z < 0.0))
        to_floor = np.minimum(np.abs(cloud.ray[blank]) * floor_depth[blank], MAX_RANGE)
        ends = np.concatenate([cloud.ray[passing], cloud.ray[blank], [1.0]])
        lengths = np.concatenate([np.minimum(cloud.range[passing], MAX_RANGE), to_floor, [0.0]])
        layers, centres = self._window(to_parent(view, ends / np.abs(ends) * lengths), 2 * RESOLUTION)
        floor, evidence, freedom, bottom, top = layers.values()

        # Pixels along a box's edge may lie anywhere between it and what is behind.
        pixels = np.flatnonzero(cloud.obstacle & ~grow(in_boxes, cloud.shape) & (cloud.z < CEILING))
        offsets = (to_parent(view, _smoothed(cloud, pixels)) - centres[0, 0]) / RESOLUTION
        rows, columns = np.rint([offsets.real, offsets.imag]).astype(np.intp)
        cells = np.ravel_multi_index((rows, columns), centres.shape, mode="clip")
        lowest, highest = np.full(centres.shape, CEILING, np.float32), np.zeros(centres.shape, np.float32)
        np.minimum.at(lowest.ravel(), cells, cloud.z[pixels])
        np.maximum.at(highest.ravel(), cells, cloud.z[pixels])
        hit = highest > 0.0

        local = to_local((view[0], view[1], view[2] + cloud.heading), centres)
        distance = np.abs(local)
        index = fan.index(local, distance)
        lowest_slope = fan.steepest(passing, reach, -1)
        free = (cloud.height + lowest_slope[index] * distance < LOWEST_OBSTACLE - _HEIGHT_ERROR) & ~hit
        floor[free & (freedom > 0)] = Cell.FREE

        suspects = np.nonzero((evidence > 0) & ~grow(hit.ravel(), hit.shape).reshape(hit.shape))
        away = distance[suspects]
        around = fan.index(local[suspects] * (1.0 + _ASIDE / np.maximum(away, RESOLUTION)), away)
        low_ray = cloud.height + lowest_slope[around] * away
        high_ray = cloud.height + fan.steepest(passing, reach, 1)[around] * away
        passed = (low_ray < top[suspects] - 0.02) & (high_ray > bottom[suspects])
        loss = 2 * passed.all(axis=0)
        if len(blank):
            solid = np.flatnonzero(cloud.obstacle)
            skyline = fan.steepest(solid, cloud.range[solid], 1, beyond=True)
            blank_slope = fan.steepest(blank, to_floor + RESOLUTION / 2, -1)

            def is_unanswered(where: Indices, away: Array) -> Mask:
                reaches_floor = cloud.height + blank_slope[where] * away < LOWEST_OBSTACLE
                return reaches_floor & (cloud.height + skyline[where] * away < 0.0)

            unanswered = is_unanswered(index, distance)
            floor[unanswered & (floor == Cell.UNSEEN) & (freedom >= 2)] = Cell.NO_RETURN
            loss += is_unanswered(around, away).all(axis=0) & (np.hypot(away, cloud.height - top[suspects]) > BLIND)
            free |= unanswered & ~hit
        evidence[suspects] = np.maximum(evidence[suspects] - loss, 0)

        where = np.nonzero(hit)
        is_new = evidence[where] == 0
        bottom[where] = np.where(is_new, lowest[where], np.minimum(bottom[where], lowest[where]))
        top[where] = np.where(is_new, highest[where], np.maximum(top[where], highest[where]))
        evidence[where] = np.minimum(evidence[where] + 2, _MOST_EVIDENCE)
        standing = highest > 2.5 * LOWEST_OBSTACLE
        hits = Hits(complex(centres[0, 0]), standing, standing & (freedom >= _LONG_FREE))
        freedom[where] = np.maximum(freedom[where] - 3, 0)
        # Stereo now and then loses a whole surface, and shows floor behind it. So new floor takes frames in a row.
        gained = freedom + (free & (freedom < _MOST_FREE))
        self._layers["freedom"] *= self._layers["floor"] != Cell.UNSEEN
        np.copyto(freedom, gained, where=free)
        return hits

    def vacate(self, box: Array, margin: float, side_std: Array) -> None:
        """Takes a box (x, y, yaw, length, width, height) out of the grid. Where it surely stands, the floor is free."""
        layers, centres = self._window(np.array([complex(box[0], box[1])]), math.hypot(box[3], box[4]) / 2 + margin)
        local = to_local(box, centres)
        beyond = np.stack([local.real, local.imag, -local.real, -local.imag], axis=-1) - box[[3, 4, 3, 4]] / 2
        farthest = beyond.max(axis=-1)
        its_own = (farthest < 0.0) | ((farthest < margin) & (layers["top"] > 2 * LOWEST_OBSTACLE))
        layers["evidence"][its_own & (layers["top"] < box[5] + 0.1)] = 0
        layers["floor"][(beyond < 1.5 * RESOLUTION - 1.5 * side_std).all(axis=-1)] = Cell.FREE

    def stand_on(self, point: complex, radius: float) -> None:
        """The floor under the robot, which it cannot see, is free."""
        layers, centres = self._window(np.array([point]), radius)
        under = np.abs(centres - point) < radius
        layers["floor"][under], layers["evidence"][under] = Cell.FREE, 0

    def grid(self, frame: PoseLike) -> Grid:
        """The map, resampled in another frame."""
        cells = np.where(self._layers["evidence"] >= _OCCUPIED, np.uint8(Cell.OCCUPIED), self._layers["floor"])
        first, (rows, columns) = complex(*self._corner), cells.shape
        corners = to_local(frame, (first + np.array([0, rows, 1j * columns, rows + 1j * columns])) * RESOLUTION)
        x, y = corners.real / RESOLUTION, corners.imag / RESOLUTION
        start = complex(math.floor(x.min()), math.floor(y.min()))
        source = to_parent(frame, (start + 0.5 + 0.5j) * RESOLUTION) / RESOLUTION - first - 0.5 - 0.5j
        turn = unit(frame[2])
        to_source = np.array([[turn.real, turn.imag, source.imag], [-turn.imag, turn.real, source.real]])
        size = (math.ceil(y.max() - start.imag), math.ceil(x.max() - start.real))
        turned = cv2.warpAffine(cells, to_source, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
        return Grid((start.real * RESOLUTION, start.imag * RESOLUTION), RESOLUTION, np.asarray(turned, np.uint8))
