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
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, ValidationError, model_validator

from .camera import D455, CameraSpec
from .conditions import Floor, Motors, Sensors
from .errors import UserError
from .geometry import Array
from .job import MAX_MOVES, BoxQuery
from .places import Place, Polar, span_points
from .robot import RobotSpec
from .scene import (
    MAX_OBSTACLES,
    NUM_WALLS,
    Box,
    Clutter,
    Goal,
    GoalOrPlace,
    Obstacle,
    Person,
    ScenarioMove,
    Shove,
    Storeroom,
    capped_friction,
)
from .schema import TYPED, Range, Section, describe, explain, listed, quantity, read_documents
from .t1 import ROBOTS, T1

MAX_GOALS = 8
MAX_SHOVES = 8
MAX_BOXES = 16
MAX_PEOPLE = 8
Camera = CameraSpec

Impossible = Literal["camera", "no_box", "blocked", "no_way", "stuck"]
"""Why a job cannot be done, in the words of the pilot's ``cause``."""


class Scenario(Section):
    """One cell of a suite. ``box`` is always the first of ``boxes``, whichever of them was given."""

    name: Annotated[str, Field(min_length=1, max_length=255)] = "default"
    box: Box = Box()
    boxes: Annotated[tuple[Box, ...], listed("boxes", 0, MAX_BOXES), Field(exclude_if=lambda b: len(b) == 1)] = ()
    goals: Annotated[tuple[GoalOrPlace, ...], listed("goals", 1, MAX_GOALS)] = (
        Goal(position=Polar(distance=(2.5, 3.5))),
    )
    moves: Annotated[tuple[ScenarioMove, ...], listed("moves", 0, MAX_MOVES)] = ()
    shoves: Annotated[tuple[Shove, ...], listed("shoves", 0, MAX_SHOVES)] = ()
    obstacles: Annotated[tuple[Obstacle, ...], listed("obstacles", 0, MAX_OBSTACLES)] = ()
    people: Annotated[tuple[Person, ...], listed("people", 0, MAX_PEOPLE)] = ()
    clutter: Clutter | None = None
    storeroom: Storeroom | None = None
    impossible: Impossible | None = None
    robot: Literal["t1", "t1_ideal"] | None = None
    """The robot to simulate, in place of the one that the policy recorded."""
    motors: Motors = Motors()
    sensors: Sensors = Sensors()
    floor: Floor = Floor()
    camera: CameraSpec = CameraSpec()
    head_payload: Annotated[Range, quantity(0.0, 5.0, "kg")] = (0.0, 0.0)

    @model_validator(mode="after")
    def _join_boxes(self) -> Scenario:
        boxes = self.boxes if "boxes" in self.model_fields_set else (self.box,)
        first = boxes[0] if boxes else Box()
        if "box" in self.model_fields_set and self.box != first:
            raise ValueError("it has both 'box' and 'boxes'. List every box under 'boxes'.")
        vars(self).update(box=first, boxes=boxes)
        return self

    @model_validator(mode="after")
    def _check(self) -> Scenario:
        cuboids = len(self.obstacles)
        if self.clutter is not None:
            cuboids += self.clutter.count[1] + NUM_WALLS * self.clutter.walls
        if cuboids > MAX_OBSTACLES:
            raise ValueError(
                f"it has {cuboids} cuboids (obstacles, clutter and four walls together); give 0 to {MAX_OBSTACLES}."
            )
        has_goals = self.goals != Scenario.model_fields["goals"].default
        if self.moves and has_goals:
            raise ValueError("it has both 'goals' and 'moves'. Give one of them.")
        if self.storeroom is not None:
            placed = (self.box.position, self.box.yaw) != (Box().position, Box().yaw) or len(self.boxes) != 1
            if placed or has_goals or self.moves or self.obstacles or self.people or self.clutter:
                raise ValueError(
                    "'storeroom' draws the room and the job. Leave out boxes, goals, moves, obstacles, people, "
                    "clutter, and the box's position and yaw."
                )
        if self.is_job and self.sensors.goal_source == "odometry":
            raise ValueError("the pilot runs this scenario, and takes no 'goal_source'. Use 'pose: own' instead.")
        self._check_moves()
        return self

    def _check_moves(self) -> None:
        moved: list[int] = []
        for index, move in enumerate(self.moves):
            if move.skill == "student" and move.to.yaw is not None:
                raise ValueError(f"moves[{index}]: the student cannot turn a box to a yaw. Leave out 'yaw' or 'skill'.")
            if isinstance(move.box, BoxQuery):
                if move.box.near is None and move.box.again == (index == 0):
                    raise ValueError(f"moves[{index}] does not say which box. Give its index, or 'near: [x, y]'.")
            elif move.box >= len(self.boxes):
                raise ValueError(f"moves[{index}] is for box {move.box}, but there are {len(self.boxes)}, from 0.")
            elif move.box in moved and self.moves[index - 1].box != move.box:
                raise ValueError(f"moves[{index}]: put the moves of box {move.box} one after the other.")
            else:
                moved.append(move.box)

    @property
    def is_job(self) -> bool:
        """Whether it needs the pilot. Otherwise it is a push, which a policy can be given directly."""
        sensors = self.sensors
        return (
            any((self.moves, self.people, self.storeroom, self.impossible, sensors.pose, sensors.depth_fault))
            or len(self.boxes) != 1
            or any(goal.yaw is not None for goal in self.goals)
        )

    def simulated_robot(self, recorded: RobotSpec) -> RobotSpec:
        """The robot to simulate for a policy that was trained on ``recorded``."""
        return ROBOTS[self.robot] if self.robot else recorded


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
    points = span_points(place)
    low, high = _span(np.abs(np.arctan2(points[:, 1], points[:, 0])))
    if isinstance(place, Polar) and any(place.bearing[0] <= behind <= place.bearing[1] for behind in (-np.pi, np.pi)):
        high = math.pi
    return low, high


