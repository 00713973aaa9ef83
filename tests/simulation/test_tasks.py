from dataclasses import replace
from functools import reduce
from operator import getitem

import pytest
import torch

from vofa_sim2real.core import t1
from vofa_sim2real.core.errors import UserError
from vofa_tasks.common.launch import resolve
from vofa_tasks.evaluation.policies import load_policy
from vofa_tasks.evaluation.walking import command_by_hand
from vofa_tasks.falcon.mdp.forces import arm_load
from vofa_tasks.learning import mirror
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.push.mdp.rewards import reach_score


def test_the_robot_has_the_vendors_mass_limits_and_order(make_env):
    with make_env("controller", 1, still=True) as env:
        robot = env.scene["robot"]
        assert tuple(robot.joint_names) == t1.JOINT_NAMES
        assert robot.data.body_mass.torch.sum() == pytest.approx(31.74, abs=0.01)
        limits = torch.tensor([joint.limits for joint in t1.JOINTS])
        assert torch.allclose(robot.data.joint_pos_limits.torch[0], limits, atol=1e-4)
        assert env.robot.sole_pos_w[0, :, 2].abs().max() < 0.03


def test_each_agent_gets_its_own_rewards_and_forces_stay_within_the_arms_strength(make_env):
    with make_env("controller", 32, "env.commands.hand_force.level=1.0", shipped=True) as env:
        act, obs, largest, loads = load_policy("controller").actor(), env.obs_buf, 0.0, []
        for _ in range(150):
            obs, reward, _, _, extras = env.step(act(obs))
            force = env.command_manager.get_term("hand_force").force_h
            largest = max(largest, -force[:, :, 0].sum(1).min())
            forces_w = force @ env.robot.heading_w.mT
            loads.append(arm_load(env, forces_w))
        terms = dict(zip(env.reward_manager.active_terms, env.reward_manager._step_reward.T, strict=True))
    upper = sum(value for name, value in terms.items() if "upper" in name) * t1.CONTROL_DT
    assert torch.allclose(extras["agent_rewards"], torch.stack([upper, reward - upper], 1), atol=1e-6)
    assert largest > 70.0
    assert torch.stack(loads).quantile(0.99) < 1.0


def test_a_resisting_force_meets_a_robot_that_advances_and_lets_go_of_one_that_retreats(make_env):
    with make_env("controller", 2, still=True, change=command_by_hand, shipped=True) as env:
        velocity, pose, force = map(env.command_manager.get_term, ("velocity", "upper_pose", "hand_force"))
        velocity.value[:], pose.value[:] = torch.tensor([[0.3, 0, 0, 0], [-0.3, 0, 0, 0]]), env.drive.io.push_pose
        force.value[:] = torch.tensor([-25.0, 0, 0, -25.0, 0, 0, 0.3, 1.0])
        act, obs = load_policy("controller").actor(), env.obs_buf
        for _ in range(150):
            obs, *_ = env.step(act(obs))
        assert force.push.tolist() == pytest.approx([50.0, 0.0], abs=2.0)


def test_a_learner_that_decides_less_often_sees_the_same_and_is_paid_nearly_the_same(make_env, episodes):
    runs = []
    for period in (1, 5):
        with make_env("teacher", 4, still=True, episodes=episodes(4)) as env:
            env.decision_period = period
            steps = [env.step(torch.full((4, 13), 0.2)) for _ in range(60)]
            runs.append((steps[-1][0]["critic"], env.reward_manager._episode_sum_buf.clone()))
    assert torch.equal(runs[0][0], runs[1][0])
    assert torch.allclose(runs[0][1], runs[1][1], rtol=0.15, atol=0.01) and runs[0][1].abs().max() > 0.5


def test_a_mirrored_scene_gives_mirrored_observations(make_env, episodes):
    (left,) = episodes(
        still=True, box={"position": [1.1, 0.3], "size": [0.8, 1.1, 0.7], "centre_of_mass": [0.1, 0.2, 0.0]}
    )
    flip = torch.tensor([1.0, -1.0, 1.0])
    right = replace(left, goals=left.goals * [1, -1], boxes=(replace(left.boxes[0], com=left.box_com * [1, -1, 1]),))
    with make_env("teacher", 2, still=True, episodes=[left, right]) as env:
        command = torch.linspace(-0.5, 0.6, 13)
        for _ in range(12):
            env.step(torch.stack([command, mirror.reflect(command, env.drive.mirror)]))
        for asset in (env.scene["robot"], env.scene["box"]):
            pose, velocity = asset.data.root_link_pose_w.torch.clone(), asset.data.root_com_vel_w.torch.clone()
            pose[1, :3] = (pose[0, :3] - env.scene.env_origins[0]) * flip + env.scene.env_origins[1]
            pose[1, 3:6], pose[1, 6] = pose[0, 3:6] * -flip, pose[0, 6]
            velocity[0] += 0.2
            velocity[1] = velocity[0] * torch.cat([flip, -flip])
            asset.write_root_link_pose_to_sim_index(root_pose=pose)
            asset.write_root_com_velocity_to_sim_index(root_velocity=velocity)
        joints = torch.stack([env.robot.joint_pos[0], mirror.reflect(env.robot.joint_pos[0], mirror.joints(t1.T1))])
        env.scene["robot"].write_joint_state_to_sim_index(position=joints, velocity=torch.zeros_like(joints))
        env._robot = None
        env.observation_manager.reset()
        env.common_step_counter += 1
        obs = env.observation_manager.compute()
        for group in ("policy", "critic"):
            assert mirror.reflect(obs[group][0], env.mirror(group)) == pytest.approx(obs[group][1], abs=0.01)
        assert mirror.reflect(obs["guide"][0], env.drive.mirror) == pytest.approx(obs["guide"][1], abs=0.01)


