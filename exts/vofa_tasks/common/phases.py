"""The later phases of a recipe, which ask more of a robot that has mastered the earlier ones."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


def begin_phase(
    env: VofaEnv,
    env_ids: torch.Tensor | slice,
    after: float,
    weights: dict[str, float],
    commands: dict[str, dict[str, float]] | None = None,
) -> None:
    """Once the learner's progress has reached ``after``, give rewards these weights and commands these settings."""
    if env.progress < after:
        return
    for name in weights.keys() & env.reward_manager.active_terms:
        env.reward_manager.get_term_cfg(name).weight = weights[name]
    for name, settings in (commands or {}).items():
        vars(env.command_manager.get_term(name).cfg).update(settings)
