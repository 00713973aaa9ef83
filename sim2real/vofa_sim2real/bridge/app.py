"""Puts the bridge together, the same way for a real robot and a simulated one."""

from __future__ import annotations

import gc
import logging
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import torch

from ..core.bundle import Bundle
from ..core.errors import UserError
from . import recording
from .controls import Controls
from .depth import DepthCamera, DepthStream, check_lens
from .dry_run import dry_run
from .faults import Crashes
from .link import Motors, Network, Sensors, connect
from .pose import PoseSource, Tracker
from .session import Ending, Phase, Session
from .tasks import Goals, LearnedOdometry, Push, Task, Walk
from .watchdog import Watchdog

log = logging.getLogger(__name__)

PoseKind = Literal["learned", "firmware", "mocap"]
_LEFT_IN = {
    "untouched": "Nothing was sent to the robot.",
    "prepare": "The firmware has the robot again, in prepare mode.",
    "damping": "The robot is damped.",
    "unknown": "Nothing controls the robot from here now. Support it, and select its mode on its remote.",
}


@dataclass(frozen=True)
class Settings:
    """``goals`` is ``None`` for walking. ``dry_run`` is a rehearsal's length in seconds. ``mass`` is only a label."""

    network: Network
    record: Path
    goals: Goals | None
    pose: PoseKind
    dry_run: float | None = None
    mass: float | None = None


@dataclass
class Bridge:
    """A bridge whose sensors all work, and which has sent nothing yet."""

    bundle: Bundle
    settings: Settings
    task: Task
    sensors: Sensors
    controls: Controls
    crashes: Crashes
    recorder: recording.Recorder

    def run(self, on_phase: Callable[[Phase], None] = lambda phase: None) -> Ending:
        """Runs the task or its rehearsal, and reports how it ended."""
        if self.settings.dry_run is None:
            ending = self._drive(on_phase)
        else:
            parts = self.task, self.sensors, self.controls, self.crashes, self.recorder
            ending = Ending(False, "untouched", dry_run(self.bundle.manifest, *parts, self.settings.dry_run))
        self.recorder.write(recording.END, asdict(ending))
        if ending.problem:
            log.error("Failed: %s.", ending.problem)
        log.info("%s The recording is %s", _LEFT_IN[ending.left_in], self.settings.record)
        return ending

    def _drive(self, on_phase: Callable[[Phase], None]) -> Ending:
        with (
            closing(Watchdog(self.settings.network)) as watchdog,
            closing(Motors(self.sensors.sdk)) as motors,
            ThreadPoolExecutor(1, "rpc") as rpc,
        ):
            watchdog.wait_until_ready()
            parts = self.sensors, motors, rpc, watchdog, self.controls, self.crashes, self.recorder
            return Session(self.bundle.manifest, self.task, *parts, on_phase).run()


def _pose_source(kind: PoseKind, bundle: Bundle, sensors: Sensors, tracker: Tracker | None) -> PoseSource:
    if kind == "learned":
        return LearnedOdometry(bundle.odometry)
    if kind == "firmware":
        return lambda state: sensors.odometer
    assert tracker is not None
    return lambda state: tracker.robot


@contextmanager
def open_bridge(
    bundle: Bundle, settings: Settings, open_camera: Callable[[], DepthCamera], tracker: Tracker | None = None
) -> Iterator[Bridge]:
    """Opens and checks the camera, the robot and the recording. Raises :class:`UserError` if any will not do."""
    if settings.goals and settings.pose == "learned" and bundle.odometry is None:
        raise UserError(f"{bundle.path} has no odometry.pt. Choose another --pose.")
    # The models are small: more threads would only add jitter, as would a long turn on the GIL.
    torch.set_num_threads(1)
    sys.setswitchinterval(0.001)
    with ExitStack() as stack:
        crashes, controls = stack.enter_context(Crashes()), Controls()
        if settings.goals:
            depth = stack.enter_context(closing(DepthStream(open_camera())))
            if settings.dry_run is None:
                check_lens(depth.intrinsics, bundle.manifest.camera)
        sensors = stack.enter_context(Sensors(connect(settings.network), crashes, controls.on_remote))
        sensors.wait_for_robot()
        task: Task
        if settings.goals:
            source = _pose_source(settings.pose, bundle, sensors, tracker)
            task = Push(bundle, controls, settings.goals, depth, source, tracker)
            task.prepare(sensors.state)
        else:
            task = Walk(bundle, controls)

        recorder = stack.enter_context(closing(recording.Recorder(settings.record)))
        header = {
            "model": task.model_name,
            "files": bundle.manifest.files,
            "joint_names": bundle.manifest.joint_names,
            "goals": settings.goals and asdict(settings.goals),
            "pose": settings.pose,
            "mass": settings.mass,
        }
        recorder.write(recording.RUN, header)
        # A full collection over all that torch has imported takes several control steps.
        gc.freeze()
        stack.enter_context(controls)
        yield Bridge(bundle, settings, task, sensors, controls, crashes, recorder)
