"""The shipped policy through the real SDK: what stand-ins, which cannot step, do not show."""

import pytest

from vofa_sim2real.bridge import recording
from vofa_sim2real.bridge.link import Mode


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped") / "bundle"
    pytest.importorskip("vofa_tasks.workflows.export").export_bundle(folder)
    return folder


def test_losing_depth_against_80_newtons_holds_without_a_fall_and_then_hands_back(rig, shipped):
    rig.start(shipped, quick_ramp=False)
    rig.wait_for_commands(25)
    rig.robot.press_on_hands(80.0)
    rig.wait_for_commands(75)
    rig.inject("grab hangs")
    rig.expect("Stopping")
    rig.wait_for_commands(150)
    assert rig.robot.mode() == Mode.CUSTOM, "the firmware's stance could not bear this force"
    rig.robot.press_on_hands(0.0)
    assert rig.finish() == 1
    assert rig.robot.heard().mode_requests == [Mode.CUSTOM, Mode.PREPARE]
    assert not rig.robot.has_fallen(after=2.5)


def test_a_robot_that_is_stopped_while_it_leans_on_a_heavy_box_is_handed_back(rig, shipped, tmp_path):
    (tmp_path / "heavy.yaml").write_text("box: {position: [1.8, 0], yaw: 0, mass: 14, friction: 0.6}")
    rig.launch(
        "sim", shipped, "--scenario", tmp_path / "heavy.yaml", "--goal", 6, 0, "--time-limit", 6, quick_ramp=False
    )
    assert rig.finish() == 1
    (truth,), (end,) = rig.messages(recording.TRUTH), rig.messages(recording.END)
    assert truth["cause"] == "stopped" and 1.0 < truth["distance"] < 3.9, "it was not stopped in the middle of a push"
    assert end["left_in"] == "prepare" and "fell after" not in rig.output


def test_the_shipped_student_pushes_a_box_to_its_goal(rig, shipped, tmp_path):
    (tmp_path / "ahead.yaml").write_text("box: {position: [2, 0], yaw: 0, mass: 4, friction: 0.6}")
    rig.launch("sim", shipped, "--scenario", tmp_path / "ahead.yaml", "--goal", 3, 0, quick_ramp=False)
    assert rig.finish() == 0
    assert "In truth: success" in rig.output
