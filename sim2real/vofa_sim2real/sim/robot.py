"""A T1 that runs in real time and serves the robot's own DDS topics and RPCs."""

from __future__ import annotations

import gc
import itertools
import json
import multiprocessing
import os
import queue
import threading
import time
from multiprocessing.managers import BaseManager
from typing import Any

import numpy as np
from cyclonedds.core import Policy, Qos
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from ..bridge.depth import Frame, Intrinsics
from ..bridge.pose import Fix
from ..core import t1
from ..core.episode import GRAVITY, Episode
from ..core.geometry import Array, Pose
from ..core.mjcf import TIMESTEP
from ..core.state import State
from . import discovery, wire
from .firmware import PREPARE_POSE, Firmware
from .referee import Outcome, Referee
from .world import DEPTH_HEIGHT, DEPTH_WIDTH, World

_CONTROL_TICKS = round(t1.CONTROL_DT / TIMESTEP)
_CAMERA_TICKS = round(1 / 30 / TIMESTEP)
_MAX_BACKLOG = 0.1
"""Seconds of physics that are made up for after a stall."""
_LOSSY = Qos(Policy.Reliability.BestEffort)
# Transient local, so as to get what a client wrote before discovery had finished.
_RELIABLE = Qos(Policy.Reliability.Reliable(10**8), Policy.Durability.TransientLocal, Policy.History.KeepLast(16))


class SimulatedT1:
    """Stands in prepare mode from the start. Public methods may be called from any thread, or through a proxy."""

    def __init__(self, episode: Episode, rng: np.random.Generator, domain: int, pose: Array = PREPARE_POSE) -> None:
        self._world = World(episode, pose, rng)
        self._firmware = Firmware(self._world)
        self._referee: Referee | None = None
        self._frames: queue.Queue[Frame] = queue.Queue(1)
        self._lock = threading.Lock()
        self._domain, participant = discovery.join(domain)
        self._states = DataWriter(participant, Topic(participant, wire.STATE, wire.LowState), _LOSSY)
        self._odometer = DataWriter(participant, Topic(participant, wire.ODOMETER, wire.Odometer), _LOSSY)
        self._remote = DataWriter(participant, Topic(participant, wire.REMOTE, wire.Remote), _LOSSY)
        self._responses = DataWriter(participant, Topic(participant, wire.RESPONSE, wire.Response), _RELIABLE)
        self._requests = DataReader(participant, Topic(participant, wire.REQUEST, wire.Request), _RELIABLE)
        self._commands = DataReader(participant, Topic(participant, wire.COMMAND, wire.LowCmd), _RELIABLE)
        gc.freeze()
        threading.Thread(target=self._run, name="robot", daemon=True).start()

    def intrinsics(self) -> Intrinsics:
        return Intrinsics(DEPTH_WIDTH, DEPTH_HEIGHT, *self._world.lens.focal_lengths(DEPTH_WIDTH, DEPTH_HEIGHT))

    def grab(self) -> Frame | None:
        """The head camera's next frame, or ``None`` if none comes soon."""
        try:
            return self._frames.get(timeout=0.2)
        except queue.Empty:
            return None

    def track(self) -> tuple[Fix, Fix]:
        """The robot and the box, as perfect motion capture would see them."""
        with self._lock:
            box, now = self._world.box, time.monotonic()
            x, y, _ = box.xpos.tolist()
            return Fix(now, self._world.pose), Fix(now, Pose(x, y, 0.0), float(box.xmat[8]))

    def use_remote(self, **fields: Any) -> None:
        """Publishes a state of the remote, with everything at rest but ``fields``."""
        self._remote.write(wire.Remote(**fields))

    def start_episode(self) -> None:
        """Starts the referee, with the goals measured from where the robot stands now."""
        with self._lock:
            self._referee = Referee(self._world)

    def verdict(self) -> Outcome | None:
        """How the episode went, if it was started."""
        with self._lock:
            return self._referee.verdict() if self._referee else None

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
        self._publish(self._world.sense())
        if tick % _CONTROL_TICKS == 0:
            self._odometer.write(wire.Odometer(*self._world.pose))
            if self._referee is not None:
                self._referee.step()
        if tick % _CAMERA_TICKS == 0:
            self._world.expose()
        if (depth := self._world.arrived_frame()) is not None and self._frames.empty():
            self._frames.put(Frame(time.monotonic(), depth))

    def _receive(self, command: wire.LowCmd) -> None:
        self._firmware.receive(command)

    def _publish(self, state: State) -> None:
        motors = np.zeros(len(state.joint_pos), wire.MOTOR_STATE)
        motors["q"], motors["dq"] = state.joint_pos, state.joint_vel
        imu = wire.ImuState(state.rpy, state.gyro, -GRAVITY * state.gravity)
        self._states.write(wire.LowState(imu, np.zeros_like(motors), motors))

    def _serve(self, request: wire.Request) -> None:
        if (answer := self._answer(json.loads(request.header)["api_id"], request.body)) is not None:
            self._responses.write(wire.Response(request.uuid, json.dumps({"status": answer[0]}), answer[1]))

    def _answer(self, api: int, body: str) -> tuple[int, str] | None:
        """The status and body of the response, or ``None`` for silence."""
        if api == wire.CHANGE_MODE:
            return self._firmware.change_mode(json.loads(body)["mode"]), ""
        if api == wire.GET_MODE:
            return 0, json.dumps({"mode": int(self._firmware.mode)})
        return wire.BAD_REQUEST, ""


class RobotProcess(BaseManager):
    """A process of its own for the robot, so that physics and the bridge do not share a GIL."""

    SimulatedT1: Any


RobotProcess.register("SimulatedT1", SimulatedT1)


def outlive_signals_but_not_parent() -> None:
    """For the robot's process: Ctrl-C is meant for the bridge, which needs the robot in order to stop it."""
    os.setsid()

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(0)

    threading.Thread(target=follow_parent, daemon=True).start()
