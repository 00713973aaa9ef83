"""The head's depth camera. It sees the floor, the box, the room and all of the robot but the head itself."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
import warp as wp
from isaaclab.sensors import CameraCfg, SensorBase, SensorBaseCfg
from isaaclab.sim import PinholeCameraCfg
from isaaclab.utils import configclass
from isaaclab.utils.math import quat_apply, quat_from_euler_xyz, quat_mul
from isaaclab_newton.renderers import NewtonWarpRendererCfg
from torch import Tensor

from vofa_sim2real.core import t1
from vofa_sim2real.core.stereo import StereoCamera, stereo_depth
from vofa_sim2real.viewing.looks import display_shapes
from vofa_tasks.learning.depth import SIZE
from vofa_tasks.push.mdp.events import standing_pose
from vofa_tasks.student import raycast

if TYPE_CHECKING:
    from vofa_tasks.push.env import BoxEnv

_KINDS = {"box": raycast.BOX, "sphere": raycast.SPHERE, "cylinder": raycast.CYLINDER}
_Z_ONTO = {"x": (0.0, math.sqrt(0.5), 0.0, math.sqrt(0.5)), "y": (math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5))}
_IDENTITY = (0.0, 0.0, 0.0, 1.0)
_ROBOT_LABEL = -2


@dataclass
class HeadCameraData:
    depth: Tensor
    """Z-depth of the whole view in metres, (n, size, size), with NaN and infinities as a ZED gives them."""


class HeadCamera(SensorBase):
    """Renders when it is read, with each episode's own mount, lens, delay and stereo faults."""

    cfg: HeadCameraCfg

    def attach(self, env: BoxEnv) -> None:
        """Give it the scene that it is to draw."""
        self._env, links, head = env, env.robot_spec.links, env.body_ids.head
        shapes = [(i, shape) for i, link in enumerate(links) for shape, _ in display_shapes(link) if i != head]
        cuboids = range(len(links), len(links) + 1 + env.episodes["obstacles"].shape[1])
        offsets = [(*shape.centre, *_Z_ONTO.get(shape.axis, _IDENTITY)) for _, shape in shapes]
        halves = [s.half if s.kind == "box" else (s.radius, s.radius, s.half_length) for _, s in shapes]
        kinds = [_KINDS[shape.kind] for _, shape in shapes] + [raycast.BOX for _ in cuboids]
        self._halves = torch.tensor(halves, device=env.device).expand(env.num_envs, -1, -1)
        with wp.ScopedDevice(env.device):
            self._kinds = wp.array(kinds, dtype=int)
            self._labels = wp.array([_ROBOT_LABEL] * len(shapes) + list(cuboids), dtype=float)
            self._body_of = wp.array([i for i, _ in shapes] + list(cuboids), dtype=int)
            self._offsets = wp.array(offsets + [(0.0, 0.0, 0.0, *_IDENTITY) for _ in cuboids], dtype=wp.transform)
            self._views = wp.empty((env.num_envs, len(kinds)), dtype=wp.transform)
            self._windows = wp.empty((env.num_envs, len(kinds)), dtype=wp.vec4i)
        longest = round(float(env.episodes.pool["depth_delay"].max()) / env.step_dt)
        self._past = torch.zeros(longest + 1, env.num_envs, len(links) + 1, 7, device=env.device)
        """The poses of the last control steps, in a ring."""
        self._envs = torch.arange(env.num_envs, device=env.device)

    @property
    def data(self) -> HeadCameraData:
        self._update_outdated_buffers()
        return self._data

    def update(self, dt: float, force_recompute: bool = False) -> None:
        super().update(dt)
        if hasattr(self, "_past") and len(self._past) > 1:
            # The environment counts a step only after its physics.
            self._past[(self._env.common_step_counter + 1) % len(self._past)] = self.poses()

    def poses(self) -> Tensor:
        """All that moves: the links' poses and then the box's, (n, links + 1, 7)."""
        robot, box = (self._env.scene[name].data for name in ("robot", "box"))
        return torch.cat([robot.body_link_pose_w.torch, box.root_link_pose_w.torch.unsqueeze(1)], 1)

    def render(self, poses: Tensor) -> tuple[Tensor, Tensor]:
        """Perfect Z-depth at the moment of ``poses``, infinite for a miss, and the surfaces' numbers."""
        env, episodes, size = self._env, self._env.episodes, self.cfg.size
        head, obstacles = poses[:, env.body_ids.head], episodes["obstacles"]
        position = head[:, :3] + quat_apply(head[:, 3:], episodes["camera_position"])
        camera = torch.cat([position, quat_mul(head[:, 3:], quat_from_euler_xyz(*episodes["camera_rpy"].T))], 1)
        room = standing_pose(
            obstacles[..., :2] + env.scene.env_origins[:, None, :2], obstacles[..., 2], obstacles[..., 5]
        )
        sizes = torch.cat([self._halves, episodes["box_size"].unsqueeze(1) / 2, obstacles[..., 3:] / 2], 1)
        depth, surfaces = torch.empty(2, env.num_envs, size, size, device=env.device)

        cameras, halves = wp.from_torch(camera, wp.transform), wp.from_torch(sizes, wp.vec3)
        extents = wp.from_torch((episodes["camera_fov"] / 2).tan(), wp.vec2)
        bodies = wp.from_torch(torch.cat([poses, room], 1), wp.transform)
        windows = [self._views, self._windows]
        scene = [cameras, extents, bodies, self._body_of, self._offsets, halves, size]
        wp.launch(raycast.project, self._views.shape, scene + windows, device=env.device)
        traced = [cameras, extents, self._kinds, halves, *windows, self._labels, *map(wp.from_torch, (depth, surfaces))]
        wp.launch(raycast.trace, (env.num_envs, size), traced, device=env.device)
        return depth, surfaces

    def _initialize_impl(self) -> None:
        super()._initialize_impl()

    def _update_buffers_impl(self, env_mask: wp.array) -> None:
        env, episodes = self._env, self._env.episodes
        delay = torch.minimum((episodes["depth_delay"] / env.step_dt).round().long(), env.episode_length_buf - 1)
        earlier = self._past[(env.common_step_counter - delay) % len(self._past), self._envs]
        depth, surfaces = self.render(torch.where((delay > 0).view(-1, 1, 1), earlier, self.poses()))
        camera = StereoCamera(*(episodes[name] for name in StereoCamera._fields))
        self._data = HeadCameraData(stereo_depth(depth, surfaces, camera, self._uniform))

    def _uniform(self, shape: tuple[int, ...]) -> Tensor:
        """Random numbers of a shape whose last three axes are images, rows and columns."""
        return self._env.noise.uniform("stereo", *shape[:-3], *shape[-2:]).movedim(0, -3)


@configclass
class HeadCameraCfg(SensorBaseCfg):
    """The mount and the lens are the scenario's."""

    class_type: type = HeadCamera
    prim_path: str = "{ENV_REGEX_NS}/Robot"
    size: int = SIZE
    """Rows, and columns."""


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
