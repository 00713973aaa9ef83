"""The pilot's slow calls, which its caller may run beside the control loop."""

from __future__ import annotations

from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Any, Literal

Work = Literal["sensing", "planning"]
Submit = Callable[[Work, Callable[[], Any]], "Future[Any]"]
"""Starts a call. Sensing keeps state, so it needs a thread. Planning can be pickled, and is best given a process."""


def run_now(name: Work, call: Callable[[], Any]) -> Future[Any]:
    """The default :data:`Submit`, which waits for the call."""
    future: Future[Any] = Future()
    future.set_result(call())
    return future


class Background:
    """At most one call of each kind. Results are taken between steps, so the step at which each came fixes a run."""

    def __init__(self, submit: Submit) -> None:
        self._submit = submit
        self._running: dict[Work, Future[Any]] = {}

    def is_busy(self, name: Work) -> bool:
        return name in self._running

    def start(self, name: Work, call: Callable[[], Any]) -> None:
        self._running[name] = self._submit(name, call)

    def collect(self, names: Collection[Work] | None = None) -> dict[Work, Any]:
        """The results of the calls that have finished, or of exactly those in ``names``."""
        if names is None:
            names = [name for name, future in self._running.items() if future.done()]
        elif idle := [name for name in names if name not in self._running]:
            raise ValueError(f"{idle[0]} cannot have finished, as it is not running. Replay every step, in order.")
        return {name: self._running.pop(name).result() for name in names}
