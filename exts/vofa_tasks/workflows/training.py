"""Trains one stage."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from isaaclab.utils.io import dump_yaml
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from vofa_sim2real.core.files import prepare_folder
from vofa_tasks.common.launch import open_env
from vofa_tasks.learning import networks
from vofa_tasks.learning.checkpoint import Checkpoint
from vofa_tasks.learning.runner import Runner


def train(
    task: str,
    env_cfg: Any,
    agent_cfg: Any,
    folder: Path,
    *,
    start: Checkpoint | None = None,
    fine_tune: bool = False,
    iterations: int | None = None,
    launcher_args: dict[str, Any] | None = None,
) -> tuple[Path, bool]:
    """Train into ``folder`` and return the last checkpoint, and whether the run reached its end.

    Args:
        start: A checkpoint to resume, or with ``fine_tune`` to take the networks from.
        iterations: How many to run; by default, what is left of the recipe.
    """
    prepare_folder(folder)
    env_cfg.seed = agent_cfg.seed
    if start is not None and start["stage"] == "controller" and not fine_tune:
        env_cfg.controller = networks.controller_spec(start)
    with open_env(task, env_cfg, launcher_args) as env:
        agent_cfg.device = env.device
        runner = Runner(RslRlVecEnvWrapper(env), agent_cfg.to_dict(), folder)
        if start is not None:
            runner.resume(start, fine_tune)
        dump_yaml(str(folder / "params" / "env.yaml"), env_cfg)
        dump_yaml(str(folder / "params" / "agent.yaml"), agent_cfg)
        left = max(agent_cfg.algorithm.iterations - runner.alg.iteration, 0)
        finished = runner.train(left if iterations is None else iterations)
        return runner.checkpoint_path, finished
