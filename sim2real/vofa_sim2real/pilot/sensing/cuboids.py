"""Measures a cuboid in one frame, from its upright faces, their ends and the edges of its top.

Its sides are numbered anticlockwise from the one that its yaw points to. All is in the view frame.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ...core.geometry import Array
from .cloud import FRAME_NOISE, Cloud
from .planar import Indices, Mask, Points, dot, unit

LOWEST = 0.2
"""Points under this height, in metres, may be a pallet's, and are not used."""
SIDES = np.array([1, 1j, -1, -1j])
_HEADROOM = 0.04
_YAWS = np.exp(-1j * np.linspace(0.0, math.pi / 2, 30, endpoint=False))
_LOOK_PAST = np.arange(1, 3)[:, None]
_WIDEST_GAP = 0.7


class Side(NamedTuple):
    number: int
    point: complex
    std: float


class Sighting(NamedTuple):
    yaw: float
    yaw_std: float
    sides: list[Side]
    """Those that were seen."""
    reach: Array
    """How far its points reach along each side's normal."""
    height: float
    height_std: float
    is_whole: bool
    """Whether it is a box beyond doubt: straight sides, under a top that is seen to be level."""


def low_pixels(cloud: Cloud) -> tuple[Mask, Mask, Indices]:
    """Pixels of things that the camera looks over; those of taller things; and a cluster's label for the first."""
    pixels = np.flatnonzero(cloud.obstacle & (cloud.z > LOWEST))
    # Rings widen with range as the noise does.
    rings = (np.arctan(0.365 * cloud.range[pixels]) / 0.0219).astype(np.intp)
    cells = cloud.bin[pixels] * 60 + rings
    at_rim = cloud.rim[pixels] & ~cloud.flat[pixels]
    too_high = cloud.z[pixels] > cloud.height - _HEADROOM

    def raster(chosen: Mask, size: int) -> Array:
        image = np.zeros((cloud.bin_count, 60), np.uint8)
        image.ravel()[cells[chosen]] = 1
        return cv2.dilate(image, np.ones((size, size), np.uint8))

    is_low = raster(too_high | at_rim, 3).ravel()[cells] == 0
    low, tall, labels = np.zeros(cloud.z.size, bool), np.zeros(cloud.z.size, bool), np.zeros(cloud.z.size, np.intp)
    low[pixels], tall[pixels] = is_low, raster(too_high, 1).ravel()[cells] > 0
    labels[pixels] = cv2.connectedComponents(raster(is_low, 2))[1].ravel()[cells] * is_low
    return low, tall, labels


def _silhouette(cloud: Cloud, pixels: Indices) -> tuple[Indices, Indices, Indices]:
    """Pairs of a pixel and the one beyond it that sees past the thing, with the direction: up, down, left or right."""
    rows, columns = cloud.shape
    member = np.zeros(rows * columns, bool)
    member[pixels] = True
    down, right = np.array([-1, 1, 0, 0]), np.array([0, 0, -1, 1])
    ways, which = np.nonzero(~member.take(pixels + (down * columns + right)[:, None], mode="clip"))
    inner = pixels[which]
    row, column = inner // columns + down[ways] * _LOOK_PAST, inner % columns + right[ways] * _LOOK_PAST
    beyond = np.clip(row, 0, rows - 1) * columns + np.clip(column, 0, columns - 1)
    # A pixel that was dropped as speckle may have been on either side of the edge.
    outer = np.where(cloud.missing[beyond[0]] & ~cloud.absent[beyond[0]], beyond[1], beyond[0])
    clear = cloud.usable[outer] & cloud.usable[beyond[1]] & ~member[outer]
    clear &= np.where(
        cloud.missing[outer],
        (cloud.shadow_depth[outer] > 0.8 * cloud.depth[inner]) & ~member[beyond[1]],
        cloud.depth[outer] > cloud.depth[inner] + 2 * cloud.range_std[inner],
    )
    return inner[clear], outer[clear], ways[clear]


