"""Newton's MuJoCo solver, stepped by MuJoCo's own threaded C engine in place of Warp.

``SolverMuJoCo`` already converts between Newton's layout and MuJoCo's, and on a CPU its arrays are NumPy views. Only
the step between the two conversions is replaced, by one ``mujoco.rollout`` over all worlds and substeps.
"""

from __future__ import annotations

import copy
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from mujoco.rollout import Rollout
from newton import Model, ModelFlags

from vofa_tasks.learning.machine import available_cores
from vofa_tasks.physics.contacts import ContactReports
from vofa_tasks.physics.conversions import LeanSolverMuJoCo

_CTRL = int(mujoco.mjtState.mjSTATE_CTRL)
_FORCES = mujoco.mjtState.mjSTATE_QFRC_APPLIED | mujoco.mjtState.mjSTATE_XFRC_APPLIED
_JOINT_FIELDS = ("jnt_range", "jnt_solref", "jnt_solimp", "jnt_actfrcrange", "actuator_gainprm", "actuator_biasprm")
_FIELDS = {
    ModelFlags.BODY_INERTIAL_PROPERTIES: ("body_mass", "body_ipos", "body_inertia", "body_iquat"),
    ModelFlags.JOINT_DOF_PROPERTIES | ModelFlags.ACTUATOR_PROPERTIES | ModelFlags.BODY_PROPERTIES: (
        *_JOINT_FIELDS,
        *("dof_armature", "dof_damping", "dof_frictionloss"),
    ),
    ModelFlags.SHAPE_PROPERTIES: ("geom_friction", "geom_size", "geom_pos", "geom_quat", "geom_solref", "geom_solimp"),
}
"""What each kind of change can alter in one world's model."""


