"""Pushing by geometry. With both hands on a flat face, robot and box move as one body, which steers like a car."""

from __future__ import annotations

import math

import numpy as np

from ...core.geometry import Array, Pose, wrap_angle
from ...core.t1 import CONTROL_DT
from ..commands import Motion, Walk
from ..outline import Path, direction, face_sides, wrap
from ..planning import Push, Task
from ..planning.pushes import tightest_bend
from ..sensing import Box
from ..situation import HAND_RADIUS, Situation
from .looking import steps

_SPEED, _LEAST_SPEED, _APPROACH_SPEED = 0.5, 0.14, 0.35
_STOPPING_TIME = 0.12
"""The box goes on for about this many seconds after the robot is told to back off."""
_EFFORT_GAIN, _MOST_EFFORT = 1.0, 0.4
"""A heavy box slows the robot, so the lost speed is added up, in 1/s, and asked for besides, up to this many m/s."""
_STEERING_LENGTH = 0.5
"""Metres over which the box returns to its path."""
_ASIDE_GAIN, _SKEW_GAIN, _SIDEWAYS_SPEED, _TURN_RATE = 2.0, 2.5, 0.4, 0.7
_STEERING_SKEW = 0.12
"""Radians by which the robot turns against the face for the tightest bend, so that the outer hand does the pushing."""
_ALIGNED_ASIDE, _ALIGNED_SKEW = 0.06, 0.12
_STRAYED, _STRAYED_HEADING, _SLIPPED = 0.25, 0.6, 0.2
_TOUCHING, _CLOSE = 0.03, 0.12
"""Gaps from the hands to the face at which they push, and within which they tell best where the box is."""
_HAND_SPREAD, _EDGE_MARGIN, _MOST_TUCK, _TUCK_LEVER = 0.21, 0.1, 0.12, 0.38
"""Half the distance between the hands, their distance from an edge, and the radians and m/rad that draw them in."""
_BELOW_TOP, _HIGHEST_HANDS, _TIPPING_RATIO = 0.1, 0.62, 0.65
"""The hands push this far below the top, and no higher than this share of the box's length, lest it tip."""
_DROP_GAIN, _MOST_DROP = 8.0, 0.75
_PATIENCE = 10.0
_WALL_COMFORT = 0.18
"""The robot stands off the face's centre to keep this many metres from what is beside it."""


