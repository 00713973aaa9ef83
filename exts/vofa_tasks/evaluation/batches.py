"""Runs episodes side by side, so that each one's result depends on its seed and index alone."""

from __future__ import annotations

from typing import Any

import torch
from isaaclab.managers import EventTermCfg
from torch import Tensor

from vofa_sim2real.core.episode import episode_rng
from vofa_tasks.evaluation.motion import MotionMeter
from vofa_tasks.physics.presets import is_physx

BATCH = 1008
"""The most episodes that run side by side."""
_ROWS = 16
"""Matrix products round the rows beyond a multiple of this in another way, and a walking robot amplifies that."""


def padded(count: int) -> int:
    """How many environments ``count`` episodes take."""
    return count + -count % _ROWS


def batch_seed(seed: int, cell: str, first: int) -> int:
    return int(episode_rng(seed, f"{cell} noise", first).integers(2**31))


def _reseed(env: Any, env_ids: object, offset: int) -> None:
    torch.manual_seed(env.cfg.seed * 1000 + offset)


def without_resets(cfg: Any, count: int, seed: int) -> Any:
    """Give each environment one episode, at the origin, so that none depends on another or on how many there are."""
    cfg.scene.num_envs, cfg.seed = padded(count), seed
    # PhysX has one world for all, whose broad phase would pair every shape with those of every other environment.
    if not is_physx(cfg.sim.physics):
        cfg.scene.env_spacing = 0.0
    cfg.terminations, cfg.rewards, cfg.curriculum = {}, {}, None
    # Isaac Lab's events draw a row for each environment from one stream, so each starts from a seed of its own.
    for offset, name in enumerate(list(vars(cfg.events))):
        event = vars(cfg.events).pop(name)
        if event is not None and event.mode != "interval":
            setattr(cfg.events, f"seed_{name}", EventTermCfg(func=_reseed, mode=event.mode, params={"offset": offset}))
        setattr(cfg.events, name, event)
    MotionMeter.configure(cfg, cfg.robot_spec(cfg.controller_spec(cfg.parents())))
    return cfg


def step_only(env: Any, running: Tensor) -> None:
    """Spare the solver the episodes that are over, where it can."""
    solver: Any = getattr(env.sim.physics_manager, "_solver", None)
    if hasattr(solver, "active"):
        solver.active[:] = running.numpy()
