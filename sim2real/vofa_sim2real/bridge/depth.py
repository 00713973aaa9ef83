"""Depth frames from any camera, fetched on a thread of their own."""

from __future__ import annotations

import threading
import time
from typing import NamedTuple, Protocol

import numpy as np

from ..core.errors import UserError
from ..core.geometry import Array
from ..core.scenario import Camera
from .faults import Interruption

MAX_AGE = 0.6
"""Seconds: the span of the policy's three frames."""
FOCAL_TOLERANCE = 0.05


class Frame(NamedTuple):
    """Z-depth in metres, ``[row, column]``, taken at ``time`` (by ``time.monotonic``)."""

    time: float
    depth: Array


class Intrinsics(NamedTuple):
    """In pixels."""

    width: int
    height: int
    fx: float
    fy: float


class DepthCamera(Protocol):
    @property
    def intrinsics(self) -> Intrinsics: ...

    def grab(self) -> Frame | None:
        """Blocks until the next frame; ``None`` if it is unusable. The array may be overwritten by the next call."""

    def close(self) -> None: ...


def focal_error(intrinsics: Intrinsics, trained: Camera) -> float:
    """The larger of the two focal lengths' relative differences from training, with its sign."""
    fx, fy = trained.focal_lengths(intrinsics.width, intrinsics.height)
    return max(intrinsics.fx / fx - 1, intrinsics.fy / fy - 1, key=abs)


def check_lens(intrinsics: Intrinsics, trained: Camera) -> None:
    error = focal_error(intrinsics, trained)
    if not abs(error) <= FOCAL_TOLERANCE:
        horizontal, vertical = 2 * np.arctan2(np.divide(intrinsics[:2], 2), intrinsics[2:])
        raise UserError(
            f"The camera's focal length is {error:+.0%} from the one in training, and the limit is "
            f"{FOCAL_TOLERANCE:.0%}. Fit the lens that the bundle expects, or run `vofa pipeline --scenario FILE` with "
            f"'camera: {{horizontal_fov: {horizontal:.3f}, vertical_fov: {vertical:.3f}}}' in the file."
        )


class DepthStream:
    """Owns a camera, and keeps its newest frame that has any valid pixel."""

    def __init__(self, camera: DepthCamera) -> None:
        self.intrinsics = camera.intrinsics
        self.frame: Frame | None = None
        self.frames_received = 0
        self._blind = False
        self._camera = camera
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._fetch, name="camera", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(0.5)
        # A camera that is stuck in grab() would hang in close() too.
        if not self._thread.is_alive():
            self._camera.close()

    def _fetch(self) -> None:
        while not self._closing.is_set():
            frame = self._camera.grab()
            if frame is None:
                time.sleep(0.005)
                continue
            depth = np.array(frame.depth, dtype=np.float32, order="C")
            self._blind = not (np.isfinite(depth) & (depth > 0.0)).any()
            if not self._blind:
                self.frame = Frame(frame.time, depth)
                self.frames_received += 1

    def newest(self, now: float) -> Frame:
        """Raises :class:`Interruption` if there is no recent frame."""
        frame = self.frame
        if frame is None or now - frame.time > MAX_AGE:
            raise Interruption("depth is wholly invalid" if self._blind else f"no depth came for {MAX_AGE:g} s")
        return frame
