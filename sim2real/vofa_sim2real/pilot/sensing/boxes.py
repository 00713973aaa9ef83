"""Tracks boxes in the robot's own filter, so that one at rest is a landmark and each has an honest covariance."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.geometry import Array, wrap_angle
from ...core.robot import Vec3
from .cloud import BLIND, Cloud
from .columns import TALLEST_BOX, Columns
from .cuboids import SIDES, Side, Sighting, lean, measure
from .kalman import Jolt
from .localisation import Localiser
from .planar import Indices, Mask, dot, outside, relative, resized, to_parent, unit
from .scene import Box

MIN_HEIGHT, MAX_SIDE = 0.24, 2.2
MAX_BOXES = 16
_DETECTION_RANGE = 6.5
_CONFIRMED = 2
"""Sightings before a box is reported."""
_GONE = 4
"""Frames in a row that must see through a box before it is dropped."""
_STALE = 4
"""Frames in a row that do not fit a box, after which what stands in its place may be found anew."""
_TOUCHING, _NEAR = 0.08, 0.2
"""Metres from the robot's limbs within which a box is being pushed, and within which it may be."""
_USUAL_SIDE, _SIDE_SPREAD = 0.8, 0.3
"""The mean and the standard deviation of a side that has not been seen, in metres."""
_RISE = 0.15
"""A box that rocks under the hands may stand this many metres taller."""
_SLIDE_TIME = 0.4
_SLIP = 0.05
"""The random walk that pushing adds to the odometry's error, in metres per root metre."""
_TURN_SHARE, _ALIGNING = 0.6, 1.5
"""A pushed box turns by this share of the robot's turn, and by this share a metre of the angle between them."""
_GATE = 22.0
_SIZE_STD, _KNOWN_SIZE_STD = 0.07, 0.004
"""A box takes a given size once its own is known to the first, and is then known to the second."""
_LEANING, _TOPPLED = 0.17, 0.55
"""The lean, in radians, of a box that is not upright, and of one that will not come back."""
_SHOVED, _TIPPED, _MEMORY = 2.5, 1.2, 15.0
"""Metres from a lost box within which one as high, or one that is not, may be the same; and for how many seconds."""


@dataclass(eq=False)
class Track:
    """Its own key in the filter, where its block is x, y, yaw, length and width."""

    height: float
    height_std: float
    seen_at: float
    id: int | None = None
    first_height: float = 0.0
    sightings: int = 1
    misses: int = 0
    absences: int = 0
    conflicts: int = 0
    size_conflicts: int = 0
    has_given_size: bool = False
    is_level: bool = True
    toppling: int = 0
    loose_until: float = -math.inf
    push_yaw: float | None = None
    jolt: Jolt = field(default_factory=Jolt)
    lurch: complex = 0j
    """How far it may have gone in this frame, if the robot touches it when it seems not to, or the reverse."""

    @property
    def upright(self) -> bool:
        return self.is_level and self.toppling < 2 and abs(self.height - self.first_height) < 0.07 + 2 * self.height_std


class _Lost(NamedTuple):
    track: Track
    block: Array
    size_variance: Array
    time: float


