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

from ..core.bundle import Bundle
from ..core.errors import UserError
from ..core.job import TIME_PER_MOVE, Job
from ..pilot import Pilot
from . import recording
from .camera import DepthCamera, Mount
from .controls import Controls
from .depth import DepthStream
from .dry_run import dry_run
from .faults import Crashes
from .health import MAX_TEMPERATURE, MotorCheck, MotorReport
from .link import Motors, Network, Sensors, connect
from .modes import Modes, version_warning
from .monitor import Monitor
from .pose import PoseSource, wait_for_fix
from .session import Ending, Phase, Session
from .tasks import GoalFrame, Push, Task, Walk
from .watchdog import Watchdog
from .workers import WorkerProcesses

log = logging.getLogger(__name__)

_LEFT_IN = {
    "untouched": "Nothing was sent to the robot.",
    "prepare": "The firmware has the robot again, in prepare mode.",
    "damping": "The robot is damped.",
    "unknown": "Nothing controls the robot from here now. Support it, and select its mode on its remote.",
}
_SWITCH_INTERVAL = 0.001
"""Seconds for which another thread can keep the interpreter from the control loop."""


@dataclass(frozen=True)
class Settings:
    """``job`` is ``None`` for walking. ``dry_run`` is a rehearsal's length in seconds.

    ``pose`` and ``mass`` only label the recording.
    """

    network: Network
    record: Path
    job: Job | None
    goal_frame: GoalFrame = "start"
    time_limit: float = TIME_PER_MOVE
    max_temperature: float = MAX_TEMPERATURE
    camera_mount: Mount | None = None
    dry_run: float | None = None
    pose: str = "learned"
    mass: float | None = None


@dataclass
class Bridge:
    """A bridge whose sensors all work, and which has sent no command yet. A rehearsal has no ``modes``."""

    bundle: Bundle
    settings: Settings
    task: Task
    monitor: Monitor
    modes: Modes | None

    def run(self, on_phase: Callable[[Phase], None] = lambda phase: None) -> Ending:
        """Runs the task or its rehearsal, and reports how it ended."""
        if self.modes is None:
            assert self.settings.dry_run is not None
            ending = Ending(False, "untouched", dry_run(self.task, self.monitor, self.settings.dry_run))
        else:
            ending = self._drive(self.modes, on_phase)
        self.monitor.recorder.write(recording.END, asdict(ending))
        if ending.problem:
            log.error("Failed: %s.", ending.problem)
        log.info("%s The recording is %s", _LEFT_IN[ending.left_in], self.settings.record)
        return ending

    def _drive(self, modes: Modes, on_phase: Callable[[Phase], None]) -> Ending:
        manifest = self.bundle.manifest
        with (
            closing(Watchdog(self.settings.network, manifest.robot)) as watchdog,
            closing(Motors(self.monitor.sensors.sdk, manifest.robot)) as motors,
            ThreadPoolExecutor(1, "rpc") as rpc,
        ):
            watchdog.wait_until_ready()
            return Session(manifest, self.task, self.monitor, motors, modes, rpc, watchdog, on_phase).run()


def _open_push(
    stack: ExitStack, bundle: Bundle, settings: Settings, camera: DepthCamera, source: PoseSource | None
) -> Push:
    assert settings.job is not None
    depth = stack.enter_context(closing(DepthStream(camera, bundle.manifest.camera, settings.camera_mount)))
    workers = stack.enter_context(closing(WorkerProcesses()))
    pilot = Pilot(bundle, settings.job, host=workers, time_per_move=settings.time_limit)
    depth.wait_for_frame()
    if source is not None:
        wait_for_fix(
            lambda: source.robot, "The robot", "--robot-id and the markers, or that your --pose gives a recent Fix"
        )
    workers.wait_until_ready()
    return Push(bundle, pilot, depth, source, settings.goal_frame)


@contextmanager
def open_bridge(
    bundle: Bundle, settings: Settings, open_camera: Callable[[], DepthCamera], source: PoseSource | None = None
) -> Iterator[Bridge]:
    """Opens and checks the camera, the robot and the recording. Raises :class:`UserError` if any will not do."""
    manifest = bundle.manifest
    if settings.job and source is None and bundle.odometry is None:
        raise UserError(f"{bundle.path} has no odometry. Track the robot with motion capture, or export one that has.")
    sys.setswitchinterval(_SWITCH_INTERVAL)
    if torch := sys.modules.get("torch"):
        # A format 1 bundle runs on it. The models are small, and more threads would only add jitter.
        torch.set_num_threads(1)
    with ExitStack() as stack:
        crashes, controls = stack.enter_context(Crashes()), Controls()
        task: Task = (
            _open_push(stack, bundle, settings, open_camera(), source) if settings.job else Walk(bundle, controls)
        )
        sensors = stack.enter_context(Sensors(connect(settings.network), crashes, controls.on_remote))
        sensors.wait_for_robot(manifest.robot, settings.network)
        modes = firmware = None
        if settings.dry_run is None:
            modes = Modes(sensors.sdk)
            modes.wait_for_current()
            if warning := version_warning(firmware := modes.version()):
                log.warning(warning)

        run = recording.Run(
            model="policy.pt" if settings.job else "controller.pt",
            files=manifest.files,
            joint_names=manifest.joint_names,
            job=settings.job,
            time_limit=settings.time_limit,
            pose=settings.pose,
            mass=settings.mass,
            firmware=firmware,
        )
        recorder = stack.enter_context(closing(recording.Recorder(settings.record, run)))
        motors = MotorCheck(manifest.joint_names, settings.max_temperature)

        def on_motors(report: MotorReport) -> None:
            motors.add(report)
            recorder.write(recording.MOTORS, {key: getattr(report, key) for key in ("temperature", "lost", "tau_est")})

        sensors.on_motors = on_motors
        # A full collection over all that has been imported takes several control steps.
        gc.freeze()
        stack.enter_context(controls)
        yield Bridge(bundle, settings, task, Monitor(sensors, motors, controls, crashes, recorder), modes)
