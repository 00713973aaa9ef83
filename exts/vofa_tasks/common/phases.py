"""The earlier phases of a recipe, which ask less of a robot than its last does."""

from __future__ import annotations

from bisect import bisect
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


def _fields(node: Any, path: list[str]) -> dict[str, Any]:
    """The fields of the config or dictionary at ``path``; none if a term on the way has been left out."""
    fields = node if isinstance(node, dict) else getattr(node, "__dict__", {})
    return _fields(fields.get(path[0]), path[1:]) if path else fields


def follow_phases(
    env: VofaEnv, env_ids: torch.Tensor | slice, ends: tuple[float, ...], factors: dict[str, tuple[float, ...]]
) -> None:
    """Scale settings by their factor for the present phase. The last phase uses them as they are configured.

    Args:
        ends: The learner's ``recipe_position`` at which each earlier phase ends.
        factors: For each setting, such as ``rewards.tilt.weight``, one factor for each earlier phase.
    """
    phase = bisect(ends, env.recipe_position)
    live = {"rewards": env.reward_manager.cfg, "commands": env.command_manager.cfg, "events": env.event_manager.cfg}
    for setting, earlier in factors.items():
        *path, name = setting.split(".")
        if name in (configured := _fields(env.cfg, path)):
            _fields(live, path)[name] = configured[name] * (*earlier, 1.0)[phase]
