"""Disturbances of the controller's task."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


def raise_catch_threshold(env: VofaEnv, env_ids: torch.Tensor | slice, by: float) -> None:
    """Raise the speed at which a standing robot steps, by up to ``by`` times itself, while it learns.

    Exploration noise alone would set it stepping, and it would never practise standing. For the same reason, a jolt
    on the arms does nothing then.
    """
    if env.recipe_position > 0.0:
        env.drive.io.catch_jolt = math.inf
        speeds = env.drive.io.catch_speed
        speeds[env_ids] = env.controller_spec.catch_speed * torch.empty_like(speeds[env_ids]).uniform_(1.0, 1 + by)


def kick(env: VofaEnv, env_ids: None, share: float, speed: float, standing_speed: float) -> None:
    """Add a random horizontal velocity, of up to ``speed`` m/s along each axis, to a share of the robots."""
    robot = env.scene["robot"]
    velocity = robot.data.root_com_vel_w.torch.clone()
    size = torch.where(env.drive.io.stride < 1.0, standing_speed, speed) * (torch.rand_like(velocity[:, :1]) < share)
    velocity[:, :2] += size * (2 * torch.rand_like(velocity[:, :2]) - 1)
    robot.write_root_com_velocity_to_sim_index(root_velocity=velocity)
