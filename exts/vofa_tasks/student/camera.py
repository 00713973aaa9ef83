"""The head's depth camera. It sees the floor, the box, the room and all of the robot but the head itself."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
import warp as wp
from isaaclab.sensors import CameraCfg
from isaaclab.sim import PinholeCameraCfg
from isaaclab.utils.math import quat_apply, quat_from_euler_xyz, quat_mul
from isaaclab_newton.renderers import NewtonWarpRendererCfg
from torch import Tensor

from vofa_assets.looks import display_shapes
from vofa_sim2real.core import t1
from vofa_tasks.common.robot import HEAD
from vofa_tasks.push.mdp.events import standing_pose
from vofa_tasks.student import raycast

if TYPE_CHECKING:
    from vofa_tasks.teacher.env import PushEnv

_KINDS = {"box": raycast.BOX, "sphere": raycast.SPHERE, "cylinder": raycast.CYLINDER}
_Z_ONTO = {"x": (0.0, math.sqrt(0.5), 0.0, math.sqrt(0.5)), "y": (math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5))}
_IDENTITY = (0.0, 0.0, 0.0, 1.0)


class HeadCamera:
    """Renders with each episode's own mount and lens."""

    def __init__(self, env: PushEnv) -> None:
        self._env = env
        shapes = [(i, shape) for i, link in enumerate(t1.LINKS) for shape, _ in display_shapes(link) if i != HEAD]
        cuboids = range(len(t1.LINKS), len(t1.LINKS) + 1 + env.episodes["obstacles"].shape[1])
        offsets = [(*shape.centre, *_Z_ONTO.get(shape.axis, _IDENTITY)) for _, shape in shapes]
        halves = [s.half if s.kind == "box" else (s.radius, s.radius, s.half_length) for _, s in shapes]
        kinds = [_KINDS[shape.kind] for _, shape in shapes] + [raycast.BOX for _ in cuboids]
        self._halves = torch.tensor(halves, device=env.device).expand(env.num_envs, -1, -1)
        with wp.ScopedDevice(env.device):
            self._kinds = wp.array(kinds, dtype=int)
            self._body_of = wp.array([i for i, _ in shapes] + list(cuboids), dtype=int)
            self._offsets = wp.array(offsets + [(0.0, 0.0, 0.0, *_IDENTITY) for _ in cuboids], dtype=wp.transform)
            self._views = wp.empty((env.num_envs, len(kinds)), dtype=wp.transform)
            self._windows = wp.empty((env.num_envs, len(kinds)), dtype=wp.vec4i)

    def poses(self) -> Tensor:
        """All that moves: the links' poses and then the box's, (n, 25, 7)."""
        return torch.cat([self._env.robot.link_pose_w, self._env.box.pose_w.unsqueeze(1)], 1)

    def render(self, poses: Tensor, size: int) -> Tensor:
        """Z-depth in metres, (n, size, size), of the whole view at the moment of ``poses``. A miss is infinite."""
        env, episodes = self._env, self._env.episodes
        head, obstacles = poses[:, HEAD], episodes["obstacles"]
        position = head[:, :3] + quat_apply(head[:, 3:], episodes["camera_position"])
        camera = torch.cat([position, quat_mul(head[:, 3:], quat_from_euler_xyz(*episodes["camera_rpy"].T))], 1)
        room = standing_pose(
            obstacles[..., :2] + env.scene.env_origins[:, None, :2], obstacles[..., 2], obstacles[..., 5]
        )
        sizes = torch.cat([self._halves, episodes["box_size"].unsqueeze(1) / 2, obstacles[..., 3:] / 2], 1)
        depth = torch.empty(env.num_envs, size, size, device=env.device)

        cameras, halves = wp.from_torch(camera, wp.transform), wp.from_torch(sizes, wp.vec3)
        extents = wp.from_torch((episodes["camera_fov"] / 2).tan(), wp.vec2)
        bodies = wp.from_torch(torch.cat([poses, room], 1), wp.transform)
        windows = [self._views, self._windows]
        scene = [cameras, extents, bodies, self._body_of, self._offsets, halves, size]
        wp.launch(raycast.project, self._views.shape, scene + windows, device=env.device)
        traced = [cameras, extents, self._kinds, halves, *windows, wp.from_torch(depth)]
        wp.launch(raycast.trace, (env.num_envs, size), traced, device=env.device)
        return depth


def stock_camera_cfg(size: int) -> CameraCfg:
    """Isaac Lab's own camera at the nominal mount, with square pixels: the reference for tests and benchmarks."""
    return CameraCfg(
        prim_path=f"{{ENV_REGEX_NS}}/Robot/{t1.HEAD}/camera",
        offset=CameraCfg.OffsetCfg(pos=t1.CAMERA_POSITION, rot=_IDENTITY, convention="world"),
        spawn=PinholeCameraCfg(focal_length=10.0, horizontal_aperture=20.0 * math.tan(t1.CAMERA_HORIZONTAL_FOV / 2)),
        data_types=["distance_to_image_plane"],
        width=size,
        height=size,
        # Without this the camera keeps rendering from where the head was at the last reset.
        update_latest_camera_pose=True,
        renderer_cfg=NewtonWarpRendererCfg(),
    )
