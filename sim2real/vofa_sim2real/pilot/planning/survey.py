"""Where to stand to see unseen floor. A box hides the floor beyond it, so its way is looked over before it moves."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.geometry import Array
from ..outline import Path, face_sides, gaps, perimeter, place
from ..sensing import Box
from .floor import RESOLUTION, Clearance, Floor
from .plan import Push
from .walks import Ways, cell_centres

_NEAREST, _FARTHEST = 0.9, 4.5
"""The distances at which the camera makes out low things, in metres."""
_SPACING = 0.2
"""Metres between the points of a box's way that are checked."""
_MOST_TARGETS, _MOST_CANDIDATES, _RAY_POINTS = 30, 300, 48
_CANDIDATE_STRIDE = 3
_FULL_VIEW = 14.0
"""The metres of walking that it is worth to see every target at once."""
_NEW_VIEW = 0.8
"""A viewpoint must be this many metres from the earlier ones."""


def unseen_on_way(floor: Floor, box: Box, pushes: Sequence[Push]) -> Array:
    """Points of unseen floor that the box would cross, in that order. Shape (N, 2)."""
    outlines = []
    for push in pushes:
        along, across = face_sides(box.size, push.face)
        path = Path(push.path)
        poses = path.at(np.arange(path.length, 0.0, -_SPACING)[::-1])
        outlines.append(place(poses, perimeter(along, across, _SPACING)).reshape(-1, 2))
    points = np.concatenate(outlines)
    points = points[np.sort(np.unique(np.round(points / _SPACING), axis=0, return_index=True)[1])]
    return points[floor.is_unseen(points) & (gaps(points, box.pose, *box.size[:2]) > 1.5 * _SPACING)]


def visible(solid: Clearance, viewpoints: Array, targets: Array, depth: float = 0.0) -> NDArray[np.bool_]:
    """Whether each viewpoint (V, 2) shows each target (T, 2), or a thing reaching ``depth`` from it. Shape (V, T)."""
    rays = targets - viewpoints[:, None]
    distances = np.linalg.norm(rays, axis=-1)
    shows = (distances > _NEAREST + depth / 2) & (distances < _FARTHEST)
    rows, _ = np.nonzero(shows)
    shares = np.linspace(0.0, 1.0 - (depth + 2 * RESOLUTION) / distances[shows], _RAY_POINTS, axis=1).clip(min=0.0)
    points = viewpoints[rows, None] + rays[shows][:, None] * shares[..., None]
    shows[shows] = (solid(points) > RESOLUTION).all(axis=1)
    return shows


def choose_viewpoint(
    floor: Floor, solid: Clearance, ways: Ways, targets: Array, onward: Array, earlier: Array, depth: float = 0.0
) -> tuple[Array, Array] | None:
    """The place that best trades targets seen against the detour on the way to ``onward``, and the point to look at."""
    targets = targets[:: math.ceil(len(targets) / _MOST_TARGETS)]
    candidates = cell_centres(floor)[::_CANDIDATE_STRIDE, ::_CANDIDATE_STRIDE].reshape(-1, 2)
    detours = ways.cost(candidates) + np.linalg.norm(candidates - onward, axis=1)
    nearest_target = np.linalg.norm(candidates[:, None] - targets, axis=-1).min(axis=1)
    is_new = (np.linalg.norm(candidates[:, None] - earlier, axis=-1) > _NEW_VIEW).all(axis=1)
    usable = np.flatnonzero(np.isfinite(detours) & (nearest_target < _FARTHEST) & is_new)
    usable = usable[np.argsort(detours[usable])]
    # The cheapest are tried first, and the others only if none of those shows anything.
    for start in range(0, len(usable), _MOST_CANDIDATES):
        batch = usable[start : start + _MOST_CANDIDATES]
        shows = visible(solid, candidates[batch], targets, depth)
        cramped = np.clip(1.0 - solid(candidates[batch]), 0.0, 1.0)
        scores = np.where(shows.any(axis=1), detours[batch] + 3 * cramped - _FULL_VIEW * shows.mean(axis=1), np.inf)
        if np.isfinite(scores[best := np.argmin(scores)]):
            return candidates[batch[best]], targets[shows[best]].mean(axis=0)
    return None
