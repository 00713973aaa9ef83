"""A rehearsal: reads every sensor and runs the policy, with no means of sending anything."""

from __future__ import annotations

import logging
import time
from collections import defaultdict

import numpy as np

from ..core import t1
from ..core.bundle import Manifest
from ..core.errors import UserError
from .clock import Clock
from .controls import Controls
from .depth import check_lens, focal_error
from .faults import Crashes, Fault, Interruption
from .link import Sensors
from .recording import Recorder
from .session import check_state
from .tasks import Push, Task

log = logging.getLogger(__name__)

_TIMES = {"state_age": "State age", "depth_age": "Depth age", "pose_age": "Pose age", "work": "Step time"}


def dry_run(
    manifest: Manifest,
    task: Task,
    sensors: Sensors,
    controls: Controls,
    crashes: Crashes,
    recorder: Recorder,
    seconds: float,
) -> str | None:
    """Logs a report, and returns what would have stopped a real run, if anything."""
    times, valid_shares = defaultdict(list), []
    problems: list[str] = []
    depth = task.depth if isinstance(task, Push) else None
    states, frames = sensors.states_received, depth.frames_received if depth else 0
    clock = Clock()
    start = clock.now
    while clock.now - start < seconds and not (controls.stop_requested or task.arrived or problems):
        clock.wait()
        state = sensors.state
        try:
            crashes.check()
            check_state(state, clock.now)
            notes = task.observe(state, clock.now, stepping=False) | task.act(state, clock.now)
        except (Fault, Interruption) as error:
            problems.append(str(error))
            break
        notes |= {"period": clock.period, "state_age": clock.now - state.time, "work": time.monotonic() - clock.now}
        recorder.write_step(state, {"phase": "dry_run", "call": "forward", **notes})
        for key in _TIMES.keys() & notes.keys():
            times[key].append(1000 * notes[key])
        if notes.get("depth") is not None:
            valid_shares.append(np.isfinite(notes["depth"]).mean())
        if not np.isfinite(notes["targets"]).all():
            problems.append("the policy's output is not finite")
        if clock.is_overrunning:
            problems.append("the control loop keeps overrunning its 20 ms")

    elapsed = max(clock.now - start, t1.CONTROL_DT)
    log.info("State rate   %.0f Hz", (sensors.states_received - states) / elapsed)
    if depth is not None:
        log.info("Depth rate   %.0f Hz", (depth.frames_received - frames) / elapsed)
        log.info("Valid pixels %.0f%%", 100 * np.mean(valid_shares or [0.0]))
        log.info("Focal length %+.1f%% from training", 100 * focal_error(depth.intrinsics, manifest.camera))
        try:
            check_lens(depth.intrinsics, manifest.camera)
        except UserError as error:
            problems.append(str(error).rstrip("."))
    for key, label in _TIMES.items():
        if times[key]:
            log.info("%-12s median %.1f ms, worst %.1f ms", label, np.median(times[key]), max(times[key]))
    return "; ".join(problems) or None
