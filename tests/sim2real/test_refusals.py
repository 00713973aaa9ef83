"""What the command line must refuse before it opens a link to any robot."""

import sys

import pytest
import stand_ins

from vofa_sim2real import cli
from vofa_sim2real.bridge import app, link
from vofa_sim2real.core.errors import UserError


@pytest.fixture
def refusal(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setitem(sys.modules, "pyzed", None)
    monkeypatch.setattr(link, "default_interface", lambda: link.LOOPBACK)
    monkeypatch.setattr(app, "connect", lambda network: pytest.fail("the link was opened"))

    def refusal(*argv):
        assert cli.main(list(map(str, argv))) == 2
        assert not list(tmp_path.rglob("*.mcap"))
        return capsys.readouterr().err

    return refusal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--goal X Y or --job FILE"),
        ("--goal 300 100", "divide centimetres by 100"),
        ("--goal nan 0", "finite number"),
        ("--job none.yaml", "none.yaml"),
        ("--goal 3 1 --walk", "Leave out --goal"),
        ("--goal 3 1 --goal-frame room", "Add --mocap HOST"),
        ("--goal 3 1 --box-id 2", "Add --mocap HOST"),
        ("--goal 3 1 --pose firmware", "must be learned, mocap or module:Class"),
        ("--goal 3 1 --pose math:Tracker", "cannot be imported"),
        ("--goal 3 1 --camera builtins:object", "has no intrinsics, mount, grab, close"),
        ("--goal 3 1", "get_python_api.py"),
    ],
)
def test_bad_options(refusal, bundle, options, message):
    assert message in refusal("run", bundle, *options.split())


def test_a_bundle_without_odometry_needs_a_tracker(refusal, tmp_path):
    assert "has no odometry" in refusal("run", stand_ins.write(tmp_path / "bundle", speed=None), "--goal", 3, 1)


def test_a_damaged_bundle(refusal, bundle):
    stand_ins.edit_manifest(bundle, lambda fields: fields["kp"].reverse(), new_checksum=False)
    assert "edited or damaged" in refusal("run", bundle, "--walk")


def test_sim_without_cyclonedds_says_so_in_one_line(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "cyclonedds", None)
    (line,) = refusal("sim", "bundle").splitlines()
    assert "needs cyclonedds" in line and "3.10 to 3.13" in line


def test_an_unknown_interface(monkeypatch):
    monkeypatch.setitem(sys.modules, "booster_robotics_sdk_python", object())
    with pytest.raises(UserError, match="not an interface of this machine"):
        link.connect(link.Network("eth77", 37))
