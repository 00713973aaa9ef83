"""Left-right mirror images of vectors, as signed permutations.

A mirror lists, for each output, the input that it comes from, counted from 1 and negative where the sign flips.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import torch

from vofa_sim2real.core.robot import RobotSpec

Mirror = tuple[int, ...]

SAME: Mirror = (1,)
FLIPPED: Mirror = (-1,)
PLANAR: Mirror = (1, -2)
VECTOR: Mirror = (1, -2, 3)
AXIAL: Mirror = (-1, 2, -3)
TWIST: Mirror = (1, -2, -3)
"""Forward speed, sideways speed and yaw rate."""


def joints(robot: RobotSpec) -> Mirror:
    return tuple(int(sign) * (i + 1) for i, sign in zip(robot.mirror_joints, robot.mirror_signs, strict=True))


def upper_body(robot: RobotSpec) -> Mirror:
    return joints(robot)[: robot.num_upper]


def lower_body(robot: RobotSpec) -> Mirror:
    return _shift(joints(robot)[robot.num_upper :], -robot.num_upper)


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


@cache
def _sources_and_signs(mirror: Mirror, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    with torch.inference_mode(False):
        signed = torch.tensor(mirror, device=device)
        return signed.abs() - 1, signed.sign().float()


def reflect(values: torch.Tensor, mirror: Sequence[int]) -> torch.Tensor:
    """The mirror image of ``values`` along their last axis."""
    sources, signs = _sources_and_signs(tuple(mirror), values.device)
    return values.gather(-1, sources.expand_as(values)) * signs
