"""rsl_rl's runner, with safe checkpoints, an orderly stop and one line of progress."""

from __future__ import annotations

import contextlib
import datetime
import io
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from rsl_rl.runners import OnPolicyRunner
from rsl_rl.utils import check_nan
from tensordict import TensorDict

from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.learner import Learner

_SHOWN = {
    "Episode_Termination/success": "success",
    "Episode_Termination/fall": "falls",
    "Curriculum/force_level": "force level",
}
_PROGRESS_PERIOD_S = 5.0


class Runner(OnPolicyRunner):
    """``train`` takes the place of rsl_rl's ``learn``, whose loop cannot be stopped between iterations.

    Args:
        settings: Plain data that each checkpoint records, so that a resumed run can keep it.
        on_save: Called with each checkpoint's path once it is written.
    """

    alg: Learner

    def __init__(
        self,
        env: Any,
        cfg: dict[str, Any],
        log_dir: Path,
        settings: dict[str, Any] | None = None,
        on_save: Callable[[Path], None] | None = None,
    ) -> None:
        super().__init__(env, cfg, str(log_dir), cfg["device"])
        self.logger.git_status_repos = []
        self._folder, self._settings, self._on_save = log_dir, settings, on_save
        self._stop, self._printed = False, -_PROGRESS_PERIOD_S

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
        """Write ``model_N.pt``, N being the number of iterations done. Only the first rank writes."""
        if self.gpu_global_rank:
            return
        checkpoint: checkpoints.Checkpoint = {**self.alg.save(), "iter": self.alg.iteration, "infos": infos}
        if self._settings is not None:
            checkpoint["record"]["settings"] = self._settings
        checkpoints.save(checkpoint, self.checkpoint_path)
        self.logger.save_model(str(self.checkpoint_path), self.alg.iteration)
        if self._on_save is not None:
            self._on_save(self.checkpoint_path)

    def resume(self, checkpoint: checkpoints.Checkpoint, fine_tune: bool = False) -> None:
        self.alg.load(checkpoint, {"iteration": not fine_tune}, strict=True)

    def train(self, iterations: int) -> bool:
        """Learn, then save. Ctrl-C or SIGTERM ends it after the current iteration, and makes the result False."""
        if self.cfg["init_at_random_ep_len"]:
            lengths = self.env.episode_length_buf
            self.env.episode_length_buf = torch.randint_like(lengths, high=int(self.env.max_episode_length))
        obs = self.env.get_observations()
        self.alg.train_mode()
        if self.is_distributed:
            self.alg.broadcast_parameters()
        self.logger.init_logging_writer()
        first, last, stopped = self.alg.iteration, self.alg.iteration + iterations, False
        with self._catching_signals():
            while self.alg.iteration < last and not stopped:
                obs = self._iterate(obs, first, last)
                stopped = self._any_rank_stopped()
                if self.alg.iteration % self.cfg["save_interval"] == 0 and self.alg.iteration < last and not stopped:
                    self.save()
            self.save()
        if self.logger.writer is not None:
            self.logger.writer.flush()
        self.logger.stop_logging_writer()
        return not stopped

    def _iterate(self, obs: TensorDict, first: int, last: int) -> TensorDict:
        started = time.monotonic()
        with torch.inference_mode():
            for _ in range(self.cfg["num_steps_per_env"]):
                obs, rewards, dones, extras = self.env.step(self.alg.act(obs))
                if self.cfg["check_for_nan"]:
                    check_nan(obs, rewards, dones)
                self.alg.process_env_step(obs, rewards, dones, extras)
                self.logger.process_env_step(rewards, dones, extras)
            collected = time.monotonic()
            self.alg.compute_returns(obs)
        losses = self.alg.update()
        latest = self.logger.ep_extras[-1] if self.logger.ep_extras else {}
        # rsl_rl's logger also prints a page for each iteration.
        with contextlib.redirect_stdout(io.StringIO()):
            self.logger.log(
                it=self.alg.iteration - 1,
                start_it=first,
                total_it=last,
                collect_time=collected - started,
                learn_time=time.monotonic() - collected,
                loss_dict=losses,
                learning_rate=self.alg.learning_rate,
                action_std=self.alg.get_policy().output_std,
                rnd_weight=None,
            )
        due = time.monotonic() - self._printed > _PROGRESS_PERIOD_S or self.alg.iteration == last
        if due and self.logger.tot_time:
            self._print_progress(latest, first, last)
        return obs

    def _print_progress(self, latest: dict[str, Any], first: int, last: int) -> None:
        self._printed, done = time.monotonic(), self.alg.iteration
        seconds_left = (last - done) * self.logger.tot_time / (done - first)
        parts = [
            f"{self.alg.stage} {done}/{last}",
            f"{self.alg.steps / 1e6:.1f}M steps",
            f"{self.logger.tot_timesteps / self.logger.tot_time:,.0f}/s",
            *(f"{label} {float(latest[key]):.2f}" for key, label in _SHOWN.items() if key in latest),
            f"{datetime.timedelta(seconds=round(seconds_left))} left",
        ]
        print("  ".join(parts), flush=True)

    def _any_rank_stopped(self) -> bool:
        """A signal may reach one rank only, or two ranks in different iterations, and all must stop together."""
        stop = torch.tensor([float(self._stop)], device=self.device)
        if self.is_distributed:
            torch.distributed.all_reduce(stop)
        return bool(stop)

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
