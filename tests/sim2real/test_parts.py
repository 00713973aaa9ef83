"""The bridge's parts that need no SDK."""

import math
import os
import signal
import struct
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from stand_ins import KD, KP, POSE

from vofa_sim2real.bridge.commands import Command, blend, limit, stiff
from vofa_sim2real.bridge.controls import Controls, Request
from vofa_sim2real.bridge.faults import Interruption
from vofa_sim2real.bridge.health import MotorCheck, MotorReport
from vofa_sim2real.bridge.mocap import to_fix
from vofa_sim2real.bridge.pose import Fix, PoseCheck, is_fresh
from vofa_sim2real.bridge.stance import Stance
from vofa_sim2real.core import t1
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.state import State

LIMITS = np.array([joint.limits for joint in t1.JOINTS])
EFFORT = np.array([joint.effort for joint in t1.JOINTS])
quick = settings(max_examples=60, derandomize=True, deadline=None)


def joints(size):
    return arrays(float, 23, elements=st.floats(-size, size))


def state(angles=POSE, speeds=(0.0,) * 23, rpy=(0.0, 0.0, 0.0)):
    return State(0.0, np.array(rpy), np.zeros(3), np.array(angles), np.array(speeds))


def command(targets):
    return Command(np.array(targets), np.array(KP), np.array(KD))


@quick
@given(joints(1e6), joints(4), joints(30))
def test_a_limited_command_obeys_both_limits_in_any_state(targets, angles, speeds):
    now = state(angles, speeds)
    limited = limit(command(targets), now, LIMITS, EFFORT)
    assert ((LIMITS[:, 0] <= limited.q) & (limited.q <= LIMITS[:, 1])).all()
    assert (np.abs(limited.torque(now)) <= EFFORT + 1e-6).all()


def test_a_command_within_the_limits_is_sent_as_it_is():
    wanted = command(np.add(POSE, 0.02))
    np.testing.assert_equal(vars(limit(wanted, state(), LIMITS, EFFORT)), vars(wanted))


@quick
@given(joints(2), joints(2), joints(10), st.floats(0, 1))
def test_a_blend_of_commands_is_a_blend_of_their_torques(targets, angles, speeds, share):
    start, end, now = stiff(t1.T1, POSE), command(targets), state(angles, speeds)
    expected = (1 - share) * start.torque(now) + share * end.torque(now)
    np.testing.assert_allclose(blend(start, end, share).torque(now), expected, atol=1e-6)


def stance_after(states, error=0.02):
    stance = Stance(t1.T1)
    for each in states:
        stance.add(each, command(np.add(POSE, error)))
    return stance


def with_left_leg_bent(angle):
    return np.add(POSE, [0.0] * 11 + [-angle, 0, 0, 2 * angle, -angle, 0] + [0.0] * 6)


@pytest.mark.parametrize(
    ("states", "problem"),
    [
        ([state()] * 25, None),
        ([state()] * 24, "it is still moving"),
        ([state(with_left_leg_bent(0.1 * math.sin(step / 5))) for step in range(25)], "it is still moving"),
        ([state(with_left_leg_bent(0.4))] * 25, "one foot is off the floor"),
        ([state(rpy=(0, 0.25, 0))] * 25, "it is leaning on something"),
    ],
)
def test_only_a_still_robot_over_both_feet_may_be_handed_back(states, problem):
    assert stance_after(states).problem() == problem


def test_an_upright_robot_whose_ankles_strain_against_a_force_is_not_handed_back():
    assert stance_after([state()] * 25, error=-0.05).problem() == "it is leaning on something"


def test_stiffening_keeps_the_torque_that_carries_the_robot():
    np.testing.assert_allclose(stance_after([state()] * 25).stiffened().torque(state()), np.multiply(KP, 0.02))


def test_a_still_pose_is_frozen_only_while_stepping_and_a_wrapping_yaw_is_no_jump():
    check = PoseCheck()
    for step in range(100):
        check(Fix(step / 50, Pose(1, 2, 3.14)), stepping=step % 5 == 0)
    check(Fix(2.0, Pose(1, 2, -3.14)), stepping=True)
    with pytest.raises(Interruption, match="frozen"):
        for _ in range(6):
            check(Fix(2.0, Pose(1, 2, -3.0)), stepping=True)
    with pytest.raises(Interruption, match=r"jumped by 0\.00 m and 172 degrees"):
        check(Fix(2.02, Pose(1, 2, 0.0)), stepping=False)


