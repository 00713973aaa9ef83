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
from ..sensing import Box
from ..situation import HAND_RADIUS, KNEE_REACH, Situation
from .looking import steps

_SPEED = 0.5
_LEAST_SPEED = 0.14
_APPROACH_SPEED = 0.4
_SLOWING = 0.9
"""The speed for each metre that remains, in 1/s."""
_BEND_SPEED = 0.35
"""The sideways speed at which the robot swings round behind the box in a bend."""
_SIDEWAYS_SPEED, _TURN_RATE = 0.5, 0.9
_STOPPING_TIME = 0.2
"""The box goes on for about this many seconds after the robot is told to back off."""
_EFFORT_GAIN = 2.0
_MOST_EASING = 0.1
_MOST_COMMAND = 0.9
"""A heavy box slows the robot, so the lost speed is added up, in 1/s, and asked for besides, up to this in all."""
_STEERING_LENGTH = 0.37
"""Metres over which the box returns to its path."""
_OVERSTEER, _FINAL_OVERSTEER = 1.6, 2.5
"""To do that it may bend this many times as tightly as a plan may; and to end at the right yaw."""
_FINISH_SHARE, _SHORTEST_FINISH = 0.7, 0.07
"""It aims to have that yaw after this share of what remains, or after this many metres."""
_ASIDE_GAIN = 2.0
_SLIDE_GAIN = 0.6
_SKEW_GAIN = 2.5
_MOST_SKEW = 0.22
_STEERING_SKEW = 0.1
"""Radians by which the robot turns against the face for the tightest bend, so that the outer hand does the pushing."""
_STEERING_OFFSET = 0.08
"""Metres by which it stands off the face's centre for that bend."""
_ALIGNED_ASIDE, _ALIGNED_SKEW, _ALIGNING_GAP = 0.06, 0.12, 0.1
_UNSEEN_TIME = 0.35
_STRAYED, _STRAYED_HEADING, _SLIPPED = 0.3, 0.7, 0.2
_TOUCHING, _CLOSE = 0.03, 0.12
"""Gaps from the hands to the face at which they push, and within which they tell best where the box is."""
_HAND_SPREAD, _EDGE_MARGIN, _MOST_TUCK, _TUCK_LEVER = 0.21, 0.09, 0.12, 0.38
"""Half the distance between the hands, their distance from an edge, and the radians and m/rad that draw them in."""
_WANTED_SPARE = 0.1
_HIGHEST_HANDS = 0.62
_LOW_HANDS = 0.47
"""Below this the hands are hardly ahead of the knees."""
_BELOW_TOP, _TIPPING_RATIO = 0.08, 0.65
"""The hands push this far below the top, and no higher than this share of the box's length, lest it tip."""
_DROP_GAIN, _DROP_LEVER, _MOST_DROP = 8.0, 0.45, 0.62
_DROP_REACH = 0.3
"""The metres of reach that a radian of drop loses."""
_DIP, _TALL, _TALL_DIP = 0.5, 0.75, 0.75
"""Radians by which the eyes are lowered: more for a box this many metres high, whose top edge is too near to see."""
_SCAN, _TALL_SCAN, _SCAN_DIP, _SCAN_PERIOD = 0.6, 0.95, 0.4, 2.4
"""The head swings this far to either side, to see the box's corners and the room past them; radians and seconds."""
_PATIENCE = 10.0
_WALL_GAP, _WALL_GAIN = 0.04, 2.5
"""The robot moves towards a wall no faster than this, in 1/s, times its gap beyond this many metres."""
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
    tuck = min(max(_WANTED_SPARE - spare, 0.0) / _TUCK_LEVER, _MOST_TUCK)
    height = min(size[2] - _BELOW_TOP, _HIGHEST_HANDS, max(_TIPPING_RATIO * length, _LOW_HANDS))
    return _Grip(height, tuck, max(spare + tuck * _TUCK_LEVER, 0.0))


def _shifted(pose: Pose, ahead: float, left: float = 0.0) -> Pose:
    x, y = pose.to_parent((ahead, left))
    return Pose(x, y, pose.yaw)


def _clip(value: float, low: float, high: float) -> float:
    return float(min(max(value, low), high))


class _Stance(NamedTuple):
    """How the robot stands to the face."""

    frame: Pose
    """At the box's axle, heading as the push does."""
    behind: float
    """From the axle back to the trunk."""
    aside: float
    """From the face's centre to that of the hands, to the left."""
    skew: float
    gap: float
    """From the face back to whatever part of the robot is nearest."""


