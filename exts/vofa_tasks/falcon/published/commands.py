"""FALCON's commands, hand forces and curricula."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import CommandTermCfg, CurriculumTermCfg, ManagerTermBase
from isaaclab.utils import configclass
from isaaclab.utils.math import wrap_to_pi
from torch import Tensor

from vofa_tasks.common.robot import constant, rotate
from vofa_tasks.falcon.mdp import commands
from vofa_tasks.falcon.mdp.forces import apply_to_hands, arm_jacobians

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


class LocomotionCommand(commands.DrawnCommand):
    """vx, vy, yaw rate and 1 to stand; then the heading that sets the yaw rate, the waist's yaw, and the squat."""

    cfg: LocomotionCommandCfg

    def __init__(self, cfg: LocomotionCommandCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env, 7)

    @property
    def stand(self) -> Tensor:
        return self.value[:, 3:4] > 0.5

    def draw(self, count: int) -> Tensor:
        cfg = self.cfg
        limits = (cfg.speed, cfg.speed, math.pi, cfg.waist)
        velocity, heading, waist = self.uniform(count, tuple(-limit for limit in limits), limits).split([2, 1, 1], 1)
        stand = self.chance(count, cfg.stand_share)
        velocity = velocity * (velocity.norm(dim=1, keepdim=True) > cfg.least_speed)
        waist = waist * stand * ~self.chance(count, cfg.straight_share)
        squat = self.uniform(count, (0.0,), (cfg.squat,)) * stand
        return torch.cat([velocity, torch.zeros_like(waist), stand, heading, waist, squat], 1)

    def _update_command(self) -> None:
        facing = self._env.robot.heading_w
        error = wrap_to_pi(self.value[:, 4] - torch.atan2(facing[:, 1, 0], facing[:, 0, 0]))
        self.value[:, 2] = (self.cfg.heading_gain * error).clamp(-1.0, 1.0)
        height = self.cfg.height - self.value[:, 6] * penalty_scale(self._env)
        self._env.drive.io.posture = torch.stack([self.value[:, 5], height], 1)


@configclass
class LocomotionCommandCfg(CommandTermCfg):
    class_type: type = LocomotionCommand
    resampling_time_range: tuple[float, float] = (10.0, 10.0)
    stand_share: float = 0.4
    speed: float = 1.0
    least_speed: float = 0.2
    heading_gain: float = 0.5
    height: float = 0.62
    squat: float = 0.25
    """The most by which a standing robot is lowered. It grows with the penalty curriculum."""
    waist: float = 1.0
    straight_share: float = 0.1


class GlidingPoseCommand(commands.UpperPoseCommand):
    """Generated poses, reached at 1.5 rad/s. They stand in for FALCON's AMASS clips, which may not be passed on."""

    def __init__(self, cfg: commands.UpperPoseCommandCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env)
        self._pose = torch.zeros_like(self.value)

    @property
    def command(self) -> Tensor:
        return self._pose

    def reset(self, env_ids: Tensor | slice) -> dict[str, Tensor]:
        self._pose[env_ids] = self._env.drive.io.default_pose[: self.value.shape[1]]
        return super().reset(env_ids)

    def _update_command(self) -> None:
        self._pose += (self.value - self._pose).clamp(-1.5 * self._env.step_dt, 1.5 * self._env.step_dt)


