"""Random rooms: furniture that does not look like the box, and four walls, all clear of the robot's path."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .geometry import half_extent, wrap_angle
from .scene import NUM_WALLS, Clutter

Cuboid = tuple[float, float, float, float, float, float]
"""x, y, yaw, length, width, height."""

_FURNITURE = (
    ((1.2, 2.2), (0.35, 0.5), (1.6, 2.2)),  # shelf
    ((0.25, 0.45), (0.25, 0.45), (2.2, 2.5)),  # pillar
    ((1.0, 1.2), (0.8, 1.0), (0.12, 0.2)),  # pallet
    ((0.25, 0.45), (0.25, 0.45), (0.2, 0.4)),  # carton
)
_FURNITURE_GAP = 0.5
_WALL_GAP = 1.0
"""The most by which furniture and walls stand back beyond the clearance, in metres: the policy sees only 4 m."""
WALL_THICKNESS = 0.1
WALL_HEIGHT = 2.5


def _along(point: Sequence[float], direction: float) -> float:
    return point[0] * math.cos(direction) + point[1] * math.sin(direction)


def _cuboid(direction: float, along: float, across: float, yaw: float, size: Sequence[float]) -> Cuboid:
    cos, sin = math.cos(direction), math.sin(direction)
    return along * cos - across * sin, along * sin + across * cos, wrap_angle(yaw), size[0], size[1], size[2]


def draw_clutter(
    clutter: Clutter, path: Sequence[Sequence[float]], rng: np.random.Generator, room_yaw: float | None = None
) -> list[Cuboid]:
    """Furniture, then walls, around the line through the points of ``path``. The first wall lies towards ``room_yaw``.

    Each cuboid lies beyond a straight line that has the whole path at least the clearance behind it, so no draw is
    ever rejected.
    """
    count = int(rng.integers(*clutter.count, endpoint=True))
    first = rng.uniform(0.0, math.tau)
    cuboids = []
    for index in range(count):
        size = [rng.uniform(*side) for side in _FURNITURE[rng.integers(len(_FURNITURE))]]
        direction = first + (index + rng.uniform(-0.25, 0.25)) * math.tau / count
        yaw = direction + math.pi / 2 + rng.uniform(-0.6, 0.6)
        outermost = max(path, key=lambda point: _along(point, direction))
        near_side = _along(outermost, direction) + clutter.clearance + rng.uniform(0.0, _FURNITURE_GAP)
        # Sliding towards another point of the path puts furniture beside its legs as well as around its corners.
        other = int(rng.integers(len(path)))
        start, end = (_along(point, direction + math.pi / 2) for point in (outermost, path[other]))
        along = near_side + half_extent(yaw, size[0], size[1], direction)
        cuboids.append(_cuboid(direction, along, start + rng.uniform(0.0, 0.5) * (end - start), yaw, size))
    if not clutter.walls:
        return cuboids
    first = rng.uniform(0.0, math.tau) if room_yaw is None else room_yaw
    return cuboids + _walls(clutter.clearance, path, cuboids, first, rng)


def _walls(
    clearance: float,
    path: Sequence[Sequence[float]],
    furniture: Sequence[Cuboid],
    first: float,
    rng: np.random.Generator,
) -> list[Cuboid]:
    directions = [first + side * math.pi / 2 for side in range(NUM_WALLS)]
    faces = []
    for direction in directions:
        face = max(_along(point, direction) for point in path) + clearance + rng.uniform(0.0, _WALL_GAP)
        backs = (_along(item, direction) + half_extent(item[2], item[3], item[4], direction) for item in furniture)
        faces.append(max([face, *backs]))
    walls = []
    for side, direction in enumerate(directions):
        left, right = faces[(side + 1) % NUM_WALLS], faces[side - 1]
        size = (left + right, WALL_THICKNESS, WALL_HEIGHT)
        along = faces[side] + WALL_THICKNESS / 2
        walls.append(_cuboid(direction, along, (left - right) / 2, direction + math.pi / 2, size))
    return walls
