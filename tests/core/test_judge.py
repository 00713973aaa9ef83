import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from vofa_sim2real.core import judge
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.judge import Cause

KINDS = pytest.mark.parametrize("kind", [float, np.array, torch.tensor], ids=["float", "numpy", "torch"])
BATCHES = pytest.mark.parametrize("kind", [np.array, torch.tensor], ids=["numpy", "torch"])
SIDE = st.floats(0.1, 2.0)
OUTLINE = st.tuples(st.floats(-1.5, 1.5), st.floats(-1.5, 1.5), st.floats(-4.0, 4.0), SIDE, SIDE).map(np.array)


def up(degrees):
    return math.cos(math.radians(degrees))


@KINDS
@pytest.mark.parametrize(
    ("height", "tilt", "fallen"), [(0.6, 59, False), (0.6, 61, True), (0.34, 0, True), (math.nan, 0, True)]
)
def test_a_fall_is_a_low_or_tilted_trunk(kind, height, tilt, fallen):
    assert bool(judge.has_fallen(kind(height), kind(up(tilt)))) is fallen


@KINDS
@pytest.mark.parametrize(
    "bad", [(0.31, 0.0, 1.0), (0.0, 0.18, 1.0), (0.0, 0.0, up(26))], ids=["off", "askew", "tipped"]
)
def test_arrival_takes_two_unbroken_seconds(kind, bad):
    good = (0.29, 0.17, up(24))
    count, arrivals = 0, []
    for step, box in enumerate([good] * 99 + [bad] + [good] * 100):
        count = judge.count_hold(count, judge.is_placed(*map(kind, box), 0.3, 0.175))
        if judge.has_arrived(count):
            arrivals.append(step)
    assert arrivals == [199]


@BATCHES
def test_a_report_is_false_beyond_twice_the_tolerance_or_with_a_tipped_box(kind):
    boxes = kind([[0.29, 0.34, 1.0], [0.31, 0.0, 1.0], [0.0, 0.36, 1.0], [0.0, 0.0, up(30)], [math.nan, 0.0, 1.0]])
    assert judge.is_false_report(*boxes.T, 0.15, 0.175).tolist() == [False, True, True, True, True]


@BATCHES
def test_yaw_counts_modulo_a_half_turn_or_a_squares_quarter(kind):
    yaw = kind([math.pi + 0.1, -math.pi / 2 + 0.1, -math.pi / 2 + 0.1, 1.0])
    target, width = kind([0.0, 0.0, 0.0, math.nan]), kind([0.7, 0.7, 0.98, 0.7])
    assert judge.yaw_error(yaw, target, 1.0, width).tolist() == pytest.approx(
        [0.1, math.pi / 2 - 0.1, 0.1, 0], abs=1e-6
    )


@BATCHES
def test_a_long_box_passes_a_rail_that_the_disc_round_it_would_touch(kind):
    rail, trunk = kind([[2.0, 0.75, 0.0, 0.3, 0.1, 0.1]]), kind([[1.0, 0.0]])
    boxes = kind([[2.0, 0.0, 0.0, 1.3, 0.8], [2.0, 0.0, math.pi / 2, 1.3, 0.8], [2.0, 0.35, 0.0, 1.3, 0.8]])
    assert math.hypot(1.3, 0.8) / 2 > 0.7
    assert judge.obstacle_gap(trunk, 0.3, boxes, rail).tolist() == pytest.approx([0.3, 0.05, -0.05], abs=1e-6)
    assert judge.obstacle_gap(kind([[2.0, 1.0]]), 0.3, boxes[0], rail).item() == pytest.approx(-0.1, abs=1e-6)


def perimeter(outline):
    """Points along its sides, at most 2 cm apart."""
    corners = [Pose(*outline[:3]).to_parent(outline[3:] / 2 * sign) for sign in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
    return np.linspace(corners, np.roll(corners, 1, axis=0), 101).reshape(-1, 2)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(OUTLINE, OUTLINE)
def test_the_gap_between_outlines_has_the_right_sign_and_never_overstates(a, b):
    gap = judge.outline_gap(a, b)
    sampled = min(judge.point_gap(perimeter(a), b).min(), judge.point_gap(perimeter(b), a).min())
    if gap > 0.0:
        assert gap - 1e-9 <= sampled <= math.sqrt(2) * gap + 0.01
    else:
        assert sampled < 0.01
    assert judge.outline_gap(torch.tensor(b), torch.tensor(a)).item() == pytest.approx(gap)


@BATCHES
def test_the_gravest_cause_ends_a_push(kind):
    rows = {
        Cause.RUNNING: (0.6, 1.0, up(40), False, False, False),
        Cause.TIME_OUT: (0.6, 1.0, 1.0, False, False, True),
        Cause.BOX_TIPPED: (0.6, 1.0, up(40), False, False, True),
        Cause.ARRIVED: (0.6, 1.0, 1.0, False, True, True),
        Cause.HIT_OBSTACLE: (0.6, 1.0, 1.0, True, True, False),
        Cause.FALL: (0.3, 1.0, 0.0, True, True, True),
        Cause.DIVERGED: (0.6, 1.0, math.nan, False, False, False),
    }
    assert judge.push_cause(*map(kind, zip(*rows.values(), strict=True))).tolist() == list(rows)
