"""The flat parts of the drawing: the depth image, and the pilot's map and plan as a picture on the floor."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.geometry import Array, Pose
from ..pilot.sensing import Cell, Grid

Pixels = NDArray[np.uint8]
PIXEL = 0.025
"""The side of a pixel on the floor, in metres."""
_FAR = 6.0
"""The depth that is drawn darkest, in metres."""
_CELL_COLOURS = {
    Cell.UNSEEN: (0, 0, 0, 0),
    Cell.FREE: (225, 240, 255, 170),
    Cell.NO_RETURN: (225, 240, 255, 90),
    Cell.OCCUPIED: (200, 30, 45, 255),
}
_PALETTE = np.array([_CELL_COLOURS[cell] for cell in sorted(Cell)], np.uint8)
_WALK, _PUSH, _BOX = (25, 95, 230, 255), (240, 105, 20, 255), (40, 40, 40, 255)
_BORDER = 0.2


class Belief(NamedTuple):
    """What the pilot takes the room to be, and what it means to do."""

    grid: Grid
    boxes: Array
    """x, y, yaw, length and width, shape (B, 5)."""
    walk: Array
    push: Array
    """The planned paths of the robot and of the box, shape (N, 2)."""


class FloorPicture(NamedTuple):
    pixels: Pixels
    """RGBA at ``[y index, x index]``."""
    corner: Array
    """The outer corner of ``pixels[0, 0]``."""


def floor_picture(belief: Belief) -> FloorPicture:
    """Seen floor is pale and what stands on it red; boxes are outlined; the walk is blue and the push orange."""
    grid, corners = belief.grid, np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)])
    lines = [(belief.walk, _WALK), (belief.push, _PUSH)]
    lines += [(np.array([Pose(*box[:3]).to_parent(c * box[3:]) for c in corners]), _BOX) for box in belief.boxes]
    far_corner = np.add(grid.origin, np.multiply(grid.cells.shape, grid.resolution))
    points = np.vstack([grid.origin, far_corner, *(line for line, _ in lines)])
    corner = points.min(axis=0) - _BORDER
    width, height = np.ceil((points.max(axis=0) + _BORDER - corner) / PIXEL).astype(int).tolist()
    scale = grid.resolution / PIXEL
    shift = (grid.origin - corner) / PIXEL + (scale - 1) / 2
    placement = np.column_stack([scale * np.eye(2), shift])
    cells = cv2.warpAffine(grid.cells.T, placement, (width, height), flags=cv2.INTER_NEAREST)
    pixels = _PALETTE[np.asarray(cells, np.uint8)]
    for line, colour in lines:
        cv2.polylines(pixels, [((line - corner) / PIXEL).astype(np.int32)], False, colour, 2)
    return FloorPicture(pixels, corner)


def nearness(depth: Array) -> Array:
    """Metres as a ZED gives them, on the scale of ``Moment.depth``."""
    return np.nan_to_num(1.0 - depth / _FAR).clip(0.0, 1.0).astype(np.float16)


def depth_picture(depth: Array, width: int) -> Pixels:
    """``Moment.depth`` in RGB, with the camera's proportions."""
    levels = (255 * depth.astype(np.float32)).astype(np.uint8)
    resized = cv2.resize(levels, (width, width * 9 // 16), interpolation=cv2.INTER_NEAREST)
    return np.ascontiguousarray(cv2.applyColorMap(resized, cv2.COLORMAP_MAGMA)[..., ::-1], np.uint8)
