"""The Booster T1 (23 joints), from which every simulator of this project builds its robot.

``t1.json`` holds Booster Robotics' figures (BSD-3-Clause; see NOTICE). Joint limits are the overlap of the vendor's
MJCF and URDF, and armature is 0.02 where the vendor gives none. Units are SI. Axes are x forward, y left, z up; a
link's frame sits on its joint, and all frames are parallel when every joint is at zero.
"""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

Vec3 = tuple[float, float, float]
Axis = Literal["x", "y", "z"]


@dataclass(frozen=True)
class Shape:
    """A primitive in its link's frame. ``half`` is its half extent along x, y and z; ``axis`` is a cylinder's."""

    kind: Literal["box", "sphere", "cylinder"]
    centre: Vec3
    half: Vec3
    axis: Axis = "z"

    @property
    def radius(self) -> float:
        return self.half["xyz".index(self.axis) - 1]

    @property
    def half_length(self) -> float:
        return self.half["xyz".index(self.axis)]


@dataclass(frozen=True)
class Link:
    """A rigid body. ``inertia`` holds the principal moments, about axes turned by ``inertia_wxyz``."""

    name: str
    mass: float
    com: Vec3
    inertia: Vec3
    inertia_wxyz: tuple[float, float, float, float]
    shapes: tuple[Shape, ...]


@dataclass(frozen=True)
class Joint:
    """A revolute joint. ``origin`` is in the parent link's frame."""

    name: str
    parent: str
    child: str
    origin: Vec3
    axis: Axis
    limits: tuple[float, float]
    effort: float
    speed: float
    armature: float


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


_FIGURES = json.loads(files(__package__).joinpath("t1.json").read_text(encoding="utf-8"), object_hook=_frozen)

JOINTS = tuple(Joint(**joint) for joint in _FIGURES["joints"])
"""In SDK order: head, left arm, right arm (the upper body), then waist, left leg, right leg."""
LINKS = tuple(Link(**{**link, "shapes": tuple(Shape(**s) for s in link["shapes"])}) for link in _FIGURES["links"])
"""The trunk, then each joint's child."""
JOINT_NAMES = tuple(joint.name for joint in JOINTS)
LINK_NAMES = tuple(link.name for link in LINKS)
NUM_JOINTS = len(JOINTS)
NUM_UPPER = 10
MASS = sum(link.mass for link in LINKS)

CONTROL_HZ = 50
CONTROL_DT = 1.0 / CONTROL_HZ

TRUNK = "Trunk"
HEAD = "H2"
HANDS = ("left_hand_link", "right_hand_link")
FEET = ("left_foot_link", "right_foot_link")
HAND_TIPS = ((0.0, 0.216, 0.0), (0.0, -0.216, 0.0))
"""Centres of the hands' spheres in the hand links, whose origins are the elbows."""
SOLE = (0.0101, 0.0, -0.04325)
"""Centre of the sole in the foot link."""

CAMERA_POSITION = (0.11, 0.06, 0.10)
"""The ZED 2i's left eye in the head link, clear of the head's sphere. The optical axis is the link's x."""
CAMERA_HORIZONTAL_FOV = math.radians(100.6)
CAMERA_VERTICAL_FOV = math.radians(68.2)

MIRROR_JOINTS = (0, 1, 6, 7, 8, 9, 2, 3, 4, 5, 10, 17, 18, 19, 20, 21, 22, 11, 12, 13, 14, 15, 16)
MIRROR_SIGNS = tuple(1.0 if joint.axis == "y" else -1.0 for joint in JOINTS)
"""The mirror image of joint vector ``q`` is ``q[MIRROR_JOINTS] * MIRROR_SIGNS``."""
