"""An episode's robot, floor and room as a MuJoCo model."""

from __future__ import annotations

from typing import Literal, NamedTuple

import mujoco
import numpy as np

from ..core.episode import Episode
from ..core.geometry import Array
from ..core.mjcf import FLOOR_FRICTION, build_mjcf, floor_time_constant, numbers
from ..core.placing import DrawnBox, DrawnPerson
from ..core.scene import PERSON_HEIGHT, PERSON_RADIUS

_STEP_BIT = 2
"""The collision bit of the floor's steps, which only the robot meets."""
_SOLVER_TOLERANCE = 1e-6
"""That of the evaluation protocol."""


class Part(NamedTuple):
    """What a shape belongs to. ``number`` is its index among the episode's boxes, obstacles or people."""

    kind: Literal["floor", "hand", "body", "box", "obstacle", "person"]
    number: int = 0


def _cuboid(cuboid: Array, attributes: str = "") -> str:
    x, y, yaw, _, _, height = cuboid
    return (
        f'<geom type="box" pos="{x} {y} {height / 2}" euler="0 0 {yaw}" size="{numbers(cuboid[3:] / 2)}" '
        f'friction="{FLOOR_FRICTION}" {attributes}/>'
    )


def _box(index: int, box: DrawnBox) -> str:
    inertia = box.mass / 12 * (np.sum(box.size**2) - box.size**2)
    return f"""<body name="box_{index}" pos="{numbers([*box.position, box.size[2] / 2])}" euler="0 0 {box.yaw}">
<freejoint name="box_{index}"/>
<inertial pos="{numbers(box.com)}" mass="{box.mass}" diaginertia="{numbers(inertia)}"/>
<geom type="box" size="{numbers(box.size / 2)}" friction="{box.friction}"/>
</body>"""


def _person(index: int, person: DrawnPerson) -> str:
    return f"""<body name="person_{index}" mocap="true" pos="{numbers([*person.path[0], PERSON_HEIGHT / 2])}">
<geom type="cylinder" size="{PERSON_RADIUS} {PERSON_HEIGHT / 2}"/>
</body>"""


def build_model(episode: Episode) -> tuple[mujoco.MjModel, list[Part]]:
    """The model, with gains of 1, and the part that each of its shapes belongs to."""
    robot = episode.robot
    scenery = [
        *(_cuboid(step, f'contype="{_STEP_BIT}" conaffinity="0"') for step in episode.floor_steps),
        *(_box(index, box) for index, box in enumerate(episode.boxes)),
        f'<body name="obstacles">{"".join(map(_cuboid, episode.obstacles))}</body>',
        *(_person(index, person) for index, person in enumerate(episode.people)),
    ]
    gains = [1.0] * len(robot.joints)
    xml = build_mjcf(robot, gains, gains, head_payload=episode.head_payload, scenery="\n".join(scenery))
    spec = mujoco.MjSpec.from_string(xml)
    spec.option.gravity, spec.option.tolerance = episode.gravity, _SOLVER_TOLERANCE
    spec.option.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE  # a tenth quicker, as joint friction makes many short rows
    spec.body(robot.trunk).ipos += episode.trunk_com
    for joint, scale, friction in zip(robot.joints, episode.armature_scale, episode.joint_friction, strict=True):
        hinge = spec.joint(joint.name)
        hinge.armature, hinge.frictionloss = joint.motor.armature * scale, friction
    for geom in spec.worldbody.geoms:
        # A contact takes the mean of its two shapes' time constants, and whatever stands on the floor is hard.
        geom.solref[0] = 2 * floor_time_constant(episode.floor_softness) - floor_time_constant(0.0)
    for link in robot.link_names:
        for geom in spec.body(link).geoms:
            geom.conaffinity |= _STEP_BIT
            if link in robot.feet:
                geom.friction[0] = episode.foot_friction
    model = spec.compile()

    # MuJoCo numbers shapes by their bodies, in the order in which those are written.
    parts = [Part("floor")] * (1 + len(episode.floor_steps))
    for body in range(1, 1 + len(robot.links)):
        parts += [Part("hand" if model.body(body).name in robot.hands else "body")] * model.body_geomnum[body]
    parts += [Part("box", index) for index in range(len(episode.boxes))]
    parts += [Part("obstacle", index) for index in range(len(episode.obstacles))]
    parts += [Part("person", index) for index in range(len(episode.people))]
    return model, parts
