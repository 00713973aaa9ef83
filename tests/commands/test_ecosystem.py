"""The tasks under Isaac Lab's own commands, skrl, several processes and USD's validators."""

import os
import shutil
import subprocess
import sys

import pytest
import torch
from isaaclab_rl.entrypoints.dispatch import run_cli
from pxr import Sdf, Usd, UsdGeom, UsdValidation

from vofa_sim2real.core.bundle import load_bundle
from vofa_tasks import cli
from vofa_tasks.api import evaluate, load_policy
from vofa_tasks.cli import play, train
from vofa_tasks.common.launch import resolve
from vofa_tasks.learning.stages import STAGES

SMALL = ["--num_envs", "4", "--max_iterations", "1"]


def test_isaac_labs_own_trainer_finds_a_task_and_writes_our_checkpoints(python, tmp_path):
    python("-m", "isaaclab", "train", "--task", "VOFA-FALCON-v0", *SMALL)
    (path,) = tmp_path.glob("logs/rsl_rl/controller/*/model_0.pt")
    assert load_policy(path).actor()({"policy": torch.zeros(1, 251)}).shape == (1, 23)


@pytest.fixture
def brief_playback(tmp_path, monkeypatch):
    """Isaac Lab's playback runs until Ctrl-C. This ends it after 20 steps, and lists the commands that got so far."""
    played = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("isaaclab_rl.entrypoints.common.video_playback_steps", lambda *_: played.append(1) or 20)
    return played


@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_isaac_labs_own_play_runs_and_exports_each_stage(stage, brief_playback, tmp_path):
    path = shutil.copy(stage.shipped, tmp_path)
    assert run_cli("play", ["--task", stage.task, "--checkpoint", path]) == 0
    assert brief_playback and (tmp_path / "exported/policy.onnx").exists()


def test_the_published_stages_plug_into_one_another_and_the_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parent = []
    for stage in STAGES.values():
        assert train.main(["--task", stage.task, "presets=paper", *SMALL, *parent]) == 0
        (path,) = tmp_path.glob(f"logs/rsl_rl/{stage.name}/*/model_1.pt")
        parent = [f"--{stage.name}", str(path)]
    assert cli.main(["export", "--policy", str(path), "--out", "bundle"]) == 0
    assert load_bundle("bundle").manifest.kp[2] == 20.0
    assert evaluate(path, episodes=1, cells=["front"]).cells[0].failures == {"fall": 1}


def test_a_teacher_from_skrl_plays_and_loads_as_the_same_network(python, root, tmp_path, brief_playback):
    pytest.importorskip("skrl")
    arguments = ["--task", "VOFA-Teacher-v0", "--rl_library", "skrl", "--num_envs", "4", "--max_iterations", "2"]
    python(root / "scripts/rsl_rl/train.py", *arguments)
    (path,) = tmp_path.glob("logs/skrl/teacher/*/checkpoints/agent_100.pt")
    assert load_policy(path).checkpoint["record"]["recipe"] == "with_align"
    assert play.main([*arguments[:4], "--checkpoint", str(path)]) == 0 and brief_playback
    *hidden, last = zip(*[iter(list(torch.load(path)["policy"].values())[1:])] * 2, strict=True)
    expected = inputs = torch.randn(3, 40)
    for layer in hidden:
        expected = torch.nn.functional.linear(expected, *layer).relu()
    assert torch.allclose(load_policy(path).actor()({"policy": inputs}), torch.nn.functional.linear(expected, *last))


RANK = """
import sys, torch
from pathlib import Path
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from vofa_tasks.common.launch import open_env, resolve
from vofa_tasks.learning.runner import Runner

rank, states = int(sys.argv[1]), {}
torch.distributed.init_process_group("gloo", f"file://{Path.cwd()}/meeting", rank=rank, world_size=2)
for name, task, overrides in [
    ("controller", "VOFA-FALCON-v0", []),
    ("teacher", "VOFA-Teacher-v0", ["agent.algorithm.clone_iterations=1", "agent.algorithm.ppo.normalise=true"]),
    ("student", "VOFA-Student-v0", []),
]:
    env_cfg, agent_cfg = resolve(task, overrides)
    env_cfg.scene.num_envs, env_cfg.seed, agent_cfg.num_steps_per_env = 6, rank, 20
    with open_env(task, env_cfg) as env:
        runner = Runner(RslRlVecEnvWrapper(env), agent_cfg.to_dict(), Path(name))
        for state in env.curricula().values():
            state.fill_(0.3 + 0.4 * rank)
        runner.train(2)
        states[name] = {**runner.alg.modules.state_dict(), **env.curricula(), "seen": env.obs_buf["policy"]}
torch.save(states, f"rank{rank}.pt")
"""


def test_two_ranks_agree_on_weights_normalisers_and_curricula(tmp_path):
    environment = {
        **os.environ,
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "OMP_NUM_THREADS": "1",
    }
    ranks = [subprocess.Popen([sys.executable, "-c", RANK, rank], cwd=tmp_path, env=environment) for rank in "01"]
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in "01")
    for stage, state in first.items():
        assert [name for name in state if not torch.equal(state[name], second[stage][name])] == ["seen"]
    assert first["teacher"]["teacher.actor.obs_normalizer.count"] == 2 * 6 * 4


@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_the_physx_configs_resolve(stage):
    cfg, _ = resolve(stage.task, ["physics=isaacsim_physx"])
    cfg.validate()
    assert type(cfg.sim.physics).__name__ == "PhysxCfg"


def test_the_usd_passes_validation_and_physx_would_take_the_larger_friction(make_env, tmp_path):
    with make_env("teacher", 1, "env.all_collisions=true") as env:
        source = env.sim.stage.Flatten()
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdGeom.SetStageUpAxis(stage, "Z")
    Sdf.CopySpec(source, "/World", stage.GetRootLayer(), "/World")
    stage.SetDefaultPrim(stage.GetPrimAtPath("/World"))
    validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    assert any("usdPhysics" in validator.GetMetadata().name for validator in validators)
    assert [error.GetMessage() for error in UsdValidation.ValidationContext(validators).Validate(stage)] == []
    materials = [prim for prim in stage.Traverse() if prim.GetName() == "material"]
    assert len(materials) == 4
    assert {prim.GetAttribute("physxMaterial:frictionCombineMode").Get() for prim in materials} == {"max"}
