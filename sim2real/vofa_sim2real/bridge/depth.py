"""Depth frames from any camera, fetched and reprojected on a thread of their own."""

from __future__ import annotations

import math
import threading
import time

import numpy as np

from ..core.camera import CameraSpec
from ..core.errors import UserError
from .camera import DepthCamera, Frame, Mount
from .faults import Interruption, describe
from .reprojection import Reprojection

MAX_AGE = 0.6
"""Seconds without a frame after which a run does not start. Once it has started, the pilot decides."""
_MIN_INTERVAL = 0.085
"""Seconds between the frames that are used: every third of a camera's 30 a second."""
_RETRY_TIME, _OPENING_TIME, _CLOSING_TIME = 0.005, 10.0, 0.5


class DepthStream:
    """Owns a camera, and holds its newest frame as the camera ``view`` would have seen it.

    ``mount`` overrides the camera's own. A camera that fails costs the task, and never the robot's balance.
    """

    def __init__(self, camera: DepthCamera, view: CameraSpec, mount: Mount | None = None) -> None:
        try:
            self.reprojection = Reprojection(camera.intrinsics, mount or camera.mount, view)
        except UserError:
            camera.close()
            raise
        self.frame: Frame | None = None
        self.frames_received = 0
        self.failure: str | None = None
        self._camera = camera
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_CLOSING_TIME)
        # A camera that is stuck in grab() would hang in close() too.
        if not self._thread.is_alive():
            self._camera.close()

    def _run(self) -> None:
        try:
            self._fetch()
        except Exception as error:
            self.failure = f"the camera failed: {describe(error)}"

    def _fetch(self) -> None:
        last_time = -math.inf
        while not self._closing.is_set():
            frame = self._camera.grab()
            if frame is None:
                time.sleep(_RETRY_TIME)
                continue
            if not frame.time <= time.monotonic():
                raise ValueError("a frame's time must be a past value of time.monotonic()")
            self.frames_received += 1
            if frame.time - last_time >= _MIN_INTERVAL:
                # Rounding by up to 0.05%, far below any camera's noise, lets the recording be compressed.
                with np.errstate(over="ignore"):
                    depth = self.reprojection(frame.depth).astype(np.float16).astype(np.float32)
                self.frame, last_time = Frame(frame.time, depth), frame.time

    def wait_for_frame(self) -> None:
        deadline = time.monotonic() + _OPENING_TIME
        while self.frame is None:
            if self.failure or time.monotonic() > deadline:
                problem = self.failure or f"no frame came in {_OPENING_TIME:g} s"
                raise UserError(f"There is no depth, as {problem}. Check the camera with its maker's viewer.")
            time.sleep(_RETRY_TIME)

    def check(self, now: float) -> None:
        """Raises :class:`Interruption` if there is no recent frame."""
        if self.failure or self.frame is None or now - self.frame.time > MAX_AGE:
            raise Interruption(self.failure or f"no depth came for {MAX_AGE:g} s")
