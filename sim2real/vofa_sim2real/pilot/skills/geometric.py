"""Pushing by geometry. With both hands on a flat face, robot and box move as one body, which steers like a car."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...core.geometry import Array, Pose, wrap_angle
from ...core.t1 import CONTROL_DT
from ..commands import Motion, Walk
from ..outline import Path, direction, face_sides
from ..planning import Push, Task
from ..planning.pushes import axle, tightest_bend
from ..situation import HAND_RADIUS, Situation
from .looking import steps

_SPEED = 0.5
_LEAST_SPEED = 0.14
_APPROACH_SPEED = 0.4
_BEND_SPEED = 0.35
"""The sideways speed at which the robot swings round behind the box in a bend."""
_SIDEWAYS_SPEED, _TURN_RATE = 0.55, 0.9
_STOPPING_TIME = 0.2
"""The box goes on for about this many seconds after the robot is told to back off."""
_EFFORT_GAIN = 2.0
_MOST_EASING = 0.1
_MOST_COMMAND = 1.0
"""A heavy box slows the robot, so the lost speed is added up, in 1/s, and asked for besides, up to this in all."""
_STEERING_LENGTH = 0.37
"""Metres over which the box returns to its path."""
_OVERSTEER = 1.6
"""To do that it may bend this many times as tightly as a plan may."""
_ASIDE_GAIN = 2.0
_SLIDE_GAIN = 0.6
_SKEW_GAIN = 2.5
_STEERING_SKEW = 0.1
"""Radians by which the robot turns against the face for the tightest bend, so that the outer hand does the pushing."""
_STEERING_OFFSET = 0.08
"""Metres by which it stands off the face's centre for that bend."""
_ALIGNED_ASIDE, _ALIGNED_SKEW = 0.06, 0.12
_STRAYED, _STRAYED_HEADING, _SLIPPED = 0.3, 0.7, 0.2
_TOUCHING, _CLOSE = 0.03, 0.12
"""Gaps from the hands to the face at which they push, and within which they tell best where the box is."""
_HAND_SPREAD, _EDGE_MARGIN, _MOST_TUCK, _TUCK_LEVER = 0.21, 0.09, 0.12, 0.38
"""Half the distance between the hands, their distance from an edge, and the radians and m/rad that draw them in."""
_HIGHEST_HANDS = 0.62
_BELOW_TOP, _TIPPING_RATIO = 0.1, 0.65
"""The hands push this far below the top, and no higher than this share of the box's length, lest it tip."""
_DROP_GAIN, _DROP_LEVER, _MOST_DROP = 8.0, 0.45, 0.62
_DIP, _TALL, _TALL_DIP = 0.5, 0.75, 0.75
"""Radians by which the eyes are lowered: more for a box this many metres high, whose top edge is too near to see."""
_SCAN, _TALL_SCAN, _SCAN_DIP, _SCAN_PERIOD = 0.6, 0.95, 0.4, 2.4
"""The head swings this far to either side, to see the box's corners and the room past them; radians and seconds."""
_PATIENCE = 10.0
_WALL_COMFORT = 0.18
"""The robot stands off the face's centre to keep this many metres from what is beside it."""


class _Grip(NamedTuple):
    """How the hands take hold of a face."""

    height: float
    tuck: float
    spare: float
    """How far from the face's centre the robot may stand, with both hands on it."""


def _choose_grip(size: tuple[float, float, float], face: int) -> _Grip:
    length, width = face_sides(size, face)
    spare = width / 2 - _HAND_SPREAD - _EDGE_MARGIN
    tuck = min(max(0.05 - spare, 0.0) / _TUCK_LEVER, _MOST_TUCK)
    height = min(size[2] - _BELOW_TOP, _HIGHEST_HANDS, _TIPPING_RATIO * length)
    return _Grip(height, tuck, max(spare + tuck * _TUCK_LEVER, 0.0))


def _clip(value: float, low: float, high: float) -> float:
    return float(min(max(value, low), high))


