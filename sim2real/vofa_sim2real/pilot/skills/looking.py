"""Standing, and turning head and body to see."""

from __future__ import annotations

import math

import numpy as np

from ...core.geometry import Array
from ...core.t1 import CONTROL_DT
from ..commands import Motion, Stand, Walk
from ..situation import Situation

IN_PLACE = (0.0, 0.0, 0.0)
_EYE_HEIGHT = 1.0
_LEAST_DIP = 0.35
"""Radians below the horizon. The top of the view then still shows the walls that tell the robot where it is."""
_SWEEP = np.array(
    [(0.0, 0.0, 0.0), (0.2, 0.0, 0.0), (0.7, -0.9, 0.0), (1.75, 0.9, 0.0), (2.1, 0.9, 0.8), (3.1, -0.9, 0.8)]
)
"""Time, and the head's yaw and pitch. The nod is what shows how the camera is turned on the head."""
_BEARINGS = np.array([(0.0, 0.0), (0.45, 1.0), (0.55, 1.0), (1.35, -1.0), (1.45, -1.0), (1.9, 0.0), (2.2, 0.0)])
"""Time, and the head's yaw."""
_RAISED_EYES = 0.15
_TURN_RATE, _TURN_GAIN, _FACING = 1.0, 2.5, 0.3
_GLANCE_TIME, _GLANCE_YAW = 1.2, 0.5


def steps(seconds: float) -> Array:
    """The time of each control step of a motion this long."""
    return np.arange(round(seconds / CONTROL_DT)) * CONTROL_DT


def gaze_at(situation: Situation, point: Array | tuple[float, ...], height: float = 0.0) -> tuple[float, float]:
    """The head's yaw and pitch that show a point."""
    dip = math.atan2(_EYE_HEIGHT - height, math.dist(situation.pose[:2], point[:2]))
    return situation.gaze(situation.bearing(point), max(dip, _LEAST_DIP))


def stand(seconds: float) -> Motion:
    for _ in steps(seconds):
        yield Stand()


def sweep(situation: Situation) -> Motion:
    """Looks from side to side, far and then near."""
    times, yaws, pitches = _SWEEP.T
    for time in steps(times[-1]):
        head = float(np.interp(time, times, yaws)), float(np.interp(time, times, pitches))
        yield Walk(IN_PLACE, situation.upper_body.resting(head))


def look_at(situation: Situation, point: Array | tuple[float, ...]) -> Motion:
    """Turns to a point on the floor, and glances to either side of it."""
    for _ in steps(math.tau / _TURN_RATE):
        if abs(bearing := situation.bearing(point)) < _FACING:
            break
        rate = float(np.clip(_TURN_GAIN * bearing, -_TURN_RATE, _TURN_RATE))
        yield Walk((0.0, 0.0, rate), situation.upper_body.resting(gaze_at(situation, point)))
    for time in steps(_GLANCE_TIME):
        yaw, pitch = gaze_at(situation, point)
        yaw += _GLANCE_YAW * math.sin(math.tau * time / _GLANCE_TIME)
        yield Walk(IN_PLACE, situation.upper_body.resting((yaw, pitch)))


def take_bearings(situation: Situation, point: Array | tuple[float, ...], height: float) -> Motion:
    """Looks at the room to either side, and then at a point between."""
    times, yaws = _BEARINGS.T
    for time in steps(times[-1]):
        yaw, pitch = gaze_at(situation, point, height)
        glance = float(np.interp(time, times, yaws))
        yield Walk(IN_PLACE, situation.upper_body.resting((yaw + glance, pitch - abs(glance) * _RAISED_EYES)))


def turn_round(situation: Situation) -> Motion:
    """Turns a full circle, nodding, to see the whole room again."""
    turned = 0.0
    for time in steps(2 * math.tau / _TURN_RATE):
        if (turned := turned + situation.velocity[2] * CONTROL_DT) > math.tau:
            return
        head = situation.gaze(0.0, 0.45 + 0.25 * math.sin(4 * time))
        yield Walk((0.0, 0.0, _TURN_RATE), situation.upper_body.resting(head))
