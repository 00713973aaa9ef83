"""The pilot's slow parts, which its caller may run beside the control loop."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from typing import Any, Literal

WorkerName = Literal["sensing", "planning"]
Worker = Callable[[Any], Any]
"""Answers requests, one at a time and in order. It may keep state. It, its requests and its results can be pickled."""
Submit = Callable[[Any], "Future[Any]"]
Host = Callable[[WorkerName, Worker], Submit]
"""Gives a worker a place to run, such as a process of its own, and returns the call that sends it a request."""


def in_loop(name: WorkerName, worker: Worker) -> Submit:
    """The default :data:`Host`: the control loop waits for each answer."""

    def submit(request: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(worker(request))
        return future

    return submit


class Background:
    """At most one request to each worker. Results are taken between steps, so the step of each fixes a whole run."""

    def __init__(self, host: Host, workers: Mapping[WorkerName, Worker]) -> None:
        self._submit = {name: host(name, worker) for name, worker in workers.items()}
        self._running: dict[WorkerName, Future[Any]] = {}

    def is_busy(self, name: WorkerName) -> bool:
        return name in self._running

    def start(self, name: WorkerName, request: Any) -> None:
        self._running[name] = self._submit[name](request)

    def collect(self, names: Collection[WorkerName] | None = None) -> dict[WorkerName, Any]:
        """The results of the requests that have been answered, or of exactly those in ``names``."""
        if names is None:
            names = [name for name, future in self._running.items() if future.done()]
        elif idle := [name for name in names if name not in self._running]:
            raise ValueError(f"{idle[0]} cannot have finished, as it is not running. Replay every step, in order.")
        return {name: self._running.pop(name).result() for name in names}
