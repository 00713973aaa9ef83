"""What every viewer draws: shapes on bodies, and the bodies' poses at each moment.

Units are SI, in the robot's starting frame or the job's. A pose is a position and a quaternion (x, y, z, w).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ..core.episode import Episode
from ..core.geometry import Array
from ..core.job import Move
from ..core.robot import RobotSpec, Shape, Vec3
from ..core.scene import PERSON_HEIGHT, PERSON_RADIUS
from ..core.state import link_frames
from . import looks
from .pictures import Belief

HIDDEN = (0.0, 0.0, -50.0, 0.0, 0.0, 0.0, 1.0)
"""The pose of a body that is not there."""
FLAG_HEIGHT = 1.3
DRAWN_WALL = 1.2
"""Obstacles are drawn no higher than this, so that they do not hide the robot."""
_MARK, _LINE = 0.004, 0.015
"""Half the thickness of a mark on the floor, and half the width of a line."""

Kind = Literal["link", "box", "goal", "person", "estimate", "obstacle"]


class Body(NamedTuple):
    """``number`` counts the bodies of one kind, from 0."""

    kind: Kind
    number: int
    parts: list[tuple[Shape, Vec3]]
    """Its shapes and their colours."""


class GoalMark(NamedTuple):
    """A goal's tolerance, and the length and width of the box if it must also be turned."""

    radius: float
    outline: Sequence[float] | None = None

    @classmethod
    def of(cls, move: Move, box_size: Sequence[float] | None = None) -> GoalMark:
        """A job's yaw is that of the length that it gives, or else of the box's longer side."""
        sides = move.box.size or (box_size and sorted(box_size[:2], reverse=True))
        return cls(move.tolerance.position, sides[:2] if sides and move.to.yaw is not None else None)


def goal_poses(moves: Sequence[Move]) -> Array:
    """The x, y and yaw of each move's target."""
    return np.array([(*move.to.position, move.to.yaw or 0.0) for move in moves]).reshape(-1, 3)


@dataclass
class Moment:
    time: float
    trunk: Array
    joint_pos: Array
    boxes: Array = field(default_factory=lambda: np.empty((0, 7)))
    goals: Array = field(default_factory=lambda: np.empty((0, 3)))
    """x, y and yaw: of a push's present goal, or of all of a job's."""
    people: Array = field(default_factory=lambda: np.empty((0, 2)))
    estimate: Array | None = None
    """Where the student believes the centre of the box's lid to be."""
    depth: Array | None = None
    """The newest frame, from 0 for far or missing to 1 for near."""
    belief: Belief | None = None
    status: str = ""
    """What the pilot is doing."""


@dataclass
class Clip:
    robot: RobotSpec
    box_sizes: Array = field(default_factory=lambda: np.empty((0, 3)))
    goals: Sequence[GoalMark] = ()
    goal_boxes: Sequence[int | None] = ()
    """The box that each goal is for."""
    obstacles: Array = field(default_factory=lambda: np.empty((0, 6)))
    """x, y, yaw, length, width and height."""
    num_people: int = 0
    caption: str = ""
    ending: str = ""
    moments: list[Moment] = field(default_factory=list)

    @classmethod
    def of(cls, episode: Episode, is_job: bool) -> Clip:
        """A clip of an episode, with no moments yet."""
        sizes = np.array([box.size for box in episode.boxes]).reshape(-1, 3)
        moves = episode.moves if is_job else episode.moves[:1]
        marks = [GoalMark.of(m.move, None if m.box is None else sizes[m.box].tolist()) for m in moves]
        caption = describe_boxes([box.mass for box in episode.boxes], [box.friction for box in episode.boxes])
        return cls(episode.robot, sizes, marks, [m.box for m in moves], episode.obstacles, len(episode.people), caption)

    def bodies(self) -> list[Body]:
        """In the order of :meth:`poses`. The obstacles, which never move, are last."""
        person = _cylinder(PERSON_RADIUS, PERSON_HEIGHT / 2, PERSON_HEIGHT / 2)
        kinds: dict[Kind, list[list[tuple[Shape, Vec3]]]] = {
            "link": [looks.display_shapes(link) for link in self.robot.links],
            "box": [[(_cuboid(*size), looks.CARDBOARD)] for size in self.box_sizes.tolist()],
            "goal": [[(shape, looks.GREEN) for shape in _goal_shapes(goal)] for goal in self.goals],
            "person": [[(person, looks.VIOLET)]] * self.num_people,
            "estimate": [[(_cylinder(0.05, _MARK), looks.ORANGE)]],
            "obstacle": [
                [(_cuboid(length, width, min(height, DRAWN_WALL), standing=True), looks.STEEL)]
                for length, width, height in self.obstacles[:, 3:].tolist()
            ],
        }
        return [Body(kind, number, parts) for kind, each in kinds.items() for number, parts in enumerate(each)]

    def poses(self, moment: Moment) -> Array:
        """Shape (bodies, 7). A simulation that has diverged gives hidden bodies."""
        links = np.tile(HIDDEN, (len(self.robot.links), 1))
        if np.isfinite(moment.trunk).all() and np.isfinite(moment.joint_pos).all():
            origins, rotations = link_frames(self.robot, moment.joint_pos)
            trunk = Rotation.from_quat(moment.trunk[3:]).as_matrix()
            quaternions = Rotation.from_matrix(trunk @ rotations).as_quat()
            links = np.hstack([moment.trunk[:3] + origins @ trunk.T, quaternions])
        people = np.pad(moment.people, ((0, 0), (0, 1)))
        estimate = HIDDEN if moment.estimate is None else (*moment.estimate, *HIDDEN[3:])
        poses = np.vstack(
            [links, moment.boxes, on_floor(moment.goals), on_floor(people), estimate, on_floor(self.obstacles)]
        )
        return np.where(np.isfinite(poses).all(axis=1, keepdims=True), poses, HIDDEN).astype(np.float32)

    def distance_left(self, moment: Moment) -> float | None:
        """From each box to its last goal, summed."""
        last = {box: goal for goal, box in enumerate(self.goal_boxes) if box is not None}
        gaps = [math.dist(moment.boxes[box, :2], moment.goals[goal, :2]) for box, goal in last.items()]
        return sum(gaps) if gaps else None

    def sampled(self, period: float) -> list[Moment]:
        """Moments about ``period`` seconds apart, and the last."""
        _, firsts = np.unique([int(moment.time / period + 1e-6) for moment in self.moments[:-1]], return_index=True)
        return [*(self.moments[index] for index in firsts), self.moments[-1]]


