"""Sensing on a stage without physics: a robot that glides as it is told, among cuboids and people."""

import math

import numpy as np

from vofa_sim2real.core import t1
from vofa_sim2real.core.camera import ZED_2I, CameraSpec
from vofa_sim2real.core.geometry import Pose, rotation_from_rpy
from vofa_sim2real.core.state import State
from vofa_sim2real.core.stereo import StereoCamera, stereo_depth
from vofa_sim2real.pilot.sensing import Mapper, Sensing
from vofa_sim2real.pilot.sensing.body import Body
from vofa_sim2real.pilot.sensing.frame import Reading
from vofa_sim2real.pilot.sensing.planar import compose
from vofa_sim2real.pilot.sensing.scene import ORIGIN, Calibration
from vofa_sim2real.sim.raycast import RayCaster, Shapes

LEG = [-0.42, 0.0, 0.0, 0.84, -0.42, 0.0]
ARMS_DOWN = [0.0, 0.0, 0.2, -1.35, 0.0, -0.5, 0.2, 1.35, 0.0, 0.5, 0.0, *LEG, *LEG]
ARMS_FORWARD = [0.0, 0.0, -1.22, -1.43, 0.0, -0.5, -1.22, 1.43, 0.0, 0.5, 0.0, *LEG, *LEG]
ROOM = [
    (5.5, 0.0, 0.0, 0.1, 8.0, 2.5),
    (-3.0, 0.0, 0.0, 0.1, 8.0, 2.5),
    (1.25, 4.0, 0.0, 8.5, 0.1, 2.5),
    (1.25, -4.0, 0.0, 8.5, 0.1, 2.5),
    (4.4, 2.6, 0.5, 0.4, 1.6, 2.0),
    (3.8, -2.9, 0.2, 0.4, 0.4, 2.4),
]
STEPS_PER_FRAME = 5


class Stage:
    """``things`` are cuboids (x, y, yaw, length, width, height), which a seventh number pitches about their centres."""

    def __init__(self, things=(), seed=0, model=ZED_2I, glossy=False, sizes=(), size=(128, 72), joints=ARMS_DOWN):
        self.things, self.people, self.joints, self.size = list(things), [], np.array(joints), size
        self.pose, self.time, self.rng = ORIGIN, 0.0, np.random.default_rng(seed)
        self.camera = camera = CameraSpec()
        self.sensing, self.mapper = Sensing(t1.T1, camera), Mapper(t1.T1, camera, sizes)
        self.mount = Calibration(
            mount_rpy=tuple(self.rng.uniform(-1, 1, 3) * np.radians([2, 5, 5])),
            mount_position=tuple(self.rng.uniform(-0.02, 0.02, 3)),
        )
        self.odometry_scale, self.yaw_drift = 1.0, 0.0
        self.spoil, self.depth_age, self.is_tracked = lambda depth: depth, 0.0, False
        self.fov = camera.horizontal_fov, camera.vertical_fov
        lens = (model.horizontal_fov, model.vertical_fov)
        fields = self.fov, lens, model.min_depth, True, model.baseline, model.disparity_noise, glossy
        self._stereo, self._body = StereoCamera(*(np.array([f], np.float32) for f in fields)), Body(t1.T1, camera)
        self.scenes, self.frame = [], None

    @property
    def scene(self):
        return self.sensing.scene

    def cast(self, things, people=()):
        """Perfect depth, and each pixel's surface."""
        posture = self._body.posture(Reading(0.0, self.joints, np.zeros(2), 0.0, ORIGIN, 0.0, None), self.mount)
        turn, here = rotation_from_rpy((0.0, 0.0, self.pose.yaw)), np.array([*self.pose[:2], 0.0])
        shapes = [("sphere", [r * 0.8] * 3, here + turn @ xyz, np.eye(3), -2) for *xyz, r in posture.spheres[:20]]
        for number, (x, y, yaw, length, width, height, *pitch) in enumerate(things, 1):
            half, rotation = np.array([length, width, height]) / 2, rotation_from_rpy((0.0, sum(pitch), yaw))
            shapes.append(("box", half, (x, y, np.abs(rotation[2]) @ half), rotation, number))
        shapes += [("cylinder", (0.25, 0.25, 0.85), (x, y, 0.85), np.eye(3), 99) for x, y in people]
        kinds, halves, centres, rotations, surfaces = zip(*shapes, strict=True)
        caster = RayCaster(Shapes(kinds, np.array(halves), surfaces), self.fov, *self.size)
        eye, rotation = here + turn @ posture.camera_position, turn @ posture.camera_rotation
        return caster.cast(eye, rotation, np.array(centres), np.array(rotations))

    def run(self, seconds, velocity=(0.0, 0.0, 0.0), head=None, each_step=lambda: None):
        """Moves at a velocity (ahead, left, turn), while the head goes evenly to a yaw and pitch."""
        steps, speeds = round(seconds / t1.CONTROL_DT), np.zeros(len(self.joints))
        if head is not None:
            speeds[:2] = (head - self.joints[:2]) / seconds
        for _ in range(steps):
            count = round(self.time / t1.CONTROL_DT)
            # The legs' speeds tell sensing that the robot walks. They alternate, so they add up to no motion.
            speeds[-12:] = any(velocity) * 0.5 * (-1) ** count
            depth = self.spoil(self._depth()) if count % STEPS_PER_FRAME == 0 else None
            rpy = np.array([0.0, 0.0, math.remainder(self.pose.yaw + 2.0 + self.yaw_drift * self.time, math.tau)])
            state = State(self.time, rpy, np.array([0.0, 0.0, velocity[2]]), self.joints.copy(), speeds.copy())
            odometry, tracked = np.multiply(velocity[:2], self.odometry_scale), self.pose if self.is_tracked else None
            if frame := self.sensing.step(state, odometry, depth, self.depth_age, tracked):
                self.frame = frame
                self.scenes.append(self.mapper(frame))
                self.sensing.accept(self.scenes[-1])
            self.time += t1.CONTROL_DT
            self.pose = compose(self.pose, np.multiply(velocity, t1.CONTROL_DT))
            self.joints[:2] += speeds[:2] * t1.CONTROL_DT
            each_step()
        return self

    def _depth(self):
        exact, surfaces = self.cast(self.things, self.people)
        return stereo_depth(exact[None], surfaces[None], self._stereo, lambda s: self.rng.random(s, np.float32))[0]

    def look_round(self):
        for seconds, head in ((0.4, (-0.6, 0.0)), (0.7, (0.6, 0.0)), (0.6, (0.0, 0.7)), (0.4, (0.0, 0.25))):
            self.run(seconds, head=head)
        return self

    def box_at(self, x, y):
        boxes = [box for box in self.scene.boxes if math.dist(box.pose[:2], (x, y)) < 0.5]
        return boxes[0] if boxes else None

    def move(self, index, dx, dy, turn=0.0):
        x, y, yaw, *rest = self.things[index]
        self.things[index] = (*Pose(x + dx, y + dy, yaw + turn), *rest)
