import math

import mujoco
import numpy as np
import pytest
import stand_ins
from stand_ins import KD, KP, POSE

from vofa_sim2real.core import judge, t1
from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import draw
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.core.state import soles_and_centre_of_mass
from vofa_sim2real.sim.direct import run_episode
from vofa_sim2real.sim.referee import Referee
from vofa_sim2real.sim.world import World


def episode(**keys):
    """On the ideal robot, whose sensors have no offsets or faults, unless the keys say otherwise."""
    return draw(Scenario(**keys), np.random.default_rng(0), t1.T1_IDEAL)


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
    world = standing(pose, robot="t1")
    world.model.body(t1.TRUNK).ipos -= world.episode.trunk_com
    mujoco.mj_forward(world.model, world.data)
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
    np.testing.assert_allclose(world.data.actuator_force, [joint.effort for joint in t1.T1_IDEAL.joints])


@pytest.mark.parametrize(
    ("strength", "share_of_drop"), [("weak", 0.0), ("strong", 0.0), ("strong", 0.5), ("weak", 1.1)]
)
def test_the_vendors_motors_lose_torque_with_speed(strength, share_of_drop):
    world, motors = standing(robot="t1", motors={"strength": strength}), [joint.motor for joint in t1.JOINTS]
    world.data.qvel[6:29] = [m.corner_speed + share_of_drop * max(m.top_speed - m.corner_speed, 1e-3) for m in motors]
    world.drive(POSE, 0.0, 0.0, tau=1000.0)
    world.step()
    ceiling = [joint.effort if strength == "weak" else joint.motor.peak_torque for joint in t1.JOINTS]
    has_drop = np.array([m.top_speed > m.corner_speed for m in motors])
    expected = np.multiply(ceiling, max(1.0 - share_of_drop, 0.0))
    assert has_drop.sum() > 12
    np.testing.assert_allclose(world.torque[has_drop], expected[has_drop], atol=1e-6)


@pytest.mark.parametrize(("share", "turns"), [(0.0, True), (1.0, False)])
def test_joint_friction_holds_a_small_torque(share, turns):
    world = standing(robot="t1", motors={"friction": share})
    free = np.arange(23) == stand_ins.HEAD_YAW
    world.drive(POSE, KP * ~free, KD * ~free, tau=free * t1.JOINTS[0].motor.friction / 2)
    world.step(150)
    assert (abs(world.data.qpos[7] - POSE[0]) > 0.05) == turns


@pytest.mark.parametrize("delay", [0.0, 0.014, 0.04])
def test_commands_arrive_after_their_delay_and_in_order(delay):
    world, torques = standing(sensors={"command_delay": delay}), []
    for command in range(1, 5):
        world.send(POSE, 0.0, 0.0, tau=command)
        for _ in range(10):
            world.step()
            torques.append(world.torque[0])
    late = round(delay / 0.002)
    assert torques[late:] == np.repeat([1, 2, 3, 4], 10)[: 40 - late].tolist() and 1 not in torques[:late]


@pytest.mark.parametrize(("robot", "changes"), [("t1", range(20, 45)), ("t1_ideal", [0])])
def test_the_vendors_delay_changes_within_an_episode(robot, changes):
    world, delays = standing(robot=robot), []
    for world.data.time in np.arange(0.0, 60.0, 0.02):
        delays.append(world.command_delay)
    assert np.count_nonzero(np.diff(delays)) in changes and 0.0 <= min(delays) <= max(delays) <= 0.04


def test_the_sensors_carry_their_offsets_and_the_motors_follow_the_encoders():
    drawn = episode(sensors={"imu_tilt": 0.1, "encoder_offset": 0.05, "yaw_drift": 0.05})
    world = World(drawn, POSE, np.random.default_rng(0), imu_yaw=2.0)
    world.data.time = 10.0
    states = [world.sense() for _ in range(400)]
    rpy, joint_pos = (np.mean([getattr(state, name) for state in states], axis=0) for name in ("rpy", "joint_pos"))
    np.testing.assert_allclose(rpy, [*drawn.imu_tilt, 2.0 + 10.0 * drawn.yaw_drift], atol=0.002)
    np.testing.assert_allclose(joint_pos, POSE + drawn.encoder_offset, atol=0.002)
    world.drive(POSE, KP, KD)
    world.step(200)
    assert abs(drawn.encoder_offset[0]) > 0.005 and world.joint_pos[0] == pytest.approx(POSE[0], abs=0.001)


def test_the_imu_feels_a_slope_down_which_a_slippery_box_slides():
    world = standing(floor={"slope": 0.1}, box={"friction": 0.05, "position": [5, 0]})
    felt = np.mean([world.sense().gravity for _ in range(400)], axis=0)
    np.testing.assert_allclose(felt, world.episode.gravity / 9.81, atol=0.002)
    world.step(500)
    downhill = world.episode.gravity[:2] / (9.81 * math.sin(0.1))
    slid = 9.81 * (math.sin(0.1) - 0.05 * math.cos(0.1)) / 2
    np.testing.assert_allclose(world.box.xpos[:2] - (5, 0), slid * downhill, atol=0.03)


@pytest.mark.parametrize(("grip", "slips"), [(0.05, True), (0.5, False)])
def test_grip_is_the_feets_friction(grip, slips):
    world = standing(floor={"grip": grip})
    world.data.body(t1.FEET[0]).xfrc_applied[1] = world.data.body(t1.FEET[1]).xfrc_applied[1] = 25.0
    world.step(300)
    assert (world.pose.y > 0.05) == slips