class Boxes:
    def __init__(self, localiser: Localiser, sizes: Iterable[Vec3]) -> None:
        self._localiser, self._state = localiser, localiser.filter
        self._sizes = np.array([turned for a, b, height in sizes for turned in ((a, b, height), (b, a, height))])
        self._tracks: list[Track] = []
        self._lost: deque[_Lost] = deque(maxlen=MAX_BOXES)
        self._count, self._time = 0, math.nan

    @property
    def confirmed(self) -> list[Track]:
        return [track for track in self._tracks if track.id is not None]

    @property
    def is_at_hand(self) -> bool:
        return any(track.loose_until > self._time for track in self.confirmed)

    def in_view(self, track: Track) -> Array:
        """x, y, yaw, length, width and height, in the view frame."""
        block = self._state[track]
        return np.array([*relative(self._state["view"], block), *block[3:], track.height])

    def side_std(self, track: Track) -> Array:
        """The doubt about where each side is, as seen from the camera."""
        centre = complex(*self.in_view(track)[:2])
        jacobian = np.array([self._side_row(track, number, centre)[0] for number in range(4)])
        return np.sqrt(np.diag(self._state.covariance(["view", track], jacobian)))

    def predict(self, cloud: Cloud) -> None:
        """A box that the robot is near may have moved, and one under its hands has moved with it."""
        state, now, last = self._state, self._localiser.reading.time, self._time
        self._time, step = now, complex(*(state["pose"] - state["last pose"])[:2])
        spheres, camera = cloud.posture.spheres, complex(*cloud.posture.camera_position[:2])
        for track in self._tracks:
            box, was_pushed = self.in_view(track), track.push_yaw is not None
            track.push_yaw, track.lurch = None, 0j
            if math.hypot(box[0], box[1]) > 1.0 + abs(step) + math.hypot(box[3], box[4]) / 2:
                continue
            ends, flanks = outside(box, -camera)
            axis = unit(box[2]) * (1 if ends > flanks else 1j)
            axis *= math.copysign(1.0, dot(axis, complex(box[0], box[1]))) * unit(state["view"][2])
            limbs = spheres[spheres[:, 2] - spheres[:, 3] < track.height + _TOUCHING / 2]
            gap = np.min(np.maximum(*outside(box, limbs[:, 0] + 1j * limbs[:, 1] - camera)) - limbs[:, 3])
            if gap < _NEAR:
                track.loose_until = now + _SLIDE_TIME
            if gap < _TOUCHING:
                track.push_yaw = cmath.phase(axis)
                if was_pushed and dot(axis, step) > 0.0:
                    self._follow(track, axis, step)
            if last < track.loose_until:
                slide = 0.03 * math.sqrt(now - last) + 0.2 * abs(step)
                state.loosen(track, (slide, slide, 2 * slide / max(float(box[3:5].mean()), 0.3), 0.0, 0.0))
                track.lurch = axis * abs(step)

    def _follow(self, track: Track, axis: complex, step: complex) -> None:
        """A pushed box goes as far as the robot does, sharing its doubt about that, and turns to its heading."""
        state, shift = self._state, np.zeros((5, 3))
        shift[:2, :2], shift[2, 2] = np.outer([axis.real, axis.imag], [axis.real, axis.imag]), _TURN_SHARE
        state.loosen("pose", np.array([1.0, 1.0, 0.0]) * _SLIP * math.sqrt(abs(step)))
        skew = wrap_angle(state["pose"][2] - cmath.phase(axis))
        state[track] += shift @ (step.real, step.imag, wrap_angle(state["pose"][2] - state["last pose"][2]))
        state[track] += (0.0, 0.0, _ALIGNING * skew * dot(axis, step), 0.0, 0.0)
        state.derive([track], [track, "pose", "last pose"], np.hstack([np.eye(5), shift, -shift]))

    def _near(self, cloud: Cloud, pixels: Indices, track: Track, most: float) -> tuple[Mask, Array]:
        """Which pixels may lie on a box, if its sides are at most ``most`` metres out; and how far outside it."""
        box = self.in_view(track)
        distance = np.maximum(*outside(box, cloud.position[pixels]))
        if not (distance < 1.0).any():
            return np.zeros(len(pixels), bool), distance
        widened = resized(box, np.minimum(0.06 + 2.5 * self.side_std(track), most))
        return np.maximum(*outside(widened, cloud.position[pixels])) < 3 * cloud.range_std[pixels], distance

    def claim(self, cloud: Cloud, columns: Columns) -> dict[Track, Indices]:
        """Gives each pixel to the nearest box that it may belong to."""
        pixels = np.flatnonzero(columns.standing & (columns.top_around < TALLEST_BOX + _RISE))
        nearest, owner = np.full(len(pixels), np.inf), np.full(len(pixels), -1)
        for number, track in enumerate(self._tracks):
            mine, distance = self._near(cloud, pixels, track, 0.3)
            rise = columns.top_around[pixels] - track.height
            is_like = columns.low[pixels] & (rise < 0.04 + 2 * track.height_std + 3 * cloud.z_std[pixels])
            mine &= (distance < nearest) & (is_like | ((distance < 0.05) & (rise < _RISE)))
            nearest[mine], owner[mine] = distance[mine], number
        return {track: pixels[owner == number] for number, track in enumerate(self._tracks)}

    def covers(self, cloud: Cloud, columns: Columns) -> Mask:
        """The pixels that the reported boxes account for."""
        mask, pixels = np.zeros(cloud.z.size, bool), np.flatnonzero(cloud.obstacle & (cloud.z < TALLEST_BOX + _RISE))
        for track in self.confirmed:
            is_low = columns.top[pixels] < track.height + _RISE
            mask[pixels[self._near(cloud, pixels, track, 0.16)[0] & is_low]] = True
        return mask

    def observe(self, cloud: Cloud, claims: dict[Track, Indices], columns: Columns) -> None:
        """Measures each box by its pixels, and looks for new ones among the rest."""
        for track, pixels in claims.items():
            if track not in self._tracks:
                continue
            box = self.in_view(track)
            self._check_level(cloud, track, box)
            sighting = measure(cloud, pixels, box[2]) if track.is_level else None
            if sighting is not None and self._update(track, sighting):
                track.seen_at, track.misses = self._time, 0
                track.sightings += 1
                if track.id is None and sighting.is_box and track.sightings >= _CONFIRMED:
                    self._name(track)
                    continue
            else:
                track.misses += 1
            is_fleeting = track.id is None and (track.misses > 1 or track.sightings > 3 * _CONFIRMED)
            is_gone = track.misses > 0 and self._is_seen_through(cloud, self.in_view(track), self.side_std(track))
            track.absences = (track.absences + 1) * is_gone
            if is_fleeting or track.absences >= _GONE:
                self._drop(track)

        labels, sizes = columns.labels, np.bincount(columns.labels)
        fitting = [pixels for track, pixels in claims.items() if track.conflicts < _STALE]
        taken = np.bincount(labels[np.concatenate([np.zeros(0, int), *fitting])], minlength=len(sizes))
        for label in np.flatnonzero((sizes >= 16) & (taken == 0))[:6].tolist():
            pixels = np.flatnonzero(labels == label)
            if label and cloud.range[pixels].min() < _DETECTION_RANGE:
                self._detect(cloud, pixels)

    def _side_row(self, track: Track, number: int, point: complex) -> tuple[list[float], float]:
        """The Jacobian, by the view and the box, of how far a point lies beyond a side; and that distance."""
        view, block = self._state["view"], self._state[track]
        normal, lever = SIDES[number] * unit(block[2]), point * unit(view[2])
        offset = complex(view[0] - block[0], view[1] - block[1]) + lever
        by_size = [0.0, -0.5] if number % 2 else [-0.5, 0.0]
        by_view = [normal.real, normal.imag, dot(normal, 1j * lever)]
        row = [*by_view, -normal.real, -normal.imag, dot(1j * normal, offset), *by_size]
        return row, dot(normal, offset) - block[3 + number % 2] / 2

    def _fit_faces(self, track: Track, sighting: Sighting, is_new: bool = False) -> bool:
        """Updates by the yaw and the faces, unless they are too far from where they should be."""
        state, faces = self._state, [side for side in sighting.sides if side.gap == 0.0]
        turn = math.remainder(state[track][2] - state["view"][2] - sighting.yaw, math.tau)
        rows = [([0.0, 0.0, 1.0, 0.0, 0.0, -1.0, 0.0, 0.0], -turn)]
        rows += [self._side_row(track, side.number, side.point) for side in faces]
        jacobian, innovation = np.array([row for row, _ in rows]), -np.array([beyond for _, beyond in rows])
        std = np.array([sighting.yaw_std, *(side.std for side in faces)])
        offsets = innovation[1:]
        if faces and track.lurch:
            lurch = np.array([track.lurch.real, track.lurch.imag, 0.0, 0.0, 0.0])
            state.loosen(track, 0.5 * np.outer(lurch, lurch))
        if not is_new and state.surprise(["view", track], jacobian, innovation, np.diag(std**2)) > _GATE:
            return False
        if not (is_new or track.loose_until > self._time or track.jolt.is_believed(self._time, offsets, std[1:])):
            return False
        state.refine(["view", track], jacobian, innovation, std)
        return True

    def _fit_bounds(self, track: Track, sighting: Sighting) -> bool:
        """Updates by the sides that lie within a gap, unless one of them should be far outside it."""
        keys = ["view", track]

        def bounds(side: Side) -> tuple[Array, float, float]:
            row, beyond = self._side_row(track, side.number, side.point)
            return np.array(row), -side.gap - beyond, -beyond

        sides = sorted((side for side in sighting.sides if side.gap > 0.0), key=lambda side: side.gap)
        for side in sides:
            row, low, high = bounds(side)
            if max(low, -high) > 3.5 * math.sqrt(self._state.covariance(keys, row) + side.std**2):
                return False
        for axis, (side, opposite) in enumerate(zip(sighting.sides, sighting.sides[2:], strict=False)):
            room = self._state[track][3 + axis] - dot(SIDES[axis] * unit(sighting.yaw), side.point - opposite.point)
            std = math.hypot(side.std, opposite.std)
            self._state.confine([track], np.eye(5)[3 + axis], -room, side.gap + opposite.gap - room, std)
        # A bound on one side that comes anew with every frame would wear down the size of a box that moves.
        with self._state.holding(track, slice(3, 5 if track.loose_until > self._time else 3)):
            for side in sides:
                self._state.confine(keys, *bounds(side), side.std)
        self._state[track] = np.maximum(self._state[track], (-np.inf, -np.inf, -np.inf, 0.1, 0.1))
        return True

    def _update(self, track: Track, sighting: Sighting) -> bool:
        """One frame that does not fit is the camera's fault. Several mean that the box has moved, or is misjudged."""
        rise, is_loose = sighting.height - track.height, track.loose_until > self._time
        is_other_height = abs(rise) > 0.04 + 3 * math.hypot(track.height_std, sighting.height_std) + is_loose * _RISE
        if is_other_height or not self._fit_faces(track, sighting):
            track.conflicts += 1
            if track.conflicts == 2 and not is_other_height:
                self._state.loosen(track, (0.15, 0.15, 0.2, 0.0, 0.0))
            return False
        track.conflicts = 0
        if not self._fit_bounds(track, sighting):
            track.size_conflicts += 1
            if track.size_conflicts % 2 == 0:
                resize = 0.1 * (track.size_conflicts >= _STALE and not is_loose)
                self._state.loosen(track, (0.07, 0.07, 0.0, resize, resize))
                track.has_given_size &= not resize
            return False
        track.size_conflicts = 0
        if not is_loose and sighting.height_std < math.inf:
            gain = track.height_std**2 / (track.height_std**2 + sighting.height_std**2)
            track.height += gain * rise
            track.height_std = min(
                track.height_std, max(track.height_std * math.sqrt(1 - gain), sighting.height_std / 2)
            )
            if track.upright:
                track.first_height = track.height
        self._take_given_size(track)
        return True

    def _take_given_size(self, track: Track) -> None:
        """A box whose height and one side are those of a given size, and of no other, has that size."""
        if track.has_given_size or len(self._sizes) == 0:
            return
        size = np.array([*self._state[track][3:], track.height])
        std = np.sqrt([*np.diag(self._state.covariance([track]))[3:], track.height_std**2])
        fitting = self._sizes[(np.abs(self._sizes - size) < 3 * std + 0.02).all(axis=1), :2]
        if len(fitting) and std[:2].min() < _SIZE_STD and np.ptp(fitting, axis=0).max() < _SIZE_STD:
            noise = np.diag(fitting.var(axis=0) + _KNOWN_SIZE_STD**2)
            self._state.update([track], np.eye(5)[3:], fitting.mean(axis=0) - size[:2], noise)
            track.has_given_size = True

    def _check_level(self, cloud: Cloud, track: Track, box: Array) -> None:
        if track.id is not None and math.hypot(box[0], box[1]) < 2.5 and (angle := lean(cloud, box)) is not None:
            track.is_level = abs(angle) < _LEANING
            if track.toppling < 2:
                track.toppling = (track.toppling + 1) * (abs(angle) > _TOPPLED)

    def _is_seen_through(self, cloud: Cloud, box: Array, side_std: Array) -> bool:
        """Whether most of the rays that should end on a box go on, or come back with nothing."""
        core = np.append(resized(box, -np.minimum(0.03 + side_std, box[[3, 4, 3, 4]] / 4)), box[5] - 0.04)
        if abs(math.remainder(math.atan2(box[1], box[0]) - cloud.heading, math.tau)) > 1.5:
            return False
        pixels = np.flatnonzero(cloud.usable)[::3]
        entry = cloud.enters(core, pixels)
        in_range = (entry > BLIND) & (entry < _DETECTION_RANGE)
        pixels, entry = pixels[in_range], entry[in_range]
        unhidden = (cloud.clear_from[pixels] < entry) & (cloud.clear_to[pixels] > entry - 0.3)
        through = unhidden & (cloud.clear_to[pixels] > entry + 0.08)
        return bool(through.sum() >= 6 and through.sum() > 0.6 * unhidden.sum())

    def _detect(self, cloud: Cloud, pixels: Indices) -> None:
        if cloud.z[pixels].max() < MIN_HEIGHT or (sighting := measure(cloud, pixels)) is None:
            return
        reach = np.array([dot(SIDES[side.number] * unit(sighting.yaw), side.point) for side in sighting.sides])
        if not (sighting.is_box and sighting.height > MIN_HEIGHT and 0.15 < max(reach[:2] + reach[2:]) < MAX_SIDE):
            return
        view, track = self._state["view"], Track(sighting.height, sighting.height_std, self._time)
        centre = to_parent(view, complex(*(reach[:2] - reach[2:])) / 2 * unit(sighting.yaw))
        size = np.maximum(reach[:2] + reach[2:], _USUAL_SIDE)
        block = [centre.real, centre.imag, view[2] + sighting.yaw, *size]
        self._state.add(track, block, (1.0, 1.0, 0.5, _SIDE_SPREAD, _SIDE_SPREAD))
        self._state.loosen(track, np.pad(self._state.covariance(["view"]), (0, 2)))
        self._tracks.append(track)
        self._fit_faces(track, sighting, is_new=True)
        self._fit_bounds(track, sighting)
        if len(self._tracks) > MAX_BOXES:
            self._drop(max(self._tracks, key=lambda other: math.hypot(*self.in_view(other)[:2])))

    def _name(self, track: Track) -> None:
        """A box that turns up near where one has just gone is that one: shoved if as high, and tipped if not."""
        block, heirs = self._state[track], []
        for other in self.confirmed:
            where = self._state[other]
            if min(max(outside(a, complex(b[0], b[1]))) for a, b in ((block, where), (where, block))) < 0.0:
                if other.misses < _STALE:
                    self._drop(track)
                    return
                self._drop(other)
        for lost in self._lost:
            old, distance = lost.track, math.dist(block[:2], lost.block[:2])
            is_like = abs(old.first_height - track.height) < 0.04 + 3 * math.hypot(old.height_std, track.height_std)
            was_pushed = old.loose_until > old.seen_at - 1.0
            reach = _SHOVED if is_like else _TIPPED if was_pushed or self._time == lost.time else 0.0
            if distance < reach and self._time - lost.time < _MEMORY:
                heirs.append((distance, lost))
        if heirs:
            self._inherit(track, min(heirs, key=lambda heir: heir[0])[1])
        else:
            track.id, track.first_height, self._count = self._count, track.height, self._count + 1

    def _inherit(self, track: Track, lost: _Lost) -> None:
        state, old = self._state, lost.track
        self._lost.remove(lost)
        track.id, track.first_height, track.toppling = old.id, old.first_height, old.toppling
        turns = round((lost.block[2] - state[track][2]) / (math.pi / 2))
        order = [0, 1, 2, 4, 3] if turns % 2 else [0, 1, 2, 3, 4]
        state[track] = np.add(state[track][order], (0.0, 0.0, turns * math.pi / 2, 0.0, 0.0))
        state.derive([track], [track], np.eye(5)[order])
        old_size = np.eye(5)[3:], lost.block[3:] - state[track][3:], np.diag(2 * lost.size_variance)
        if track.upright and state.surprise([track], *old_size) < _GATE / 2:
            state.update([track], *old_size)

    def _drop(self, track: Track) -> None:
        if track.id is not None:
            self._lost.append(
                _Lost(track, self._state[track], np.diag(self._state.covariance([track]))[3:], self._time)
            )
        self._tracks.remove(track)
        self._state.remove(track)

    def report(self, track: Track) -> Box:
        block, localiser = self._state[track], self._localiser
        assert track.id is not None
        length_std, width_std = np.hypot(np.sqrt(np.diag(self._state.covariance([track]))[3:]), 0.01).tolist()
        return Box(
            id=track.id,
            pose=localiser.in_job(block),
            size=(float(block[3]), float(block[4]), track.height),
            covariance=localiser.covariance(track),
            relative_covariance=localiser.covariance(track, "pose"),
            size_std=(length_std, width_std, math.hypot(track.height_std, 0.005)),
            upright=track.upright,
            seen_at=track.seen_at,
            push_yaw=None if track.push_yaw is None else track.push_yaw - self._state["job"][2],
        )
