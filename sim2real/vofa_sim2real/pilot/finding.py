"""Which of the boxes in a scene a job means."""

from __future__ import annotations

import math
from collections.abc import Collection

from ..core.geometry import Pose
from ..core.job import NEAR_RADIUS, BoxQuery
from .sensing import Box, Scene

SMALLEST_UNNAMED = 0.48
"""A box that the job does not point out must have a side this many metres long, so that clutter is passed over."""
_SIZE_SLACK = 0.12
"""Metres by which a measured side may differ from the given one, besides its own doubt."""
_SAME_BOX = 0.7


def find_box(scene: Scene, query: BoxQuery, start: Pose, taken: Collection[int]) -> Box | None:
    """The box nearest to ``query.near`` or, without that, the nearest that is ahead of ``start``."""
    boxes = [box for box in scene.boxes if box.id not in taken and (query.size is None or _fits(box, query.size))]
    if query.near is not None:
        near = query.near
        boxes = [box for box in boxes if math.dist(box.pose[:2], near) <= NEAR_RADIUS + _doubt(box)]
    else:
        near = start[:2]
        boxes = [box for box in boxes if start.to_local(box.pose)[0] > 0.0]
        boxes = [box for box in boxes if query.size is not None or _longest_side(box) >= SMALLEST_UNNAMED]
    return min(boxes, key=lambda box: math.dist(box.pose[:2], near), default=None)


def find_again(scene: Scene, lost: Box, taken: Collection[int]) -> Box | None:
    """The box that a lost one has turned up as, under a new id."""
    boxes = [box for box in scene.boxes if box.id not in taken and math.dist(box.pose[:2], lost.pose[:2]) < _SAME_BOX]
    return next((box for box in boxes if abs(box.size[2] - lost.size[2]) < _SIZE_SLACK), None)


def _doubt(box: Box) -> float:
    return min(math.sqrt(box.covariance[0, 0] + box.covariance[1, 1]), 0.15)


def _longest_side(box: Box) -> float:
    return max(side - std for side, std in zip(box.size[:2], box.size_std, strict=False))


def _fits(box: Box, size: tuple[float, float, float]) -> bool:
    length, width, height = size
    return any(
        all(
            abs(given - measured) <= _SIZE_SLACK + 3 * std
            for given, measured, std in zip(turned, box.size, box.size_std, strict=True)
        )
        for turned in ((length, width, height), (width, length, height))
    )
