"""A robot as data. Every simulator builds its robot from a :class:`RobotSpec`, and trained policies record theirs.

Units are SI. Axes are x forward, y left, z up; a link's frame sits on its joint, and all frames are parallel when every
joint is at zero.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal

from pydantic import TypeAdapter

Vec3 = tuple[float, float, float]
Axis = Literal["x", "y", "z"]
Range = tuple[float, float]

UPPER_BODY = ("head", "left_arm", "right_arm")
"""The joint groups whose pose a high-level policy commands. They come first in a robot's joint order."""
LOWER_BODY = ("waist", "left_leg", "right_leg")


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
class MotorSpec:
    """A motor, as seen from its joint. :mod:`motors` applies it."""

    peak_torque: float
    """The ceiling of a ``strong`` robot, in N m. That of a ``weak`` one is its joint's ``effort``."""
    corner_speed: float
    top_speed: float
    """The torque falls in a straight line from its ceiling at ``corner_speed`` to nothing at this speed, in rad/s."""
    armature: float
    """The rotor's inertia, in kg m²."""
    friction: float = 0.0
    """The most dry friction that such a joint has, in N m."""
    damping_ratio: float = 1.0
    """The joint's damping for each unit of ``kd`` that the firmware is sent. A linkage makes it differ from 1."""


@dataclass(frozen=True)
class Joint:
    """A revolute joint. ``origin`` is in the parent link's frame."""

    name: str
    parent: str
    child: str
    origin: Vec3
    axis: Axis
    limits: Range
    effort: float
    """The torque that the joint can keep up, in N m: the limit on its root mean square."""
    speed: float
    """The speed that a motion should stay within, in rad/s."""
    motor: MotorSpec


@dataclass(frozen=True)
class Variation:
    """How far one robot of a kind may differ from the next. Each is drawn uniformly."""

    command_delay: Range
    """Seconds from a reading to its targets reaching the motors."""
    delay_period: float | None
    """Mean seconds between changes of that delay within an episode; ``None`` if it never changes."""
    encoder_offset: float
    """The largest error of a joint's zero, in radians."""
    imu_tilt: float
    """The largest error of the IMU's mounting in roll and in pitch, in radians."""
    trunk_com: Vec3
    """The largest shift of the trunk's centre of mass along each axis, in metres."""
    armature_scale: Range
    foot_friction: Range


@dataclass(frozen=True)
class RobotSpec:
    """A humanoid. ``joints`` are in the order of its SDK; ``links`` are the trunk, then each joint's child.

    Pairs are left, then right.
    """

    name: str
    links: tuple[Link, ...]
    joints: tuple[Joint, ...]
    groups: dict[str, tuple[str, ...]]
    """Joint names by group: those of ``UPPER_BODY`` and ``LOWER_BODY``, and left-right pairs such as ``knee``."""
    trunk: str
    head: str
    hands: tuple[str, str]
    thighs: tuple[str, str]
    shanks: tuple[str, str]
    feet: tuple[str, str]
    hand_tips: tuple[Vec3, Vec3]
    """The points that push, in the hand links."""
    sole: Vec3
    """The centre of the sole in a foot link."""
    variation: Variation

    def __post_init__(self) -> None:
        if self.link_names != (self.trunk, *(joint.child for joint in self.joints)):
            raise ValueError("links must be the trunk, then each joint's child")
        if unknown := {name for group in self.groups.values() for name in group} - set(self.joint_names):
            raise ValueError(f"groups name joints that do not exist: {', '.join(sorted(unknown))}")
        if self.joint_ids(*UPPER_BODY, *LOWER_BODY) != list(range(len(self.joints))):
            raise ValueError(f"joints must be those of the groups {', '.join(UPPER_BODY + LOWER_BODY)}, in that order")

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> RobotSpec:
        return TypeAdapter(cls).validate_python(fields)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    @cache
    def from_json(text: str) -> RobotSpec:
        return RobotSpec.from_dict(json.loads(text))

    def to_json(self) -> str:
        """The form that Isaac Lab's configs hold, as they cannot hold a frozen object."""
        return json.dumps(self.to_dict(), sort_keys=True)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of all its figures."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()

    @cached_property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def link_names(self) -> tuple[str, ...]:
        return tuple(link.name for link in self.links)

    @cached_property
    def mass(self) -> float:
        return sum(link.mass for link in self.links)

    @cached_property
    def num_upper(self) -> int:
        return len(self.joint_ids(*UPPER_BODY))

    def joint_ids(self, *groups: str) -> list[int]:
        """The indices of the joints of these groups, in the groups' order. A group that the robot lacks is empty."""
        return [self.joint_names.index(name) for group in groups for name in self.groups.get(group, ())]

    @cached_property
    def mirror_joints(self) -> tuple[int, ...]:
        """The mirror image of the joint vector ``q`` is ``q[mirror_joints] * mirror_signs``."""
        return tuple(self.joint_ids("head", "right_arm", "left_arm", "waist", "right_leg", "left_leg"))

    @cached_property
    def mirror_signs(self) -> tuple[float, ...]:
        return tuple(1.0 if joint.axis == "y" else -1.0 for joint in self.joints)

    def with_fixed_joint(self, name: str) -> RobotSpec:
        """This robot with one joint welded at zero.

        The joint's child becomes part of its parent, with its shapes and its mass. Its inertia is counted as that of a
        point mass, along the parent's principal axes.
        """
        fixed = self.joints[self.joint_names.index(name)]
        parent, child = (self.links[self.link_names.index(link)] for link in (fixed.parent, fixed.child))

        def in_parent(point: Vec3) -> Any:
            return tuple(a + b for a, b in zip(point, fixed.origin, strict=True))

        mass = parent.mass + child.mass
        lever = [b - a for a, b in zip(parent.com, in_parent(child.com), strict=True)]
        com: Any = tuple(a + d * child.mass / mass for a, d in zip(parent.com, lever, strict=True))
        reduced_mass, squared = parent.mass * child.mass / mass, sum(d * d for d in lever)
        inertia: Any = tuple(i + reduced_mass * (squared - d * d) for i, d in zip(parent.inertia, lever, strict=True))
        shapes = (*parent.shapes, *(replace(shape, centre=in_parent(shape.centre)) for shape in child.shapes))
        welded = replace(parent, mass=mass, com=com, inertia=inertia, shapes=shapes)
        return replace(
            self,
            name=f"{self.name} with {name} fixed",
            links=tuple(welded if link is parent else link for link in self.links if link is not child),
            joints=tuple(
                replace(joint, parent=parent.name, origin=in_parent(joint.origin))
                if joint.parent == child.name
                else joint
                for joint in self.joints
                if joint is not fixed
            ),
            groups={group: tuple(n for n in names if n != name) for group, names in self.groups.items()},
        )
