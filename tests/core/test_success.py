import math

import numpy as np
import pytest
import torch

from vofa_sim2real.core import success

KINDS = pytest.mark.parametrize("kind", [float, np.array, torch.tensor], ids=["float", "numpy", "torch"])


def up(degrees):
    return math.cos(math.radians(degrees))


@KINDS
@pytest.mark.parametrize(
    ("height", "tilt", "fallen"), [(0.6, 59, False), (0.6, 61, True), (0.34, 0, True), (math.nan, 0, True)]
)
def test_a_fall_is_a_low_or_tilted_trunk(kind, height, tilt, fallen):
    assert bool(success.has_fallen(kind(height), kind(up(tilt)))) is fallen


@KINDS
@pytest.mark.parametrize(("distance", "tilt"), [(0.31, 0), (0.0, 26)], ids=["left the goal", "tipped"])
def test_arrival_takes_two_unbroken_seconds(kind, distance, tilt):
    good = (0.29, up(24))
    count, arrivals = 0, []
    for step, (gap, box_up) in enumerate([good] * 99 + [(distance, up(tilt))] + [good] * 100):
        count = success.held_steps(count, kind(gap), kind(box_up))
        if success.has_arrived(count):
            arrivals.append(step)
    assert arrivals == [199]
