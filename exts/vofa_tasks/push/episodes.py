"""Drawn episodes as tensors, so that a reset only has to index them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vofa_sim2real.core.episode import GRAVITY, Episode
from vofa_sim2real.core.errors import UserError

NO_OBSTACLE = (1e3, 1e3, 0.0, 0.1, 0.1, 0.1)
"""Pads the rooms that have fewer obstacles than the fullest."""
_NO_SHOVE = (-1.0, 0.0)
_PLAIN = (
    *("box_size", "box_mass", "box_friction", "box_com", "box_position", "box_yaw", "head_payload", "foot_friction"),
    *("motor_strength", "joint_friction", "command_delay_range", "encoder_offset", "imu_tilt", "yaw_drift"),
    *("depth_delay", "frame_loss", "min_depth", "camera_position", "camera_rpy", "camera_fov", "sensor_fov"),
    *("stereo_faults", "stereo_baseline", "disparity_noise", "floor_glossy"),
)


def _check(pool: Sequence[Episode]) -> None:
    if not all(episode.boxes for episode in pool):
        raise UserError("This scenario has no box, so a policy cannot train or play in it; use `vofa evaluate`.")
    if any(e.floor_softness or len(e.floor_steps) or e.gravity[2] != -GRAVITY for e in pool):
        raise UserError(
            "Training and play have a hard, level floor; leave out floor.softness, slope and steps, "
            "or use `vofa evaluate`, which simulates them."
        )
    if any(episode.robot is not pool[0].robot and episode.robot != pool[0].robot for episode in pool):
        raise UserError("These scenarios name different robots, but a task has one; give them all the same 'robot'.")


def obstacles_of(episode: Episode) -> np.ndarray:
    """A policy pushes the first box, and must keep clear of the others."""
    return np.vstack([episode.obstacles, *([*box.footprint, box.size[2]] for box in episode.boxes[1:])])


def _padded(rows: list[np.ndarray], filler: Sequence[float]) -> np.ndarray:
    table = np.tile(np.array(filler), (len(rows), max(map(len, rows)), 1))
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return table


class Episodes:
    """A pool of episodes and the one that each environment is in. ``episodes[name]`` is a field of ``Episode``.

    Environment i only gets episodes whose index equals i modulo ``variants``: any with 1, and the i-th with all.
    """

    def __init__(self, pool: Sequence[Episode], num_envs: int, device: str, variants: int) -> None:
        _check(pool)
        self.robot = pool[0].robot
        columns = {name: np.array([getattr(episode, name) for episode in pool]) for name in _PLAIN}
        goals = [np.column_stack([episode.goals, episode.goal_yaws, episode.goal_tolerances]) for episode in pool]
        columns["goals"], columns["goal_yaws"], columns["goal_tolerances"] = np.split(
            _padded(goals, (0.0, 0.0, np.nan, 0.0, 0.0)), [2, 3], axis=2
        )
        columns["shoves"] = _padded([episode.shoves for episode in pool], _NO_SHOVE)
        columns["obstacles"] = _padded([obstacles_of(episode) for episode in pool], NO_OBSTACLE)
        columns["goal_count"] = np.array([len(episode.goals) for episode in pool])
        columns["by_odometry"] = np.array([episode.goal_source == "odometry" for episode in pool])
        self.pool = {name: torch.tensor(column, dtype=torch.float32, device=device) for name, column in columns.items()}
        self.uses = {name for name, column in columns.items() if np.nan_to_num(column).any()}
        """Fields that are not empty or zero in every episode; the terms that serve the others do nothing."""
        self.variants, self._choices = variants, len(pool) // variants
        self._index = torch.arange(num_envs, device=device) % len(pool)
        self._current = {name: column[self._index] for name, column in self.pool.items()}

    def __getitem__(self, name: str) -> Tensor:
        return self._current[name]

    def resample(self, env_ids: Tensor | slice) -> None:
        """Give these environments their next episode."""
        if self._choices > 1:
            index = self._index[env_ids]
            self._index[env_ids] = torch.randint_like(index, self._choices) * self.variants + index % self.variants
            self._current = {name: column.index_select(0, self._index) for name, column in self.pool.items()}
