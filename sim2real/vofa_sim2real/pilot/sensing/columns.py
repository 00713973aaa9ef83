"""Sorts what stands on the floor into low things, which may be boxes, and tall ones, which belong to the room."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .cloud import Cloud
from .planar import Indices, Mask

LOWEST = 0.2
"""Points under this height, in metres, may be a pallet's, and are not used."""
TALLEST_BOX = 1.1
_RINGS = 60


class Columns:
    """Pixels are gathered by bearing and range. Each array has an entry for each pixel, zero where nothing stands."""

    def __init__(self, cloud: Cloud) -> None:
        self.standing: Mask = cloud.obstacle & (cloud.z > LOWEST)
        pixels = np.flatnonzero(self.standing)
        # Rings widen with range as the noise does.
        cells = cloud.bin[pixels] * _RINGS + (np.arctan(0.365 * cloud.range[pixels]) / 0.0219).astype(np.intp)

        def raster(values: NDArray[Any], size: int) -> NDArray[Any]:
            image = np.zeros((cloud.bin_count, _RINGS), np.float32)
            np.maximum.at(image.ravel(), cells, values.astype(np.float32))
            return cv2.dilate(image, np.ones((size, size), np.uint8))

        def per_pixel(image: NDArray[Any]) -> NDArray[Any]:
            values = np.zeros(cloud.z.size, image.dtype)
            values[pixels] = image.ravel()[cells]
            return values

        self.top = per_pixel(raster(cloud.z[pixels], 1))
        """The highest point over each pixel."""
        self.top_around = per_pixel(raster(cloud.z[pixels], 3))
        """The highest point over it or next to it."""
        is_cut_off = per_pixel(raster(cloud.rim[pixels] & ~cloud.flat[pixels], 3)) > 0.0
        self.low: Mask = self.standing & (self.top_around < TALLEST_BOX) & ~is_cut_off
        self.labels: Indices = per_pixel(cv2.connectedComponents(raster(self.low[pixels], 2).astype(np.uint8))[1])
        """Numbers the clusters of low pixels, from 1."""
        self.labels *= self.low
