"""Whole runs of ``vofa-robot`` through the real SDK, judged at the robot's end. No test here depends on timing."""

import os
import signal

import numpy as np
import pytest
from lockstep import ROOM
from stand_ins import KD, KP, POSE

from vofa_sim2real import cli
from vofa_sim2real.bridge import recording
from vofa_sim2real.bridge.modes import Mode
from vofa_sim2real.core import t1

PITCH, ROLL, KNEES = (t1.T1.joint_ids(group) for group in ("ankle_pitch", "ankle_roll", "knee"))
OWN_DEVICES = """
import time
import numpy as np
from vofa_sim2real.bridge.camera import Frame, Intrinsics
from vofa_sim2real.bridge.pose import Fix
from vofa_sim2real.core.geometry import Pose

class Camera:
    intrinsics, mount = Intrinsics(64, 48, 32.0, 32.0, 31.5, 23.5), None
    def grab(self):
        time.sleep(0.05)
        return Frame(time.monotonic(), np.full((48, 64), 2500.0))
    def close(self): pass

class Tracker:
    robot, box = property(lambda self: Fix(time.monotonic(), Pose(1.0, 2.0, 0.5))), None
    def close(self): pass
"""


def assert_handed_back(rig):
    heard = rig.robot.heard()
    assert list(dict.fromkeys(heard.mode_requests)) == [Mode.CUSTOM, Mode.PREPARE]
    assert rig.robot.mode() == Mode.PREPARE and not rig.robot.has_fallen()
    assert (heard.kp > 0).all() and not heard.dq.any() and not heard.tau.any()


def assert_damped(rig):
    rig.wait_until(lambda: rig.robot.mode() == Mode.DAMPING)
    heard = rig.robot.heard()
    assert not heard.kp[-1].any() and heard.kd[-1].all()


def test_a_job_by_the_remote_on_awkward_firmware_until_the_motion_capture_network_is_lost(rig, bundle, tmp_path):
    from faulty_t1 import MOCAP_HOST

    (tmp_path / "job.yaml").write_text("moves:\n  - box: {near: [1, 7]}\n    to: {position: [1, 8]}")
    rig.switch_on(fault="awkward")
    rig.robot.connect_mocap()
    rig.launch("run", bundle, "--job", "job.yaml", "--mocap", MOCAP_HOST, "--box-id", 2, "--mass", 7.5)
    rig.expect("Ready")
    rig.press("a")
    rig.press_until("x", lambda: rig.robot.commands_heard() > 0)
    rig.expect("Standing")
    rig.wait_for_commands(25)
    assert "Running" not in rig.output, "a start that came too early is forgotten"
    motors, sent_kd = rig.robot.by_name(), rig.robot.heard().kd
    rig.press_until("a", lambda: "Running" in rig.output)
    rig.wait_for_commands(25)
    rig.robot.unplug_mocap()
    assert rig.finish() == 1
    assert_handed_back(rig)
    assert "pose" in rig.messages(recording.END)[0]["problem"]

    # Every joint has its own angle and gains, and each arrives under its own name in both directions.
    angles, targets, kp, kd = np.transpose(motors)
    np.testing.assert_allclose(targets, POSE, atol=1.5e-4)
    np.testing.assert_allclose([kp, kd], [KP, KD], rtol=1e-6)
    np.testing.assert_allclose(np.mean([step["joint_pos"] for step in rig.steps("stand")[-15:]], 0), angles, atol=0.04)
    # The firmware is sent the ankles' damping as their motors need it, and the vendor's own gains as they are.
    ratios = np.ones(23)
    ratios[PITCH], ratios[ROLL] = 2.0, 0.6
    np.testing.assert_allclose(sent_kd[-1], KD / ratios, rtol=1e-6)
    np.testing.assert_allclose(sent_kd[0, PITCH + ROLL], 5.0)

    (run,) = rig.messages(recording.RUN)
    assert (run["firmware"], run["mass"]) == ("v1.4.0", 7.5) and "need 1.7.2 or later" in rig.output
    np.testing.assert_allclose(rig.steps("run")[0]["pose"], ROOM, atol=0.15)
    assert cli.main(["replay", str(bundle), str(rig.recording)]) == 0


