"""The ZED 2i, through Stereolabs' ``pyzed``."""

from __future__ import annotations

import logging
import time
from typing import Any

from ..core.camera import MAX_DEPTH, ZED_2I
from ..core.errors import UserError
from .camera import Frame, Intrinsics

log = logging.getLogger(__name__)

_WIDTH, _HEIGHT = 640, 360


class Zed:
    """A :class:`camera.DepthCamera`. ``depth_mode`` names a member of ``sl.DEPTH_MODE``, in lower case."""

    mount = None

    def __init__(self, depth_mode: str = "neural") -> None:
        try:
            import pyzed.sl as sl
        except ImportError as error:
            raise UserError(
                f"pyzed.sl cannot be imported ({error}). Install Stereolabs' ZED SDK, then run its get_python_api.py "
                "with this Python. Do not `pip install pyzed`: that name on PyPI is not Stereolabs'. "
                "For the T1's stock camera, give --camera realsense."
            ) from None
        self._sl = sl
        settings = sl.InitParameters()
        settings.camera_resolution = sl.RESOLUTION.HD720
        settings.camera_fps = 30
        settings.coordinate_units = sl.UNIT.METER
        settings.depth_mode = getattr(sl.DEPTH_MODE, depth_mode.upper())
        settings.depth_minimum_distance, settings.depth_maximum_distance = ZED_2I.min_depth, MAX_DEPTH
        settings.depth_stabilization = 0
        settings.async_grab_camera_recovery = True
        self._camera = sl.Camera()
        if not self._is_usable(status := self._camera.open(settings)):
            raise UserError(
                f"The ZED did not open: {status}. Check its USB 3 cable, and that nothing else has it open."
            )
        if status != sl.ERROR_CODE.SUCCESS:
            log.warning("The ZED opened with the warning %s.", status)
        self._size = sl.Resolution(_WIDTH, _HEIGHT)
        self._runtime, self._buffer = sl.RuntimeParameters(), sl.Mat()
        eye = self._camera.get_camera_information(self._size).camera_configuration.calibration_parameters.left_cam
        self.intrinsics = Intrinsics(_WIDTH, _HEIGHT, eye.fx, eye.fy, eye.cx, eye.cy)

    def _is_usable(self, status: Any) -> bool:
        """Codes below ``SUCCESS`` are warnings, of which two mean that there is no good frame."""
        codes = self._sl.ERROR_CODE
        return status.value <= codes.SUCCESS.value and status not in (codes.CAMERA_REBOOTING, codes.CORRUPTED_FRAME)

    def grab(self) -> Frame | None:
        sl, camera = self._sl, self._camera
        if not self._is_usable(camera.grab(self._runtime)):
            return None
        if not self._is_usable(camera.retrieve_measure(self._buffer, sl.MEASURE.DEPTH, sl.MEM.CPU, self._size)):
            return None
        taken, now = (
            camera.get_timestamp(clock).get_nanoseconds()
            for clock in (sl.TIME_REFERENCE.IMAGE, sl.TIME_REFERENCE.CURRENT)
        )
        return Frame(time.monotonic() - max(now - taken, 0) / 1e9, self._buffer.get_data())

    def close(self) -> None:
        self._camera.close()
