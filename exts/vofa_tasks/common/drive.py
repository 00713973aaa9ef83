"""The part of an action term that sends joint targets, late, to the motors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ActionTerm, ActionTermCfg
from isaaclab.utils import configclass

from vofa_sim2real.core import t1
from vofa_tasks.learning.controller import make_io

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


class Drive(ActionTerm):
    """Sends targets after a delay that is drawn for each episode. Subclasses work the targets out."""

    cfg: DriveCfg
    _env: VofaEnv

    def __init__(self, cfg: DriveCfg, env: VofaEnv, action_dim: int) -> None:
        super().__init__(cfg, env)
        self.io = make_io(env.controller_spec, self.num_envs, self.device)
        self.targets = self.io.default_pose.repeat(self.num_envs, 1)
        self.lag = torch.zeros(self.num_envs, dtype=torch.long, device=self.device)
        """The delay in physics steps."""
        self._previous = self.targets
        self._actions = torch.zeros(self.num_envs, action_dim, device=self.device)
        self._substep = 0

    @property
    def action_dim(self) -> int:
        return self._actions.shape[1]

    @property
    def raw_actions(self) -> torch.Tensor:
        return self._actions

    @property
    def processed_actions(self) -> torch.Tensor:
        return self.targets

    @property
    def torque(self) -> torch.Tensor:
        """What the PD law asks for, before the motors' limits. From the present state, so that backends agree."""
        robot = self._env.robot
        return self.io.kp * (self.targets - robot.joint_pos) - self.io.kd * robot.joint_vel

    def send(self, targets: torch.Tensor) -> None:
        self._previous, self.targets, self._substep = self.targets, targets, 0

    def apply_actions(self) -> None:
        targets = self.targets
        if self._env._physics_handles_decimation:
            self._env.sim.physics_manager._solver.delay_targets(self._previous.numpy(), self.lag.numpy())
        else:
            targets = torch.where((self.lag > self._substep).unsqueeze(1), self._previous, targets)
            self._substep += 1
        self._asset.actuators.target_command.position.torch.copy_(targets)

    def draw_lag(self) -> torch.Tensor:
        """A delay for every environment, in physics steps."""
        low, high = (round(seconds / self._env.physics_dt) for seconds in self.cfg.delay)
        return torch.randint_like(self.lag, low, high + 1)

    def reset(self, env_ids: torch.Tensor | slice) -> None:
        mask = self._env.mask(env_ids)
        self.io.reset(mask)
        self.targets = torch.where(mask, self._asset.data.joint_pos.torch, self.targets)
        self._actions = self._actions.masked_fill(mask, 0.0)
        self.lag = torch.where(mask[:, 0], self.draw_lag(), self.lag)


@configclass
class DriveCfg(ActionTermCfg):
    asset_name: str = "robot"
    delay: tuple[float, float] = (0.0, t1.CONTROL_DT)
    """Seconds from a reading to its targets reaching the motors; at most one control step."""
