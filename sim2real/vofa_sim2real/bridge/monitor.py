"""The checks of every control step, in a run and in its rehearsal alike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core import judge
from ..core.state import State
from .clock import Clock
from .controls import Controls
from .faults import Crashes, Fault
from .health import MotorCheck
from .link import Sensors
from .recording import Recorder

MAX_STATE_AGE = 0.1
"""In seconds."""


@dataclass(frozen=True)
class Monitor:
    sensors: Sensors
    motors: MotorCheck
    controls: Controls
    crashes: Crashes
    recorder: Recorder

    def state(self, clock: Clock) -> State:
        """The newest state. Raises :class:`Fault` unless the robot can be balanced on it."""
        state = self.sensors.state
        self.crashes.check()
        if self.controls.damping_requested:
            raise Fault("the operator asked for damping")
        if clock.now - state.time > MAX_STATE_AGE:
            raise Fault(f"the robot's state is over {MAX_STATE_AGE * 1000:g} ms old")
        if not np.isfinite(np.concatenate([state.rpy, state.gyro, state.joint_pos, state.joint_vel])).all():
            raise Fault("the robot's state is not finite")
        if judge.has_toppled(-state.gravity[2]):
            raise Fault("the robot has fallen")
        if clock.is_overrunning:
            raise Fault("the control loop keeps overrunning its 20 ms")
        return state

    @property
    def problem(self) -> str | None:
        """Why the robot should stop in order, if there is a reason."""
        return self.motors.problem or self.recorder.failure
