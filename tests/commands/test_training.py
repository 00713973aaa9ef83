import json
import re
import signal
import subprocess

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from vofa_sim2real.core.bundle import load_bundle
from vofa_tasks import cli
from vofa_tasks.cli import train
from vofa_tasks.evaluation.results import Cell, EpisodeResult, Evaluation
from vofa_tasks.learning import checkpoint as checkpoints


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


def test_the_controller_ends_on_the_mean_of_its_last_phase_even_across_a_resume(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vofa_tasks.learning.falcon._SNAPSHOT_SPACING", 0.25)
    task = [
        "--task",
        "VOFA-FALCON-v0",
        "--num_envs",
        "4",
        "agent.algorithm.iterations=8",
        "agent.algorithm.last_phase=1.5",
    ]
    assert train.main([*task, "--max_iterations", "7", "env.controller.gait_period=0.6"]) == 0
    path = tmp_path / printed_checkpoint(capsys.readouterr().out)
    stopped = checkpoints.load(path)
    first, _ = stopped["training"]["snapshots"]
    first["estimator.0.bias"] += 3.0
    checkpoints.save(stopped, path)
    assert train.main([*task, "--checkpoint", "latest", "env.controller.gait_period=0.7"]) == 2
    assert "gait_period=0.6" in capsys.readouterr().err
    assert train.main([*task, "--checkpoint", "latest", "--run_name", "rest", "env.controller.gait_period=0.6"]) == 0
    ended = checkpoints.load(printed_checkpoint(capsys.readouterr().out))
    before, after = (each["policy"]["estimator"]["weights"]["0.bias"] for each in (stopped, ended))
    assert torch.allclose(after, before + 1.0, atol=0.05)
    assert ended["training"]["snapshots"] == [] and ended["record"]["controller"]["gait_period"] == 0.6


def test_the_pipeline_trains_every_stage_says_what_fell_short_and_continues(tmp_path, capsys):
    command = ["pipeline", "--out", str(tmp_path), "--budget", "0.008", "--num_envs", "8", "--episodes", "1"]
    assert cli.main(command) == 1
    output = capsys.readouterr().out
    assert output.count("Not yet") == 3 and "The controller never met its criterion" in output
    assert not (tmp_path / "teacher").exists()

    assert cli.main([*command, "--keep-going"]) == 1
    assert not re.search(r"^controller \d+/", capsys.readouterr().out, re.MULTILINE)
    done = json.loads((tmp_path / "pipeline.json").read_text())["done"]
    made = load_bundle(tmp_path / "bundle").manifest.provenance["stages"]
    for stage, result in done.items():
        assert made[stage]["hash"] == checkpoints.policy_hash(checkpoints.load(tmp_path / stage / result["checkpoint"]))
    for stage, loss in (("teacher", "Loss/imitation"), ("student", "Loss/box_position")):
        losses = scalars(tmp_path / stage)[loss]
        assert losses[-1] < losses[0]
    assert (tmp_path / "report.html").exists()

    assert cli.main([*command, "--seed", "5"]) == 2
    assert "another seed" in capsys.readouterr().err


def test_adapting_starts_from_the_shipped_policies_and_mixes_in_the_old_scenes(tmp_path, monkeypatch):
    success = Evaluation("", "student", "", "", 0, "", [], [Cell("", [EpisodeResult("", 0, "success", "", 0.0)])])
    monkeypatch.setattr("vofa_tasks.workflows.pipeline.evaluate_with_progress", lambda *_, **__: success)
    (tmp_path / "mine.yaml").write_text("box: {mass: 9}\ncamera: {position: [0.12, 0.0, 0.15]}\nhead_payload: 0.4")
    command = ["pipeline", "--out", str(tmp_path / "run"), "--scenario", str(tmp_path / "mine.yaml")]
    assert cli.main([*command, "--budget", "0.005", "--num_envs", "8"]) == 0
    assert load_bundle(tmp_path / "run/bundle").manifest.camera.position == (0.12, 0.0, 0.15)
    tuned, shipped = (checkpoints.load(source) for source in (tmp_path / "run/teacher/model_1.pt", "teacher"))
    before, after = (each["policy"]["teacher"]["weights"]["0.weight"] for each in (shipped, tuned))
    assert 0.0 < (after - before).abs().max() < 0.02
    scenes = tuned["record"]["trained_on"]
    assert 2 * sum(scene["name"].startswith("own") for scene in scenes) == len(scenes) > 2
    assert all(scene["head_payload"] == [0.4, 0.4] for scene in scenes)
