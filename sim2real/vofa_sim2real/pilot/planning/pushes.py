"""Hybrid A* over the poses of a pushed box (Dolgov et al., 2008), expanding many nodes at a time.

Two hands on a flat face make robot and box steer like a car that cannot reverse. A node is the box's centre, the
push's heading and the face. From it the box may be pushed along an arc, or the robot may walk to another face. Each
node near the goal also tries to dock: to reach the goal exactly along one smooth curve.
"""

from __future__ import annotations

import heapq
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.geometry import Array
from ..outline import direction, face_sides, perimeter, place, wrap
from .floor import RESOLUTION, Clearance, Floor
from .plan import Figure, Push, Task
from .walks import MARGIN, Ways, coarse, crowding

NARROWEST_FACE = 0.35
"""Both hands must fit on a face, in metres."""
_HANDS_WIDTH, _MOST_ASIDE = 0.55, 0.15
"""On a wider face than this, the robot may stand off the centre, by at most this many metres."""
_PUSH_TIME, _WALK_TIME = 2.5, 2.0
"""Seconds for a metre. All costs are in seconds."""
_CORRECTION, _CORRECTION_COST = 0.3, 4.0
"""Long pushes bring new errors. For a box within this many metres of its goal, they cost this many times more."""
_FACE_TIME = np.array([0.0, 8.0, 11.0, 8.0])
"""To back off, walk this many quarter turns round the box and take hold again."""
_BEND_COST, _CROWDED_COST, _UNSEEN_COST, _MISS_COST = 0.8, 3.0, 0.2, 12.0
"""Shares of a push's time for the tightest bend, for no gap and for unseen floor; seconds for all the slack."""
_BOX_COMFORT, _ROBOT_COMFORT = 0.4, 0.35
_ARC_LENGTH, _ARC_BENDS = 0.3, np.array([0.0, 0.35, -0.35, 1.0, -1.0])
_DOCK_RANGE, _DOCK_SAMPLES, _DOCK_BEND, _DOCK_TURN, _DOCKS_CHECKED = 3.3, 24, 1.0, 0.8, 24
"""The longest curve in metres, its points, its share of the tightest bend, its turn in radians, tries in a batch."""
_SLACK, _YAW_SLACK = 0.38, 0.45
"""The shares of the tolerances by which a plan may miss, to save a push."""
_SHORTEST_PUSH = 0.02
_CELL, _FINE_CELL, _FINE_RADIUS, _HEADINGS = 0.15, 0.04, 0.4, 36
"""Nodes in one cell count as one. Cells are finer near the goal, where a small correction must not be lost."""
_NEAR_END = 0.5
"""Within this many metres of an end that is too near something, the box may pass as near."""
_BATCH, _GREED = 192, 1.4
_MAX_EXPANSIONS, _EXPANSIONS_PER_AREA = 12_000, 40
"""The search ends after this many nodes, and this many more for each square metre."""
_TIGHTEST_BEND = 1.2
_BEND_LENGTHS = 0.9
"""No planned push bends more than this in 1/m, or by more than this many radians over the box's length."""
_AXLE = 0.22


def axle(size: tuple[float, float, float], face: int) -> float:
    """How far ahead of its centre the point of a pushed box lies that does not skid sideways in a bend.

    The push loads the front edge and swings the rear, so the box moves as if it had an axle near its front.
    """
    return _AXLE * face_sides(size, face)[0]


def tightest_bend(size: tuple[float, float, float], face: int) -> float:
    """The largest curvature of that point's planned path, in 1/m."""
    return min(_TIGHTEST_BEND, _BEND_LENGTHS / face_sides(size, face)[0])


class _Node(NamedTuple):
    x: float
    y: float
    heading: float
    face: int
    cost: float
    parent: int


