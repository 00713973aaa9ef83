"""How a pushing episode ends, besides a fall. Each has shape (num_envs,)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from torch import Tensor

from vofa_tasks.common.decisions import on_reset_steps

if TYPE_CHECKING:
    from vofa_tasks.push.env import BoxEnv


@on_reset_steps
def success(env: BoxEnv) -> Tensor:
    return env.goal.update_arrivals().finished


@on_reset_steps
def time_out(env: BoxEnv) -> Tensor:
    return env.goal.update_arrivals().late


@on_reset_steps
def box_tipped(env: BoxEnv, tilt: float) -> Tensor:
    """Training gives a box up at a smaller ``tilt``, in radians, than the protocol does."""
    return env.box.rot_w[:, 2, 2] < math.cos(tilt)


@on_reset_steps
def hit_obstacle(env: BoxEnv) -> Tensor:
    return env.box.hit_obstacle
