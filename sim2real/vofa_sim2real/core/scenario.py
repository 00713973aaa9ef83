"""Scenarios: the boxes, goals, rooms and sensors that episodes are drawn from.

Units are SI. Positions are in the robot's starting frame (x ahead, y left). Every quantity is a ``(low, high)`` pair,
drawn uniformly. The defaults are the paper's scene (VOFA Sec. III-D).
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag, ValidationError, field_validator, model_validator

from . import t1
from .camera import CameraSpec
from .errors import UserError
from .geometry import Array, distance_from_origin
from .schema import TYPED, Range, Section, describe, explain, number, quantity, read_documents, vector

MAX_GOALS = 8
MAX_SHOVES = 8
MAX_OBSTACLES = 12
"""Cuboids in one episode: listed obstacles, clutter and walls together."""
NUM_WALLS = 4
ROBOT_RADIUS = 0.3
"""Nothing may start nearer than this to the robot's origin, in metres."""
LOWEST_PUSH = 0.5
"""The hands' lowest height, in metres."""

Angle = Annotated[Range, quantity(-2 * math.pi, 2 * math.pi, "rad")]
Coordinate = Annotated[Range, quantity(-20.0, 20.0, "m")]
Point = Annotated[tuple[Coordinate, Coordinate], vector("x", "y")]
_BoxSide = Annotated[Range, quantity(0.2, 2.0, "m")]
_BoxOffset = Annotated[Range, quantity(-1.0, 1.0, "m")]
_ObstacleSide = Annotated[Range, quantity(0.02, 20.0, "m")]


class Polar(Section):
    """A place by distance and bearing from the robot's start. ``either_side`` flips the bearing's sign at random."""

    distance: Annotated[Range, quantity(0.0, 20.0, "m")]
    bearing: Angle = (-math.pi, math.pi)
    either_side: bool = False


Place = Annotated[
    Annotated[Polar, Tag("<polar>")] | Annotated[Point, Tag("<point>")],
    Discriminator(lambda value: "<polar>" if isinstance(value, dict | Polar) else "<point>"),
]


def capped_friction(friction: float, length: float, width: float) -> float:
    """Above this cap, a push at the hands' lowest height tips the box before it slides."""
    return min(friction, min(length, width) / (2 * LOWEST_PUSH))


def _grid(place: Place) -> Array:
    """Points, shape (N, 2), that span a place and include its nearest to the robot and its farthest."""

    def spread(span: Range, count: int) -> Array:
        return np.append(np.linspace(*span, count), np.clip(0.0, *span))

    if isinstance(place, Polar):
        bearings = spread(place.bearing, 25)
        bearings = np.append(bearings, -bearings) if place.either_side else bearings
        return np.concatenate([d * np.stack([np.cos(bearings), np.sin(bearings)], axis=1) for d in place.distance])
    return np.stack(np.meshgrid(spread(place[0], 9), spread(place[1], 9)), axis=-1).reshape(-1, 2)


def _check_clear_of_robot(place: Place, yaw: Range, size: Sequence[Range]) -> None:
    points = _grid(place)
    gap = distance_from_origin(points[:, :1], points[:, 1:], np.linspace(*yaw, 91), size[0][1], size[1][1]).min()
    if gap < ROBOT_RADIUS - 1e-9:
        raise ValueError(
            f"it can start on the robot: its side comes within {gap:.2f} m of the robot's centre, and needs "
            f"{ROBOT_RADIUS} m. Move 'position', which is its centre, farther from [0, 0]."
        )


class Box(Section):
    """The box to push. ``friction`` is against the floor; ``centre_of_mass`` is from its centre, in its own axes."""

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

    @model_validator(mode="after")
    def _check(self) -> Box:
        for axis, offset, side in zip("xyz", self.centre_of_mass, self.size, strict=True):
            if max(map(abs, offset)) >= side[0] / 2:
                raise ValueError(f"'centre_of_mass' is outside the box: keep its {axis} within ±{side[0] / 2:g} m.")
        _check_clear_of_robot(self.position, self.yaw, self.size)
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
        _check_clear_of_robot(self.position, self.yaw, self.size)
        return self


class Clutter(Section):
    """Random furniture and walls, at least ``clearance`` from the lines from robot to box to each goal."""

    count: Annotated[tuple[int, int], quantity(0, MAX_OBSTACLES)] = (2, 5)
    walls: bool = True
    clearance: Annotated[float, number(0.5, 10.0, "m")] = 1.7


class Sensors(Section):
    """Imperfections of sensing and acting. ``frame_loss`` is the share of depth frames that never arrive."""

    depth_delay: Annotated[Range, quantity(0.0, 0.5, "s")] = (0.0, 0.0)
    frame_loss: Annotated[Range, quantity(0.0, 0.9)] = (0.0, 0.0)
    min_depth: Annotated[Range, quantity(0.0, 2.0, "m")] = (0.1, 0.1)
    command_delay: Annotated[Range, quantity(0.0, t1.CONTROL_DT, "s")] = (0.0, t1.CONTROL_DT)
    goal_source: Literal["exact", "odometry"] = "exact"


Camera = CameraSpec


