"""The shipped policy through the real SDK: what stand-ins, which cannot step, do not show."""

import pytest

from vofa_sim2real.bridge.link import Mode


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped") / "bundle"
    pytest.importorskip("vofa_tasks.export").export_bundle(folder)
    return folder


def change_load(rig, forces, commands):
    """The load is taken up over 1 s and eased off over 5 s. docs/deployment.md says what sudden changes do."""
    for force in forces:
        rig.robot.press_on_hands(float(force))
        rig.wait_for_commands(commands)


def test_losing_depth_against_80_newtons_holds_without_a_fall_and_then_hands_back(rig, shipped):
    rig.start(shipped, quick_ramp=False)
    rig.wait_for_commands(25)
    change_load(rig, range(8, 81, 8), commands=5)
    rig.wait_for_commands(25)
    rig.inject("grab hangs")
    rig.expect("Stopping")
    rig.wait_for_commands(150)
    assert rig.robot.mode() == Mode.CUSTOM, "the firmware's stance could not bear this force"
    change_load(rig, range(78, -1, -2), commands=6)
    assert rig.finish() == 1
    assert rig.robot.heard().mode_requests == [Mode.CUSTOM, Mode.PREPARE]
    assert not rig.robot.has_fallen(after=2.5)


def test_the_shipped_student_pushes_a_box_to_its_goal(rig, shipped, tmp_path):
    (tmp_path / "ahead.yaml").write_text("box: {position: [2, 0], yaw: 0, mass: 4, friction: 0.6}")
    rig.launch("sim", shipped, "--scenario", tmp_path / "ahead.yaml", "--goal", 3, 0, quick_ramp=False)
    assert rig.finish() == 0
    assert "In truth: success" in rig.output
