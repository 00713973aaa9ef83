"""A depth image as points, each labelled floor, obstacle, or neither.

Points are in the view frame: the level frame, moved to lie under the camera. Arrays have one entry for each pixel.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ...core.camera import CameraSpec
from ...core.geometry import Array
from .body import Posture
from .frame import Frame, pixel_angle, pixel_rays
from .planar import Indices, Mask, Points

MAX_RANGE = 8.0
"""Nothing is placed farther away than this, in metres."""
INVERSE_DEPTH_NOISE = 0.005
"""The standard deviation of 1 / depth that is allowed for, in 1/m: 2% at 4 m."""
FRAME_NOISE = 0.002
"""That of the error in 1 / depth which a whole frame shares."""
BLIND = 0.7
"""Within this many metres of the camera, a missing depth may mean that something is too near."""
_FLOOR_MARGIN = 0.04
_MIRRORED_DEPTH = 0.15
"""A point this many metres under the floor is a reflection."""
_SELF_MARGIN = 0.06
_SELF_RANGE = 0.65
_FLAT_SLOPE = 0.35
_BASELINE = 0.14
"""The widest stereo baseline that is allowed for, in metres."""
_TOO_NEAR = 0.2
"""The depth that is assumed, in metres, for what is too near to measure."""


def grow(mask: Mask, shape: tuple[int, ...], pixels: int = 1) -> Mask:
    """A flat mask, widened on every side."""
    kernel = np.ones((2 * pixels + 1,) * 2, np.uint8)
    return cv2.dilate(mask.reshape(shape).view(np.uint8), kernel).ravel().view(np.bool_)


def despeckle(depth: Array) -> Array:
    """Makes NaN of each pixel that fewer than two neighbours agree with, such as those that fly between surfaces."""
    inverse = cv2.copyMakeBorder(1.0 / depth, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(math.nan,))
    centre = inverse[1:-1, 1:-1]
    tolerance = 3 * INVERSE_DEPTH_NOISE + (4.0 / depth.shape[1]) * centre
    rows, columns = depth.shape
    agreeing = np.zeros(depth.shape, np.uint8)
    for row, column in ((0, 0), (0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1), (2, 2)):
        agreeing += np.abs(inverse[row : row + rows, column : column + columns] - centre) < tolerance
    return np.where(np.isfinite(depth) & (agreeing < 2), np.float32(np.nan), depth)


class Profile(NamedTuple):
    """What a laser scanner would see of some upright surfaces: a point for each bearing that has any."""

    bins: Indices
    points: Points
    std: Array
    """Of each point's range."""


