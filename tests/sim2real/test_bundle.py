import json
from pathlib import Path

import pytest
import stand_ins
import torch

from vofa_sim2real.core import t1
from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_bundle_describes_itself_in_strict_json_and_loads_reset(bundle):
    fields = json.loads((bundle / "manifest.json").read_text(), parse_constant=pytest.fail)
    assert fields["joint_names"] == list(t1.JOINT_NAMES)
    assert fields["position_limits"][14] == [0.0, 2.1817]
    loaded = load_bundle(bundle)
    assert loaded.manifest.kp == tuple(stand_ins.KP)
    assert loaded.trained_on == [Scenario()]
    assert loaded.policy.calls == torch.jit.load(bundle / "policy.pt").calls == 0


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda fields: fields["kp"].pop(), "kp: .*23"),
        (lambda fields: fields["kd"].__setitem__(0, float("nan")), r"kd\[0\]"),
        (lambda fields: fields["joint_names"].reverse(), "SDK order"),
        (lambda fields: fields["effort_limit"].__setitem__(3, 500), "Left_Shoulder_Roll go beyond"),
        (lambda fields: fields["files"].update({"../other.pt": "0"}), "files must list"),
        (lambda fields: fields["self_test"].pop("policy.pt"), "self_test must hold"),
        (lambda fields: fields["self_test"]["policy.pt"][0]["inputs"].pop(), "failed its self-test"),
    ],
)
def test_an_edited_manifest_is_refused(bundle, edit, message):
    fields = json.loads((bundle / "manifest.json").read_text())
    edit(fields)
    (bundle / "manifest.json").write_text(json.dumps(fields))
    with pytest.raises(UserError, match=message):
        load_bundle(bundle)


@pytest.mark.parametrize("name", ["manifest.json", "controller.pt"])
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
    assert sorted(contents(bundle)) == ["controller.pt", "manifest.json", "policy.pt"]
    assert list(bundle.parent.iterdir()) == [bundle]


def test_a_folder_with_other_files_is_left_alone(bundle):
    (bundle / "notes.txt").write_text("mine")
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
