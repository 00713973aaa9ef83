"""PhysX cannot run without an RTX card, but Isaac Lab's source for it is installed, and says what it would accept."""

import ast
import functools
import importlib
import importlib.util
import inspect
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import warp as wp
from isaaclab.sim.utils import resolve_matching_prims_from_source
from pxr import Usd, UsdPhysics

from vofa_sim2real.core import t1
from vofa_tasks.common.launch import resolve
from vofa_tasks.common.materials import PhysxShapes
from vofa_tasks.evaluation.batches import without_resets
from vofa_tasks.push import variants
from vofa_tasks.push.box import BoxState

CLASSES = {
    "assets.articulation.articulation": "Articulation",
    "assets.articulation.articulation_data": "ArticulationData",
    "assets.rigid_object.rigid_object": "RigidObject",
    "assets.rigid_object.rigid_object_data": "RigidObjectData",
    "sensors.contact_sensor.contact_sensor": "ContactSensor",
    "sensors.contact_sensor.contact_sensor_data": "ContactSensorData",
}


def class_node(path, name):
    return next(n for n in ast.parse(path.read_text()).body if isinstance(n, ast.ClassDef) and n.name == name)


def physx_members(module, name, bases):
    """By name, a method's signature or None. The source is parsed, as importing it needs Kit."""
    root = Path(importlib.util.find_spec("isaaclab_physx").origin).parent
    nodes = [class_node(Path(inspect.getfile(base)), base.__name__) for base in reversed(bases)]
    members = {}
    for node in (*nodes, class_node(root / f"{module.replace('.', '/')}.py", name)):
        for child in ast.walk(node):
            if isinstance(child, ast.Attribute) and isinstance(child.ctx, ast.Store):
                members.setdefault(child.attr, None)
        for child in node.body:
            if isinstance(child, ast.AnnAssign):
                members[child.target.id] = None
            elif isinstance(child, ast.FunctionDef):
                members[child.name] = None if child.decorator_list else child.args
    return members


@functools.cache
def signature(arguments):
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments.defaults = [ast.Constant(None) for _ in arguments.defaults]
    arguments.kw_defaults = [default and ast.Constant(None) for default in arguments.kw_defaults]
    return inspect.signature(eval(f"lambda {ast.unparse(arguments)}: None"))


@pytest.fixture
def as_physx(monkeypatch):
    """Shows the tasks' code only those members of Newton's classes that PhysX's have, with PhysX's signatures."""
    used = set()

    def restrict(newton, members):
        def get(self, name):
            value = object.__getattribute__(self, name)
            if "vofa_tasks" not in sys._getframe(1).f_code.co_filename or name.startswith("__"):
                return value
            if name not in members:
                raise AttributeError(f"PhysX's {newton.__name__} has no {name}")
            used.add(name)
            if members[name] is None:
                return value
            return lambda *args, **kwargs: (
                signature(members[name]).bind(self, *args, **kwargs) and value(*args, **kwargs)
            )

        monkeypatch.setattr(newton, "__getattribute__", get, raising=False)

    for module, name in CLASSES.items():
        newton = getattr(importlib.import_module(f"isaaclab_newton.{module}"), name)
        bases = [base for base in newton.__mro__ if base.__module__.startswith("isaaclab.")]
        restrict(newton, physx_members(module, name, bases))
    return used


def test_the_tasks_ask_nothing_of_assets_and_sensors_that_physx_lacks(make_env, episodes, as_physx):
    drawn = episodes(2, head_payload=0.3, clutter={}, shoves=[{"time": 0.02, "distance": 0.3}])
    for stage, options in (("controller", {}), ("teacher", {"episodes": drawn}), ("student", {"episodes": drawn})):
        with make_env(stage, 2, "env.all_collisions=true", endless=False, **options) as env:
            for _ in range(20):
                env.step(torch.zeros(2, env.action_manager.total_action_dim))
            # On mujoco_cpu the solver calls the motor model. Other backends come this way.
            env.drive._set_servo, env._physics_handles_decimation, env.drive._substep = None, False, 0
            env.drive.apply_actions()
    assert {
        "force_matrix_w",
        "net_forces_w",
        "set_coms_index",
        "actuators",
        "write_joint_state_to_sim_index",
    } <= as_physx