def geometric_push(situation: Situation, task: Task, push: Push) -> Motion:
    """Lines up, takes hold, and steers the box along the path to its end."""
    size, face = task.box.size, push.face
    grip, tightest, lead = _choose_grip(size, face), tightest_bend(size, face), axle(size, face)
    path = Path(push.path + np.pad(lead * direction(push.path[:, 2]), ((0, 0), (0, 1))))
    drop = (_HIGHEST_HANDS - grip.height) / _DROP_LEVER
    dip = _DIP if size[2] < _TALL else _TALL_DIP
    effort = rest = last_to_go = 0.0
    speed = 0.0
    scan = _SCAN if size[2] < _TALL else _TALL_SCAN
    for time in steps(_PATIENCE + path.length / _LEAST_SPEED):
        if (box := situation.box(task.box.id)) is None:
            return
        heading = box.pose.yaw + face * math.pi / 2
        frame, to_face = Pose(*box.pose[:2] + lead * direction(heading), heading), face_sides(box.size, face)[0] / 2 + lead
        behind, aside = frame.to_local(situation.pose)
        skew, hands = wrap_angle(situation.pose.yaw - heading), situation.hands
        gap = -to_face - max(frame.to_local(hand)[0] for hand in hands) - HAND_RADIUS
        seen = path.locate(frame[:2])
        nearest = path.at(seen)
        stray, heading_error = Pose(*nearest).to_local(frame)[1], wrap_angle(frame.yaw - nearest[2])
        if abs(stray) > _STRAYED or abs(heading_error) > _STRAYED_HEADING or gap < -_SLIPPED:
            return
        # The camera's news is late, but the hands' is not: the box is where it rested, or as far on as they have come.
        rest = seen if gap > _CLOSE else rest
        along, to_go = max(rest, seen - gap), path.length - seen + gap
        if gap < _CLOSE and to_go < _STOPPING_TIME * (speed + effort / 2):
            return

        bend = _clip(_bend(path, along, stray, heading_error), -_OVERSTEER * tightest, _OVERSTEER * tightest)
        offset = _room_offset(situation, frame, behind) - _STEERING_OFFSET * bend / tightest
        offset = _clip(offset, -grip.spare, grip.spare)
        speed = _clip(0.08 + 0.9 * to_go, _LEAST_SPEED, _SPEED)
        is_pushing = gap < _TOUCHING or along > rest + _CLOSE
        if not is_pushing:
            # It keeps farther from the face the worse it is lined up.
            misalignment = max(abs(aside - offset) / _ALIGNED_ASIDE, abs(skew) / _ALIGNED_SKEW)
            speed = min(speed, _clip(2.0 * (gap + 0.2 - 0.1 * misalignment), -0.2, _APPROACH_SPEED))
            drop = _clip(drop + _DROP_GAIN * CONTROL_DT * (hands[:, 2].mean() - grip.height), 0.0, _MOST_DROP)
            bend = 0.0
        else:
            speed = max(speed / max(1.0, speed * abs(bend * behind) / _BEND_SPEED), _LEAST_SPEED)
        lag = speed * CONTROL_DT - (last_to_go - to_go) if gap < _CLOSE and speed > 0.0 else -effort * CONTROL_DT
        effort, last_to_go = _clip(effort + _EFFORT_GAIN * lag, -_MOST_EASING, _MOST_COMMAND - speed), to_go

        swing = bend * max(speed, 0.0)
        turn_rate = _clip(swing + _SKEW_GAIN * (_STEERING_SKEW * bend / tightest - skew), -_TURN_RATE, _TURN_RATE)
        left = _ASIDE_GAIN * (offset - aside)
        if is_pushing:
            # What steers is the sideways speed of the hands, which the robot's own turning adds to.
            reach = -behind - to_face
            left = _SLIDE_GAIN * (offset - aside - reach * math.sin(skew)) - swing * to_face - turn_rate * reach
        left = _clip(left, -_SIDEWAYS_SPEED, _SIDEWAYS_SPEED)
        x, y = Pose(0.0, 0.0, -skew).to_parent((speed + effort, left))
        glance = math.sin(math.tau * time / _SCAN_PERIOD)
        head = situation.gaze(scan * glance, dip - (dip - _SCAN_DIP) * glance**2)
        yield Walk((x, y, turn_rate), situation.upper_body.pushing(head, drop, grip.tuck))


def _bend(path: Path, along: float, stray: float, heading_error: float) -> float:
    """The curvature that follows the path. Near its end there is no room to undo a stray, and the yaw counts more."""
    first, second = path.at(np.array([along + 0.05, along + 0.3]))[:, 2]
    weight = _clip((path.length - along) / _STEERING_LENGTH - 0.3, 0.0, 1.0)
    wanted_error = -math.atan(stray / (1.6 * _STEERING_LENGTH)) * weight
    return float((second - first) / 0.25 + 2.0 / _STEERING_LENGTH * (wanted_error - heading_error))


def _room_offset(situation: Situation, frame: Pose, behind: float) -> float:
    """How far to the left of the face's centre the robot is clear of what stands beside it."""
    offsets: Array = situation.obstacles - frame.to_parent((behind + 0.2, 0.0))
    left = offsets[np.abs(offsets @ direction(frame.yaw)) < 0.5] @ direction(frame.yaw + math.pi / 2)
    room = situation.figure.radius + _WALL_COMFORT
    return float(left[left > 0].min(initial=room) + left[left < 0].max(initial=-room))
