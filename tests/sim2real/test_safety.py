"""Faults during a run, through the real SDK. Each is judged by what reaches the robot."""

import os
import signal
import time

import numpy as np
import pytest
import stand_ins

from vofa_sim2real.bridge.commands import PREPARE_KP
from vofa_sim2real.bridge.link import Mode
from vofa_sim2real.core import t1

LOW, HIGH = np.array([joint.limits for joint in t1.JOINTS]).T
EFFORT = np.array([joint.effort for joint in t1.JOINTS])
MOCAP = ("--goal", 3, 1, "--mocap", "127.0.0.1")


def assert_damped(rig):
    """Returns the number of the first damping command, and the seconds between it and the command before."""
    rig.wait_until(lambda: rig.robot.mode() == Mode.DAMPING)
    heard = rig.robot.heard()
    limp = (heard.kp == 0).all(axis=1)
    first = limp.argmax()
    assert limp[first:].all() and (heard.kd[first:] > 0).all()
    assert np.isfinite([heard.q, heard.kp, heard.kd]).all()
    return first, heard.times[first] - heard.times[first - 1]


def assert_handed_back(rig):
    heard = rig.robot.heard()
    assert heard.mode_requests == [Mode.CUSTOM, Mode.PREPARE]
    assert rig.robot.mode() == Mode.PREPARE and not rig.robot.has_fallen()
    assert (heard.kp > 0).all()
    assert {step["call"] for step in rig.steps("hold")} == {"hold"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [("refuses", "refused custom mode"), ("does not answer", "did not answer"), ("only says so", "did not enter it")],
)
def test_the_policy_does_not_start_without_custom_mode(rig, bundle, fault, message):
    rig.switch_on(fault=fault)
    rig.launch("run", bundle, "--goal", 3, 1)
    rig.answer("Ready", "xr")
    assert rig.finish() == 1
    assert message in rig.output
    assert {step["phase"] for step in rig.steps()} == {"take_over"}
    assert set(rig.robot.heard().mode_requests) == {Mode.CUSTOM}


def test_the_policy_stops_when_the_robot_leaves_custom_mode_and_does_not_drop_it(rig, bundle):
    rig.start(bundle)
    rig.robot.select_mode(int(Mode.PREPARE))
    assert rig.finish() == 1
    assert "left custom mode for prepare" in rig.output
    assert rig.robot.heard().mode_requests == [Mode.CUSTOM]


def test_a_refused_hand_back_leaves_the_robot_standing_stiff(rig, bundle):
    rig.start(bundle)
    rig.inject("refuses")
    rig.answer("Running", " ")
    assert rig.finish() == 1
    assert "refused prepare mode" in rig.output
    np.testing.assert_allclose(rig.robot.heard().kp[-1], PREPARE_KP)
    assert not rig.robot.has_fallen()


@pytest.mark.parametrize(
    ("fault", "message", "steps_to_notice"),
    [
        ("no state", "state is over 100 ms old", 8),
        ("NaN state", "state is not finite", 5),
        ("knocked over", "has fallen", 75),
        ("slow policy", "keeps overrunning", 15),
        ("grab raises", "camera thread failed: OSError('the cable came out')", 10),
        ("callback raises", "remote thread failed", 10),
    ],
)
def test_a_fault_damps_at_once(rig, bundle, fault, message, steps_to_notice):
    rig.start(bundle)
    injected = rig.inject(fault)
    rig.robot.use_remote()
    assert rig.finish() == 1
    assert message in rig.output
    first, gap = assert_damped(rig)
    assert first - injected <= steps_to_notice
    assert gap < 0.1


