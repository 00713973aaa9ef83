"""The planner on true maps. Its plans are checked against the exact outlines, which it never sees."""

import math
import pickle
from dataclasses import replace

import kinematic
import numpy as np
import pytest

from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.job import Move
from vofa_sim2real.core.judge import outline_gap, point_gap, yaw_error
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.pilot.outline import Path, direction, face_sides
from vofa_sim2real.pilot.planning import Planner, Refusal, Request, Task
from vofa_sim2real.pilot.sensing import Cell, Mover
from vofa_sim2real.pilot.situation import FIGURE

START = Pose(0.0, 0.0, 0.0)


def random_room(layout, index, **storeroom):
    scenario = Scenario(storeroom={"layout": layout, **storeroom}, box={"size": [[0.7, 1.1], [0.7, 1.0], 0.7]})
    episode = draw(scenario, episode_rng(0, layout, index))
    boxes = [kinematic.box(number, *box.position, box.yaw, box.size) for number, box in enumerate(episode.boxes)]
    tasks = tuple(Task(number, drawn.move, boxes[drawn.box]) for number, drawn in enumerate(episode.moves))
    return episode, Request(kinematic.scene(boxes, episode.obstacles, half=13.0), START, tasks)


def request(moves, boxes, obstacles=()):
    tasks = tuple(Task(index, Move(to=to), boxes[index]) for index, to in enumerate(moves))
    return Request(kinematic.scene(boxes, obstacles), START, tasks)


def outlines(poses, size):
    return np.column_stack([poses, np.tile(size[:2], (len(poses), 1))])[:, None]


@pytest.mark.parametrize("layout", ["park", "shelf", "pallet", "aisle", "door", "two_boxes", "wall"])
@pytest.mark.parametrize("index", range(2))
def test_a_plan_reaches_the_target_and_neither_box_nor_robot_touches_anything(layout, index):
    episode, asked = random_room(layout, index)
    plan, (task,) = Planner(FIGURE)(asked), asked.tasks
    size, target = task.box.size, task.move.to
    obstacles = np.array([*episode.obstacles[:, :5], *(box.footprint for box in episode.boxes[1:])])
    assert np.allclose(plan.box_path[0], task.box.pose)
    assert math.dist(plan.box_path[-1, :2], target.position) < task.move.tolerance.position / 2
    assert yaw_error(plan.box_path[-1, 2], np.array(target.yaw), *size[:2]) < task.move.tolerance.yaw / 2
    assert point_gap(plan.walk[:, None], obstacles).min() > FIGURE.radius
    for push in plan.pushes:
        along = np.linspace(0.0, Path(push.path).length, 100)
        poses = Path(push.path).at(along)
        trunks = poses[:, :2] - direction(poses[:, 2]) * (face_sides(size, push.face)[0] / 2 + FIGURE.reach)
        may_slide = 0.1 * (layout == "wall")
        assert outline_gap(outlines(Path(push.box_path).at(along), size), obstacles).min() > -may_slide
        assert point_gap(trunks[:, None], obstacles).min() > FIGURE.radius - may_slide


@pytest.mark.parametrize("layout", ["shelf", "pallet"])
def test_the_student_is_sent_round_things_with_room_for_the_box_at_any_yaw(layout):
    episode, asked = random_room(layout, 0, skill="student")
    plan, (task,) = Planner(FIGURE)(asked), asked.tasks
    assert len(plan.pushes) > 1 and np.allclose(plan.box_path[-1, :2], task.move.to.position)
    assert point_gap(plan.box_path[:, None], episode.obstacles).min() > math.hypot(*task.box.size[:2]) / 2


@pytest.mark.parametrize("index", range(3))
def test_a_goal_that_is_walled_off_is_refused(index):
    refusal = Planner(FIGURE)(random_room("walled_off", index)[1])
    assert refusal.cause == "no_way" and refusal.reason.startswith("Move 1 cannot be done: every way")


def test_a_box_in_a_corner_is_refused_because_the_robot_cannot_get_behind_it():
    walls = [(2.55, 0.0, 0.0, 0.1, 6.0), (0.0, 2.45, 0.0, 6.0, 0.1)]
    refusal = Planner(FIGURE)(request([{"position": [0, -1]}], [kinematic.box(0, 2.0, 2.0)], walls))
    assert isinstance(refusal, Refusal) and "Move 1" in refusal.reason


def test_the_far_place_in_a_dead_end_is_filled_first():
    bay = [(6.0, side, 0.0, 4.0, 0.1) for side in (-0.85, 0.85)] + [(8.0, 0.0, 0.0, 0.1, 1.7)]
    moves = [{"position": [5.5, 0], "yaw": 0}, {"position": [7.0, 0], "yaw": 0}]
    asked = request(moves, [kinematic.box(0, 1.5, 1.2), kinematic.box(1, 1.5, -1.2)], bay)
    assert Planner(FIGURE)(pickle.loads(pickle.dumps(asked))).move_index == 1


def test_a_person_who_stays_is_passed_at_over_half_a_metre():
    asked = request([{"position": [7, 0]}], [kinematic.box(0, 2.0, 0.0)])
    asked = replace(asked, scene=replace(asked.scene, movers=(Mover((4.5, 0.0), (0.0, 0.0), 0.25, 0.0),)))
    plan = Planner(FIGURE)(asked)
    assert point_gap(np.array([4.5, 0.0]), outlines(plan.box_path, (0.9, 0.7))).min() > 0.25 + 0.5


def test_unseen_floor_in_the_way_is_looked_at_first():
    asked = request([{"position": [5, 0]}], [kinematic.box(0, 2.0, 0.0)])
    asked.scene.grid.cells[230:, 160:200] = Cell.UNSEEN
    assert Planner(FIGURE)(asked).look_at[0] > 2.5


def test_a_job_beyond_the_limit_on_size_is_refused():
    refusal = Planner(FIGURE)(request([{"position": [45, 45]}], [kinematic.box(0, 2.0, 0.0)]))
    assert refusal.cause == "too_large" and "1600 m²" in refusal.reason
