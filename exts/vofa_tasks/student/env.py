"""The environment class of the student's task."""

from __future__ import annotations

from typing import Any

import torch

from vofa_tasks.learning.student import Odometer, StudentIO
from vofa_tasks.push.env import BoxEnv
from vofa_tasks.student.odometry import DeadReckoning


class StudentEnv(BoxEnv):
    """Adds the student's memory. With an ``odometer``, episodes may track their goal by it."""

    def __init__(self, cfg: Any, odometer: Odometer | None = None, **kwargs: Any) -> None:
        self._odometer = odometer
        self.sensed_goal = torch.empty(0)
        """The goal as the student last got it."""
        super().__init__(cfg, **kwargs)

    def load_managers(self) -> None:
        self.io = StudentIO(self.controller_spec, self.cfg.inputs, self.num_envs, self.device)
        self.dead_reckoning = None if self._odometer is None else DeadReckoning(self, self._odometer)
        self.scene["head_camera"].attach(self)
        super().load_managers()

    def _reset_idx(self, env_ids: torch.Tensor | slice) -> None:
        super()._reset_idx(env_ids)
        self.io.reset(self.mask(env_ids))
        if self.dead_reckoning is not None:
            self.dead_reckoning.position[env_ids] = 0.0
        if isinstance(env_ids, slice):
            # Restart the camera's clock, so that the first step after a full reset has a frame.
            self.common_step_counter += -self.common_step_counter % self.io.frame_period
