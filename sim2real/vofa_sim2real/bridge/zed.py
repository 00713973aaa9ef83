"""The ZED 2i, through Stereolabs' ``pyzed``."""

from __future__ import annotations

import time

from ..core.errors import UserError
from .depth import Frame, Intrinsics

_WIDTH, _HEIGHT = 640, 360
_STRIDE = 5
"""Keeping the middle pixel of each 5 x 5 block mixes no invalid pixel into a valid one, and keeps recordings small."""


class Zed:
    """A :class:`depth.DepthCamera`. ``depth_mode`` names a member of ``sl.DEPTH_MODE``, in lower case."""

    def __init__(self, depth_mode: str) -> None:
        try:
            import pyzed.sl as sl
        except ImportError as error:
            raise UserError(
                f"pyzed.sl cannot be imported ({error}). Install Stereolabs' ZED SDK, then run its get_python_api.py "
                "with this Python. Do not `pip install pyzed`: that name on PyPI is not Stereolabs'."
            ) from None
        self._sl = sl
        settings = sl.InitParameters()
        settings.camera_resolution = sl.RESOLUTION.HD720
        settings.camera_fps = 30
        settings.coordinate_units = sl.UNIT.METER
        settings.depth_mode = getattr(sl.DEPTH_MODE, depth_mode.upper())
        # The whole range: clipped at the policy's 4 m, a level view of an empty hall would look like a blind camera.
        settings.depth_minimum_distance, settings.depth_maximum_distance = 0.3, 20.0
        settings.depth_stabilization = 0
        settings.async_grab_camera_recovery = True
        self._camera = sl.Camera()
        if (status := self._camera.open(settings)) != sl.ERROR_CODE.SUCCESS:
            raise UserError(
                f"The ZED did not open: {status}. Check its USB 3 cable, and that nothing else has it open."
            )
        self._size = sl.Resolution(_WIDTH, _HEIGHT)
        self._runtime, self._buffer = sl.RuntimeParameters(), sl.Mat()
        eye = self._camera.get_camera_information(self._size).camera_configuration.calibration_parameters.left_cam
        self.intrinsics = Intrinsics(_WIDTH, _HEIGHT, eye.fx, eye.fy)

    def grab(self) -> Frame | None:
        sl, camera = self._sl, self._camera
        if camera.grab(self._runtime) != sl.ERROR_CODE.SUCCESS:
            return None
        if camera.retrieve_measure(self._buffer, sl.MEASURE.DEPTH, sl.MEM.CPU, self._size) != sl.ERROR_CODE.SUCCESS:
            return None
        taken, now = (
            camera.get_timestamp(clock).get_nanoseconds()
            for clock in (sl.TIME_REFERENCE.IMAGE, sl.TIME_REFERENCE.CURRENT)
        )
        middle = slice(_STRIDE // 2, None, _STRIDE)
        return Frame(time.monotonic() - max(now - taken, 0) / 1e9, self._buffer.get_data()[middle, middle])

    def close(self) -> None:
        self._camera.close()
