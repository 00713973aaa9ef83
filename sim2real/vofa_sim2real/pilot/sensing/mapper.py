"""The slow part of sensing: all that is done with a depth frame."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from ...core.camera import CameraSpec
from ...core.geometry import Array
from ...core.robot import RobotSpec, Vec3
from .body import Body
from .boxes import Boxes
from .cloud import Cloud, despeckle
from .columns import Columns
from .floor import Leveller
from .frame import Frame
from .health import HealthCheck
from .landmarks import Landmarks
from .localisation import Localiser
from .movers import Movers
from .occupancy import Occupancy
from .planar import to_local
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
        self._leveller = Leveller()
        self._check, self._health = HealthCheck(), Health.OK
        self._ever_returned = np.zeros((0, 0), bool)

    def __call__(self, frame: Frame) -> Scene:
        return self.process(frame)

    def process(self, frame: Frame) -> Scene:
        """A frame that is older than the last one is left out."""
        localiser = self._localiser
        if not frame.reading.time < localiser.reading.time:
            localiser.advance(frame.reading)
            self._health = self._see(frame)
        return Scene(
            time=localiser.reading.time,
            health=self._health,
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
        if (health := self._check.assess(frame, cloud, self._boxes.is_at_hand)) is not Health.OK:
            if self._boxes.confirmed:
                localiser.fix_view(cloud.posture)
                self._boxes.predict(cloud)
            return health
        cloud = self._level(frame, depth, cloud)
        localiser.fix_view(cloud.posture)

        self._boxes.predict(cloud)
        columns = Columns(cloud)
        claims = self._boxes.claim(cloud, columns)
        fixed = columns.standing & ~columns.low & ~cloud.flat & ~self._boxes.covers(cloud, columns)
        for centre, radius in self._movers.expected(time):
            fixed &= np.abs(cloud.position - to_local(self._state["view"], centre)) > radius + 0.4
        self._landmarks.observe(cloud, fixed, time, self._occupancy.was_free)
        self._boxes.observe(cloud, claims, columns)

        view = self._state["view"]
        hits = self._occupancy.update(cloud, view, self._boxes.covers(cloud, columns))
        for track in self._boxes.confirmed:
            if track.seen_at == time and track.upright:
                distance, doubt = math.hypot(*self._boxes.in_view(track)[:2]), self._boxes.side_std(track)
                margin = 0.0 if track.push_yaw is not None else 0.08 + 0.01 * distance**2
                self._occupancy.vacate(np.append(self._state[track], track.height), margin, doubt)
        self._occupancy.stand_on(complex(*self._state["pose"][:2]), _FOOTPRINT)
        self._movers.update(hits, complex(view[0], view[1]), time)
        return Health.OK

    def _level(self, frame: Frame, depth: Array, cloud: Cloud) -> Cloud:
        """The cloud, with its tilt and height corrected and its pixels labelled."""
        localiser = self._localiser
        if correction := self._leveller.measure(cloud, localiser.tilt_covariance(cloud.posture)):
            localiser.level(cloud.posture, correction)
            own, cloud = cloud.own, Cloud(frame, depth, self._camera, localiser.posture())
            cloud.own = own
        variances = np.diag(localiser.tilt_covariance(cloud.posture))
        cloud.label(math.sqrt(variances[:2].max()), self._border(frame.depth))
        return cloud

    def _border(self, depth: Array) -> tuple[int, int]:
        """The rows and columns at each edge that have never returned anything, as with a narrow camera."""
        if self._ever_returned.shape != depth.shape:
            self._ever_returned = np.zeros(depth.shape, bool)
        self._ever_returned |= ~np.isnan(depth)
        rows, columns = (self._ever_returned.any(axis=axis) for axis in (1, 0))
        # A glossy floor may never return the bottom rows, so the view is taken to be symmetric.
        return int(np.argmax(rows | rows[::-1])), int(np.argmax(columns | columns[::-1]))
