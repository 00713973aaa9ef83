"""Runs the README's commands in order, in one folder, on small budgets: one cell, and brief episodes."""

import contextlib
import io
import json
import re
import runpy
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from vofa_sim2real.core.bundle import load_bundle
from vofa_tasks import cli
from vofa_tasks.evaluation import walking
from vofa_tasks.evaluation.evaluate import chosen
from vofa_tasks.learning import checkpoint as checkpoints

MY_BOXES = "box: {mass: 4, position: [1.8, 0], yaw: 0}\ngoals: [[2.6, 0]]\nhead_payload: 0.2"
TINY = ["--budget", "0.004", "--num_envs", "8", "--episodes", "1", "--keep-going"]
BUDGETS = {
    "demo": ["--scenario", "my_boxes.yaml", "--episodes", "1"],
    "evaluate": ["--episodes", "1"],
    "pipeline": TINY,
    "doctor": ["--only", "mujoco_cpu"],
    "sim": ["--time-limit", "1"],
}
"""Added to each command of that name."""


def commands(readme):
    for block in re.findall(r"```bash\n(.*?)```", readme, re.DOTALL):
        for line in block.replace("\\\n", "").replace("&&", "\n").splitlines():
            if words := shlex.split(line, comments=True):
                yield words


def with_budget(name, words):
    if name == "demo" and {"--suite", "--scenario"} & set(words):
        return [*words, "--episodes", "1"]
    return [*words, *BUDGETS.get(name, ())]


def run(root, words):
    """A command's exit status, or None for one that sets up or runs these very tests."""
    match words:
        case ["source", ".venv/bin/activate"] | ["./isaaclab.sh", "-p", "-m", "pytest"]:
            return None
        case ["./isaaclab.sh", "-p", script, *arguments]:
            with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stopped:
                patch.setattr(sys, "argv", with_budget(Path(script).stem, [script, *arguments]))
                runpy.run_path(str(root / script), run_name="__main__")
            return stopped.value.code
        case ["vofa", *arguments]:
            return cli.main(with_budget(arguments[0], arguments))
        case ["vofa-robot", "sim", *arguments]:
            command = [sys.executable, "-m", "vofa_sim2real", *with_budget("sim", ["sim", *arguments])]
            done = subprocess.run(command, capture_output=True, text=True, timeout=200)
            print(done.stdout, done.stderr)
            return done.returncode
    pytest.fail(f"This test cannot run `{shlex.join(words)}`; add a case for it.")


@pytest.fixture(scope="module")
def session(root, tmp_path_factory, cut_short):
    """The folder, and each command's words, status and output. A YAML block that begins ``# NAME`` is that file."""
    folder, readme, ran = tmp_path_factory.mktemp("readme"), (root / "README.md").read_text(), []
    files = {"my_boxes.yaml": MY_BOXES, **dict(re.findall(r"```yaml\n# (\S+\.yaml)\n(.*?)```", readme, re.DOTALL))}
    for name, text in files.items():
        (folder / name).write_text(text)
    for words in commands(readme):
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as output:
            patch.chdir(folder)
            cut_short(patch, 0.4)
            patch.setattr(walking, "WALKS", [replace(walk, walk=0.1) for walk in walking.WALKS])
            patch.setattr("vofa_tasks.evaluation.evaluate.chosen", lambda *arguments: chosen(*arguments)[:1])
            status = run(root, words)
        if status is not None:
            ran.append(SimpleNamespace(words=words, status=status, output=output.getvalue()))
    return SimpleNamespace(folder=folder, ran=ran)


def option(session, command, name):
    return session.folder / command.words[command.words.index(name) + 1]


def pipelines(session, adapting):
    found = [c for c in session.ran if c.words[1] == "pipeline" and "--from" not in c.words]
    return next(option(session, c, "--out") for c in found if ("--scenario" in c.words) == adapting)


def test_every_command_runs_and_writes_what_it_names(session):
    assert len(session.ran) >= 5
    for command in session.ran:
        # On these budgets a pipeline misses its criteria and the robot's run ends early, which is status 1.
        ended_early = re.search(r"never met its criterion|\S+\.mcap", command.output)
        assert command.status == 0 or (command.status == 1 and ended_early), command
        assert "Traceback" not in command.output
        for name in {"--out", "--report", "--json"} & set(command.words):
            assert option(session, command, name).exists(), command
        for written in re.findall(r"^Wrote ([^:\n]+)", command.output, re.MULTILINE):
            assert (session.folder / written).exists(), command


def test_the_pipeline_trains_every_stage_on_the_one_before_and_exports_them(session):
    folder = pipelines(session, adapting=False)
    done = json.loads((folder / "pipeline.json").read_text())["done"]
    made = load_bundle(folder / "bundle").manifest.provenance["stages"]
    assert list(done) == ["controller", "teacher", "student"] and not done["student"]["met"]
    for stage, result in done.items():
        assert made[stage]["hash"] == checkpoints.policy_hash(checkpoints.load(folder / stage / result["checkpoint"]))
    for stage, loss in (("teacher", "Loss/imitation"), ("student", "Loss/box_position")):
        first, *_, last = EventAccumulator(str(folder / stage)).Reload().Scalars(loss)
        assert last.value < first.value
    assert (folder / "report.html").exists()


def test_adapting_starts_from_the_shipped_policies_and_mixes_in_the_old_scenes(session):
    folder = pipelines(session, adapting=True)
    tuned, shipped = (checkpoints.load(source) for source in (folder / "teacher/model_1.pt", "teacher"))
    before, after = (each["policy"]["teacher"]["weights"]["0.weight"] for each in (shipped, tuned))
    assert 0.0 < (after - before).abs().max() < 0.02
    scenes = checkpoints.load(folder / "student/model_1.pt")["record"]["trained_on"]
    assert 2 * sum(scene["name"].startswith("own") for scene in scenes) == len(scenes) > 2
    assert all(scene["head_payload"] == scenes[0]["head_payload"] for scene in scenes)
    scores = json.loads((folder / "pipeline.json").read_text())["scores"]
    assert {when: list(rates) for when, rates in scores.items()} == {
        when: ["your scenario", "the default scene"] for when in ("before", "after")
    }
