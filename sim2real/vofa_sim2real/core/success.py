"""The protocol's limits, and the tests of a single body that :mod:`judge` builds its verdicts from.

Every function uses operators only, so it takes floats, NumPy arrays and torch tensors alike. ``up_z`` is the world z
of a body's z axis: the cosine of its tilt.
"""

import math

from .arrays import Values
from .t1 import CONTROL_HZ

GOAL_RADIUS = 0.3
"""How near the box's centre must be to the goal, in metres."""
HOLD_TIME = 2.0
"""How long it must stay there without a break, in seconds."""
TIME_PER_GOAL = 30.0
"""Seconds allowed for each goal."""
FALL_HEIGHT = 0.35
FALL_TILT = math.radians(60.0)
BOX_TILT = math.radians(25.0)


def has_toppled(trunk_up_z: Values) -> Values:
    """The part of the fall test that an IMU alone can judge. NaN counts as a fall."""
    return (trunk_up_z >= math.cos(FALL_TILT)) ^ True


def has_fallen(trunk_height: Values, trunk_up_z: Values) -> Values:
    """Whether the trunk is too low or too tilted. NaN counts as a fall."""
    return ((trunk_height >= FALL_HEIGHT) ^ True) | has_toppled(trunk_up_z)


def is_upright(box_up_z: Values) -> Values:
    """Whether the box still stands on its base."""
    return box_up_z >= math.cos(BOX_TILT)


def held_steps(previous_count: Values, distance: Values, box_up_z: Values) -> Values:
    """The running count of control steps for which the box has stood at the goal. Leaving resets it to zero."""
    return (previous_count + 1) * ((distance <= GOAL_RADIUS) & is_upright(box_up_z))


def has_arrived(count: Values) -> Values:
    """Whether a count from :func:`held_steps` completes the goal."""
    return count >= round(HOLD_TIME * CONTROL_HZ)
