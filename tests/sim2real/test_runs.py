"""Runs that go well, through the real SDK."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import stand_ins
from stand_ins import HEAD_YAW, KD, KP, POSE

from vofa_sim2real import cli
from vofa_sim2real.bridge import recording
from vofa_sim2real.bridge.link import Mode
from vofa_sim2real.core import t1


def test_a_push_to_two_goals_by_the_remote(rig, tmp_path, capsys):
    bundle = stand_ins.write(tmp_path / "bundle", sees_arrival=True, speed=0.5)
    rig.launch("run", bundle, "--goal", 0, 3, "--goal", 2, 0, "--mass", 7.5)
    rig.expect("Ready")
    rig.press("a")
    rig.press("x")
    rig.expect("Standing")
    rig.wait_for_commands(20)
    assert "Running" not in rig.output, "a start that came too early is forgotten"
    motors = rig.robot.by_name()
    rig.press("a")
    rig.expect("Running")
    rig.wait_for_commands(10)
    rig.press("y")
    assert rig.finish() == 0

    phases = [phase for phase, _ in itertools.groupby(step["phase"] for step in rig.steps())]
    assert phases == ["take_over", "ramp", "stand", "run", "hold", "hand_back"]
    assert rig.robot.heard().mode_requests == [Mode.CUSTOM, Mode.PREPARE]

    # Every joint has its own angle and gains, and each arrives under its own name in both directions.
    angles, targets, kp, kd = np.transpose([motors[name] for name in t1.JOINT_NAMES])
    np.testing.assert_allclose(targets, POSE, atol=1.5e-4)
    np.testing.assert_allclose([kp, kd], [KP, KD], rtol=1e-6)
    np.testing.assert_allclose(np.mean([step["joint_pos"] for step in rig.steps("stand")[-15:]], 0), angles, atol=0.03)

    # The camera overwrites one buffer, yet the policy sees different frames, in order and in metres.
    steps, frames = rig.steps("run"), rig.messages(recording.DEPTH)
    distances = [frame[-1, -1] for frame in frames]
    assert len(distances) > 30 and (np.diff(distances) > 0).all() and distances[-1] < 20
    assert np.isnan(frames[0][0, 0]) and np.isposinf(frames[0][1, 0]) and np.isneginf(frames[0][2, 0])
    seen = [100 * (step["targets"][HEAD_YAW] - POSE[HEAD_YAW]) * 72 / 69 for step in (steps[0], steps[-1])]
    np.testing.assert_allclose(seen, [distances[0], distances[-1]], atol=0.01)

    # The goals stay put while the odometry walks on, and the second takes the full two seconds.
    np.testing.assert_allclose(steps[0]["goal"], [0, 3], atol=1e-6)
    np.testing.assert_allclose(steps[-1]["goal"], [2 - 0.01 * len(steps), 0], atol=0.05)
    assert sum(step["goal_index"] == 1 for step in steps) == 100

    assert cli.main(["replay", str(bundle), str(rig.recording)]) == 0
    assert cli.main(["replay", str(stand_ins.write(tmp_path / "other", fault="huge")), str(rig.recording)]) == 1
    assert cli.main(["trials", str(tmp_path)]) == 0
    report = " ".join(capsys.readouterr().out.split())
    assert "the largest difference is 0 rad" in report and "not the one recorded" in report
    assert "lateral 1 1 100% 7.5 kg 1 1 100%" in report


def test_motion_capture_gives_goals_in_the_room_and_judges_the_tracked_box(rig, bundle):
    # The robot is at (1, 2) facing +y, so the box 5 m ahead of it is at (1, 7). The policy believes otherwise.
    goals = ("--goal", 1, 7, "--goal", 0, 7, "--goal-frame", "room", "--time-limit", 2.2)
    rig.start(bundle, *goals, "--mocap", "127.0.0.1", "--box-id", 2)
    assert rig.finish() == 1
    assert "Goal 1 of 2 reached" in rig.output and "goal 2 was not reached in 2.2 s" in rig.output
    np.testing.assert_allclose(rig.steps("run")[-2]["goal"], [5, 1], atol=0.1)
    assert rig.robot.mode() == Mode.PREPARE


def test_walking_follows_the_keys_and_the_sticks_with_no_camera(rig, bundle):
    rig.start(bundle, "--walk", focal_length=None)
    rig.answer("Running", "wwa")
    rig.wait_for_commands(10)
    rig.robot.use_remote(rx=0.5, lx=0.05)
    rig.wait_for_commands(10)
    rig.answer("Running", " ")
    assert rig.finish() == 0
    asked = [step["velocity"] for step in rig.steps("run") if "velocity" in step]
    assert [0.2, 0.1, 0.0] in asked and asked[-1] == [0.0, 0.0, -0.3]
    assert cli.main(["replay", str(bundle), str(rig.recording)]) == 0


@pytest.mark.parametrize(("focal_length", "code", "match"), [(270.0, 0, "+1.6%"), (530.0, 1, "+99.5%")])
def test_a_dry_run_reports_and_sends_nothing(rig, bundle, focal_length, code, match):
    rig.launch("run", bundle, "--goal", 3, 1, "--pose", "firmware", "--dry-run", 0.3, focal_length=focal_length)
    assert rig.finish() == code
    for line in ("State rate", "Depth rate", "Valid pixels 96%", f"Focal length {match}", "Depth age", "Step time"):
        assert line in rig.output
    heard = rig.robot.heard()
    assert (len(heard.q), heard.calls) == (0, 0)


def test_sim_is_one_command_that_succeeds_when_the_box_is_at_its_goal(isolation, tmp_path):
    bundle = stand_ins.write(tmp_path / "bundle", sees_arrival=True)
    (tmp_path / "there.yaml").write_text("box: {position: [3, 0], mass: 5}")
    command = [sys.executable, "-m", "vofa_sim2real", "sim", bundle, "--scenario", "there.yaml", "--goal", "3", "0"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert "In truth: success" in result.stdout
    assert "Outside training: The box's distance from the robot is 3 m" in result.stdout
    assert len(list(tmp_path.glob("logs/sim/*.mcap"))) == 1


def test_sim_fails_when_only_the_bridge_believes_in_arrival(rig, bundle, capsys):
    rig.launch("sim", bundle, "--seed", 3)
    rig.answer("Running", "n")
    assert rig.finish() == 1
    assert "Goal 1 of 1 reached" in rig.output and "In truth: other" in rig.output
    assert cli.main(["trials", str(rig.recording)]) == 0
    assert "all 1 0 0%" in " ".join(capsys.readouterr().out.split())


def test_isolation_needs_no_root(isolation):
    code = isolation.exit_code_of(isolation.isolate_without_root)
    if code == 3:
        pytest.skip("this system allows ordinary users no namespaces")
    assert code == 0
