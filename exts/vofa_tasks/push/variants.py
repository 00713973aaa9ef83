"""Boxes and rooms for a backend that cannot resize shapes: each environment is spawned as one of several variants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from isaaclab.assets import AssetBaseCfg
from isaaclab.sensors import ContactSensorCfg
from isaaclab.sim import MultiAssetSpawnerCfg

from vofa_assets.cfgs import PropsSpawnCfg, RoomSpawnCfg
from vofa_sim2real.core.episode import Episode
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks.push.episodes import NO_OBSTACLE, Episodes, obstacles_of

MAX_VARIANTS = 256
"""In training and play. Each one is authored and parsed by itself, which adds to the start-up time."""
_PROPS = "{ENV_REGEX_NS}/Props"


def _with_box_size(scenario: Scenario, episode: Episode) -> Scenario:
    box = scenario.box.model_copy(update={"size": tuple((side, side) for side in episode.box_size.tolist())})
    return scenario.model_copy(update={"box": box, "boxes": (box, *scenario.boxes[1:])})


def _differ(arrays: Sequence[np.ndarray]) -> bool:
    return any(not np.array_equal(array, arrays[0]) for array in arrays)


def tie_pool(
    pool: list[Episode], scenarios: Sequence[Scenario], draw: Callable[[Scenario], Episode], num_envs: int, solid: bool
) -> tuple[list[Episode], int]:
    """A pool in which episodes share their shapes if their indices are equal modulo a number, and that number.

    Args:
        pool: Episodes of each of the scenarios in turn.
        solid: Whether obstacles are in the physics. They are drawn round the path, so each then keeps its episode.
    """
    count = min(num_envs, len(pool), MAX_VARIANTS)
    if solid and _differ([obstacles_of(episode) for episode in pool]):
        return pool[:count], count
    if not _differ([episode.box_size for episode in pool]):
        return pool, 1
    sized = [_with_box_size(scenarios[i % len(scenarios)], pool[i]) for i in range(count)]
    return [*pool[:count], *(draw(sized[i % count]) for i in range(count, len(pool)))], count


def in_turn(weights: np.ndarray, num_envs: int) -> np.ndarray:
    """The variant of each environment, as ``Episodes`` assumes it. Isaac Lab would deal them out in blocks."""
    return np.arange(num_envs) % len(weights)


def spawn_variants(scene: Any, episodes: Episodes, solid: bool, kinematic: bool) -> None:
    """Spawn the box and the room as one asset. As two, Isaac Lab would plan every pairing of their variants."""
    sizes, rooms = (episodes.pool[name][: episodes.variants].tolist() for name in ("box_size", "obstacles"))
    variants = [PropsSpawnCfg(box=scene.box.spawn.replace(size=tuple(size))) for size in sizes]
    for variant, room in zip(variants, rooms if solid else (), strict=False):
        placed = [tuple(cuboid) for cuboid in room if cuboid[0] < NO_OBSTACLE[0]]
        variant.room = RoomSpawnCfg(count=len(room) - len(placed), placed=placed, kinematic=kinematic)
    scene.props = AssetBaseCfg(prim_path=_PROPS, spawn=MultiAssetSpawnerCfg(assets_cfg=variants, random_choice=False))
    scene.clone_cfg.clone_strategy = in_turn
    scene.box.spawn = None
    scene.box.prim_path = scene.box_contacts.prim_path = f"{_PROPS}/Box"
    if solid:
        shapes = [f"{_PROPS}/Room/obstacle_.*"]
        scene.room_contacts = ContactSensorCfg(prim_path=f"{_PROPS}/Room", sensor_shape_prim_expr=shapes)