def test_feet_sink_into_a_soft_floor():
    worlds = [standing(floor={"softness": softness}) for softness in (0, 1)]
    for world in worlds:
        world.step(250)
    hard, soft = (world.data.body(t1.FEET[0]).xpos[2] for world in worlds)
    assert 0.003 < hard - soft < 0.03


def test_feet_stand_on_a_step_which_boxes_slide_over():
    drawn = episode(floor={"steps": 0.03})
    assert judge.point_gap(np.zeros(2), drawn.floor_steps).min() > 0.3
    drawn.floor_steps[0] = (0, 0, 0, 10, 10, 0.03)
    world = World(drawn, POSE, np.random.default_rng(0))
    world.drive(POSE, KP, KD)
    height = world.data.body(t1.FEET[0]).xpos[2]
    world.data.qpos[2] += 0.03
    world.step(200)
    assert world.data.body(t1.FEET[0]).xpos[2] == pytest.approx(height + 0.03, abs=0.004)
    assert world.box.xpos[2] == pytest.approx(0.35, abs=0.002) and not world.touches


@pytest.mark.parametrize("seed", range(4))
def test_the_camera_sees_what_mujocos_own_rays_do(seed):
    rng = np.random.default_rng(seed)
    keys = {"clutter": {"clearance": 0.5}, "floor": {"steps": 0.05}, "people": [{"path": [[1.0, 0.5 * seed - 0.7]]}]}
    pose = np.add(POSE, rng.normal(0.0, 0.2, 23))
    pose[[1, 2, 6]] = 0.2 * seed, -1.6, -1.4
    world = World(draw(Scenario(robot="t1_ideal", sensors={"min_depth": 0}, **keys), rng), pose, rng)
    snapshot, (fx, fy) = world.snapshot(), world.lens.focal_lengths(64, 36)
    expected, head = np.empty((36, 64)), world.model.body(t1.HEAD).id
    for row, column in np.ndindex(expected.shape):
        ray = snapshot.rotation @ (1.0, (31.5 - column) / fx, (17.5 - row) / fy)
        expected[row, column] = mujoco.mj_ray(world.model, world.data, snapshot.eye, ray, None, True, head, None)
    expected[(expected < 0.0) | (expected > 20.0)] = np.inf
    assert expected.min() < 0.5, "the arms are not in view"
    np.testing.assert_allclose(world.depth(), expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("fault", "valid_share", "scale"),
    [("covered", 0.11, 1), ("sparse", 0.1, 1), ("one_pixel", 1 / (64 * 36), 1), ("millimetres", 1, 1000)],
)
def test_the_camera_fails_at_its_time(fault, valid_share, scale):
    wall = {"position": [3, 0], "size": [0.1, 20, 9]}
    world = standing(obstacles=[wall], sensors={"depth_fault": fault, "depth_fault_time": 1})
    world.start()
    before = world.depth()
    world.data.time = 1.0
    after = world.depth()
    valid = np.isfinite(after)
    assert np.isfinite(before).all() and valid.mean() == pytest.approx(valid_share, rel=0.2)
    np.testing.assert_allclose(after[valid], scale * before[valid], rtol=1e-5)


def walk(person, seconds):
    """A person's place after each tenth of a second."""
    world, places = standing(box={"position": [-3, 0]}, people=[{"speed": 1, **person}]), []
    world.start()
    for world.data.time in np.arange(0.0, seconds, 0.1):
        world.move_people(0.1)
        places.append(world.data.mocap_pos[0, :2].copy())
    return np.array(places)


def test_a_person_sets_off_pauses_and_stays_at_the_end():
    person = {"path": [[2, 2], [2, 0], [2, -2]], "start": 1, "pause": 2}
    assert walk(person, 10)[[5, 20, 40, 60, 99], 1] == pytest.approx([2, 0.9, 0, -1.1, -2], abs=0.11)
    assert (walk({**person, "within": 1.9}, 10) == (2, 2)).all()


def test_a_person_whose_way_is_blocked_keeps_clear_and_goes_back():
    places = walk({"path": [[2, 0], [-1, 0]]}, 8)
    assert 0.8 < places[:, 0].min() < 0.95 and places[-1] == pytest.approx((2, 0))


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
    assert not referee.touched_box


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


def test_a_long_box_may_stand_beside_a_rail_that_the_disc_round_it_reaches(bundle):
    box, rail = (
        {"size": [1.3, 0.8, 0.7], "position": [2, 0], "yaw": 0},
        {"position": [2, 0.75], "size": [0.3, 0.1, 0.1]},
    )
    assert run(bundle, box=box, goals=[[2, 0]], obstacles=[rail]).cause == "arrived"


def test_with_odometry_the_policy_gets_the_goal_that_the_robot_believes_in(tmp_path):
    keys = {"box": {"position": [2, 0]}, "goals": [[2, 0]], "sensors": {"goal_source": "odometry"}}
    bundle = load_bundle(stand_ins.write(tmp_path / "bundle", speed=0.5))
    run_episode(bundle, episode(**keys), np.random.default_rng(0))
    np.testing.assert_allclose(bundle.policy.box() - 1.0, [1, 0], atol=0.03)
    with pytest.raises(UserError, match=r"no odometry\.pt"):
        run(stand_ins.write(tmp_path / "bundle", speed=None), **keys)
