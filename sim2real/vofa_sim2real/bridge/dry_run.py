"""A rehearsal: reads every sensor and runs the task, with no means of sending anything."""

from __future__ import annotations

import logging
import time
from collections import defaultdict

import numpy as np

from ..core import t1
from ..core.state import State
from ..pilot.sensing import Health
from .clock import Clock
from .faults import Fault, Interruption
from .monitor import Monitor
from .tasks import Notes, Push, Task

log = logging.getLogger(__name__)

_TIMES = {"state_age": "State age", "depth_age": "Depth age", "work": "Step time"}


def _step(task: Task, monitor: Monitor, clock: Clock) -> tuple[State, Notes]:
    clock.wait()
    state = monitor.state(clock)
    task.check(clock.now)
    if monitor.problem:
        raise Interruption(monitor.problem)
    notes = task.act(state, clock.now)
    timing = {"period": clock.period, "state_age": clock.now - state.time, "work": time.monotonic() - clock.now}
    return state, {"phase": "dry_run", **notes, **timing}


def _report_view(task: Push, frame_rate: float, valid_shares: list[float]) -> None:
    log.info("Depth rate   %.0f Hz", frame_rate)
    log.info("View covered %.0f%% of that in training", 100 * task.depth.reprojection.coverage)
    log.info("Valid pixels %.0f%%", 100 * np.mean(valid_shares or [0.0]))
    for box in task.pilot.scene.boxes:
        log.info("Box in view  at (%.2f, %.2f), %.2f x %.2f x %.2f m", *box.pose[:2], *box.size)
    if not task.pilot.scene.boxes:
        log.info("Box in view  none")


def dry_run(task: Task, monitor: Monitor, seconds: float) -> str | None:
    """Logs a report, and returns what would have stopped a real run, if anything."""
    times, valid_shares, problem = defaultdict(list), [], None
    push = task if isinstance(task, Push) else None
    states, frames = monitor.sensors.states_received, push.depth.frames_received if push else 0
    clock = Clock()
    start = clock.now
    try:
        while clock.now - start < seconds and not (monitor.controls.stop_requested or task.arrived):
            # A robot that never moves makes any job fail in the end, which says nothing of a real run.
            if push and push.pilot.status == "failed" and push.pilot.cause != "camera":
                break
            state, notes = _step(task, monitor, clock)
            monitor.recorder.write_step(state, notes)
            for key in _TIMES.keys() & notes.keys():
                times[key].append(1000 * notes[key])
            if "depth" in notes:
                valid_shares.append(np.isfinite(notes["depth"]).mean())
            if not np.isfinite(notes["targets"]).all():
                raise Fault("the policy's output is not finite")
        if push and push.pilot.scene.health is not Health.OK:
            problem = push.pilot.scene.health.value
    except (Fault, Interruption) as error:
        problem = str(error)

    elapsed = max(clock.now - start, t1.CONTROL_DT)
    log.info("State rate   %.0f Hz", (monitor.sensors.states_received - states) / elapsed)
    log.info("Motors       %.0f °C at most", monitor.motors.hottest)
    if push:
        _report_view(push, (push.depth.frames_received - frames) / elapsed, valid_shares)
    for key, label in _TIMES.items():
        if times[key]:
            log.info("%-12s median %.1f ms, worst %.1f ms", label, np.median(times[key]), max(times[key]))
    return problem
