"""Plugs the threaded solver into Isaac Lab."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from isaaclab_newton.physics import NewtonMJWarpManager

from vofa_sim2real.core.errors import UserError
from vofa_tasks.physics.solver import ThreadedMuJoCoSolver

if TYPE_CHECKING:
    from newton import Model

    from vofa_tasks.physics.presets import ThreadedSolverCfg


class NewtonThreadedMuJoCoManager(NewtonMJWarpManager):
    """Runs a whole control step in one solver call. Isaac Lab's assets need the name to begin with ``Newton``."""

    @classmethod
    def _create_solver(cls, model: Model, solver_cfg: ThreadedSolverCfg) -> ThreadedMuJoCoSolver:
        if not model.device.is_cpu:
            raise UserError(f"physics=mujoco_cpu cannot run on {model.device}; use physics=newton_mjwarp.")
        settings = cls._filter_solver_kwargs(cls._builder_attribute_solvers[0], solver_cfg)
        settings.pop("ls_parallel", None)
        return ThreadedMuJoCoSolver(model, solver_cfg.threads, cls._newton_contact_sensors, settings)

    @classmethod
    def _is_all_graphable(cls) -> bool:
        return True

    @classmethod
    def _simulate_full(cls) -> None:
        if cls._adapter is not None or cls._newton_imu_sensors:
            raise UserError("mujoco_cpu has no explicit actuators or IMU sensors; use physics=newton_mjwarp for them.")
        solver, state = cls._solver, cls.backend.state_0
        solver.substeps = cls._decimation * cls._num_substeps
        for callback in cls._state_force_callbacks:
            callback(state)
        solver.step(state, state, cls.backend.control, None, cls._solver_dt)
        state.clear_forces()
        for callback in cls._post_step_callbacks:
            callback()
        for sensor in cls._newton_frame_transform_sensors:
            sensor.update(state)

    @classmethod
    def _reset_solver_internals(cls, world_mask: Any) -> None:
        """A rollout carries nothing from one step to the next, so there is nothing to clear."""
