"""Feeds Isaac Lab's contact sensors from MuJoCo's, which a rollout returns."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np

_NET_FORCE = [2, 3, 1]
"""A contact sensor's parameters: report force, as the net of all matching contacts, in one slot."""


class ContactReports:
    """Adds a MuJoCo sensor to ``spec`` for each reading of each Newton contact sensor.

    Net forces, per body and per filtered pair, are those of the last substep. Contact points and the split into normal
    and friction forces are not filled.
    """

    def __init__(self, spec: mujoco.MjSpec, solver: Any, sensors: list[Any]) -> None:
        self._spec = spec
        self._objects = {
            "body": (mujoco.mjtObj.mjOBJ_BODY, spec.bodies, solver.mjc_body_to_newton.numpy()[0].tolist()),
            "shape": (mujoco.mjtObj.mjOBJ_GEOM, spec.geoms, solver.mjc_geom_to_newton_shape.numpy()[0].tolist()),
        }
        self._outputs: list[np.ndarray] = []
        worlds = solver.model.world_count
        for sensor in sensors:
            own = sensor.sensing_indices[: len(sensor.sensing_indices) // worlds]
            for index in own:
                self._add(sensor.sensing_type, index)
            self._outputs.append(sensor.total_force.numpy().reshape(worlds, -1))
            if sensor.force_matrix is not None:
                for index in own:
                    for other in sensor.counterpart_indices[0]:
                        added = self._add(sensor.sensing_type, index)
                        added.reftype, added.refname = self._find(sensor.counterpart_type, other)
                self._outputs.append(sensor.force_matrix.numpy().reshape(worlds, -1))

    def _find(self, kind: str, newton_index: int) -> tuple[mujoco.mjtObj, str]:
        object_type, objects, newton_indices = self._objects[kind]
        return object_type, objects[newton_indices.index(newton_index)].name

    def _add(self, kind: str, newton_index: int) -> mujoco.MjsSensor:
        object_type, name = self._find(kind, newton_index)
        return self._spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_CONTACT, objtype=object_type, objname=name, intprm=_NET_FORCE
        )

    def write(self, worlds: np.ndarray | slice, readings: np.ndarray) -> None:
        """Take one row of sensor data per world. MuJoCo reports the force by an object, Newton the force on it."""
        start = 0
        for output in self._outputs:
            output[worlds] = -readings[:, start : start + output.shape[1]]
            start += output.shape[1]
