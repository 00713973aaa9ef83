"""The head's depth camera in plain MuJoCo. It sees the floor, the room and all of the robot but the head itself."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import mujoco
import numpy as np

from ..core.conditions import DepthFault
from ..core.episode import Episode
from ..core.geometry import Array, rotation_from_rpy
from ..core.stereo import FLOOR, StereoCamera, stereo_depth
from .model import Part
from .raycast import Kind, RayCaster, Shapes

_ROBOT = -2
"""The robot's surface number."""
_LOST_SHARE = 0.9
"""The share of the pixels that a ``covered`` or ``sparse`` camera loses."""
_KINDS: dict[int, tuple[Kind, list[int]]] = {
    int(mujoco.mjtGeom.mjGEOM_BOX): ("box", [0, 1, 2]),
    int(mujoco.mjtGeom.mjGEOM_SPHERE): ("sphere", [0, 0, 0]),
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): ("cylinder", [0, 0, 1]),
}
"""For each type of shape, its name and which of MuJoCo's sizes are its half extents."""


class Snapshot(NamedTuple):
    """A copy of all that a frame depends on. ``time`` is that of its exposure, on the world's clock."""

    time: float
    eye: Array
    rotation: Array
    shape_positions: Array
    shape_rotations: Array
    fault: DepthFault | None


class HeadCamera:
    """:meth:`render` uses nothing of the simulation, so one other thread may call it."""

    def __init__(
        self,
        episode: Episode,
        model: mujoco.MjModel,
        parts: Sequence[Part],
        size: tuple[int, int],
        rng: np.random.Generator,
    ) -> None:
        self.width, self.height = size
        self._head = model.body(episode.robot.head).id
        self._mount = episode.camera_position, rotation_from_rpy(episode.camera_rpy)
        self._geoms = np.flatnonzero(model.geom_bodyid != self._head)[1:]  # the first is the floor
        kinds, sides = zip(*(_KINDS[kind] for kind in model.geom_type[self._geoms].tolist()), strict=True)
        halves = np.take_along_axis(model.geom_size[self._geoms], np.array(sides), axis=1)
        numbers = {"floor": FLOOR, "hand": _ROBOT, "body": _ROBOT}
        surfaces = [numbers.get(parts[geom].kind, geom) for geom in self._geoms.tolist()]
        self._caster = RayCaster(Shapes(kinds, halves, surfaces), episode.camera_fov, *size)
        self._stereo = StereoCamera(*(np.array([getattr(episode, name)], np.float32) for name in StereoCamera._fields))
        self._random = partial(rng.random, dtype=np.float32)
        self.last_frame: Array | None = None
        """For viewers, which must not render one of their own: that would change the noise of the next."""

    def snapshot(self, data: mujoco.MjData, fault: DepthFault | None) -> Snapshot:
        head = data.xmat[self._head].reshape(3, 3)
        eye = data.xpos[self._head] + head @ self._mount[0]
        rotations = data.geom_xmat[self._geoms].reshape(-1, 3, 3)
        return Snapshot(data.time, eye, head @ self._mount[1], data.geom_xpos[self._geoms], rotations, fault)

    def render(self, snapshot: Snapshot) -> Array:
        """The whole trained view as a ZED gives it: Z-depth in metres, NaN unknown, -inf too near and +inf too far."""
        exact, surfaces = self._caster.cast(
            snapshot.eye, snapshot.rotation, snapshot.shape_positions, snapshot.shape_rotations
        )
        depth = stereo_depth(exact[None], surfaces[None], self._stereo, self._random)[0]
        if snapshot.fault == "covered":
            depth[: round(_LOST_SHARE * self.height)] = np.nan
        elif snapshot.fault == "sparse":
            depth[self._random(depth.shape) < _LOST_SHARE] = np.nan
        elif snapshot.fault == "one_pixel":
            depth[:] = np.nan
            depth[-1, self.width // 2] = exact[-1, self.width // 2]
        elif snapshot.fault == "millimetres":
            depth *= 1000.0
        self.last_frame = depth
        return depth
