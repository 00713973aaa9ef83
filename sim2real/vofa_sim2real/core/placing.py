"""Draws what is in an episode's room, and the moves that its job asks for. Frames and units are a scenario's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .errors import UserError
from .geometry import Array
from .job import NEAR_RADIUS, BoxQuery, Move, Target
from .places import draw_each, draw_place, overlaps_any
from .scenario import Scenario
from .scene import Box, Person, ScenarioMove, Storeroom, capped_friction
from .storeroom import NUM_BOXES, draw_room

_ATTEMPTS = 1000
_FIXED_MASS, _FIXED_FRICTION = 1000.0, 1.0
"""A box that is fixed to the floor is one that no robot can move, so that every simulator can hold it."""
_NEAR_ERROR = 0.3
"""How far off, in metres, a job's ``near`` is at most when it is drawn."""
_LOOKS_SQUARE = 0.1
"""A storeroom's box whose sides differ by less, in metres, is made square: nobody could say which is its length."""
_PERSON_SPEED, _PERSON_WITHIN, _PERSON_PAUSE = (0.8, 1.3), (3.0, 3.6), (0.0, 5.0)


@dataclass(frozen=True, eq=False)
class DrawnBox:
    size: Array
    """Length, width, height."""
    mass: float
    friction: float
    com: Array
    """From the box's centre, in its own axes, shape (3,)."""
    position: Array
    yaw: float

    @property
    def footprint(self) -> tuple[float, ...]:
        """x, y, yaw, length, width."""
        return (*self.position.tolist(), self.yaw, *self.size[:2].tolist())


@dataclass(frozen=True, eq=False)
class DrawnPerson:
    """The fields are those of :class:`scene.Person`. ``path`` has shape (P, 2)."""

    path: Array
    speed: float
    start: float
    within: float
    pause: float


@dataclass(frozen=True)
class DrawnMove:
    move: Move
    """What the pilot is told."""
    box: int | None
    """The index of the box that it means, if there is one."""


def place_box(
    box: Box, scenario: Scenario, rng: np.random.Generator, taken: Sequence[Sequence[float]] | None = None
) -> tuple[list[float], list[Sequence[float]]]:
    """A box's x, y, yaw and size, clear of the rectangles ``taken``, and those.

    Without ``taken``, the scenario's obstacles are drawn anew with each attempt.
    """
    for _ in range(_ATTEMPTS):
        size, position, (yaw,) = draw_each(box.size, rng), draw_place(box.position, rng), draw_each([box.yaw], rng)
        others = taken or [draw_each((*item.position, item.yaw, *item.size), rng) for item in scenario.obstacles]
        cuboid = [*position, yaw, *size]
        if not overlaps_any(cuboid, others):
            return cuboid, list(others)
    raise UserError(
        f"In the scenario '{scenario.name}' a box starts inside an obstacle or another box. Move one of them."
    )


def make_box(box: Box, cuboid: Sequence[float], mass: float, friction: float, com: Sequence[float]) -> DrawnBox:
    """``cuboid`` is x, y, yaw, length, width, height."""
    if box.fixed:
        mass, friction = _FIXED_MASS, _FIXED_FRICTION
    elif box.cap_friction:
        friction = capped_friction(friction, cuboid[3], cuboid[4])
    return DrawnBox(np.array(cuboid[3:]), mass, friction, np.array(com), np.array(cuboid[:2]), cuboid[2])


def draw_box(box: Box, cuboid: Sequence[float], rng: np.random.Generator) -> DrawnBox:
    mass, friction, *com = draw_each((box.mass, box.friction, *box.centre_of_mass), rng)
    return make_box(box, cuboid, mass, friction, com)


def draw_person(person: Person, rng: np.random.Generator) -> DrawnPerson:
    path = np.array([draw_each(point, rng) for point in person.path])
    return DrawnPerson(path, *draw_each((person.speed, person.start, person.within, person.pause), rng))


def _describe(box: DrawnBox, size_given: float, rng: np.random.Generator) -> BoxQuery:
    """A box as an operator would point it out."""
    error, direction = _NEAR_ERROR * math.sqrt(rng.random()), rng.uniform(0.0, math.tau)
    x, y = box.position + error * np.array([math.cos(direction), math.sin(direction)])
    return BoxQuery(near=(x, y), size=tuple(box.size) if rng.random() < size_given else None)


def _box_meant(query: BoxQuery, boxes: Sequence[DrawnBox]) -> int | None:
    if query.near is None:
        distances = {i: math.hypot(*box.position) for i, box in enumerate(boxes) if box.position[0] > 0.0}
    else:
        distances = {i: math.dist(box.position, query.near) for i, box in enumerate(boxes)}
        distances = {i: distance for i, distance in distances.items() if distance <= NEAR_RADIUS}
    return min(distances, key=distances.__getitem__, default=None)


def draw_moves(moves: Sequence[ScenarioMove], boxes: Sequence[DrawnBox], rng: np.random.Generator) -> list[DrawnMove]:
    drawn: list[DrawnMove] = []
    for move in moves:
        box: int | None
        if isinstance(move.box, BoxQuery):
            query, box = move.box, drawn[-1].box if move.box.again else _box_meant(move.box, boxes)
        elif drawn and drawn[-1].box == move.box:
            query, box = BoxQuery(again=True), move.box
        else:
            query, box = _describe(boxes[move.box], move.size_given, rng), move.box
        x, y = draw_place(move.to.position, rng)
        target = Target(position=(x, y), yaw=None if move.to.yaw is None else rng.uniform(*move.to.yaw))
        drawn.append(DrawnMove(Move(box=query, to=target, tolerance=move.tolerance, skill=move.skill), box))
    return drawn


def draw_storeroom(
    storeroom: Storeroom, box: Box, rng: np.random.Generator
) -> tuple[list[DrawnBox], list[DrawnMove], list[Sequence[float]], list[DrawnPerson]]:
    """The boxes, moves, obstacles and people of a random room."""
    boxes = []
    for _ in range(NUM_BOXES.get(storeroom.layout, 1)):
        *sides, height = draw_each(box.size, rng)
        width, length = sorted(sides)
        length = width if length - width < _LOOKS_SQUARE else length
        boxes.append(draw_box(box, (0.0, 0.0, 0.0, length, width, height), rng))
    room = draw_room(storeroom.layout, [box.size for box in boxes], rng)
    boxes += boxes[:1] * (len(room.boxes) - len(boxes))
    boxes = [replace(box, position=np.array(at[:2]), yaw=at.yaw) for box, at in zip(boxes, room.boxes, strict=True)]
    moves = []
    for index, (x, y, yaw) in enumerate(room.targets):
        target = Target(position=(x, y), yaw=None if storeroom.skill == "student" else yaw)
        query = _describe(boxes[index], storeroom.size_given, rng)
        moves.append(DrawnMove(Move(box=query, to=target, tolerance=storeroom.tolerance, skill=storeroom.skill), index))
    speed, within, pause = draw_each((_PERSON_SPEED, _PERSON_WITHIN, _PERSON_PAUSE), rng)
    people = [DrawnPerson(np.array(room.person_path), speed, 0.0, within, pause)] if room.person_path else []
    return boxes, moves, list(room.obstacles), people