def test_a_fix_that_is_old_or_not_finite_or_on_another_clock_is_not_used():
    fixes = [Fix(9.9, Pose(1, 2, 0)), Fix(9.5, Pose(1, 2, 0)), Fix(10, Pose(math.nan, 2, 0)), Fix(2e9, Pose(1, 2, 0))]
    assert [is_fresh(fix, 10.0) for fix in fixes] == [True, False, False, False]


@pytest.mark.parametrize(
    ("lost", "angle", "is_lost"),
    [
        (lambda tick: 7, lambda tick: tick, False),
        (lambda tick: int(tick == 3), lambda tick: 0, False),
        (lambda tick: tick, lambda tick: tick, True),
        (lambda tick: 1, lambda tick: 0, True),
    ],
    ids=["an old count", "one glitch", "a rising count", "a flag"],
)
def test_a_motor_is_lost_whether_the_sdk_counts_or_flags(lost, angle, is_lost):
    check, problems = MotorCheck(["hip", "knee"], 80.0), set()
    for tick in range(10):
        check.add(MotorReport(tick / 10, *np.array([(79, 79), (0, lost(tick)), (0, 0), (0, angle(tick))])))
        problems.add(check.problem)
    assert problems - {None} == ({"the motor of knee is lost"} if is_lost else set())


def remote(**fields):
    at_rest = dict.fromkeys(["event", "lx", "ly", "rx", "a", "b", "x", "back", "lt", "rt"], 0)
    return SimpleNamespace(**at_rest | fields)


def test_only_its_own_button_damps():
    operator = Controls()
    for pressed in (True, False, True, False):
        operator.on_remote(remote(b=pressed))
    assert operator.stop_requested and not operator.damping_requested
    operator.on_remote(remote(back=True, lt=True))
    assert operator.damping_requested


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGTSTP, signal.SIGQUIT, signal.SIGHUP])
def test_a_signal_is_an_orderly_stop_however_often_it_comes(number):
    with Controls() as operator:
        os.kill(os.getpid(), number)
        os.kill(os.getpid(), number)
    assert operator.stop_requested and not operator.damping_requested


def test_the_firmwares_chords_are_not_ours_and_a_lost_remote_stops():
    operator = Controls()
    operator.on_remote(remote(rt=True, x=True))
    assert not operator.take(Request.TAKE_OVER)
    operator.on_remote(remote(event=0x606))
    assert operator.stop_requested


def test_motion_capture_with_either_axis_up_gives_the_same_fix():
    sin, cos = math.sin(0.25), math.cos(0.25)
    for body, up in (
        (SimpleNamespace(pos=(1, 2, 0.6), rot=(0, 0, sin, cos)), "z"),
        (SimpleNamespace(pos=(1, 0.6, -2), rot=(0, sin, 0, cos)), "y"),
    ):
        fix = to_fix(body, up, 0.0)
        assert (*fix.pose, fix.up) == pytest.approx((1, 2, 0.5, 1))
        body.rot = (sin, 0, 0, cos)
        assert to_fix(body, up, 0.0).up == pytest.approx(math.cos(0.5))


@quick
@given(st.binary(max_size=40))
def test_the_relay_changes_only_the_clashing_parameter_and_survives_any_tail(tail):
    repair = pytest.importorskip("vofa_sim2real.sim.discovery").repair

    def announcement(parameter):
        parameters = struct.pack("<HH4sHH4sHH", 0x15, 4, b"\x07\x80\x07\x80", parameter, 4, b"data", 1, 0)
        body = struct.pack("<HH4x4s8x4x", 0, 16, b"\x00\x01\x00\xc2") + parameters
        return b"RTPS\x02\x01\x01\x10" + bytes(12) + struct.pack("<BBH", 0x15, 5, len(body)) + body

    assert repair(announcement(0x8007) + tail) == announcement(0) + tail
