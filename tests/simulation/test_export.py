import math

import numpy as np
import pytest
import torch

from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.sim.direct import run_episode
from vofa_tasks.evaluation.policies import load_policy
from vofa_tasks.learning import networks


def test_the_export_repeats_the_training_environment_over_200_steps_and_a_reset(make_env, episodes, shipped_bundle):
    policy, odometry = (torch.jit.load(shipped_bundle / name) for name in ("policy.pt", "odometry.pt"))
    student = load_policy("student")
    act, odometer = student.actor(), networks.odometer(student.checkpoint)
    drawn = episodes(sensors={"min_depth": 0.3})
    with make_env("student", 1, "presets=no_depth_noise", shipped=True, episodes=drawn) as env:
        for length in (203, 40):
            obs, _ = env.reset()
            policy.reset()
            odometry.reset()
            for step in range(length):
                readings = env.robot.sensed[0].split([3, 3, 23, 23])
                # The same view at another resolution. Frames that come between the policy's own ticks are overtaken.
                frame = env.scene["head_camera"].data.depth[0].repeat_interleave(3, 0).repeat_interleave(5, 1)
                frame = frame if step % 10 == 0 else torch.ones(9, 9) if step % 3 == 0 else None
                targets = policy(*readings, env.sensed_goal[0], frame)
                assert odometry(*readings) == pytest.approx(odometer(obs["policy"])[0], abs=1e-4)
                obs, *_ = env.step(act(obs))
                assert (targets - env.drive.targets[0]).abs().max() < 1e-4
                assert policy.box() == pytest.approx(act.box[0], abs=1e-4)


def test_the_bundle_pushes_boxes_in_plain_mujoco(shipped_bundle, episodes):
    bundle = load_bundle(shipped_bundle)
    outcomes = [run_episode(bundle, episode, np.random.default_rng(0)).result for episode in episodes(10)]
    assert outcomes.count("success") >= 9


@pytest.mark.parametrize(("distance", "backs_off"), [(1.1, True), (2.5, False)])
def test_hold_backs_off_once_from_a_box_within_reach(shipped_bundle, distance, backs_off):
    policy = torch.jit.load(shipped_bundle / "policy.pt")
    body, speeds = (torch.zeros(3), torch.tensor([0.0, 0.0, -1.0]), torch.zeros(23), torch.zeros(23)), []
    policy(*body, torch.ones(2), None)
    policy.estimate = torch.tensor([distance, 0.0])
    for _ in range(150):
        policy.hold(*body)
        speeds.append(policy.body.controller.io.velocity[0, 0].item())
    assert (min(speeds) < -0.2) == backs_off and not any(speeds[100:])


def test_reset_leaves_nothing_of_an_earlier_stand(shipped_bundle):
    controller = torch.jit.load(shipped_bundle / "controller.pt")
    body, runs = (torch.zeros(3), torch.tensor([0.0, 0.0, -1.0]), torch.zeros(23), torch.zeros(23)), []
    for _ in range(2):
        controller.reset()
        runs.append(torch.stack([controller.hold(*body) for _ in range(10)]))
    assert torch.allclose(*runs, atol=1e-5)


def test_the_models_need_nothing_of_ours(shipped_bundle, python):
    script = f"""
import sys, torch
sys.modules.update(vofa_tasks=None, vofa_sim2real=None, rsl_rl=None)
body = torch.zeros(3), torch.tensor([0.0, 0.0, -1.0]), torch.zeros(23), torch.zeros(23)
policy, controller = (torch.jit.load('{shipped_bundle}/' + name) for name in ('policy.pt', 'controller.pt'))
outputs = policy(*body, torch.ones(2), None), policy.hold(*body), controller(*body, torch.ones(3), torch.zeros(10))
print([tuple(output.shape) for output in outputs])
"""
    assert python("-c", script).strip() == "[(23,), (23,), (23,)]"


def test_targets_stay_finite_whatever_the_camera_gives(shipped_bundle):
    bundle = load_bundle(shipped_bundle)
    body = (np.zeros(3), np.array([0.0, 0.0, -1.0]), np.array(bundle.manifest.default_pose), np.zeros(23))
    outputs = []
    for value in (math.nan, math.inf, -math.inf, 0.0, 50.0):
        bundle.policy.reset()
        outputs.append(bundle.policy(*body, np.ones(2), np.full((360, 640), value)))
    assert np.isfinite(outputs[0]).all() and all(np.array_equal(output, outputs[0]) for output in outputs)