def _push_spans(scenario: Scenario) -> Iterator[tuple[str, str, Range]]:
    box = scenario.box
    for side, span in zip(("length", "width", "height"), box.size, strict=True):
        yield f"The box's {side}", "m", span
    yield "The box's mass", "kg", box.mass
    low, high = map(capped_friction, box.friction, *box.size[:2]) if box.cap_friction else box.friction
    yield "The box's friction", "", (low, high)
    for axis, span in zip("xyz", box.centre_of_mass, strict=True):
        yield f"The centre of mass's {axis}", "m", span
    for what, place in (("The box", box.position), ("The first goal", scenario.goals[0].position)):
        yield f"{what}'s distance from the robot", "m", _span(np.linalg.norm(span_points(place), axis=1))
        yield f"{what}'s angle from straight ahead", "rad", _bearings(place)
    # Shorter pushes and weaker shoves are easier, so these ranges start from nothing.
    legs = pairwise(span_points(place) for place in (box.position, *(goal.position for goal in scenario.goals)))
    yield "The length of a push", "m", (0.0, max(np.linalg.norm(a[:, None] - b, axis=2).max() for a, b in legs))
    yield "The length of a shove", "m", (0.0, max((shove.distance[1] for shove in scenario.shoves), default=0.0))


def _spans(scenario: Scenario, robot: RobotSpec) -> Iterator[tuple[str, str, Range]]:
    """Everything that a policy can tell apart: its description, its unit and the range that the scenario covers."""
    if not (scenario.moves or scenario.storeroom):
        yield from _push_spans(scenario)
    sensors, camera = scenario.sensors, scenario.camera
    yield "The depth delay", "s", sensors.depth_delay
    yield "The share of frames lost", "", sensors.frame_loss
    nearest = [end for model in sensors.stereo_models for end in sensors.min_depth_range(model, robot)]
    yield "The nearest depth seen", "m", (min(nearest), max(nearest))
    yield "The command delay", "s", sensors.command_delay or robot.variation.command_delay
    floor, variation = scenario.floor, robot.variation
    yield "The motors' strength", "", scenario.motors.strength
    yield "The joints' share of friction", "", scenario.motors.friction
    yield "The encoders' offset", "rad", (0.0, sensors.largest_encoder_offset(robot))
    yield "The IMU's tilt", "rad", (0.0, sensors.largest_imu_tilt(robot))
    yield "The floor's grip", "", floor.grip or variation.foot_friction
    yield "The floor's softness", "", floor.softness
    yield "The floor's slope", "rad", floor.slope
    yield "The height of steps", "m", floor.steps
    yield "The head payload", "kg", scenario.head_payload
    for axis, value in zip("xyz", camera.position, strict=True):
        yield f"The camera's {axis}", "m", (value, value)
    angles = ("roll", "pitch", "yaw", "horizontal field of view", "vertical field of view")
    for angle, value in zip(angles, (*camera.rpy, camera.horizontal_fov, camera.vertical_fov), strict=True):
        yield f"The camera's {angle}", "rad", (value, value)


def outside(scenario: Scenario, trained: Sequence[Scenario], robot: RobotSpec = T1) -> list[str]:
    """One sentence for each way in which ``scenario`` lies outside ``trained``, for a policy that recorded ``robot``.

    There are none if ``trained`` is empty. In a job with moves, the pilot finds the boxes and chooses how to push
    them, so only the robot and the floor are compared.
    """
    if not trained:
        return []
    slack = 0.005  # rounding, such as 1.05 for 60 degrees
    unions: dict[str, list[Range]] = defaultdict(list)
    for what, _, (low, high) in sorted(
        span for other in trained for span in _spans(other, other.simulated_robot(robot))
    ):
        union = unions[what]
        if union and low <= union[-1][1] + slack:
            union[-1] = (union[-1][0], max(union[-1][1], high))
        else:
            union.append((low, high))

    simulated, sentences = scenario.simulated_robot(robot), []
    if all(other.simulated_robot(robot) != simulated for other in trained):
        sentences.append(f"The robot is '{simulated.name}', but training used '{robot.name}'.")
    for what, unit, span in _spans(scenario, simulated):
        if unions[what] and not any(low - slack <= span[0] and span[1] <= high + slack for low, high in unions[what]):
            covered = " and ".join(describe(part, unit) for part in unions[what])
            sentences.append(f"{what} is {describe(span, unit)}, but training covered {covered}.")
    if scenario.floor.glossy and not any(other.floor.glossy for other in trained):
        sentences.append("The floor is glossy, but in training it never was.")
    if D455 in scenario.sensors.stereo_models and not any(D455 in other.sensors.stereo_models for other in trained):
        sentences.append("The camera is a D455, but training never had its narrower view.")
    if scenario.moves or scenario.storeroom:
        return sentences
    clearances = [other.clutter.clearance for other in trained if other.clutter]
    if (scenario.obstacles or scenario.clutter) and not any(other.obstacles or other.clutter for other in trained):
        sentences.append("The scene has obstacles, but training had an empty floor.")
    elif scenario.clutter and clearances and scenario.clutter.clearance < min(clearances):
        nearest = scenario.clutter.clearance
        sentences.append(f"Clutter comes within {nearest:g} m of the path, but training kept {min(clearances):g} m.")
    return sentences
