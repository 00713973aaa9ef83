"""Whether a depth frame can be trusted. Large holes are no fault, as a glossy floor makes them."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ...core.camera import MAX_DEPTH
from .cloud import MAX_RANGE, Cloud
from .frame import MAX_DEPTH_AGE, Frame
from .scene import ORIGIN, Health

_TOUCHING = 0.15
"""Depth under this many metres is something on the lens."""
_LEAST_SHARE = 0.02
"""Of an image's pixels: fewer say nothing."""
_MILLIMETRE_MEDIAN = 350.0
_BLIND_WALK = 0.35
"""Metres that the robot may walk while it sees nothing but a glossy floor, or a box that is too near."""


class HealthCheck:
    def __init__(self) -> None:
        self._is_glossy, self._odometry = False, ORIGIN
        """Whether the floor was missing from the last frame that showed anything, and where that was taken."""

    def assess(self, frame: Frame, cloud: Cloud, is_at_box: bool) -> Health:
        """``is_at_box`` says that a box is near enough to fill the view."""
        if frame.age > MAX_DEPTH_AGE:
            return Health.LATE
        depth, least = frame.depth, _LEAST_SHARE * frame.depth.size
        finite = depth[np.isfinite(depth)]
        if finite.size >= least and (typical := np.median(finite)) > MAX_DEPTH:
            return Health.MILLIMETRES if typical > _MILLIMETRE_MEDIAN else Health.WRONG_UNIT
        down = cloud.ray_z < -0.25
        heights = cloud.z[down & cloud.measured]
        if heights.size > 5 * least and np.mean(heights < -cloud.height / 2) > 0.7:
            return Health.WRONG_UNIT

        too_near = depth < _TOUCHING
        if too_near.mean() > 0.5 and not is_at_box:
            return Health.COVERED
        returned = (depth >= _TOUCHING) & ~cloud.own.reshape(depth.shape)
        solid = returned & (cv2.boxFilter(returned.view(np.uint8), -1, (3, 3), normalize=False) >= 5)
        if solid.sum() < max(least, returned.sum() / 2):
            health = Health.COVERED if too_near.mean() > 0.3 else Health.EMPTY
        elif (solid | (too_near & is_at_box))[: len(depth) * 3 // 4].sum() < least / 2:
            health = Health.COVERED
        else:
            self._is_glossy = bool(np.count_nonzero(cloud.flat & (cloud.z < 0.3)) < least)
            self._odometry = frame.reading.odometry
            return Health.OK
        sees_only_floor = cloud.ray_z.max() < -cloud.height / MAX_RANGE and too_near.mean() < 0.3
        is_excused = (self._is_glossy and sees_only_floor) or (is_at_box and too_near.mean() > 0.1)
        walked = math.dist(frame.reading.odometry[:2], self._odometry[:2])
        return Health.OK if is_excused and walked < _BLIND_WALK else health
