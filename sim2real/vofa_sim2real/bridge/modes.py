"""The firmware's mode and version, through the SDK's RPCs. Calls block, so they belong off the control loop."""

from __future__ import annotations

import enum
import json
import re
import time
from collections.abc import Callable
from types import ModuleType
from typing import TypeVar

from ..core.errors import UserError
from .faults import ModeError
from .link import DISCOVERY_TIME

VENDOR_MINIMUM = (1, 7, 2)
"""The oldest firmware that Booster's own deployment tools accept."""
_CHANGE_TIME, _ATTEMPTS = 2.0, 3
"""A change of mode is given up only when it has had both this many seconds and this many attempts."""
_POLL_INTERVAL, _BUSY_PAUSE = 0.1, 0.3
"""Seconds between requests, and after one that the firmware found too frequent."""
_MATCH_TIMEOUT_MS, _REPLY_TIMEOUT_MS = 100, 500
_NO_ANSWER, _TOO_FREQUENT = 100, 429
_T = TypeVar("_T")


class Mode(enum.IntEnum):
    DAMPING = 0
    PREPARE = 1
    WALKING = 2
    CUSTOM = 3


def mode_name(mode: int) -> str:
    return next((known.name.lower() for known in Mode if known == mode), f"number {mode}")


def version_warning(version: str | None) -> str | None:
    """What the operator should know about this firmware, if anything."""
    minimum = ".".join(map(str, VENDOR_MINIMUM))
    if (numbers := re.search(r"\d+(\.\d+)+", version or "")) is None:
        return f"The robot does not give its firmware's version. Booster's own tools need {minimum} or later."
    if tuple(map(int, numbers[0].split("."))) < VENDOR_MINIMUM:
        return f"The robot's firmware is {version}. Booster's own tools need {minimum} or later."
    return None


class Modes:
    """No request blocks for much over a second."""

    def __init__(self, sdk: ModuleType) -> None:
        self._change_mode = sdk.LocoApiId.kChangeMode
        self._client = sdk.B1LocoClient()
        self._client.Init()
        self._quiet_until = 0.0

    def _ask(self, request: Callable[[], _T]) -> _T | None:
        time.sleep(max(self._quiet_until - time.monotonic(), 0.0))
        # With no service to send it to, a request waits 5 s, whatever its own timeout.
        if not self._client.WaitForService(_MATCH_TIMEOUT_MS):
            return None
        try:
            return request()
        except RuntimeError as error:
            if str(error).endswith(str(_TOO_FREQUENT)):
                self._quiet_until = time.monotonic() + _BUSY_PAUSE
            return None

    def version(self) -> str | None:
        answers = (self._ask(lambda: self._client.GetRobotInfo().version) for _ in range(_ATTEMPTS))
        return next((answer for answer in answers if answer is not None), None)

    def current(self) -> int | None:
        """The firmware's mode, or ``None`` if it does not answer, or answers with its error value."""
        mode = self._ask(lambda: int(self._client.GetMode().mode))
        return None if mode is None or mode < 0 else mode

    def wait_for_current(self) -> int:
        """The firmware's mode, asking again as the first request is often lost."""
        deadline = time.monotonic() + DISCOVERY_TIME
        while (mode := self.current()) is None:
            if time.monotonic() > deadline:
                raise UserError("The robot does not say which mode it is in. Check that its motion service is running.")
            time.sleep(_POLL_INTERVAL)
        return mode

    def _request(self, wanted: Mode) -> int:
        body = json.dumps({"mode": int(wanted)})
        status = self._ask(lambda: self._client.SendApiRequest(self._change_mode, body, _REPLY_TIMEOUT_MS))
        if status == _TOO_FREQUENT:
            self._quiet_until = time.monotonic() + _BUSY_PAUSE
        return _NO_ANSWER if status is None else status

    def change(self, wanted: Mode) -> None:
        """Asks for a mode and reads it back. Raises :class:`ModeError` unless the firmware is then in it."""
        name, deadline = mode_name(wanted), time.monotonic() + _CHANGE_TIME
        status, attempts = _NO_ANSWER, 0
        while attempts < _ATTEMPTS or time.monotonic() < deadline:
            attempts += 1
            if status != 0:
                status = self._request(wanted)
            if status == _TOO_FREQUENT:
                continue
            if self.current() == wanted:
                return
            if status not in (0, _NO_ANSWER):
                raise ModeError(f"the firmware refused {name} mode (status {status})")
            time.sleep(_POLL_INTERVAL)
        if status == _TOO_FREQUENT:
            raise ModeError(f"the firmware stayed too busy for {name} mode (status {status})")
        if status == _NO_ANSWER:
            raise ModeError(f"the firmware did not answer the request for {name} mode")
        raise ModeError(f"the firmware accepted {name} mode but did not enter it")

    def enter_damping(self) -> None:
        """Changes to damping mode, unless the firmware has the robot: it would drop one that is standing safely."""
        if self.current() in (Mode.CUSTOM, None):
            self.change(Mode.DAMPING)