class PushSearch:
    """``room`` is the robot's clearance and ``box_room`` the box's; neither counts the box itself."""

    def __init__(self, floor: Floor, figure: Figure, task: Task, room: Clearance, box_room: Clearance) -> None:
        self._floor, self._figure, self._task, self._room, self._box_room = floor, figure, task, room, box_room
        self._goal = np.array(task.move.to.position)
        self._start, size = np.array(task.box.pose), task.box.size
        is_correction = math.dist(self._start[:2], self._goal) < _CORRECTION
        self._push_time = _PUSH_TIME * (_CORRECTION_COST if is_correction else 1.0)
        self._bends = np.array([tightest_bend(size, face) for face in range(4)])
        self._axles = np.array([axle(size, face) for face in range(4)])
        sides = np.array([face_sides(size, face) for face in range(4)])
        self._half_along, self._pushable = sides[:, 0] / 2, sides[:, 1] >= NARROWEST_FACE
        self._spare = np.clip(sides[:, 1] / 2 - _HANDS_WIDTH / 2, 0.0, _MOST_ASIDE)
        self._outline = perimeter(*size[:2], 0.1)
        self._circumradius = math.hypot(*size[:2]) / 2
        self._rings = self._ways_round(size)
        self._start_gap = float(box_room(place(self._start, self._outline)).min())
        fits = coarse(box_room.raster) >= min(size[:2]) / 2
        self._guide = Ways(floor, np.where(fits, 1.0, np.inf), self._goal)

    @property
    def is_connected(self) -> bool:
        """Whether every gap on some way to the goal is as wide as the box."""
        return bool(np.isfinite(self._guide.cost(self._start[:2])))

    def fits(self, poses: Array) -> NDArray[np.bool_]:
        """Whether the box has room at each (x, y, yaw)."""
        return self._box_room(place(poses, self._outline)).min(axis=-1) >= MARGIN

    def stances(self, poses: Array, faces: NDArray[np.intp], distance: float) -> Array:
        """Where the robot is, this far from the face, for pushes (..., 3). It stands aside from what crowds it."""
        headings = direction(poses[..., 2])
        places = poses[..., :2] - headings * (self._half_along[faces] + distance)[..., None]
        is_crowded = self._room(places) < self._figure.radius + _ROBOT_COMFORT
        sideways = headings[is_crowded, ::-1] * (-1.0, 1.0) * self._spare[faces[is_crowded], None]
        left, right = self._room(places[is_crowded] + sideways), self._room(places[is_crowded] - sideways)
        places[is_crowded] += sideways * np.sign(left - right)[:, None] * (np.abs(left - right) > RESOLUTION)[:, None]
        return places

    def run(self, ways: Ways) -> tuple[Push, ...]:
        """The quickest pushes that it finds for a robot with these ``ways``; none if there are none."""
        faces = np.flatnonzero(self._pushable)
        poses = self._start + np.outer(faces, (0.0, 0.0, math.pi / 2))
        walks = ways.cost(self.stances(poses, faces, self._figure.standoff)) * _WALK_TIME
        self._nodes: list[_Node] = []
        self._open: list[tuple[float, int]] = []
        self._cheapest: dict[int, float] = {}
        self._add(poses, faces, walks, np.full(len(faces), -1))
        best: tuple[float, int, Array] | None = None
        for _ in range(int(_MAX_EXPANSIONS + _EXPANSIONS_PER_AREA * self._floor.area) // _BATCH):
            bound = best[0] if best else math.inf
            ids = [heapq.heappop(self._open)[1] for _ in range(_BATCH) if self._open and self._open[0][0] < bound]
            if not ids:
                break
            batch = np.array([self._nodes[index] for index in ids])
            nodes = batch[:, :3], batch[:, 3].astype(np.intp), batch[:, 4], np.array(ids)
            best = self._dock(*nodes, bound) or best
            self._push_on(*nodes)
            self._change_face(*nodes)
        return self._trace(*best[1:]) if best else ()

    def _ways_round(self, size: tuple[float, float, float]) -> Array:
        """The robot's way from behind each face to behind the next, in the box's frame. Shape (4, K, 2)."""
        gap = self._figure.radius + MARGIN + RESOLUTION
        rings = []
        for face in range(4):
            along, across = np.array(face_sides(size, face)) / 2
            corner = (-along, -across) + gap * direction(np.linspace(math.pi, 1.5 * math.pi, 4))
            before = np.linspace((-along - gap, 0.0), corner[0], 3, endpoint=False)
            after = np.linspace((0.0, -across - gap), corner[-1], 3, endpoint=False)
            rings.append(place((0.0, 0.0, face * math.pi / 2), np.concatenate([before, corner, after])))
        return np.array(rings)

    def _pace(self, poses: Array, faces: NDArray[np.intp]) -> Array:
        """The mean seconds for a metre over paths (N, K, 3), infinite where box or robot has no room."""
        faces = np.broadcast_to(faces[:, None], poses.shape[:2])
        box_gap = self._box_room(poses[..., :2]) - self._circumradius
        near = box_gap < _BOX_COMFORT
        box_poses = poses[near] - np.outer(faces[near], (0.0, 0.0, math.pi / 2))
        box_gap[near] = self._box_room(place(box_poses, self._outline)).min(axis=-1)
        robot_gap = self._room(self.stances(poses, faces, self._figure.reach)) - self._figure.radius
        leaving = np.linalg.norm(poses[..., :2] - self._start[:2], axis=-1) < _NEAR_END
        has_room = (box_gap >= np.where(leaving, min(MARGIN, max(self._start_gap, RESOLUTION / 2)), MARGIN)) & (
            robot_gap >= MARGIN / 2
        )
        crowded = crowding(box_gap, _BOX_COMFORT) + crowding(robot_gap, _ROBOT_COMFORT)
        extra = _CROWDED_COST * crowded + _UNSEEN_COST * self._floor.is_unseen(poses[..., :2])
        return np.where(has_room, self._push_time * (1.0 + extra), np.inf).mean(axis=1)

    def _add(self, poses: Array, faces: NDArray[np.intp], costs: Array, parents: NDArray[np.intp]) -> None:
        ranks = costs + _GREED * self._push_time * self._guide.cost(poses[:, :2])
        offsets = poses[:, :2] - self._goal
        fine = np.linalg.norm(offsets, axis=1) < _FINE_RADIUS
        cells = np.round(offsets / np.where(fine, _FINE_CELL, _CELL)[:, None]).astype(np.int64)
        headings = np.round(poses[:, 2] / math.tau * _HEADINGS).astype(np.int64) % _HEADINGS
        keys = (((cells[:, 0] * 4096 + cells[:, 1]) * _HEADINGS + headings) * 2 + faces % 2) * 2 + fine
        valid = np.isfinite(ranks)
        columns = (keys, ranks, *poses.T, faces, costs, parents)
        for key, rank, *node in zip(*(column[valid].tolist() for column in columns), strict=True):
            if rank < self._cheapest.get(key, math.inf) - 1.0:
                self._cheapest[key] = rank
                heapq.heappush(self._open, (rank, len(self._nodes)))
                self._nodes.append(_Node(*node))

    def _goal_ahead(self, poses: Array) -> tuple[Array, Array]:
        """How far the goal is ahead of each pose, and to its left."""
        dx, dy = (self._goal - poses[:, :2]).T
        cos, sin = np.cos(poses[:, 2]), np.sin(poses[:, 2])
        return cos * dx + sin * dy, cos * dy - sin * dx

    def _push_on(self, poses: Array, faces: NDArray[np.intp], costs: Array, ids: NDArray[np.intp]) -> None:
        """Along each arc, and straight on until the goal is abeam, from where the next face leads to it."""
        ahead, _ = self._goal_ahead(poses)
        abeam = np.flatnonzero((ahead > _SHORTEST_PUSH) & (ahead < _ARC_LENGTH))
        rows = np.append(np.repeat(np.arange(len(ids)), len(_ARC_BENDS)), abeam)
        bends = np.append(np.tile(_ARC_BENDS, len(ids)), np.zeros(len(abeam)))
        is_near = np.linalg.norm(poses[rows[: len(rows) - len(abeam)], :2] - self._goal, axis=1) < _FINE_RADIUS / 2
        lengths = np.append(np.where(is_near, _ARC_LENGTH / 2, _ARC_LENGTH), ahead[abeam])
        distances = lengths[:, None] * (0.5, 1.0)
        turns = distances * (bends * self._bends[faces[rows]])[:, None]
        chords = direction(poses[rows, 2:] + turns / 2) * distances[..., None]
        swings = direction(poses[rows, 2:]) - direction(poses[rows, 2:] + turns)
        chords += swings * self._axles[faces[rows], None, None]
        paths = poses[rows, None] + np.concatenate([chords, turns[..., None]], axis=-1)
        times = lengths * (self._pace(paths, faces[rows]) + self._push_time * _BEND_COST * bends**2)
        self._add(paths[:, -1], faces[rows], costs[rows] + times, ids[rows])

    def _change_face(self, poses: Array, faces: NDArray[np.intp], costs: Array, ids: NDArray[np.intp]) -> None:
        least = self._figure.radius + MARGIN
        box_poses = poses - np.outer(faces, (0.0, 0.0, math.pi / 2))
        order = (faces[:, None] + np.arange(4)) % 4
        gaps = self._room(place(box_poses[:, None], self._rings[order])).min(axis=-1) - least
        # The wider way round, to the faces one, two and three quarter turns on.
        gaps = np.column_stack([gaps[:, 0], np.maximum(gaps[:, :2].min(1), gaps[:, 2:].min(1)), gaps[:, 3]])
        rows, turns = np.nonzero((gaps >= RESOLUTION) & self._pushable[order[:, 1:]])
        crowded, turns = crowding(gaps[rows, turns], _ROBOT_COMFORT), turns + 1
        turned, faces = poses[rows] + np.outer(turns, (0.0, 0.0, math.pi / 2)), order[rows, turns]
        has_room = self._room(self.stances(turned, faces, self._figure.standoff)) >= least + RESOLUTION
        self._add(turned, faces, np.where(has_room, costs[rows] + _FACE_TIME[turns] * (1 + crowded), np.inf), ids[rows])

    def _dock(
        self, poses: Array, faces: NDArray[np.intp], costs: Array, ids: NDArray[np.intp], bound: float
    ) -> tuple[float, int, Array] | None:
        """The cheapest cubic from any of these nodes to the goal, if it beats ``bound``: cost, node and path."""
        task = self._task
        position_slack, yaw_slack = _SLACK * task.move.tolerance.position, _YAW_SLACK * task.move.tolerance.yaw
        # Each node tries once to hit the goal exactly, and once to come only within the slack.
        rows, missing = np.tile(np.arange(len(ids)), 2), np.repeat([0.0, 1.0], len(ids))
        ahead, left = self._goal_ahead(poses[rows])
        in_range = (ahead > _SHORTEST_PUSH) & (ahead < _DOCK_RANGE)
        ahead = np.maximum(ahead, _SHORTEST_PUSH)
        miss = np.clip(left, -position_slack, position_slack) * missing
        left, missed = left - miss, (miss / position_slack) ** 2
        if task.yaw is None:
            turn = np.arctan(2 * left / ahead)
        else:
            turn = wrap(task.yaw - poses[rows, 2] + faces[rows] * math.pi / 2, task.period)
            miss = np.clip(turn, -yaw_slack, yaw_slack) * missing
            turn, missed = turn - miss, missed + (miss / yaw_slack) ** 2
        axles = self._axles[faces[rows]]
        ahead, left = np.maximum(ahead + axles * (np.cos(turn) - 1.0), _SHORTEST_PUSH), left + axles * np.sin(turn)
        slope = np.tan(np.clip(turn, -1.5, 1.5))
        square, cube = (3 * left - ahead * slope) / ahead**2, (ahead * slope - 2 * left) / ahead**3
        first, last = np.abs([2 * square, 2 * square + 6 * cube * ahead]) / self._bends[faces[rows]]
        lengths = np.hypot(ahead, left)
        extra = (
            costs[rows]
            + _MISS_COST * missed / 2
            + self._push_time * _BEND_COST * (lengths * first**2 + 4 * np.minimum(lengths, 1.0) * last**2)
        )
        least = extra + self._push_time * lengths
        valid = in_range & (np.maximum(first, last) <= _DOCK_BEND) & (np.abs(turn) <= _DOCK_TURN) & (least < bound)
        tries = np.flatnonzero(valid)
        tries = tries[np.argsort(least[tries])[:_DOCKS_CHECKED]]
        if len(tries) == 0:
            return None
        x = ahead[tries, None] * np.linspace(0.0, 1.0, _DOCK_SAMPLES + 1)[1:]
        square, cube, starts = square[tries, None], cube[tries, None], poses[rows[tries]]
        points = place(starts, np.stack([x, square * x**2 + cube * x**3], axis=-1))
        headings = starts[:, 2:] + np.arctan(2 * square * x + 3 * cube * x**2)
        points += (direction(starts[:, 2:]) - direction(headings)) * axles[tries, None, None]
        paths = np.dstack([points, headings])
        totals = extra[tries] + lengths[tries] * self._pace(paths, faces[rows[tries]])
        best = int(np.argmin(totals))
        return (float(totals[best]), int(ids[rows[tries[best]]]), paths[best]) if totals[best] < bound else None

    def _trace(self, index: int, dock: Array) -> tuple[Push, ...]:
        stretches: list[tuple[int, list[Array]]] = [(self._nodes[index].face, list(dock[::-1]))]
        while index >= 0:
            node = self._nodes[index]
            if node.face != stretches[-1][0]:
                stretches.append((node.face, []))
            stretches[-1][1].append(np.array(node[:3]))
            index = node.parent
        return tuple(Push(face, np.array(poses[::-1])) for face, poses in reversed(stretches) if len(poses) > 1)
