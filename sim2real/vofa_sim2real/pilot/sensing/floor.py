"""Measures how a cloud is tilted and raised: by its floor, or else by its walls."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.geometry import Array
from .cloud import INVERSE_DEPTH_NOISE, Cloud
from .planar import Mask

_MAX_RANGE = 5.0
_LEAST_POINTS, _MOST_POINTS = 30, 600
_HYPOTHESES = 60
_SURE = 0.03
"""A prior that places the floor within this many metres needs no search."""
_SYSTEMATIC = np.diag(np.square([0.002, 0.002, 0.003]))
_GATE = 25.0
_HIGHEST = 0.4
"""The floor may seem this many metres high before the camera's tilt is known."""
_MEMORY = 0.995
"""The share of the evidence for a glossy floor that lasts from one frame to the next."""
_PATCHES = (9, 16)
"""Rows and columns of the patches whose planes are fitted."""


class Correction(NamedTuple):
    """The roll and pitch about the camera, and the rise, that level a cloud."""

    value: Array
    covariance: Array


def _may_be_floor(cloud: Cloud) -> Mask:
    return cloud.flat & (cloud.range < _MAX_RANGE) & (cloud.z < _HIGHEST)


class Leveller:
    """Where the floor has mostly returned nothing, the lowest level surface is a pallet, and the walls are used."""

    def __init__(self) -> None:
        self._surplus = 0.0
        """By how many pixels the floor has outnumbered the holes in it, of late."""

    def measure(self, cloud: Cloud, prior: Array) -> Correction | None:
        holes, third = (np.isnan(cloud.raw) & (cloud.ray_z < -0.2)).reshape(cloud.shape), cloud.shape[1] // 3
        # The image's sides have holes of their own, so only those in its middle third count.
        surplus = np.count_nonzero(_may_be_floor(cloud)) - 1.5 * np.count_nonzero(holes[:, third:-third])
        self._surplus = _MEMORY * self._surplus + float(surplus)
        return (fit_floor(cloud, prior) if min(surplus, self._surplus) > 0.0 else None) or fit_walls(cloud, prior)


def fit_floor(cloud: Cloud, prior: Array) -> Correction | None:
    """``prior`` is the covariance of the correction before looking. It keeps tables and box tops from counting."""
    pixels = np.flatnonzero(_may_be_floor(cloud))
    pixels = pixels[:: 1 + len(pixels) // _MOST_POINTS]
    position = cloud.position[pixels]
    design = np.column_stack([position.imag, -position.real, np.ones(len(pixels))])
    z, std = cloud.z[pixels], np.hypot(cloud.z_std[pixels], 0.003)
    doubt = np.sqrt(np.einsum("ni,ni->n", design @ prior, design))
    possible = np.abs(z) < 3.5 * doubt + 3 * std
    if np.count_nonzero(possible) < _LEAST_POINTS:
        return None
    design, z, std, doubt = design[possible], z[possible], std[possible], doubt[possible]
    information = np.linalg.inv(prior)

    correction, slack = np.zeros(3), 3 * doubt
    if np.median(doubt) > _SURE:
        triples = np.random.default_rng(0).integers(len(z), size=(_HYPOTHESES, 3))
        planes = -np.einsum("hij,hj->hi", np.linalg.pinv(design[triples]), z[triples])
        residuals = (z + planes @ design.T) / (3 * std + 0.01)
        votes = np.sum(np.abs(residuals) < 1.0, axis=1) - 2 * np.sum(residuals < -2.0, axis=1)
        votes[np.einsum("hi,hi->h", planes @ information, planes) > _GATE] = -2 * len(z)
        correction, slack = planes[np.argmax(votes)], np.full(len(z), 0.02)

    for _ in range(3):
        inliers = np.abs(z + design @ correction) < 2.5 * std + slack
        if np.count_nonzero(inliers) < _LEAST_POINTS:
            return None
        weighted = design.T * (inliers / std**2)
        covariance = np.linalg.inv(weighted @ design + np.eye(3))
        correction, slack = -covariance @ weighted @ z, slack / 4
    # Neighbouring pixels share much of their noise.
    covariance = 4 * covariance + _SYSTEMATIC
    if correction @ np.linalg.solve(prior + covariance, correction) > _GATE:
        return None
    return Correction(correction, covariance)


def fit_walls(cloud: Cloud, prior: Array) -> Correction | None:
    """Takes the flat patches that are nearly upright to be exactly so. It says nothing of the height."""
    (rows, columns), (down, across) = cloud.shape, _PATCHES
    high, wide = max(rows // down, 4), max(columns // across, 4)
    down, across = rows // high, columns // wide
    index = np.arange(rows * columns).reshape(rows, columns)[: down * high, : across * wide]
    patches = index.reshape(down, high, across, wide).swapaxes(1, 2).reshape(-1, high * wide)
    counted = cloud.measured & (cloud.range > 0.7) & (cloud.range < _MAX_RANGE + 1.0)
    patches = patches[counted[patches].mean(axis=1) > 0.8]
    # The inverse depth of a plane is the product of the ray and the plane's normal over its distance.
    rays = np.stack([cloud.ray.real, cloud.ray.imag, cloud.ray_z], axis=1).astype(float)[patches]
    rays, inverse = rays * counted[patches, None], counted[patches] / cloud.depth[patches]
    spread = np.linalg.inv(rays.swapaxes(1, 2) @ rays)
    planes = np.einsum("pij,pj->pi", spread, np.einsum("pni,pn->pi", rays, inverse))
    is_plane = np.std(inverse - np.einsum("pni,pi->pn", rays, planes), axis=1) < 1.2 * INVERSE_DEPTH_NOISE
    length = np.linalg.norm(planes, axis=1)
    normals, std = planes / length[:, None], np.hypot(INVERSE_DEPTH_NOISE * np.sqrt(spread[:, 2, 2]) / length, 0.01)
    design = np.column_stack([normals[:, 1], -normals[:, 0], np.zeros(len(std))])

    correction, doubt = np.zeros(3), prior
    for _ in range(3):
        allowed = 3 * np.sqrt(std**2 + np.einsum("ni,ni->n", design @ doubt, design))
        inliers = is_plane & (std < 0.15) & (np.abs(normals[:, 2] + design @ correction) < allowed)
        if np.count_nonzero(inliers) < 3:
            return None
        weighted = design.T * (inliers / std**2)
        covariance = np.linalg.inv(weighted @ design + np.eye(3))
        doubt = np.linalg.inv(weighted @ design + np.linalg.inv(prior))
        correction = -doubt @ weighted @ normals[:, 2]
    return Correction(-covariance @ weighted @ normals[:, 2], 1.5 * covariance + _SYSTEMATIC)
