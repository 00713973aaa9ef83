"""The motors' torque-speed curves, which every simulator applies at each physics step.

Arrays are NumPy's or torch's, with the joints along their last axis.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .robot import RobotSpec

_STEEPEST_DROP = 1e-3
"""A motor whose corner speed is its top speed loses its torque over this many rad/s."""


class MotorModel:
    """``to_array`` makes an array of the simulator's kind from a list of numbers."""

    def __init__(self, robot: RobotSpec, to_array: Callable[[list[float]], Any]) -> None:
        motors = [joint.motor for joint in robot.joints]
        self._weak = to_array([joint.effort for joint in robot.joints])
        self._strong = to_array([motor.peak_torque for motor in motors])
        self._top_speed = to_array([motor.top_speed for motor in motors])
        self._drop = to_array([max(motor.top_speed - motor.corner_speed, _STEEPEST_DROP) for motor in motors])

    def ceiling(self, strength: Any) -> Any:
        """The torque at rest, in N m, for a ``strength`` from 0 (``weak``) to 1 (``strong``)."""
        return self._weak + strength * (self._strong - self._weak)

    def torque_limit(self, ceiling: Any, joint_vel: Any) -> Any:
        """The most torque, of either sign, that each motor gives at its present speed."""
        return ceiling * ((self._top_speed - abs(joint_vel)) / self._drop).clip(0.0, 1.0)


def limit_targets(targets: Any, joint_pos: Any, joint_vel: Any, kp: Any, kd: Any, torque_limit: Any) -> Any:
    """The targets nearest to ``targets`` whose PD torque, in this state, is within ``torque_limit``."""
    unloaded, reach = joint_pos + joint_vel * kd / kp, torque_limit / kp
    return targets.clip(unloaded - reach, unloaded + reach)
