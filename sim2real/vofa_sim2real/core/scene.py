"""The sections of a scenario that say what is in the room, and what is to be done there."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag, TypeAdapter, ValidationInfo, model_validator

from .job import BoxQuery, Tolerance
from .judge import GOAL_RADIUS
from .places import ROBOT_RADIUS, Angle, Place, Point, Polar, check_clear_of_robot, span_points
from .schema import Range, Section, listed, number, quantity, share, vector

MAX_OBSTACLES = 48
"""Cuboids in one episode: listed obstacles, clutter and walls together."""
NUM_WALLS = 4
LOWEST_PUSH = 0.5
"""The hands' lowest height, in metres."""
PERSON_RADIUS, PERSON_HEIGHT = 0.22, 1.7
"""A person is an upright cylinder of this size, in metres."""

_BoxSide = Annotated[Range, quantity(0.2, 2.0, "m")]
_BoxOffset = Annotated[Range, quantity(-1.0, 1.0, "m")]
_ObstacleSide = Annotated[Range, quantity(0.02, 20.0, "m")]


def capped_friction(friction: float, length: float, width: float) -> float:
    """Above this cap, a push at the hands' lowest height tips the box before it slides."""
    return min(friction, min(length, width) / (2 * LOWEST_PUSH))


class Box(Section):
    """A box. ``friction`` is against the floor; ``centre_of_mass`` is from its centre, in its own axes."""

    size: Annotated[tuple[_BoxSide, _BoxSide, _BoxSide], vector("length", "width", "height")] = (
        (1.0, 1.0),
        (1.0, 1.0),
        (0.7, 0.7),
    )
    mass: Annotated[Range, quantity(0.1, 100.0, "kg")] = (1.0, 8.0)
    friction: Annotated[Range, quantity(0.02, 2.0)] = (0.55, 1.0)
    centre_of_mass: Annotated[tuple[_BoxOffset, _BoxOffset, _BoxOffset], vector("x", "y", "z")] = ((0.0, 0.0),) * 3
    yaw: Angle = (-math.pi, math.pi)
    position: Place = Polar(distance=(1.8, 2.2), bearing=(-math.pi / 3, math.pi / 3))
    cap_friction: bool = False
    fixed: bool = False

    @model_validator(mode="after")
    def _check(self) -> Box:
        for axis, offset, side in zip("xyz", self.centre_of_mass, self.size, strict=True):
            if max(map(abs, offset)) >= side[0] / 2:
                raise ValueError(f"'centre_of_mass' is outside the box: keep its {axis} within ±{side[0] / 2:g} m.")
        check_clear_of_robot(self.position, self.yaw, self.size)
        return self


class Shove(Section):
    """A kick at ``time`` that slides the box ``distance`` across its line to the goal, to a random side."""

    time: Annotated[Range, quantity(0.0, 240.0, "s")]
    distance: Annotated[Range, quantity(0.0, 3.0, "m")]


class Obstacle(Section):
    """A fixed cuboid that stands on the floor."""

    position: Point
    size: Annotated[tuple[_ObstacleSide, _ObstacleSide, _ObstacleSide], vector("length", "width", "height")]
    yaw: Angle = (0.0, 0.0)

    @model_validator(mode="after")
    def _check(self) -> Obstacle:
        check_clear_of_robot(self.position, self.yaw, self.size)
        return self


class Clutter(Section):
    """Random furniture and walls, at least ``clearance`` from the lines from robot to box to each goal."""

    count: Annotated[tuple[int, int], quantity(0, MAX_OBSTACLES)] = (2, 5)
    walls: bool = True
    clearance: Annotated[float, number(0.5, 10.0, "m")] = 1.7


class Person(Section):
    """Someone who stands at the first point of ``path``, walks along it, and stays at the last.

    They set off at the time ``start``, once the robot is ``within`` that distance of the second point, and ``pause``
    at each point on the way.
    """

    path: Annotated[tuple[Point, ...], listed("points", 1, 16)]
    speed: Annotated[Range, quantity(0.1, 3.0, "m/s")] = (0.8, 1.3)
    start: Annotated[Range, quantity(0.0, 600.0, "s")] = (0.0, 0.0)
    within: Annotated[Range, quantity(0.5, 60.0, "m")] = (60.0, 60.0)
    pause: Annotated[Range, quantity(0.0, 600.0, "s")] = (0.0, 0.0)

    @model_validator(mode="after")
    def _check(self) -> Person:
        if min(math.hypot(*point) for point in span_points(self.path[0])) < ROBOT_RADIUS + PERSON_RADIUS:
            raise ValueError("they can start on the robot. Move the first point of 'path' farther from [0, 0].")
        return self


class Destination(Section):
    """Where a box's centre is to be. ``yaw`` is that of its length, modulo its symmetry; without it, any."""

    position: Place
    yaw: Angle | None = None


class _GoalTolerance(Tolerance):
    position: Annotated[float, number(0.02, 2.0, "m")] = GOAL_RADIUS


class Goal(Destination):
    """A destination for the first box."""

    tolerance: _GoalTolerance = _GoalTolerance()


_PLACE: TypeAdapter[Place] = TypeAdapter(Place)


def _as_goal(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, Goal) or (isinstance(value, dict) and not value.keys().isdisjoint(Goal.model_fields)):
        return value
    return Goal(position=_PLACE.validate_python(value, context=info.context))


GoalOrPlace = Annotated[Goal, BeforeValidator(_as_goal)]
"""A goal, which may be written as just its place."""
Skill = Literal["student", "geometric"]


class ScenarioMove(Section):
    """A move as in a job, whose destination may be drawn at random.

    ``box`` may also be an index into the scenario's boxes, from 0. The job then says roughly where that box is, and
    in a share ``size_given`` of the episodes how large.
    """

    box: Annotated[
        Annotated[int, Field(ge=0, strict=True), Tag("<index>")] | Annotated[BoxQuery, Tag("<query>")],
        Discriminator(lambda value: "<index>" if isinstance(value, int) else "<query>"),
    ] = BoxQuery()
    to: Destination
    tolerance: Tolerance = Tolerance()
    skill: Skill | None = None
    size_given: Annotated[float, share()] = 1.0


Layout = Literal[
    "park", "far", "behind", "shelf", "pallet", "aisle", "door", "two_boxes", "wall", "person", "row", "walled_off"
]


class Storeroom(Section):
    """A furnished room and a job in it, drawn anew for each episode. The boxes are like the scenario's ``box``."""

    layout: Layout = "park"
    tolerance: Tolerance = Tolerance()
    skill: Skill | None = None
    size_given: Annotated[float, share()] = 0.5
