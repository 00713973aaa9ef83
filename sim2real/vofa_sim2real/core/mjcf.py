"""A robot on a floor as MJCF text, written from its spec."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from xml.sax.saxutils import quoteattr

from .robot import Joint, Link, RobotSpec, Shape

TIMESTEP = 0.002
FLOOR_FRICTION = 0.01
"""MuJoCo gives a pair of shapes the larger friction, so the box and the feet each keep their own."""

_HARD_FLOOR, _SOFT_FLOOR = 0.02, 0.1

_AXES = {"x": "1 0 0", "y": "0 1 0", "z": "0 0 1"}


def numbers(values: Iterable[float]) -> str:
    """The text of an attribute that holds several numbers."""
    return " ".join(f"{value:.10g}" for value in values)


def floor_time_constant(softness: float) -> float:
    """The first of ``solref`` for contacts with a floor of this softness, in seconds. At 0 it is MuJoCo's default."""
    return _HARD_FLOOR + softness * (_SOFT_FLOOR - _HARD_FLOOR)


def _geom(shape: Shape) -> str:
    size = {"box": shape.half, "sphere": shape.half[:1], "cylinder": (shape.radius, shape.half_length)}[shape.kind]
    return (
        f'<geom type="{shape.kind}" pos="{numbers(shape.centre)}" size="{numbers(size)}" zaxis="{_AXES[shape.axis]}"/>'
    )


def _body(robot: RobotSpec, link: Link, joint: Joint | None, head_payload: float) -> str:
    if joint is None:
        parts = [f'<body name="{link.name}">', '<freejoint name="root"/>']
    else:
        parts = [
            f'<body name="{link.name}" pos="{numbers(joint.origin)}">',
            f'<joint name="{joint.name}" axis="{_AXES[joint.axis]}" range="{numbers(joint.limits)}" '
            f'armature="{joint.motor.armature}" frictionloss="{joint.motor.friction / 2}"/>',
        ]
    mass = link.mass + (head_payload if link.name == robot.head else 0.0)
    parts.append(
        f'<inertial pos="{numbers(link.com)}" quat="{numbers(link.inertia_wxyz)}" mass="{mass:.10g}" '
        f'diaginertia="{numbers(moment * mass / link.mass for moment in link.inertia)}"/>'
    )
    parts += map(_geom, link.shapes)
    children = zip(robot.links[1:], robot.joints, strict=True)
    parts += (_body(robot, child, hinge, head_payload) for child, hinge in children if hinge.parent == link.name)
    return "\n".join([*parts, "</body>"])


def build_mjcf(
    robot: RobotSpec, kp: Sequence[float], kd: Sequence[float], *, head_payload: float = 0.0, scenery: str = ""
) -> str:
    """A whole model. The robot's free joint comes first, then its joints and position actuators in SDK order.

    Each joint has half of the most friction that it may have. MJCF cannot hold the motors' torque-speed curves.

    Args:
        kp, kd: The actuators' gains. Their torque stops at each joint's effort limit.
        head_payload: Kilograms added to the head, spread like its own mass.
        scenery: More children of ``<worldbody>``, placed after the robot.
    """
    actuators = "\n".join(
        f'<position name="{joint.name}" joint="{joint.name}" kp="{stiffness:.10g}" kv="{damping:.10g}" '
        f'forcerange="{-joint.effort} {joint.effort}"/>'
        for joint, stiffness, damping in zip(robot.joints, kp, kd, strict=True)
    )
    return f"""<mujoco model={quoteattr(robot.name)}>
<compiler angle="radian" autolimits="true"/>
<option timestep="{TIMESTEP}" integrator="implicitfast" cone="elliptic"/>
<worldbody>
<geom name="floor" type="plane" size="0 0 1" friction="{FLOOR_FRICTION}"/>
{_body(robot, robot.links[0], None, head_payload)}
{scenery}
</worldbody>
<actuator>
{actuators}
</actuator>
</mujoco>"""
