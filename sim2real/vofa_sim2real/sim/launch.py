"""``vofa-robot sim``: starts a simulated T1, runs the bridge on it and plays the operator."""

from __future__ import annotations

import logging
import multiprocessing
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any

import numpy as np

from ..bridge import recording
from ..bridge.app import Settings, open_bridge
from ..bridge.camera import Frame
from ..bridge.controls import Controls, Request
from ..bridge.pose import Fix
from ..bridge.session import Phase
from ..bridge.tasks import Push
from ..bridge.workers import outlive_signals_but_not_parent
from ..core.bundle import Bundle
from ..core.episode import Episode
from .robot import RobotProcess

log = logging.getLogger(__name__)

_STANDING_TIME = 1.5
_PATIENCE = 10.0
"""Seconds for which the operator lets the robot stand before the start, and waits for it to be handed back."""
_SETTLING_TIME = 2.0
_TRACKING_INTERVAL = 0.01


class _Camera:
    mount = None

    def __init__(self, robot: Any) -> None:
        self._robot = robot
        self.intrinsics = robot.intrinsics()

    def grab(self) -> Frame | None:
        return self._robot.grab()

    def close(self) -> None:
        """The camera goes with the robot."""


class _Tracker:
    box = None
    """The referee checks the boxes."""

    def __init__(self, robot: Any) -> None:
        self.robot: Fix | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, args=(robot,), name="tracker", daemon=True)
        self._thread.start()

    def _follow(self, robot: Any) -> None:
        while not self._closing.wait(_TRACKING_INTERVAL):
            self.robot = robot.track()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1.0)


def _later(seconds: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


def _operate(phase: Phase, controls: Controls, robot: Any) -> None:
    if phase == "wait":
        controls.request(Request.TAKE_OVER)
    elif phase == "stand":
        _later(_STANDING_TIME, lambda: controls.request(Request.START))
    elif phase == "run":
        robot.start_job()
    elif phase == "hold":
        _later(0.0, robot.end_job)
        _later(_PATIENCE, lambda: controls.request(Request.DAMP))


def simulate(bundle: Bundle, settings: Settings, episode: Episode, rng: np.random.Generator) -> bool:
    """Returns whether the job was confirmed and truly done, and the robot was then handed back on its feet."""
    with ExitStack() as stack:
        process = RobotProcess(ctx=multiprocessing.get_context("spawn"))
        process.start(outlive_signals_but_not_parent)
        robot = stack.enter_context(process).SimulatedT1(episode, rng, settings.network.domain)
        tracker = stack.enter_context(closing(_Tracker(robot))) if settings.pose == "mocap" else None
        bridge = stack.enter_context(open_bridge(bundle, settings, lambda: _Camera(robot), tracker))
        ending = bridge.run(lambda phase: _operate(phase, bridge.monitor.controls, robot))
        has_fallen = ending.left_in == "prepare" and robot.has_fallen(after=_SETTLING_TIME)
        assert isinstance(bridge.task, Push)
        pilot = bridge.task.pilot
        outcome = robot.verdict(pilot.status, pilot.cause, pilot.reason)
        if outcome is None:
            return False
        bridge.monitor.recorder.write(recording.TRUTH, asdict(outcome))
        log.info(
            "In truth: %s (%s) after %.1f s, with the box %.2f m from its goal.",
            outcome.result.replace("_", " "),
            outcome.cause,
            outcome.time,
            outcome.distance,
        )
        if has_fallen:
            log.error("The robot fell after it was handed back.")
        return outcome.result == "success" and ending.arrived and ending.problem is None
