"""Faults and stops in simulated time. Each is judged by what reaches the robot."""

import itertools
import json
import threading

import numpy as np
import pytest
from lockstep import in_room
from mcap.reader import make_reader
from stand_ins import POSE

from vofa_sim2real import cli
from vofa_sim2real.bridge.commands import PREPARE_KP
from vofa_sim2real.bridge.controls import Request
from vofa_sim2real.bridge.faults import Interruption
from vofa_sim2real.bridge.health import MotorReport
from vofa_sim2real.bridge.modes import Mode
from vofa_sim2real.bridge.pose import Fix
from vofa_sim2real.core import t1
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.pilot import Pilot

LOW, HIGH = np.array([joint.limits for joint in t1.JOINTS]).T
PEAK = np.array([joint.motor.peak_torque for joint in t1.JOINTS])


def assert_handed_back(bench, ending):
    assert (ending.left_in, bench.mode_requests) == ("prepare", [Mode.CUSTOM, Mode.PREPARE])
    assert all((command.kp > 0).all() for command in bench.commands)
    bench.sleep(1.0)
    assert not bench.world.has_fallen


def hoist(bench):
    model, data = bench.world.model, bench.world.data
    model.opt.gravity[:], model.geom_contype[:], data.qpos[2] = 0.0, 0, 1.0
    model.dof_armature[:6] = 1e6
    bench.firmware.change_mode(Mode.DAMPING)


def replace_targets(bench, targets):
    act = bench.task.act
    bench.task.act = lambda *args: act(*args) | {"targets": targets()}


def lose_state(bench):
    bench.failed.add("state")


def spoil_state(bench):
    bench.each_step = lambda: bench.state.gyro.fill(np.nan)


def knock_over(bench):
    bench.world.trunk.xfrc_applied[1] = 400.0


def slow_down(bench):
    replace_targets(bench, lambda: bench.sleep(0.05) or np.array(POSE))


def output_nan(bench):
    replace_targets(bench, lambda: np.full(23, np.nan))


def break_policy(bench):
    replace_targets(bench, lambda: [][0])


def break_callback(bench):
    bench.monitor.crashes.guard("remote", lambda message: 1 / 0)(None)


def break_thread(bench):
    with bench.monitor.crashes:
        thread = threading.Thread(target=lambda: 1 / 0, name="keyboard")
        thread.start()
        thread.join()


def press_damping_key(bench):
    bench.controls.on_key("k")


@pytest.mark.parametrize(
    ("fault", "problem", "steps_to_notice"),
    [
        (lose_state, "state is over 100 ms old", 5),
        (spoil_state, "state is not finite", 0),
        (knock_over, "has fallen", 40),
        (slow_down, "keeps overrunning", 7),
        (output_nan, "output is not finite", 0),
        (break_policy, "IndexError", 0),
        (break_callback, "remote thread failed: ZeroDivisionError", 0),
        (break_thread, "keyboard thread failed", 0),
        (press_damping_key, "asked for damping", 0),
    ],
)
def test_a_fault_damps_at_once(lockstep, bundle, fault, problem, steps_to_notice):
    bench = lockstep(bundle)
    bench.at("run", 5, lambda: fault(bench))
    ending = bench.run()
    assert problem in ending.problem
    assert (ending.left_in, bench.firmware.mode) == ("damping", Mode.DAMPING)
    assert bench.counts["run"] - 5 <= steps_to_notice
    assert not bench.commands[-1].kp.any() and bench.commands[-1].kd.all()
    assert np.isfinite([command.q for command in bench.commands]).all()


def test_the_step_that_explains_a_fault_is_strict_json(lockstep, bundle):
    bench = lockstep(bundle)
    bench.at("run", 1, lambda: replace_targets(bench, lambda: np.resize([np.nan, np.inf, 0.5], 23)))
    bench.run()
    with bench.path.open("rb") as file:
        *_, (_, _, last) = make_reader(file).iter_messages(["/step"])
    assert json.loads(last.data, parse_constant=pytest.fail)["targets"][:3] == [None, None, 0.5]


