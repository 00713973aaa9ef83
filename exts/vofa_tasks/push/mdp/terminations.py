"""How a pushing episode ends, besides a fall. Each has shape (num_envs,)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from torch import Tensor

from vofa_tasks.common.decisions import on_reset_steps

if TYPE_CHECKING:
    from vofa_tasks.teacher.env import PushEnv


@on_reset_steps
def success(env: PushEnv) -> Tensor:
    return env.goal.judge().finished


@on_reset_steps
def time_out(env: PushEnv) -> Tensor:
    return env.goal.judge().late


@on_reset_steps
def box_tipped(env: PushEnv, tilt: float) -> Tensor:
    return env.box.rot_w[:, 2, 2] < math.cos(tilt)


@on_reset_steps
def hit_obstacle(env: PushEnv) -> Tensor:
    """Judged by geometry, since training leaves the room out of the physics."""
    return env.box.obstacle_gap < 0.0
