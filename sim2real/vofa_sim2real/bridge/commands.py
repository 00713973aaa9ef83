"""Motor commands: the vendor's stiff stance, damping, blends between commands, and the limits on all of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core import t1
from ..core.geometry import Array
from ..core.state import State


@dataclass(frozen=True, eq=False)
class Command:
    """Each motor gives ``kp (q - angle) - kd speed``. Shapes are (23,), in SDK order."""

    q: Array
    kp: Array
    kd: Array

    def torque(self, state: State) -> Array:
        return self.kp * (self.q - state.joint_pos) - self.kd * state.joint_vel


def _symmetric(head: list[float], arm: list[float], waist: float, leg: list[float]) -> Array:
    return np.array([*head, *arm, *arm, waist, *leg, *leg], dtype=float)


# The "prepare" gains of Booster's deployment tools, which hold a stance with no policy.
PREPARE_KP = _symmetric([40, 40], [40, 50, 20, 20], 350, [350, 350, 180, 350, 350, 350])
PREPARE_KD = _symmetric([0.65, 0.65], [0.5, 1.5, 0.2, 0.2], 5, [7.5, 7.5, 3, 5.5, 5, 5])

DAMPING = Command(
    q=np.zeros(t1.NUM_JOINTS),
    kp=np.zeros(t1.NUM_JOINTS),
    kd=np.array([joint.effort / joint.speed for joint in t1.JOINTS]),
)
"""Resists motion only, reaching each joint's effort limit at its speed limit."""


def stiff(pose: ArrayLike) -> Command:
    """Holds a pose on the vendor's prepare gains."""
    return Command(np.asarray(pose, dtype=float), PREPARE_KP, PREPARE_KD)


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
