"""Tracks boxes in the robot's own filter, so that one at rest is a landmark and each has an honest covariance."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...core.geometry import Array
from ...core.robot import Vec3
from .cloud import Cloud
from .cuboids import SIDES, Sighting, measure
from .localisation import Localiser
from .planar import Indices, Mask, dot, relative, to_local, to_parent, unit
from .scene import Box

MIN_HEIGHT, MAX_SIDE = 0.24, 2.2
MAX_BOXES = 16
_DETECTION_RANGE = 6.5
_CONFIRMED = 2
"""Sightings before a box is reported."""
_GONE = 4
"""Frames in a row that must see through a box before it is dropped."""
_TOUCHING, _NEAR = 0.07, 0.15
"""Metres from a hand's tip within which a box is being pushed, and from any limb within which it may be."""
_SLIDE_TIME = 0.4
_GATE = 22.0
_SIZE_STD, _KNOWN_SIZE_STD = 0.07, 0.004
"""A box takes a given size once its own is known to the first, and is then known to the second."""
_LEANING, _TOPPLED = 0.17, 0.55
"""Slopes of a top that is not upright, and of one that will not come back."""
_SAME_BOX = 2.5
"""A box of the same height that appears within this many metres of one that has just gone is the same."""
_MEMORY = 15.0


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
    has_given_size: bool = False
    is_level: bool = True
    toppling: int = 0
    loose_until: float = -math.inf
    lost_at: float = math.inf
    push_yaw: float | None = None

    @property
    def upright(self) -> bool:
        return self.is_level and self.toppling < 2 and abs(self.height - self.first_height) < 0.07 + 2 * self.height_std


def outside(box: Array, points: object) -> tuple[Array, Array]:
    """How far points lie beyond a rectangle (x, y, yaw, length, width), along it and across it."""
    local = to_local(box, points)
    return np.abs(local.real) - box[3] / 2, np.abs(local.imag) - box[4] / 2


