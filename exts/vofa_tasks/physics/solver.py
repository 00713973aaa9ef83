"""Newton's MuJoCo solver, stepped by MuJoCo's own threaded C engine in place of Warp.

``SolverMuJoCo`` already converts between Newton's layout and MuJoCo's, and on a CPU its arrays are NumPy views. Only
the step between the two conversions is replaced, by a ``mujoco.rollout`` over all worlds for each substep.
"""

from __future__ import annotations

import copy
import tempfile
from collections.abc import Callable, Sequence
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
Servo = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the driven joints' positions and velocities to their targets, each (worlds, joints) in float32."""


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
        self._servo: Servo | None = None
        self.last_rollouts: list[Callable[[], object]] = []
        """Kept so that the benchmark can time the bare engine on the very same work."""
        with tempfile.TemporaryDirectory() as folder:
            mjcf = str(Path(folder, "world.xml"))
            super().__init__(model, {**settings, "save_to_mjcf": mjcf})
            self._spec = mujoco.MjSpec.from_file(mjcf)
        # MuJoCo would print each divergence and write MUJOCO_LOG.TXT; a termination term counts them instead.
        mujoco.set_mju_user_warning(lambda _: None)

    def set_servo(self, servo: Servo, joint_names: Sequence[str]) -> None:
        """From now on, take the position targets of each substep from ``servo``, whose columns are these joints."""
        model = self.mj_model
        joints = model.actuator_trnid[self.position_actuators, 0]
        # MuJoCo orders joints by the tree, and names each by its path.
        paths = [model.joint(joint).name for joint in joints]
        order = [next(i for i, path in enumerate(paths) if path.endswith(f"joints_{name}")) for name in joint_names]
        self._servo, self._servo_actuators, joints = servo, self.position_actuators[order], joints[order]
        self._joint_columns = 1 + model.jnt_qposadr[joints], 1 + model.nq + model.jnt_dofadr[joints]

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
        state = np.hstack([np.ones((len(qpos), 1)), qpos, qvel])
        parts = [data.ctrl, data.qfrc_applied, data.xfrc_applied] if self.forced else [data.ctrl]
        held = np.hstack([part.numpy().reshape(len(state), -1)[worlds] for part in parts], dtype=float)
        readings = np.empty((len(models), 1, models[0].nsensordata))
        diverged = ~np.isfinite(held).all(axis=1)
        self.last_rollouts = []
        for _ in range(self.substeps):
            controls, start = held.copy(), state[worlds].copy()
            if self._servo is not None:
                targets = self._servo(*(state.take(ids, 1).astype(np.float32) for ids in self._joint_columns))[worlds]
                controls[:, self._servo_actuators] = targets
                diverged |= ~np.isfinite(targets.sum(axis=1))
            end = np.empty((len(models), 1, start.shape[1]))
            rollout = partial(
                self._rollout.rollout,
                models,
                self._data[: max(self._rollout.nthread, 1)],
                start,
                controls[:, None],
                control_spec=_CTRL | _FORCES * self.forced,
                skip_checks=True,
                nstep=1,
                chunk_size=max(len(models) // (4 * self._threads), 1),
                state=end,
                sensordata=readings,
            )
            rollout()
            self.last_rollouts.append(rollout)
            # MuJoCo moves a diverged world back to its spawn pose and restarts its clock, which here starts at 1 s.
            diverged |= end[:, 0, 0] < 1.0
            state[worlds] = end[:, 0]
        # Show a diverged world as NaN, as Warp does.
        end = np.where(diverged[:, None], np.nan, end[:, 0])
        qpos[worlds], qvel[worlds] = end[:, 1 : 1 + nq], end[:, 1 + nq :]
        self._contacts.write(worlds, readings[:, 0])
