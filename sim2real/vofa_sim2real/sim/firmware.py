"""The simulated T1's firmware: modes and motor PD. Nothing but the motors holds the robot up."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..bridge.commands import blend, damping, damping_ratios, stiff
from ..bridge.modes import Mode
from ..core.geometry import Array
from .world import World

_LEG = (-0.1, 0.0, 0.0, 0.2, -0.1, 0.0)
PREPARE_POSE = np.array([0.0, 0.0, 0.0, -1.4, 0.0, 0.0, 0.0, 1.4, 0.0, 0.0, 0.0, *_LEG, *_LEG])
_PREPARE_TIME = 2.0
_OWN_DELAY = 0.005
"""Roughly what inference and DDS add for real, in seconds; it counts towards the episode's command delay."""


class Firmware:
    """Starts in prepare mode. In custom mode it holds the last command for ever, as the real one seems to."""

    def __init__(self, world: World) -> None:
        self._world, robot = world, world.episode.robot
        self._damping, self._prepared = damping(robot), stiff(robot, PREPARE_POSE)
        self._damping_ratios = damping_ratios(robot)
        self._command: tuple[Any, ...] = tuple(np.zeros((5, len(robot.joints))))
        self.change_mode(Mode.PREPARE)

    def change_mode(self, mode: int) -> bool:
        """Returns whether it did. The firmware's own gait is not simulated, so walking is refused."""
        if mode not in (Mode.DAMPING, Mode.PREPARE, Mode.CUSTOM):
            return False
        world, self.mode = self._world, Mode(mode)
        self._entered_at, self._entered_in = world.time, stiff(world.episode.robot, world.joint_pos)
        if self.mode == Mode.CUSTOM:
            world.drive(*self._command)
        return True

    def receive(self, q: Array, kp: Array, kd: Array, dq: Array, tau: Array) -> None:
        """Takes a SERIAL command. As on the robot, ``kd`` acts at the motors, so the ankles' linkages scale it."""
        self._command = q, kp, kd * self._damping_ratios, dq, tau
        if self.mode == Mode.CUSTOM:
            self._world.send(q, kp, self._command[2], dq, tau, already_late=_OWN_DELAY)

    def drive(self) -> None:
        """Sets the motors for the next physics step, unless commands do."""
        if self.mode != Mode.CUSTOM:
            share = (self._world.time - self._entered_at) / _PREPARE_TIME
            own = self._damping if self.mode == Mode.DAMPING else blend(self._entered_in, self._prepared, share)
            self._world.drive(own.q, own.kp, own.kd)
