"""Stops any motion that is blind, would touch something, comes near a person, or strains at a box in vain."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..core.geometry import Array, Pose
from ..core.t1 import CONTROL_DT
from .commands import Command, Stand, Walk
from .outline import Path, box_points, direction, gaps, place, point_name, set_back_walls
from .sensing import Box, Health
from .situation import Situation

DEPTH_TIMEOUT, POSE_TIMEOUT = 0.5, 0.3
"""Seconds without a sound depth frame, or without a pose that was being tracked, after which the robot stops."""
_SCENE_TIMEOUT = 1.5
PERSON_GAP = 0.6
"""Metres from a person within which neither robot nor box may move."""
_HORIZON = np.array([0.0, 0.2, 0.4, 0.6])
"""Seconds ahead at which the present motion is checked. The robot stops within the last."""
_ROUTE_AHEAD = np.arange(0.2, 1.3, 0.2)
"""Metres ahead at which the planned way is checked."""
_PERSON_HORIZON = np.array([0.0, 0.5, 1.0, 1.5])
_LEAST_GAP, _CLOSING = 0.03, 0.02
"""A motion is stopped if it would leave less than this gap, and would close it by this much. In metres."""
_ARMS_FORWARD = 0.06
"""With its arms forward, the robot reaches this many metres less to either side."""
_IN_PLACE_GAP, _EDGING_SPEED = 0.15, 0.15
"""The gap in metres that a robot stepping in place keeps, and the m/s at which it regains it."""
_RANGE = 3.5
_CHECK_PERIOD = 0.1
_HANDS_ON, _STALL_TIME, _STALL_DISTANCE = 0.15, 3.6, 0.12
"""With the hands this near for this many seconds, a box must have moved this many metres."""
_BOX_BLUR = 0.05
"""A moving box leaves marks of its own in the map, up to this many metres outside it."""
_AT_BOX = 0.25
"""With the hands this near, the box is taken to go where the robot does."""


class Hazard(NamedTuple):
    kind: Literal["camera", "pose", "person", "obstacle", "stall", "tipping"]
    reason: str
    """Completes the sentence "The robot stopped because ..."."""
    place: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Intent:
    """What a motion is meant to do. Whatever this says, the guard also checks where the robot is really going."""

    box_id: int | None = None
    """The box that the robot may touch."""
    walk: Path | None = None
    """The trunk's way."""
    push: Path | None = None
    """The box's x, y and yaw."""
    slides: tuple[Pose, ...] = ()
    """Poses of the box at which it may stand against something, and so slide along it."""


def sensor_hazard(situation: Situation) -> Hazard | None:
    now = situation.time
    if now - situation.seen_at > DEPTH_TIMEOUT or now - max(situation.scene.time, 0.0) > _SCENE_TIMEOUT:
        health = situation.scene.health
        if health is not Health.OK:
            return Hazard("camera", health.value)
        if situation.frame is not None and now - situation.frame_at < DEPTH_TIMEOUT:
            return Hazard("camera", "the computer is too slow or too busy to keep up with the camera")
        return Hazard("camera", "no depth is coming from the camera")
    if situation.tracked_at is not None and now - situation.tracked_at > POSE_TIMEOUT:
        return Hazard("pose", "its tracked pose is lost")
    return None


def person_hazard(situation: Situation, intent: Intent) -> Hazard | None:
    """Whether anyone is, or is about to be, near the robot, its box or the next stretch of their way."""
    if not situation.people:
        return None
    robot, box = np.array([situation.pose[:2]]), _box(situation, intent)
    if intent.walk is not None:
        robot = np.concatenate([robot, intent.walk.at(intent.walk.locate(robot[0]) + _ROUTE_AHEAD)])
    for person in situation.people:
        places = person.position + np.outer(_PERSON_HORIZON, person.velocity)
        gap = np.linalg.norm(places[:, None] - robot, axis=-1).min() - situation.figure.radius
        if box is not None and intent.push is not None:
            poses = intent.push.at(intent.push.locate(box.pose[:2]) + _ROUTE_AHEAD)
            gap = min(gap, gaps(places, np.vstack([box.pose, poses]), *box.size[:2]).min())
        if gap - person.radius < PERSON_GAP:
            return Hazard("person", f"someone is in its way near {point_name(person.position)}")
    return None


