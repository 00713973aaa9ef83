"""Localisation against the room: upright faces are lines on the floor, and their free ends are points."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.geometry import Array, wrap_angle
from .cloud import FRAME_NOISE, MAX_RANGE, Cloud, Profile
from .kalman import Jolt, Kalman
from .planar import Mask, dot, to_parent, unit

_LEAST_BINS, _LEAST_LENGTH, _MOST_ANGLE_STD = 4, 0.25, 0.12
_SPLIT_GAIN = 14.0
_ROUGHNESS = 0.008
"""How far a face may stray from a plane, in metres."""
_MAX_EDGE_RANGE, _MAX_FACE_RANGE = 6.0, MAX_RANGE - 0.7
"""In metres. A face beyond the second would have lost the farther half of its noisy points, and seem too near."""
_SAME_VIEW = 0.3
"""From directions more radians apart than this, the edge of a thing may be another of its corners."""
_MATCH, _DISTINCT = 11.0, 30.0
"""Squared Mahalanobis distances: under the first is the same landmark, and over the second is another."""
_MAX_LANDMARKS = 70
_PROBATION = 3
"""A landmark is dropped unless it is seen this often in twice as many frames."""
_MOST_A_FRAME = 6


class Face(NamedTuple):
    """A straight stretch of a profile. ``normal`` is the yaw that points into it."""

    centre: complex
    normal: float
    ends: tuple[complex, complex]
    std: Array
    """Of its offset at ``centre``, and of ``normal``."""


class Edge(NamedTuple):
    """The upright edge of something that stands before a farther background."""

    point: complex
    std: Array
    """Along the ray, and across it."""


def _straight_runs(sums: Array, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Splits a run wherever two lines fit it much better than one."""

    def misfit(part: Array) -> Array:
        cc, cs, ss, cw, sw, ww = part.T
        return ww - (ss * cw**2 - 2 * cs * cw * sw + cc * sw**2) / np.maximum(cc * ss - cs**2, 1e-9)

    if stop - start < _LEAST_BINS:
        return
    cuts = sums[start + 2 : stop - 1]
    costs = misfit(np.concatenate([cuts - sums[start], sums[stop] - cuts, [sums[stop] - sums[start]]]))
    split = costs[: len(cuts)] + costs[len(cuts) : -1]
    best = int(np.argmin(split))
    if costs[-1] - split[best] < _SPLIT_GAIN:
        yield start, stop
    else:
        yield from _straight_runs(sums, start, start + 2 + best)
        yield from _straight_runs(sums, start + 2 + best, stop)


