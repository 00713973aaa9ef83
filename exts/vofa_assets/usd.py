"""Spawners that author the robot, box, floor and room on the USD stage from primitive shapes, so nothing is fetched."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from isaaclab.sim import clone, get_current_stage
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from vofa_sim2real.core.robot import Joint, RobotSpec, Shape, Vec3
from vofa_sim2real.viewing import looks

if TYPE_CHECKING:
    from vofa_assets.cfgs import BoxSpawnCfg, FloorSpawnCfg, PropsSpawnCfg, RobotSpawnCfg, RoomSpawnCfg


def _shape(path: str, shape: Shape, colour: Vec3, yaw: float = 0.0) -> Usd.Prim:
    stage = get_current_stage()
    if shape.kind == "box":
        geom = UsdGeom.Cube.Define(stage, path)
        geom.CreateSizeAttr(2.0)
    elif shape.kind == "sphere":
        geom = UsdGeom.Sphere.Define(stage, path)
        geom.CreateRadiusAttr(shape.radius)
    else:
        geom = UsdGeom.Cylinder.Define(stage, path)
        geom.CreateRadiusAttr(shape.radius)
        geom.CreateHeightAttr(2 * shape.half_length)
        geom.CreateAxisAttr(shape.axis.upper())
    geom.AddTranslateOp().Set(Gf.Vec3d(*shape.centre))
    if yaw:
        geom.AddRotateZOp().Set(math.degrees(yaw))
    if shape.kind == "box":
        geom.AddScaleOp().Set(Gf.Vec3f(*shape.half))
    geom.CreateDisplayColorAttr([Gf.Vec3f(*colour)])
    return geom.GetPrim()


def _material(root: str, friction: float) -> UsdShade.Material:
    material = UsdShade.Material.Define(get_current_stage(), f"{root}/material")
    physics = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    physics.CreateStaticFrictionAttr(friction)
    physics.CreateDynamicFrictionAttr(friction)
    # MuJoCo gives a pair the larger of its two frictions. PhysX averages them unless it is told otherwise.
    material.GetPrim().AddAppliedSchema("PhysxMaterialAPI")
    material.GetPrim().CreateAttribute("physxMaterial:frictionCombineMode", Sdf.ValueTypeNames.Token).Set("max")
    return material


def _collide(prim: Usd.Prim, material: UsdShade.Material) -> None:
    UsdPhysics.CollisionAPI.Apply(prim)
    UsdShade.MaterialBindingAPI.Apply(prim).Bind(material, materialPurpose="physics")


def _rigid_body(prim: Usd.Prim, mass: float) -> UsdPhysics.MassAPI:
    UsdPhysics.RigidBodyAPI.Apply(prim)
    prim.AddAppliedSchema("PhysxContactReportAPI")
    inertial = UsdPhysics.MassAPI.Apply(prim)
    inertial.CreateMassAttr(mass)
    return inertial


def _xform(path: str, translation: Vec3 | None) -> Usd.Prim:
    xform = UsdGeom.Xform.Define(get_current_stage(), path)
    xform.AddTranslateOp().Set(Gf.Vec3d(*(translation or (0.0, 0.0, 0.0))))
    return xform.GetPrim()


def _joint(root: str, joint: Joint) -> None:
    revolute = UsdPhysics.RevoluteJoint.Define(get_current_stage(), f"{root}/joints/{joint.name}")
    revolute.CreateBody0Rel().SetTargets([f"{root}/{joint.parent}"])
    revolute.CreateBody1Rel().SetTargets([f"{root}/{joint.child}"])
    revolute.CreateLocalPos0Attr(Gf.Vec3f(*joint.origin))
    revolute.CreateAxisAttr(joint.axis.upper())
    revolute.CreateLowerLimitAttr(math.degrees(joint.limits[0]))
    revolute.CreateUpperLimitAttr(math.degrees(joint.limits[1]))
    drive = UsdPhysics.DriveAPI.Apply(revolute.GetPrim(), "angular")
    drive.CreateMaxForceAttr(joint.motor.peak_torque)
    # The actuator cfg sets the real gains; these only mark the drive as a PD one.
    drive.CreateStiffnessAttr(1.0)
    drive.CreateDampingAttr(0.1)


@clone
def spawn_robot(path: str, cfg: RobotSpawnCfg, translation: Vec3 | None = None, **_: object) -> Usd.Prim:
    """A robot as an articulation, with every joint at zero."""
    root = _xform(path, translation)
    robot = RobotSpec.from_json(cfg.robot_json)
    material = _material(path, 1.0)
    origins = {robot.trunk: Gf.Vec3d()}
    for joint in robot.joints:
        origins[joint.child] = origins[joint.parent] + Gf.Vec3d(*joint.origin)
    for link in robot.links:
        body = _xform(f"{path}/{link.name}", origins[link.name])
        if link.name == robot.trunk:
            # Given a plain parent as the root, PhysX would choose the root link itself, and choose the waist.
            UsdPhysics.ArticulationRootAPI.Apply(body)
        inertial = _rigid_body(body, link.mass)
        inertial.CreateCenterOfMassAttr(Gf.Vec3f(*link.com))
        inertial.CreateDiagonalInertiaAttr(Gf.Vec3f(*link.inertia))
        inertial.CreatePrincipalAxesAttr(Gf.Quatf(*link.inertia_wxyz).GetNormalized())
        for i, (shape, colour) in enumerate(looks.display_shapes(link)):
            _shape(f"{body.GetPath()}/display_{i}", shape, colour)
        if cfg.colliding_links is None or link.name in cfg.colliding_links:
            for i, shape in enumerate(link.shapes):
                collider = _shape(f"{body.GetPath()}/collider_{i}", shape, looks.DARK)
                UsdGeom.Imageable(collider).CreatePurposeAttr(UsdGeom.Tokens.guide)
                _collide(collider, material)
    UsdGeom.Scope.Define(get_current_stage(), f"{path}/joints")
    for joint in robot.joints:
        _joint(path, joint)
    if cfg.self_collision_pairs is not None:
        _keep_only(root, {frozenset(pair) for pair in cfg.self_collision_pairs})
    return root


def _keep_only(robot: Usd.Prim, link_pairs: set[frozenset[str]]) -> None:
    colliders = [prim for prim in Usd.PrimRange(robot) if prim.HasAPI(UsdPhysics.CollisionAPI)]
    for i, first in enumerate(colliders):
        for second in colliders[:i]:
            if frozenset((first.GetParent().GetName(), second.GetParent().GetName())) not in link_pairs:
                UsdPhysics.FilteredPairsAPI.Apply(first).CreateFilteredPairsRel().AddTarget(second.GetPath())


@clone
def spawn_box(path: str, cfg: BoxSpawnCfg, translation: Vec3 | None = None, **_: object) -> Usd.Prim:
    """A free cuboid."""
    root = _xform(path, translation)
    _rigid_body(root, cfg.mass)
    half = (cfg.size[0] / 2, cfg.size[1] / 2, cfg.size[2] / 2)
    cuboid = _shape(f"{path}/cuboid", Shape("box", (0.0, 0.0, 0.0), half), looks.CARDBOARD)
    _collide(cuboid, _material(path, cfg.friction))
    return root


@clone
def spawn_room(path: str, cfg: RoomSpawnCfg, translation: Vec3 | None = None, **_: object) -> Usd.Prim:
    """Static cuboids: some in their places, and some under the floor for an event to size and place."""
    root = _xform(path, translation)
    if cfg.kinematic:
        _rigid_body(root, 1.0)
        UsdPhysics.RigidBodyAPI(root).CreateKinematicEnabledAttr(True)
    material = _material(path, 0.5)
    half = (cfg.size[0] / 2, cfg.size[1] / 2, cfg.size[2] / 2)
    for i in range(cfg.count):
        _collide(_shape(f"{path}/obstacle_{i}", Shape("box", (0.0, 0.0, cfg.depth), half), looks.STEEL), material)
    for i, (x, y, yaw, length, width, height) in enumerate(cfg.placed, cfg.count):
        cuboid = Shape("box", (x, y, height / 2), (length / 2, width / 2, height / 2))
        _collide(_shape(f"{path}/obstacle_{i}", cuboid, looks.STEEL, yaw), material)
    return root


@clone
def spawn_props(path: str, cfg: PropsSpawnCfg, translation: Vec3 | None = None, **_: object) -> Usd.Prim:
    """A box, on the floor beside the robot until an event places it, and a room if there is one."""
    root = _xform(path, translation)
    spawn_box(f"{path}/Box", cfg.box, (3.0, 0.0, cfg.box.size[2] / 2))
    if cfg.room is not None:
        spawn_room(f"{path}/Room", cfg.room)
    return root


@clone
def spawn_floor(path: str, cfg: FloorSpawnCfg, translation: Vec3 | None = None, **_: object) -> Usd.Prim:
    """An endless plane."""
    root = _xform(path, translation)
    plane = UsdGeom.Plane.Define(get_current_stage(), f"{path}/plane")
    plane.CreateWidthAttr(cfg.drawn_size)
    plane.CreateLengthAttr(cfg.drawn_size)
    plane.CreateDisplayColorAttr([Gf.Vec3f(*looks.FLOOR)])
    _collide(plane.GetPrim(), _material(path, cfg.friction))
    return root