def _quantile(values: Array, share: float) -> float:
    index = round(share * (len(values) - 1))
    return float(np.partition(values, index)[index])


def _height(cloud: Cloud, pixels: Indices, skyline: Indices) -> tuple[float, float] | None:
    z = cloud.z[pixels]
    highest = _quantile(z, 0.95)
    top = z[cloud.flat[pixels] & (z > highest - 0.06)]
    if len(top) >= 10:
        return _quantile(top, 0.5), 0.01
    if len(skyline) < 3:
        return None
    pixel_height = cloud.pixel_angle * float(cloud.range[skyline].mean())
    return _quantile(cloud.z[skyline], 0.7) + 0.15 * pixel_height, 0.01 + 0.4 * pixel_height


def _search_yaw(outline: Points, std: Array) -> float:
    """The yaw at which the outline hugs its bounding rectangle most closely."""
    turned = _YAWS[:, None] * outline
    both = np.stack([turned.real, turned.imag])
    inset = np.minimum(both - both.min(axis=2, keepdims=True), both.max(axis=2, keepdims=True) - both).min(axis=0)
    return -float(np.angle(_YAWS[np.argmin(np.log1p((inset / (2 * std)) ** 2).sum(axis=1))]))


def measure(cloud: Cloud, pixels: Indices, yaw_hint: float = 0.0) -> Sighting | None:
    """Fits the pixels of one thing. Of the four yaws that describe it, takes that nearest to ``yaw_hint``."""
    if len(pixels) < 12:
        return None
    inner, outer, ways = _silhouette(cloud, pixels)
    skyline = inner[ways == 0]
    if (found := _height(cloud, pixels, skyline)) is None:
        return None
    height, height_std = found

    def on_top(chosen: Indices) -> Mask:
        return cloud.z[chosen] > height - 0.012 - height_std - 2.5 * cloud.z_std[chosen]

    is_top = on_top(pixels)
    top, upright = pixels[is_top], pixels[~is_top & ~cloud.flat[pixels]]
    _, face, face_std = cloud.profile(upright) if len(upright) else (None, np.zeros(0, complex), np.zeros(0))

    # An edge of the top lies between the last pixel on it and where the next ray comes down to its height.
    at_top = on_top(inner)
    rim, past = inner[at_top], outer[at_top]
    gaps = cloud.ray[past] * (cloud.z[rim] - cloud.height) / np.minimum(cloud.ray_z[past], -1e-3) - cloud.position[rim]
    narrow = (np.abs(gaps) < _WIDEST_GAP) & (cloud.missing[past] | ~cloud.measured[past] | ~on_top(past))
    rim, gaps = rim[narrow], gaps[narrow]

    points = np.concatenate([face, cloud.position[rim] + gaps / 2]).astype(complex)
    if len(points) < 4:
        return None
    gaps = np.concatenate([np.zeros(len(face)), gaps])
    noise = points / np.abs(points) * np.concatenate([face_std, cloud.range_std[rim]])
    is_face = np.arange(len(points)) < len(face)
    solid = np.concatenate([face, cloud.position[top[:: 1 + len(top) // 400]], cloud.position[rim]])
    rough = np.sqrt(0.01**2 + np.abs(noise) ** 2 + np.abs(gaps) ** 2 / 12)
    sharp = np.flatnonzero(rough <= max(_quantile(rough, 0.6), 0.03))
    yaw = _search_yaw(points[sharp[:: 1 + len(sharp) // 60]], rough[sharp[:: 1 + len(sharp) // 60]])
    yaw = yaw_hint + math.remainder(yaw - yaw_hint, math.pi / 2)

    for slack in (0.05, 0.025):
        normals = SIDES[:, None] * unit(yaw)
        spread = dot(normals, solid)
        rank = len(solid) - 1 - len(solid) // 40
        reach = np.partition(spread, rank, axis=1)[:, rank]
        gap, sway = dot(normals, gaps), np.abs(dot(normals, noise))
        inset = reach[:, None] - dot(normals, points) - gap / 2
        fits = (inset < slack + 3.5 * sway) & np.where(is_face, reach[:, None] < 0.0, gap > 0.0)
        assigned = fits & (fits.sum(axis=0) == 1)
        # A face is measured better than the edge above it.
        assigned &= is_face | ((assigned & is_face).sum(axis=1, keepdims=True) < 3)
        variance = 0.004**2 + sway**2 + gap**2 / 12
        along, across = dot(1j * normals, points), dot(normals, points)
        extent = np.where(assigned, along, -np.inf).max(axis=1) - np.where(assigned, along, np.inf).min(axis=1)
        weights = assigned * ((assigned.sum(axis=1) >= 3) & (extent > 0.08))[:, None] / variance
        total = np.maximum(weights.sum(axis=1), 1e-9)
        centres = weights @ points / total
        along, across = along - dot(1j * normals[:, 0], centres)[:, None], across - dot(normals[:, 0], centres)[:, None]
        # Pixel edges make a staircase of an edge that runs along them, whose errors do not average out.
        trust = weights * np.where(is_face, 1.0, 0.3)
        leverage = np.sum(trust * along**2) + 1 / 0.4**2
        turn = -float(np.sum(trust * along * across) / leverage)
        yaw += turn
    misfit = np.sum(weights * (across + turn * along) ** 2, axis=1) / np.maximum(assigned.sum(axis=1) - 1, 1)

    sides = []
    for number in np.flatnonzero(total > 1.0).tolist():
        typical = assigned[number].sum() / total[number]
        shared = 0.06 if is_face[assigned[number]].any() else 0.5
        floor = 0.004 + FRAME_NOISE * abs(centres[number]) ** 2
        std = math.sqrt((1 / total[number] + shared * typical) * max(misfit[number], 1.0) + floor**2)
        sides.append(Side(number, complex(centres[number]), std))
    if not sides:
        return None
    sideways = ~at_top & (ways >= 2)
    sides += _ends(cloud, inner[sideways], outer[sideways], sides, yaw, reach)

    straight = len(face) >= 4 and fits[:, is_face].any(axis=0).mean() > 0.8 and misfit.max() < 4.0
    level = len(skyline) >= 3 and np.mean(np.abs(cloud.z[skyline] - height) < 0.03 + 3 * height_std) > 0.6
    yaw_std = math.hypot(1.5 * math.sqrt(max(misfit.max(), 1.0) / leverage), 0.008)
    return Sighting(yaw, yaw_std, sides, reach, height, height_std, bool(straight and level))


def _ends(cloud: Cloud, inner: Indices, outer: Indices, seen: list[Side], yaw: float, reach: Array) -> list[Side]:
    """Sides that face away from the camera, by where the face next to them ends."""
    ends = []
    for side in seen:
        normal = SIDES[side.number] * unit(yaw)
        distance = dot(normal, side.point)
        if distance > -0.1:
            continue
        on_face = np.abs(dot(normal, cloud.position[inner]) - distance) < 0.04 + 3 * cloud.range_std[inner]
        rays = cloud.ray[np.stack([inner[on_face], outer[on_face]])]
        last, first_past = rays * distance / np.minimum(dot(normal, rays), -1e-3)
        for number in ((side.number + 1) % 4, (side.number - 1) % 4):
            outward = SIDES[number] * unit(yaw)
            gap = dot(outward, first_past - last)
            at_end = (gap > 0.0) & (gap < _WIDEST_GAP) & (dot(outward, first_past) > reach[number] - 0.05)
            if reach[number] > 0.0 and at_end.sum() >= 2 and all(other.number != number for other in seen + ends):
                point = complex(np.mean(last[at_end] + first_past[at_end]) / 2)
                slant = abs(dot(outward, point) / distance)
                std = math.hypot(0.3 * float(gap[at_end].mean()), 0.005, slant * side.std)
                ends.append(Side(number, point, std))
    return ends
