"""rsl_rl's runner, with safe checkpoints, an orderly stop and one line of progress."""

from __future__ import annotations

import contextlib
import datetime
import io
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from rsl_rl.runners import OnPolicyRunner

from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.learner import Learner

_SHOWN = {
    "Episode_Termination/success": "success",
    "Episode_Termination/fall": "falls",
    "Curriculum/force_level": "force level",
}


class _Stopped(Exception):
    pass


class Runner(OnPolicyRunner):
    alg: Learner

    def __init__(self, env: Any, cfg: dict[str, Any], log_dir: Path) -> None:
        super().__init__(env, cfg, str(log_dir), cfg["device"])
        self.logger.git_status_repos = []
        self._log, self.logger.log = self.logger.log, self._after_iteration
        self._folder, self._stop, self._printed = log_dir, False, 0.0

    def _configure_multi_gpu(self) -> None:
        if not torch.distributed.is_initialized():
            super()._configure_multi_gpu()
            return
        self.gpu_world_size, self.gpu_global_rank = torch.distributed.get_world_size(), torch.distributed.get_rank()
        self.is_distributed = True
        self.cfg["multi_gpu"] = {"global_rank": self.gpu_global_rank, "world_size": self.gpu_world_size}

    @property
    def checkpoint_path(self) -> Path:
        return self._folder / f"model_{self.alg.iteration}.pt"

    def save(self, path: str | None = None, infos: None = None) -> None:
        """Write ``model_N.pt``, N being the number of iterations done."""
        checkpoints.save({**self.alg.save(), "iter": self.alg.iteration, "infos": infos}, self.checkpoint_path)

    def resume(self, checkpoint: checkpoints.Checkpoint, fine_tune: bool = False) -> None:
        self.alg.load(checkpoint, {"iteration": not fine_tune}, strict=True)
        self.current_learning_iteration = self.alg.iteration

    def train(self, iterations: int) -> bool:
        """Learn, then save. Ctrl-C or SIGTERM ends it after the current iteration, and makes the result False."""
        try:
            with self._catching_signals():
                self.learn(iterations, init_at_random_ep_len=self.cfg["init_at_random_ep_len"])
        except _Stopped:
            if self.logger.writer is not None:
                self.save()
                self.logger.writer.flush()
            return False
        return True

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def stop(*_: object) -> None:
            self._stop = True

        previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _after_iteration(self, **report: Any) -> None:
        latest = self.logger.ep_extras[-1] if self.logger.ep_extras else {}
        with contextlib.redirect_stdout(io.StringIO()):
            self._log(**report)
        left = report["total_it"] - report["it"] - 1
        if self.logger.writer is not None and (time.monotonic() - self._printed > 10.0 or left == 0):
            self._printed = time.monotonic()
            pace = self.logger.tot_time / (report["it"] + 1 - report["start_it"])
            rates = [f"{label} {float(latest[key]):.2f}" for key, label in _SHOWN.items() if key in latest]
            parts = [
                f"{self.alg.stage} {self.alg.iteration}/{report['total_it']}",
                f"{self.alg.steps / 1e6:.1f}M steps",
                f"{self.logger.tot_timesteps / self.logger.tot_time:,.0f}/s",
                *rates,
                f"{datetime.timedelta(seconds=round(left * pace))} left",
            ]
            print("  ".join(parts), flush=True)
        if self._stop:
            raise _Stopped
