"""Turns any camera's frames into those that the bundle's camera would have taken."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.camera import CameraSpec
from ..core.errors import UserError
from ..core.geometry import Array, rotation_from_rpy
from .camera import Intrinsics, Mount

WIDTH, HEIGHT = 160, 90
"""The size of the frames that the pilot is given."""
MIN_COVERAGE = 0.5
"""The least share of the bundle's view that a camera must see."""
_OVERSAMPLING = 1.5
"""Points moved for each pixel along each axis, which leaves no gaps in a surface."""
_SAME_SURFACE = 0.1
"""Two depths belong to one surface if they differ by less than this share."""


def intrinsics_of(view: CameraSpec, width: int = WIDTH, height: int = HEIGHT) -> Intrinsics:
    return Intrinsics(width, height, *view.focal_lengths(width, height), (width - 1) / 2, (height - 1) / 2)


def _rays(lens: Intrinsics, pixels: NDArray[Any]) -> Array:
    """Shape (3, N): the points at a depth of 1 m that these flat pixel indices see."""
    rows, columns = np.divmod(pixels, lens.width)
    return np.stack([np.ones(len(pixels)), (lens.cx - columns) / lens.fx, (lens.cy - rows) / lens.fy]).astype("f4")


def _pixels(lens: Intrinsics, points: Array) -> NDArray[Any]:
    """The flat index of the pixel that sees each point of shape (3, N), or one past the last if none does."""
    x, y, z = points
    columns, rows = np.rint(lens.cx - lens.fx * y / x), np.rint(lens.cy - lens.fy * z / x)
    seen = (x > 0) & (columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height)
    return np.where(seen, rows * lens.width + columns, lens.width * lens.height).astype(np.intp)


class Reprojection:
    """Pixels that the camera cannot see are NaN. No depth is ever averaged with another, so edges stay edges."""

    def __init__(self, lens: Intrinsics, mount: Mount | None, view: CameraSpec) -> None:
        if not (isinstance(lens, Intrinsics) and all(map(math.isfinite, lens)) and min(lens[:4]) > 0):
            raise UserError(
                f"The camera gives {lens}. It must give Intrinsics, with a positive size and focal lengths."
            )
        mount = mount or Mount(view.position, view.rpy)
        self._lens, self._view = lens, intrinsics_of(view)
        head_to_view = rotation_from_rpy(view.rpy).T
        self._rotation = (head_to_view @ rotation_from_rpy(mount.rpy)).astype("f4")
        self._offset = (head_to_view @ np.subtract(mount.position, view.position)).astype("f4")[:, None]
        self._view_rays = self._rotation.T @ _rays(self._view, np.arange(WIDTH * HEIGHT))
        """The view's rays in the camera's axes."""
        with np.errstate(all="ignore"):
            self._same_direction = _pixels(lens, self._view_rays)
        self.coverage = float(np.mean(self._same_direction < lens.width * lens.height))
        """The share of the view that the camera sees."""
        self._check_coverage()

        rows, columns = (
            np.unique(np.arange(0, size, max(focal / (_OVERSAMPLING * view_focal), 1.0)).astype(int))
            for size, focal, view_focal in ((lens.height, lens.fy, self._view.fy), (lens.width, lens.fx, self._view.fx))
        )
        self._samples = (rows[:, None] * lens.width + columns).ravel()
        self._sample_rays = self._rotation @ _rays(lens, self._samples)

    def _check_coverage(self) -> None:
        if self.coverage < MIN_COVERAGE:
            horizontal, vertical = 2 * np.arctan2(np.divide(self._lens[:2], 2), self._lens[2:4])
            raise UserError(
                f"The camera sees {self.coverage:.0%} of the view in training, and the least is {MIN_COVERAGE:.0%}. "
                "Fit a wider lens, check --camera-mount, or run `vofa pipeline --scenario FILE` with "
                f"'camera: {{horizontal_fov: {horizontal:.3f}, vertical_fov: {vertical:.3f}}}' in the file."
            )

    def __call__(self, depth: Array) -> Array:
        """A new array of shape (``HEIGHT``, ``WIDTH``)."""
        depth, shape = np.asarray(depth), (self._lens.height, self._lens.width)
        if depth.shape != shape or depth.dtype.kind != "f":
            raise ValueError(f"a frame must be floats in metres with shape {shape}, not {depth.dtype} {depth.shape}")
        with np.errstate(all="ignore"):
            result = self._read(depth, self._same_direction) / self._view_rays[0]
            if self._offset.any():
                moved = self._move(depth)
                result = np.where(np.isnan(moved) & np.isinf(result), result, moved)
        return result.reshape(HEIGHT, WIDTH)

    @staticmethod
    def _read(depth: Array, pixels: NDArray[Any]) -> Array:
        values = depth.take(pixels, mode="clip").astype("f4")
        values[(pixels >= depth.size) | ((values <= 0) & np.isfinite(values))] = np.nan
        return values

    def _move(self, depth: Array) -> Array:
        """From another place, each point lands in a pixel that depends on its depth, and the nearest hides the rest."""
        points = self._sample_rays * self._read(depth, self._samples) + self._offset
        points = points[:, np.isfinite(points[0])]
        nearest = np.full(WIDTH * HEIGHT + 1, np.nan, "f4")
        np.fmin.at(nearest, _pixels(self._view, points), points[0])
        nearest = nearest[:-1]
        # That point lies anywhere within its pixel, so read its surface again along the pixel's own ray.
        origin = -self._rotation.T @ self._offset
        centred = (self._read(depth, _pixels(self._lens, origin + self._view_rays * nearest)) - origin[0]) / (
            self._view_rays[0]
        )
        return np.where(np.abs(centred - nearest) < _SAME_SURFACE * nearest, centred, nearest)
