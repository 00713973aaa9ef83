import datetime
import re
import runpy
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from vofa_sim2real.core import t1
from vofa_tasks import cli
from vofa_tasks.cli import train
from vofa_tasks.evaluation.results import Cell, EpisodeResult, Evaluation
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import networks
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.workflows import runs
from vofa_tasks.workflows.settings import NUM_ENVS, Settings
from vofa_tasks.workflows.training import Run
from vofa_tasks.workflows.training import train as train_run


def scalars(folder):
    events = EventAccumulator(str(folder)).Reload()
    return {tag: [event.value for event in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def printed_checkpoint(text):
    return re.findall(r"^Checkpoint: (.*)$", text, re.MULTILINE)[-1]


def test_ctrl_c_through_the_launcher_saves_and_the_run_resumes(root, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    task = ["--task", "VOFA-FALCON-v0", "--num_envs", "16", "--headless", "--enable_cameras"]
    command = [root / "isaaclab.sh", "-p", root / "scripts/rsl_rl/train.py", *task]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stdout if line.startswith("controller 1/"))
            process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=120)[0]
        finally:
            process.kill()
    assert process.returncode == 130 and "Resume:" in output
    stopped = checkpoints.load(printed_checkpoint(output))
    stopped["training"]["curricula"]["force_level"] = torch.tensor(0.77)
    checkpoints.save(stopped, tmp_path / printed_checkpoint(output))

    assert train.main([*task, "--checkpoint", "latest", "--max_iterations", "4"]) == 0
    output = capsys.readouterr().out
    assert "Next: ./isaaclab.sh -p scripts/rsl_rl/train.py --task VOFA-Teacher-v0 --controller" in output
    before, after = stopped["training"], checkpoints.load(printed_checkpoint(output))["training"]
    assert after["iteration"] == before["iteration"] + 4
    assert 0.55 < after["curricula"]["force_level"] < 0.9
    for agent in ("lower", "upper"):
        updates = [state["optimisers"][agent]["state"][0]["step"] / state["iteration"] for state in (before, after)]
        assert updates[0] == updates[1]
    logged = scalars((tmp_path / printed_checkpoint(output)).parent)
    assert {"Curriculum/force_level", "Episode_Termination/fall", "Episode_Reward/track_velocity"} <= set(logged)


def test_the_controller_ends_on_the_mean_of_its_last_weights_even_across_a_resume(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vofa_tasks.learning.falcon._SNAPSHOT_SPACING", 0.25)
    task = ["--task", "VOFA-FALCON-v0", "--num_envs", "4", "agent.algorithm.iterations=8"]
    assert train.main([*task, "--max_iterations", "7", "env.controller.gait_period=0.6"]) == 0
    path = tmp_path / printed_checkpoint(capsys.readouterr().out)
    stopped = checkpoints.load(path)
    first, _, _ = stopped["training"]["snapshots"]
    first["estimator.0.bias"] += 4.0
    checkpoints.save(stopped, path)
    assert train.main([*task, "--checkpoint", "latest", "env.controller.gait_period=0.7"]) == 2
    assert "gait_period=0.6" in capsys.readouterr().err
    assert train.main([*task, "--checkpoint", "latest", "--run_name", "rest", "env.controller.gait_period=0.6"]) == 0
    ended = checkpoints.load(printed_checkpoint(capsys.readouterr().out))
    before, after = (each["policy"]["estimator"]["weights"]["0.bias"] for each in (stopped, ended))
    assert torch.allclose(after, before + 1.0, atol=0.05)
    assert ended["training"]["snapshots"] == [] and ended["record"]["controller"]["gait_period"] == 0.6


def test_runs_that_start_in_the_same_second_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    now = datetime.datetime.now()
    monkeypatch.setattr(runs, "datetime", SimpleNamespace(datetime=SimpleNamespace(now=lambda: now)))
    assert len({runs.prepare_run("VOFA-FALCON-v0", {})[1] for _ in range(3)}) == 3


def test_a_resumed_run_keeps_its_settings_and_scenario_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text("box: {mass: 3}")
    task = ["--task", "VOFA-Teacher-v0", "--max_iterations", "1", "--logger", "tensorboard"]
    settings = "--num_envs 4 --seed 7 --scenario mine.yaml presets=no_align agent.num_steps_per_env=10"
    assert train.main([*task, *settings.split()]) == 0
    path = printed_checkpoint(capsys.readouterr().out)
    Path("mine.yaml").write_text("box: {mass: 6}")
    assert train.main([*task, "--checkpoint", "latest"]) == 0
    output = capsys.readouterr().out
    assert f"Resuming {path}, at iteration 1" in output and re.search("Keeping .*presets=no_align", output)
    before, after = (checkpoints.load(each)["record"] for each in (path, printed_checkpoint(output)))
    assert (after["recipe"], after["seed"], after["steps"]) == ("no_align", 7, 2 * 4 * 10)
    assert (after["settings"], after["trained_on"]) == (before["settings"], before["trained_on"])


def test_a_checkpoint_of_release_0_4_resumes_and_is_fine_tuned(root, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source = str(root / "tests/fixtures/format_1/student.pt")
    old, sizes = checkpoints.load(source), {NUM_ENVS: "4", "agent.num_steps_per_env": "10"}
    arguments = ["--task", "VOFA-Student-v0", "--checkpoint", source, "--max_iterations", "1"]
    assert train.main([*arguments, *(f"{name}={value}" for name, value in sizes.items())]) == 0
    resumed = checkpoints.load(printed_checkpoint(capsys.readouterr().out))
    run = Run(Settings("VOFA-Student-v0", sizes, fine_tuning=True), {"teacher": source}, source, from_weights=True)
    tuned = checkpoints.load(train_run(run, tmp_path / "tuned", 1)[0])
    assert [new["training"]["iteration"] for new in (resumed, tuned)] == [old["training"]["iteration"] + 1, 1]
    for new in (resumed, tuned):
        assert all(new["record"][key] == old["record"][key] for key in ("parents", "inputs"))
        before, after = (each["policy"]["student"]["weights"] for each in (old, new))
        assert 0.0 < max((after[name] - before[name]).abs().max() for name in before) < 0.02


def test_shipped_policies_are_carried_over_to_the_vendors_robot(tmp_path, monkeypatch):
    result = EpisodeResult("", 0, "success", "", 0.0, measures={"speed_error": 0.0})
    success = Evaluation("", "student", "", "", 0, "", [], [Cell("", [result])])
    monkeypatch.setattr("vofa_tasks.workflows.pipeline.evaluate_with_progress", lambda *_, **__: success)
    monkeypatch.setattr("vofa_tasks.workflows.pipeline._Pipeline._hand_over", lambda *_: None)
    source, out = STAGES["student"].shipped.parent, tmp_path / "run"
    arguments = f"--budget 0.0001 --num_envs 4 agent.num_steps_per_env=10 --from {source} --out {out}"
    assert cli.main(["pipeline", *arguments.split()]) == 0
    stages = checkpoints.lineage(checkpoints.load(out / "student/model_1.pt"))
    assert networks.robot(stages["controller"]) == t1.T1
    for name, new in stages.items():
        old = checkpoints.load(name)
        assert checkpoints.policy_hash(checkpoints.load(out / "start" / f"{name}.pt")) == checkpoints.policy_hash(old)
        network = "lower" if name == "controller" else name
        before, after = (list(each["policy"][network]["weights"].values())[-2] for each in (old, new))
        assert 0.0 < (after - before).abs().median() < before.abs().median() / 10


def run_script(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", list(arguments))
    with pytest.raises(SystemExit, match=r"^0$"):
        runpy.run_path(arguments[0], run_name="__main__")


def test_the_example_of_a_users_own_task_trains(root, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (root / "docs/extending.md").read_text()
    Path("my_task.py").write_text(re.search(r"```python\n(# my_task.py.*?)```", page, re.DOTALL).group(1))
    run_script(monkeypatch, "my_task.py", "--task", "My-Gentle-Teacher-v0", "--num_envs", "4", "--max_iterations", "1")
    del gym.registry["My-Gentle-Teacher-v0"]
    assert "--task VOFA-Student-v0 --teacher" in capsys.readouterr().out
    (settings,) = tmp_path.glob("logs/rsl_rl/teacher/*/params/env.yaml")
    assert "box_speed" in settings.read_text()


ONE_MORE_INPUT = """
import sys
import gymnasium as gym
from vofa_tasks.cli.train import main
from vofa_tasks.common.env_cfg import ObsTerm
from vofa_tasks.learning import mirror
from vofa_tasks.teacher.env_cfg import TeacherEnvCfg

def box_height(env):
    return env.box.pose_w[:, 2:3]

def make_cfg():
    cfg = TeacherEnvCfg()
    cfg.observations.policy.box_height = ObsTerm(func=box_height, mirror=mirror.SAME)
    return cfg

kwargs = {**gym.spec("VOFA-Teacher-v0").kwargs, "env_cfg_entry_point": make_cfg}
gym.register("My-Teacher-v0", "vofa_tasks.teacher.env:PushEnv", disable_env_checker=True, kwargs=kwargs)
if __name__ == "__main__":
    sys.exit(main())
"""


def test_a_teacher_with_inputs_of_its_own_is_given_a_next_step_that_works(tmp_path, cut_short, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cut_short(monkeypatch, 0.1)
    Path("one_more_input.py").write_text(ONE_MORE_INPUT)
    run_script(monkeypatch, "one_more_input.py", "--task", "My-Teacher-v0", "--num_envs", "4", "--max_iterations", "1")
    del gym.registry["My-Teacher-v0"]
    output = capsys.readouterr().out
    program, *following = shlex.split(re.search(r"^Next: (.*)$", output, re.MULTILINE)[1])
    assert program == "vofa" and cli.main([*following, "--episodes", "1", "--cell", "front"]) == 0
    del gym.registry["My-Teacher-v0"]

    path = printed_checkpoint(output)
    assert cli.main(["evaluate", "--policy", path, "--episodes", "1"]) == 2 and "--task" in capsys.readouterr().err
    assert train.main(["--task", "VOFA-Student-v0", "--teacher", path, "--num_envs", "4"]) == 2
    assert "box_height" in capsys.readouterr().err
