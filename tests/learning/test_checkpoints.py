import os

import pytest
import torch

from vofa_sim2real.core.errors import UserError
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import networks
from vofa_tasks.learning.controller import ControllerIO
from vofa_tasks.learning.stages import STAGES


def test_the_shipped_stages_were_trained_on_one_another():
    student, teacher, controller = (checkpoints.load(stage) for stage in ("student", "teacher", "controller"))
    for child, parent in ((student, teacher), (student, controller), (teacher, controller)):
        checkpoints.require_parent(child, parent)
        assert checkpoints.policy_hash(child["parents"][parent["stage"]]) == checkpoints.policy_hash(parent)
    controller["policy"]["lower"]["weights"]["0.bias"][0] += 1e-3
    with pytest.raises(UserError, match="was trained on controller"):
        checkpoints.require_parent(teacher, controller)


def test_a_controller_of_release_0_1_keeps_its_own_poses_and_is_not_made_to_step(root, tmp_path):
    student = torch.load(root / "tests/fixtures/format_1/student.pt", weights_only=True)
    controller = student["parents"]["controller"]
    del controller["record"]["controller"]["catch_speed"], controller["record"]["controller"]["catch_jolt"]
    controller["record"]["controller"]["push_pose"] = (0.25,) * 10
    checkpoints.save(controller, tmp_path / "old.pt")
    io = ControllerIO(networks.controller_spec(checkpoints.load(tmp_path / "old.pt")), 1)
    for _ in range(20):
        io.observe(torch.full((1, 52), 5.0), torch.zeros(1, 3), io.push_pose[None], torch.ones(1, 1, dtype=torch.bool))
    assert io.stride.item() == 0.0 and io.push_pose.tolist() == [0.25] * 10


def test_loading_runs_no_pickled_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"format": 1, "stage": "student", "policy": Payload()}, tmp_path / "model.pt")
    with pytest.raises(UserError, match="not a VOFA checkpoint"):
        checkpoints.load(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("share", [0.0, 0.0001, 0.3, 0.999])
def test_a_truncated_file_is_named_as_such(tmp_path, share):
    whole = STAGES["controller"].shipped.read_bytes()
    (tmp_path / "model.pt").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(UserError, match="truncated"):
        checkpoints.load(tmp_path / "model.pt")


def test_one_flipped_bit_in_the_weights_is_found(tmp_path):
    damaged = bytearray(STAGES["student"].shipped.read_bytes())
    damaged[len(damaged) // 2] ^= 0x20
    (tmp_path / "model.pt").write_bytes(damaged)
    with pytest.raises(UserError, match="damaged"):
        checkpoints.load(tmp_path / "model.pt")


def test_a_policy_is_refused_by_a_task_that_prepares_its_inputs_otherwise():
    student = checkpoints.load("student")
    checkpoints.require_same_specs(student, student["record"])
    with pytest.raises(UserError, match=r"another env\.inputs"):
        checkpoints.require_same_specs(student, {"inputs": {**student["record"]["inputs"], "frame_period": 5}})


def test_a_newer_format_is_refused(tmp_path):
    checkpoints.save({**checkpoints.load("controller"), "format": 3}, tmp_path / "model.pt")
    with pytest.raises(UserError, match="upgrade VOFA"):
        checkpoints.load(tmp_path / "model.pt")


def test_a_failed_write_leaves_the_earlier_checkpoint(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    checkpoints.save(checkpoints.load("controller"), tmp_path / "model.pt")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(UserError, match="No space"):
        checkpoints.save(checkpoints.load("teacher"), tmp_path / "model.pt")
    assert checkpoints.load(tmp_path / "model.pt")["stage"] == "controller"
    assert [path.name for path in tmp_path.iterdir()] == ["model.pt"]


def test_learning_code_imports_no_simulator(python):
    script = """
import pkgutil, sys, importlib, vofa_tasks.learning as learning
for module in pkgutil.iter_modules(learning.__path__):
    importlib.import_module(f"vofa_tasks.learning.{module.name}")
print(sorted({"isaaclab", "mujoco", "newton", "warp"} & set(sys.modules)))
"""
    assert python("-c", script).strip() == "[]"
