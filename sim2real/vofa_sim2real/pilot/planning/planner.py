"""Chooses the next move, plans its pushes, and says what must be looked at first or why the job cannot be done."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.geometry import Array, Pose
from ..outline import WALL_GAP, Path, box_points, direction, face_sides, gaps, point_name, set_back_walls
from ..sensing import Box
from . import survey
from .floor import MAX_AREA, Clearance, Floor
from .legs import LegSearch
from .plan import Figure, Plan, Push, Refusal, Request, Task
from .pushes import NARROWEST_FACE, PushSearch
from .walks import Ways, robot_ways

_STUDENT_PERSON_GAP = 0.5
"""Metres round a person that the student's box keeps clear of, besides its own wide margin."""
_FEWEST_UNSEEN = 3
"""Points of a box's way that must be unseen for a look to be worth its walk."""
_SHADOW, _MOST_HIDDEN = 1.5, 15
"""Beyond this many metres from the box, no more than this many of them may be hidden from every look."""
_LOOK_WORTH = 0.5
"""The metres of detour that a first look at each of them is worth."""
_BOX_DEPTH = 0.9
"""A box that is looked for may reach this many metres from where it is said to be."""
_ROOM_TO_GO_ROUND, _LAST_STRETCH = 0.6, 0.55
"""With less room round a target, in metres, an overshoot is hard to undo. The robot then pauses this far before it."""
_PATH_SPACING = 0.1
_PLANS_PER_MOVE = 4
"""The search for an order stops after this many plans for each move, and takes the order that went farthest."""


class _Route(NamedTuple):
    """One move: the robot's ways to it, where it starts, its pushes, and where it leaves the robot and the box."""

    ways: Ways
    stance: Array
    pushes: tuple[Push, ...]
    last_stance: Array
    box: Box
    slides: tuple[Pose, ...] = ()


