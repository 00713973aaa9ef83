"""Straight pushes for the student, which lets a box wander and turn, so that it counts as the circle round it."""

from __future__ import annotations

import math

import numpy as np

from ...core.geometry import Array
from ..outline import direction
from ..sensing import Box
from .floor import RESOLUTION, Clearance, Floor
from .plan import Figure, Push
from .walks import MARGIN, Ways, coarse, crowding

_MARGIN, _COMFORT = 0.15, 0.6
"""The least gap beside that circle, and the gap below which a way costs more. In metres."""
_CROWDED_COST = 6.0
_STANDOFFS = np.array([1.1, 0.9, 0.7, 0.55])
"""Metres beyond that circle from which the student may start, the best first."""
_SPACING = 0.1


def _line(start: Array, end: Array) -> Array:
    return np.linspace(start, end, 2 + int(math.dist(start, end) / _SPACING))


class LegSearch:
    """``room`` is the robot's clearance and ``box_room`` the box's; neither counts the box itself."""

    def __init__(self, floor: Floor, figure: Figure, box: Box, room: Clearance, box_room: Clearance) -> None:
        self._floor, self._figure, self._box, self._room, self._box_room = floor, figure, box, room, box_room
        self._radius = math.hypot(*box.size[:2]) / 2

    def has_room(self, points: Array) -> bool:
        return bool(self._box_room(points).min() - self._radius >= _MARGIN)

    def stances(self, start: Array, end: Array) -> Array:
        """Where the robot has room to start a push between these points, the best first. Shape (N, 2)."""
        places = start - np.outer(self._radius + _STANDOFFS, direction(math.atan2(*(end - start)[::-1])))
        return places[[self._room(_line(place, end)).min() > self._figure.radius + MARGIN for place in places]]

    def run(self, goal: Array) -> tuple[Push, ...]:
        """Few legs that follow the shortest roomy way to ``goal``; none if there are none."""
        start = np.array(self._box.pose[:2])
        way = _line(start, goal)
        if not self.has_room(way):
            gap = coarse(self._box_room.raster) - self._radius
            cost = np.where(gap >= _MARGIN + RESOLUTION, 1.0 + _CROWDED_COST * crowding(gap, _COMFORT), np.inf)
            ways = Ways(self._floor, cost, start)
            if not np.isfinite(ways.cost(goal)):
                return ()
            way = ways.path(goal)
        legs, index = [], 0
        while index < len(way) - 1:
            ends = (end for end in range(len(way) - 1, index, -1) if self._is_leg(way[index : end + 1]))
            if (end := next(ends, None)) is None:
                return ()
            line = _line(way[index], way[end])
            legs.append(Push(0, np.column_stack([line, np.full(len(line), self._box.pose.yaw)])))
            index = end
        return tuple(legs)

    def _is_leg(self, way: Array) -> bool:
        """Whether a straight push may stand for this stretch of the way, with nearly as much room."""
        line = _line(way[0], way[-1])
        wanted = min(float(self._box_room(way).min()) - 2 * RESOLUTION, self._radius + _COMFORT)
        return (
            self.has_room(line)
            and float(self._box_room(line).min()) >= wanted
            and len(self.stances(*line[[0, -1]])) > 0
        )