class Cloud:
    """``position``, ``z`` and ``range`` are those of a point far along the ray where a pixel has no depth."""

    def __init__(self, frame: Frame, depth: Array, camera: CameraSpec, posture: Posture) -> None:
        self.shape, self.posture = depth.shape, posture
        self.pixel_angle = pixel_angle(camera, depth.shape)
        self.height = float(posture.camera_position[2])
        self.raw = depth.ravel()
        self.measured: Mask = np.isfinite(self.raw)
        self.depth = np.where(self.measured, self.raw, np.float32(4 * MAX_RANGE))
        self._image = frame.depth
        rays = posture.camera_rotation.astype(np.float32) @ pixel_rays(camera, frame.source_shape)
        self.ray: Points = rays[0] + 1j * rays[1]
        self.ray_z: Array = rays[2]
        self.position: Points = self.ray * self.depth
        self.z: Array = self.height + self.ray_z * self.depth
        self.range: Array = np.abs(self.position)
        share = INVERSE_DEPTH_NOISE * self.depth
        self.range_std: Array = share * self.range
        self.z_std: Array = share * np.abs(self.z - self.height)

    @cached_property
    def flat(self) -> Mask:
        """Whether the surface is about level, by the pixels above and below."""
        z, distance = self.z.reshape(self.shape), self.range.reshape(self.shape)
        measured = self.measured.reshape(self.shape)
        level = np.abs(z[:-2] - z[2:]) < _FLAT_SLOPE * (distance[:-2] - distance[2:])
        level &= measured[:-2] & measured[1:-1] & measured[2:]
        return np.concatenate([level[:1], level, level[-1:]]).ravel()

    @cached_property
    def own(self) -> Mask:
        """The robot's own body."""
        near = np.flatnonzero(self.range < _SELF_RANGE)
        points = np.column_stack([self.position[near].real, self.position[near].imag, self.z[near]])
        centres = (self.posture.spheres[:, :3] - (*self.posture.camera_position[:2], 0.0)).astype(np.float32)
        limits = (self.posture.spheres[:, 3] + _SELF_MARGIN) ** 2 - np.sum(centres**2, axis=1)
        own = np.zeros(self.raw.size, bool)
        own[near] = (limits.astype(np.float32)[:, None] + 2 * centres @ points.T).max(axis=0) > np.sum(points**2, 1)
        return grow(own, self.shape)

    def label(self, tilt_std: float, border: tuple[int, int]) -> None:
        """Sorts the pixels. ``border`` counts the rows and columns at each edge that the camera does not cover."""
        margin = _FLOOR_MARGIN + 2.5 * self.z_std + 2.0 * tilt_std * self.range
        (rows, columns), (top, side) = self.shape, border
        lens = np.zeros(self.shape, bool)
        lens[top : rows - top, side : columns - side] = True
        self.usable: Mask = lens.ravel() & ~self.own & (self.raw != -np.inf)
        """Pixels that look out into the room."""
        mirrored = self.z < -_MIRRORED_DEPTH - margin
        absent = self.usable & np.isnan(self._image).ravel()
        self.missing: Mask = absent | (self.usable & mirrored)

        # A stereo camera misses what its right eye cannot see: off that eye's left edge, and behind nearer things.
        column, disparity = np.arange(columns, dtype=np.float32), np.float32(_BASELINE / self.pixel_angle)
        in_right_eye = column - disparity / np.maximum(self._image, _TOO_NEAR)
        overlap = column - np.fmin.accumulate(in_right_eye[:, ::-1], axis=1)[:, ::-1]
        nearest = np.tile(disparity / np.maximum(column - side, 0.5), rows)
        self.clear_from: Array = np.where(absent, np.maximum(nearest, BLIND), np.float32(0.0))
        self.clear_to: Array = np.select(
            [absent, ~self.usable | np.isnan(self.raw)],
            [disparity / np.fmax(overlap, 0.1).ravel(), np.float32(0.0)],
            self.depth * (1.0 - np.minimum(3 * INVERSE_DEPTH_NOISE * self.depth, 0.5)),
        )
        """Anything between these depths would have shown in the pixel, if it returns light at all."""
        inner = np.zeros(self.shape, bool)
        inner[top + 2 :, : columns - side - 2] = True
        self.rim: Mask = ~inner.ravel() | (self.depth < np.roll(nearest, 2)) | (self.depth < nearest)
        """Pixels at the top and sides of the view, where what they see may go on upwards."""
        near = self.usable & self.measured & ~mirrored & (self.range < MAX_RANGE)
        self.obstacle: Mask = near & (self.z > margin)
        self.floor: Mask = near & ~self.obstacle
        self.heading = math.atan2(self.posture.camera_rotation[1, 0], self.posture.camera_rotation[0, 0])
        turned = self.ray * np.complex64(complex(math.cos(self.heading), -math.sin(self.heading)))
        self.bearing: Array = np.arctan2(turned.imag, turned.real)
        """From the optical axis."""
        self.bin: Indices = ((self.bearing + math.pi) / self.pixel_angle).astype(np.intp)
        self.bin_count = int(math.tau / self.pixel_angle) + 2

    def profile(self, pixels: Indices) -> Profile:
        """In each bin, the mean of the pixels that lie about its median range."""
        if len(pixels) == 0:
            return Profile(pixels, np.zeros(0, complex), np.zeros(0))
        pixels = pixels[np.argsort(self.bin[pixels] + self.range[pixels] / (2 * MAX_RANGE))]
        counts = np.bincount(self.bin[pixels])
        bins = np.flatnonzero(counts)
        counts = counts[bins]
        starts = np.cumsum(counts) - counts
        middle = np.repeat(pixels[starts + counts // 2], counts)
        tolerance = 0.02 + 3 * self.range_std[middle] + 1.5 * self.pixel_angle * self.range[middle]
        agrees = np.abs(self.range[pixels] - self.range[middle]) < tolerance
        number = np.add.reduceat(agrees, starts, dtype=int)
        points = (np.add.reduceat(self.position[pixels] * agrees, starts) / number).astype(complex)
        # Neighbouring pixels share much of their noise.
        std = np.add.reduceat(self.range_std[pixels] * agrees, starts) / number * np.maximum(number**-0.5, 0.5)
        return Profile(bins, points, std)

    def enters(self, box: Array, pixels: Indices | slice = slice(None)) -> Array:
        """The depth at which each ray meets a cuboid (x, y, yaw, length, width, height), or inf."""
        turn = complex(math.cos(box[2]), -math.sin(box[2]))
        ray, start = self.ray[pixels] * turn, -complex(box[0], box[1]) * turn
        direction = np.stack([ray.real, ray.imag, self.ray_z[pixels]])
        offset = np.array([[start.real], [start.imag], [self.height - box[5] / 2]])
        inverse = 1.0 / np.where(direction == 0.0, 1e-9, direction)
        middle, half = -offset * inverse, np.abs(inverse) * box[3:6, None] / 2
        near, far = (middle - half).max(axis=0), (middle + half).min(axis=0)
        return np.where((near < far) & (near > 0.0), near, np.inf)