@pytest.mark.parametrize(("fault", "message"), [("nan", "output is not finite"), ("raise", "the stand-in broke")])
def test_a_broken_policy_damps_at_once(rig, tmp_path, fault, message):
    rig.start(stand_ins.write(tmp_path / "bundle", fault=fault))
    assert rig.finish() == 1
    assert message in rig.output
    assert assert_damped(rig)[1] < 0.1
    assert sum("command" in step for step in rig.steps("run")) == 24


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("grab hangs", "no depth came for 0.6 s"),
        ("blind", "depth is wholly invalid"),
        ("pose lost", "pose was lost"),
        ("pose frozen", "pose is frozen"),
        ("pose jumps", "pose jumped by 1.41 m"),
    ],
)
def test_a_failed_sensor_holds_and_hands_back(rig, bundle, fault, message):
    rig.start(bundle, *MOCAP)
    rig.inject(fault)
    assert rig.finish() == 1
    assert message in rig.output
    assert_handed_back(rig)
    assert all(step["depth_age"] <= 0.6 for step in rig.steps("run") if step["call"] == "forward")


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM", "closed terminal", "remote"])
def test_a_stop_is_orderly(rig, bundle, how):
    rig.start(bundle)
    if how == "Ctrl-C":
        rig.terminal.write(b"\x03")
    elif how == "SIGTERM":
        rig.process.terminate()
    elif how == "remote":
        rig.press("b")
    else:
        rig.terminal.close()
        time.sleep(0.3)
        os.kill(rig.process.pid, signal.SIGHUP)  # the shell passes it on
    assert rig.finish() == 0
    assert_handed_back(rig)


def test_a_second_stop_damps(rig, bundle):
    rig.start(bundle)
    rig.terminal.write(b"\x03")
    rig.expect("Stopping")
    rig.wait_for_commands(8)
    rig.press("b")
    assert rig.finish() == 1
    assert "requested twice" in rig.output
    assert assert_damped(rig)[1] < 0.1


def test_the_watchdog_damps_when_the_whole_job_is_killed(rig, bundle):
    rig.start(bundle)
    rig.wait_for_commands(60)
    os.killpg(rig.process.pid, signal.SIGKILL)
    assert_damped(rig)
    assert rig.steps("stand"), "what was recorded before the kill can be read"


def test_the_watchdog_damps_a_hang_and_the_loop_does_not_carry_on(rig, bundle):
    rig.start(bundle)
    os.kill(rig.process.pid, signal.SIGSTOP)
    assert_damped(rig)
    os.kill(rig.process.pid, signal.SIGCONT)
    assert rig.finish() == 1
    assert rig.robot.mode() == Mode.DAMPING and (rig.robot.heard().kp[-1] == 0).all()


def assert_within_limits(rig):
    """Matches the wire with the recording, which holds the state that each command was computed from."""
    heard, steps = rig.robot.heard(), rig.steps()
    count = len(steps)
    assert heard.types == {1} and not heard.dq.any() and not heard.tau.any()
    np.testing.assert_allclose(heard.q[:count], [step["command"]["q"] for step in steps], atol=1e-6)
    assert ((heard.q >= LOW - 1e-6) & (heard.q <= HIGH + 1e-6)).all()
    angles, speeds = (np.array([step[key] for step in steps]) for key in ("joint_pos", "joint_vel"))
    torque = heard.kp[:count] * (heard.q[:count] - angles) - heard.kd[:count] * speeds
    assert (np.abs(torque) <= EFFORT + 1e-3).all()
    return torque


def test_a_policy_that_outputs_a_million_stays_within_limits(rig, tmp_path):
    rig.switch_on(hoisted=stand_ins.POSE)
    rig.start(stand_ins.write(tmp_path / "bundle", fault="huge"))
    rig.wait_for_commands(50)
    rig.inject("no state")
    rig.finish()
    torque = assert_within_limits(rig)
    assert (np.abs(torque[:, 11]) > 0.99 * EFFORT[11]).sum() > 20, "the limits were really reached"


def test_nothing_jumps_from_a_random_pose_or_at_a_hand_over(rig, bundle):
    pose = np.clip(stand_ins.POSE + np.random.default_rng(1).uniform(-0.9, 0.9, 23), LOW, HIGH)
    rig.switch_on(hoisted=pose)
    rig.start(bundle, quick_ramp=False)
    rig.answer("Running", " ")
    assert rig.finish() == 0
    assert_within_limits(rig)
    heard = rig.robot.heard()
    np.testing.assert_allclose(heard.q[0], pose, atol=0.05)
    assert heard.commands_before_requests[0] >= 4, "the measured pose comes before custom mode"
    assert np.abs(np.diff(heard.q, axis=0)).max() < 0.04
    assert np.abs(np.diff(heard.kp, axis=0)).max() < 12