def describe_boxes(masses: Sequence[float], frictions: Sequence[float]) -> str:
    if len(masses) == 1:
        return f"{masses[0]:.1f} kg, friction {frictions[0]:.2f}"
    return f"{len(masses)} boxes of up to {max(masses):.1f} kg" if masses else "No box"


def on_floor(places: Array, height: Array | float = 0.0) -> Array:
    """Poses, shape (N, 7), from rows that begin with x, y and yaw."""
    poses = np.zeros((len(places), 7))
    poses[:, :2], poses[:, 2] = places[:, :2], height
    poses[:, 5], poses[:, 6] = np.sin(places[:, 2] / 2), np.cos(places[:, 2] / 2)
    return poses


def _cuboid(length: float, width: float, height: float, standing: bool = False) -> Shape:
    return Shape("box", (0.0, 0.0, standing * height / 2), (length / 2, width / 2, height / 2))


def _cylinder(radius: float, half_height: float, centre_height: float = 0.0) -> Shape:
    return Shape("cylinder", (0.0, 0.0, centre_height), (radius, radius, half_height))


def _goal_shapes(goal: GoalMark) -> list[Shape]:
    shapes = [
        _cylinder(goal.radius, _MARK, _MARK),
        _cylinder(0.012, FLAG_HEIGHT / 2, FLAG_HEIGHT / 2),
        Shape("sphere", (0.0, 0.0, FLAG_HEIGHT), (0.05, 0.05, 0.05)),
    ]
    if goal.outline:
        x, y = goal.outline[0] / 2, goal.outline[1] / 2
        for side in (-1.0, 1.0):
            shapes.append(Shape("box", (side * x, 0.0, _MARK), (_LINE, y, _MARK)))
            shapes.append(Shape("box", (0.0, side * y, _MARK), (x, _LINE, _MARK)))
    return shapes


def mesh(shape: Shape, sides: int) -> tuple[Array, Array]:
    """A shape's vertices in its body's frame, and its triangles, wound outwards. A circle has ``sides`` sides."""
    angles = np.arange(sides) * math.tau / sides
    if shape.kind == "box":
        points = np.array([(x, y, z) for x in (-1.0, 1.0) for y in (-1.0, 1.0) for z in (-1.0, 1.0)])
    elif shape.kind == "cylinder":
        points = np.array([(math.cos(a), math.sin(a), z) for a in angles for z in (-1.0, 1.0)])
        points = np.roll(points, "zxy".index(shape.axis), axis=1)
    else:
        rings = [(math.sin(polar), math.cos(polar)) for polar in angles[1 : sides // 2]]
        points = np.array([(r * math.cos(a), r * math.sin(a), z) for r, z in rings for a in angles])
        points = np.vstack([points, (0.0, 0.0, 1.0), (0.0, 0.0, -1.0)])
    faces = ConvexHull(points).simplices
    is_inward = np.linalg.det(points[faces]) < 0.0
    return points * shape.half + shape.centre, np.where(is_inward[:, None], faces[:, ::-1], faces)
