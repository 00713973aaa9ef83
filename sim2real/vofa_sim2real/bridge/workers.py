"""Runs the pilot's slow parts in processes of their own, where they share no interpreter lock with the control loop."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

from ..pilot.background import Submit, Worker, WorkerName

_NICENESS = 5
"""How far a worker yields to the control loop, when cores are short."""
_worker: Worker
"""In a worker's process, the one that it serves."""


def outlive_signals_but_not_parent() -> None:
    """For a child process. Ctrl-C is meant for the bridge, which needs its children in order to stop the robot."""
    os.setpgrp()

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(0)

    threading.Thread(target=follow_parent, daemon=True).start()


def _adopt(worker: Worker) -> None:
    global _worker
    _worker = worker
    outlive_signals_but_not_parent()
    # A service manager signals every process of a job.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(_NICENESS)


def _answer(request: Any) -> Any:
    return _worker(request)


class WorkerProcesses:
    """A :data:`background.Host`."""

    def __init__(self) -> None:
        self._pools: list[ProcessPoolExecutor] = []
        self._started: list[Future[int]] = []

    def __call__(self, name: WorkerName, worker: Worker) -> Submit:
        # The workers' matrices are small, and a pool of BLAS threads would spin on the control loop's core.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _adopt, (worker,))
        self._pools.append(pool)
        self._started.append(pool.submit(os.getpid))
        return lambda request: pool.submit(_answer, request)

    def wait_until_ready(self) -> None:
        """Returns once each process has imported what it needs."""
        for started in self._started:
            started.result()

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)