class Scenario(Section):
    """One cell of a suite."""

    name: Annotated[str, Field(min_length=1, max_length=255)] = "default"
    box: Box = Box()
    goals: tuple[Place, ...] = (Polar(distance=(2.5, 3.5)),)
    shoves: tuple[Shove, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    clutter: Clutter | None = None
    sensors: Sensors = Sensors()
    camera: CameraSpec = CameraSpec()
    head_payload: Annotated[Range, quantity(0.0, 5.0, "kg")] = (0.0, 0.0)

    @field_validator("goals", "shoves", "obstacles", mode="before")
    @classmethod
    def _check_list(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple) or any(isinstance(item, int | float) for item in value):
            raise ValueError("expected a list, even of one entry: put each on a line of its own, after '- '.")
        return value

    @model_validator(mode="after")
    def _check_counts(self) -> Scenario:
        cuboids = len(self.obstacles)
        if self.clutter is not None:
            cuboids += self.clutter.count[1] + NUM_WALLS * self.clutter.walls
        for what, count, least, most in (
            ("goals", len(self.goals), 1, MAX_GOALS),
            ("shoves", len(self.shoves), 0, MAX_SHOVES),
            ("cuboids (obstacles, clutter and four walls together)", cuboids, 0, MAX_OBSTACLES),
        ):
            if not least <= count <= most:
                raise ValueError(f"it has {count} {what}; give {least} to {most}.")
        return self


def load_scenarios(path: str | Path) -> list[Scenario]:
    """Reads one scenario from each YAML document. Unnamed ones take the file's stem, numbered if there are several."""
    path = Path(path)
    documents = read_documents(path, "scenario")
    scenarios: dict[str, Scenario] = {}
    for index, document in enumerate(documents, start=1):
        several = len(documents) > 1
        if isinstance(document, dict):
            document = {"name": f"{path.stem} {index}" if several else path.stem, **document}
        try:
            scenario = Scenario.model_validate(document, context=TYPED)
        except ValidationError as error:
            where = f"Document {index} of {path}" if several else str(path)
            raise UserError(f"{where} is not a valid scenario:\n{explain(error)}") from None
        if scenario.name in scenarios:
            raise UserError(f"{path} has two scenarios named '{scenario.name}'. Give each its own name.")
        scenarios[scenario.name] = scenario
    return list(scenarios.values())


def _span(values: Array) -> Range:
    return float(values.min()), float(values.max())


def _bearings(place: Place) -> Range:
    """The angles between the robot's heading and a place, to either side."""
    points = _grid(place)
    low, high = _span(np.abs(np.arctan2(points[:, 1], points[:, 0])))
    if isinstance(place, Polar) and any(place.bearing[0] <= behind <= place.bearing[1] for behind in (-np.pi, np.pi)):
        high = math.pi
    return low, high


def _spans(scenario: Scenario) -> Iterator[tuple[str, str, Range]]:
    """Everything that a policy can tell apart: its description, its unit and the range that the scenario covers."""
    box, sensors, camera = scenario.box, scenario.sensors, scenario.camera
    for side, span in zip(("length", "width", "height"), box.size, strict=True):
        yield f"The box's {side}", "m", span
    yield "The box's mass", "kg", box.mass
    low, high = map(capped_friction, box.friction, *box.size[:2]) if box.cap_friction else box.friction
    yield "The box's friction", "", (low, high)
    for axis, span in zip("xyz", box.centre_of_mass, strict=True):
        yield f"The centre of mass's {axis}", "m", span
    for what, place in (("The box", box.position), ("The first goal", scenario.goals[0])):
        yield f"{what}'s distance from the robot", "m", _span(np.linalg.norm(_grid(place), axis=1))
        yield f"{what}'s angle from straight ahead", "rad", _bearings(place)
    # Shorter pushes and weaker shoves are easier, so these ranges start from nothing.
    legs = pairwise(_grid(place) for place in (box.position, *scenario.goals))
    yield "The length of a push", "m", (0.0, max(np.linalg.norm(a[:, None] - b, axis=2).max() for a, b in legs))
    yield "The length of a shove", "m", (0.0, max((shove.distance[1] for shove in scenario.shoves), default=0.0))
    yield "The depth delay", "s", sensors.depth_delay
    yield "The share of frames lost", "", sensors.frame_loss
    yield "The nearest depth seen", "m", sensors.min_depth
    yield "The command delay", "s", sensors.command_delay
    yield "The head payload", "kg", scenario.head_payload
    for axis, value in zip("xyz", camera.position, strict=True):
        yield f"The camera's {axis}", "m", (value, value)
    angles = ("roll", "pitch", "yaw", "horizontal field of view", "vertical field of view")
    for angle, value in zip(angles, (*camera.rpy, camera.horizontal_fov, camera.vertical_fov), strict=True):
        yield f"The camera's {angle}", "rad", (value, value)


def outside(scenario: Scenario, trained: Sequence[Scenario]) -> list[str]:
    """One sentence for each way in which ``scenario`` lies outside the union of ``trained`` (none if that is empty)."""
    if not trained:
        return []
    slack = 0.005  # rounding, such as 1.05 for 60 degrees
    unions: dict[str, list[Range]] = defaultdict(list)
    for what, _, (low, high) in sorted(span for other in trained for span in _spans(other)):
        union = unions[what]
        if union and low <= union[-1][1] + slack:
            union[-1] = (union[-1][0], max(union[-1][1], high))
        else:
            union.append((low, high))

    sentences = []
    for what, unit, span in _spans(scenario):
        if not any(low - slack <= span[0] and span[1] <= high + slack for low, high in unions[what]):
            covered = " and ".join(describe(part, unit) for part in unions[what])
            sentences.append(f"{what} is {describe(span, unit)}, but training covered {covered}.")
    clearances = [other.clutter.clearance for other in trained if other.clutter]
    if (scenario.obstacles or scenario.clutter) and not any(other.obstacles or other.clutter for other in trained):
        sentences.append("The scene has obstacles, but training had an empty floor.")
    elif scenario.clutter and clearances and scenario.clutter.clearance < min(clearances):
        nearest = scenario.clutter.clearance
        sentences.append(f"Clutter comes within {nearest:g} m of the path, but training kept {min(clearances):g} m.")
    return sentences