def test_box_contacts_are_named_by_their_filters_where_the_sensor_has_no_names():
    forces = torch.zeros(3, 1, 2, 3)
    forces[0, 0, 0, 0] = forces[1, 0, 1, 0] = 5.0
    filters = [f"/World/envs/env_[^/]+/Robot/{link}" for link in (t1.T1.trunk, t1.T1.hands[0])]
    data = SimpleNamespace(force_matrix_w=SimpleNamespace(torch=forces))
    sensor = SimpleNamespace(data=data, cfg=SimpleNamespace(filter_prim_paths_expr=filters))
    box = SimpleNamespace(_env=SimpleNamespace(scene={"box_contacts": sensor}, robot_spec=t1.T1), size=forces)
    hands, body = BoxState.touches.func(box)
    assert hands.tolist() == [False, True, False] and body.tolist() == [True, False, False]


@pytest.mark.parametrize("ids", [torch.tensor([2, 0], dtype=torch.int32), slice(None)])
def test_friction_reaches_the_chosen_shapes_of_the_chosen_environments(ids):
    written = []
    view = SimpleNamespace(
        get_material_properties=lambda: wp.zeros((3, 4, 3), device="cpu"),
        set_material_properties=lambda values, rows: written.extend([wp.to_torch(values), wp.to_torch(rows)]),
    )
    friction = torch.tensor([[0.3], [0.5], [0.7]])
    PhysxShapes(SimpleNamespace(root_view=view), [1, 3]).set_friction(ids, friction[ids])
    expected = torch.zeros(3, 4, 3)
    expected[ids, 1::2, :2] = friction[ids].unsqueeze(2)
    assert torch.equal(written[0], expected) and written[1].tolist() == torch.arange(3)[ids].tolist()


def test_physx_would_root_the_robot_at_the_trunk_and_find_a_body_for_each_sensor(make_env, episodes, monkeypatch):
    class Spawned(Exception):
        pass

    def inspect_stage(*_, **__):
        for name in ("Box", "Room"):
            # As PhysX's contact sensor looks for its bodies.
            ((prim, pattern),) = resolve_matching_prims_from_source(
                "/World/envs/env_[^/]+/Props",
                lambda prim, name=name: prim.GetName() == name and prim.HasAPI(UsdPhysics.RigidBodyAPI),
            )
            assert re.fullmatch(pattern, f"/World/envs/env_1/Props/{name}")
            assert "PhysxContactReportAPI" in prim.GetMetadata("apiSchemas").GetAddedOrExplicitItems()
        assert UsdPhysics.RigidBodyAPI(prim).GetKinematicEnabledAttr().Get()
        roots = [p for p in Usd.PrimRange(prim.GetStage().GetPseudoRoot()) if p.HasAPI(UsdPhysics.ArticulationRootAPI)]
        assert {root.GetName() for root in roots} == {t1.T1.trunk}
        raise Spawned

    monkeypatch.setattr("isaaclab.cloner.replicate_session.replicate", inspect_stage)
    monkeypatch.setattr("vofa_tasks.push.env_cfg.is_physx", lambda _: True)
    with pytest.raises(Spawned), make_env("teacher", 2, "env.all_collisions=true", episodes=episodes(2, clutter={})):
        pass


def test_physx_takes_the_training_scenes_as_variants_and_evaluates_apart():
    cfg, _ = resolve("VOFA-Teacher-v0", ["physics=isaacsim_physx", "env.pool_size=600"])
    pool, count = cfg.draw_pool()
    assert count == variants.MAX_VARIANTS and len({tuple(episode.box_size) for episode in pool}) > 50
    assert all((episode.box_size == pool[i % count].box_size).all() for i, episode in enumerate(pool))
    assert without_resets(cfg, 16, 0).scene.env_spacing > 0.0