def test_no_number_of_stops_drops_the_robot(lockstep, bundle):
    bench = lockstep(bundle)
    bench.at("run", 5, lambda: setattr(bench, "each_step", lambda: bench.controls.on_key(" ")))
    ending = bench.run()
    assert ending.problem is None
    assert_handed_back(bench, ending)
    phases = [phase for phase, _ in itertools.groupby(step["phase"] for step in bench.steps())]
    assert phases == ["take_over", "ramp", "stand", "run", "hold", "hand_back"]
    assert cli.main(["replay", str(bundle), str(bench.path)]) == 0


def test_a_lost_motor_ends_in_order(lockstep, bundle):
    bench = lockstep(bundle)

    def report():
        lost = np.arange(23) == 2
        angles = np.where(lost, 0.0, bench.state.joint_pos)
        bench.monitor.motors.add(MotorReport(bench.monotonic(), np.full(23, 40), lost * 1, np.zeros(23), angles))

    bench.at("run", 5, lambda: setattr(bench, "each_step", report))
    ending = bench.run()
    assert ending.problem == f"the motor of {t1.JOINT_NAMES[2]} is lost" and bench.counts["run"] < 25
    assert_handed_back(bench, ending)


@pytest.mark.parametrize("part", ["disk", "watchdog"])
def test_a_failure_that_leaves_balance_alone_ends_in_order(lockstep, bundle, part):
    def beat():
        raise Interruption("it failed")

    bench = lockstep(bundle)
    owner, name, value = {
        "disk": (bench.monitor.recorder, "failure", "it failed"),
        "watchdog": (bench, "beat", beat),
    }[part]
    bench.at("run", 5, lambda: setattr(owner, name, value))
    ending = bench.run()
    assert ending.problem == "it failed" and bench.counts["run"] == 6
    assert_handed_back(bench, ending)


def test_the_policy_does_not_start_without_custom_mode(lockstep, bundle):
    bench = lockstep(bundle)
    bench.refused.add(Mode.CUSTOM)
    assert bench.run().left_in == "unknown"
    assert set(bench.counts) == {"take_over"}


def test_a_refused_hand_back_leaves_the_robot_standing_stiff(lockstep, bundle):
    bench = lockstep(bundle)
    bench.refused.add(Mode.PREPARE)
    bench.at("run", 1, lambda: bench.controls.request(Request.STOP))
    assert bench.run().left_in == "unknown"
    np.testing.assert_allclose(bench.commands[-1].kp, list(PREPARE_KP.values()))
    bench.sleep(2.0)
    assert not bench.world.has_fallen


def test_commands_go_on_while_the_mode_is_unknown_and_end_when_the_firmware_has_the_robot(lockstep, bundle):
    bench = lockstep(bundle)
    bench.at("run", 1, lambda: bench.failed.add("modes"))
    bench.at("run", 30, lambda: (bench.failed.clear(), bench.firmware.change_mode(Mode.PREPARE)))
    assert "left custom mode for prepare" in bench.run().problem
    assert 30 <= bench.counts["run"] <= 50 and bench.mode_requests == [Mode.CUSTOM]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda bench: bench.firmware.change_mode(Mode.CUSTOM), "is in custom mode"),
        (lambda bench: setattr(bench, "each_step", lambda: bench.state.rpy.fill(0.4)), "is tilted by 32 degrees"),
        (lambda bench: setattr(bench.monitor.motors, "problem", "a motor is hot"), "as a motor is hot"),
        (lambda bench: bench.failed.add("camera"), "no depth came"),
        (lambda bench: bench.failed.add("tracker"), "pose is unknown"),
    ],
)
def test_a_robot_that_is_not_ready_is_not_taken_over(lockstep, bundle, spoil, cause):
    bench = lockstep(bundle, {}, tracked=True)
    spoil(bench)
    with pytest.raises(UserError, match=cause):
        bench.run()
    assert (bench.commands, bench.mode_requests) == ([], [])


