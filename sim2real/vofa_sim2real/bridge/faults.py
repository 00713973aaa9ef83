"""The ways in which a run is cut short."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any


class Fault(Exception):
    """The robot can no longer be balanced, so it is damped."""


class Interruption(Exception):
    """The task cannot go on but the robot can still balance, so it stops in order and is handed back."""


class ModeError(Exception):
    """The firmware is not in the mode that was asked for."""


def describe(error: BaseException | None) -> str:
    """An unexpected error in one line. That of a TorchScript model ends with its cause, after pages of source."""
    cause = str(error).strip().rpartition("\n")[2]
    return f"{type(error).__name__}: {cause}"


class Crashes:
    """While entered, catches what any thread or SDK callback raises, for the control loop to act on."""

    def __init__(self) -> None:
        self._first: str | None = None

    def __enter__(self) -> Crashes:
        self._previous_hook = threading.excepthook
        threading.excepthook = lambda args: self._note(args.thread.name if args.thread else "unknown", args.exc_value)
        return self

    def __exit__(self, *_: object) -> None:
        threading.excepthook = self._previous_hook

    def _note(self, thread: str, error: BaseException | None) -> None:
        self._first = self._first or f"the {thread} thread failed: {describe(error)}"

    def guard(self, name: str, callback: Callable[[Any], None]) -> Callable[[Any], None]:
        """Wraps a callback of the SDK, which aborts the process if an exception leaves one."""

        def guarded(message: Any) -> None:
            try:
                callback(message)
            except BaseException as error:
                self._note(name, error)

        return guarded

    def check(self) -> None:
        if self._first is not None:
            raise Fault(self._first)
