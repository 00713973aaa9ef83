"""Drawn episodes as tensors, so that a reset only has to index them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vofa_sim2real.core.episode import Episode

NO_OBSTACLE = (1e3, 1e3, 0.0, 0.1, 0.1, 0.1)
"""Pads the rooms that have fewer obstacles than the fullest."""
_NO_SHOVE = (-1.0, 0.0)
_PLAIN = (
    *("box_size", "box_mass", "box_friction", "box_com", "box_position", "box_yaw", "head_payload", "command_delay"),
    *("depth_delay", "frame_loss", "min_depth", "camera_position", "camera_rpy", "camera_fov"),
)


def _padded(rows: list[np.ndarray], filler: Sequence[float]) -> np.ndarray:
    table = np.tile(np.array(filler), (len(rows), max(map(len, rows)), 1))
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return table


class Episodes:
    """A pool of episodes and the one that each environment is in. ``episodes[name]`` is a field of ``Episode``.

    With ``fixed``, environment i always gets episode i; otherwise each reset takes one at random.
    """

    def __init__(self, pool: Sequence[Episode], num_envs: int, device: str, fixed: bool) -> None:
        columns = {name: np.array([getattr(episode, name) for episode in pool]) for name in _PLAIN}
        columns["goals"] = _padded([episode.goals for episode in pool], (0.0, 0.0))
        columns["shoves"] = _padded([episode.shoves for episode in pool], _NO_SHOVE)
        columns["obstacles"] = _padded([episode.obstacles for episode in pool], NO_OBSTACLE)
        columns["goal_count"] = np.array([len(episode.goals) for episode in pool])
        columns["by_odometry"] = np.array([episode.goal_source == "odometry" for episode in pool])
        self.pool = {name: torch.tensor(column, dtype=torch.float32, device=device) for name, column in columns.items()}
        self.uses = {name for name, column in columns.items() if column.size and column.any()}
        """Fields that are not empty or zero in every episode; the terms that serve the others do nothing."""
        self._fixed, self._size = fixed, len(pool)
        self._index = torch.arange(num_envs, device=device) % len(pool)
        self._current = {name: column[self._index] for name, column in self.pool.items()}

    def __getitem__(self, name: str) -> Tensor:
        return self._current[name]

    def advance(self, env_ids: Tensor | slice) -> None:
        """Give these environments their next episode."""
        if not self._fixed:
            self._index[env_ids] = torch.randint_like(self._index[env_ids], self._size)
            self._current = {name: column[self._index] for name, column in self.pool.items()}
