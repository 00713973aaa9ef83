"""Tracks the goal from the robot's own sensors, by dead reckoning alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from vofa_tasks.learning.student import Odometer
    from vofa_tasks.push.env import BoxEnv


class DeadReckoning:
    """Integrates the odometer's velocity along the IMU's yaw. Positions are complex numbers in the starting frame."""

    def __init__(self, env: BoxEnv, odometer: Odometer) -> None:
        self._env, self._odometer = env, odometer.to(env.device)
        self.position = torch.zeros(env.num_envs, dtype=torch.complex64, device=env.device)
        self._heading = torch.ones_like(self.position)

    def goal(self) -> Tensor:
        """Advance one step. Gives the goal in the heading frame: as believed where the episode asks, else exact."""
        env = self._env
        velocity = torch.view_as_complex(self._odometer(env.io.history))
        self.position += velocity * self._heading * env.step_dt * (env.episode_length_buf > 0)
        error = torch.exp(1j * env.episodes["yaw_drift"] * env.episode_length_buf * env.step_dt)
        self._heading = torch.complex(*env.robot.heading_w[:, :2, 0].T) * error
        goal = torch.view_as_complex(env.goal.pos_w - env.scene.env_origins[:, :2])
        believed = torch.view_as_real((goal - self.position) / self._heading)
        return torch.where(env.episodes["by_odometry"].unsqueeze(1) > 0, believed, env.goal.command)
