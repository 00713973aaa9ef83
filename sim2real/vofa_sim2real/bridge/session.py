"""One run, from taking the robot over to giving it back. Everything that moves the robot is here."""

from __future__ import annotations

import itertools
import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core import t1
from ..core.errors import UserError
from ..core.manifest import Manifest
from ..core.state import State, tilt
from .clock import Clock
from .commands import Command, blend, limit, stiff
from .controls import Request
from .faults import Fault, Interruption, ModeError, describe
from .link import Motors
from .modes import Mode, Modes, mode_name
from .monitor import Monitor
from .stance import Stance
from .tasks import Notes, Task
from .watchdog import Watchdog

log = logging.getLogger(__name__)

Phase = Literal["wait", "take_over", "ramp", "stand", "run", "hold", "hand_back"]

_MAX_STARTING_TILT = math.radians(20.0)
_LEAD_STEPS = 5
"""The measured pose is sent for this long before custom mode is asked for."""
_RAMP_TIME, _RAMP_SPEED = 1.0, 1.0
"""The ramp takes at least this many seconds, and moves no joint faster than this many rad/s."""
_BLEND_STEPS = 10
"""The change between the prepare gains and the bundle's."""
_MODE_POLL_STEPS = 10
_REMINDER_STEPS = 250


@dataclass(frozen=True)
class Ending:
    """``left_in`` is who has the robot now; ``problem`` is what went wrong, if anything did."""

    arrived: bool
    left_in: Literal["untouched", "prepare", "damping", "unknown"]
    problem: str | None


