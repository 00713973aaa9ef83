"""Each mistake gets one short message, a non-zero exit, and leaves earlier output whole."""

import json

import filelock
import pytest
import torch

from vofa_tasks import cli
from vofa_tasks.cli import play, train
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.machine import has_isaac_sim
from vofa_tasks.learning.stages import STAGES

MAINS = {"vofa": cli.main, "train": train.main, "play": play.main}
EARLIER = json.dumps({"cells": [{"name": "front", "episodes": 1}]}, indent=1)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out.json").write_text(EARLIER)
    (tmp_path / "small.yaml").write_text("box: {mass: 3}")
    (tmp_path / "soft.yaml").write_text("floor: {slope: 0.02}")
    (tmp_path / "typo.yaml").write_text("box: {mas: 3}")
    (tmp_path / "centimetres.yaml").write_text("box: {size: [100, 100, 70]}")
    (tmp_path / "teacher.pt").symlink_to(STAGES["teacher"].shipped)
    (tmp_path / "cut.pt").write_bytes(STAGES["teacher"].shipped.read_bytes()[:5000])
    other = checkpoints.load("controller")
    other["policy"]["lower"]["weights"]["0.bias"] += 0.01
    checkpoints.save(other, tmp_path / "other.pt")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("vofa evaluate --json out.json --scenario typo.yaml", "mass"),
        ("vofa evaluate --json out.json --scenario centimetres.yaml", "centimetres"),
        ("vofa evaluate --json out.json --scenario nowhere.yaml", "Cannot read"),
        ("vofa evaluate --json out.json --episodes 0", "1 to 100,000"),
        ("vofa evaluate --json out.json --episodes 100001", "1 to 100,000"),
        ("vofa evaluate --json out.json --policy missing.pt", "no checkpoint file"),
        ("vofa evaluate --json out.json --policy cut.pt", "truncated"),
        ("vofa evaluate --json out.json --policy controller --suite masses", "does not push"),
        ("vofa evaluate --json out.json --cell back", "front, lateral, rear"),
        ("vofa evaluate --json out.json/inside.json", "Cannot write"),
        ("vofa evaluate --json out.json env.sim.dtt=0.002", "did you mean 'dt'"),
        ("vofa evaluate --json out.json env.sim.dt=0.003", "does not divide"),
        ("vofa evaluate --json out.json physics=bullet", "bullet"),
        ("vofa evaluate --json out.json --device cuda physics=mujoco_cpu", "--device cpu"),
        ("vofa evaluate --json out.json physics=isaacsim_physx", "Isaac Sim"),
        ("vofa evaluate --scenario small.yaml --json small.yaml", "another of this command's files"),
        ("vofa evaluate --policy other.pt --report ./other.pt", "another of this command's files"),
        ("vofa evaluate --json small.yaml", "not an earlier result"),
        ("vofa evaluate --report out.json", "not an earlier result"),
        ("vofa evaluate --json new --report new", "a file of its own"),
        ("vofa evaluate --policy teacher --policy controller", "does not push"),
        ("vofa evaluate --scenario small.yaml --scenario typo.yaml", "--scenario is given twice"),
        ("vofa export --policy student --policy other.pt --out bundle", "--policy is given twice"),
        ("vofa bench --json small.yaml", "not an earlier result"),
        ("vofa pipeline --out run --scenario soft.yaml", "hard, level floor"),
        ("vofa pipeline --out run --from nowhere", "no checkpoint file"),
        ("train --task VOFA-FALCON-v0 --video --video_length 20000", "at most 15000"),
        ("train --task VOFA-FALCON-v0 --viz kit", "--checkpoint latest --viz viser"),
        ("train --task VOFA-FALCON-v0 --logger neptune", "needs the package"),
        ("vofa demo --out out.json", ".webp"),
        ("vofa demo --episodes 500", "use vofa evaluate"),
        ("vofa demo --replay rear:7", "CELL:INDEX"),
        ("vofa export --policy teacher --out bundle", "a student is needed"),
        ("vofa export --out .", "something other than a bundle"),
        ("vofa pipeline --out out.json/run", "Cannot write"),
        ("vofa pipeline --out run --budget nan", "--budget"),
        ("vofa pipeline --out run agent.sed=1", "did you mean 'seed'"),
        ("train --task VOFA-Teacher-v1", "VOFA-Teacher-v0"),
        ("train --task VOFA-FALCON-v0 agent.algorithm.lower.gama=0.9", "did you mean 'gamma'"),
        ("train --task VOFA-FALCON-v0 env.rewards.tilt.weight=heavy", "expects a number"),
        ("train --task VOFA-FALCON-v0 env.episode_length_s=nan", "expects a number"),
        ("train --task VOFA-FALCON-v0 --resume", "--checkpoint"),
        ("train --task VOFA-FALCON-v0 --load_run 2026-01-01", "--checkpoint"),
        ("train --task VOFA-FALCON-v0 --checkpoint latest", "no checkpoint under"),
        ("train --task VOFA-FALCON-v0 --teacher teacher.pt", "takes no --teacher"),
        ("train --task VOFA-Student-v0 --checkpoint teacher.pt", "a student is needed"),
        ("train --task VOFA-Student-v0 --teacher other.pt", "a teacher is needed"),
        ("train --task VOFA-Student-v0 --controller other.pt", "was trained on controller"),
        ("train --task VOFA-Teacher-v0 --checkpoint teacher.pt --controller other.pt", "was trained on controller"),
        ("train --task VOFA-Teacher-v0 --scenario typo.yaml", "mass"),
        ("play --task VOFA-Student-v0 --checkpoint teacher.pt", "a student is needed"),
    ],
)
def test_a_mistake_is_explained(folder, capsys, command, message):
    name, *arguments = command.split()
    if "physx" in command and has_isaac_sim():
        pytest.skip("Isaac Sim is installed")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert MAINS[name](arguments) == 2
    error = capsys.readouterr().err
    assert message in error and "Traceback" not in error
    assert all(path.read_bytes() == content for path, content in before.items())
    assert not (folder / "logs").exists() and not (folder / "run/pipeline.json").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
def test_cuda_without_a_gpu_is_explained(folder, capsys):
    assert train.main(["--task", "VOFA-FALCON-v0", "--device", "cuda", "physics=newton_mjwarp"]) == 2
    assert "needs a CUDA GPU" in capsys.readouterr().err


def test_a_second_pipeline_in_the_same_folder_is_refused(folder, capsys):
    with filelock.FileLock(folder / "run" / ".lock"):
        assert cli.main(["pipeline", "--out", "run"]) == 2
    assert "Another pipeline" in capsys.readouterr().err


def test_help_imports_nothing_heavy(python):
    script = "import sys, vofa_tasks.cli, vofa_tasks.cli.play; print({'torch', 'numpy', 'isaaclab'} & set(sys.modules))"
    assert python("-c", script).strip() == "set()"