def test_goals_follow_one_another_after_two_seconds_each_and_a_shove_comes_on_time(make_env, episodes):
    keys = {"box": {"position": [3.0, 0.0]}, "goals": [[3.2, 0.0], [3.0, 0.2], [6.0, 0.0]]}
    drawn = episodes(**keys, shoves=[{"time": 4.4, "distance": 0.5}])
    with make_env("teacher", 1, episodes=drawn) as env:
        env.drive.stand[:] = True
        arrivals = []
        for step in range(1, 281):
            env.step(torch.zeros(1, 13))
            arrivals += [step] * int(env.goal.arriving)
            if step == 219:
                assert env.box.pose_w[0, :2] == pytest.approx([3.0, 0.0], abs=0.01)
        assert arrivals == [100, 200]
        assert not env.goal.finished and env.goal.pos_w[0].tolist() == [6.0, 0.0]
        assert env.box.pose_w[0, 1].abs() == pytest.approx(0.5, abs=0.08)


def test_the_goals_marker_is_drawn_where_the_goal_is(make_env, episodes):
    with make_env("teacher", 1, "env.commands.goal.debug_vis=true", episodes=episodes(goals=[[3.0, 1.0]])) as env:
        drawn = []
        env.goal.marker.visualize = lambda translations, **_: drawn.append(translations.tolist())
        env.sim.vis_marker_registry.dispatch_callbacks()
        assert drawn == [[[3.0, 1.0, 0.0]]]


def test_phases_scale_a_users_settings_and_end_on_them(make_env):
    overrides = "env.rewards.standing.weight=8", "env.commands.velocity.stand_share=0.4", "env.rewards.leaning=null"
    with make_env("controller", 1, *overrides, endless=False) as env:
        seen = []
        for env.recipe_position in (0.0, 0.4, 0.9):
            env.reset()
            share = env.command_manager.get_term("velocity").cfg.stand_share
            seen += [env.reward_manager.get_term_cfg("standing").weight, share]
        assert seen == pytest.approx([0.0, 0.176, 4.8, 0.176, 8.0, 0.4])


@pytest.mark.parametrize("stage", ["controller", "teacher"])
def test_every_phase_has_a_factor_for_a_setting_that_exists(stage):
    cfg, _ = resolve(STAGES[stage].task)
    params = cfg.curriculum.phases.params
    for setting, factors in params["factors"].items():
        value = reduce(getitem, setting.split("."), cfg.to_dict())
        assert value != 0.0 and len(factors) == len(params["ends"])


def test_the_controllers_task_runs_on_a_robot_with_a_fixed_waist(make_env, tmp_path):
    (tmp_path / "robot.json").write_text(t1.T1.with_fixed_joint("Waist").to_json())
    with make_env("controller", 4, f"env.robot={tmp_path / 'robot.json'}", still=True) as env:
        for _ in range(25):
            obs, reward, *_ = env.step(torch.zeros(4, 22))
        assert "Waist" not in env.scene["robot"].joint_names and env.robot.joint_pos.shape == (4, 22)
        assert env.robot.joint_vel.abs().max() < 10.0
        assert env.robot.pos_w[:, 2].min() > 0.5 and reward.isfinite().all()
        assert all(len(env.mirror(group)) == values.shape[1] for group, values in obs.items())


@pytest.mark.parametrize(("wall_y", "touches"), [(0.65, False), (0.59, True)])
def test_training_judges_a_touch_by_the_boxs_real_outline(make_env, episodes, wall_y, touches):
    (clear,) = episodes(box={"position": [2, 0], "yaw": 0}, obstacles=[{"position": [2, 0.9], "size": [1, 0.2, 1]}])
    walled = replace(clear, obstacles=clear.obstacles - [0, 0.9 - wall_y, 0, 0, 0, 0])
    with make_env("teacher", 1, episodes=[walled]) as env:
        assert env.box.obstacle_gap.item() == pytest.approx(wall_y - 0.6, abs=1e-3)
        assert env.box.hit_obstacle.item() == touches


def test_a_goal_counts_only_at_its_yaw_and_within_its_tolerance_and_other_boxes_are_obstacles(make_env, episodes):
    boxes = [{"position": [3, 0], "yaw": 0, "size": [1.2, 0.8, 0.7]}, {"position": [3, 1.5], "yaw": 0}]
    goals = [{"yaw": 3.1}, {"yaw": 1.57}, {"tolerance": {"position": 0.1}}]
    drawn = [episodes(boxes=boxes, goals=[{"position": [3.15, 0], **goal}])[0] for goal in goals]
    with make_env("teacher", 3, episodes=drawn) as env:
        env.step(torch.zeros(3, 13))
        assert env.goal.held.tolist() == [1, 0, 0]
        assert env.box.obstacle_gap == pytest.approx([0.6] * 3, abs=0.01)


def test_a_users_actuators_are_refused_and_not_dropped(make_env):
    def stiffen(cfg):
        cfg.scene.robot.actuators["motors"].stiffness = 500.0

    with pytest.raises(UserError, match="actuators"), make_env("controller", 1, change=stiffen):
        pass


@pytest.mark.parametrize("task", ["VOFA-Teacher-v0", "VOFA-Student-v0"])
def test_the_scenario_can_be_overridden_by_name(task):
    assert resolve(task, ["env.scenario=paper"])[0].scenario == resolve(task, ["presets=plain_scene"])[0].scenario


def test_one_hand_on_the_box_earns_little():
    assert reach_score(torch.tensor([[0.0, 1.0]]), 0.09) < 0.01
    assert reach_score(torch.zeros(1, 2), 0.09) == pytest.approx(1.0)
