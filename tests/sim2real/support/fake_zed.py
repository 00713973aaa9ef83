"""The part of ``pyzed.sl`` that the bridge uses, with the real one's traps: millimetres by default, and one buffer."""

import enum
import time
from types import SimpleNamespace as Names

import numpy as np


class ERROR_CODE(enum.Enum):
    POTENTIAL_CALIBRATION_ISSUE = -5
    CONFIGURATION_FALLBACK = -4
    CORRUPTED_FRAME = -2
    CAMERA_REBOOTING = -1
    SUCCESS = 0
    FAILURE = 1


RESOLUTION = Names(HD720="HD720")
UNIT = Names(METER=1.0, MILLIMETER=1000.0)
DEPTH_MODE = Names(NEURAL="NEURAL", NEURAL_LIGHT="NEURAL_LIGHT")
MEASURE, MEM = Names(DEPTH="DEPTH"), Names(CPU="CPU")
TIME_REFERENCE = Names(IMAGE=30_000_000, CURRENT=0)
RuntimeParameters = Names

status = ERROR_CODE.SUCCESS
"""What ``open`` and ``grab`` return."""
distance = 2.0


def InitParameters():
    return Names(coordinate_units=UNIT.MILLIMETER)


def Resolution(width, height):
    return Names(width=width, height=height)


class Mat:
    def __init__(self):
        self.pixels = np.zeros((360, 640), np.float32)

    def get_data(self):
        return self.pixels


class Camera:
    """Frame n is ``distance`` + n / 100 m away everywhere but in its top rows, which are invalid."""

    def open(self, settings):
        self.unit, self.count = settings.coordinate_units, 0
        return status

    def get_camera_information(self, size):
        eye = Names(fx=264 * size.width / 640, fy=264 * size.height / 360, cx=size.width / 2, cy=size.height / 2)
        return Names(camera_configuration=Names(calibration_parameters=Names(left_cam=eye)))

    def grab(self, _):
        time.sleep(1 / 30)
        self.count += 1
        return status

    def retrieve_measure(self, buffer, *_):
        buffer.pixels[:] = (distance + self.count / 100) * self.unit
        buffer.pixels[:15] = np.repeat([np.nan, np.inf, -np.inf], 5)[:, None]
        return ERROR_CODE.SUCCESS

    def get_timestamp(self, age):
        return Names(get_nanoseconds=lambda: time.time_ns() - age)

    def close(self):
        pass
