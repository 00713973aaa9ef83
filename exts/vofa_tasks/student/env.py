"""The environment class of the student's task."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch

from vofa_tasks.learning import depth
from vofa_tasks.learning.student import Odometer, StudentIO
from vofa_tasks.student.odometry import DeadReckoning
from vofa_tasks.teacher.env import PushEnv

if TYPE_CHECKING:
    from vofa_tasks.student.mdp.observations import Depth


class StudentEnv(PushEnv):
    """Adds the student's memory. With an ``odometer``, episodes may track their goal by it."""

    def __init__(self, cfg: Any, odometer: Odometer | None = None, **kwargs: Any) -> None:
        self._odometer = odometer
        self.sensed_goal = torch.empty(0)
        """The goal as the student was last told it."""
        super().__init__(cfg, **kwargs)

    def load_managers(self) -> None:
        self.io = StudentIO(self.controller_spec, self.num_envs, self.device)
        self.dead_reckoning = None if self._odometer is None else DeadReckoning(self, self._odometer)
        super().load_managers()
        # Both groups are one large tensor that is replaced and never written in place. Stock would copy it each step.
        compute, terms = self.observation_manager.compute_group, self.observation_manager._group_obs_term_cfgs

        def without_copy(group: str, update_history: bool = False) -> Any:
            if group not in ("policy", "depth") or len(terms[group]) > 1:
                return compute(group, update_history)
            return terms[group][0].func(self, **terms[group][0].params)

        self.observation_manager.compute_group = without_copy

    @property
    def depth(self) -> Depth:
        return self.observation_manager._group_obs_term_cfgs["depth"][0].func

    def _reset_idx(self, env_ids: torch.Tensor | slice) -> None:
        super()._reset_idx(env_ids)
        self.io.reset(self.mask(env_ids))
        if self.dead_reckoning is not None:
            self.dead_reckoning.reset(env_ids)
        if isinstance(env_ids, slice):
            # Restart the camera's clock, so that the first step after a full reset has a frame.
            self.common_step_counter += -self.common_step_counter % depth.PERIOD