class Boxes:
    def __init__(self, localiser: Localiser, sizes: Iterable[Vec3]) -> None:
        self._localiser, self._state = localiser, localiser.filter
        self._sizes = sorted({turned for a, b, height in sizes for turned in ((a, b, height), (b, a, height))})
        self._tracks: list[Track] = []
        self._lost: deque[tuple[Track, Array]] = deque(maxlen=MAX_BOXES)
        self._count = 0

    @property
    def confirmed(self) -> list[Track]:
        return [track for track in self._tracks if track.id is not None]

    def in_view(self, track: Track) -> Array:
        """x, y, yaw, length, width and height, in the view frame."""
        block = self._state[track]
        return np.array([*relative(self._state["view"], block), *block[3:], track.height])

    def side_std(self, track: Track) -> Array:
        """The doubt about where its ends, and its flanks, are as seen from the camera."""
        jacobian = [self._side_row(track, number, complex(*self.in_view(track)[:2]))[0] for number in range(4)]
        std = np.sqrt(np.diag(self._state.covariance(["view", track], np.array(jacobian))))
        return np.maximum(std[:2], std[2:])

    def predict(self, cloud: Cloud) -> None:
        """A box that the robot is near may have moved, and one under its hands has moved with it."""
        now, elapsed, step = self._localiser.reading.time, self._localiser.elapsed, self._localiser.step
        posture, camera = cloud.posture, complex(*cloud.posture.camera_position[:2])
        for track in self._tracks:
            box, track.push_yaw = self.in_view(track), None
            if math.hypot(box[0], box[1]) < 1.0 + math.hypot(box[3], box[4]) / 2:
                limbs = posture.spheres[posture.spheres[:, 2] - posture.spheres[:, 3] < track.height + _TOUCHING]
                gaps = np.maximum(*outside(box, limbs[:, 0] + 1j * limbs[:, 1] - camera)) - limbs[:, 3]
                if gaps.min() < _NEAR + abs(step):
                    track.loose_until = now + _SLIDE_TIME
                if gaps.min() < _TOUCHING:
                    ends, flanks = outside(box, -camera)
                    axis = unit(box[2]) * (1 if ends > flanks else 1j)
                    axis *= math.copysign(1.0, dot(axis, complex(box[0], box[1]))) * unit(self._state["view"][2])
                    track.push_yaw = cmath.phase(axis)
                    shift = axis * max(dot(axis, step), 0.0)
                    self._state[track] += (shift.real, shift.imag, 0.0, 0.0, 0.0)
            if now - elapsed < track.loose_until:
                slide = 0.06 * math.sqrt(elapsed) + 0.5 * abs(step)
                self._state.loosen(track, (slide, slide, slide / max(box[3:5].mean(), 0.3) * 1.5, 0.0, 0.0))

    def claim(self, cloud: Cloud, low: Mask) -> dict[Track, Indices]:
        """Gives each low pixel to the nearest box that it may belong to."""
        pixels = np.flatnonzero(low)
        nearest, owner = np.full(len(pixels), np.inf), np.full(len(pixels), -1)
        for number, track in enumerate(self._tracks):
            ends, flanks = outside(self.in_view(track), cloud.position[pixels])
            distance = np.maximum(ends, flanks)
            if len(pixels) and distance.min() < 0.5:
                margin, noise = np.minimum(0.07 + 2.5 * self.side_std(track), 0.25), 2.5 * cloud.range_std[pixels]
                mine = (ends < margin[0] + noise) & (flanks < margin[1] + noise) & (distance < nearest)
                nearest[mine], owner[mine] = distance[mine], number
        return {track: pixels[owner == number] for number, track in enumerate(self._tracks)}

    def observe(self, cloud: Cloud, claims: dict[Track, Indices], labels: Indices) -> None:
        """Measures each box by its pixels, and looks for new ones among the clusters in ``labels``."""
        for track, pixels in claims.items():
            box = self.in_view(track)
            self._check_level(cloud, track, box)
            sighting = measure(cloud, pixels, box[2]) if track.is_level else None
            if sighting is not None and self._update(track, sighting):
                track.seen_at, track.misses = self._localiser.reading.time, 0
                track.sightings += 1
                if track.id is None and sighting.is_whole and track.sightings >= _CONFIRMED:
                    self._name(track)
            else:
                track.misses += 1
            is_fleeting = track.id is None and (track.misses > 1 or track.sightings > 3 * _CONFIRMED)
            is_gone = track.misses > 0 and self._is_seen_through(cloud, self.in_view(track), self.side_std(track))
            track.absences = (track.absences + 1) * is_gone
            if is_fleeting or track.absences >= _GONE:
                self._drop(track)
        self._drop_doubles()

        sizes = np.bincount(labels)
        taken = np.bincount(labels[np.concatenate([np.zeros(0, int), *claims.values()])], minlength=len(sizes))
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

    def _measurement(self, track: Track, sighting: Sighting) -> tuple[Array, Array, Array]:
        turn = math.remainder(self._state[track][2] - self._state["view"][2] - sighting.yaw, math.tau)
        rows = [([0.0, 0.0, 1.0, 0.0, 0.0, -1.0, 0.0, 0.0], -turn)]
        rows += [self._side_row(track, side.number, side.point) for side in sighting.sides]
        std = [sighting.yaw_std, *(side.std for side in sighting.sides)]
        # A side that was not seen still lies beyond all that was.
        local = complex(sighting.reach[0] - sighting.reach[2], sighting.reach[1] - sighting.reach[3]) / 2
        for number in set(range(4)) - {side.number for side in sighting.sides}:
            extreme = local + SIDES[number] * (sighting.reach[number] + sighting.reach[number - 2]) / 2
            row, beyond = self._side_row(track, number, extreme * unit(sighting.yaw))
            if beyond > 0.02 + 0.01 * abs(extreme) ** 2:
                rows.append((row, beyond))
                std.append(max(beyond / 2, 0.03))
        return np.array([row for row, _ in rows]), -np.array([beyond for _, beyond in rows]), np.array(std)

    def _update(self, track: Track, sighting: Sighting) -> bool:
        keys, (jacobian, innovation, std) = ["view", track], self._measurement(track, sighting)

        def conflicts() -> bool:
            return self._state.surprise(keys, jacobian, innovation, np.diag(std**2)) > _GATE

        rise = sighting.height - track.height
        is_other_height = abs(rise) > 0.04 + 3 * math.hypot(track.height_std, sighting.height_std)
        if is_other_height or conflicts():
            track.conflicts += 1
            if track.conflicts < 2:
                return False
            # Something has moved it; or else it is not the shape that it seemed.
            if not is_other_height:
                self._state.loosen(track, (0.15, 0.15, 0.2, 0.0, 0.0))
            if is_other_height or conflicts():
                if not (sighting.is_whole and track.conflicts >= 4):
                    return False
                self._state.remove(track)
                self._start(track, sighting)
                return True
        track.conflicts = 0
        self._state.refine(keys, jacobian, innovation, std)
        self._state[track] = np.maximum(self._state[track], (-np.inf, -np.inf, -np.inf, 0.1, 0.1))
        gain = max(track.height_std**2 / (track.height_std**2 + sighting.height_std**2), 0.0)
        track.height += gain * rise
        track.height_std = min(track.height_std, max(track.height_std * math.sqrt(1 - gain), sighting.height_std / 2))
        if track.upright and track.loose_until == -math.inf:
            track.first_height = track.height
        self._take_given_size(track)
        return True

    def _take_given_size(self, track: Track) -> None:
        if track.has_given_size or not self._sizes:
            return
        size = np.array([*self._state[track][3:], track.height])
        std = np.sqrt([*np.diag(self._state.covariance([track]))[3:], track.height_std**2])
        misfits = np.abs(np.array(self._sizes) - size) / (2.5 * std + 0.02)
        fitting = [given for given, misfit in zip(self._sizes, misfits, strict=True) if misfit.max() < 1.0]
        if std.max() < _SIZE_STD and len(fitting) == 1:
            noise = np.eye(2) * _KNOWN_SIZE_STD**2
            self._state.update([track], np.eye(5)[3:], fitting[0][:2] - size[:2], noise)
            track.has_given_size = True

    def _check_level(self, cloud: Cloud, track: Track, box: Array) -> None:
        """Looks at whatever lies where the middle of its top should be."""
        if track.id is None or math.hypot(box[0], box[1]) > 3.0:
            return
        pixels = np.flatnonzero(cloud.obstacle & (cloud.z > track.height / 2) & (cloud.z < 2.0 * track.height))
        pixels = pixels[:: 1 + len(pixels) // 600]
        depth = -np.maximum(*outside(box, cloud.position[pixels]))
        pixels = pixels[depth > 0.03 + 3 * cloud.range_std[pixels] + self.side_std(track).max()]
        if len(pixels) < 15:
            return
        offsets = cloud.position[pixels] - cloud.position[pixels].mean()
        design, z = np.column_stack([offsets.real, offsets.imag]), cloud.z[pixels] - cloud.z[pixels].mean()
        slope = np.linalg.solve(design.T @ design + len(z) * 0.03**2 * np.eye(2), design.T @ z)
        is_plane = np.std(z - design @ slope) < 0.015 + 2 * cloud.z_std[pixels].mean()
        if is_plane:
            track.is_level = math.hypot(*slope) < _LEANING
            if track.toppling < 2:
                track.toppling = (track.toppling + 1) * (math.hypot(*slope) > _TOPPLED)

    def _is_seen_through(self, cloud: Cloud, box: Array, side_std: Array) -> bool:
        """Whether most of the rays that should end on a box go on, or come back with nothing."""
        core = np.array([*box[:3], *np.maximum(box[3:5] - 0.06 - 2 * side_std, box[3:5] / 2), box[5] - 0.04])
        if abs(math.remainder(math.atan2(box[1], box[0]) - cloud.heading, math.tau)) > 1.5:
            return False
        pixels = np.flatnonzero(cloud.usable)[::3]
        entry = cloud.enters(core, pixels)
        pixels, entry = pixels[entry < _DETECTION_RANGE], entry[entry < _DETECTION_RANGE]
        unhidden = cloud.depth[pixels] > entry - 0.3
        through = (cloud.depth[pixels] > entry + 0.08 + 0.015 * entry**2) & ~(cloud.missing[pixels] & (entry < 0.8))
        return bool(through.sum() >= 6 and through.sum() > 0.6 * unhidden.sum())

    def _start(self, track: Track, sighting: Sighting) -> None:
        """Adds a track's block. A side that was not seen is guessed to lie somewhat beyond what was."""
        offsets, std = sighting.reach + 0.15, np.full(4, 0.25)
        for side in sighting.sides:
            offsets[side.number], std[side.number] = dot(SIDES[side.number] * unit(sighting.yaw), side.point), side.std
        centre = complex(offsets[0] - offsets[2], offsets[1] - offsets[3]) / 2 * unit(sighting.yaw)
        view = self._state["view"]
        position, size = to_parent(view, centre), np.maximum(offsets[:2] + offsets[2:], 0.1)
        self._state.add(track, [position.real, position.imag, view[2] + sighting.yaw, *size])
        points = {side.number: side.point for side in sighting.sides}
        rows = [self._side_row(track, number, points.get(number, centre))[0] for number in range(4)]
        jacobian = np.array([*rows, [0.0, 0.0, 1.0, 0.0, 0.0, -1.0, 0.0, 0.0]])
        inverse = np.linalg.inv(jacobian[:, 3:])
        self._state.derive([track], ["view"], -inverse @ jacobian[:, :3])
        self._state.loosen(track, inverse * np.append(std, sighting.yaw_std) ** 2 @ inverse.T)
        track.height, track.height_std = sighting.height, sighting.height_std
        track.has_given_size, track.conflicts = False, 0

    def _detect(self, cloud: Cloud, pixels: Indices) -> None:
        if cloud.z[pixels].max() < MIN_HEIGHT or (sighting := measure(cloud, pixels)) is None:
            return
        extent = sighting.reach[:2] + sighting.reach[2:]
        if sighting.is_whole and sighting.height > MIN_HEIGHT and 0.15 < extent.max() < MAX_SIDE:
            track = Track(sighting.height, sighting.height_std, self._localiser.reading.time)
            self._start(track, sighting)
            self._tracks.append(track)
            if len(self._tracks) > MAX_BOXES:
                self._drop(max(self._tracks, key=lambda other: math.hypot(*self.in_view(other)[:2])))

    def _name(self, track: Track) -> None:
        """A box that turns up near where one has just gone is that one: shoved if as high, and tipped if not."""
        block, heirs = self._state[track], []
        for entry in self._lost:
            old, where = entry
            distance = math.dist(block[:2], where[:2])
            is_like = abs(old.first_height - track.height) < 0.04 + 3 * math.hypot(old.height_std, track.height_std)
            was_pushed = old.loose_until > old.seen_at - 1.0
            is_near = distance < (_SAME_BOX if is_like else 1.2 if was_pushed else 0.0)
            if is_near and track.seen_at - old.lost_at < _MEMORY:
                heirs.append((distance, entry))
        if not heirs:
            track.id, track.first_height, self._count = self._count, track.height, self._count + 1
            return
        _, (old, where) = min(heirs, key=lambda heir: heir[0])
        self._lost = deque((entry for entry in self._lost if entry[0] is not old), MAX_BOXES)
        track.id, track.first_height, track.toppling = old.id, old.first_height, old.toppling
        turns = round((where[2] - block[2]) / (math.pi / 2))
        order = [0, 1, 2, 4, 3] if turns % 2 else [0, 1, 2, 3, 4]
        self._state[track] = block[order] + (0.0, 0.0, turns * math.pi / 2, 0.0, 0.0)
        self._state.derive([track], [track], np.eye(5)[order])

    def _drop(self, track: Track) -> None:
        if track.id is not None:
            track.lost_at = self._localiser.reading.time
            self._lost.append((track, self._state[track]))
        self._tracks.remove(track)
        self._state.remove(track)

    def _drop_doubles(self) -> None:
        """Of two tracks of one box, the older stays."""
        blocks = {track: self._state[track] for track in self._tracks}
        for later, track in reversed(list(enumerate(self._tracks))):
            for older in self._tracks[:later]:
                pairs = ((blocks[older], blocks[track]), (blocks[track], blocks[older]))
                if any(max(outside(a, complex(b[0], b[1]))) < 0.0 for a, b in pairs):
                    self._drop(track)
                    break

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
