"""``presets=paper`` against the figures of the two papers and their published configurations."""

import pytest
import torch

from vofa_tasks.common.launch import resolve
from vofa_tasks.learning import depth
from vofa_tasks.learning.student import PublishedStudent

LOWER = {
    **{"track_vx": 2, "track_vy": 1.5, "track_yaw_rate": 4, "air_time": 4, "uneven_air_time": -5, "fall": -250},
    **{"track_height_standing": 4, "track_height_walking": 1, "track_waist_walking": 0.5, "track_waist_standing": 3},
    **{"height_error": -10, "vertical_speed": -2, "base_rates": -0.05, "torso_rates": -1, "tilt": -1.5},
    **{"torso_tilt": -1, "torque": -1e-5, "joint_speed": -1e-3, "joint_acceleration": -2.5e-7, "action_change": -0.5},
    **{"joint_limits": -5, "foot_slip": -0.2, "foot_tilt": -2, "foot_lift": -5, "swing_height": -20},
    **{"foot_heading": -0.25, "feet_too_close": -10, "wrong_support": -4, "hip_roll_and_yaw": -2.5, "ankle_roll": -2},
    **{"straight_knees": -1, "staggered_feet": -5, "standing_joint_speed": -1e-3, "standing_off_centre": -5},
    **{"standing_foot_lifted": -0.15, "standing_asymmetry": -0.5, "drift": -1, "yaw_drift": -1},
}
UPPER = [4, -1e-5, -1e-3, -2.5e-7, -0.5, -5, -5, -0.1, -0.1, -0.01]


def test_the_controllers_figures():
    env, agent = resolve("VOFA-FALCON-v0", ["presets=paper"])
    terms = vars(env.rewards)
    assert {name: term.weight for name, term in terms.items() if term.agent == "lower"} == LOWER
    assert [term.weight for term in terms.values() if term.agent == "upper"] == UPPER
    assert sum(term.params["ramped"] for term in terms.values()) == 12
    assert (env.sim.dt, env.episode_length_s, env.controller.action_scale) == (0.005, 20.0, 0.25)
    assert env.controller.kp[:3] + env.controller.kp[10:17] == (5, 5, 20, 200, 200, 200, 200, 200, 50, 50)
    assert env.controller.default_pose[11:17] == (-0.2, 0, 0, 0.4, -0.25, 0) and not any(env.controller.swing)
    move, force = env.commands.velocity, env.commands.hand_force
    assert (move.stand_share, move.height, move.squat, move.waist, move.heading_gain) == (0.4, 0.62, 0.25, 1, 0.5)
    assert (force.level, force.effort_share, force.low, force.high) == (0.1, 0.9, (-40, -40, -50), (40, 40, 5))
    assert env.curriculum.force_level.params == {"step": 0.02, "long": 210, "short": 200}
    assert (agent.num_steps_per_env, agent.algorithm.iterations) == (24, 10_000)
    for ppo, std in ((agent.algorithm.lower, 0.8), (agent.algorithm.upper, 0.6)):
        assert (ppo.actor, ppo.critic, ppo.activation, ppo.init_std) == ((512, 256, 128), (512, 256, 128), "elu", std)
        assert (ppo.gamma, ppo.lam, ppo.epochs, ppo.mini_batches, ppo.learning_rate) == (0.99, 0.95, 5, 4, 1e-4)


def test_the_controllers_inputs_and_forces(make_env):
    with make_env("controller", 32, "presets=paper", "env.commands.hand_force.level=1.0", endless=False) as env:
        for _ in range(5):
            obs, reward, *_ = env.step(torch.zeros(32, 23))
        assert (obs["policy"].shape[1], obs["critic"].shape[1]) == (465, 106) and reward.isfinite().all()
        force, io = env.command_manager.get_command("hand_force"), env.drive.io
        assert 5.0 < force.abs().max() <= 57.0 and force[..., 2].max() <= 5.0
        along = (env.robot.to_heading(force)[..., :2] * io.velocity[:, None, :2]).sum(-1)
        assert along.max() <= 1e-4 and along.min() < 0.0


