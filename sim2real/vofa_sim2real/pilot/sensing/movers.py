"""Things that move: compact clusters that turn up on floor which was free, and then go on."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from .occupancy import RESOLUTION, Hits
from .planar import PoseLike, to_local, unit
from .scene import Mover

_MAX_RANGE, _MAX_WIDTH, _LEAST_CELLS = 5.5, 1.0, 4
_LEAST_RADIUS = 0.25
_TRAVEL = 0.25
"""Metres that a cluster must cover to count as moving."""
_TOP_SPEED = 2.0
_MEMORY = 1.5
"""Seconds for which one is reported after it was last seen."""


@dataclass(eq=False)
class _Blob:
    start: complex
    position: complex
    radius: float
    seen_at: float
    velocity: complex = 0j
    intrusions: int = 1
    has_moved: bool = False

    def at(self, time: float) -> complex:
        return self.position + self.velocity * (time - self.seen_at)


class Movers:
    def __init__(self) -> None:
        self._blobs: list[_Blob] = []

    def update(self, hits: Hits, camera: complex, time: float) -> None:
        self._blobs = [blob for blob in self._blobs if time - blob.seen_at < _MEMORY]
        if not self._blobs and np.count_nonzero(hits.intruding) < _LEAST_CELLS:
            return
        joined = cv2.dilate(hits.standing.view(np.uint8), np.ones((4, 4), np.uint8))
        rows, columns = np.nonzero(hits.standing)
        labels = cv2.connectedComponents(joined)[1][rows, columns].astype(np.intp)
        points = hits.corner + (rows + 1j * columns) * RESOLUTION
        sizes, intruding = np.bincount(labels), np.bincount(labels, hits.intruding[rows, columns])
        for label in np.flatnonzero(sizes >= _LEAST_CELLS).tolist():
            cluster = points[labels == label]
            middle = complex(cluster.mean())
            radius, ray = float(np.abs(cluster - middle).max()), middle - camera
            if 2 * radius < _MAX_WIDTH and 0.0 < abs(ray) < _MAX_RANGE:
                # Only its near half is seen.
                centre = middle + 0.5 * radius * ray / abs(ray)
                self._follow(centre, max(radius, _LEAST_RADIUS), intruding[label] > sizes[label] / 2, time)

    def _follow(self, centre: complex, radius: float, intrudes: bool, time: float) -> None:
        waiting = [blob for blob in self._blobs if blob.seen_at < time]
        blob = min(waiting, key=lambda blob: abs(blob.at(time) - centre), default=None)
        if blob is None or abs(blob.at(time) - centre) > 0.25 + _TOP_SPEED * min(time - blob.seen_at, 0.25):
            if intrudes:
                self._blobs.append(_Blob(centre, centre, radius, time))
            return
        elapsed, surprise = time - blob.seen_at, centre - blob.at(time)
        blob.velocity += surprise / max(elapsed, 0.3 if blob.intrusions > 1 else 0.1)
        blob.position, blob.radius, blob.seen_at = centre - 0.25 * surprise, radius, time
        blob.intrusions += intrudes
        blob.has_moved |= blob.intrusions >= 3 and abs(blob.position - blob.start) > _TRAVEL

    def expected(self, time: float) -> list[tuple[complex, float]]:
        """The centre and radius of each, in the map frame."""
        return [(blob.at(time), blob.radius) for blob in self._blobs if blob.has_moved]

    def report(self, frame: PoseLike) -> tuple[Mover, ...]:
        movers = []
        for blob in self._blobs:
            if blob.has_moved:
                at, velocity = to_local(frame, blob.position), blob.velocity * unit(-frame[2])
                movers.append(Mover((at.real, at.imag), (velocity.real, velocity.imag), blob.radius, blob.seen_at))
        return tuple(movers)
