"""The bridge's parts that need no SDK."""

import math
import struct
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from stand_ins import KD, KP, POSE

from vofa_sim2real.bridge import controls
from vofa_sim2real.bridge.commands import Command, blend, limit, stiff
from vofa_sim2real.bridge.controls import Controls, Request
from vofa_sim2real.bridge.faults import Interruption
from vofa_sim2real.bridge.pose import Fix, PoseCheck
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
    start, end, now = stiff(POSE), command(targets), state(angles, speeds)
    expected = (1 - share) * start.torque(now) + share * end.torque(now)
    np.testing.assert_allclose(blend(start, end, share).torque(now), expected, atol=1e-6)


def stance_after(states, error=0.02):
    stance = Stance()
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
    for second in range(3):
        check(Fix(second, Pose(1, 2, 3.14)), second, stepping=False)
    assert check(Fix(2.02, Pose(1, 2, -3.14)), 2.02, stepping=True).yaw == -3.14
    with pytest.raises(Interruption, match="frozen"):
        check(Fix(3.1, Pose(1, 2, -3.0)), 3.1, stepping=True)
    with pytest.raises(Interruption, match=r"jumped by 0\.00 m and 172 degrees"):
        check(Fix(3.12, Pose(1, 2, 0.0)), 3.12, stepping=False)
    with pytest.raises(Interruption, match="lost"):
        check(Fix(3.14, Pose(math.nan, 2, 0.0)), 3.14, stepping=False)


def remote(**fields):
    return SimpleNamespace(
        **{**dict.fromkeys(["event", "lx", "ly", "rx", "a", "b", "x", "y", "lt", "rt"], 0), **fields}
    )


def test_an_echoed_signal_or_a_held_button_is_one_stop(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(controls, "time", clock)
    operator, now = Controls(), 0.0
    operator.on_remote(remote(b=True))
    now = 0.01
    operator.request(Request.STOP)
    now = 1.0
    operator.on_remote(remote(b=True))
    assert operator.stop_requested and not operator.damping_requested
    operator.on_remote(remote())
    operator.on_remote(remote(b=True))
    assert operator.damping_requested


def test_the_firmwares_chords_are_not_ours_and_a_lost_remote_stops():
    operator = Controls()
    operator.on_remote(remote(rt=True, y=True))
    assert not operator.take(Request.NEXT_GOAL)
    operator.on_remote(remote(event=0x606))
    assert operator.stop_requested


def test_motion_capture_with_either_axis_up_gives_the_same_fix():
    to_fix = pytest.importorskip("vofa_sim2real.bridge.mocap").to_fix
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
