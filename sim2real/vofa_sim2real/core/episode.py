"""Episodes: concrete values drawn from a scenario, which any simulator can then build."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .clutter import draw_clutter
from .errors import UserError
from .geometry import Array, rectangles_overlap
from .scenario import Place, Polar, Scenario, capped_friction
from .schema import Range

GRAVITY = 9.81
CAMERA_POSITION_ERROR = 0.03
CAMERA_RPY_ERROR = (math.radians(2.0), math.radians(5.0), math.radians(5.0))
"""The largest mounting errors, in metres along each axis and in radians (VOFA Sec. III-D)."""
_ATTEMPTS = 1000


@dataclass(frozen=True, eq=False)
class Episode:
    """SI units, in the robot's starting frame."""

    box_size: Array
    """Length, width, height."""
    box_mass: float
    box_friction: float
    box_com: Array
    """From the box's centre, in its own axes, shape (3,)."""
    box_position: Array
    box_yaw: float
    goals: Array
    """Shape (G, 2)."""
    shoves: Array
    """Time and speed, earliest first, shape (S, 2). A positive speed is to the left of the box-to-goal line."""
    obstacles: Array
    """x, y, yaw, length, width, height, shape (K, 6): the listed ones, then furniture, then walls."""
    depth_delay: float
    frame_loss: float
    min_depth: float
    command_delay: float
    head_payload: float
    camera_position: Array
    camera_rpy: Array
    """With ``camera_position``, the true mount in the head link, mounting error included."""
    camera_fov: tuple[float, float]
    """Horizontal, vertical."""
    goal_source: str


def episode_rng(seed: int, cell_name: str, index: int) -> np.random.Generator:
    """The random numbers of one episode, whichever others are drawn and in whatever order."""
    return np.random.default_rng([seed % 2**64, zlib.crc32(cell_name.encode(errors="replace")), index])


def shove_speed(friction: float, distance: float) -> float:
    """The speed from which a box slides ``distance`` metres."""
    return math.sqrt(2 * friction * GRAVITY * distance)


def _each(spans: Iterable[Range], rng: np.random.Generator) -> list[float]:
    return [low + (high - low) * rng.random() for low, high in spans]


def _place(place: Place, rng: np.random.Generator) -> list[float]:
    if not isinstance(place, Polar):
        return _each(place, rng)
    distance, bearing = _each((place.distance, place.bearing), rng)
    if place.either_side and rng.random() < 0.5:
        bearing = -bearing
    return [distance * math.cos(bearing), distance * math.sin(bearing)]


def draw(scenario: Scenario, rng: np.random.Generator) -> Episode:
    """Draws every quantity uniformly. A box that lands on a listed obstacle is drawn again."""
    box, sensors, camera = scenario.box, scenario.sensors, scenario.camera
    for _ in range(_ATTEMPTS):
        size, position, (yaw,) = _each(box.size, rng), _place(box.position, rng), _each([box.yaw], rng)
        listed = [_each((*item.position, item.yaw, *item.size), rng) for item in scenario.obstacles]
        if not any(rectangles_overlap((*position, yaw, *size), item) for item in listed):
            break
    else:
        raise UserError(f"In the scenario '{scenario.name}' the box starts inside an obstacle. Move one of them.")

    mass, friction, head_payload = _each((box.mass, box.friction, scenario.head_payload), rng)
    if box.cap_friction:
        friction = capped_friction(friction, size[0], size[1])
    goals = [_place(goal, rng) for goal in scenario.goals]
    shoves = []
    for shove in scenario.shoves:
        time, distance, side = _each((shove.time, shove.distance, (-1.0, 1.0)), rng)
        shoves.append((time, math.copysign(shove_speed(friction, distance), side)))
    room = draw_clutter(scenario.clutter, [(0.0, 0.0), position, *goals], rng) if scenario.clutter else []
    depth_delay, frame_loss, min_depth, command_delay = _each(
        (sensors.depth_delay, sensors.frame_loss, sensors.min_depth, sensors.command_delay), rng
    )
    return Episode(
        box_size=np.array(size),
        box_mass=mass,
        box_friction=friction,
        box_com=np.array(_each(box.centre_of_mass, rng)),
        box_position=np.array(position),
        box_yaw=yaw,
        goals=np.array(goals),
        shoves=np.array(sorted(shoves)).reshape(-1, 2),
        obstacles=np.array([*listed, *room]).reshape(-1, 6),
        depth_delay=depth_delay,
        frame_loss=frame_loss,
        min_depth=min_depth,
        command_delay=command_delay,
        head_payload=head_payload,
        camera_position=rng.uniform(-1.0, 1.0, 3) * CAMERA_POSITION_ERROR + camera.position,
        camera_rpy=rng.uniform(-1.0, 1.0, 3) * CAMERA_RPY_ERROR + camera.rpy,
        camera_fov=(camera.horizontal_fov, camera.vertical_fov),
        goal_source=sensors.goal_source,
    )
