import json
from pathlib import Path

import mujoco
import numpy as np
import pytest
import stand_ins

from vofa_sim2real.core import t1
from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_bundle_describes_itself_in_strict_json_and_loads_reset(bundle):
    fields = json.loads((bundle / "manifest.json").read_text(), parse_constant=pytest.fail)
    assert fields["joint_names"] == list(t1.JOINT_NAMES)
    assert fields["position_limits"] == [list(joint.limits) for joint in t1.JOINTS]
    loaded = load_bundle(bundle)
    assert (loaded.manifest.kp, loaded.manifest.robot) == (tuple(stand_ins.KP), t1.T1)
    assert loaded.trained_on == [Scenario()]
    targets = loaded.policy(np.zeros(3), (0, 0, -1), stand_ins.POSE, np.zeros(23), (0, 0))
    assert targets[stand_ins.SHOULDER] == pytest.approx(stand_ins.POSE[stand_ins.SHOULDER] + 0.0001, abs=1e-6)


def test_the_mjcf_is_the_robot_with_the_bundles_gains(bundle):
    model = mujoco.MjModel.from_xml_path(str(bundle / "robot.xml"))
    assert [model.actuator(index).name for index in range(model.nu)] == list(t1.JOINT_NAMES)
    np.testing.assert_allclose(model.actuator_gainprm[:, 0], stand_ins.KP)
    assert model.body_mass.sum() == pytest.approx(t1.MASS)


@pytest.mark.parametrize(
    "edit",
    [
        lambda fields: fields.update(kp=[10 * gain for gain in fields["kp"]]),
        lambda fields: fields["camera"].update(horizontal_fov=1.0),
        lambda fields: fields["robot"]["joints"][3].update(effort=500),
        lambda fields: fields.update(format=1),
        lambda fields: fields.pop("checksum"),
    ],
)
def test_any_edit_of_the_manifest_is_refused(bundle, edit):
    stand_ins.edit_manifest(bundle, edit, new_checksum=False)
    with pytest.raises(UserError, match="edited or damaged"):
        load_bundle(bundle)


def test_a_manifest_that_an_editor_only_saved_again_loads(bundle):
    path, before = bundle / "manifest.json", load_bundle(bundle).manifest
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_bundle(bundle).manifest.kp == before.kp


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda fields: fields["kp"].pop(), "kp must hold 23"),
        (lambda fields: fields["kd"].__setitem__(0, float("nan")), r"kd\[0\]"),
        (lambda fields: fields["joint_names"].reverse(), "SDK order"),
        (lambda fields: fields["effort_limit"].__setitem__(3, 500), "limits of Left_Shoulder_Roll"),
        (lambda fields: fields["files"].update({"../other.pt": "0"}), "files must list"),
        (lambda fields: fields["self_test"].pop("policy.pt"), "self_test must hold"),
        (lambda fields: fields["self_test"]["policy.pt"][0]["inputs"].clear(), "failed its self-test"),
        (lambda fields: fields["self_test"]["policy.pt"][4]["output"].__setitem__(9, 2.0), "call 5, forward"),
        (lambda fields: fields.update(format=3), "format 3.*Update VOFA"),
        (lambda fields: fields["provenance"].update(stage="teacher"), "holds a teacher"),
    ],
)
def test_a_manifest_that_was_written_wrongly_is_refused(bundle, edit, message):
    stand_ins.edit_manifest(bundle, edit)
    with pytest.raises(UserError, match=message):
        load_bundle(bundle)


@pytest.mark.parametrize("name", ["manifest.json", "controller.pt", "policy.onnx", "robot.xml"])
def test_a_truncated_or_missing_file_is_refused(bundle, name):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:100])
    with pytest.raises(UserError, match=f"{name} is damaged"):
        load_bundle(bundle)
    (bundle / name).unlink()
    with pytest.raises(UserError, match="No such file"):
        load_bundle(bundle)


def test_writing_again_replaces_the_whole_bundle(bundle):
    stand_ins.write(bundle, speed=None)
    assert load_bundle(bundle).odometry is None
    assert not any(name.startswith("odometry") for name in contents(bundle))
    assert list(bundle.parent.iterdir()) == [bundle]


@pytest.mark.parametrize("name", ["notes.txt", "robot.xml", "manifest.json"])
def test_a_folder_with_a_users_own_or_edited_file_is_left_alone(bundle, name):
    (bundle / name).write_text("mine")
    before = contents(bundle)
    with pytest.raises(UserError, match="something other than a bundle"):
        stand_ins.write(bundle, speed=None)
    assert contents(bundle) == before


def test_a_write_that_fails_at_the_last_moment_keeps_the_earlier_bundle(bundle, monkeypatch):
    before, rename = contents(bundle), Path.rename

    def full_disk(source, target):
        if source.name == target.name:
            raise OSError(28, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", full_disk)
    with pytest.raises(UserError, match="No space left"):
        stand_ins.write(bundle, speed=None)
    assert contents(bundle) == before
