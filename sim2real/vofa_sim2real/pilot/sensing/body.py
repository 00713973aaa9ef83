"""Where the camera and the limbs are, in the level frame: on the floor under the trunk, with x along its heading."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.camera import CameraSpec
from ...core.geometry import Array, rotation_from_rpy
from ...core.robot import RobotSpec
from ...core.state import link_frames
from .frame import Reading
from .scene import Calibration

_SPHERE_SPACING = 0.08


class Posture(NamedTuple):
    camera_position: Array
    camera_rotation: Array
    trunk_position: Array
    trunk_rotation: Array
    head_rotation: Array
    spheres: Array
    """x, y, z and radius of spheres that cover what the camera can see of the robot, shape (N, 4)."""


class Body:
    def __init__(self, robot: RobotSpec, camera: CameraSpec) -> None:
        self._robot, self.camera = robot, camera
        self._head = robot.link_names.index(robot.head)
        self._feet = [robot.link_names.index(foot) for foot in robot.feet]
        head_links = {robot.joints[joint].child for joint in robot.joint_ids("head")}
        self._is_neck_yaw = np.array([joint.child in head_links and joint.axis == "z" for joint in robot.joints])
        spheres = []
        for index, link in enumerate(robot.links):
            for shape in link.shapes if link.name not in head_links else ():
                longest, radius = int(np.argmax(shape.half)), sorted(shape.half)[1]
                reach = shape.half[longest] - radius / 2
                count = 1 + int(2 * reach / _SPHERE_SPACING)
                for offset in np.linspace(-reach, reach, count) if count > 1 else [0.0]:
                    spheres.append([index, *(shape.centre + offset * np.eye(3)[longest]), radius])
        self._spheres = np.array(spheres)
        self._sphere_links = self._spheres[:, 0].astype(int)

    def posture(self, reading: Reading, calibration: Calibration, tilt_error: Array | None = None) -> Posture:
        """``tilt_error`` is this reading's own error in roll, pitch and height."""
        roll, pitch, rise = np.zeros(3) if tilt_error is None else tilt_error
        trunk = rotation_from_rpy(np.append(reading.tilt, 0.0) + np.array([roll, pitch, 0.0]))
        trunk = trunk @ rotation_from_rpy(calibration.imu_rpy)
        origins, rotations = link_frames(self._robot, reading.joint_pos + self._is_neck_yaw * calibration.neck_yaw)
        origins, rotations = origins @ trunk.T, trunk @ rotations
        soles = origins[self._feet] + rotations[self._feet] @ self._robot.sole
        origins[:, 2] += calibration.height + rise - soles[:, 2].min()

        def locate(links: list[int] | Array, points: Array) -> Array:
            index = np.asarray(links, int)
            return origins[index] + np.einsum("lij,lj->li", rotations[index], points)

        head = rotations[self._head]
        return Posture(
            camera_position=origins[self._head] + head @ np.add(self.camera.position, calibration.mount_position),
            camera_rotation=head @ rotation_from_rpy(np.add(self.camera.rpy, calibration.mount_rpy)),
            trunk_position=origins[0],
            trunk_rotation=trunk,
            head_rotation=head,
            spheres=np.column_stack([locate(self._sphere_links, self._spheres[:, 1:4]), self._spheres[:, 4]]),
        )