class _Pusher:
    """Steers by the box's axle. ``speed``, ``bend``, ``offset`` and ``lean`` are what it wants at present."""

    def __init__(self, situation: Situation, size: tuple[float, float, float], push: Push) -> None:
        self._situation, self._size, self._face = situation, size, push.face
        self._grip, self._tightest = _choose_grip(size, push.face), tightest_bend(size, push.face)
        self._axle = axle(size, push.face)
        self._to_face = self._axle + face_sides(size, push.face)[0] / 2
        self.path = Path(push.path + np.pad(self._axle * direction(push.path[:, 2]), ((0, 0), (0, 1))))
        self._drop = (_HIGHEST_HANDS - self._grip.height) / _DROP_LEVER
        self._speed = self._effort = self._bend = self._offset = self._lean = 0.0
        self._rest = self._to_go = 0.0
        self._is_pushing = False

    def command(self, box: Box, time: float) -> Walk | None:
        """The next step, or ``None`` at the path's end or if the box has got away."""
        stance = self._measure(box)
        seen = self.path.locate(stance.frame[:2])
        nearest = Pose(*self.path.at(seen))
        stray, heading_error = nearest.to_local(stance.frame)[1], wrap_angle(stance.frame.yaw - nearest.yaw)
        if abs(stray) > _STRAYED or abs(heading_error) > _STRAYED_HEADING or stance.gap < -_SLIPPED:
            return None
        # The camera's news is late, but the hands' is not: the box is where it rested, or as far on as they have come.
        is_close = stance.gap < _CLOSE
        self._rest = self._rest if is_close else seen
        along, to_go = max(self._rest, seen - stance.gap), self.path.length - seen + stance.gap
        if seen > self._rest + 2 * _CLOSE:
            to_go = min(to_go, self.path.length - seen)
        if is_close and to_go < min(_STOPPING_TIME * (self._speed + self._effort / 2), self.path.length / 3):
            return None
        self._is_pushing = stance.gap < _TOUCHING or along > self._rest + _CLOSE

        self._bend = _bend(self.path, along, stray, heading_error, self._tightest)
        share, spare = self._bend / self._tightest, self._grip.spare
        self._lean = _clip(_STEERING_SKEW * share, -_MOST_SKEW, _MOST_SKEW)
        to_left, to_right = _room_beside(self._situation, stance)
        self._offset = _clip(to_left - to_right - _STEERING_OFFSET * share, -spare, spare)
        self._speed = _clip(_SLOWING * to_go + _LEAST_SPEED / 2, _LEAST_SPEED, _SPEED)
        left, turn_rate = self._steer(stance) if self._is_pushing else self._line_up(stance)
        # Steering away from a wall would swing the robot into it, so there the wall is left to guide the box.
        if to_left < _WALL_COMFORT:
            left = min(left, _WALL_GAIN * (to_left - _WALL_GAP))
        if to_right < _WALL_COMFORT:
            left = max(left, _WALL_GAIN * (_WALL_GAP - to_right))
        lag = self._speed * CONTROL_DT - (self._to_go - to_go) if is_close else -self._effort * CONTROL_DT
        self._effort = _clip(self._effort + _EFFORT_GAIN * lag, -_MOST_EASING, _MOST_COMMAND - self._speed)
        self._to_go = to_go
        velocity = self._speed + self._effort, _clip(left, -_SIDEWAYS_SPEED, _SIDEWAYS_SPEED)
        x, y = Pose(0.0, 0.0, -stance.skew).to_parent(velocity)
        upper_pose = self._situation.upper_body.pushing(self._scan(time), self._drop, self._grip.tuck)
        return Walk((x, y, _clip(turn_rate, -_TURN_RATE, _TURN_RATE)), upper_pose)

    @property
    def _reach(self) -> float:
        return self._situation.figure.reach - _DROP_REACH * self._drop

    def _measure(self, box: Box) -> _Stance:
        situation, pose = self._situation, self._situation.pose
        heading = box.pose.yaw + self._face * math.pi / 2
        frame = _shifted(box.pose._replace(yaw=heading), self._axle)
        if self._is_pushing and situation.scene.time - box.seen_at > _UNSEEN_TIME:
            # It is too near for the camera, and is taken to do as it is steered.
            front = max(pose.to_local(situation.hands.mean(axis=0))[0] + HAND_RADIUS, KNEE_REACH)
            face = _shifted(pose, front)._replace(yaw=pose.yaw - self._lean)
            frame = _shifted(face, self._to_face, -self._offset)
        (ahead, aside), skew = frame.to_local(pose), wrap_angle(pose.yaw - frame.yaw)
        front = max(*(frame.to_local(hand)[0] + HAND_RADIUS for hand in situation.hands), ahead + KNEE_REACH)
        return _Stance(frame, -ahead, aside + self._reach * math.sin(skew), skew, -self._to_face - front)

    def _line_up(self, stance: _Stance) -> tuple[float, float]:
        """The sideways speed and the yaw rate. It keeps farther from the face the worse it is lined up."""
        aside, skew = self._offset - stance.aside, self._lean - stance.skew
        room = stance.gap + _ALIGNING_GAP * (2.0 - max(abs(aside) / _ALIGNED_ASIDE, abs(skew) / _ALIGNED_SKEW))
        self._speed = min(self._speed, _clip(_ASIDE_GAIN * room, -_APPROACH_SPEED / 2, _APPROACH_SPEED))
        too_high = float(self._situation.hands[:, 2].mean()) - self._grip.height
        self._drop = _clip(self._drop + _DROP_GAIN * CONTROL_DT * too_high, 0.0, _MOST_DROP)
        turn_rate = _clip(_SKEW_GAIN * skew, -_TURN_RATE, _TURN_RATE)
        return _ASIDE_GAIN * aside - turn_rate * self._reach / 2, turn_rate

    def _steer(self, stance: _Stance) -> tuple[float, float]:
        """The same. What steers is the sideways speed of the hands, which the robot's own turning adds to."""
        self._speed = max(min(self._speed, _BEND_SPEED / max(abs(self._bend) * stance.behind, 1e-6)), _LEAST_SPEED)
        swing, spare = self._bend * self._speed, self._grip.spare
        turn_rate = _clip(swing + _SKEW_GAIN * (self._lean - stance.skew), -_TURN_RATE, _TURN_RATE)
        overhang = stance.aside - _clip(stance.aside, -spare, spare)
        slide = _SLIDE_GAIN * (self._offset - stance.aside) - _ASIDE_GAIN * overhang
        return slide - swing * self._to_face - turn_rate * self._reach, turn_rate

    def _scan(self, time: float) -> tuple[float, float]:
        scan, dip = (_SCAN, _DIP) if self._size[2] < _TALL else (_TALL_SCAN, _TALL_DIP)
        glance = math.sin(math.tau * time / _SCAN_PERIOD)
        return self._situation.gaze(scan * glance, dip - (dip - _SCAN_DIP) * glance**2)


