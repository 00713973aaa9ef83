"""Depth frames: their size, and the robot's state when each was taken."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.camera import CameraSpec
from ...core.geometry import Array, Pose

MAX_ROWS, MAX_COLUMNS = 72, 128
"""Larger images are thinned to this."""
MIN_ROWS, MIN_COLUMNS = 18, 32
MAX_DEPTH_AGE = 1.0
"""An older frame is ``LATE``. In seconds."""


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
    age: float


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
