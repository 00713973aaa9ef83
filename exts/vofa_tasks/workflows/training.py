"""Trains one stage, on every core."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from isaaclab.utils.io import dump_yaml
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.files import prepare_folder
from vofa_tasks.common.launch import open_env, resolve
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.machine import available_cores, launcher_args
from vofa_tasks.learning.runner import Runner
from vofa_tasks.learning.student import StudentSpec
from vofa_tasks.physics.presets import backend_name
from vofa_tasks.viewing.training import TrainingVideos, VideoSchedule
from vofa_tasks.workflows import ranks
from vofa_tasks.workflows.settings import LENGTH, NUM_ENVS, SEED, Settings

_RANK_SEED_STRIDE = 1_000_003
"""Far apart, so that no rank of one seed repeats a rank of the next."""


@dataclass(frozen=True)
class Run:
    """All that it takes to build a run's configs, in this process or another."""

    settings: Settings
    inputs: dict[str, str] = field(default_factory=dict)
    """The task's ``controller``, ``teacher`` and ``scenario``, where they are not the default."""
    start: str | None = None
    """A checkpoint to resume."""
    from_weights: bool = False
    """Take only the networks of ``start``, and begin the schedules again."""
    device: str | None = None
    video: VideoSchedule | None = None

    def configs(self) -> tuple[Any, Any]:
        env_cfg, agent_cfg = resolve(self.settings.task, self.settings.tokens)
        for name, value in self.inputs.items():
            setattr(env_cfg, name, value)
        if self.settings.fine_tuning:
            agent_cfg.algorithm.for_fine_tuning()
            if hasattr(env_cfg.curriculum, "phases"):
                # The networks have been through the earlier phases, and the critic knows the last one's rewards.
                env_cfg.curriculum.phases = None
        return env_cfg, agent_cfg


def train(
    run: Run, folder: Path, iterations: int | None = None, on_save: Callable[[Path], None] | None = None
) -> tuple[Path, bool]:
    """Train into ``folder`` and return the last checkpoint, and whether the run reached its end.

    Args:
        iterations: How many to run; by default, what is left of the recipe.
        on_save: Called with each checkpoint's path once it is written.
    """
    prepare_folder(folder)
    env_cfg, agent_cfg = run.configs()
    if iterations is None:
        resumed = checkpoints.load(run.start).get("training", {}) if run.start and not run.from_weights else {}
        iterations = max(agent_cfg.algorithm.iterations - resumed.get("iteration", 0), 0)
    count = 1
    if backend_name(env_cfg.sim.physics) == "mujoco_cpu":
        cores, num_envs = available_cores() // (env_cfg.sim.physics.solver_cfg.threads or 1), env_cfg.scene.num_envs
        count = ranks.choose_count(cores, num_envs, iterations * agent_cfg.num_steps_per_env * num_envs)
    work = functools.partial(_train_rank, run, folder, iterations)
    with ranks.started(count, work) as first:
        return work(first, on_save)


def _train_rank(
    run: Run, folder: Path, iterations: int, rank: ranks.Rank, on_save: Callable[[Path], None] | None = None
) -> tuple[Path, bool]:
    env_cfg, agent_cfg = run.configs()
    sizes = {SEED: agent_cfg.seed, NUM_ENVS: env_cfg.scene.num_envs, LENGTH: agent_cfg.algorithm.iterations}
    env_cfg.seed = (agent_cfg.seed + rank.index * _RANK_SEED_STRIDE) % 2**31
    if rank.count > 1:
        env_cfg.scene.num_envs //= rank.count
        solver = env_cfg.sim.physics.solver_cfg
        solver.threads = solver.threads or max(available_cores() // rank.count, 1)
        print(f"Training in {rank.count} processes, each with:", flush=True)
    start = checkpoints.load(run.start) if run.start else None
    if start is not None:
        transferring = run.from_weights and not run.settings.fine_tuning
        (env_cfg.inherit if transferring else env_cfg.adopt)(start)
        sized = any(name.startswith("agent.algorithm.network") for name in run.settings.overrides)
        if start["stage"] == "student" and not (sized or transferring):
            # A checkpoint of format 1, or from Isaac Lab's own trainer, records no overrides but has its sizes.
            agent_cfg.algorithm.network = StudentSpec(**start["policy"]["student"]["spec"])
    with open_env(run.settings.task, env_cfg, launcher_args(run.device)) as env:
        _require_parents_inputs(env)
        with rank.joined():
            agent_cfg.device = env.device
            settings = asdict(run.settings.updated(sizes))
            videos = None
            if run.video and rank.index == 0:
                done = 0 if start is None or run.from_weights else start.get("training", {}).get("iteration", 0)
                videos = TrainingVideos(env, folder / "videos" / "train", run.video, done * agent_cfg.num_steps_per_env)
            runner = Runner(RslRlVecEnvWrapper(videos or env), agent_cfg.to_dict(), folder, settings, on_save)
            if start is not None:
                runner.resume(start, run.from_weights)
            if rank.index == 0:
                dump_yaml(str(folder / "params" / "env.yaml"), env_cfg)
                dump_yaml(str(folder / "params" / "agent.yaml"), agent_cfg)
            finished = runner.train(iterations)
            if videos:
                videos.flush()
            return runner.checkpoint_path, finished


def _require_parents_inputs(env: Any) -> None:
    """An earlier stage that the learner calls reads the observation group that bears its name."""
    for name, parent in env.parents.items():
        if name in env.observation_manager.active_terms and env.layout(name) != parent["record"]["layout"]:
            raise UserError(
                f"This {name} takes the inputs {parent['record']['layout']}, but the task gives it {env.layout(name)}; "
                f"train a task of your own whose observation group '{name}' is the one that it was trained with."
            )
