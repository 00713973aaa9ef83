"""Training on several cores: a process for each, joined by torch.distributed over gloo on loopback."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from pathlib import Path

import psutil
import torch

from vofa_sim2real.core.errors import UserError
from vofa_tasks.learning.machine import one_torch_thread

MIN_ENVS = 32
"""With fewer for a rank, nearly all of its step is Python's overhead."""
MIN_STEPS = 200_000
"""A shorter run would be over before more processes had made up for their start-up."""
MEMORY_BYTES = 2 * 2**30
"""What one more rank may need."""
_READY = "ready"


def choose_count(cores: int, num_envs: int, steps: int) -> int:
    """How many ranks should share ``num_envs`` environments for a run of ``steps`` steps in all."""
    if steps < MIN_STEPS:
        return 1
    return max(1, min(cores, num_envs // MIN_ENVS, psutil.virtual_memory().available // MEMORY_BYTES))


@dataclass
class Rank:
    """One process's place in the group. Rank 0 is the user's own process, and has a pipe to each of the others."""

    index: int = 0
    count: int = 1
    store: str = ""
    pipes: list[Connection] = field(default_factory=list)

    @contextlib.contextmanager
    def joined(self) -> Iterator[None]:
        """Wait for every rank to get here, and form the process group."""
        if self.count == 1:
            yield
            return
        for pipe in self.pipes:
            if self.index:
                pipe.send(_READY)
            else:
                _raise_failure(pipe)
        os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
        torch.distributed.init_process_group("gloo", self.store, rank=self.index, world_size=self.count)
        try:
            with one_torch_thread():
                yield
        except RuntimeError:
            # When another rank fails, all that gloo says here is that a connection has closed.
            for pipe in self.pipes if self.index == 0 and wait(self.pipes, timeout=2.0) else ():
                if pipe.poll():
                    _raise_failure(pipe)
            raise
        finally:
            if self.index == 0:
                torch.distributed.destroy_process_group()


def _raise_failure(pipe: Connection) -> None:
    try:
        message = pipe.recv()
    except (EOFError, ConnectionError):
        message = "It was killed, perhaps for lack of memory."
    if message != _READY:
        raise UserError(f"Another of the training's processes failed; its checkpoints so far are whole.\n{message}")


@contextlib.contextmanager
def started(count: int, work: Callable[[Rank], object]) -> Iterator[Rank]:
    """Start ``work``, which must be picklable, as ranks 1 and up. Yields rank 0, and ends the others on leaving."""
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as processes:
        first = Rank(0, count, Path(folder, "store").as_uri())
        for index in range(1, count):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(work, Rank(index, count, first.store, [theirs])))
            # Ctrl-C reaches every process of a terminal. The others inherit this, and leave it to rank 0.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                process.start()
            finally:
                signal.signal(signal.SIGINT, handler)
            theirs.close()
            first.pipes.append(processes.enter_context(ours))
            processes.callback(process.join)
            processes.callback(process.kill)
        yield first


def _serve(work: Callable[[Rank], object], rank: Rank) -> None:
    (pipe,) = rank.pipes

    def exit_with_rank_0() -> None:
        pipe.poll(None)
        os._exit(1)

    threading.Thread(target=exit_with_rank_0, daemon=True).start()
    torch.set_num_threads(1)
    try:
        # Rank 0 speaks for all.
        with Path(os.devnull).open("w") as null, contextlib.redirect_stdout(null), contextlib.redirect_stderr(null):
            work(rank)
    except Exception as error:
        with contextlib.suppress(ConnectionError):
            pipe.send(str(error) if isinstance(error, UserError) else traceback.format_exc())