def test_a_job_that_the_pilot_gives_up_is_a_failure_that_only_its_own_bundle_replays(lockstep, bundle, root, capsys):
    bench = lockstep(bundle, {"sensors": {"depth_fault": "millimetres"}})
    ending = bench.run()
    assert "millimetres" in ending.problem and not ending.arrived
    assert_handed_back(bench, ending)
    assert cli.main(["replay", str(root / "tests/fixtures/format_1/bundle"), str(bench.path)]) == 1
    assert cli.main(["trials", str(bench.path)]) == 0
    report = " ".join(capsys.readouterr().out.split())
    assert "not the one recorded" in report and "all 1 0 0%" in report


@pytest.mark.parametrize(
    ("box", "age", "up", "problem"),
    [
        ((3.2, 0), 0, 1, ""),
        ((3.5, 0), 0, 1, "m from its goal, though the pilot saw it there"),
        ((3, 0), 0, 0.5, "the tracked box is not upright"),
        ((3, 0), 1, 1, "the tracked box was lost, so its arrival is unconfirmed"),
    ],
)
def test_a_tracked_box_must_bear_out_the_pilot(lockstep, bundle, monkeypatch, box, age, up, problem):
    bench = lockstep(bundle, {"goals": [[3, 0]]}, tracked=True)

    def claim_arrival():
        monkeypatch.setattr(Pilot, "status", "done")
        x, y = in_room(bench.world.pose).to_parent(box)
        bench.box = Fix(bench.monotonic() - age, Pose(x, y, 0), up)

    bench.at("run", 1, claim_arrival)
    ending = bench.run()
    assert ending.arrived == (not problem) and problem in (ending.problem or "")


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [(lambda fix: fix._replace(pose=(9, 9, 0)), "pose jumped"), (lambda fix: "here", "the pose source failed")],
)
def test_a_pose_source_that_goes_wrong_ends_in_order(lockstep, bundle, spoil, problem):
    bench = lockstep(bundle, {}, tracked=True)
    bench.at("run", 2, lambda: setattr(bench, "each_step", lambda: setattr(bench, "robot", spoil(bench.robot))))
    ending = bench.run()
    assert problem in ending.problem and bench.counts["run"] == 3
    assert_handed_back(bench, ending)


def test_a_policy_that_outputs_a_million_stays_within_limits(lockstep, bundle):
    bench, signs = lockstep(bundle, pose=POSE), itertools.cycle([-1e6, 1e6])
    hoist(bench)
    replace_targets(bench, lambda: np.full(23, next(signs)))
    bench.at("run", 30, lambda: bench.controls.request(Request.DAMP))
    bench.run()
    steps = bench.steps()
    q, kp, kd = (np.array([getattr(command, key) for command in bench.commands[:-1]]) for key in ("q", "kp", "kd"))
    torque = kp * (q - [step["joint_pos"] for step in steps]) - kd * [step["joint_vel"] for step in steps]
    assert ((q >= LOW) & (q <= HIGH)).all() and (np.abs(torque) <= PEAK + 1e-6).all()
    assert (np.abs(torque[:, 11]) > 0.99 * PEAK[11]).sum() > 20, "the limits were really reached"


def test_nothing_jumps_from_a_random_pose_or_at_a_hand_over(lockstep, bundle):
    pose = np.clip(POSE + np.random.default_rng(1).uniform(-0.9, 0.9, 23), LOW, HIGH)
    bench = lockstep(bundle, pose=pose)
    hoist(bench)
    modes = []
    bench.at("take_over", 5, lambda: modes.append(bench.firmware.mode))
    bench.at("run", 5, lambda: bench.controls.request(Request.STOP))
    assert bench.run().left_in == "prepare"
    assert modes == [Mode.DAMPING], "the measured pose comes before custom mode"
    np.testing.assert_allclose(bench.commands[0].q, pose, atol=0.05)
    assert np.abs(np.diff([command.q for command in bench.commands], axis=0)).max() < 0.04
    assert np.abs(np.diff([command.kp for command in bench.commands], axis=0)).max() < 12
