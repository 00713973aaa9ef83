"""A T1 that runs in real time and serves the robot's own DDS topics and RPCs."""

from __future__ import annotations

import gc
import itertools
import json
import queue
import sys
import threading
import time
from multiprocessing.managers import BaseManager
from typing import Any

import numpy as np
from cyclonedds.core import Policy, Qos
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from ..bridge import reprojection
from ..bridge.camera import Frame, Intrinsics
from ..bridge.pose import Fix
from ..core import t1
from ..core.episode import GRAVITY, Episode
from ..core.geometry import Array
from ..core.mjcf import TIMESTEP
from ..core.state import State
from . import discovery, wire
from .firmware import PREPARE_POSE, Firmware
from .head_camera import Snapshot
from .job_referee import JobOutcome, JobReferee
from .world import World

_CONTROL_TICKS = round(t1.CONTROL_DT / TIMESTEP)
_CAMERA_TICKS = round(0.1 / TIMESTEP)
"""The camera takes only the ten frames a second that the bridge uses."""
_VERSION = "simulated 1.7.2"
_TEMPERATURE = 35
"""Of every motor, in degrees Celsius: heating is not simulated."""
_SWITCH_INTERVAL = 0.0005
"""Seconds for which rendering can keep the interpreter from the physics."""
_MAX_BACKLOG = 0.1
"""Seconds of physics that are made up for after a stall."""
_LOSSY = Qos(Policy.Reliability.BestEffort)
# Transient local, so as to get what a client wrote before discovery had finished.
_RELIABLE = Qos(Policy.Reliability.Reliable(10**8), Policy.Durability.TransientLocal, Policy.History.KeepLast(16))


class SimulatedT1:
    """Stands in prepare mode from the start. Public methods may be called from any thread, or through a proxy."""

    def __init__(self, episode: Episode, rng: np.random.Generator, domain: int, pose: Array = PREPARE_POSE) -> None:
        self._world = World(episode, pose, rng, (reprojection.WIDTH, reprojection.HEIGHT))
        self._firmware = Firmware(self._world)
        self._referee: JobReferee | None = None
        self._frames: queue.Queue[tuple[float, Snapshot]] = queue.Queue(1)
        self._lock = threading.Lock()
        self._domain, participant = discovery.join(domain)
        self._states = DataWriter(participant, Topic(participant, wire.STATE, wire.LowState), _LOSSY)
        self._remote = DataWriter(participant, Topic(participant, wire.REMOTE, wire.Remote), _LOSSY)
        self._responses = DataWriter(participant, Topic(participant, wire.RESPONSE, wire.Response), _RELIABLE)
        self._requests = DataReader(participant, Topic(participant, wire.REQUEST, wire.Request), _RELIABLE)
        self._commands = DataReader(participant, Topic(participant, wire.COMMAND, wire.LowCmd), _RELIABLE)
        sys.setswitchinterval(_SWITCH_INTERVAL)
        gc.freeze()
        threading.Thread(target=self._run, name="robot", daemon=True).start()

    def intrinsics(self) -> Intrinsics:
        return reprojection.intrinsics_of(self._world.lens)

    def grab(self) -> Frame | None:
        """The head camera's next frame, or ``None`` if none comes soon."""
        try:
            taken_at, snapshot = self._frames.get(timeout=0.2)
        except queue.Empty:
            return None
        return Frame(taken_at, self._world.camera.render(snapshot))

    def track(self) -> Fix:
        """The robot, as perfect motion capture would see it."""
        with self._lock:
            return Fix(time.monotonic(), self._world.pose)

    def use_remote(self, **fields: Any) -> None:
        """Publishes a state of the remote, with everything at rest but ``fields``."""
        self._remote.write(wire.Remote(**fields))

    def start_job(self) -> None:
        """Starts the referee, with the job's frame where the robot stands now."""
        with self._lock:
            self._referee = JobReferee(self._world)

    def end_job(self) -> None:
        """Stops the job's clock. The referee still watches for harm."""
        with self._lock:
            if self._referee is not None:
                self._referee.note_report()

    def verdict(self, status: str, cause: str | None, reason: str) -> JobOutcome | None:
        """The pilot's report held against the truth, if the job was started."""
        with self._lock:
            return self._referee.verdict(status, cause, reason) if self._referee else None

    def has_fallen(self, after: float = 0.0) -> bool:
        """Whether the robot is down, ``after`` seconds from now."""
        time.sleep(after)
        with self._lock:
            return self._world.has_fallen

    def _run(self) -> None:
        due = time.monotonic()
        for tick in itertools.count():
            due = max(due + TIMESTEP, time.monotonic() - _MAX_BACKLOG)
            time.sleep(max(due - time.monotonic(), 0.0))
            with self._lock:
                self._tick(tick)

    def _tick(self, tick: int) -> None:
        # A writer that goes away leaves a sample with no data.
        for command in self._commands.take(16):
            if isinstance(command, wire.LowCmd):
                self._receive(command)
        for request in self._requests.take(16):
            if isinstance(request, wire.Request):
                self._serve(request)
        self._firmware.drive()
        self._world.step()
        state = self._world.sense()
        self._publish(state, self._motor_states(state))
        if tick % _CONTROL_TICKS == 0 and self._referee is not None:
            self._referee.step()
        if tick % _CAMERA_TICKS == 0:
            self._world.expose()
        if (snapshot := self._world.arrived_snapshot()) is not None and self._frames.empty():
            self._frames.put((time.monotonic() - (self._world.time - snapshot.time), snapshot))

    def _receive(self, command: wire.LowCmd) -> None:
        """The ankles' linkages, which PARALLEL commands drive, are not simulated."""
        if command.cmd_type == wire.SERIAL and len(command.motor_cmd) == len(self._world.episode.robot.joints):
            rows = [(motor.q, motor.kp, motor.kd, motor.dq, motor.tau) for motor in command.motor_cmd]
            self._firmware.receive(*np.transpose(rows))

    def _motor_states(self, state: State) -> Any:
        motors = np.zeros(len(state.joint_pos), wire.MOTOR_STATE)
        motors["q"], motors["dq"] = state.joint_pos, state.joint_vel
        motors["tau_est"], motors["temperature"] = self._world.torque, _TEMPERATURE
        return motors

    def _publish(self, state: State, motors: Any) -> None:
        imu = wire.ImuState(state.rpy, state.gyro, -GRAVITY * state.gravity)
        self._states.write(wire.LowState(imu, np.zeros_like(motors), motors))

    def _serve(self, request: wire.Request) -> None:
        if (answer := self._answer(json.loads(request.header)["api_id"], request.body)) is not None:
            self._responses.write(wire.Response(request.uuid, json.dumps({"status": answer[0]}), answer[1]))

    def _answer(self, api: int, body: str) -> tuple[int, str] | None:
        """The status and body of the response, or ``None`` for silence."""
        if api == wire.CHANGE_MODE:
            return 0 if self._firmware.change_mode(json.loads(body)["mode"]) else wire.REFUSED, ""
        if api == wire.GET_MODE:
            return 0, json.dumps({"mode": int(self._firmware.mode)})
        if api == wire.GET_ROBOT_INFO:
            names = dict.fromkeys(("name", "nickname", "model", "edition", "region", "serial_number"), "simulated T1")
            return 0, json.dumps({**names, "version": _VERSION})
        return wire.BAD_REQUEST, ""


class RobotProcess(BaseManager):
    """A process of its own for the robot, so that physics and the bridge do not share a GIL."""

    SimulatedT1: Any


RobotProcess.register("SimulatedT1", SimulatedT1)