class ThreadedMuJoCoSolver(LeanSolverMuJoCo):
    """Keeps one ``MjModel`` per world, so that every world has its own masses, shapes, frictions and gains."""

    def __init__(self, model: Model, threads: int | None, sensors: dict[Any, Any], settings: dict[str, Any]) -> None:
        self.substeps = 1
        self.active = np.ones(model.world_count, dtype=bool)
        """Worlds to step. The others keep their state and cost nothing."""
        self.models: list[mujoco.MjModel] = []
        self._pending = int(ModelFlags.ALL)
        self._seen: dict[str, np.ndarray] = {}
        self._sensors = sensors
        self._threads = threads or available_cores()
        self._delay: tuple[np.ndarray, np.ndarray] | None = None
        with tempfile.TemporaryDirectory() as folder:
            mjcf = str(Path(folder, "world.xml"))
            super().__init__(model, {**settings, "save_to_mjcf": mjcf})
            self._spec = mujoco.MjSpec.from_file(mjcf)
        # MuJoCo would print each divergence and write MUJOCO_LOG.TXT; a termination term counts them instead.
        mujoco.set_mju_user_warning(lambda _: None)

    def delay_targets(self, previous: np.ndarray, substeps: np.ndarray) -> None:
        """In the next step, drive each world's joints to ``previous`` for its first ``substeps`` substeps."""
        self._delay = (previous, substeps)

    def notify_model_changed(self, flags: int) -> None:
        super().notify_model_changed(flags)
        self._pending |= flags

    def _set_const_0_with_physical_meaninertia(self) -> None:
        """Warp would recompute every world's constants; ``_mirror`` has MuJoCo do it for those that changed."""

    def _compile(self, timestep: float) -> None:
        self._contacts = ContactReports(self._spec, self, list(self._sensors.values()))
        self._spec.option.timestep = timestep
        # The last solution is a poor start, as contacts change at every step.
        self._spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_WARMSTART
        # The tree of a body's shapes would go stale when they move or change size.
        self._spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
        for body in self._spec.bodies[1:]:
            # A body compiled with its centre of mass at its origin may never move it. _mirror restores the value.
            body.ipos[0] += 1e-3
        template = self._spec.compile()
        if template.ntree == 1:
            template.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND.value
        self.models = [copy.copy(template) for _ in self.active]
        self._data = [mujoco.MjData(template) for _ in range(self._threads)]
        self._rollout = Rollout(nthread=self._threads if self._threads > 1 and len(self.models) > 1 else 0)
        self._scratch = mujoco.MjData(template)

    def _mirror(self) -> None:
        """Copy the values that changed from Warp's rows to each world's model."""
        stale = np.zeros(len(self.models), dtype=bool)
        for name in (name for flags, names in _FIELDS.items() if flags & self._pending for name in names):
            rows = getattr(self.mjw_model, name).numpy()
            rows = np.broadcast_to(rows, (len(stale), *rows.shape[1:]))
            changed = (rows != self._seen.get(name, np.nan)).reshape(len(stale), -1).any(axis=1)
            for world in np.flatnonzero(changed):
                getattr(self.models[world], name)[:] = rows[world]
            if changed.any():
                self._seen[name] = rows.copy()
                stale |= changed
        for world in np.flatnonzero(stale):
            model = self.models[world]
            boxes = model.geom_type == mujoco.mjtGeom.mjGEOM_BOX.value
            model.geom_rbound[boxes] = np.linalg.norm(model.geom_size[boxes], axis=1)
            model.geom_aabb[boxes, 3:] = model.geom_size[boxes]
            model.geom_sameframe[:] = 0
            mujoco.mj_setConst(model, self._scratch)
        self._pending = 0

    def _controls(self, held: np.ndarray, worlds: np.ndarray | slice) -> np.ndarray:
        """``held`` for each substep, with the earlier targets in those that are late."""
        controls = np.empty((len(held), self.substeps, held.shape[1]))
        controls[:] = held[:, None]
        if self._delay is not None:
            previous, lag = (values[worlds] for values in self._delay)
            late = np.arange(self.substeps)[:, None] < lag[:, None, None]
            columns = self.position_actuators
            controls[:, :, columns] = np.where(late, previous[:, None], held[:, None, columns])
            self._delay = None
        return controls

    def _mujoco_warp_step(self) -> None:
        timestep = float(self.mjw_model.opt.timestep.numpy()[0])
        if not self.models:
            self._compile(timestep)
        if self._pending:
            self._mirror()
        worlds = slice(None) if self.active.all() else np.flatnonzero(self.active)
        models = self.models if isinstance(worlds, slice) else [self.models[world] for world in worlds]
        if not models:
            return
        data = self.mjw_data
        qpos, qvel = data.qpos.numpy(), data.qvel.numpy()
        nq = qpos.shape[1]
        start = np.hstack([np.zeros((len(models), 1)), qpos[worlds], qvel[worlds]])
        parts = [data.ctrl, data.qfrc_applied, data.xfrc_applied] if self.forced else [data.ctrl]
        held = np.hstack([part.numpy().reshape(len(self.active), -1)[worlds] for part in parts])
        states = np.empty((len(models), self.substeps, start.shape[1]))
        readings = np.empty((len(models), self.substeps, models[0].nsensordata))
        self.last_rollout = partial(
            self._rollout.rollout,
            models,
            self._data[: max(self._rollout.nthread, 1)],
            start,
            self._controls(held, worlds),
            control_spec=_CTRL | _FORCES * self.forced,
            skip_checks=True,
            nstep=self.substeps,
            chunk_size=max(len(models) // (4 * self._threads), 1),
            state=states,
            sensordata=readings,
        )
        """Kept so that the benchmark can time the bare engine on the very same work."""
        self.last_rollout()
        end = states[:, -1]
        # MuJoCo moves a diverged world back to its spawn pose and stops its clock. Show NaN instead, as Warp does.
        diverged = (end[:, 0] < (self.substeps - 0.5) * timestep) | ~np.isfinite(held).all(axis=1)
        end[diverged] = np.nan
        qpos[worlds], qvel[worlds] = end[:, 1 : 1 + nq], end[:, 1 + nq :]
        self._contacts.write(worlds, readings[:, -1])