def keep_clear(situation: Situation, command: Command) -> Command:
    """A robot that steps in place drifts, so beside something it edges away instead."""
    if not isinstance(command, Walk) or any(command.velocity[:2]):
        return command
    offsets = situation.obstacles - situation.pose[:2]
    near = offsets[np.linalg.norm(offsets, axis=1) < situation.figure.radius + _IN_PLACE_GAP]
    if len(near) == 0:
        return command
    away = -near.mean(axis=0) * _EDGING_SPEED / situation.figure.radius
    x, y = Pose(0.0, 0.0, situation.pose.yaw).to_local(away)
    return Walk((x, y, command.velocity[2]), command.upper_pose)


def _box(situation: Situation, intent: Intent) -> Box | None:
    return None if intent.box_id is None else situation.box(intent.box_id)


def _first_touch(gap: Array, points: Array) -> Array | None:
    """A point to which the gap (poses, points), from the present pose in the first row, closes too far."""
    touching = (gap[1:] < np.minimum(_LEAST_GAP, gap[0] - _CLOSING)).any(axis=0)
    return points[np.argmax(touching)] if touching.any() else None


class Guard:
    """Watches one motion. Call :meth:`check` with each of its commands."""

    def __init__(self, situation: Situation, intent: Intent) -> None:
        self._situation, self._intent = situation, intent
        self._checked_at = -math.inf
        self._rest = -math.inf
        self._straining = 0.0

    def check(self, command: Command) -> Hazard | None:
        situation = self._situation
        if isinstance(command, Stand):
            return None
        if hazard := sensor_hazard(situation):
            return hazard
        if situation.time - self._checked_at < _CHECK_PERIOD - CONTROL_DT / 2:
            return None
        self._checked_at = situation.time
        if isinstance(command, Walk) and not any(command.velocity[:2]):
            return self._box_hazard()
        return person_hazard(situation, self._intent) or self.obstacle_hazard(command) or self._box_hazard()

    def obstacle_hazard(self, command: Command) -> Hazard | None:
        situation, intent = self._situation, self._intent
        pose, box = situation.pose, _box(situation, intent)
        nearby = (other for other in situation.scene.boxes if math.dist(other.pose[:2], pose[:2]) < _RANGE + 1.0)
        others = box_points(other for other in nearby if other.id != intent.box_id)
        points = np.concatenate([situation.obstacles, others])
        points = points[np.linalg.norm(points - pose[:2], axis=1) < _RANGE]
        if len(points) == 0:
            return None
        # The robot's speed lags what it is told, and a skill may not say what it is told.
        ahead, left, turn = situation.velocity
        if isinstance(command, Walk):
            ahead, left, turn = 0.3 * situation.velocity + 0.7 * np.array(command.velocity)
        trunk = place(pose, np.outer(_HORIZON, Pose(0.0, 0.0, turn * _HORIZON[2] / 2).to_parent((ahead, left))))
        if intent.walk is not None:
            trunk = np.concatenate([trunk, intent.walk.at(intent.walk.locate(pose[:2]) + _ROUTE_AHEAD)])
        radius = situation.figure.radius - _ARMS_FORWARD * (intent.push is not None)
        touch = _first_touch(np.linalg.norm(trunk[:, None] - points, axis=-1) - radius, points)

        if touch is None and box is not None and intent.push is not None:
            poses = intent.push.at(intent.push.locate(box.pose[:2]) + _ROUTE_AHEAD)
            if situation.hand_gap(box) < _AT_BOX:
                travel = _HORIZON * max(situation.velocity[0], 0.0)
                poses = np.vstack([box.pose + np.outer(travel, (*direction(pose.yaw), 0.0)), poses])
                points = points[gaps(points, box.pose, *box.size[:2]) > _BOX_BLUR]
            for slide in intent.slides:
                points = set_back_walls(points, slide, *box.size[:2])
            touch = _first_touch(gaps(points, np.vstack([box.pose, poses]), *box.size[:2]), points)
        if touch is None:
            return None
        return Hazard(
            "obstacle", f"something is in its way near {point_name(touch)}", (float(touch[0]), float(touch[1]))
        )

    def _box_hazard(self) -> Hazard | None:
        box = _box(self._situation, self._intent)
        if box is None or self._intent.push is None:
            return None
        if not box.upright:
            return Hazard("tipping", "the box tips instead of sliding")
        if (along := self._intent.push.locate(box.pose[:2])) > self._rest + _STALL_DISTANCE:
            self._rest, self._straining = along, 0.0
        self._straining += _CHECK_PERIOD * (self._situation.hand_gap(box) < _HANDS_ON)
        return Hazard("stall", "the box will not move") if self._straining > _STALL_TIME else None
