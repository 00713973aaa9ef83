"""The slow part of sensing: all that is done with a depth frame."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from ...core.camera import CameraSpec
from ...core.geometry import Array
from ...core.robot import RobotSpec, Vec3
from .body import Body
from .boxes import Boxes, outside
from .cloud import Cloud, despeckle
from .cuboids import LOWEST, low_pixels
from .floor import fit_floor, fit_walls
from .frame import Frame
from .landmarks import Landmarks
from .localisation import Localiser
from .movers import Movers
from .occupancy import Occupancy
from .planar import Mask, to_local
from .scene import Health, Scene

_FOOTPRINT = 0.2
"""The radius, in metres, of the floor that the robot surely stands on."""


class Mapper:
    """Turns frames, in the order taken, into scenes. ``box_sizes`` are those that boxes are known to have, if any."""

    def __init__(self, robot: RobotSpec, camera: CameraSpec, box_sizes: Iterable[Vec3] = ()) -> None:
        self._camera = camera
        self._localiser = Localiser(Body(robot, camera))
        self._state = self._localiser.filter
        self._landmarks, self._boxes = Landmarks(self._state), Boxes(self._localiser, box_sizes)
        self._occupancy, self._movers = Occupancy(), Movers()
        self._ever_returned = np.zeros((0, 0), bool)

    def __call__(self, frame: Frame) -> Scene:
        return self.process(frame)

    def process(self, frame: Frame) -> Scene:
        localiser, health = self._localiser, frame.health
        if not frame.reading.time < localiser.reading.time:
            localiser.advance(frame.reading)
            if health is Health.OK:
                health = self._see(frame)
        return Scene(
            time=localiser.reading.time,
            health=health,
            pose=localiser.reading.tracked or localiser.in_job(self._state["pose"]),
            covariance=localiser.covariance("pose"),
            grid=self._occupancy.grid(self._state["job"]),
            boxes=tuple(map(self._boxes.report, self._boxes.confirmed)),
            movers=self._movers.report(self._state["job"]),
            camera_yaw_std=localiser.camera_yaw_std,
            calibration=localiser.calibration,
            odometry=localiser.reading.odometry,
            walked=localiser.reading.walked,
        )

    def _see(self, frame: Frame) -> Health:
        localiser, time = self._localiser, frame.reading.time
        depth = despeckle(frame.depth)
        cloud = Cloud(frame, depth, self._camera, localiser.posture())
        if (health := cloud.assess()) is not Health.OK:
            return health
        cloud = self._level(frame, depth, cloud)
        localiser.fix_view(cloud.posture)

        self._boxes.predict(cloud)
        low, tall, labels = low_pixels(cloud)
        claims = self._boxes.claim(cloud, low)
        fixed = cloud.obstacle & (cloud.z > LOWEST) & ~low & ~cloud.flat
        for centre, radius in self._movers.expected(time):
            fixed &= np.abs(cloud.position - to_local(self._state["view"], centre)) > radius + 0.4
        self._landmarks.observe(cloud, fixed & ~self._in_boxes(cloud, tall), self._occupancy.was_free)
        self._boxes.observe(cloud, claims, labels)

        view = self._state["view"]
        hits = self._occupancy.update(cloud, view, self._in_boxes(cloud, tall))
        for track in self._boxes.confirmed:
            if track.seen_at == time and track.upright:
                distance, doubt = math.hypot(*self._boxes.in_view(track)[:2]), self._boxes.side_std(track).max()
                margin = 0.0 if track.push_yaw is not None else 0.08 + 0.01 * distance**2
                self._occupancy.vacate(np.append(self._state[track], track.height), margin, doubt < 0.05)
        self._occupancy.stand_on(complex(*self._state["pose"][:2]), _FOOTPRINT)
        self._movers.update(hits, complex(view[0], view[1]), time)
        return Health.OK

    def _level(self, frame: Frame, depth: Array, cloud: Cloud) -> Cloud:
        """The cloud, with its tilt and height corrected and its pixels labelled."""
        localiser = self._localiser
        prior = localiser.tilt_covariance(cloud.posture)
        if correction := fit_floor(cloud, prior) or fit_walls(cloud, prior):
            localiser.level(cloud.posture, correction)
            cloud = Cloud(frame, depth, self._camera, localiser.posture())
        variances = np.diag(localiser.tilt_covariance(cloud.posture))
        cloud.label(math.sqrt(variances[:2].max()), self._lens(frame.depth))
        return cloud

    def _lens(self, depth: Array) -> Mask:
        """The rectangle that has ever returned anything. A camera narrower than the trained view leaves a border."""
        if self._ever_returned.shape != depth.shape:
            self._ever_returned = np.zeros(depth.shape, bool)
        self._ever_returned |= ~np.isnan(depth)
        rows, columns = (np.flatnonzero(self._ever_returned.any(axis=axis)) for axis in (1, 0))
        lens = np.zeros(depth.shape, bool)
        # A glossy floor may never return the bottom rows, so the view is taken to be symmetric.
        top, side = min(rows[0], depth.shape[0] - 1 - rows[-1]), min(columns[0], depth.shape[1] - 1 - columns[-1])
        lens[top : depth.shape[0] - top, side : depth.shape[1] - side] = True
        return lens.ravel()

    def _in_boxes(self, cloud: Cloud, tall: Mask) -> Mask:
        """The pixels that tracked boxes account for."""
        pixels = np.flatnonzero(cloud.obstacle & ~tall)
        position, slack = cloud.position[pixels], 0.06 + 3 * cloud.range_std[pixels]
        mask = np.zeros(cloud.z.size, bool)
        for track in self._boxes.confirmed:
            ends, flanks = outside(self._boxes.in_view(track), position)
            near = (np.maximum(ends, flanks) < slack + 0.1) & (cloud.z[pixels] < track.height + 0.06 + track.height_std)
            if near.any():
                doubt = np.minimum(2 * self._boxes.side_std(track), 0.1)
                mask[pixels[near & (ends < slack + doubt[0]) & (flanks < slack + doubt[1])]] = True
        return mask