class Planner:
    """The planning worker."""

    def __init__(self, figure: Figure) -> None:
        self._figure = figure

    def __call__(self, request: Request) -> Plan | Refusal:
        places = [request.pose[:2], *(task.move.to.position for task in request.tasks)]
        floor = Floor(request.scene, np.array([*places, request.look_at or request.walk_to or places[0]]))
        if floor.area > MAX_AREA:
            return Refusal(
                "too_large",
                f"The room and the job span {floor.area:.0f} m², and the limit is {MAX_AREA:.0f} m². Split the job.",
            )
        if request.walk_to is not None:
            ways, end = self._ways_round_all(floor, request), np.array(request.walk_to)
            if np.isfinite(ways.cost(end)):
                return Plan(ways.path(end))
            return Refusal("no_way", f"The robot has no way to {point_name(end)}.")
        if request.look_at is not None:
            return self._plan_look(floor, request, np.array(request.look_at))
        choice = self._choose_move(floor, request)
        if isinstance(choice, Refusal):
            return choice
        task, route = choice
        plan = Plan(route.ways.path(route.stance), None, task.index, route.pushes, route.slides)
        unseen = survey.unseen_on_way(floor, task.box, route.pushes)
        if len(unseen) < _FEWEST_UNSEEN:
            return plan
        solid, earlier = self._solid(floor), np.reshape(request.viewpoints, (-1, 2))
        # Floor that two looks should have shown, and did not, lies behind something that the map lacks.
        is_hidden = survey.visible(solid, earlier, unseen).sum(axis=0) >= 2
        if (
            len(hidden := unseen[is_hidden & (gaps(unseen, task.box.pose, *task.box.size[:2]) > _SHADOW)])
            > _MOST_HIDDEN
        ):
            why = f"the box would cross floor near {point_name(hidden.mean(axis=0))} that is closed off from view"
            return Refusal("no_way", f"Move {task.index + 1} cannot be done: {why}.")
        unseen = unseen[~is_hidden]
        if len(unseen) < _FEWEST_UNSEEN:
            return plan
        view = survey.choose_viewpoint(floor, solid, route.ways, unseen, route.stance, earlier)
        if view is None:
            return plan
        # Each look makes the next less likely to be worth it, so that a nook behind the box is not stalked for ever.
        detour = route.ways.cost(view[0]) + math.dist(view[0], route.stance) - route.ways.cost(route.stance)
        if detour * (1 + len(earlier)) > _LOOK_WORTH * survey.visible(solid, view[0][None], unseen).sum():
            return plan
        return replace(
            plan, walk=route.ways.path(view[0]), look_at=(float(view[1][0]), float(view[1][1])), unseen=unseen
        )

    @staticmethod
    def _solid(floor: Floor) -> Clearance:
        return Clearance(floor, np.concatenate([floor.fixed, box_points(floor.scene.boxes)]))

    def _ways_round_all(self, floor: Floor, request: Request) -> Ways:
        room = Clearance(floor, floor.obstacles(floor.scene.boxes))
        return robot_ways(floor, self._figure, room, None, request.pose[:2])

    def _plan_look(self, floor: Floor, request: Request, target: Array) -> Plan | Refusal:
        ways = self._ways_round_all(floor, request)
        earlier = np.reshape(request.viewpoints, (-1, 2))
        view = survey.choose_viewpoint(floor, self._solid(floor), ways, target[None], target, earlier, _BOX_DEPTH)
        if view is None:
            return Refusal("no_way", f"The robot has no way to a place from which it can see {point_name(target)}.")
        return Plan(ways.path(view[0]), request.look_at)

    def _choose_move(self, floor: Floor, request: Request) -> tuple[Task, _Route] | Refusal:
        """The first move of an order in which every move can be planned, trying the job's own order first."""
        budget = _PLANS_PER_MOVE * len(request.tasks)
        first: tuple[Task, _Route] | None = None
        best: tuple[int, tuple[Task, _Route] | None, Refusal | None] = (-1, None, None)

        def complete(tasks: tuple[Task, ...], boxes: dict[int, Box], start: Array) -> bool:
            nonlocal budget, first, best
            depth = len(request.tasks) - len(tasks)
            for task in tasks:
                is_next_of_its_box = task is next(other for other in tasks if other.box.id == task.box.id)
                if not is_next_of_its_box or budget == 0:
                    continue
                budget -= 1
                route = self._plan_move(floor, replace(task, box=boxes[task.box.id]), boxes, start)
                if isinstance(route, Refusal):
                    best = max(best, (depth, first, route), key=lambda attempt: attempt[0])
                    continue
                first = (task, route) if depth == 0 else first
                rest = tuple(other for other in tasks if other is not task)
                if not rest or complete(rest, {**boxes, task.box.id: route.box}, route.last_stance):
                    return True
            return False

        boxes = {box.id: box for box in (*floor.scene.boxes, *(task.box for task in request.tasks))}
        if complete(request.tasks, boxes, np.array(request.pose[:2])):
            assert first is not None
            return first
        _, farthest, refusal = best
        assert refusal is not None
        return farthest if budget == 0 and farthest is not None else refusal

    def _plan_move(self, floor: Floor, task: Task, boxes: dict[int, Box], start: Array) -> _Route | Refusal:
        box, goal = task.box, np.array(task.move.to.position)
        others = [other for other in boxes.values() if other.id != box.id]
        points = floor.obstacles(others)
        room = Clearance(floor, points)
        ways = robot_ways(floor, self._figure, room, Clearance(floor, box_points([box])), start)

        def refuse(why: str) -> Refusal:
            return Refusal("no_way", f"Move {task.index + 1} cannot be done: {why}.")

        if task.move.skill == "student":
            route = self._plan_for_student(floor, task, others, room, ways)
            return refuse(route) if isinstance(route, str) else route
        if max(box.size[:2]) < NARROWEST_FACE:
            return refuse(f"the hands need a face {NARROWEST_FACE} m wide, and the box's are narrower")
        slides, for_box = (
            (task.origin or box.pose, *(Pose(*task.move.to.position, yaw) for yaw in _end_yaws(task, points))),
            points,
        )
        for slide in slides:
            for_box = set_back_walls(for_box, slide, *box.size[:2])
        search = PushSearch(floor, self._figure, task, room, Clearance(floor, for_box))
        yaws = np.linspace(0.0, math.pi, 36) if task.yaw is None else np.array([task.yaw])
        if not search.fits(np.column_stack([np.tile(goal, (len(yaws), 1)), yaws])).any():
            return refuse(f"there is no room for the box at {point_name(goal)}")
        if not search.is_connected:
            return refuse(f"every way from the box to {point_name(goal)} is closed, or narrower than the box")
        faces = np.arange(4)
        sides = np.array(box.pose) + np.outer(faces, (0.0, 0.0, math.pi / 2))
        stances = search.stances(sides, faces, self._figure.standoff)
        if not np.isfinite(ways.cost(stances)).any():
            return refuse(f"the robot cannot get behind any face of the box at {point_name(box.pose)}")
        pushes = search.run(ways)
        if not pushes:
            return refuse(f"no pushes take the box to {point_name(goal)} and leave the robot room behind it")
        if room(goal) - math.hypot(*box.size[:2]) / 2 < _ROOM_TO_GO_ROUND:
            pushes = (*pushes[:-1], *_with_pause(pushes[-1]))
        (x, y, heading), face = pushes[-1].path[-1], pushes[-1].face
        last_stance = (x, y) - direction(heading) * (face_sides(box.size, face)[0] / 2 + self._figure.standoff)
        placed = replace(box, pose=Pose(x, y, heading - face * math.pi / 2))
        return _Route(ways, stances[pushes[0].face], pushes, last_stance, placed, slides)

    def _plan_for_student(
        self, floor: Floor, task: Task, others: list[Box], room: Clearance, ways: Ways
    ) -> _Route | str:
        """Its straight pushes, or why there are none."""
        box, goal = task.box, np.array(task.move.to.position)
        search = LegSearch(
            floor, self._figure, box, room, Clearance(floor, floor.obstacles(others, _STUDENT_PERSON_GAP))
        )
        advice = "Clear the way, or use a job file without 'skill', as the geometric pusher needs less room"
        for name, place in (("the box", box.pose[:2]), ("the goal", goal)):
            if not search.has_room(np.array([place])):
                return f"{name} at {point_name(place)} is too near something for the student. {advice}"
        if not (legs := search.run(goal)):
            return f"no way from the box to {point_name(goal)} is wide enough for the student. {advice}"
        first, last = (search.stances(leg.path[0, :2], leg.path[-1, :2]) for leg in (legs[0], legs[-1]))
        if not len(first := first[np.isfinite(ways.cost(first))]):
            return f"the robot cannot get behind the box at {point_name(box.pose)}. {advice}"
        last_stance = goal + last[-1] - legs[-1].path[0, :2]
        return _Route(ways, first[0], legs, last_stance, replace(box, pose=Pose(*task.move.to.position, box.pose.yaw)))


def _with_pause(push: Push) -> tuple[Push, ...]:
    """A long push as two, so that the robot takes its bearings before the last stretch and does not overshoot."""
    path = Path(push.path)
    if path.length < 3 * _LAST_STRETCH:
        return (push,)
    ends = (0.0, path.length - _LAST_STRETCH, path.length)
    spans = (np.linspace(start, end, math.ceil((end - start) / _PATH_SPACING) + 1) for start, end in pairwise(ends))
    return tuple(Push(push.face, path.at(span)) for span in spans)


def _end_yaws(task: Task, points: Array) -> list[float]:
    """The yaws at which the box may end against something. With none given, it may be squared to the nearest thing."""
    if task.yaw is not None:
        return [task.yaw]
    goal, size = np.array(task.move.to.position), task.box.size
    distances = np.linalg.norm(points - goal, axis=1)
    if len(points) == 0 or distances.min() > max(size[:2]) / 2 + WALL_GAP:
        return []
    dx, dy = points[distances < distances.min() + 0.15].mean(axis=0) - goal
    yaws = [math.atan2(dy, dx), math.atan2(dy, dx) + math.pi / 2]
    return [max(yaws, key=lambda yaw: gaps(points, (*goal, yaw), *size[:2]).min())]
