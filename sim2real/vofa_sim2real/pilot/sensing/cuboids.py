"""Measures a cuboid in one frame, in the view frame.

A side that faces the camera is fitted to its points. Any other lies between the last point on the cuboid and the first
ray that passes it. Sides are numbered anticlockwise from the one that the yaw points to.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...core.geometry import Array
from .cloud import FRAME_NOISE, Cloud, grow
from .planar import Indices, Mask, Points, dot, outside, unit

SIDES = np.array([1, 1j, -1, -1j])
_YAWS = np.exp(-1j * np.linspace(0.0, math.pi / 2, 30, endpoint=False))
_LEAST_PIXELS, _MOST_PIXELS = 12, 1500
_THINNEST = 0.12
"""A cuboid reaches at least this many metres behind a face."""
_ROUGHNESS = 0.004


class Side(NamedTuple):
    """A side lies from 0 to ``gap`` metres beyond ``point``, give or take ``std``. The gap may be infinite."""

    number: int
    point: complex
    gap: float
    std: float


class Sighting(NamedTuple):
    yaw: float
    yaw_std: float
    sides: list[Side]
    """All four, by number."""
    height: float
    height_std: float
    """Infinite if the top is out of view: ``height`` is then as high as it was seen."""
    is_box: bool
    """Whether it is one beyond doubt: straight faces, under a top that is seen to be level."""


class _Outline(NamedTuple):
    yaw: float
    yaw_std: float
    lines: dict[int, Side]
    is_straight: bool


def _smallest(values: Array, rank: int) -> float:
    return float(np.partition(values, rank)[rank]) if len(values) > rank else math.inf


def _search_yaw(outline: Points, std: Array) -> float:
    """The yaw at which the outline hugs its bounding rectangle most closely."""
    turned = _YAWS[:, None] * outline
    both = np.stack([turned.real, turned.imag])
    inset = np.minimum(both - both.min(axis=2, keepdims=True), both.max(axis=2, keepdims=True) - both).min(axis=0)
    return -float(np.angle(_YAWS[np.argmin(np.log1p((inset / (2 * std)) ** 2).sum(axis=1))]))


def _fit_outline(points: Points, std: Array, yaw_hint: float, are_faces: bool) -> _Outline | None:
    """Fits lines at right angles to points whose ranges are known to ``std``. Faces look towards the camera."""
    if len(points) < 4:
        return None
    points, few = points.astype(complex), slice(None, None, 1 + len(points) // 60)
    noise = points / np.abs(points) * std
    yaw = yaw_hint + math.remainder(_search_yaw(points[few], np.hypot(std[few], 0.01)) - yaw_hint, math.pi / 2)
    rank = len(points) - 1 - len(points) // 20
    for slack in (0.05, 0.02):
        normals = SIDES[:, None] * unit(yaw)
        along, across, sway = dot(1j * normals, points), dot(normals, points), np.abs(dot(normals, noise))
        reach = np.partition(across, rank, axis=1)[:, rank, None]
        fits = (np.abs(reach - across) < slack + 3.5 * sway) & ((reach < 0.0) | (not are_faces))
        assigned = fits & (fits.sum(axis=0) == 1)
        extent = np.where(assigned, along, -np.inf).max(axis=1) - np.where(assigned, along, np.inf).min(axis=1)
        assigned &= ((assigned.sum(axis=1) >= 3) & (extent > 0.08))[:, None]
        weights = assigned / (_ROUGHNESS**2 + sway**2)
        total = np.maximum(weights.sum(axis=1), 1e-9)
        centres = weights @ points / total
        along, across = along - dot(1j * normals, centres[:, None]), across - dot(normals, centres[:, None])
        leverage = np.sum(weights * along**2) + 1 / 0.4**2
        turn = -float(np.sum(weights * along * across) / leverage)
        yaw += turn
    counts = assigned.sum(axis=1)
    if not counts.any():
        return None
    misfit = np.maximum(np.sum(weights * (across + turn * along) ** 2, axis=1) / np.maximum(counts - 1, 1), 1.0)
    # Neighbouring pixels share some of their noise.
    variance = (1 + 0.06 * counts) / total * misfit + (_ROUGHNESS + FRAME_NOISE * np.abs(centres) ** 2) ** 2
    lines = {n: Side(n, complex(centres[n]), 0.0, math.sqrt(variance[n])) for n in np.flatnonzero(counts).tolist()}
    yaw_std = math.hypot(1.5 * math.sqrt(misfit.max() / leverage), 0.008 if are_faces else 0.03)
    return _Outline(yaw, yaw_std, lines, bool(fits.any(axis=0).mean() > 0.8 and misfit.max() < 4.0))


def _first_rays(cloud: Cloud, rays: Indices, yaw: float, core: Array, strays: int) -> list[float]:
    """How far each side of a cuboid, and then its top, could move out before it met one of ``rays``.

    ``core`` holds the offsets of the four sides along their normals, the top's height, and the bottom's depth.
    """
    turned = cloud.ray[rays] * np.complex64(unit(-yaw))
    direction = np.stack([turned.real, turned.imag, cloud.ray_z[rays]])
    direction[direction == 0.0] = 1e-9
    start = np.array([0.0, 0.0, cloud.height], np.float32)
    ends = (np.stack([core[[0, 1, 4]], -core[[2, 3, 5]]]) - start).astype(np.float32)[..., None] / direction
    enters, leaves = ends.min(axis=0), ends.max(axis=0)
    offsets = []
    for number, (axis, sign) in enumerate(((0, 1), (1, 1), (0, -1), (1, -1), (2, 1))):
        first = np.maximum(np.maximum(enters[axis - 1], enters[axis - 2]), 0.0)
        last = np.minimum(np.minimum(leaves[axis - 1], leaves[axis - 2]), cloud.clear_to[rays])
        slope = sign * direction[axis]
        nearest = sign * start[axis] + np.minimum(first * slope, last * slope)
        passes = (first < last) & (first >= cloud.clear_from[rays])
        offsets.append(_smallest(nearest[passes & (nearest > core[number] - 0.01)], strays))
    return offsets


def measure(cloud: Cloud, pixels: Indices, yaw_hint: float = 0.0) -> Sighting | None:
    """Fits the pixels of one thing. Of the four yaws that describe it, takes that nearest to ``yaw_hint``."""
    if len(pixels) < _LEAST_PIXELS:
        return None
    z, z_std = cloud.z[pixels], cloud.z_std[pixels]
    # Some pixels along each edge lie between the two surfaces, or on the wrong one.
    strays = 2 + int(math.sqrt(len(z)) / 8)
    height = -_smallest(z_std - z, strays)
    is_top = z > height - 0.015 - 2.5 * z_std
    level = z[cloud.flat[pixels] & (z > height - 0.06)]
    has_top = len(level) >= _LEAST_PIXELS
    if has_top:
        height = _smallest(level, len(level) // 2)

    member = np.zeros(cloud.z.size, bool)
    member[pixels] = True
    bins = cloud.bin[pixels]
    beside = (cloud.bin >= bins.min() - 8) & (cloud.bin <= bins.max() + 8) & ~member & (cloud.clear_to > 0.0)
    rays = np.flatnonzero(beside & grow(member, cloud.shape, 4))
    _, face, face_std = cloud.profile(pixels[~is_top & ~cloud.flat[pixels]])
    outline = _fit_outline(face, face_std, yaw_hint, are_faces=True)
    faces = outline.lines if outline else {}
    if outline is None and has_top:
        rim = _rim(cloud, pixels[is_top], rays, height)
        spacing = cloud.pixel_angle * cloud.depth[rim] * np.hypot(1.0, 1.0 / cloud.ray_z[rim])
        outline = _fit_outline(cloud.position[rim], spacing / 2, yaw_hint, are_faces=False)
    if outline is None:
        return None

    few = pixels[:: 1 + len(pixels) // _MOST_PIXELS]
    normals, points = SIDES * unit(outline.yaw), cloud.position[few]
    across = dot(normals[:, None].astype(np.complex64), points)
    sure = across - np.abs(across) * (2 * cloud.range_std[few] / cloud.range[few])
    outermost = np.argpartition(-sure, strays, axis=1)[:, strays]
    reach = sure[np.arange(4), outermost].astype(float)
    for number, line in faces.items():
        reach[number] = dot(normals[number], line.point)
        reach[number - 2] = max(reach[number - 2], _THINNEST - reach[number])
    inset = 0.008 + 0.003 * float(cloud.range[few].mean())
    core = np.array([*(reach - inset), height - inset / 2, -0.1])
    limits = _first_rays(cloud, rays, outline.yaw, core, strays)

    sides = []
    for number, point in enumerate(points[outermost].tolist()):
        point += normals[number] * (reach[number] - dot(normals[number], point))
        std = math.hypot(1.5 * _ROUGHNESS, FRAME_NOISE * abs(point) * reach[number])
        sides.append(faces.get(number, Side(number, point, max(limits[number] - reach[number], 1e-3), std)))
    gap = 0.0 if has_top else max(limits[4] - height, 0.0)
    height_std = 0.01 + 0.4 * gap if gap < 0.2 else math.inf
    height += gap / 2 if gap < 0.2 else 0.0

    skyline = np.zeros(cloud.bin_count, np.float32)
    np.maximum.at(skyline, bins, z)
    is_level = np.mean(np.abs(skyline[skyline > 0.0] - height) < 0.03 + 3 * height_std) > 0.6
    is_box = bool(faces and outline.is_straight and is_level and height_std < math.inf)
    return Sighting(outline.yaw, outline.yaw_std, sides, height, height_std, is_box)


def _rim(cloud: Cloud, top: Indices, rays: Indices, height: float) -> Indices:
    """The pixels of a top that lie next to one of ``rays`` which goes on below it."""
    passes: Mask = np.zeros(cloud.z.size, bool)
    passes[rays] = cloud.height + cloud.ray_z[rays] * cloud.clear_to[rays] < height - 0.05
    return top[grow(passes, cloud.shape)[top]]


def lean(cloud: Cloud, box: Array) -> float | None:
    """How far what stands in a box's place is tipped away from the camera, between -45 and 45 degrees, in radians."""
    step = 4 * cloud.shape[1]
    ends, flanks = outside(box, 0j)
    axis = unit(box[2]) * (1 if ends > flanks else 1j)
    offset = cloud.position - np.complex64(complex(box[0], box[1]))
    depth, width = box[3:5] if ends > flanks else box[4:2:-1]
    inside = (np.abs(dot(axis, offset)) < depth / 2 + 0.15) & (np.abs(dot(1j * axis, offset)) < 0.35 * width)
    inside &= cloud.obstacle & (cloud.z < box[5] + 0.4) & (cloud.range_std < 0.015)
    upper = np.flatnonzero(inside[:-step] & inside[step:])
    if len(upper) < 3 * _LEAST_PIXELS:
        return None
    ahead = dot(axis, offset[upper] - offset[upper + step]) * np.sign(dot(axis, complex(box[0], box[1])))
    # A face and a top differ by a quarter turn.
    agreed = complex(np.exp(4j * np.arctan2(ahead, cloud.z[upper] - cloud.z[upper + step])).mean())
    return math.atan2(agreed.imag, agreed.real) / 4 if abs(agreed) > 0.6 else None
