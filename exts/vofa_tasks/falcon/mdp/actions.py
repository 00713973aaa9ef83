"""The two agents' joint action."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from vofa_tasks.common.drive import Drive, DriveCfg
from vofa_tasks.learning import mirror

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv

_ERROR_SMOOTHING = 0.15
"""The share of the way to the velocity's error that its filter goes in a step."""


class WholeBodyAction(Drive):
    """Offsets on the joint targets: the upper agent's, then the lower agent's."""

    def __init__(self, cfg: DriveCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env, len(env.robot_spec.joints))
        self.mirror = mirror.joints(env.robot_spec)
        self.change = torch.zeros_like(self._actions)
        """This action less the last one."""
        self.jerk = torch.zeros_like(self._actions)
        """This change less the last one."""
        self.inputs = torch.empty(0)
        """What the actors saw last."""
        self._error, self._error_step = torch.zeros(self.num_envs, 3, device=self.device), 0

    @property
    def velocity_error(self) -> torch.Tensor:
        """Velocity less its command, (n, 3), low-passed so that the sway of each stride does not count."""
        if self._error_step != self._env.common_step_counter:
            self._error_step = self._env.common_step_counter
            self._error = self._error.lerp(self._env.robot.twist - self.io.velocity, _ERROR_SMOOTHING)
        return self._error

    def reset(self, env_ids: torch.Tensor | slice) -> None:
        super().reset(env_ids)
        self._error[env_ids] = 0.0
        self.change[env_ids] = 0.0

    def process_actions(self, actions: torch.Tensor) -> None:
        change = actions - self._actions
        self._actions, self.change, self.jerk = actions, change, change - self.change
        self.send(self.io.targets(actions, self._env.robot.sensed))
