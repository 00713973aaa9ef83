"""Whether the robot stands well enough for the firmware, which does not balance, to take it."""

from __future__ import annotations

from collections import deque

import numpy as np

from ..core.episode import GRAVITY
from ..core.geometry import Array
from ..core.robot import LOWER_BODY, RobotSpec
from ..core.state import State, soles_and_centre_of_mass
from .commands import Command, stiff

_WINDOW = 25
"""Control steps: most of a gait cycle."""
_STILL = 0.025
"""The largest standard deviation of the trunk's tilt and of any leg joint, in radians."""
_LEVEL = 0.02
"""The largest difference between the soles' heights, in metres."""
_SUPPORT = (0.09, 0.08)
"""How far the centre of mass may lie from midway between the soles, along and across, in metres."""
_OUTSIDE_MOMENT = 18.0
"""The most, in N m, by which the ankles' torque may differ from what gravity explains: about 30 N on the hands."""


class Stance:
    """Judges the last half second."""

    def __init__(self, robot: RobotSpec) -> None:
        self._robot = robot
        self._still = [*robot.joint_ids(*LOWER_BODY), -2, -1]
        self._ankles = robot.joint_ids("ankle_pitch")
        self._angles: deque[Array] = deque(maxlen=_WINDOW)
        self._torques: deque[Array] = deque(maxlen=_WINDOW)

    def add(self, state: State, command: Command) -> None:
        self._angles.append(np.concatenate([state.joint_pos, state.rpy[:2]]))
        self._torques.append(command.torque(state))

    def problem(self) -> str | None:
        """Why the robot cannot be handed back yet, if there is a reason."""
        angles = np.array(self._angles)
        if len(angles) < _WINDOW or angles[:, self._still].std(axis=0).max() > _STILL:
            return "it is still moving"
        mean = angles.mean(axis=0)
        soles, centre = soles_and_centre_of_mass(mean[:-2], *mean[-2:])
        if abs(soles[0, 2] - soles[1, 2]) > _LEVEL:
            return "one foot is off the floor"
        offset = (centre - soles.mean(axis=0))[:2]
        # The policy can stand upright against a force that would topple the firmware's stance. The ankles show it.
        weight = self._robot.mass * GRAVITY
        outside = np.mean(self._torques, axis=0)[self._ankles].sum() - weight * (offset[0] + self._robot.sole[0])
        if (np.abs(offset) > _SUPPORT).any() or abs(outside) > _OUTSIDE_MOMENT:
            return "it is leaning on something"
        return None

    def stiffened(self) -> Command:
        """The command on the prepare gains that gives the same torques in the same pose."""
        held = stiff(self._robot, np.mean(self._angles, axis=0)[:-2])
        return Command(held.q + np.mean(self._torques, axis=0) / held.kp, held.kp, held.kd)
