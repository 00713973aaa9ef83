"""Random storerooms must be fair: nothing starts inside anything, and a job can be done unless it says otherwise."""

import math
from itertools import combinations
from typing import get_args

import numpy as np
import pytest
from scipy import ndimage

from vofa_sim2real.core import judge
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.job import NEAR_RADIUS
from vofa_sim2real.core.places import ROBOT_RADIUS
from vofa_sim2real.core.scene import PERSON_RADIUS, Layout
from vofa_tasks import suites

SUITE = {scenario.name: scenario for scenario in suites.load("storeroom")}
CELL = 0.1
"""The side of a cell of the floor, in metres."""


def rooms(layout, count=25):
    return [draw(SUITE[layout], episode_rng(0, layout, index)) for index in range(count)]


def delivered(episode):
    """The outline of each box at its target."""
    sizes = [episode.boxes[drawn.box].size[:2] for drawn in episode.moves]
    return np.column_stack([episode.goals, episode.goal_yaws, sizes])


def connected(episode, radius, start, end):
    """Whether a disc can go from one point to another among the obstacles."""
    low = episode.obstacles[:, :2].min(axis=0) - 4.0
    axes = map(np.arange, low, episode.obstacles[:, :2].max(axis=0) + 4.0, (CELL, CELL))
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    regions, _ = ndimage.label(judge.point_gap(points[..., None, :], episode.obstacles).min(axis=-1) > radius)
    first, last = (regions[tuple(np.rint((point - low) / CELL).astype(int))] for point in (start, end))
    return first == last != 0


def test_the_suite_has_each_layout_on_own_sensors_and_tracked():
    assert list(SUITE) == [layout + suffix for suffix in ("", "_tracked") for layout in get_args(Layout)]
    for layout in get_args(Layout):
        own, tracked = SUITE[layout], SUITE[f"{layout}_tracked"]
        assert own.storeroom.layout == tracked.storeroom.layout == layout and own.box == tracked.box
        assert (own.sensors.pose, own.storeroom.tolerance.position) == ("own", 0.15)
        assert (tracked.sensors.pose, tracked.storeroom.tolerance.position) == ("tracked", 0.05)


@pytest.mark.parametrize("layout", get_args(Layout))
def test_nothing_starts_or_ends_inside_anything(layout):
    for episode in rooms(layout):
        starts = np.array([box.footprint for box in episode.boxes])
        assert judge.point_gap(np.zeros(2), np.vstack([starts, episode.obstacles[:, :5]])).min() > ROBOT_RADIUS
        for outlines in (starts, np.vstack([delivered(episode), starts[len(episode.moves) :]])):
            assert judge.outline_gap(outlines[:, None], episode.obstacles).min() > 0.0
            assert all(judge.outline_gap(a, b) > 0.29 for a, b in combinations(outlines, 2))
        for person in episode.people:
            route = np.linspace(person.path[:-1], person.path[1:], 20).reshape(-1, 1, 2)
            assert judge.point_gap(route, episode.obstacles).min() > PERSON_RADIUS
        for drawn in episode.moves:
            near = [math.dist(drawn.move.box.near, box.position) <= NEAR_RADIUS for box in episode.boxes]
            assert np.flatnonzero(near).tolist() == [drawn.box]


@pytest.mark.parametrize("layout", get_args(Layout))
def test_there_is_a_way_to_each_target_unless_it_is_walled_off(layout):
    for episode in rooms(layout, 6):
        for drawn, goal in zip(episode.moves, episode.goals, strict=True):
            box = episode.boxes[drawn.box]
            assert connected(episode, ROBOT_RADIUS, np.zeros(2), box.position)
            assert connected(episode, box.size[1] / 2 - CELL, box.position, goal) == (layout != "walled_off")
        assert episode.impossible == ("no_way" if layout == "walled_off" else None)


@pytest.mark.parametrize("layout", ["shelf", "pallet"])
def test_the_straight_push_is_blocked(layout):
    for episode in rooms(layout):
        line = np.linspace(episode.box_position, episode.goals[0], 50)
        assert judge.point_gap(line, episode.obstacles[0]).min() < 0.0


@pytest.mark.parametrize(("layout", "width"), [("aisle", 2.0), ("door", 1.6)])
def test_aisles_and_doors_have_their_width(layout, width):
    assert [judge.outline_gap(*episode.obstacles[:2]) for episode in rooms(layout, 5)] == pytest.approx([width] * 5)


def test_boxes_start_far_off_or_behind_and_end_in_a_row():
    assert min(np.linalg.norm(episode.box_position) for episode in rooms("far")) >= 5.0
    assert max(episode.box_position[0] for episode in rooms("behind")) < -1.0
    for row in map(delivered, rooms("row", 5)):
        assert judge.outline_gap(row[:-1], row[1:]) == pytest.approx([0.3, 0.3])
