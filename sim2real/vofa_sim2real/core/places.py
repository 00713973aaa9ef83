"""Places on the floor, as scenario files give them, and how ranges and places are drawn."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np
from pydantic import Discriminator, Tag

from .geometry import Array
from .judge import outline_gap, point_gap
from .schema import Range, Section, quantity, vector

ROBOT_RADIUS = 0.3
"""Nothing may start nearer than this to the robot's origin, in metres."""

Angle = Annotated[Range, quantity(-2 * math.pi, 2 * math.pi, "rad")]
Coordinate = Annotated[Range, quantity(-20.0, 20.0, "m")]
Point = Annotated[tuple[Coordinate, Coordinate], vector("x", "y")]


class Polar(Section):
    """A place by distance and bearing from the robot's start. ``either_side`` flips the bearing's sign at random."""

    distance: Annotated[Range, quantity(0.0, 20.0, "m")]
    bearing: Angle = (-math.pi, math.pi)
    either_side: bool = False


Place = Annotated[
    Annotated[Polar, Tag("<polar>")] | Annotated[Point, Tag("<point>")],
    Discriminator(lambda value: "<polar>" if isinstance(value, dict | Polar) else "<point>"),
]


def span_points(place: Place) -> Array:
    """Points, shape (N, 2), that span a place and include its nearest to the robot and its farthest."""

    def spread(span: Range, count: int) -> Array:
        return np.append(np.linspace(*span, count), np.clip(0.0, *span))

    if isinstance(place, Polar):
        bearings = spread(place.bearing, 25)
        bearings = np.append(bearings, -bearings) if place.either_side else bearings
        return np.concatenate([d * np.stack([np.cos(bearings), np.sin(bearings)], axis=1) for d in place.distance])
    return np.stack(np.meshgrid(spread(place[0], 9), spread(place[1], 9)), axis=-1).reshape(-1, 2)


def check_clear_of_robot(place: Place, yaw: Range, size: Sequence[Range]) -> None:
    x, y = span_points(place).T[..., None]
    outlines = np.stack(np.broadcast_arrays(x, y, np.linspace(*yaw, 91), size[0][1], size[1][1]), axis=-1)
    gap = max(point_gap(np.zeros(2), outlines).min(), 0.0)
    if gap < ROBOT_RADIUS - 1e-9:
        raise ValueError(
            f"it can start on the robot: its side comes within {gap:.2f} m of the robot's centre, and needs "
            f"{ROBOT_RADIUS} m. Move 'position', which is its centre, farther from [0, 0]."
        )


def overlaps_any(outline: Sequence[float], others: Sequence[Sequence[float]]) -> bool:
    return bool(others) and outline_gap(np.array(outline), np.array([other[:5] for other in others])).min() < 0.0


def draw_each(spans: Iterable[Range], rng: np.random.Generator) -> list[float]:
    return [low + (high - low) * rng.random() for low, high in spans]


def draw_place(place: Place, rng: np.random.Generator) -> list[float]:
    if not isinstance(place, Polar):
        return draw_each(place, rng)
    distance, bearing = draw_each((place.distance, place.bearing), rng)
    if place.either_side and rng.random() < 0.5:
        bearing = -bearing
    return [distance * math.cos(bearing), distance * math.sin(bearing)]
