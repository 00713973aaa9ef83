"""Machines with a GPU, as far as they can be imitated, and ``vofa doctor``."""

import os
import re
import sys
import tomllib

import pytest
import torch
from packaging.requirements import Requirement

from vofa_tasks import cli
from vofa_tasks.common import launch
from vofa_tasks.doctor import report, trajectory
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import machine

WITH_CUDA = """
import torch
from vofa_tasks.learning import machine
machine.default_device = lambda: "cuda:0"
from vofa_tasks.cli import train
from vofa_tasks.physics.presets import backend_name
from vofa_tasks.workflows import training

def describe(run, *_):
    env, agent = run.configs()
    print(">", backend_name(env.sim.physics), env.scene.num_envs, agent.algorithm.buffer, agent.device)
    return "", False

training.train = describe
for arguments in ("", "--device cpu", "--device cpu physics=newton_mjwarp"):
    train.main(["--task", "VOFA-Student-v0", *arguments.split()])
"""


def test_asking_for_the_cpu_beside_a_gpu_chooses_the_cpus_backend_and_sizes(python):
    default, cpu, named = (line.split() for line in re.findall(r"^> (.*)", python("-c", WITH_CUDA), re.MULTILINE))
    assert default[:2] == ["newton_mjwarp", "4096"] and named[0] == "newton_mjwarp"
    assert cpu[:2] == ["mujoco_cpu", "512"] and int(cpu[2]) < int(default[2]) and cpu[3] == "cpu"


def executable(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    ("nvidia_smi", "reason"),
    [
        ("echo 'NVIDIA RTX 4090, 570.133.20'", "has driver 570.133.20, and CUDA needs 580.65.06 or later"),
        ("echo 'NVIDIA RTX 4090, 580.105.08'", "CUDA_VISIBLE_DEVICES='' may be hiding the NVIDIA RTX 4090"),
        ("echo 'NVIDIA-SMI has failed'; exit 9", "no NVIDIA driver answers"),
    ],
)
def test_falling_back_to_the_cpu_is_explained_once(tmp_path, monkeypatch, capsys, nvidia_smi, reason):
    executable(tmp_path / "nvidia-smi", nvidia_smi)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert re.fullmatch(f"Default backend: mujoco_cpu on cpu, because .*{reason}", report.describe_machine()[-1])
    launch._explain_unused_card.cache_clear()
    for _ in range(2):
        launch._explain_unused_card()
    assert capsys.readouterr().err.count(reason) == bool(machine.nvidia_cards())


def test_the_doctor_passes_a_sound_backend_and_ends_in_a_block_to_paste(capsys):
    assert cli.main(["doctor", "--only", "mujoco_cpu"]) == 0
    (block,) = re.findall(r"```text\n(.*)```\n\Z", capsys.readouterr().out, re.DOTALL)
    assert f"torch {torch.__version__.partition('+')[0]}" in block and "Default backend: " in block
    assert re.findall(r"^mujoco_cpu (\w+): ok", block, re.MULTILINE) == list(report.CHECKS)


def test_the_doctor_reports_a_backend_that_crashes_and_goes_on(tmp_path, monkeypatch, capsys):
    script = f"""echo '{report.MARK}["trajectory", true, "fine"]'; echo 'illegal memory access'; exit 134"""
    monkeypatch.setattr(sys, "executable", executable(tmp_path / "python", script))
    assert cli.main(["doctor", "--only", "mujoco_cpu", "newton_mjwarp"]) == 1
    block = capsys.readouterr().out.partition("```text")[2]
    assert block.count("controller: FAILED: its process ended with status 134\n    illegal memory access") == 2


def test_the_trajectory_needs_no_policy_and_shows_a_backend_that_drops_the_delay(monkeypatch):
    monkeypatch.delattr(checkpoints, "load")
    monkeypatch.setattr(trajectory._SwingArms, "arrived_targets", lambda self, _: self.targets)
    passed, errors = trajectory.compare(trajectory.simulate("mujoco_cpu"))
    assert not passed and re.match(r"joints \S+ rad \(over", errors)


def test_the_docs_give_a_source_install_of_isaac_lab_our_other_dependencies(root):
    page = (root / "docs/training.md").read_text()
    (listed,) = re.findall(r"^pip install --no-deps \.\npip install (.*)$", page, re.MULTILINE)
    needed = tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(listed.split()) == {Requirement(line).name for line in needed} - {"isaaclab"} | {"viser"}
    assert machine.OLDEST_DRIVER in page and "\ncuda-toolkit==13.0." in (root / "constraints.txt").read_text()


def test_kit_needs_no_other_extension_to_enable_ours(root):
    extension = tomllib.loads((root / "extension.toml").read_text())
    assert "dependencies" not in extension
    for module in extension["python"]["module"]:
        assert (root / module["path"] / module["name"].partition(".")[0]).is_dir()
