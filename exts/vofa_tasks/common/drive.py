"""The part of an action term that sends joint targets, late, through the motors."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import torch
from isaaclab.managers import ActionTerm, ActionTermCfg
from isaaclab.utils import configclass
from torch import Tensor

from vofa_sim2real.core.errors import UserError
from vofa_tasks.common.hardware import Hardware
from vofa_tasks.common.materials import foot_shapes
from vofa_tasks.common.robot import constant
from vofa_tasks.learning.controller import make_io

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


class Drive(ActionTerm):
    """Subclasses work the targets out, and pass them to ``send``."""

    cfg: DriveCfg
    _env: VofaEnv

    def __init__(self, cfg: DriveCfg, env: VofaEnv, action_dim: int) -> None:
        super().__init__(cfg, env)
        data = self._asset.data
        self.io = make_io(env.controller_spec, self.num_envs, self.device)
        self.hardware = Hardware(env.robot_spec, data.joint_stiffness.torch, data.joint_damping.torch, env.physics_dt)
        self.targets = self.io.default_pose.repeat(self.num_envs, 1)
        self.lag = torch.zeros(self.num_envs, dtype=torch.long, device=self.device)
        """The present delay, in physics steps."""
        self._sent = self.targets.repeat(math.ceil(self.longest_delay() / env.step_dt - 1e-6) + 1, 1, 1)
        """The targets of this control step, then those of the steps before."""
        self._envs = torch.arange(self.num_envs, device=self.device)
        self._actions = torch.zeros(self.num_envs, action_dim, device=self.device)
        self._substep, self._feet = 0, foot_shapes(env)
        solver = getattr(env.sim.physics_manager, "_solver", None)
        self._set_servo = getattr(solver, "set_servo", None)
        if self._set_servo is not None:
            self._set_servo(self._servo_on_cpu, env.robot_spec.joint_names)

    @property
    def action_dim(self) -> int:
        return self._actions.shape[1]

    @property
    def raw_actions(self) -> Tensor:
        return self._actions

    @property
    def processed_actions(self) -> Tensor:
        return self.targets

    def send(self, targets: Tensor) -> None:
        self.targets, self._substep = targets, 0
        self._sent = torch.cat([targets.unsqueeze(0), self._sent[:-1]])
        if (period := self._env.robot_spec.variation.delay_period) is not None:
            changes = self._env.noise.uniform("delay change") < self._env.step_dt / period
            self.lag = torch.where(changes, self._draw_lag(), self.lag)

    def arrived_targets(self, substep: int) -> Tensor:
        """The newest targets to have reached the motors in this physics step of the control step."""
        decimation = self._env.cfg.decimation
        age = (self.lag + (decimation - 1 - substep)) // decimation
        return self._sent.flatten(0, 1).index_select(0, age * self.num_envs + self._envs)

    def _servo(self, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        self._substep += 1
        return self.hardware.simulated_targets(self.arrived_targets(self._substep - 1), joint_pos, joint_vel)

    def _servo_on_cpu(self, joint_pos: np.ndarray, joint_vel: np.ndarray) -> np.ndarray:
        return self._servo(torch.from_numpy(joint_pos), torch.from_numpy(joint_vel)).numpy()

    def apply_actions(self) -> None:
        """Isaac Lab calls this before each physics step, except on ``mujoco_cpu``, whose solver calls the servo."""
        if self._set_servo is not None:
            return
        if self._env._physics_handles_decimation:
            raise UserError("This backend runs a control step at once, past the motor model; use implicit actuators.")
        data = self._asset.data
        self._asset.actuators.target_command.position.torch.copy_(
            self._servo(data.joint_pos.torch, data.joint_vel.torch)
        )

    def delay_range(self) -> tuple[float, float]:
        return self.cfg.delay or self._env.robot_spec.variation.command_delay

    def longest_delay(self) -> float:
        """Over all episodes, in seconds."""
        return self.delay_range()[1]

    def draw_hardware(self) -> dict[str, Tensor]:
        """The fields of ``Hardware`` for every environment's next episode."""
        noise, variation, joints = self._env.noise, self._env.robot_spec.variation, self.io.num_joints
        # A policy must be safe at both ends, so a share of the draws lands on each.
        strength = (noise.uniform("strength", 1) * 1.5 - 0.25).clamp(0.0, 1.0)
        (weakest, strongest), (least_grip, most_grip) = self.cfg.strength, self.cfg.grip or variation.foot_friction
        return {
            "strength": weakest + (strongest - weakest) * strength,
            "joint_friction": noise.uniform("joint friction", joints) * self.hardware.most_friction,
            "encoder_offset": (2 * noise.uniform("encoders", joints) - 1) * variation.encoder_offset,
            "imu_tilt": (2 * noise.uniform("IMU", 2) - 1) * variation.imu_tilt,
            "grip": least_grip + (most_grip - least_grip) * noise.uniform("grip", 1),
            "command_delay": constant(tuple(self.delay_range()), self.device),
        }

    def _draw_lag(self) -> Tensor:
        low, high = (self.hardware.command_delay / self._env.physics_dt).round().unbind(1)
        return (low + self._env.noise.uniform("delay") * (high - low + 1)).minimum(high).long()

    def reset(self, env_ids: Tensor | slice) -> None:
        mask = self._env.mask(env_ids)
        self.io.reset(mask)
        self.hardware.update(mask, self.draw_hardware())
        self._feet.set_friction(env_ids, self.hardware.grip[env_ids])
        self.targets = torch.where(mask, self._asset.data.joint_pos.torch, self.targets)
        self._sent = torch.where(mask, self.targets, self._sent)
        self._actions = self._actions.masked_fill(mask, 0.0)
        self.lag = torch.where(mask[:, 0], self._draw_lag(), self.lag)


@configclass
class DriveCfg(ActionTermCfg):
    """The pushing tasks take these from their scenario instead."""

    asset_name: str = "robot"
    delay: tuple[float, float] | None = None
    """Seconds from a reading to its targets reaching the motors; by default, the robot's own range."""
    grip: tuple[float, float] | None = None
    """The friction between feet and floor; by default, the robot's own range."""
    strength: tuple[float, float] = (0.0, 1.0)
    """The motors' ceiling, from 0 for ``weak`` to 1 for ``strong``."""
