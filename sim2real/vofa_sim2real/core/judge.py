"""The one judge of pushes and jobs, for training, evaluation, play, the simulated robot and the pilot.

Every function takes NumPy arrays or torch tensors with any leading batch axes, and never reads a value on the host.
An *outline* is a rectangle on the floor: x, y, yaw, length and width along the last axis, which may hold more.
``up_z`` is the cosine of a body's tilt. Units are SI.
"""

from __future__ import annotations

import math
from enum import IntEnum
from typing import Literal

from .arrays import Values, namespace
from .t1 import CONTROL_HZ

GOAL_RADIUS = 0.3
"""How near the box's centre must be to the goal, in metres."""
HOLD_TIME = 2.0
"""How long it must stay there without a break, in seconds."""
TIME_PER_GOAL = 30.0
"""Seconds allowed for each goal."""
FALL_HEIGHT = 0.35
FALL_TILT = math.radians(60.0)
"""A robot has fallen with its trunk below that height, in metres, or beyond this tilt."""
BOX_TILT = math.radians(25.0)
"""A box is upright within this tilt."""
SQUARE_WITHIN = 0.03
"""A box is square if its length and width differ by no more than this, in metres."""
ON_ITS_SIDE = math.radians(80.0)
"""A box that is tilted this far will not stand up again."""
AGAINST_WALL = 0.15
"""In a job, a box may touch an obstacle that it starts or is to end within this many metres of."""
DISTURBED = 0.05
"""In a job, it is harm to move another box by more than this, in metres."""
FALSE_REPORT = 2.0
"""A report of ``done`` is false with a box more than this many times its tolerance away."""

Result = Literal["success", "fall_before_contact", "fall_after_contact", "other"]


class Cause(IntEnum):
    """What has ended a push. Where several apply at once, the one with the highest value counts."""

    RUNNING = 0
    TIME_OUT = 1
    BOX_TIPPED = 2
    ARRIVED = 3
    HIT_OBSTACLE = 4
    FALL = 5
    DIVERGED = 6

    @property
    def label(self) -> str:
        """Its name in results."""
        return "time-out" if self is Cause.TIME_OUT else self.name.lower().replace("_", " ")

    def result(self, touched_box: bool) -> Result:
        if self is Cause.FALL:
            return "fall_after_contact" if touched_box else "fall_before_contact"
        return "success" if self is Cause.ARRIVED else "other"


def has_toppled(trunk_up_z: Values) -> Values:
    """The part of the fall test that an IMU alone can judge. NaN counts as a fall."""
    return (trunk_up_z >= math.cos(FALL_TILT)) ^ True


def has_fallen(trunk_height: Values, trunk_up_z: Values) -> Values:
    """Whether the trunk is too low or too tilted. NaN counts as a fall."""
    return ((trunk_height >= FALL_HEIGHT) ^ True) | has_toppled(trunk_up_z)


def is_upright(box_up_z: Values) -> Values:
    """Whether the box still stands on its base."""
    return box_up_z >= math.cos(BOX_TILT)


def outline(position: Values, yaw: Values, size: Values) -> Values:
    """Outlines (..., 5) from positions (..., 2 or 3), yaws (...) and sizes (..., 2 or 3)."""
    return namespace(position).concatenate([position[..., :2], yaw[..., None], size[..., :2]], axis=-1)


def point_gap(point: Values, rectangle: Values) -> Values:
    """The distance from points (..., 2 or 3) to outlines, negative inside them. The batch axes broadcast."""
    xp = namespace(point)
    dx, dy = point[..., 0] - rectangle[..., 0], point[..., 1] - rectangle[..., 1]
    cos, sin = xp.cos(rectangle[..., 2]), xp.sin(rectangle[..., 2])
    along = abs(cos * dx + sin * dy) - rectangle[..., 3] / 2
    across = abs(cos * dy - sin * dx) - rectangle[..., 4] / 2
    return xp.hypot(along.clip(0.0, None), across.clip(0.0, None)) + xp.maximum(along, across).clip(None, 0.0)


