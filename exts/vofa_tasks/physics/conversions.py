"""Newton's conversions to and from MuJoCo's layout, less the work that a step on a CPU does not need.

Warp runs a kernel on one core, so each one counts beside a threaded rollout.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import warp as wp
from newton import Control, Model, State
from newton.solvers import SolverMuJoCo


class LeanSolverMuJoCo(SolverMuJoCo):
    def __init__(self, model: Model, settings: dict[str, Any]) -> None:
        self._converted: np.ndarray | None = None
        super().__init__(model, **settings)
        self.position_actuators = np.flatnonzero(self.mj_model.actuator_biasprm[:, 1])
        self.forced = False
        """Whether anything but the actuators acts in this step."""
        self._target_columns = self.mjc_actuator_to_newton_target_q_idx.numpy()[self.position_actuators]

    def _coordinates(self, state: State) -> np.ndarray:
        worlds = self.model.world_count
        return np.hstack([state.joint_q.numpy().reshape(worlds, -1), state.joint_qd.numpy().reshape(worlds, -1)])

    def notify_model_changed(self, flags: int) -> None:
        super().notify_model_changed(flags)
        self._converted = None

    def _apply_mjc_control(self, model: Model, state: State, control: Control, mj_data: Any) -> None:
        if control.joint_f.numpy().any() or control.joint_target_qd.numpy().any():
            self.forced = True
            super()._apply_mjc_control(model, state, control, mj_data)
            return
        ctrl, targets, wrenches = mj_data.ctrl.numpy(), control.joint_target_q.numpy(), state.body_f.numpy()
        ctrl[:] = 0.0
        ctrl[:, self.position_actuators] = targets.reshape(len(ctrl), -1)[:, self._target_columns]
        self.forced = bool(wrenches.any())
        if self.forced:
            mj_data.qfrc_applied.zero_()
            mj_data.xfrc_applied.numpy()[:, 1:] = wrenches.take(self.mjc_body_to_newton.numpy()[:, 1:], axis=0)

    def _update_mjc_data(self, mj_data: Any, model: Model, state: State | None = None, world_mask: Any = None) -> None:
        """Convert only the worlds that were written to since the last step."""
        if state is not None and world_mask is None and self._converted is not None:
            written = (self._coordinates(state) != self._converted).any(axis=1)
            if not written.any():
                return
            world_mask = wp.array(written, device=model.device)
        super()._update_mjc_data(mj_data, model, state, world_mask)

    def _update_newton_state(self, model: Model, state: State, mj_data: Any, state_prev: State) -> None:
        super()._update_newton_state(model, state, mj_data, state_prev)
        self._converted = self._coordinates(state)
