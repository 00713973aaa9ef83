"""Files that release 0.4.0 wrote. tests/fixtures/README.md describes them."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import load_scenarios
from vofa_sim2real.core.t1 import T1, T1_IDEAL

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format_1"
STREAM = dict(np.load(FORMAT_1 / "stream.npz"))


def readings(step):
    return [STREAM[name][step] for name in ("gyro", "gravity", "joint_pos", "joint_vel")]


def outputs_over_stream(bundle):
    policy, controller, odometry = models = bundle.policy, bundle.controller, bundle.odometry
    frames, outputs = dict(zip(STREAM["frame_steps"], STREAM["frames"], strict=True)), []
    for step, call in enumerate(STREAM["calls"]):
        body = readings(step)
        if call == "reset":
            for model in models:
                model.reset()
            continue
        if call == "hold":
            pushing, walking = policy.hold(*body), controller.hold(*body)
        else:
            pushing = policy(*body, STREAM["goal"][step], frames.get(step))
            walking = controller(*body, STREAM["velocity"][step], STREAM["upper_pose"][step])
        outputs.append([*pushing, *policy.box(), *walking, *odometry(*body)])
    return outputs


@pytest.fixture(scope="module")
def exported_again(tmp_path_factory):
    from vofa_tasks.workflows.export import export_bundle

    folder = shutil.copytree(FORMAT_1 / "bundle", tmp_path_factory.mktemp("again") / "bundle")
    export_bundle(folder, FORMAT_1 / "student.pt")
    return load_bundle(folder)


def test_a_format_1_bundle_gives_the_targets_that_it_always_gave():
    bundle = load_bundle(FORMAT_1 / "bundle")
    assert (bundle.manifest.format, bundle.manifest.robot, bundle.trained_on[0].name) == (1, T1_IDEAL, "plain")
    np.testing.assert_allclose(outputs_over_stream(bundle), STREAM["outputs"], atol=1e-4)


def test_a_format_1_checkpoint_exports_the_same_models_for_the_same_robot(exported_again):
    old, new = load_bundle(FORMAT_1 / "bundle"), exported_again
    assert (new.manifest.format, new.manifest.robot, new.trained_on) == (2, T1_IDEAL, old.trained_on)
    for key in ("kp", "kd", "effort_limit", "position_limits", "speed_limit", "default_pose", "push_pose", "camera"):
        assert getattr(new.manifest, key) == getattr(old.manifest, key)
    np.testing.assert_allclose(outputs_over_stream(new), STREAM["outputs"], atol=1e-4)


def test_a_format_1_policy_walks_as_format_2_does(exported_again):
    runs = []
    for policy in (load_bundle(FORMAT_1 / "bundle").policy, exported_again.policy):
        policy.reset()
        runs.append([])
        for step, method in enumerate(["forward"] * 12 + ["walk"] * 12 + ["hold"] * 6 + ["walk"] + ["forward"] * 12):
            arguments = {
                "forward": (STREAM["goal"][step], STREAM["frames"][0] if step == 0 else None),
                "walk": (STREAM["velocity"][step], STREAM["upper_pose"][step]),
                "hold": (),
            }
            runs[-1].append([*getattr(policy, method)(*readings(step), *arguments[method]), *policy.box()])
    np.testing.assert_allclose(*runs, atol=1e-4)


@pytest.mark.parametrize("missing", ["torch", "torch.jit"])
def test_without_torchscript_a_format_1_bundle_gets_one_line_that_names_the_extra(monkeypatch, missing):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(UserError, match=r"^[^\n]*sim2real\[jit\][^\n]*$"):
        load_bundle(FORMAT_1 / "bundle")


@pytest.mark.parametrize(("key", "factor"), [("kp", 10), ("kd", 1.01), ("default_pose", 0.9), ("effort_limit", 2)])
def test_an_edited_format_1_manifest_is_refused(tmp_path, key, factor):
    path = shutil.copytree(FORMAT_1 / "bundle", tmp_path / "bundle") / "manifest.json"
    fields = json.loads(path.read_text())
    path.write_text(json.dumps({**fields, key: [factor * value for value in fields[key]]}))
    with pytest.raises(UserError, match=f"its {key} is not the exported one|not those of the robot"):
        load_bundle(path.parent)


@pytest.mark.parametrize("robot", [T1_IDEAL, T1], ids=["t1_ideal", "t1"])
def test_scenarios_draw_the_scenes_that_they_always_drew(robot):
    stored = json.loads((FORMAT_1 / "episodes.json").read_text())
    scenarios = load_scenarios(FORMAT_1 / "scenarios.yaml")
    assert [scenario.name for scenario in scenarios] == list(stored)
    # Where a scenario leaves these out, they follow the robot.
    of_the_robot = () if robot is T1_IDEAL else ("command_delay", "min_depth")
    for scenario in scenarios:
        for index, fields in enumerate(stored[scenario.name]):
            episode = draw(scenario, episode_rng(3, scenario.name, index), robot)
            assert episode.goal_source == fields.pop("goal_source") and not scenario.is_job
            for name in fields.keys() - of_the_robot:
                np.testing.assert_allclose(np.ravel(getattr(episode, name)), fields[name], atol=1e-6, err_msg=name)
