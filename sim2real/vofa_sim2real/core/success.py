"""Use :mod:`judge`. This module goes once its last user has moved."""

from .arrays import Values
from .judge import *  # noqa: F403
from .judge import GOAL_RADIUS, count_hold, is_placed


def held_steps(previous_count: Values, distance: Values, box_up_z: Values) -> Values:
    return count_hold(previous_count, is_placed(distance, 0.0, box_up_z, GOAL_RADIUS, 0.0))
