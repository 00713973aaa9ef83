"""What must be refused before any command or mode change, checked at the robot's end of the real SDK."""

import json
import time

import pytest
import stand_ins

from vofa_sim2real.bridge.link import Mode


def assert_refused(rig, *messages):
    assert rig.finish() == 2
    for message in messages:
        assert message in rig.output
    heard = rig.robot.heard()
    assert len(heard.q) == 0
    assert heard.mode_requests == []


@pytest.mark.parametrize(
    ("edit", "cause", "cure"),
    [
        (lambda fields: fields["files"].update({"policy.pt": "0"}), "policy.pt is damaged", "Copy the whole bundle"),
        (lambda fields: fields.update(format=2), "has format 2", "Update VOFA"),
        (lambda fields: fields["provenance"].update(stage="teacher"), "holds a teacher", "--policy student"),
        (lambda fields: fields["self_test"]["policy.pt"][3].update(output=[0] * 23), "self-test", "vofa export"),
    ],
    ids=["damaged", "newer", "teacher", "self-test"],
)
def test_a_bad_bundle(rig, bundle, edit, cause, cure):
    fields = json.loads((bundle / "manifest.json").read_text())
    edit(fields)
    (bundle / "manifest.json").write_text(json.dumps(fields))
    rig.launch("run", bundle, "--goal", 3, 1)
    assert_refused(rig, cause, cure)


def test_a_robot_with_29_joints(rig, bundle):
    rig.switch_on(fault="29 joints")
    rig.launch("run", bundle, "--goal", 3, 1)
    assert_refused(rig, "has 29 joints", "four-joint arms")


def test_another_lens(rig, bundle):
    rig.launch("run", bundle, "--goal", 3, 1, focal_length=282.0)
    assert_refused(rig, "focal length is +6%", "horizontal_fov: 1.697")


def test_no_pyzed(rig, bundle):
    rig.launch("run", bundle, "--goal", 3, 1, focal_length=None)
    assert_refused(rig, "pyzed.sl cannot be imported", "get_python_api.py")


def test_a_robot_that_another_program_drives(rig, bundle):
    rig.switch_on(hoisted=stand_ins.POSE)
    rig.robot.select_mode(int(Mode.CUSTOM))
    rig.launch("run", bundle, "--goal", 3, 1)
    assert_refused(rig, "is in custom mode", "select prepare mode")


def test_a_robot_that_fell_while_it_waited(rig, bundle):
    rig.launch("run", bundle, "--goal", 3, 1)
    rig.expect("Ready")
    rig.inject("knocked over")
    rig.wait_until(rig.robot.has_fallen)
    time.sleep(0.3)
    rig.answer("Ready", "x")
    assert_refused(rig, "the robot has fallen")


def test_an_earlier_recording_is_not_overwritten(rig, bundle):
    rig.recording.write_text("yesterday")
    rig.launch("run", bundle, "--goal", 3, 1)
    assert_refused(rig, "File exists", "--record")
    assert rig.recording.read_text() == "yesterday"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--goal X Y"),
        ("--goal 300 100", "divide centimetres by 100"),
        ("--goal nan 0", "finite number"),
        ("--goal 3 1 --walk", "Leave out --goal"),
        ("--goal 3 1 --goal-frame room", "Add --mocap HOST"),
        ("--goal 3 1 --arrival tracked", "--box-id"),
        ("--goal 3 1 --pose learned", "has no odometry.pt"),
        ("--walk --network eth7", "not an interface of this machine"),
    ],
)
def test_bad_options(rig, tmp_path, options, message):
    rig.launch("run", stand_ins.write(tmp_path / "bundle", speed=None), *options.split())
    assert_refused(rig, message)
