"""Tracks the goal from the robot's own sensors, as the bridge does without motion capture."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from vofa_tasks.learning.student import Odometer
    from vofa_tasks.student.env import StudentEnv

YAW_DRIFT = math.radians(3.0) / 60.0
"""The most by which an IMU's yaw drifts, in rad/s. Each episode draws its own rate."""


class DeadReckoning:
    """Integrates the odometer's velocity along the IMU's yaw. Positions are complex numbers in the starting frame."""

    def __init__(self, env: StudentEnv, odometer: Odometer) -> None:
        self._env, self._odometer = env, odometer.to(env.device)
        self.position = torch.zeros(env.num_envs, dtype=torch.complex64, device=env.device)
        self._drift = torch.zeros(env.num_envs, device=env.device)
        self._heading = torch.ones_like(self.position)

    def reset(self, env_ids: Tensor | slice) -> None:
        self.position[env_ids] = 0.0
        self._drift[env_ids] = (2 * torch.rand_like(self._drift[env_ids]) - 1) * YAW_DRIFT

    def goal(self) -> Tensor:
        """Advance one step. Gives the goal in the heading frame: as believed where the episode asks, else exact."""
        env = self._env
        velocity = torch.view_as_complex(self._odometer(env.io.history))
        self.position += velocity * self._heading * env.step_dt * (env.episode_length_buf > 0)
        error = torch.exp(1j * self._drift * env.episode_length_buf * env.step_dt)
        self._heading = torch.complex(*env.robot.heading_w[:, :2, 0].T) * error
        goal = torch.view_as_complex(env.goal.pos_w - env.scene.env_origins[:, :2])
        believed = torch.view_as_real((goal - self.position) / self._heading)
        return torch.where(env.episodes["by_odometry"].unsqueeze(1) > 0, believed, env.goal.command)
