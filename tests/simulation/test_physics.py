import math
from dataclasses import replace

import numpy as np
import pytest
import torch

G = 9.81
FAR_BOX = {"position": [8.0, 0.0], "mass": [1, 12], "friction": [0.1, 1.0], "size": [[0.9, 1.3], [0.9, 1.3], 0.3]}


def stand(env, steps):
    env.drive.stand[:] = True
    for _ in range(steps):
        env.step(torch.zeros(env.num_envs, 13))


def test_a_box_slides_as_far_as_its_own_friction_allows_in_any_direction(make_env, episodes):
    with make_env("teacher", 8, "env.sim.dt=0.005", episodes=episodes(8, box=FAR_BOX)) as env:
        stand(env, 10)
        start, speed = env.box.pose_w[:, :2].clone(), 1.5
        angles = torch.arange(8) * math.pi / 4
        velocity = torch.zeros(8, 6)
        velocity[:, :2] = speed * torch.stack([angles.cos(), angles.sin()], 1)
        env.scene["box"].write_root_com_velocity_to_sim_index(root_velocity=velocity)
        stand(env, 90)
        slid = (env.box.pose_w[:, :2] - start).norm(dim=1)
        assert slid == pytest.approx(speed**2 / (2 * env.episodes["box_friction"] * G), rel=0.06)


def test_each_box_weighs_its_own_mass_and_needs_mu_m_g_to_move(make_env, episodes):
    with make_env("teacher", 8, episodes=episodes(8, box=FAR_BOX)) as env:
        stand(env, 15)
        weight = env.episodes["box_mass"] * G
        assert env.scene["box_contacts"].data.net_forces_w.torch[:, 0, 2] == pytest.approx(weight, rel=0.01)
        assert env.box.pose_w[:, 2] == pytest.approx(env.episodes["box_size"][:, 2] / 2, abs=0.002)
        for share, moves in ((0.85, False), (1.15, True)):
            start = env.box.pose_w[:, :2].clone()
            force = (share * env.episodes["box_friction"] * weight)[:, None, None] * torch.tensor([0.6, 0.8, 0.0])
            env.scene["box"].permanent_wrench_composer.set_forces_and_torques_index(forces=force, is_global=True)
            stand(env, 40)
            assert ((env.box.pose_w[:, :2] - start).norm(dim=1) > 0.02).tolist() == [moves] * 8


def test_an_off_centre_box_spins_about_its_centre_of_mass(make_env, episodes):
    box = {"position": [8.0, 0.0], "yaw": 0.0, "friction": 0.02, "centre_of_mass": [0.0, 0.25, 0.0]}
    with make_env("teacher", 1, episodes=episodes(box=box)) as env:
        env.scene["box"].write_root_com_velocity_to_sim_index(root_velocity=torch.tensor([[0.0] * 5 + [4.0]]))
        stand(env, 20)
        centre = env.box.pose_w[0, :2] + env.box.rot_w[0, :2, 1] * 0.25
        assert centre == pytest.approx([8.0, 0.25], abs=0.03)
        assert (env.box.pose_w[0, :2] - torch.tensor([8.0, 0.0])).norm() > 0.2


def test_contacts_name_the_part_of_the_robot_and_the_room_is_solid(make_env, episodes):
    (low,) = episodes(box={"size": [1.0, 1.0, 0.3], "position": [1.1, 0.0], "yaw": 0.0})
    (tall,) = episodes(
        box={"size": [1.0, 1.0, 0.8], "position": [1.1, 0.0], "yaw": 0.0, "friction": 0.3},
        obstacles=[{"position": [2.0, 0.0], "size": [0.2, 3.0, 1.0]}],
    )
    with make_env("teacher", 2, "env.all_collisions=true", episodes=[low, tall]) as env:
        first, walled = {}, torch.zeros(2, dtype=torch.bool)
        for _ in range(200):
            env.step(torch.tensor([[0.35] + [0.0] * 12] * 2))
            walled |= env.scene["room_contacts"].data.net_forces_w.torch.flatten(1).any(1)
            for part, touching in zip(("hands", "body"), env.box.touches, strict=True):
                for i in touching.nonzero()[:, 0].tolist():
                    first.setdefault(i, part)
        assert first == {0: "body", 1: "hands"}
        assert walled.tolist() == [False, True]
        assert env.box.pose_w[1, 0] - env.scene.env_origins[1, 0] < 1.45


