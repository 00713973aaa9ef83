import math

import mujoco
import numpy as np
import pytest
import stand_ins
from stand_ins import KD, KP, POSE

from vofa_sim2real.core import t1
from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import draw
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.core.state import soles_and_centre_of_mass
from vofa_sim2real.sim.direct import run_episode
from vofa_sim2real.sim.referee import Referee
from vofa_sim2real.sim.world import World


def episode(**keys):
    return draw(Scenario(**keys), np.random.default_rng(0))


def standing(pose=POSE, **keys):
    drawn = episode(**keys)
    drawn.camera_position[:], drawn.camera_rpy[:] = t1.CAMERA_POSITION, 0.0
    world = World(drawn, pose, np.random.default_rng(0))
    world.drive(pose, KP, KD)
    return world


def test_the_model_is_the_t1_with_its_soles_on_the_floor():
    world = standing(np.zeros(23), head_payload=0.5)
    assert [world.model.actuator(index).name for index in range(23)] == list(t1.JOINT_NAMES)
    assert [world.model.joint(index + 1).name for index in range(23)] == list(t1.JOINT_NAMES)
    assert world.model.body(t1.TRUNK).subtreemass[0] == pytest.approx(31.74 + 0.5, abs=0.01)
    assert world.trunk.xpos[2] == pytest.approx(0.687, abs=0.001)


def test_the_bridges_kinematics_agree_with_mujoco():
    pose = np.random.default_rng(0).uniform(*np.array([joint.limits for joint in t1.JOINTS]).T)
    world = standing(pose)
    soles, centre = soles_and_centre_of_mass(pose)
    foot = world.data.body(t1.FEET[1])
    np.testing.assert_allclose(world.trunk.xpos + soles[1], foot.xpos + foot.xmat.reshape(3, 3) @ t1.SOLE, atol=1e-6)
    np.testing.assert_allclose(world.trunk.xpos + centre, world.trunk.subtree_com, atol=1e-6)


def test_motors_are_pd_up_to_their_effort():
    world = standing()
    world.drive(np.add(POSE, 0.01), 100.0, 2.0, dq=1.0, tau=0.5)
    mujoco.mj_forward(world.model, world.data)
    np.testing.assert_allclose(world.data.actuator_force, 1.0 + 2.0 + 0.5)
    world.drive(np.add(POSE, 1.0), 1000.0, 0.0)
    mujoco.mj_forward(world.model, world.data)
    np.testing.assert_allclose(world.data.actuator_force, [joint.effort for joint in t1.JOINTS])


def test_depth_is_along_the_optical_axis_with_left_on_the_left():
    wall = {"position": [2.05, 2], "size": [0.1, 4, 3]}
    world = standing(np.zeros(23), box={"position": [-3, 0]}, obstacles=[wall])
    sky = world.depth()[:18]
    np.testing.assert_allclose(sky[:, :32], 2 - 0.0625 - t1.CAMERA_POSITION[0], atol=1e-5)
    assert np.isposinf(sky[:, 36:]).all()


def test_depth_is_late_lossy_and_blind_up_close():
    world = standing(sensors={"depth_delay": 0.1, "min_depth": 1.9})
    world.expose()
    world.step(49)
    assert world.arrived_frame() is None
    world.step(1)
    assert np.isneginf(world.arrived_frame()[-1]).all()
    lossy = standing(sensors={"frame_loss": 0.5})
    assert 10 < sum((lossy.expose(), lossy.arrived_frame())[1] is None for _ in range(40)) < 30


@pytest.mark.parametrize("friction", [0.2, 0.6])
def test_a_shove_slides_the_box_its_distance_across_the_line_to_the_goal(friction):
    box = {"position": [2, 0], "friction": friction}
    world = standing(box=box, goals=[[4, 2]], shoves=[{"time": 0.1, "distance": 0.5}])
    referee = Referee(world)
    for _ in range(60):
        world.step(10)
        referee.step()
    left = np.array([-1, 1]) * math.sqrt(0.5) * np.sign(world.episode.shoves[0, 1])
    np.testing.assert_allclose(world.box.xpos[:2] - (2, 0), 0.5 * left, atol=0.04)
    assert not world.touched_box


def run(bundle, **keys):
    return run_episode(load_bundle(bundle), episode(**keys), np.random.default_rng(0))


def test_each_goal_takes_two_seconds_at_the_least(bundle):
    outcome = run(bundle, box={"position": [2, 0]}, goals=[[2.2, 0], [2, 0.2]])
    assert (outcome.result, outcome.time) == ("success", pytest.approx(4.0))


@pytest.mark.parametrize(("box", "result"), [([-3, 0], "fall_before_contact"), ([0.8, 0], "fall_after_contact")])
def test_a_fall_is_told_apart_by_contact(tmp_path, box, result):
    weak_ankles = [1.0 if "Ankle" in name else gain for name, gain in zip(t1.JOINT_NAMES, KP, strict=True)]
    bundle = stand_ins.write(tmp_path / "weak", kp=weak_ankles)
    outcome = run(bundle, box={"position": box, "yaw": 0, "friction": 0.05, "mass": 1})
    assert (outcome.result, outcome.cause) == (result, "fall")


def test_touching_an_obstacle_fails(bundle):
    walls = [{"position": [2, side], "size": [2, 0.1, 1]} for side in (-0.8, 0.8)]
    shoves = [{"time": 0, "distance": 1}]
    outcome = run(bundle, box={"position": [2, 0], "yaw": 0}, goals=[[5, 0]], obstacles=walls, shoves=shoves)
    assert (outcome.result, outcome.cause) == ("other", "hit obstacle")


def test_with_odometry_the_policy_gets_the_goal_that_the_robot_believes_in(tmp_path):
    keys = {"box": {"position": [2, 0]}, "goals": [[2, 0]], "sensors": {"goal_source": "odometry"}}
    bundle = load_bundle(stand_ins.write(tmp_path / "bundle", speed=0.5))
    run_episode(bundle, episode(**keys), np.random.default_rng(0))
    np.testing.assert_allclose(bundle.policy.goal, [1, 0], atol=0.03)
    with pytest.raises(UserError, match=r"no odometry\.pt"):
        run(stand_ins.write(tmp_path / "bundle", speed=None), **keys)
