"""Depth frames: their size, their health, and the robot's state when each was taken."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ...core.camera import MAX_DEPTH, CameraSpec
from ...core.geometry import Array, Pose
from .scene import Health

MAX_ROWS, MAX_COLUMNS = 72, 128
"""Larger images are thinned to this."""
MIN_ROWS, MIN_COLUMNS = 18, 32
_TOUCHING = 0.15
"""Depth under this many metres is something on the lens."""
_COVERED_SHARE = 0.6
_LEAST_SOLID_SHARE = 0.02
_MILLIMETRE_MEDIAN = 200.0


class Reading(NamedTuple):
    """The robot at one control step, with the noise of its joints and IMU filtered."""

    time: float
    joint_pos: Array
    tilt: Array
    """The IMU's roll and pitch."""
    turn_rate: float
    """Of the camera about the vertical."""
    odometry: Pose
    walked: float
    """Seconds spent walking so far."""
    tracked: Pose | None


@dataclass(frozen=True, eq=False)
class Frame:
    """A thinned depth image, and the robot as it was when that was taken."""

    depth: Array
    source_shape: tuple[int, int]
    reading: Reading
    health: Health
    """As far as the image alone shows. A :class:`Scene` also holds it against the floor and the boxes."""


def _kept(count: int, most: int) -> Array:
    kept = min(count, most)
    return np.floor((np.arange(kept) + 0.5) * count / kept)


def thin(depth: Array) -> Array:
    """A float32 copy of evenly spread pixels, in which zero and negative depths are NaN."""
    if depth.ndim != 2 or depth.shape[0] < MIN_ROWS or depth.shape[1] < MIN_COLUMNS:
        raise ValueError(f"depth must have at least {MIN_ROWS} rows and {MIN_COLUMNS} columns, not shape {depth.shape}")
    rows, columns = _kept(depth.shape[0], MAX_ROWS).astype(int), _kept(depth.shape[1], MAX_COLUMNS).astype(int)
    thinned = depth[rows][:, columns].astype(np.float32)
    thinned[(thinned <= 0.0) & np.isfinite(thinned)] = np.nan
    return thinned


@lru_cache(maxsize=2)
def pixel_rays(camera: CameraSpec, source_shape: tuple[int, int]) -> Array:
    """The ray of each pixel that :func:`thin` keeps, one metre long along the optical axis x, shape (3, pixels)."""
    height, width = source_shape
    fx, fy = camera.focal_lengths(width, height)
    left, up = np.meshgrid(
        (width / 2 - 0.5 - _kept(width, MAX_COLUMNS)) / fx, (height / 2 - 0.5 - _kept(height, MAX_ROWS)) / fy
    )
    return np.stack([np.ones(left.size), left.ravel(), up.ravel()]).astype(np.float32)


def pixel_angle(camera: CameraSpec, shape: tuple[int, ...]) -> float:
    """The width of a pixel at the centre of an image, in radians."""
    return 2 * math.tan(camera.horizontal_fov / 2) / shape[1]


def assess(depth: Array) -> Health:
    """Judges a thinned image. Large holes are no fault, as a glossy floor makes them; scattered returns are."""
    measured = depth[np.isfinite(depth)]
    if measured.size >= _LEAST_SOLID_SHARE * depth.size and (typical := np.median(measured)) > MAX_DEPTH:
        return Health.MILLIMETRES if typical > _MILLIMETRE_MEDIAN else Health.WRONG_UNIT
    if np.mean(depth < _TOUCHING) > _COVERED_SHARE:
        return Health.COVERED
    returned = (depth >= _TOUCHING).astype(np.uint8)
    neighbours = cv2.boxFilter(returned, -1, (3, 3), normalize=False)
    solid = np.count_nonzero(returned * neighbours >= 5)
    if solid < _LEAST_SOLID_SHARE * depth.size or solid < np.count_nonzero(returned) / 2:
        return Health.EMPTY
    return Health.OK