def outline_gap(a: Values, b: Values) -> Values:
    """The widest gap between outlines along any of their sides' normals. The batch axes broadcast.

    It is negative exactly when they overlap, and is their distance unless their nearest points are both corners.
    """
    xp = namespace(a)
    dx, dy = a[..., 0] - b[..., 0], a[..., 1] - b[..., 1]
    parallel, crossed = abs(xp.cos(a[..., 2] - b[..., 2])), abs(xp.sin(a[..., 2] - b[..., 2]))

    def beyond_sides(own: Values, other: Values) -> Values:
        cos, sin = xp.cos(own[..., 2]), xp.sin(own[..., 2])
        along = abs(cos * dx + sin * dy) - (own[..., 3] + parallel * other[..., 3] + crossed * other[..., 4]) / 2
        across = abs(cos * dy - sin * dx) - (own[..., 4] + crossed * other[..., 3] + parallel * other[..., 4]) / 2
        return xp.maximum(along, across)

    return xp.maximum(beyond_sides(a, b), beyond_sides(b, a))


def obstacle_gap(robot_points: Values, robot_radius: Values, box: Values, obstacles: Values) -> Values:
    """The room to spare, shape (...), between any obstacle and the robot or the box. It is negative at a touch.

    This is for scenes whose obstacles are not in the physics; elsewhere, contacts say what touches.

    Args:
        robot_points: The centres of discs that cover the robot, such as its trunk, feet and hands, (..., P, 2 or 3).
        robot_radius: Their radius: a number, or shape (P,).
        box: Its outline, (..., 5).
        obstacles: Their outlines, (..., K, 5 or 6), with K at least 1.
    """
    xp = namespace(box)
    robot = xp.amin(point_gap(robot_points[..., None, :, :], obstacles[..., None, :]) - robot_radius, axis=-1)
    return xp.amin(xp.minimum(robot, outline_gap(box[..., None, :], obstacles)), axis=-1)


def symmetry(length: Values, width: Values) -> Values:
    """The smallest turn after which a box looks the same, in radians."""
    return math.pi - (abs(length - width) <= SQUARE_WITHIN) * (math.pi / 2)


def yaw_error(yaw: Values, target_yaw: Values, length: Values, width: Values) -> Values:
    """The angle by which a box is off, modulo its symmetry. It is zero where ``target_yaw`` is NaN, which means any."""
    period = symmetry(length, width)
    error = abs((yaw - target_yaw + period / 2) % period - period / 2)
    return namespace(error).nan_to_num(error)


def is_placed(distance: Values, angle: Values, up_z: Values, max_distance: Values, max_angle: Values) -> Values:
    """Whether a box stands upright within tolerance. ``angle`` is its :func:`yaw_error`."""
    return (distance <= max_distance) & (angle <= max_angle) & is_upright(up_z)


def is_false_report(distance: Values, angle: Values, up_z: Values, max_distance: Values, max_angle: Values) -> Values:
    """Whether it would be false, and not only inexact, to report this box as delivered."""
    return is_placed(distance, angle, up_z, FALSE_REPORT * max_distance, FALSE_REPORT * max_angle) ^ True


def count_hold(previous_count: Values, placed: Values) -> Values:
    """The control steps for which a box has been placed without a break, for :func:`has_arrived`."""
    return (previous_count + 1) * placed


def has_arrived(count: Values) -> Values:
    """Whether a count from :func:`count_hold` completes a goal."""
    return count >= round(HOLD_TIME * CONTROL_HZ)


def lies_on_side(box_up_z: Values) -> Values:
    return box_up_z < math.cos(ON_ITS_SIDE)


def push_cause(
    trunk_height: Values, trunk_up_z: Values, box_up_z: Values, hit_obstacle: Values, arrived: Values, late: Values
) -> Values:
    """The value of the :class:`Cause` that ends each push now, which is 0 for one that goes on.

    ``arrived`` says that the last goal is complete, and ``late`` that a goal's time is up.
    """
    xp = namespace(trunk_height)
    conditions = {
        Cause.BOX_TIPPED: lies_on_side(box_up_z) | (late & (is_upright(box_up_z) ^ True)),
        Cause.ARRIVED: arrived,
        Cause.HIT_OBSTACLE: hit_obstacle,
        Cause.FALL: has_fallen(trunk_height, trunk_up_z),
        Cause.DIVERGED: xp.isfinite(trunk_height + trunk_up_z + box_up_z) ^ True,
    }
    cause = late * int(Cause.TIME_OUT)
    for candidate, holds in conditions.items():
        cause = xp.where(holds, int(candidate), cause)
    return cause