def test_the_teachers_figures(make_env):
    env, agent = resolve("VOFA-Teacher-v0", ["presets=paper"])
    assert {name: (term.weight, term.params.get("width")) for name, term in vars(env.rewards).items()} == {
        **{"reach": (1.25, 2.0), "push": (2.5, 10.0), "look": (1.0, 0.5), "align": (2.0, 0.25)},
        **{"command_change": (-1.0, None), "box_tilt": (-0.5, None), "upper_action": (-0.5, None)},
    }
    ppo = agent.algorithm.ppo
    assert (agent.algorithm.hold, agent.algorithm.clone_iterations, ppo.gamma, ppo.lam) == (1, 0, 0.995, 0.95)
    assert (ppo.actor, ppo.critic, env.scenario) == ((256, 128, 128), (256, 256, 128), "paper")
    with make_env("teacher", 2, "presets=paper") as running:
        assert {name: value.shape[1] for name, value in running.obs_buf.items()} == {"policy": 59, "critic": 73}


def test_the_students_figures():
    student, inputs = PublishedStudent(), resolve("VOFA-Student-v0", ["presets=paper"])[0].inputs
    assert tuple(inputs.depth_range) == (0.1, 4.0)
    command, _ = student(torch.zeros(2, 50, 67), student.see(torch.zeros(2, depth.FRAMES, depth.SIZE, depth.SIZE)))
    assert command.shape == (2, 13) and (depth.FRAMES, depth.SIZE, inputs.frame_period) == (3, 32, 10)
    assert [layer.in_features for layer in student.head[::2]] == [67 + 64 + 32, 256, 128, 128]
    assert [layer.out_channels for layer in student.each_frame[:6:2]] == [8, 16, 16]
    dagger = resolve("VOFA-Student-v0", ["presets=paper"])[1].algorithm
    assert (dagger.buffer, dagger.learning_rate, dagger.last_teacher_share) == (150_000, (2e-4, 2e-4), 0.2)


def differences(task, first, second):
    def flat(node, path=""):
        if isinstance(node, dict):
            return {name: value for key in node for name, value in flat(node[key], f"{path}.{key}").items()}
        return {path[1:]: node}

    a, b = (flat(dict(enumerate(cfg.to_dict() for cfg in resolve(task, presets)))) for presets in (first, second))
    return {name[2:] for name in a.keys() | b.keys() if a.get(name) != b.get(name)} - {"recipe"}


@pytest.mark.parametrize(
    ("task", "ablation", "control", "changed"),
    [
        ("VOFA-FALCON-v0", "no_force", None, ("commands.hand_force.level", "curriculum.force_level")),
        ("VOFA-Teacher-v0", "no_align", "with_align", ("rewards.align.weight",)),
        ("VOFA-Student-v0", "no_depth_noise", "plain_scene", ("observations.depth.frames.params.augment",)),
    ],
)
def test_an_ablation_differs_from_its_control_in_one_thing(task, ablation, control, changed):
    found = differences(task, [f"presets={ablation}"], [f"presets={control}"] if control else [])
    assert found and all(name.startswith(changed) for name in found)


@pytest.mark.parametrize("presets", ["with_align", "no_align"])
def test_without_the_guide_nothing_else_pays_for_getting_behind_the_box_or_for_loitering(presets):
    env, agent = resolve("VOFA-Teacher-v0", [f"presets={presets}"])
    terms = env.rewards
    assert agent.algorithm.clone_iterations == 0 and env.curriculum is None
    assert terms.progress.params["detour_weight"] == 0.0 and not terms.reach.params["from_behind"]
    assert terms.reach.weight + terms.look.weight + terms.align.weight + terms.time.weight <= 1e-9


def test_the_align_ablation_of_the_published_recipe_keeps_the_rest_of_it():
    assert differences("VOFA-Teacher-v0", ["presets=paper,no_align"], ["presets=paper"]) == {"rewards.align.weight"}
