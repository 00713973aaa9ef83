"""PhysX's way of giving environments their boxes and rooms, run on MuJoCo."""

import math

import pytest
import torch

VARIANTS = "env.spawn_variants=true"
SCENES = """
name: sizes
box: {size: [[0.6, 1.2], [0.6, 1.2], [0.4, 0.9]], position: [4, 0]}
---
name: fixed
box: {size: [0.8, 0.8, 0.5], position: [4, 0]}
clutter: {}
"""


def stand(env, steps):
    env.drive.stand[:] = True
    for _ in range(steps):
        env.step(torch.zeros(env.num_envs, 13))


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "scenes.yaml").write_text(SCENES)
    return f"env.scenario={tmp_path / 'scenes.yaml'}"


def test_an_environment_keeps_its_boxs_size_and_draws_the_rest_anew(make_env, scenario, monkeypatch):
    monkeypatch.setattr("vofa_tasks.push.variants.MAX_VARIANTS", 3)
    with make_env("teacher", 5, VARIANTS, scenario, "env.pool_size=100") as env:
        size, mass = env.episodes["box_size"].clone(), env.episodes["box_mass"].clone()
        assert len(size.unique(dim=0)) == 3 and torch.equal(size[3:], size[:2])
        env.reset()
        stand(env, 10)
        assert torch.equal(env.episodes["box_size"], size) and (env.episodes["box_mass"] != mass).sum() >= 4
        assert env.box.pose_w[:, 2] == pytest.approx(size[:, 2] / 2, abs=0.002)
        weight = env.scene["box_contacts"].data.net_forces_w.torch[:, 0, 2]
        assert weight == pytest.approx(env.episodes["box_mass"] * 9.81, rel=0.02)


def test_solid_rooms_that_differ_tie_each_environment_to_one_episode(make_env, scenario):
    with make_env("teacher", 4, VARIANTS, scenario, "env.pool_size=100", "env.all_collisions=true") as env:
        before = env.episodes["obstacles"].clone(), env.episodes["goals"].clone()
        env.reset()
        assert torch.equal(env.episodes["obstacles"], before[0]) and torch.equal(env.episodes["goals"], before[1])
        assert not torch.equal(before[0][1], before[0][3])


def test_spawned_obstacles_stop_a_box_where_resized_ones_do(make_env, episodes):
    box = {"position": [4.0, 0.0], "yaw": 0.0, "friction": 0.05, "mass": 1}
    walls = [[], [{"position": [4.55, 0.0], "size": [0.2, 3.0, 1.0]}]]
    walls.append([{"position": [4.48, 0.0], "size": [3.0, 0.2, 1.0], "yaw": math.pi / 2}] * 2)
    drawn = [
        episodes(box={**box, "size": [length, 0.8, 0.5]}, obstacles=obstacles)[0]
        for length, obstacles in zip((1.0, 0.8, 0.6), walls, strict=True)
    ]

    def slide(*overrides):
        with make_env("teacher", 3, "env.all_collisions=true", *overrides, episodes=drawn) as env:
            force = torch.tensor([[[1.5, 0.0, 0.0]]] * 3)
            env.scene["box"].permanent_wrench_composer.set_forces_and_torques_index(forces=force, is_global=True)
            stand(env, 40)
            return env.box.hit_obstacle.tolist(), env.box.pose_w[:, 0] - env.scene.env_origins[:, 0]

    hit, reached = slide(VARIANTS)
    assert hit == [False, True, True] and reached[1:] == pytest.approx([4.05, 4.08], abs=0.005)
    assert reached == pytest.approx(slide()[1], abs=0.002)
