"""Walking along a path, and backing off from a box."""

from __future__ import annotations

import math

import numpy as np

from ...core.geometry import Array, wrap_angle
from ...core.t1 import CONTROL_DT
from ..commands import Motion, Walk
from ..outline import Path
from ..sensing import Cell
from ..situation import Situation
from .looking import IN_PLACE, gaze_at, steps

_SPEED, _CRAMPED_SPEED, _LEAST_SPEED, _SIDEWAYS_SPEED, _BACKWARDS_SPEED = 0.7, 0.35, 0.25, 0.4, 0.35
_TURN_RATE, _TURN_GAIN = 1.1, 2.5
_LOOKAHEAD, _HEADING_LOOKAHEAD = 0.3, 0.7
"""Metres along the path of the points that the robot walks towards, and turns towards."""
_LAST_STRETCH = 1.0
"""Over this many metres the robot turns to what it has come for."""
_ARRIVED, _ARRIVED_BEARING = 0.15, 0.5
_CRAMPED_GAP, _OPEN_GAP = 0.1, 0.5
_CHECKED_AHEAD = np.arange(0.45, 1.5, 0.1)
"""Metres along the path at which the floor should have been seen."""
_UNSEEN_STOP, _UNSEEN_PATIENCE = 0.75, 1.5
"""The robot pauses to look at unseen floor within this many metres, for at most this many seconds at a time."""
_BACK_OFF_SPEED, _BACK_OFF_TIME, _HANDS_CLEAR = 0.4, 2.5, 0.12
_WATCH_TIME = 0.6


def walk_along(situation: Situation, way: Array, subject: Array | tuple[float, ...]) -> Motion:
    """Follows ``way`` (N, 2), with its eyes on any floor that it has not seen, and ends facing ``subject``."""
    path, paused = Path(way), 0.0
    for _ in steps(6.0 + path.length / _LEAST_SPEED):
        pose = situation.pose
        along = path.locate(pose[:2])
        remaining = max(path.length - along, math.dist(pose[:2], way[-1]))
        to_subject = situation.bearing(subject)
        if remaining < _ARRIVED and abs(to_subject) < _ARRIVED_BEARING:
            return
        ahead = path.at(along + _CHECKED_AHEAD)
        is_unseen = (situation.scene.grid.at(ahead) == Cell.UNSEEN) & (along + _CHECKED_AHEAD < path.length + 0.2)
        is_unseen &= np.linalg.norm(ahead - pose[:2], axis=1) > _CHECKED_AHEAD[0] - 0.1
        turn = to_subject if remaining < _LAST_STRETCH else situation.bearing(path.at(along + _HEADING_LOOKAHEAD))
        speed = min(_speed_limit(situation), _LEAST_SPEED + remaining) * (remaining >= _ARRIVED)
        if is_unseen.any():
            first = int(np.argmax(is_unseen))
            head = gaze_at(situation, ahead[first])
            if _CHECKED_AHEAD[first] < _UNSEEN_STOP and paused < _UNSEEN_PATIENCE:
                speed, turn, paused = 0.0, head[0], paused + CONTROL_DT * (abs(head[0]) < 1.0)
        else:
            # The subject is watched for as long as the way ahead stays in view too.
            paused, bearing = 0.0, float(np.clip(turn + wrap_angle(to_subject - turn), turn - 0.5, turn + 0.5))
            head = situation.gaze(bearing, 0.45)
        target = pose.to_local(path.at(along + _LOOKAHEAD))
        x, y = target / max(math.hypot(*target), 1e-3) * speed
        slowing = max(1.0, abs(y) / _SIDEWAYS_SPEED, -x / _BACKWARDS_SPEED, 2 * abs(turn) * (remaining > _LAST_STRETCH))
        rate = float(np.clip(_TURN_GAIN * turn, -_TURN_RATE, _TURN_RATE))
        yield Walk((x / slowing, y / slowing, rate), situation.upper_body.resting(head))


def _speed_limit(situation: Situation) -> float:
    distance = np.linalg.norm(situation.obstacles - situation.pose[:2], axis=1).min(initial=math.inf)
    return float(np.interp(distance - situation.figure.radius, (_CRAMPED_GAP, _OPEN_GAP), (_CRAMPED_SPEED, _SPEED)))


def back_off(situation: Situation, box_id: int, upper_pose: Array | None) -> Motion:
    """Steps back from a box, as a robot that stops against one settles onto it. The arms drop once they are clear."""
    start = situation.pose
    box = situation.box(box_id)
    distance = situation.figure.standoff - (situation.figure.reach if box is None else situation.trunk_gap(box))
    for _ in steps(_BACK_OFF_TIME):
        if (retreat := -start.to_local(situation.pose)[0]) > distance:
            return
        if upper_pose is None or retreat > _HANDS_CLEAR:
            upper_pose = situation.upper_body.resting(situation.gaze(0.0, 0.5))
        yield Walk((-_BACK_OFF_SPEED, 0.0, 0.0), upper_pose)


def watch(situation: Situation, point: Array | tuple[float, ...], height: float) -> Motion:
    """Steps in place for a few frames, with its eyes on a point."""
    for _ in steps(_WATCH_TIME):
        yield Walk(IN_PLACE, situation.upper_body.resting(gaze_at(situation, point, height)))
