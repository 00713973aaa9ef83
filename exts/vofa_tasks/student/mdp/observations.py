"""What the student senses, which is only what a real robot has, and the truths that it is taught."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, ObservationTermCfg
from torch import Tensor

from vofa_tasks.common.decisions import once_per_decision
from vofa_tasks.learning import depth
from vofa_tasks.push.mdp.observations import box_shape

if TYPE_CHECKING:
    from vofa_tasks.student.env import StudentEnv

_GOAL_NOISE_SPEED = 0.6
"""In m/s."""


class Proprioception(ManagerTermBase):
    """The last second of readings, commands and goals, (n, 50, 67)."""

    _env: StudentEnv

    def __init__(self, cfg: ObservationTermCfg, env: StudentEnv) -> None:
        super().__init__(cfg, env)
        self._state_version: tuple[int, int] | None = None

    def __call__(self, env: StudentEnv, goal_noise: float) -> Tensor:
        """``goal_noise`` scales the authors' error on the goal, of deviation (0.6 + speed)·√0.02 m."""
        if self._state_version != env.state_version:
            self._state_version = env.state_version
            speed = env.robot.lin_vel_h[:, :2].norm(dim=1, keepdim=True)
            goal = env.goal.command if env.dead_reckoning is None else env.dead_reckoning.goal()
            deviation = (_GOAL_NOISE_SPEED + speed) * (goal_noise * math.sqrt(env.step_dt))
            env.sensed_goal = goal + env.noise.normal("goal", 2) * deviation
            env.io.observe(env.robot.sensed, env.drive.raw_actions, env.sensed_goal)
        return env.io.history


class Depth(ManagerTermBase):
    """The head camera's last three frames, (n, 3, 32, 32). Each episode sets how many are lost."""

    def __init__(self, cfg: ObservationTermCfg, env: StudentEnv) -> None:
        super().__init__(cfg, env)
        self._state_version: tuple[int, int] | None = None

    def __call__(self, env: StudentEnv, augment: bool) -> Tensor:
        if self._state_version != env.state_version and env.common_step_counter % env.io.frame_period == 0:
            self._state_version = env.state_version
            image = env.io.preprocess(env.scene["head_camera"].data.depth)
            if augment:
                image = depth.augment(image, partial(env.noise.uniform, "depth"))
            lost = (env.noise.uniform("frame loss") < env.episodes["frame_loss"]) & (env.episode_length_buf > 0)
            env.io.see(torch.where(lost[:, None, None], env.io.frames[:, -1], image))
        return env.io.frames


@once_per_decision
def truth(env: StudentEnv) -> Tensor:
    """The box's position and shape, then the trunk's planar velocity, (n, 10)."""
    velocity = env.robot.to_heading(env.scene["robot"].data.root_link_vel_w.torch[:, :2])
    return torch.cat([env.box.pos_h, box_shape(env), velocity], 1)