def geometric_push(situation: Situation, task: Task, push: Push) -> Motion:
    """Lines up, takes hold, and steers the box along the path to its end."""
    pusher = _Pusher(situation, task.box.size, push)
    for time in steps(_PATIENCE + pusher.path.length / _LEAST_SPEED):
        box = situation.box(task.box.id)
        if box is None or (command := pusher.command(box, time)) is None:
            return
        yield command


def _bend(path: Path, along: float, stray: float, heading_error: float, tightest: float) -> float:
    """The curvature that follows the path. Near its end there is no room to undo a stray, and only the yaw counts."""
    remaining = path.length - along
    here, first, second, last = path.at(along + np.array([0.0, 0.05, 0.3, math.inf]))[:, 2]
    wanted_error = -math.atan(stray / (1.6 * _STEERING_LENGTH))
    following = (second - first) / 0.25 + 2.0 / _STEERING_LENGTH * (wanted_error - heading_error)
    finishing = (last - here - heading_error) / max(_FINISH_SHARE * remaining, _SHORTEST_FINISH)
    weight = _clip(remaining / _STEERING_LENGTH - 0.6, 0.0, 1.0)
    limit = tightest * (weight * _OVERSTEER + (1.0 - weight) * _FINAL_OVERSTEER)
    return _clip(weight * following + (1.0 - weight) * finishing, -limit, limit)


def _room_beside(situation: Situation, stance: _Stance) -> tuple[float, float]:
    """The gaps to what stands to the robot's left and right, up to a comfortable one."""
    frame = stance.frame
    offsets: Array = situation.obstacles - situation.pose.to_parent((situation.figure.radius / 2, 0.0))
    left = offsets[np.abs(offsets @ direction(frame.yaw)) < 0.5] @ direction(frame.yaw + math.pi / 2)
    radius = situation.figure.radius
    to_left, to_right = left[left > 0] - radius, -left[left < 0] - radius
    return float(to_left.min(initial=_WALL_COMFORT)), float(to_right.min(initial=_WALL_COMFORT))