@dataclass
class Session:
    """``rpc`` must have one worker, which makes the calls that block. ``on_phase`` must return at once."""

    manifest: Manifest
    task: Task
    monitor: Monitor
    motors: Motors
    modes: Modes
    rpc: Executor
    watchdog: Watchdog
    on_phase: Callable[[Phase], None]

    def __post_init__(self) -> None:
        self.controls, self.recorder = self.monitor.controls, self.monitor.recorder
        self._phase: Phase = "wait"
        self._clock = Clock()
        self._command: Command
        self._mode_poll: Future[int | None] | None = None
        self._interruption: str | None = None

    def run(self) -> Ending:
        """Raises :class:`UserError` if the robot is refused, which is always before the first command."""
        if not self._wait_for_operator():
            return Ending(False, "untouched", None)
        try:
            self._take_over()
            self._ramp()
            if not self._stopping:
                self._stand()
                self._run_task()
                self._hold()
            self._hand_back()
        except ModeError as error:
            self.watchdog.disarm()
            return Ending(self.task.arrived, "unknown", str(error))
        except BaseException as error:
            return self._damp(error)
        self.watchdog.disarm()
        return Ending(self.task.arrived, "prepare", self._interruption)

    def _wait_for_operator(self) -> bool:
        self._check_mode()
        self._enter("wait", "Ready. With the robot standing on its feet, press key x or button X to take it over.")
        while not self.controls.take(Request.TAKE_OVER):
            if self.controls.stop_requested:
                return False
            time.sleep(t1.CONTROL_DT)
        self._check_mode()
        clock = Clock()
        try:
            state = self.monitor.state(clock)
            self.task.check(clock.now)
            if problem := self.monitor.problem:
                raise Interruption(problem)
        except (Fault, Interruption) as error:
            raise UserError(f"The robot was not taken over, as {error}. Put that right and start again.") from None
        if tilt(state) > _MAX_STARTING_TILT:
            raise UserError(f"The robot is tilted by {math.degrees(tilt(state)):.0f} degrees. Stand it upright first.")
        return not self.controls.stop_requested

    def _check_mode(self) -> None:
        if (mode := self.modes.wait_for_current()) not in (Mode.PREPARE, Mode.DAMPING):
            raise UserError(
                f"The robot is in {mode_name(mode)} mode. Stop what drives it, and select prepare mode on its remote."
            )

    def _take_over(self) -> None:
        self._enter("take_over")
        self._clock = Clock()
        self._command = stiff(self.manifest.robot, self.monitor.sensors.state.joint_pos)
        self._change_mode(Mode.CUSTOM)
        self._mode_poll = self.rpc.submit(self.modes.current)

    def _ramp(self) -> None:
        self._enter("ramp")
        start, end = self._command, stiff(self.manifest.robot, self.manifest.default_pose)
        steps = math.ceil(max(_RAMP_TIME, np.abs(end.q - start.q).max() / _RAMP_SPEED) * t1.CONTROL_HZ)
        for step, state in self._steps():
            self._send(state, blend(start, end, step / steps))
            if step == steps or self._stopping:
                return

    def _stand(self) -> None:
        self._enter("stand")
        start = self._command
        for step, state in self._steps():
            notes = self.task.hold(state)
            self._send(state, blend(start, self._follow(notes, state), step / _BLEND_STEPS), notes)
            if step == _BLEND_STEPS:
                self.controls.forget()
                log.info("Standing. Press key r or button A to start; space, Ctrl-C or button B stops.")
            if step >= _BLEND_STEPS and (self._stopping or self.controls.take(Request.START)):
                return

    def _run_task(self) -> None:
        if self._stopping:
            return
        self._enter("run", f"Running. {self.task.instructions}")
        for _, state in self._steps():
            try:
                notes = self.task.hold(state) if self._stopping else self.task.act(state, self._clock.now)
            except Interruption as error:
                self._interrupt(str(error))
                notes = self.task.hold(state)
            self._send(state, self._follow(notes, state), notes)
            if self._stopping or self.task.arrived:
                return

    def _hold(self) -> None:
        """Balances until the robot stands still on both feet, however long that takes, and then stiffens."""
        self._enter("hold", "Stopping. Key k or button BACK damps the robot, which then falls.")
        stance = Stance(self.manifest.robot)
        for step, state in self._steps():
            notes = self.task.hold(state)
            self._send(state, self._follow(notes, state), notes)
            stance.add(state, self._command)
            if (problem := stance.problem()) is None and self.task.is_standing:
                break
            if problem and step % _REMINDER_STEPS == 0:
                log.warning("The robot cannot be handed back yet, as %s. It keeps balancing.", problem)
        end = stance.stiffened()
        for step, state in itertools.islice(self._steps(), _BLEND_STEPS):
            notes = self.task.hold(state)
            self._send(state, blend(self._follow(notes, state), end, step / _BLEND_STEPS), notes)

    def _hand_back(self) -> None:
        self._enter("hand_back")
        self._mode_poll = None
        self._change_mode(Mode.PREPARE)

    def _change_mode(self, mode: Mode) -> None:
        """Keeps sending the present command, which is stiff: it stands even if the change fails."""
        command, change = self._command, None
        for step, state in self._steps():
            self._send(state, command)
            if step == _LEAD_STEPS:
                change = self.rpc.submit(self.modes.change, mode)
            if change is not None and change.done():
                return change.result()

    def _damp(self, error: BaseException) -> Ending:
        self.motors.damp()
        problem = str(error) if isinstance(error, Fault) else describe(error)
        log.error("Damping: %s.", problem)
        try:
            self.rpc.submit(self.modes.enter_damping).result()
        except ModeError as failure:
            return Ending(self.task.arrived, "unknown", f"{problem}; damping commands were sent, but {failure}")
        self.watchdog.disarm()
        return Ending(self.task.arrived, "damping", problem)

    def _enter(self, phase: Phase, message: str | None = None) -> None:
        self._phase = phase
        self.controls.forget()
        if message:
            log.info(message)
        self.on_phase(phase)

    @property
    def _stopping(self) -> bool:
        return self.controls.stop_requested or self._interruption is not None

    def _interrupt(self, problem: str) -> None:
        if self._interruption is None:
            self._interruption = problem
            log.warning("Cannot go on: %s.", problem)

    def _steps(self) -> Iterator[tuple[int, State]]:
        """Counts control steps from 1, each with a state that has passed every check."""
        for step in itertools.count(1):
            self._clock.wait()
            state = self.monitor.state(self._clock)
            if self._mode_poll is not None and self._mode_poll.done() and step % _MODE_POLL_STEPS == 0:
                mode = self._mode_poll.result()
                if mode is not None and mode != Mode.CUSTOM:
                    raise ModeError(f"the robot left custom mode for {mode_name(mode)} mode")
                self._mode_poll = self.rpc.submit(self.modes.current)
            if problem := self.monitor.problem:
                self._interrupt(problem)
            yield step, state

    def _follow(self, notes: Notes, state: State) -> Command:
        """The model's targets on the bundle's gains, limited now so that a wild one cannot swamp a blend."""
        if not np.isfinite(notes["targets"]).all():
            self.recorder.write_step(state, {"phase": self._phase, **notes})
            raise Fault("the policy's output is not finite")
        return self._limit(Command(notes["targets"], np.array(self.manifest.kp), np.array(self.manifest.kd)), state)

    def _limit(self, command: Command, state: State) -> Command:
        return limit(command, state, self.manifest.position_limits, self.manifest.effort_limit)

    def _send(self, state: State, command: Command, notes: Notes | None = None) -> None:
        try:
            # Before the write, so that a loop that wakes from a stall does not overrule the watchdog's damping.
            self.watchdog.beat()
        except Interruption as error:
            self._interrupt(str(error))
        sent = self._limit(command, state)
        self.motors.write(sent)
        self._command = command
        now = self._clock.now
        timing = {"period": self._clock.period, "state_age": now - state.time, "work": time.monotonic() - now}
        self.recorder.write_step(state, {"phase": self._phase, **(notes or {}), "command": vars(sent), **timing})
