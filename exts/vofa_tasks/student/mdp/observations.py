"""What the student senses, which is only what a real robot has, and the truths that it is taught."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, ObservationTermCfg
from torch import Tensor

from vofa_tasks.common.decisions import once_per_decision
from vofa_tasks.learning import depth
from vofa_tasks.push.mdp.observations import box_shape
from vofa_tasks.student.camera import HeadCamera

if TYPE_CHECKING:
    from vofa_tasks.student.env import StudentEnv


class Proprioception(ManagerTermBase):
    """The last second of readings, commands and goals, (n, 50, 67)."""

    _env: StudentEnv

    def __init__(self, cfg: ObservationTermCfg, env: StudentEnv) -> None:
        super().__init__(cfg, env)
        self._instant: tuple[int, int] | None = None

    def __call__(self, env: StudentEnv, goal_noise: float) -> Tensor:
        """``goal_noise`` scales the authors' error on the goal, of deviation (0.6 + speed)·√0.02 m."""
        if self._instant != env.instant:
            self._instant = env.instant
            speed = env.robot.lin_vel_h[:, :2].norm(dim=1, keepdim=True)
            goal = env.goal.command if env.dead_reckoning is None else env.dead_reckoning.goal()
            env.sensed_goal = goal + torch.randn_like(goal) * (0.6 + speed) * (goal_noise * math.sqrt(env.step_dt))
            env.io.observe(env.robot.sensed, env.drive.raw_actions, env.sensed_goal)
        return env.io.history


class Depth(ManagerTermBase):
    """The last three depth frames, (n, 3, 32, 32). Each episode sets how late they are and how many are lost."""

    _env: StudentEnv

    def __init__(self, cfg: ObservationTermCfg, env: StudentEnv) -> None:
        super().__init__(cfg, env)
        self.camera = HeadCamera(env)
        self.metres = torch.empty(0)
        """The newest frame before preprocessing, (n, 32, 32)."""
        longest = round(float(env.episodes.pool["depth_delay"].max()) / env.step_dt)
        self._past = torch.zeros(longest + 1, env.num_envs, 25, 7, device=env.device)
        self._envs = torch.arange(env.num_envs, device=env.device)
        self._instant: tuple[int, int] | None = None

    def __call__(self, env: StudentEnv, augment: bool) -> Tensor:
        due = env.common_step_counter % depth.PERIOD == 0
        if self._instant != env.instant and (due or len(self._past) > 1):
            self._instant = env.instant
            self._past[env.common_step_counter % len(self._past)] = self.camera.poses()
            if due:
                env.io.see(self._frame(env, augment))
        return env.io.frames

    def _frame(self, env: StudentEnv, augment: bool) -> Tensor:
        episodes, age = env.episodes, env.episode_length_buf
        delay = torch.minimum((episodes["depth_delay"] / env.step_dt).round().long(), age)
        metres = self.camera.render(
            self._past[(env.common_step_counter - delay) % len(self._past), self._envs], depth.SIZE
        )
        self.metres = metres.masked_fill_(metres < episodes["min_depth"][:, None, None], -math.inf)
        image = depth.preprocess(self.metres)
        if augment:
            image = depth.augment(image)
        lost = (torch.rand_like(episodes["frame_loss"]) < episodes["frame_loss"]) & (age > 0)
        return torch.where(lost[:, None, None], env.io.frames[:, -1], image)


@once_per_decision
def truth(env: StudentEnv) -> Tensor:
    """The box's position and shape, then the trunk's planar velocity, (n, 10)."""
    velocity = env.robot.to_heading(env.scene["robot"].data.root_link_vel_w.torch[:, :2])
    return torch.cat([env.box.pos_h, box_shape(env), velocity], 1)
