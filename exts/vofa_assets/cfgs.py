"""Isaac Lab configs of the robot, box, floor and room."""

from __future__ import annotations

import math
from collections.abc import Sequence

from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg, AssetBaseCfg, RigidObjectCfg
from isaaclab.sim import SpawnerCfg
from isaaclab.utils import configclass

from vofa_sim2real.core.robot import RobotSpec
from vofa_sim2real.core.t1 import T1


@configclass
class RobotSpawnCfg(SpawnerCfg):
    func: str = "vofa_assets.usd:spawn_robot"
    robot_json: str = T1.to_json()
    colliding_links: list[str] | None = None
    """Links that keep their collision shapes; None keeps all."""
    self_collision_pairs: list[tuple[str, str]] | None = None
    """Pairs of links that collide with each other; None keeps all that no joint joins."""


@configclass
class BoxSpawnCfg(SpawnerCfg):
    func: str = "vofa_assets.usd:spawn_box"
    size: tuple[float, float, float] = (1.0, 1.0, 0.7)
    """Collision bounds are fixed at start-up, so spawn the largest box that will be needed and shrink it."""
    mass: float = 5.0
    friction: float = 0.8


@configclass
class RoomSpawnCfg(SpawnerCfg):
    func: str = "vofa_assets.usd:spawn_room"
    count: int = 0
    size: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """As for the box, the largest that will be needed."""
    depth: float = -100.0
    """Height at which unused obstacles are kept, out of reach and sight."""
    placed: list[tuple[float, ...]] = []
    """Besides those ``count``, obstacles that stand on the floor: x, y, yaw, length, width and height."""
    kinematic: bool = False
    """Make the room a kinematic body, as PhysX reports no contacts of static shapes."""


@configclass
class PropsSpawnCfg(SpawnerCfg):
    func: str = "vofa_assets.usd:spawn_props"
    box: BoxSpawnCfg = BoxSpawnCfg()
    room: RoomSpawnCfg | None = None


@configclass
class FloorSpawnCfg(SpawnerCfg):
    func: str = "vofa_assets.usd:spawn_floor"
    friction: float = 0.01
    """A pair takes the larger friction, so a tiny one here lets the box and the feet keep their own."""
    drawn_size: float = 2000.0


FLOOR_CFG = AssetBaseCfg(prim_path="/World/Floor", spawn=FloorSpawnCfg(), collision_group=-1)
ROOM_CFG = AssetBaseCfg(prim_path="{ENV_REGEX_NS}/Room", spawn=RoomSpawnCfg())
BOX_CFG = RigidObjectCfg(
    prim_path="{ENV_REGEX_NS}/Box", spawn=BoxSpawnCfg(), init_state=RigidObjectCfg.InitialStateCfg(pos=(3.0, 0.0, 1.0))
)


def standing_height(robot: RobotSpec, pose: Sequence[float]) -> float:
    """Height of the upright trunk's origin above the sole, in a pose that bends the legs only in pitch."""
    joints = {joint.child: (joint, angle) for joint, angle in zip(robot.joints, pose, strict=True)}
    link, (x, _, z) = robot.feet[0], robot.sole
    while link != robot.trunk:
        joint, angle = joints[link]
        cos, sin = (math.cos(angle), math.sin(angle)) if joint.axis == "y" else (1.0, 0.0)
        link, x, z = joint.parent, joint.origin[0] + cos * x + sin * z, joint.origin[2] - sin * x + cos * z
    return -z


def robot_cfg(robot: RobotSpec, pose: Sequence[float], kp: Sequence[float], kd: Sequence[float]) -> ArticulationCfg:
    """A robot standing in ``pose`` under PD control. The three lists, and the articulation's data, are in its order."""

    def named(values: Sequence[float]) -> dict[str, float]:
        return dict(zip(robot.joint_names, values, strict=True))

    motors = [joint.motor for joint in robot.joints]
    start = ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, standing_height(robot, pose)), joint_pos=named(pose))
    return ArticulationCfg(
        prim_path="{ENV_REGEX_NS}/Robot",
        spawn=RobotSpawnCfg(robot_json=robot.to_json()),
        init_state=start,
        joint_ordering=robot.joint_names,
        body_ordering=robot.link_names,
        actuators={
            "motors": ImplicitActuatorCfg(
                joint_names_expr=[".*"],
                stiffness=named(kp),
                damping=named(kd),
                armature=named([motor.armature for motor in motors]),
                # The tasks apply the torque-speed curves and joint friction through this drive.
                joint_effort_limit=named([motor.peak_torque + motor.friction for motor in motors]),
            )
        },
    )
