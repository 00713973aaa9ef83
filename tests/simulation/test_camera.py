from dataclasses import replace

import numpy as np
import pytest
import torch

from vofa_sim2real.core import t1
from vofa_tasks.student.camera import stock_camera_cfg

CLEAN = "presets=no_depth_noise"


def nominal(drawn, **changes):
    return [replace(e, camera_position=np.array(t1.CAMERA_POSITION), camera_rpy=np.zeros(3), **changes) for e in drawn]


def perfect_depth(env):
    camera = env.scene["head_camera"]
    return camera.render(camera.poses())[0]


def steps(env, count, **command):
    action = torch.zeros(env.num_envs, 13)
    for name, value in command.items():
        action[:, {"forward": 0, "yaw": 3, "pitch": 4, "arms": slice(5, None, 4)}[name]] = value
    for _ in range(count):
        obs, *_ = env.step(action)
    return obs


def test_it_matches_isaac_labs_camera_with_box_room_and_arms_in_view(make_env, episodes):
    drawn = episodes(4, clutter={}, box={"size": [[0.7, 1.3], [0.7, 1.3], [0.6, 1.0]]})
    drawn = nominal(drawn, camera_fov=(t1.CAMERA_HORIZONTAL_FOV,) * 2)

    def add_stock(cfg):
        cfg.scene.camera = stock_camera_cfg(32)

    with make_env("student", 4, "env.all_collisions=true", change=add_stock, episodes=drawn) as env:
        steps(env, 40, pitch=0.6, arms=-1.0, yaw=0.1)
        ours = perfect_depth(env).clamp(max=4.0)
        stock = env.scene["camera"].data.output["distance_to_image_plane"].torch[..., 0]
        stock = torch.where(stock > 0, stock, 4.0).clamp(max=4.0)
    assert ((ours - stock).abs() < 0.005).float().mean() > 0.99
    assert ((ours < 0.45).sum((1, 2)) > 5).all()


def test_the_image_follows_the_head(make_env, episodes):
    drawn = nominal(episodes(still=True, box={"position": [2.0, 0.0], "yaw": 0.0, "size": [0.4, 0.4, 1.5]}))
    with make_env("student", 1, CLEAN, episodes=drawn) as env:
        env.drive.stand[:] = True
        columns = []
        for yaw in (-0.5, 0.0, 0.5):
            above_horizon = steps(env, 40, yaw=yaw, pitch=-0.6)["depth"][0, -1, 12]
            columns.append(above_horizon.nonzero().float().mean().item())
    assert columns[0] < 12 < columns[1] < 20 < columns[2]


def test_the_first_frame_after_a_reset_shows_the_new_scene(make_env, tmp_path):
    (tmp_path / "late.yaml").write_text("sensors: {stereo_faults: 0, min_depth: 0, depth_delay: 0.2}")
    with make_env("student", 6, CLEAN, f"env.scenario={tmp_path / 'late.yaml'}", endless=False) as env:
        steps(env, 19)
        before = env.episodes["box_position"].clone()
        env.goal.age[2] = 10_000
        frames = steps(env, 1)["depth"][2]
        assert (env.episodes["box_position"] != before).any(1).tolist() == [i == 2 for i in range(6)]
        assert env.box.pos_h[2] == pytest.approx(env.episodes["box_position"][2], abs=1e-4)
        assert torch.allclose(frames[-1], env.io.preprocess(perfect_depth(env))[2], atol=1e-5)
        assert not frames[:2].any() and frames[2].any()
        steps(env, 3)
        assert env.reset()[0]["depth"][:, -1].flatten(1).any(1).all()


def test_frames_come_late_get_lost_and_miss_what_is_near_as_the_episode_says(make_env, episodes):
    (plain,) = nominal(episodes(still=True))
    drawn = [plain, replace(plain, depth_delay=0.2), replace(plain, frame_loss=1.0), replace(plain, min_depth=2.0)]
    with make_env("student", 4, CLEAN, still=True, episodes=drawn) as env:
        first = env.io.frames[:, -1].clone()
        frames = steps(env, 30, yaw=0.8)["depth"]
    assert (frames[1, -1] - frames[0, -2]).abs().mean() < 0.002 < (frames[0, -1] - frames[0, -2]).abs().mean()
    assert torch.equal(frames[2, -1], first[2])
    assert frames[3].max() <= env.io.preprocess(torch.full((1, 1, 1), 2.0)).max() < frames[0].max()


def test_a_glossy_floor_returns_next_to_nothing_and_a_d455_sees_only_the_middle(make_env, episodes):
    cameras = [{"floor": {"glossy": 1}}, {"sensors": {"camera_model": "d455", "stereo_faults": 0}}, {}]
    drawn = nominal([episodes(still=True, **keys)[0] for keys in cameras])
    with make_env("student", 3, CLEAN, episodes=drawn) as env:
        camera = env.scene["head_camera"]
        seen, floor = camera.data.depth.isfinite(), camera.render(camera.poses())[1] == 0
    assert seen[0][floor[0]].float().mean() < 0.05 and seen[0][~floor[0]].sum() > 10
    assert not seen[1, :, :3].any() and not seen[1, -2:].any() and seen[1, 20:28, 8:24].all()
    assert seen[2, 20:28, :3].all()


def test_a_users_noise_and_clip_settings_reach_the_students_inputs_but_not_its_memory(make_env):
    def clip(cfg):
        cfg.observations.depth.frames.clip, cfg.observations.policy.history.scale = (0.0, 0.25), 0.0

    with make_env("student", 2, change=clip) as env:
        obs = steps(env, 3)
        assert obs["depth"].max() == 0.25 < env.io.frames.max()
        assert not obs["policy"].any() and env.io.history.any()