def geometric_push(situation: Situation, task: Task, push: Push) -> Motion:
    """Lines up, takes hold, and steers the box along the path to its end."""
    path, size = Path(push.path), task.box.size
    length, width = face_sides(size, push.face)
    tuck = float(np.clip((_HAND_SPREAD + _EDGE_MARGIN - width / 2) / _TUCK_LEVER, 0.0, _MOST_TUCK))
    spare = max(width / 2 - _HAND_SPREAD + tuck * _TUCK_LEVER - _EDGE_MARGIN, 0.0)
    height = min(size[2] - _BELOW_TOP, _HIGHEST_HANDS, _TIPPING_RATIO * length)
    drop = float(np.clip((_HIGHEST_HANDS - height) / 0.35, 0.0, _MOST_DROP))
    effort, rest = 0.0, 0.0
    for _ in steps(_PATIENCE + path.length / _LEAST_SPEED):
        if (box := situation.box(task.box.id)) is None:
            return
        length = face_sides(box.size, push.face)[0]
        frame = _face_frame(box, push.face)
        behind, aside = frame.to_local(situation.pose)
        skew = wrap_angle(situation.pose.yaw - frame.yaw)
        gap = -length / 2 - frame.to_local(situation.hands.mean(axis=0))[0] - HAND_RADIUS
        seen = path.locate(frame[:2])
        # The camera's news is late, but the hands' is not: the box is where it rested, or as far on as they have come.
        rest = seen if gap > _CLOSE else rest
        along = max(rest, seen - gap)
        nearest = path.at(seen)
        stray, heading_error = Pose(*nearest).to_local(frame)[1], float(wrap(frame.yaw - nearest[2]))
        if abs(stray) > _STRAYED or abs(heading_error) > _STRAYED_HEADING or gap < -_SLIPPED:
            return
        remaining = path.length - along
        if gap < _CLOSE and path.length - (seen - gap) < _STOPPING_TIME * max(situation.velocity[0], 0.0):
            return

        speed = float(np.clip(0.1 + 0.9 * (remaining + max(gap, 0.0)), _LEAST_SPEED, _SPEED))
        offset = _stance_offset(situation, frame, behind, spare)
        if gap > _TOUCHING:
            misalignment = max(abs(aside - offset) / _ALIGNED_ASIDE, abs(skew) / _ALIGNED_SKEW)
            # It keeps farther from the face the worse it is lined up.
            speed = min(speed, float(np.clip(2.0 * (gap + 0.15 - 0.1 * misalignment), -0.2, _APPROACH_SPEED)))
            drop = float(
                np.clip(drop + _DROP_GAIN * CONTROL_DT * (situation.hands[:, 2].mean() - height), 0, _MOST_DROP)
            )
            bend = 0.0
        else:
            bend = _bend(path, along, stray, heading_error, tightest_bend(box.size))
            speed = max(speed / (1.0 + 0.7 * abs(bend)), _LEAST_SPEED)
        lag = speed - situation.velocity[0] if gap < _CLOSE and speed > 0.0 else -effort
        effort = float(np.clip(effort + _EFFORT_GAIN * CONTROL_DT * lag, 0.0, _MOST_EFFORT * speed / _SPEED + 0.15))

        turn_rate, lean = bend * max(speed, 0.0), bend / tightest_bend(box.size)
        left = turn_rate * behind + _ASIDE_GAIN * (offset - min(spare, 0.1) * lean - aside)
        turn_rate += _SKEW_GAIN * (_STEERING_SKEW * lean - skew)
        x, y = Pose(0.0, 0.0, -skew).to_parent((speed + effort, np.clip(left, -_SIDEWAYS_SPEED, _SIDEWAYS_SPEED)))
        head = situation.gaze(-skew, 0.5)
        velocity = x, y, float(np.clip(turn_rate, -_TURN_RATE, _TURN_RATE))
        yield Walk(velocity, situation.upper_body.pushing(head, drop, tuck))


def _face_frame(box: Box, face: int) -> Pose:
    """At the box's centre, heading as a push on this face does."""
    return Pose(box.pose.x, box.pose.y, box.pose.yaw + face * math.pi / 2)


def _bend(path: Path, along: float, stray: float, heading_error: float, tightest: float) -> float:
    """The curvature that follows the path. Near its end there is no room to undo a stray, and the yaw counts more."""
    remaining = path.length - along
    headings = path.at(np.array([along, along + 0.25]))[:, 2]
    back_to_path = -math.atan(stray / _STEERING_LENGTH / 1.6) * float(np.clip(remaining / _STEERING_LENGTH - 0.3, 0, 1))
    bend = (headings[1] - headings[0]) / 0.25 + 2.0 / _STEERING_LENGTH * (back_to_path - heading_error)
    return float(np.clip(bend, -1.4 * tightest, 1.4 * tightest))


def _stance_offset(situation: Situation, frame: Pose, behind: float, spare: float) -> float:
    """How far left of the face's centre to stand, with both hands on it."""
    offsets: Array = situation.obstacles - frame.to_parent((behind + 0.2, 0.0))
    ahead, left = offsets @ direction(frame.yaw), offsets @ direction(frame.yaw + math.pi / 2)
    left = left[np.abs(ahead) < 0.5]
    room = situation.figure.radius + _WALL_COMFORT
    to_left, to_right = left[left > 0].min(initial=room), -left[left < 0].max(initial=-room)
    return float(np.clip(to_left - to_right, -spare, spare))
