"""What viewers draw: a list of shapes on bodies, and the bodies' poses at each moment."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from vofa_assets import looks
from vofa_sim2real.core import judge, t1
from vofa_sim2real.core.robot import Shape, Vec3
from vofa_tasks.push.episodes import NO_OBSTACLE
from vofa_tasks.push.mdp.events import standing_pose

BOX, GOAL, ESTIMATE = range(len(t1.LINKS), len(t1.LINKS) + 3)
"""Bodies that follow the links. Obstacles follow these."""
_HIDDEN = (0.0, 0.0, -50.0, 0.0, 0.0, 0.0, 1.0)
_GREEN = (0.1, 0.7, 0.3)
_DRAWN_WALL = 1.2
"""Obstacles are drawn no higher than this, in metres, so that they do not hide the robot."""

Part = tuple[int, Shape, Vec3]
"""A body's index, a shape on it, and the shape's colour."""


@dataclass
class Moment:
    time: float
    poses: np.ndarray
    """Position and quaternion (x, y, z, w) of each body, in the starting frame."""
    depth: np.ndarray | None
    """The student's newest frame, from 0 for far to 1 for near."""


@dataclass
class Clip:
    parts: list[Part]
    caption: str = ""
    ending: str = ""
    moments: list[Moment] = field(default_factory=list)


def _cuboid(size: list[float]) -> Shape:
    return Shape("box", (0.0, 0.0, 0.0), (size[0] / 2, size[1] / 2, size[2] / 2))


def _obstacles(env: Any, index: int) -> torch.Tensor:
    obstacles = env.episodes["obstacles"][index]
    obstacles = obstacles[obstacles[:, 0] < NO_OBSTACLE[0]]
    obstacles[:, 5].clamp_(max=_DRAWN_WALL)
    return obstacles


def start_clip(env: Any, index: int) -> Clip:
    """An empty clip of the episode that an environment is in."""
    clip = Clip([(i, *part) for i, link in enumerate(t1.LINKS) for part in looks.display_shapes(link)])
    if hasattr(env, "episodes"):
        radius, episodes = judge.GOAL_RADIUS, env.episodes
        clip.parts += [
            (BOX, _cuboid(episodes["box_size"][index].tolist()), looks.CARDBOARD),
            (GOAL, Shape("cylinder", (0.0, 0.0, 0.0), (radius, radius, 0.004)), _GREEN),
            (GOAL, Shape("cylinder", (0.0, 0.0, 0.65), (0.012, 0.012, 0.65)), _GREEN),
            (GOAL, Shape("sphere", (0.0, 0.0, 1.3), (0.05, 0.05, 0.05)), _GREEN),
            (ESTIMATE, Shape("cylinder", (0.0, 0.0, 0.0), (0.05, 0.05, 0.004)), looks.ORANGE),
        ]
        for i, size in enumerate(_obstacles(env, index)[:, 3:].tolist(), ESTIMATE + 1):
            clip.parts.append((i, _cuboid(size), looks.STEEL))
        clip.caption = f"{episodes['box_mass'][index]:.1f} kg, friction {episodes['box_friction'][index]:.2f}"
    return clip


def capture(env: Any, actor: Any, index: int) -> Moment:
    """One environment as it is now. A student's belief about the box's centre is a dot on its lid."""
    poses, depth = env.robot.link_pose_w[index].clone(), None
    if hasattr(env, "episodes"):
        markers = poses.new_tensor([_HIDDEN, _HIDDEN])
        markers[0, :2], markers[0, 2] = env.goal.pos_w[index], 0.0
        if hasattr(actor, "box"):
            markers[1, :2] = env.robot.pos_w[index, :2] + env.robot.heading_w[index, :2, :2] @ actor.box[index]
            markers[1, 2], depth = env.box.size[index, 2], env.io.frames[index, -1].cpu().numpy().copy()
        room = _obstacles(env, index)
        room = standing_pose(room[:, :2] + env.scene.env_origins[index, :2], room[:, 2], room[:, 5])
        poses = torch.cat([poses, env.box.pose_w[index, None], markers, room])
    poses[:, :3] -= env.scene.env_origins[index]
    return Moment(float(env.episode_length_buf[index]) * env.step_dt, poses.nan_to_num().cpu().numpy(), depth)


def depth_picture(depth: np.ndarray) -> np.ndarray:
    """A depth frame in colour, (rows, columns, 3) bytes."""
    from matplotlib import colormaps

    return colormaps["magma"](depth, bytes=True)[..., :3]
