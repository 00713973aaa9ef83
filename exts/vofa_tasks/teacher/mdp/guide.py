"""A geometric pusher whose clone is where PPO starts. It never acts in evaluation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vofa_tasks.common.decisions import once_per_decision

if TYPE_CHECKING:
    from vofa_tasks.teacher.env import PushEnv


@once_per_decision
def guide(env: PushEnv) -> Tensor:
    """Circle the box until it lies towards the goal, then walk into it. Returns the 13 commands, in ±1."""
    box, scale = env.box, env.drive.scale
    reach, detour, left = box.pos_h.norm(dim=1), box.detour, box.goal_distance
    ahead = box.pos_h / reach.unsqueeze(1)
    bearing = torch.atan2(ahead[:, 1], ahead[:, 0])
    gap = box.gap(env.robot.pos_w.unsqueeze(1))[:, 0]

    circling = ((detour.abs() - 0.35) / 0.45).clamp(0.0, 1.0)
    clear = ((gap - 0.45) / 0.2).clamp(0.0, 1.0)
    orbit = box.size[:, :2].norm(dim=1) / 2 + 0.55
    side = -(3.0 * detour).tanh()
    pushing_speed = (0.15 + left + (gap - 0.5).clamp(min=0.0)).clamp(max=0.6) * bearing.cos().clamp(min=0.0)
    inward = torch.lerp(pushing_speed, (1.5 * (reach - orbit)).clamp(-0.5, 0.8), circling)
    around = torch.lerp((-1.2 * detour).clamp(-0.4, 0.4), side * (0.3 + 0.55 * clear), circling)
    velocity = inward.unsqueeze(1) * ahead + around.unsqueeze(1) * torch.stack([-ahead[:, 1], ahead[:, 0]], 1)
    # Walking is faster than side-stepping, so the robot turns partly along its path, as far as its neck can make up.
    yaw_rate = 2.0 * (bearing + 0.9 * side * circling * clear) - 0.8 * around / reach
    moving = ((left - 0.14) / 0.06).clamp(0.0, 1.0)

    command = scale.centre.repeat(env.num_envs, 1)
    command[:, :3] = torch.cat([velocity, yaw_rate.unsqueeze(1)], 1) * moving.unsqueeze(1)
    command[:, 3] = bearing
    command[:, 4] = torch.atan2(1.0 - 0.8 * box.size[:, 2], reach - 0.15) - env.robot.gravity_b[:, 0] * ahead[:, 0]
    command[:, 5::4] += (0.1 + 1.5 * (0.7 - box.size[:, 2:])).clamp(min=0.1)
    return scale.inverse(command)
