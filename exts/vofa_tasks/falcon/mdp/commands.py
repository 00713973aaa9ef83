"""What the controller is asked to do: a velocity or a stand, and a pose of head and arms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import CommandTerm, CommandTermCfg
from isaaclab.utils import configclass

from vofa_sim2real.core.robot import UPPER_BODY
from vofa_tasks.common.robot import constant

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


class DrawnCommand(CommandTerm):
    """A command that keeps a drawn value until it is drawn again."""

    _env: VofaEnv

    def __init__(self, cfg: CommandTermCfg, env: VofaEnv, size: int) -> None:
        super().__init__(cfg, env)
        self.spec = env.controller_spec
        self.value = torch.zeros(self.num_envs, size, device=self.device)

    @property
    def command(self) -> torch.Tensor:
        return self.value

    def compute(self, dt: float) -> None:
        """Like a reset, a draw costs about as much for one environment as for many, so it waits for the same steps."""
        if self._env.may_reset:
            super().compute(dt * self._env.cfg.reset_interval)
        else:
            self._update_command()

    def draw(self, count: int) -> torch.Tensor:
        raise NotImplementedError

    def uniform(self, count: int, low: tuple[float, ...], high: tuple[float, ...]) -> torch.Tensor:
        share = torch.rand(count, len(low), device=self.device)
        return torch.lerp(constant(tuple(low), self.device), constant(tuple(high), self.device), share)

    def chance(self, count: int, probability: float, size: int = 1) -> torch.Tensor:
        return torch.rand(count, size, device=self.device) < probability

    def _resample_command(self, env_ids: torch.Tensor | slice) -> None:
        self.value[env_ids] = self.draw(len(self.value[env_ids]))

    def _update_metrics(self) -> None:
        pass

    def _update_command(self) -> None:
        pass


class VelocityCommand(DrawnCommand):
    """Forward speed, sideways speed, yaw rate, and 1 to stand."""

    cfg: VelocityCommandCfg

    def __init__(self, cfg: VelocityCommandCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env, 4)

    def draw(self, count: int) -> torch.Tensor:
        # A high-level policy spends much of its time at its limits, so a share of the draws lands on them.
        low, high = (constant(tuple(limit), self.device) for limit in (self.spec.velocity_low, self.spec.velocity_high))
        velocity = (self.uniform(count, self.spec.velocity_low, self.spec.velocity_high) * 1.1).clamp(low, high)
        velocity = velocity.masked_fill(self.chance(count, self.cfg.zero_share, 3), 0.0)
        velocity = velocity * torch.where(self.chance(count, self.cfg.slow_share), self.cfg.slow_scale, 1.0)
        pushing = self.uniform(count, self.cfg.push_low, self.cfg.push_high)
        velocity = torch.where(self.chance(count, self.cfg.push_share), pushing, velocity)
        return torch.cat([velocity, self.chance(count, self.cfg.stand_share)], 1)

    @property
    def stand(self) -> torch.Tensor:
        return self.value[:, 3:] > 0.5

    def _resample_command(self, env_ids: torch.Tensor | slice) -> None:
        super()._resample_command(env_ids)
        self.time_left[env_ids] += self.value[env_ids, 3] * self.cfg.extra_stand_time


@configclass
class VelocityCommandCfg(CommandTermCfg):
    class_type: type = VelocityCommand
    resampling_time_range: tuple[float, float] = (0.8, 4.0)
    zero_share: float = 0.2
    """Chance that each component is zero."""
    slow_share: float = 0.25
    slow_scale: float = 0.3
    """``slow_share`` of the draws are scaled by this, as parking a box takes small steps."""
    push_share: float = 0.3
    push_low: tuple[float, float, float] = (0.08, -0.25, -0.5)
    push_high: tuple[float, float, float] = (0.6, 0.25, 0.5)
    """The velocities at which boxes are pushed, from which ``push_share`` of the draws come."""
    stand_share: float = 0.25
    extra_stand_time: float = 3.0
    """Stopping takes over a second, so stands last longer than other commands."""


class UpperPoseCommand(DrawnCommand):
    """Generated angles for head and arms, in place of FALCON's motion-capture clips. The controller glides to them."""

    cfg: UpperPoseCommandCfg

    def __init__(self, cfg: UpperPoseCommandCfg, env: VofaEnv) -> None:
        robot = env.robot_spec
        super().__init__(cfg, env, robot.num_upper)
        head, left, right = (robot.joint_ids(group) for group in UPPER_BODY)
        self._arms = env.joint_ids("left_arm", "right_arm")
        free = list(zip(cfg.free_low, cfg.free_high, strict=True))
        mirrored = [
            (a * robot.mirror_signs[i], b * robot.mirror_signs[i])
            for i, (a, b) in zip(right, free[len(head) :], strict=True)
        ]
        self._free_low, self._free_high = zip(*free[: len(head + left)], *mirrored, strict=True)

    def draw(self, count: int) -> torch.Tensor:
        size = self.value.shape[1]
        offset = self.uniform(count, (-1.0,) * size, (1.0,) * size)
        offset[:, self._arms] *= torch.rand(count, 1, device=self.device).sqrt()
        pushing = self._env.drive.io.push_pose + offset * constant(tuple(self.spec.upper_range), self.device)
        free = self.uniform(count, self._free_low, self._free_high)
        other = torch.where(self.chance(count, self.cfg.rest_share), self._env.drive.io.default_pose[:size], free)
        return torch.where(self.chance(count, self.cfg.push_share), pushing, other)


@configclass
class UpperPoseCommandCfg(CommandTermCfg):
    class_type: type = UpperPoseCommand
    resampling_time_range: tuple[float, float] = (0.8, 5.0)
    push_share: float = 0.8
    """Chance of a pose in the range that the teacher commands."""
    rest_share: float = 0.35
    """Chance that any other draw is the default pose."""
    free_low: tuple[float, ...] = (-1.0, -0.3, -1.4, -1.35, -0.5, -1.4)
    free_high: tuple[float, ...] = (1.0, 0.8, 0.4, -0.9, 0.5, -0.1)
    """The range of the remaining draws, for the head and the left arm."""
