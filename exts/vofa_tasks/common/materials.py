"""Changes the friction of shapes between episodes, for which Isaac Lab has no call that works on every backend."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
import warp as wp
from torch import Tensor

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


def is_newton(env: VofaEnv) -> bool:
    return hasattr(env.sim.physics_manager, "get_model")


class NewtonShapes:
    """The shapes whose labels hold any of ``parts``. Values have the shape (ids, shapes, ...), or broadcast to it."""

    def __init__(self, env: VofaEnv, *parts: str) -> None:
        self._physics = env.sim.physics_manager
        self._model = self._physics.get_model()
        found = [i for i, label in enumerate(self._model.shape_label) if any(part in label for part in parts)]
        self._shapes = torch.tensor(found, dtype=torch.long, device=env.device).view(env.num_envs, -1)

    def write(self, field: str, ids: Tensor | slice, values: Tensor) -> None:
        # Newton brings the stand-alone USD with it, which must not load before Isaac Sim has loaded its own.
        from newton import ModelFlags

        wp.to_torch(getattr(self._model, field))[self._shapes[ids]] = values
        self._physics.add_model_change(ModelFlags.SHAPE_PROPERTIES)

    def set_friction(self, ids: Tensor | slice, friction: Tensor) -> None:
        self.write("shape_material_mu", ids, friction)


class PhysxShapes:
    """Some shapes of one asset, by their places among all of its shapes."""

    def __init__(self, asset: Any, shapes: list[int]) -> None:
        self._asset, self._shapes = asset, torch.tensor(shapes, device="cpu")

    def set_friction(self, ids: Tensor | slice, friction: Tensor) -> None:
        view = self._asset.root_view
        materials = wp.to_torch(view.get_material_properties())
        rows = torch.arange(len(materials), dtype=torch.int32, device="cpu")[
            ids if isinstance(ids, slice) else ids.cpu()
        ]
        materials[rows.unsqueeze(1), self._shapes, :2] = friction.cpu().unsqueeze(2)
        view.set_material_properties(wp.from_torch(materials, dtype=wp.float32), wp.from_torch(rows, dtype=wp.int32))


def foot_shapes(env: VofaEnv) -> NewtonShapes | PhysxShapes:
    robot, spec = env.scene["robot"], env.robot_spec
    if is_newton(env):
        return NewtonShapes(env, *(f"/{foot}/collider" for foot in spec.feet))
    colliding = robot.cfg.spawn.colliding_links or spec.link_names
    counts = {link.name: len(link.shapes) * (link.name in colliding) for link in spec.links}
    names = [path.rpartition("/")[2] for path in robot.root_view.link_paths[0]]
    owners = [name for name in names for _ in range(counts[name])]
    return PhysxShapes(robot, [i for i, owner in enumerate(owners) if owner in spec.feet])
