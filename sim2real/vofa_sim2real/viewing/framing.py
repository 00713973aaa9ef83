"""A camera that moves smoothly and keeps the robot, its boxes and their goals in the frame."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ..core.geometry import Array
from .clip import FLAG_HEIGHT, Clip, Moment

_OPEN_FLOOR_ELEVATION, _ROOM_ELEVATION = math.radians(28.0), math.radians(52.0)
_ROBOT_REACH, _ROBOT_HEIGHT = 0.45, 1.25
_MARGIN = 1.2
_MAP_HALF_HEIGHT = 2.2
"""The closest view of a job, in metres, which leaves room for its map."""
_SMOOTHING_TIME = 3.0
_SIGNS = np.array(list(itertools.product((-1.0, 1.0), (-1.0, 1.0), (0.0, 1.0))))


class Track(NamedTuple):
    rotation: Array
    """Its columns are the camera's right, up and back."""
    targets: Array
    """What lies in the middle of each frame, shape (N, 3)."""
    half_heights: Array
    """Half of each frame's height at its target, in metres."""


def _subjects(clip: Clip, moment: Moment) -> Array:
    """The corners of cuboids that hold what must be seen."""
    cuboids = [(moment.trunk, _ROBOT_REACH, _ROBOT_HEIGHT)]
    for box in set(clip.goal_boxes) - {None}:
        length, width, height = clip.box_sizes[box]
        cuboids.append((moment.boxes[box], math.hypot(length, width) / 2, height))
    cuboids += [(place, goal.radius, FLAG_HEIGHT) for place, goal in zip(moment.goals, clip.goals, strict=True)]
    corners = [_SIGNS * (reach, reach, height) + (*place[:2], 0.0) for place, reach, height in cuboids]
    return np.nan_to_num(np.vstack(corners), posinf=0.0, neginf=0.0)


def camera_track(clip: Clip, moments: Sequence[Moment], aspect: float, vertical_fov: float) -> Track:
    """The camera at each of ``moments``. With a ``vertical_fov`` of 0 it is orthographic."""
    points = np.array([_subjects(clip, moment) for moment in moments])
    # From the side of the longest extent, which then fills the width, and a little behind, where the hands show.
    _, axes = np.linalg.eigh(np.cov(points[..., :2].reshape(-1, 2).T))
    along = axes[:, 1] * math.copysign(1.0, axes[:, 1] @ (points[-1, -1] - points[0, 0])[:2])
    bearing = math.atan2(along[1], along[0]) - 0.58 * math.pi
    elevation = _ROOM_ELEVATION if len(clip.obstacles) or moments[-1].belief else _OPEN_FLOOR_ELEVATION
    back = np.array([math.cos(bearing), math.sin(bearing), math.tan(elevation)]) * math.cos(elevation)
    right = np.array([-math.sin(bearing), math.cos(bearing), 0.0])
    rotation = np.column_stack([right, np.cross(back, right), back])

    period = max(moments[-1].time - moments[0].time, _SMOOTHING_TIME) / len(moments)
    window = 2 * round(_SMOOTHING_TIME / period / 2) + 1
    seen = points @ rotation
    centres = uniform_filter1d((seen.min(axis=1) + seen.max(axis=1)) / 2, window, axis=0, mode="nearest")
    x, y, z = np.moveaxis(seen - centres[:, None], -1, 0)
    needed = (_MARGIN * np.maximum(np.abs(y), np.abs(x) / aspect) + z * math.tan(vertical_fov / 2)).max(axis=1)
    needed = np.maximum(needed, _MAP_HALF_HEIGHT if moments[-1].belief else 0.0)
    # A mean of maxima over the same window is never below the value in its middle.
    half_heights = uniform_filter1d(maximum_filter1d(needed, window, mode="nearest"), window, mode="nearest")
    return Track(rotation, centres @ rotation.T, half_heights)
