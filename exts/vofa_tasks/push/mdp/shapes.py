"""Changes shapes between episodes, for which Isaac Lab has no call that works on every backend."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import warp as wp
from newton import ModelFlags
from torch import Tensor

from vofa_sim2real.core.errors import UserError

if TYPE_CHECKING:
    from vofa_tasks.teacher.env import PushEnv


class NewtonShapes:
    def __init__(self, env: PushEnv) -> None:
        self._physics = env.sim.physics_manager
        self._model = self._physics.get_model()

        def shapes(name: str) -> Tensor:
            indices = [i for i, label in enumerate(self._model.shape_label) if name in label]
            return torch.tensor(indices, dtype=torch.long, device=env.device).view(
                env.num_envs, len(indices) // env.num_envs
            )

        self._box, self._room = shapes("/Box/cuboid")[:, 0], shapes("/Room/obstacle_")

    def set_box(self, ids: Tensor, size: Tensor, friction: Tensor) -> None:
        wp.to_torch(self._model.shape_scale)[self._box[ids]] = size / 2
        wp.to_torch(self._model.shape_material_mu)[self._box[ids]] = friction
        self._physics.add_model_change(ModelFlags.SHAPE_PROPERTIES)

    def set_room(self, ids: Tensor, size: Tensor, pose_w: Tensor) -> None:
        wp.to_torch(self._model.shape_transform)[self._room[ids]] = pose_w
        wp.to_torch(self._model.shape_scale)[self._room[ids]] = size / 2
        self._physics.add_model_change(ModelFlags.SHAPE_PROPERTIES)


class PhysxShapes:
    """PhysX fixes sizes at start-up, so only friction can change."""

    def __init__(self, env: PushEnv) -> None:
        if env.episodes.pool["box_size"].diff(dim=0).any() or env.cfg.scene.room is not None:
            raise UserError(
                "PhysX cannot resize boxes or rooms between episodes; give a scenario with one box size and no "
                "obstacles, such as env.scenario=paper, or use physics=newton_mjwarp."
            )
        self._box = env.scene["box"]

    def set_box(self, ids: Tensor, size: Tensor, friction: Tensor) -> None:
        view, ids = self._box.root_view, ids.cpu()
        materials = wp.to_torch(view.get_material_properties())
        materials[ids, :, :2] = friction.cpu()[:, None, None]
        view.set_material_properties(wp.from_torch(materials, dtype=wp.float32), wp.from_torch(ids, dtype=wp.int32))

    def set_room(self, ids: Tensor, size: Tensor, pose_w: Tensor) -> None:
        raise AssertionError("The constructor refuses rooms.")
