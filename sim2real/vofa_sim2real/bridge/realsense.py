"""The RealSense D455, the T1's stock camera, through ``pyrealsense2``."""

from __future__ import annotations

import contextlib
import math
import time
from typing import Any

import numpy as np

from ..core.errors import UserError
from .camera import Frame, Intrinsics, Mount

STOCK_MOUNT = Mount((0.064, 0.0475, 0.108), (0.0, math.radians(8.0), 0.0))
"""Booster's URDF gives the colour eye. Depth is that of the left infrared eye, 59 mm to its left."""
_WIDTH, _HEIGHT, _RATE = 848, 480, 30
"""The mode with the whole view that sees nearest: 0.34 m."""
_TIMEOUT_MS = 200


class RealSense:
    """A :class:`camera.DepthCamera`. ``device`` is an ``rs.device``; without it, the only one that is connected."""

    mount = STOCK_MOUNT

    def __init__(self, device: Any = None) -> None:
        try:
            import pyrealsense2 as rs
        except ImportError as error:
            raise UserError(
                f"pyrealsense2 cannot be imported ({error}). Run `pip install './sim2real[realsense]'`; it also needs "
                "the system's libusb-1.0."
            ) from None
        self._camera_clock = rs.timestamp_domain.hardware_clock
        self._frames = rs.frame_queue(1)
        try:
            if device is None:
                devices = list(rs.context().query_devices())
                if len(devices) != 1:
                    raise UserError(f"{len(devices)} RealSense cameras are connected. Connect the head's alone.")
                device = devices[0]
            self._sensor = device.first_depth_sensor()
            profiles = (profile.as_video_stream_profile() for profile in self._sensor.get_stream_profiles())
            modes = {(p.stream_type(), p.format(), p.width(), p.height(), p.fps()): p for p in profiles if p}
            profile = modes.get((rs.stream.depth, rs.format.z16, _WIDTH, _HEIGHT, _RATE))
            if profile is None:
                raise UserError(f"The RealSense has no depth at {_WIDTH} x {_HEIGHT} and {_RATE} Hz. Give it USB 3.")
            lens = profile.get_intrinsics()
            self._metres_per_count = np.float32(self._sensor.get_depth_scale())
            self._sensor.open(profile)
            self._sensor.start(self._frames)
        except RuntimeError as error:
            raise UserError(f"The RealSense did not open: {error}. Check that nothing else has it open.") from None
        self.intrinsics = Intrinsics(lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy)

    def grab(self) -> Frame | None:
        arrived, frame = self._frames.try_wait_for_frame(_TIMEOUT_MS)
        if not arrived:
            return None
        # Timestamps are the time of day in milliseconds, unless the library could not relate the camera's clock to it.
        age = 0.0 if frame.frame_timestamp_domain == self._camera_clock else time.time() - frame.timestamp / 1000
        return Frame(time.monotonic() - max(age, 0.0), np.asarray(frame.get_data()) * self._metres_per_count)

    def close(self) -> None:
        # An unplugged camera has nothing left to close.
        with contextlib.suppress(RuntimeError):
            self._sensor.stop()
            self._sensor.close()
