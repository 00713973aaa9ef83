"""Random numbers that depend on the seed, an environment's index and the step, but not on how many run side by side."""

from __future__ import annotations

import math
import zlib

import torch
from torch import Tensor

_STARTS = 2**20
_LARGEST_DRAW = 2**14


class Noise:
    """Each environment reads a stretch of one table from a hashed start, which costs less than drawing afresh."""

    def __init__(self, seed: int, num_envs: int, device: str) -> None:
        generator = torch.Generator().manual_seed(seed)
        self._uniform = torch.rand(_STARTS + _LARGEST_DRAW, generator=generator).to(device)
        self._normal = torch.randn(_STARTS + _LARGEST_DRAW, generator=generator).to(device)
        self._keys = torch.randint(2**30, (num_envs,), generator=generator).mul_(2).add_(1).to(device)
        self._moment, self._calls = b"", dict[str, int]()

    def begin(self, step: int, resets: int) -> None:
        """Start a new moment. Draws repeat only if the moment, the purpose and the count of its calls all do."""
        self._moment = f"{step} {resets}".encode()
        self._calls.clear()

    def _read(self, table: Tensor, purpose: str, shape: tuple[int, ...]) -> Tensor:
        self._calls[purpose] = call = self._calls.get(purpose, 0) + 1
        starts = (self._keys * zlib.crc32(f"{purpose} {call}".encode() + self._moment) >> 24) % _STARTS
        return table.unfold(0, math.prod(shape), 1).index_select(0, starts).view(-1, *shape)

    def uniform(self, purpose: str, *shape: int) -> Tensor:
        """From 0 to 1, (num_envs, *shape)."""
        return self._read(self._uniform, purpose, shape)

    def normal(self, purpose: str, *shape: int) -> Tensor:
        return self._read(self._normal, purpose, shape)
