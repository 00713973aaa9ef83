"""Left-right mirror images of vectors, as signed permutations.

A mirror lists, for each output, the input that it comes from, counted from 1 and negative where the sign flips.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import torch

from vofa_sim2real.core import t1

Mirror = tuple[int, ...]

SAME: Mirror = (1,)
FLIPPED: Mirror = (-1,)
PLANAR: Mirror = (1, -2)
VECTOR: Mirror = (1, -2, 3)
AXIAL: Mirror = (-1, 2, -3)
TWIST: Mirror = (1, -2, -3)
"""Forward speed, sideways speed and yaw rate."""
JOINTS: Mirror = tuple(int(sign) * (i + 1) for i, sign in zip(t1.MIRROR_JOINTS, t1.MIRROR_SIGNS, strict=True))
UPPER: Mirror = JOINTS[: t1.NUM_UPPER]


def _shift(mirror: Sequence[int], by: int) -> Mirror:
    return tuple(i + by if i > 0 else i - by for i in mirror)


def join(*mirrors: Sequence[int]) -> Mirror:
    """The mirror of several vectors laid end to end."""
    joined: Mirror = ()
    for mirror in mirrors:
        joined += _shift(mirror, len(joined))
    return joined


def pair(mirror: Mirror) -> Mirror:
    """The mirror of a left vector followed by a right one."""
    return _shift(mirror, len(mirror)) + mirror


def part(mirror: Sequence[int], start: int, stop: int) -> Mirror:
    """The mirror of a stretch that maps onto itself."""
    return _shift(mirror[start:stop], -start)


@cache
def _sources_and_signs(mirror: Mirror, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    with torch.inference_mode(False):
        signed = torch.tensor(mirror, device=device)
        return signed.abs() - 1, signed.sign()


def reflect(values: torch.Tensor, mirror: Sequence[int]) -> torch.Tensor:
    """The mirror image of ``values`` along their last axis."""
    sources, signs = _sources_and_signs(tuple(mirror), values.device)
    return values.gather(-1, sources.expand_as(values)) * signs
