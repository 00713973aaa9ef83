"""The course of a job: find its boxes, then plan, walk, push and judge until each is delivered."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.geometry import Pose, wrap_angle
from ..core.job import Job
from .commands import Motion, Stand
from .driver import WAY_PATIENCE, Driver, Steps
from .finding import SMALLEST_UNNAMED, find_again, find_box
from .guard import Intent
from .judge import judge
from .outline import Path, point_name
from .planning import Plan, Refusal, Request, Task
from .sensing import Box, Cell
from .situation import Situation
from .skills import PushSkill, looking, walking
from .status import JobFailed

_AT_STANCE = 0.3
"""A walk shorter than this many metres is left to the pushing skill."""
_MOST_VIEWPOINTS = 3
"""Places from which the robot looks for a box, besides the one where it stands."""
_CLEAR_VIEW = 3.0
"""Metres from which a box is not missed on floor that the map shows."""
_UNSEEN_SHARE = 0.15
"""A walk to look at some floor is over once only this share of it is unseen."""
_MOVED, _TURNED = 0.12, 0.06
"""A box that has gone this many metres, or turned by this many radians, is not fixed to the floor."""
_MOST_MISHAPS = 3
"""Stalls and tips in one move."""
_DOUBT_SHARE, _LEAST_DOUBT = 0.35, 0.025
"""After a push, the robot takes its bearings if its doubt about the box is over this share of the tolerance, in m."""
_SHORTEST_RETRACE, _FARTHEST_VIEW = 1.2, 3.5
"""Metres: the least that is worth walking back, and the most from which a box can still be judged."""
_FRESH = 1.5
"""A box must have been measured within this many seconds of being judged."""
_OBSTACLE_PATIENCE, _RETRY_PERIOD = 8.0, 2.0
"""Seconds for which the robot waits for an obstacle that turned up on its way to go, and between plans meanwhile."""


def _has_moved(before: Box, after: Box) -> bool:
    return (
        math.dist(before.pose[:2], after.pose[:2]) > _MOVED
        or abs(wrap_angle(after.pose.yaw - before.pose.yaw)) > _TURNED
    )


def _until(is_over: Callable[[], bool], motion: Motion) -> Motion:
    for command in motion:
        yield command
        if is_over():
            return


class Mission:
    """:meth:`run` ends when the job is done, or raises :class:`JobFailed`.

    When it needs a plan it sets ``request``, and stands until its caller has set ``answer``.
    """

    def __init__(self, situation: Situation, driver: Driver, job: Job, skills: Mapping[str, PushSkill]) -> None:
        self._situation, self._driver, self._job, self._skills = situation, driver, job, skills
        self.request: Request | None = None
        self.answer: Plan | Refusal | None = None
        self.plan: Plan | None = None
        self.delivered: list[int] = []
        self._firsts: list[int] = []
        """For each move, the index of its box's first move, by which that box is known here."""
        for index, move in enumerate(job.moves):
            self._firsts.append(self._firsts[-1] if move.box.again else index)
        self._boxes: dict[int, Box] = {}
        self._origins: dict[int, Pose] = {}
        """Where each box that has been pushed stood before."""
        self._stances: dict[int, tuple[float, float]] = {}
        """Where the robot stood for the first push of each move."""
        self._viewpoints: list[tuple[float, float]] = []
        self._mishaps: Counter[int] = Counter()
        self._met_obstacle = False
        self._start = situation.pose

    def run(self) -> Motion:
        self._start = self._situation.pose
        while (yield from self._driver.perform("looking", looking.sweep(self._situation))):
            pass
        while True:
            yield from self._find_boxes()
            pending = [index for index in range(len(self._job.moves)) if index not in self.delivered]
            if pending:
                yield from self._advance(pending)
            elif (yield from self._check_all()):
                return

    def _task(self, index: int) -> Task:
        first = self._firsts[index]
        box = self._boxes[first] = self._situation.box(self._boxes[first].id) or self._boxes[first]
        return Task(index, self._job.moves[index], box, self._job.moves[first].box.size, self._origins.get(first))

    def _match(self, first: int) -> bool:
        """Whether the scene holds the box of this move."""
        scene, known = self._situation.scene, self._boxes.get(first)
        taken = [box.id for other, box in self._boxes.items() if other != first]
        if known is None:
            box = find_box(scene, self._job.moves[first].box, self._start, taken)
        else:
            box = scene.box(known.id) or find_again(scene, known, taken)
        if box is not None:
            self._boxes[first] = box
        return box is not None

    def _find_boxes(self) -> Motion:
        for first in sorted(set(self._firsts)):
            if self._match(first):
                continue
            query, lost = self._job.moves[first].box, self._boxes.get(first)
            place = query.near if lost is None else lost.pose[:2]
            if place is not None:
                yield from self._search(first, place)
            else:
                yield from self._driver.perform(
                    "looking", looking.look_at(self._situation, self._start.to_parent((3, 0)))
                )
            if self._match(first):
                continue
            if lost is not None:
                raise JobFailed("no_box", f"The box of move {first + 1} is no longer at {point_name(lost.pose)}.")
            if place is None:
                raise JobFailed("no_box", f"The robot sees no box ahead that is at least {SMALLEST_UNNAMED} m long.")
            sized = "" if query.size is None else " of that size"
            raise JobFailed("no_box", f"The robot sees no box{sized} near {point_name(place)}, for move {first + 1}.")

    def _search(self, first: int, place: tuple[float, float]) -> Motion:
        situation, viewpoints = self._situation, list[tuple[float, float]]()
        while True:
            while (yield from self._driver.perform("looking", looking.look_at(situation, place))):
                pass
            viewpoints.append(situation.pose[:2])
            if self._match(first) or len(viewpoints) > _MOST_VIEWPOINTS:
                return
            if math.dist(situation.pose[:2], place) < _CLEAR_VIEW and situation.is_bare_floor(place):
                return
            while True:
                plan = yield from self._ask(look_at=place, viewpoints=tuple(viewpoints))
                if isinstance(plan, Refusal):
                    if plan.cause == "no_way" and len(viewpoints) > 1:
                        return
                    raise JobFailed(plan.cause, plan.reason)
                motion = _until(lambda: self._match(first), walking.walk_along(situation, plan.walk, place))
                if not (yield from self._driver.perform("walking", motion, Intent(walk=Path(plan.walk)))):
                    break
            if self._match(first):
                return

    def _is_over(self, task: Task, plan: Plan) -> bool:
        """Whether a walk has shown the floor that it was for, or that the box is not where or as large as it seemed."""
        if plan.unseen is not None:
            return bool(np.mean(self._situation.scene.grid.at(plan.unseen) == Cell.UNSEEN) < _UNSEEN_SHARE)
        if (box := self._situation.box(task.box.id)) is None:
            return True
        return max(math.dist(box.pose[:2], task.box.pose[:2]), math.dist(box.size, task.box.size)) > 2 * _MOVED

    def _ask(self, **question: Any) -> Steps[Plan | Refusal]:
        """``question`` holds fields of a :class:`Request`."""
        situation = self._situation
        scene = replace(situation.scene, movers=situation.people)
        self.request, self.answer = Request(scene, situation.pose, **question), None
        self._driver.activity = "planning"
        while (answer := self._take_answer()) is None:
            yield Stand()
        self.plan = answer if isinstance(answer, Plan) else None
        return answer

    def _take_answer(self) -> Plan | Refusal | None:
        return self.answer

    def _advance(self, pending: list[int]) -> Motion:
        """Confirms a move, or takes one step of the best plan: a look, a walk or a push."""
        tasks = tuple(map(self._task, pending))
        for task in tasks:
            is_next_of_its_box = task is next(other for other in tasks if other.box.id == task.box.id)
            if is_next_of_its_box and judge(task).finding != "off":
                yield from self._confirm(task.index)
                return
        plan = yield from self._ask(tasks=tasks, viewpoints=tuple(self._viewpoints))
        if isinstance(plan, Refusal):
            yield from self._bear(plan)
            return
        self._driver.waiting = None
        task = next(task for task in tasks if task.index == plan.move_index)
        walk = Path(plan.walk)
        if plan.look_at is None and walk.length < _AT_STANCE and abs(self._situation.bearing(task.box.pose)) < 0.7:
            yield from self._push(task, plan)
            return
        motion = walking.walk_along(self._situation, plan.walk, plan.look_at or task.box.pose)
        motion = _until(lambda: self._is_over(task, plan), motion)
        hazard = yield from self._driver.perform("walking", motion, Intent(task.box.id, walk))
        if hazard is None and plan.look_at is not None and not self._is_over(task, plan):
            self._viewpoints.append(self._situation.pose[:2])
            yield from self._driver.perform("looking", looking.look_at(self._situation, plan.look_at))
        self._met_obstacle |= hazard is not None and hazard.kind == "obstacle"

    def _bear(self, refusal: Refusal) -> Motion:
        """Waits a little for a way to open, and looks whether it has. The map may also hold what has since gone."""
        situation, driver = self._situation, self._driver
        patience = WAY_PATIENCE if situation.people else _OBSTACLE_PATIENCE if self._met_obstacle else 0.0
        if refusal.cause != "no_way" or driver.blocked_for() > patience:
            raise JobFailed(
                "blocked" if refusal.cause == "no_way" and situation.people else refusal.cause, refusal.reason
            )
        if patience > 0.0:
            driver.waiting = "blocked", refusal.reason
            yield from driver.perform("standing", looking.stand(_RETRY_PERIOD))
        yield from driver.perform("looking", looking.sweep(situation))

    def _push(self, task: Task, plan: Plan) -> Motion:
        situation, push = self._situation, plan.pushes[0]
        self._origins.setdefault(self._firsts[task.index], task.box.pose)
        self._stances.setdefault(task.index, situation.pose[:2])
        motion = self._skills[task.move.skill or "geometric"](situation, task, push)
        intent = Intent(task.box.id, push=Path(push.box_path), slides=plan.slides)
        hazard = yield from self._driver.perform("pushing", motion, intent)
        after = self._task(task.index)
        if judge(after).distance_std > max(_DOUBT_SHARE * task.move.tolerance.position, _LEAST_DOUBT):
            yield from self._driver.perform(
                "checking", looking.take_bearings(situation, after.box.pose, after.box.size[2])
            )
        if hazard is None:
            return
        self._met_obstacle |= hazard.kind == "obstacle"
        if hazard.kind not in ("stall", "tipping"):
            return
        self._mishaps[task.index] += 1
        after = self._task(task.index)
        is_hopeless = self._mishaps[task.index] >= _MOST_MISHAPS
        if hazard.kind == "tipping":
            yield from self._driver.perform("checking", walking.watch(situation, after.box.pose, after.box.size[2]))
            if is_hopeless:
                raise JobFailed("tipped", f"Move {task.index + 1} cannot be done: {hazard.reason}.")
        elif judge(after).finding == "off" and (is_hopeless or not _has_moved(task.box, after.box)):
            raise JobFailed(
                "stuck",
                f"The box at {point_name(after.box.pose)} will not move: it is too heavy, or held by something.",
            )

    def _look_at_box(self, index: int) -> Steps[Task | None]:
        """The move, with its box as measured just now; ``None`` if it cannot be seen from here."""
        situation, box = self._situation, self._task(index).box
        if abs(situation.bearing(box.pose)) > 0.7:
            yield from self._driver.perform("checking", looking.look_at(situation, box.pose))
        for _ in range(3):
            start = situation.time
            yield from self._driver.perform("checking", walking.watch(situation, box.pose, box.size[2]))
            if self._match(self._firsts[index]) and (task := self._task(index)).box.seen_at > start:
                return task
        return None

    def _retrace(self, index: int) -> Steps[bool]:
        """Walks back towards where the move began. What it saw from there tells how far the box has really come."""
        situation, start = self._situation, self._stances.get(index)
        if start is None or math.dist(situation.pose[:2], start) < _SHORTEST_RETRACE:
            return False
        plan = yield from self._ask(walk_to=start)
        if isinstance(plan, Refusal):
            return False
        place = self._task(index).box.pose[:2]

        def is_over() -> bool:
            return judge(self._task(index)).finding != "unsure" or math.dist(situation.pose[:2], place) > _FARTHEST_VIEW

        beyond = 2 * np.array(start) - place
        motion = _until(is_over, walking.walk_along(situation, plan.walk, beyond))
        yield from self._driver.perform("checking", motion, Intent(walk=Path(plan.walk)))
        return True

    def _confirm(self, index: int) -> Motion:
        """Delivers a move whose box is seen to be placed, and leaves one that needs another push."""
        task = yield from self._look_at_box(index)
        if task is not None and judge(task).finding == "unsure" and (yield from self._retrace(index)):
            task = yield from self._look_at_box(index)
        if task is not None and judge(task).finding == "unsure":
            yield from self._driver.perform("checking", looking.turn_round(self._situation))
            task = yield from self._look_at_box(index)
        if judge(self._task(index)).finding == "tipped":
            yield from self._driver.perform("checking", looking.sweep(self._situation))
            task = yield from self._look_at_box(index)
        verdict, place = judge(task or self._task(index)), point_name(self._task(index).box.pose)
        if verdict.finding == "tipped":
            raise JobFailed("tipped", f"The box at {place} is not upright.")
        if task is None:
            if self._situation.box(self._task(index).box.id) is not None:
                raise JobFailed("unconfirmed", f"The robot cannot confirm move {index + 1}: it cannot see the box.")
        elif verdict.finding == "unsure":
            raise JobFailed(
                "unconfirmed",
                f"The robot cannot confirm move {index + 1}, as it is not sure enough of where it is: the box seems "
                f"{verdict}. Give it furniture or walls to see, track its pose, or widen the tolerance.",
            )
        elif verdict.finding == "placed":
            first = self._firsts[index]
            if self._job.moves[first].box.near is None and first not in self._origins:
                raise JobFailed(
                    "no_box",
                    f"The robot sees no box to move: the nearest thing like one is already on the goal, at {place}.",
                )
            self.delivered.append(index)
            self._viewpoints.clear()

    def _check_all(self) -> Steps[bool]:
        """Looks again at the boxes delivered earlier, which a later push or a person may have moved."""
        for index in self._job.final_moves:
            if self._situation.time - self._task(index).box.seen_at > _FRESH:
                yield from self._driver.perform(
                    "checking", looking.look_at(self._situation, self._task(index).box.pose)
                )
        for index in self._job.final_moves:
            if not self._match(self._firsts[index]) or judge(self._task(index)).finding != "placed":
                self.delivered.remove(index)
        return len(self.delivered) == len(self._job.moves)
