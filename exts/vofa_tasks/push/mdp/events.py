"""Builds each episode's scene, and shoves the box."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import EventTermCfg, ManagerTermBase
from torch import Tensor

from vofa_tasks.common.materials import NewtonShapes, PhysxShapes, is_newton
from vofa_tasks.common.robot import constant
from vofa_tasks.push.episodes import NO_OBSTACLE

if TYPE_CHECKING:
    from vofa_tasks.push.env import BoxEnv


def standing_pose(xy: Tensor, yaw: Tensor, height: Tensor) -> Tensor:
    """Position and quaternion, (..., 7), of cuboids that stand on the floor."""
    zero = torch.zeros_like(yaw)
    return torch.cat([xy, torch.stack([height / 2, zero, zero, (yaw / 2).sin(), (yaw / 2).cos()], -1)], -1)


class BuildScene(ManagerTermBase):
    """Takes the next episode, and sets up the robot, the box and the room as it says."""

    def __init__(self, cfg: EventTermCfg, env: BoxEnv) -> None:
        super().__init__(cfg, env)
        self._box = NewtonShapes(env, "/Box/cuboid") if is_newton(env) else PhysxShapes(env.scene["box"], [0])
        self._room = NewtonShapes(env, "/Room/obstacle_") if env.cfg.scene.room else None
        self._head_mass: Tensor | None = None

    def __call__(self, env: BoxEnv, env_ids: Tensor | slice) -> None:
        env.episodes.resample(env_ids)
        ids = torch.arange(env.num_envs, dtype=torch.int32, device=env.device)[env_ids]
        self._place_robot(env, ids)
        self._place_box(env, ids)
        if self._room is not None:
            x_y_yaw, size = env.episodes["obstacles"][ids].split(3, -1)
            pose = standing_pose(x_y_yaw[..., :2] + env.scene.env_origins[ids, None, :2], x_y_yaw[..., 2], size[..., 2])
            pose[..., 2] -= 100.0 * (x_y_yaw[..., 0] >= NO_OBSTACLE[0])
            self._room.write("shape_transform", ids, pose)
            self._room.write("shape_scale", ids, size / 2)

    def _place_robot(self, env: BoxEnv, ids: Tensor) -> None:
        robot = env.scene["robot"]
        pose, joints = robot.data.default_root_pose.torch[ids], robot.data.default_joint_pos.torch[ids]
        pose[:, :3] += env.scene.env_origins[ids]
        robot.write_root_link_pose_to_sim_index(root_pose=pose, env_ids=ids)
        robot.write_root_com_velocity_to_sim_index(root_velocity=torch.zeros_like(pose[:, :6]), env_ids=ids)
        robot.write_joint_state_to_sim_index(position=joints, velocity=torch.zeros_like(joints), env_ids=ids)
        if "head_payload" in env.episodes.uses:
            if self._head_mass is None:
                self._head_mass = robot.data.body_mass.torch[:, env.body_ids.head].clone()
            mass = (self._head_mass + env.episodes["head_payload"])[ids, None]
            robot.set_masses_index(masses=mass, body_ids=[env.body_ids.head], env_ids=ids)

    def _place_box(self, env: BoxEnv, ids: Tensor) -> None:
        box, episodes = env.scene["box"], env.episodes
        size, mass = episodes["box_size"][ids], episodes["box_mass"][ids, None]
        self._box.set_friction(ids, episodes["box_friction"][ids, None])
        if isinstance(self._box, NewtonShapes) and not env.cfg.has_variants():
            self._box.write("shape_scale", ids, size.unsqueeze(1) / 2)
        inertia = mass / 12 * (size.square().sum(1, keepdim=True) - size.square())
        box.set_masses_index(masses=mass, env_ids=ids)
        box.set_inertias_index(inertias=torch.diag_embed(inertia).view(-1, 1, 9), env_ids=ids)
        centre = torch.cat([episodes["box_com"][ids], constant((0, 0, 0, 1), env.device).expand(len(ids), 4)], 1)
        box.set_coms_index(coms=centre.unsqueeze(1), env_ids=ids)
        xy = episodes["box_position"][ids] + env.scene.env_origins[ids, :2]
        pose = standing_pose(xy, episodes["box_yaw"][ids], size[:, 2])
        box.write_root_link_pose_to_sim_index(root_pose=pose, env_ids=ids)
        box.write_root_com_velocity_to_sim_index(root_velocity=torch.zeros_like(pose[:, :6]), env_ids=ids)


def kick_box(env: BoxEnv, speed: Tensor) -> None:
    """Add ``speed`` m/s, (n,), to each box, leftwards across its line to the goal."""
    direction = torch.nn.functional.normalize(env.box.to_goal_w, dim=1)
    velocity = env.box.vel_w.clone()
    velocity[:, :2] += speed.unsqueeze(1) * torch.stack([-direction[:, 1], direction[:, 0]], 1)
    env.scene["box"].write_root_com_velocity_to_sim_index(root_velocity=velocity)


def shove(env: BoxEnv, env_ids: None, period: int) -> None:
    """On every ``period``-th step, give the shoves whose time has come since the last."""
    if "shoves" in env.episodes.uses and env.common_step_counter % period == 0:
        time, speed = env.episodes["shoves"].unbind(-1)
        steps_ago = env.episode_length_buf.unsqueeze(1) - (time / env.step_dt).round().clamp(min=1.0)
        kick_box(env, (speed * ((steps_ago >= 0) & (steps_ago < period))).sum(1))
