"""The frozen controller as an action term."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from vofa_tasks.common.drive import Drive, DriveCfg
from vofa_tasks.learning import networks
from vofa_tasks.learning.command import COMMAND_MIRROR, COMMAND_SIZE, CommandScale

if TYPE_CHECKING:
    from vofa_tasks.push.env import BoxEnv


class ControllerAction(Drive):
    """Takes 13 commands in ±1 (vx, vy, yaw rate, then head and arms) and has the trained controller carry them out."""

    mirror = COMMAND_MIRROR
    _env: BoxEnv

    def __init__(self, cfg: DriveCfg, env: BoxEnv) -> None:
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

    def longest_delay(self) -> float:
        return float(self._env.episodes.pool["command_delay_range"].max())

    def draw_hardware(self) -> dict[str, torch.Tensor]:
        episodes = self._env.episodes
        return {
            "strength": episodes["motor_strength"].unsqueeze(1),
            "grip": episodes["foot_friction"].unsqueeze(1),
            "command_delay": episodes["command_delay_range"],
            **{name: episodes[name] for name in ("joint_friction", "encoder_offset", "imu_tilt")},
        }
