"""The frozen controller as an action term."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from vofa_tasks.common.drive import Drive, DriveCfg
from vofa_tasks.learning import networks
from vofa_tasks.learning.command import COMMAND_MIRROR, COMMAND_SIZE, CommandScale

if TYPE_CHECKING:
    from vofa_tasks.teacher.env import PushEnv


class ControllerAction(Drive):
    """Takes 13 commands in ±1 (vx, vy, yaw rate, then head and arms) and has the trained controller carry them out."""

    mirror = COMMAND_MIRROR
    _env: PushEnv

    def __init__(self, cfg: DriveCfg, env: PushEnv) -> None:
        super().__init__(cfg, env, COMMAND_SIZE)
        self.scale = CommandScale(env.controller_spec, self.device)
        self.stand = torch.zeros(self.num_envs, 1, dtype=torch.bool, device=self.device)
        self.change = torch.zeros_like(self._actions)
        """This command less the last one."""
        self._controller = networks.controller(env.parents["controller"], self.io)

    def process_actions(self, actions: torch.Tensor) -> None:
        actions = actions.clamp(-1.0, 1.0)
        self._actions, self.change = actions, actions - self._actions
        self.send(self._controller(self._env.robot.sensed, *self.scale(actions), self.stand))

    def draw_lag(self) -> torch.Tensor:
        return (self._env.episodes["command_delay"] / self._env.physics_dt).round().long()