class CappedForceCommand(commands.DrawnCommand):
    """Each axis gets a share of the force that the arm could hold along it alone."""

    cfg: CappedForceCommandCfg

    def __init__(self, cfg: CappedForceCommandCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env, 15)
        self.level = torch.full((self.num_envs,), cfg.level, device=self.device)
        self.force_w = torch.zeros(self.num_envs, 2, 3, device=self.device)

    @property
    def command(self) -> Tensor:
        return self.force_w

    def draw(self, count: int) -> Tensor:
        cfg = self.cfg
        shares = torch.empty(count, 3, device=self.device).exponential_()
        timing = self.uniform(count, (0.0, 0.0) + (cfg.sweep[0],) * 2, (2.0, 2.0) + (cfg.sweep[1],) * 2)
        points = self.uniform(count, (cfg.point[0],) * 2, (cfg.point[1],) * 2)
        used = ~self.chance(count, cfg.off_share, 6)
        return torch.cat([shares / shares.sum(1, keepdim=True), timing, points, used], 1)

    def _update_command(self) -> None:
        cfg, env = self.cfg, self._env
        robot, io = env.robot, env.drive.io
        shares, phase, sweep, points, used = self.value.split([3, 2, 2, 2, 6], 1)
        phase += (1.0 - io.stride) * env.step_dt / sweep
        swing = 2.0 * (phase % 2.0 - 1.0).abs() - 1.0
        effort = env.drive.hardware.rated_torque[env.joint_ids("left_arm", "right_arm")].view(2, -1, 1)
        caps = (cfg.effort_share * effort / (arm_jacobians(env).abs() + 0.01)).amin(2)
        force = self.level[:, None, None] * shares.unsqueeze(1) * caps * swing.unsqueeze(2)
        force = (force + torch.rand_like(force) * (cfg.level > 0.0)) * used.view(-1, 2, 3)
        force = force.clamp(constant(tuple(cfg.low), self.device), constant(tuple(cfg.high), self.device))
        against = -torch.nn.functional.normalize(rotate(robot.heading_w[:, :2, :2], io.velocity[:, :2])).unsqueeze(1)
        resisting = (force[..., :2] * against).sum(-1, keepdim=True).abs() * against
        force[..., :2] = torch.where(io.stride.unsqueeze(2) > 0.0, resisting, force[..., :2])
        self.force_w = force
        apply_to_hands(env, force, points.unsqueeze(2) * constant(((0, 1, 0), (0, -1, 0)), self.device))


@configclass
class CappedForceCommandCfg(CommandTermCfg):
    class_type: type = CappedForceCommand
    resampling_time_range: tuple[float, float] = (10.0, 10.0)
    level: float = 0.1
    effort_share: float = 0.9
    sweep: tuple[float, float] = (3.0, 5.0)
    off_share: float = 0.25
    low: tuple[float, float, float] = (-40.0, -40.0, -50.0)
    high: tuple[float, float, float] = (40.0, 40.0, 5.0)
    point: tuple[float, float] = (0.05, 0.2)
    """How far along the hand link the force acts, in metres."""


class ForceLevels(ManagerTermBase):
    """Each environment's level moves by ``step`` at each reset: up after a long episode, down after a short one."""

    def __init__(self, cfg: CurriculumTermCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env)
        self.state: Tensor = env.command_manager.get_term("hand_force").level

    def __call__(self, env: VofaEnv, env_ids: Tensor | slice, step: float, long: int, short: int) -> Tensor:
        length = env.episode_length_buf[env_ids]
        change = step * ((length > long).float() - ((length < short) & (length > 0)).float())
        self.state[env_ids] = (self.state[env_ids] + change).clamp(0.0, 1.0)
        return self.state.mean()


class PenaltyScale(ManagerTermBase):
    """One factor on the penalties, which follows the running mean of the episodes' length."""

    def __init__(self, cfg: CurriculumTermCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env)
        self.state = torch.tensor([cfg.params["start"], 0.0], device=self.device)
        """The factor, and the mean length."""

    def __call__(
        self, env: VofaEnv, env_ids: Tensor | slice, start: float, rate: float, long: int, short: int
    ) -> Tensor:
        lengths = env.episode_length_buf[env_ids].float()
        self.state[1].lerp_(lengths.mean(), min(len(lengths) / env.num_envs, 1.0))
        direction = (self.state[1] > long).float() - (self.state[1] < short).float()
        return self.state[0].mul_(1.0 + rate * direction).clamp_(max=1.0)


def penalty_scale(env: VofaEnv) -> Tensor:
    return env.curricula()["penalties"][0]
