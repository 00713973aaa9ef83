import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vofa_sim2real.core.geometry import Pose, rotation_from_rpy, rpy_from_rotation
from vofa_sim2real.core.state import dead_reckon

ANGLE = st.floats(-3.1, 3.1)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(ANGLE, st.floats(-1.5, 1.5), ANGLE)
def test_rpy_round_trips(roll, pitch, yaw):
    np.testing.assert_allclose(rpy_from_rotation(rotation_from_rpy((roll, pitch, yaw))), (roll, pitch, yaw), atol=1e-9)


def test_a_robot_facing_left_has_the_x_axis_on_its_right():
    pose = Pose(1.0, 2.0, math.pi / 2)
    np.testing.assert_allclose(pose.to_local((4.0, 2.0)), (0.0, -3.0), atol=1e-12)
    np.testing.assert_allclose(pose.to_parent((0.0, -3.0)), (4.0, 2.0))
    np.testing.assert_allclose(dead_reckon(pose, np.array([1.0, 0.0]), math.pi / 2), (1.0, 2.02, math.pi / 2))
