"""The simulated T1's firmware: modes and motor PD. Nothing but the motors holds the robot up."""

from __future__ import annotations

from collections import deque

import numpy as np

from ..bridge.commands import DAMPING, blend, stiff
from ..bridge.link import Mode
from ..core import t1
from ..core.geometry import Array
from . import wire
from .world import World

_LEG = (-0.1, 0.0, 0.0, 0.2, -0.1, 0.0)
PREPARE_POSE = np.array([0.0, 0.0, 0.0, -1.4, 0.0, 0.0, 0.0, 1.4, 0.0, 0.0, 0.0, *_LEG, *_LEG])
_PREPARE_TIME = 2.0
_OWN_DELAY = 0.005
"""Roughly what inference and DDS add for real, in seconds; it counts towards the episode's command delay."""


class Firmware:
    """Starts in prepare mode. In custom mode it holds the last command for ever, as the real one seems to."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._delay = max(world.episode.command_delay - _OWN_DELAY, 0.0)
        self._in_transit: deque[tuple[float, Array]] = deque()
        self._command: Array = np.zeros((5, t1.NUM_JOINTS))
        self.change_mode(Mode.PREPARE)

    def change_mode(self, mode: int) -> int:
        """Returns the RPC's status. The firmware's own gait is not simulated, so walking is refused."""
        if mode not in (Mode.DAMPING, Mode.PREPARE, Mode.CUSTOM):
            return wire.REFUSED
        self.mode = Mode(mode)
        self._entered_at, self._entered_in = self._world.time, stiff(self._world.joint_pos)
        return 0

    def receive(self, message: wire.LowCmd) -> None:
        """Takes a SERIAL command for every joint; the ankles' linkages, which PARALLEL drives, are not simulated."""
        if message.cmd_type == wire.SERIAL and len(message.motor_cmd) == t1.NUM_JOINTS:
            command = np.array([(motor.q, motor.kp, motor.kd, motor.dq, motor.tau) for motor in message.motor_cmd])
            self._in_transit.append((self._world.time + self._delay, command.T))

    def drive(self) -> None:
        """Sets the motors for the next physics step."""
        world = self._world
        while self._in_transit and self._in_transit[0][0] <= world.time:
            self._command = self._in_transit.popleft()[1]
        if self.mode == Mode.CUSTOM:
            world.drive(*self._command)
            return
        share = (world.time - self._entered_at) / _PREPARE_TIME
        own = DAMPING if self.mode == Mode.DAMPING else blend(self._entered_in, stiff(PREPARE_POSE), share)
        world.drive(own.q, own.kp, own.kd)