def find_features(profile: Profile, pixel_angle: float) -> tuple[list[Face], list[Edge]]:
    """Along a straight face 1 / range is linear in the ray's direction, with even noise; lines are fitted to that."""
    distance = np.abs(profile.points)
    rays, inverse = profile.points / distance, 1.0 / distance
    std = np.hypot(profile.std, _ROUGHNESS) * inverse**2
    cos, sin, scaled = rays.real / std, rays.imag / std, inverse / std
    terms = np.column_stack([cos * cos, cos * sin, sin * sin, cos * scaled, sin * scaled, scaled * scaled])
    sums = np.concatenate([np.zeros((1, 6)), np.cumsum(terms, axis=0)])
    gaps, steps = np.diff(profile.bins), np.diff(inverse)
    jumps = np.abs(steps) > 4 * np.hypot(std[1:], std[:-1]) + 4 * pixel_angle * gaps * inverse[1:]
    breaks = [0, *(np.flatnonzero(jumps | (gaps > 3)) + 1).tolist(), len(distance)]

    faces = []
    for run in pairwise(breaks):
        for start, stop in _straight_runs(sums, *run):
            trim = int(stop - start >= _LEAST_BINS + 2)
            cc, cs, ss, cw, sw, _ = (sums[stop - trim] - sums[start + trim]).tolist()
            determinant = cc * ss - cs**2
            line = complex(ss * cw - cs * sw, cc * sw - cs * cw) / determinant
            a, b = line.real, line.imag
            angle_std = math.sqrt((ss * b * b + 2 * cs * a * b + cc * a * a) / determinant) / abs(line) ** 2
            middle = complex(cw, sw) / abs(complex(cw, sw))
            centre, first, last = (ray / dot(line, ray) for ray in (middle, rays[start], rays[stop - 1]))
            if angle_std < _MOST_ANGLE_STD and abs(last - first) > _LEAST_LENGTH:
                offset_std = abs(centre) / abs(line) / math.sqrt(cc + ss)
                systematic = (0.01 + FRAME_NOISE * abs(centre) ** 2, 0.005 + 0.015 / abs(last - first))
                spread = np.hypot((1.5 * offset_std, 1.5 * angle_std), systematic)
                faces.append(Face(centre, cmath.phase(line), (first, last), spread))

    edges = []
    for jump in np.flatnonzero(jumps & (gaps <= 4) & (np.abs(np.diff(distance)) > 0.5)).tolist():
        near, inner, side = (jump, jump - 1, 1) if steps[jump] < 0.0 else (jump + 1, jump + 2, -1)
        if 0 <= inner < len(distance) and distance[near] < _MAX_EDGE_RANGE:
            slant = abs(distance[near] - distance[inner])
            if slant < 0.1 + 3 * profile.std[near]:
                along, across = 0.03 + 1.5 * profile.std[near] + slant, 0.01 + 0.8 * pixel_angle * distance[near]
                edges.append(Edge(profile.points[near] * unit(side * pixel_angle / 2), np.array([along, across])))
    faces.sort(key=lambda face: face.std[1])
    edges.sort(key=lambda edge: edge.std[1])
    return faces[:_MOST_A_FRAME], edges[:_MOST_A_FRAME]


@dataclass(eq=False)
class _Landmark:
    """Its own key in the filter. A line's block is its offset from ``anchor`` and its normal; a point's is x and y."""

    anchor: complex
    normal: float | None
    first_ray: complex
    born: int
    span: tuple[float, float] = (0.0, 0.0)
    sightings: int = 1
    last_seen: int = 0
    jolt: Jolt = field(default_factory=Jolt)

    def along(self, points: list[complex]) -> list[float]:
        return sorted(dot(point - self.anchor, 1j * unit(self.normal or 0.0)) for point in points)


