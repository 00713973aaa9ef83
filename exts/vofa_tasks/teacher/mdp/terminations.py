"""How a pushing episode ends, besides a fall. Each has shape (num_envs,)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from torch import Tensor

if TYPE_CHECKING:
    from vofa_tasks.teacher.env import PushEnv


def success(env: PushEnv) -> Tensor:
    return env.goal.judge().finished & env.may_reset


def time_out(env: PushEnv) -> Tensor:
    return env.goal.judge().late & env.may_reset


def box_tipped(env: PushEnv, tilt: float) -> Tensor:
    return (env.box.rot_w[:, 2, 2] < math.cos(tilt)) & env.may_reset


def hit_obstacle(env: PushEnv) -> Tensor:
    """Judged by geometry, since training leaves the room out of the physics."""
    return (env.box.obstacle_gap < 0.0) & env.may_reset
