"""The operator's requests, from the keyboard, the robot's remote and signals."""

from __future__ import annotations

import contextlib
import enum
import os
import select
import signal
import termios
import threading
import tty
from typing import Any

import numpy as np


class Request(enum.Enum):
    TAKE_OVER = enum.auto()
    START = enum.auto()
    STOP = enum.auto()
    DAMP = enum.auto()


_KEYS = {"x": Request.TAKE_OVER, "r": Request.START, " ": Request.STOP, "k": Request.DAMP}
_BUTTONS = {"x": Request.TAKE_OVER, "a": Request.START, "b": Request.STOP, "back": Request.DAMP}
_STEERING = {"w": (0, 1), "s": (0, -1), "a": (1, 1), "d": (1, -1), "q": (2, 1), "e": (2, -1)}
_STEERING_STEP = 0.1
_TOP_SPEED = np.array([0.5, 0.3, 0.6])
"""Forward and sideways in m/s, and turning in rad/s."""
_DEAD_ZONE = 0.1
_REMOTE_REMOVED = 0x606
_STDIN = 0


class Controls:
    """While entered, listens to signals and, if there is one, to the terminal."""

    def __init__(self) -> None:
        self.stop_requested = False
        self.damping_requested = False
        self.velocity = np.zeros(3)
        self.has_keyboard = False
        self._pending: set[Request] = set()
        self._buttons_down: set[str] = set()
        self._sticks = np.zeros(3)
        self._closing = threading.Event()
        self._exit = contextlib.ExitStack()

    def __enter__(self) -> Controls:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGTSTP, signal.SIGHUP):
            self._exit.callback(signal.signal, number, signal.signal(number, self._on_signal))
        # A background job that touched its terminal would be suspended.
        with contextlib.suppress(OSError):
            self.has_keyboard = os.tcgetpgrp(_STDIN) == os.getpgrp()
        if self.has_keyboard:
            self._terminal = termios.tcgetattr(_STDIN)
            tty.setcbreak(_STDIN)
            threading.Thread(target=self._read_keys, name="keyboard", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self.has_keyboard:
            with contextlib.suppress(termios.error):
                termios.tcsetattr(_STDIN, termios.TCSANOW, self._terminal)
        self._exit.close()

    def request(self, request: Request) -> None:
        """Safe on any thread and in a signal handler. No number of stops adds up to damping."""
        if request is Request.DAMP:
            self.damping_requested = self.stop_requested = True
        elif request is Request.STOP:
            self.stop_requested = True
        else:
            self._pending.add(request)

    def take(self, request: Request) -> bool:
        """Whether the request was made since it was last taken or forgotten."""
        if request not in self._pending:
            return False
        self._pending.discard(request)
        return True

    def forget(self) -> None:
        """Drops what was asked too early, which must not move the robot later."""
        self._pending.clear()
        self.velocity = np.zeros(3)

    def _on_signal(self, *_: object) -> None:
        self.request(Request.STOP)

    def _read_keys(self) -> None:
        while not self._closing.is_set():
            if not select.select([_STDIN], [], [], 0.1)[0]:
                continue
            try:
                keys = os.read(_STDIN, 64)
            except OSError:
                keys = b""
            if not keys:
                self.stop_requested = True
                return
            # Arrow and function keys send an escape and then ordinary letters.
            for key in keys.partition(b"\x1b")[0].decode(errors="ignore").lower():
                self.on_key(key)

    def on_key(self, key: str) -> None:
        if key in _KEYS:
            self.request(_KEYS[key])
        elif key in _STEERING:
            axis, sign = _STEERING[key]
            self.velocity = np.clip(self.velocity + sign * _STEERING_STEP * np.eye(3)[axis], -_TOP_SPEED, _TOP_SPEED)
        elif key == "0":
            self.velocity = np.zeros(3)

    def on_remote(self, remote: Any) -> None:
        """Takes the SDK's ``RemoteControllerState``."""
        if remote.event == _REMOTE_REMOVED:
            self.stop_requested = True
            return
        down = {button for button in _BUTTONS if getattr(remote, button)}
        for button in down - self._buttons_down:
            # Chords with a trigger belong to the firmware, but a stop is never ignored.
            if _BUTTONS[button] in (Request.STOP, Request.DAMP) or not (remote.lt or remote.rt):
                self.request(_BUTTONS[button])
        self._buttons_down = down
        sticks = -np.clip([remote.ly, remote.lx, remote.rx], -1.0, 1.0)
        sticks = np.where(np.abs(sticks) > _DEAD_ZONE, sticks, 0.0)
        # Sticks at rest leave the keyboard's command alone.
        if sticks.any() or self._sticks.any():
            self.velocity = sticks * _TOP_SPEED
        self._sticks = sticks
