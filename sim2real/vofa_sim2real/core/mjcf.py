"""The T1 on a floor as MJCF text, written from the figures in :mod:`t1`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from . import t1
from .robot import Joint, Link, Shape

TIMESTEP = 0.002
FLOOR_FRICTION = 0.01
"""MuJoCo gives a pair of shapes the larger friction, so the box and the feet each keep their own."""

_AXES = {"x": "1 0 0", "y": "0 1 0", "z": "0 0 1"}


def numbers(values: Iterable[float]) -> str:
    """The text of an attribute that holds several numbers."""
    return " ".join(f"{value:.10g}" for value in values)


def _geom(shape: Shape) -> str:
    size = {"box": shape.half, "sphere": shape.half[:1], "cylinder": (shape.radius, shape.half_length)}[shape.kind]
    return (
        f'<geom type="{shape.kind}" pos="{numbers(shape.centre)}" size="{numbers(size)}" zaxis="{_AXES[shape.axis]}"/>'
    )


def _body(link: Link, joint: Joint | None, head_payload: float) -> str:
    if joint is None:
        parts = [f'<body name="{link.name}">', '<freejoint name="root"/>']
    else:
        parts = [
            f'<body name="{link.name}" pos="{numbers(joint.origin)}">',
            f'<joint name="{joint.name}" axis="{_AXES[joint.axis]}" range="{numbers(joint.limits)}" '
            f'armature="{joint.motor.armature}"/>',
        ]
    mass = link.mass + (head_payload if link.name == t1.HEAD else 0.0)
    parts.append(
        f'<inertial pos="{numbers(link.com)}" quat="{numbers(link.inertia_wxyz)}" mass="{mass:.10g}" '
        f'diaginertia="{numbers(moment * mass / link.mass for moment in link.inertia)}"/>'
    )
    parts += map(_geom, link.shapes)
    children = zip(t1.LINKS[1:], t1.JOINTS, strict=True)
    parts += (_body(child, hinge, head_payload) for child, hinge in children if hinge.parent == link.name)
    return "\n".join([*parts, "</body>"])


def build_mjcf(kp: Sequence[float], kd: Sequence[float], *, head_payload: float = 0.0, scenery: str = "") -> str:
    """A whole model. The robot's free joint comes first, then its joints and position actuators in SDK order.

    Args:
        kp, kd: The actuators' gains. Their torque stops at each joint's effort limit.
        head_payload: Kilograms added to the head, spread like its own mass.
        scenery: More children of ``<worldbody>``, placed after the robot.
    """
    actuators = "\n".join(
        f'<position name="{joint.name}" joint="{joint.name}" kp="{stiffness:.10g}" kv="{damping:.10g}" '
        f'forcerange="{-joint.effort} {joint.effort}"/>'
        for joint, stiffness, damping in zip(t1.JOINTS, kp, kd, strict=True)
    )
    return f"""<mujoco model="t1">
<compiler angle="radian" autolimits="true"/>
<option timestep="{TIMESTEP}" integrator="implicitfast" cone="elliptic"/>
<worldbody>
<geom name="floor" type="plane" size="0 0 1" friction="{FLOOR_FRICTION}"/>
{_body(t1.LINKS[0], None, head_payload)}
{scenery}
</worldbody>
<actuator>
{actuators}
</actuator>
</mujoco>"""
