"""Motor commands: the vendor's stiff stance, damping, blends between commands, and the limits on all of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core import t1
from ..core.geometry import Array
from ..core.robot import RobotSpec
from ..core.state import State


@dataclass(frozen=True, eq=False)
class Command:
    """Each motor gives ``kp (q - angle) - kd speed``. Arrays are in SDK order.

    ``kd`` is the joint's damping, as a simulator has it. :class:`link.Motors` converts it for the firmware.
    """

    q: Array
    kp: Array
    kd: Array

    def torque(self, state: State) -> Array:
        return self.kp * (self.q - state.joint_pos) - self.kd * state.joint_vel


def _by_name(head: list[float], arm: list[float], waist: float, leg: list[float]) -> dict[str, float]:
    return dict(zip(t1.T1.joint_names, [*head, *arm, *arm, waist, *leg, *leg], strict=True))


# The "prepare" gains of Booster's deployment tools, which hold a stance with no policy, as the firmware is sent them.
PREPARE_KP = _by_name([40, 40], [40, 50, 20, 20], 350, [350, 350, 180, 350, 350, 350])
PREPARE_KD = _by_name([0.65, 0.65], [0.5, 1.5, 0.2, 0.2], 5, [7.5, 7.5, 3, 5.5, 5, 5])


def damping_ratios(robot: RobotSpec) -> Array:
    """Each joint's damping for a unit of the firmware's ``kd``, which acts at the motors of the ankles' linkages."""
    return np.array([joint.motor.damping_ratio for joint in robot.joints])


def damping(robot: RobotSpec) -> Command:
    """Resists motion only, reaching each joint's effort limit at its speed limit."""
    zeros = np.zeros(len(robot.joints))
    return Command(zeros, zeros, np.array([joint.effort / joint.speed for joint in robot.joints]))


def stiff(robot: RobotSpec, pose: ArrayLike) -> Command:
    """Holds a pose on the vendor's prepare gains."""
    kp, kd = (np.array([gains[name] for name in robot.joint_names], float) for gains in (PREPARE_KP, PREPARE_KD))
    return Command(np.asarray(pose, dtype=float), kp, kd * damping_ratios(robot))


def blend(start: Command, end: Command, share: float) -> Command:
    """The command whose torque, in any state, lies ``share`` of the way from that of ``start`` to that of ``end``."""
    share = min(share, 1.0)
    first, second = (1 - share) * start.kp, share * end.kp
    kp = first + second
    return Command((first * start.q + second * end.q) / kp, kp, (1 - share) * start.kd + share * end.kd)


def limit(command: Command, state: State, position_limits: ArrayLike, effort_limit: ArrayLike) -> Command:
    """The nearest command whose targets are within the position limits and whose torque is within the effort limits."""
    effort = np.asarray(effort_limit)
    unloaded = state.joint_pos + command.kd * state.joint_vel / command.kp
    q = np.clip(command.q, unloaded - effort / command.kp, unloaded + effort / command.kp)
    q = np.clip(q, *np.transpose(position_limits))
    # At or beyond a joint's end, no target may satisfy both limits; lower gains then do.
    softening = effort / np.maximum(np.abs(command.kp * (q - unloaded)), effort)
    return Command(q, command.kp * softening, command.kd * softening)