class Landmarks:
    def __init__(self, state: Kalman) -> None:
        self._state = state
        self._all: list[_Landmark] = []
        self._frame = 0

    def __len__(self) -> int:
        return len(self._all)

    def observe(self, cloud: Cloud, pixels: Mask, time: float, was_free: Callable[[complex], bool]) -> None:
        """Corrects the filter by ``pixels``. What stands where the floor ``was_free`` has moved, and is no landmark."""
        self._frame += 1
        features: list[Face | Edge] = []
        if pixels.any():
            profile = cloud.profile(np.flatnonzero(pixels))
            in_range = np.abs(profile.points) < _MAX_FACE_RANGE
            profile = Profile(profile.bins[in_range], profile.points[in_range], profile.std[in_range])
            faces, edges = find_features(profile, cloud.pixel_angle)
            features = [*faces, *edges]
        for feature in [feature for feature in features if not self._match(feature, time)]:
            is_long = isinstance(feature, Face) and abs(feature.ends[1] - feature.ends[0]) > 1.0
            if is_long or not was_free(to_parent(self._state["view"], feature[0])):
                self._add(feature)
        self._forget()

    def _measurement(self, landmark: _Landmark, feature: Face | Edge) -> tuple[Array, Array]:
        """The Jacobian by the view and the landmark, and the innovation."""
        view, (first, second) = self._state["view"], self._state[landmark]
        lever = feature[0] * unit(view[2])
        point = complex(view[0], view[1]) + lever
        if isinstance(feature, Face):
            normal, offset = unit(second), point - landmark.anchor
            by_offset = [normal.real, normal.imag, dot(normal, 1j * lever), -1.0, dot(1j * normal, offset)]
            innovation = [first - dot(normal, offset), wrap_angle(second - feature.normal - view[2])]
            return np.array([by_offset, [0.0, 0.0, 1.0, 0.0, -1.0]]), np.array(innovation)
        axes = (lever / abs(lever), 1j * lever / abs(lever))
        jacobian = [[axis.real, axis.imag, dot(axis, 1j * lever), -axis.real, -axis.imag] for axis in axes]
        return np.array(jacobian), np.array([dot(axis, complex(first, second) - point) for axis in axes])

    def _candidates(self, feature: Face | Edge) -> Iterator[_Landmark]:
        view = self._state["view"]
        point = to_parent(view, feature[0])
        if isinstance(feature, Edge):
            near = (mark for mark in self._all if mark.normal is None and abs(mark.anchor - point) < 0.8)
            ray = feature.point * unit(view[2])
            yield from (mark for mark in near if abs(cmath.phase(ray / mark.first_ray)) < _SAME_VIEW)
            return
        ends = [to_parent(view, end) for end in feature.ends]
        for mark in self._all:
            if mark.normal is not None and abs(wrap_angle(mark.normal - feature.normal - view[2])) < 0.4:
                low, high = mark.along(ends)
                overlaps = low < mark.span[1] + 0.3 and high > mark.span[0] - 0.3
                if overlaps and abs(dot(point - mark.anchor, unit(mark.normal))) < 1.0:
                    yield mark

    def _match(self, feature: Face | Edge, time: float) -> bool:
        """Whether the feature is, or may be, a known landmark."""
        noise, scored = np.diag(feature.std**2), []
        for landmark in self._candidates(feature):
            measurement = self._measurement(landmark, feature)
            scored.append((self._state.surprise(["view", landmark], *measurement, noise), landmark, measurement))
        matches = [entry for entry in scored if entry[0] < _MATCH]
        if not matches:
            return any(entry[0] < _DISTINCT for entry in scored)
        _, landmark, measurement = min(matches, key=lambda entry: entry[0] - math.log(entry[1].sightings))
        landmark.sightings, landmark.last_seen = landmark.sightings + 1, self._frame
        innovation = measurement[1]
        is_ambiguous = any((np.abs(other[1] - innovation) > 4 * feature.std).any() for *_, other in matches)
        if not landmark.jolt.is_believed(time, innovation, feature.std) or is_ambiguous:
            return True
        self._state.refine(["view", landmark], *measurement, feature.std)
        if isinstance(feature, Face):
            low, high = landmark.along([to_parent(self._state["view"], end) for end in feature.ends])
            landmark.span = (min(low, landmark.span[0]), max(high, landmark.span[1]))
        return True

    def _add(self, feature: Face | Edge) -> None:
        view = self._state["view"]
        ray = feature[0] * unit(view[2])
        landmark = _Landmark(complex(*view[:2]) + ray, None, ray, self._frame, last_seen=self._frame)
        if isinstance(feature, Face):
            landmark.normal = wrap_angle(feature.normal + view[2])
            low, high = landmark.along([to_parent(view, end) for end in feature.ends])
            landmark.span = (low, high)
            self._state.add(landmark, [0.0, landmark.normal])
        else:
            self._state.add(landmark, [landmark.anchor.real, landmark.anchor.imag])
        jacobian, _ = self._measurement(landmark, feature)
        inverse = np.linalg.inv(jacobian[:, 3:])
        self._state.derive([landmark], ["view"], -inverse @ jacobian[:, :3])
        self._state.loosen(landmark, inverse * feature.std**2 @ inverse.T)
        self._all.append(landmark)

    def _forget(self) -> None:
        gone = [m for m in self._all if m.sightings < _PROBATION and self._frame - m.born >= 2 * _PROBATION]
        settled = [mark for mark in self._all if mark.sightings >= _PROBATION]
        settled.sort(key=lambda mark: mark.sightings / (self._frame - mark.last_seen + 1))
        for landmark in gone + settled[: max(len(settled) - _MAX_LANDMARKS, 0)]:
            self._all.remove(landmark)
            self._state.remove(landmark)