def test_the_motors_are_late_and_no_stronger_than_each_episode_says(make_env, episodes):
    (plain,) = episodes(still=True, robot="t1")
    changes = [(0.0, 0.0), (1.0, 0.0), (1.0, 0.04)]
    drawn = [replace(plain, motor_strength=strength, command_delay_range=(late,) * 2) for strength, late in changes]
    with make_env("teacher", 3, "env.sim.dt=0.005", still=True, episodes=drawn) as env:
        shoulder, speeds = env.robot_spec.joint_ids("shoulder_pitch")[0], []
        targets = env.drive.targets.clone()
        targets[:, shoulder] -= 2.0
        env.drive.process_actions = lambda _: env.drive.send(targets)
        for _ in range(3):
            env.step(torch.zeros(3, 13))
            speeds.append(-env.robot.joint_vel[:, shoulder].clone())
            if len(speeds) == 1:
                on_curve = torch.tensor([18.0, 38.3]) * ((17.59 - speeds[0][:2]) / (17.59 - 7.85)).clamp(max=1.0)
                assert -env.robot.torque[:2, shoulder] == pytest.approx(on_curve, abs=0.01)
    assert speeds[0][1] / speeds[0][0] == pytest.approx(38.3 / 18.0, rel=0.1)
    assert speeds[1][2].abs() < 0.3 and speeds[2][2] / speeds[0][1] == pytest.approx(1.0, abs=0.15)


def trajectory(make_env, drawn, *overrides):
    """Half a second with random masses, gains and delays, a sliding box, a force, a velocity target and a reset."""
    exact = ["env.sim.dt=0.005", "env.sim.physics.solver_cfg.tolerance=1e-7"]
    with make_env("teacher", len(drawn), *exact, *overrides, episodes=drawn) as env:
        env.scene["box"].write_root_com_velocity_to_sim_index(root_velocity=torch.ones(len(drawn), 6) * 0.7)
        force = torch.tensor([-20.0, 5.0, 0.0]).repeat(len(drawn), 1, 1)
        env.scene["robot"].permanent_wrench_composer.set_forces_and_torques_index(forces=force, body_ids=[6])
        for step in range(25):
            if step == 20:
                env.scene["robot"].actuators.target_command.velocity.torch[:, 0] = 2.0
            if step == 15:
                env._reset_idx(torch.tensor([0], dtype=torch.int32))
            env.step(torch.full((len(drawn), 13), 0.3))
        weight = env.scene["box_contacts"].data.net_forces_w.torch[0, 0]
        return env.robot.joint_pos.clone(), env.box.pose_w[:, :3].clone(), weight.clone()


def test_mujoco_cpu_follows_newton_mjwarp_and_ignores_the_thread_count(make_env, episodes):
    drawn = episodes(6, robot="t1", box={**FAR_BOX, "centre_of_mass": [[-0.2, 0.2], [-0.2, 0.2], 0]})
    drawn = [replace(episode, command_delay_range=(0.01 * (i % 5),) * 2) for i, episode in enumerate(drawn)]
    ours = trajectory(make_env, drawn, "physics=mujoco_cpu")
    alone = trajectory(make_env, drawn, "physics=mujoco_cpu", "env.sim.physics.solver_cfg.threads=1")
    assert all(torch.equal(a, b) for a, b in zip(ours, alone, strict=True))
    stock = trajectory(make_env, drawn, "physics=newton_mjwarp")
    # A contact that closes one substep apart can part two worlds, so the median is what must agree.
    assert (ours[0] - stock[0]).abs().amax(1).median() < 2e-3
    assert (ours[1] - stock[1]).abs().amax(1).median() < 2e-3
    assert ours[2] == pytest.approx(stock[2], rel=0.02, abs=0.2)


@pytest.mark.parametrize("stage", ["controller", "student"])
def test_a_world_that_turns_nan_is_reset_and_counted_and_spares_the_others(make_env, stage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with make_env(stage, 3, endless=False) as env:
        action = torch.zeros(3, env.action_manager.total_action_dim)
        for fault in ("state", "action", "none"):
            if fault == "state":
                env.scene["robot"].data.joint_vel.torch[1, 12] = np.nan
            action[1, 0] = np.nan if fault == "action" else 0.0
            obs, reward, terminated, _, extras = env.step(action.clone())
            assert env.termination_manager.get_term("diverged").tolist() == [False, fault != "none", False]
            assert terminated.tolist() == [False, fault != "none", False]
            assert all(value.isfinite().all() for value in (*obs.values(), reward, extras["agent_rewards"]))
    assert not list(tmp_path.iterdir())