def test_walking_follows_keys_and_sticks_until_a_motor_is_hot(rig, bundle):
    rig.start(bundle, "--walk", "--max-temperature", 70)
    rig.answer("Running", "wwa")
    rig.wait_until(lambda: rig.robot.heard().q[-1, 1] == pytest.approx(POSE[1] + 0.01))
    rig.wait_until(lambda: rig.robot.use_remote(rx=0.5) or rig.robot.heard().q[-1, 2] == pytest.approx(POSE[2] - 0.03))
    rig.robot.set_fault("hot knee")
    assert rig.finish() == 1
    assert f"{t1.JOINT_NAMES[KNEES[0]]} is at 71 °C" in rig.output
    assert_handed_back(rig)
    first, *_, last = rig.messages(recording.MOTORS)
    assert first["temperature"] == [35] * 23 and first["lost"] == [0] * 23 and any(first["tau_est"])
    assert (last["temperature"][KNEES[0]], last["lost"][KNEES[0]]) == (71, 3)


def test_ctrl_c_twice_and_then_a_closed_terminal_stop_in_order(rig, bundle):
    rig.start(bundle, "--walk")
    rig.answer("Running", "\x03")
    rig.answer("Stopping", "\x03")
    rig.terminal.close()
    os.kill(rig.process.pid, signal.SIGHUP)  # the shell passes it on
    assert rig.finish() == 0
    assert_handed_back(rig)


def test_the_watchdog_damps_when_the_whole_job_is_killed(rig, bundle):
    rig.start(bundle, "--walk")
    os.killpg(rig.process.pid, signal.SIGKILL)
    assert_damped(rig)
    assert rig.messages(recording.RUN), "what was recorded before the kill can be read"


def test_the_watchdog_damps_a_hang_and_the_loop_does_not_carry_on(rig, bundle):
    rig.start(bundle, "--walk", silence=1.5)
    os.kill(rig.process.pid, signal.SIGSTOP)
    assert_damped(rig)
    os.kill(rig.process.pid, signal.SIGCONT)
    assert rig.finish() == 1
    assert "stalled" in rig.output
    assert_damped(rig)


def test_a_dry_run_with_a_users_own_devices_names_the_wrong_unit_and_sends_nothing(rig, bundle, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_DEVICES)
    rig.launch("run", bundle, "--goal", 3, 1, "--camera", "mine:Camera", "--pose", "mine:Tracker", "--dry-run", 1)
    assert rig.finish() == 1
    for line in ("State rate", "35 °C", "View covered 82%", "Valid pixels 82%", "Step time", "in millimetres"):
        assert line in rig.output
    assert rig.steps()[0]["pose"] == [0, 0, 0]
    heard = rig.robot.heard()
    assert (len(heard.q), heard.calls) == (0, 0)


def test_a_robot_with_29_joints_is_refused(rig, bundle):
    rig.switch_on(fault="29 joints")
    rig.launch("run", bundle, "--walk")
    assert rig.finish() == 2
    assert "has 29 joints" in rig.output and rig.robot.heard().calls == rig.robot.commands_heard() == 0


@pytest.mark.parametrize(
    ("options", "code", "truth"),
    [("--job job.yaml --pose mocap", 0, "success (arrived)"), ("--goal 3 1", 1, "other (false report)")],
)
def test_sim_holds_the_pilots_report_against_the_truth(rig, bundle, tmp_path, options, code, truth):
    (tmp_path / "room.yaml").write_text("box: {position: [2, 0], yaw: 0, size: [1, 1, 1], mass: 5}")
    (tmp_path / "job.yaml").write_text(
        "moves: [{box: {near: [2, 0]}, to: {position: [2, 0]}, tolerance: {position: 0.5}}]"
    )
    rig.launch("sim", bundle, "--scenario", "room.yaml", *options.split(), claims_arrival=True)
    assert rig.finish() == code
    assert f"In truth: {truth}" in rig.output and rig.messages(recording.END)[0]["arrived"]
    assert np.nanmedian(rig.messages(recording.DEPTH)[0][60:70, 75:85]) == pytest.approx(1.35, abs=0.2)


def test_the_default_network_is_right_on_either_of_the_robots_boards(isolation):
    assert isolation.exit_code_of(isolation.check_default_interface) == 0


def test_isolation_needs_no_root(isolation):
    code = isolation.exit_code_of(isolation.isolate_without_root)
    if code == 3:
        pytest.skip("this system allows ordinary users no namespaces")
    assert code == 0
