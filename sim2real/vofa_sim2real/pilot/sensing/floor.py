"""Measures how a cloud is tilted and raised: by its floor, or else by its walls."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.geometry import Array
from .cloud import Cloud

_MAX_RANGE = 5.0
_LEAST_POINTS, _MOST_POINTS = 30, 600
_HYPOTHESES = 60
_SURE = 0.03
"""A prior that places the floor within this many metres needs no search."""
_SYSTEMATIC = np.diag(np.square([0.0015, 0.0015, 0.003]))
_GATE = 25.0


class Correction(NamedTuple):
    """The roll and pitch about the camera, and the rise, that level a cloud."""

    value: Array
    covariance: Array


def fit_floor(cloud: Cloud, prior: Array) -> Correction | None:
    """``prior`` is the covariance of the correction before looking. It keeps tables and box tops from counting."""
    pixels = np.flatnonzero(cloud.flat & (cloud.range < _MAX_RANGE) & (cloud.z < cloud.height / 2))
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
