"""The pipeline's folder and decisions, with stand-ins for training, evaluation and the export."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from vofa_tasks import cli, suites
from vofa_tasks.evaluation.results import Cell, EpisodeResult, Evaluation
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.workflows import pipeline
from vofa_tasks.workflows.settings import LENGTH, NUM_ENVS


class Killed(Exception):
    pass


@pytest.fixture(scope="module")
def shipped():
    return {name: checkpoints.load(name) for name in STAGES}


@pytest.fixture
def fake(tmp_path, monkeypatch, shipped):
    """A machine on which every recipe has ``length`` iterations, and each iteration writes a tiny checkpoint."""
    fake = SimpleNamespace(runs=[], exported=[], length=4, num_envs=512, kill_at=None, during=None)
    fake.success = lambda policy, suite: 1.0

    def configs(run):
        return SimpleNamespace(scenario="training"), SimpleNamespace(algorithm=SimpleNamespace(iterations=fake.length))

    def train(run, folder, iterations, on_save):
        fake.runs.append(run)
        if fake.during:
            fake.during(run)
        folder.mkdir(exist_ok=True)
        first = 0 if run.from_weights else checkpoints.load(run.start)["training"]["iteration"]
        settings = asdict(run.settings.updated({NUM_ENVS: run.settings.overrides.get(NUM_ENVS, fake.num_envs)}))
        for iteration in range(first + 1, first + iterations + 1):
            checkpoint = {**shipped[folder.name], "parents": {}}
            checkpoint["policy"] = {"network": {"weights": {"0.weight": torch.rand(2)}}}
            checkpoint["record"] = {**checkpoint["record"], "settings": settings}
            checkpoint["training"] = {"iteration": iteration, "optimisers": {"adam": {}}}
            checkpoints.save(checkpoint, path := folder / f"model_{iteration}.pt")
            on_save(path)
            if fake.kill_at == (folder.name, iteration):
                fake.kill_at = None
                raise Killed
        return path, True

    def evaluate(policy, suite, *_, **__):
        successes = round(20 * fake.success(str(policy), str(suite)))
        outcomes = ["success"] * successes + ["other"] * (20 - successes)
        results = [EpisodeResult("", i, end, "", 0.0, measures={"speed_error": 0.0}) for i, end in enumerate(outcomes)]
        return Evaluation(str(policy), "student", "", "", 0, "", [], [Cell("", results)])

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline.Run, "configs", configs)
    monkeypatch.setattr(pipeline, "train", train)
    monkeypatch.setattr(pipeline, "evaluate_with_progress", evaluate)
    monkeypatch.setattr("vofa_tasks.evaluation.report.render", lambda _: "<!doctype html><title>VOFA: </title>")
    monkeypatch.setattr(
        "vofa_tasks.workflows.export.export_bundle", lambda _, policy: fake.exported.append(str(policy))
    )
    Path("small.yaml").write_text("box: {mass: 3}")
    return fake


def vofa(command):
    return cli.main(command.split())


def killed(fake, command, stage, iteration):
    fake.kill_at = (stage, iteration)
    with pytest.raises(Killed):
        vofa(command)


def test_the_scenario_is_read_once_and_the_folder_keeps_it(fake, capsys):
    trained_on = []

    def edit(run):
        trained_on.append(suites.load(Path(run.inputs["scenario"]))[0].box)
        Path("small.yaml").write_text("box: {mass: 6}")

    fake.during, (original,) = edit, suites.load(Path("small.yaml"))
    killed(fake, "pipeline --out run --scenario small.yaml --budget 0.1", "student", 1)
    assert vofa("pipeline --out run --scenario small.yaml") == 2 and "another scenario" in capsys.readouterr().err
    assert vofa("pipeline --out run") == 0
    assert trained_on == [original.box] * 3 and suites.load(Path("run/scenario.yaml")) == [original]


@pytest.mark.parametrize("name", ["report.html", "evaluation.json", "teacher/model_500.pt"])
def test_a_folder_that_holds_other_files_is_refused_untouched(fake, capsys, name):
    Path("run", name).parent.mkdir(parents=True)
    Path("run", name).write_text("mine")
    assert vofa("pipeline --out run") == 2 and "not a pipeline's folder" in capsys.readouterr().err
    assert [path.read_text() for path in Path("run").rglob("*") if path.is_file()] == ["mine"]


def test_files_that_the_pipeline_did_not_write_are_refused_later_too(fake, capsys):
    assert vofa("pipeline --out other") == 0
    killed(fake, "pipeline --out run", "teacher", 2)
    for source, target, message in [
        ("other/teacher/model_4.pt", "run/teacher/model_4.pt", "did not write"),
        ("run/teacher/model_2.pt", "run/teacher/model_500.pt", "did not write"),
        ("small.yaml", "run/report.html", "not an earlier result"),
    ]:
        shutil.copy(source, target)
        assert vofa("pipeline --out run") == 2 and message in capsys.readouterr().err
        Path(target).unlink()
    shutil.copy("other/controller/model_4.pt", "run/controller")
    assert vofa("pipeline --out run") == 2 and "not the controller that" in capsys.readouterr().err


@pytest.mark.parametrize("change", ["--num_envs 8", "--seed 0", "--budget 1", "presets=paper", "--scenario small.yaml"])
def test_a_changed_setting_is_refused(fake, capsys, change):
    killed(fake, "pipeline --out run --num_envs 16 --seed 3 --budget 2", "controller", 1)
    assert vofa(f"pipeline --out run {change}") == 2 and "holds a run with another" in capsys.readouterr().err


def test_a_run_moves_to_another_machine_with_its_state_and_newest_checkpoints_alone(fake):
    killed(fake, "pipeline --out run --seed 3 presets=no_force", "teacher", 3)
    for name in ("pipeline.json", "controller/model_4.pt", "teacher/model_3.pt"):
        Path("moved", name).parent.mkdir(exist_ok=True)
        shutil.copy(Path("run", name), Path("moved", name))
    shutil.rmtree("run")
    partial = Path("moved/teacher/.model_4.pt.1.partial")
    partial.write_text("half")
    fake.runs, fake.length, fake.num_envs = [], 2, 4096
    assert vofa("pipeline --out moved") == 0 and not partial.exists()
    teacher, student = fake.runs
    assert teacher.settings.overrides == {"presets": "no_force", "agent.seed": "3", NUM_ENVS: "512", LENGTH: "4"}
    assert teacher.start == "moved/teacher/model_3.pt"
    assert teacher.inputs == {"controller": "moved/controller/model_4.pt"}
    assert student.settings.overrides[LENGTH] == "2" and fake.exported == ["moved/student/model_2.pt"]


def test_a_stage_that_misses_its_criterion_trains_on_twice_and_then_stops_the_pipeline(fake, capsys):
    fake.success, fake.length = lambda policy, suite: 0.85 if "teacher" in policy else 1.0, 10
    assert vofa("pipeline --out run") == 1
    output = capsys.readouterr().out
    assert output.count("Not yet") == 3 and "The teacher never met its criterion: 85.0%" in output
    assert Path("run/teacher/model_14.pt").exists() and not Path("run/student").exists()
    fake.runs = []
    assert vofa("pipeline --out run --keep-going") == 1
    assert [run.settings.task for run in fake.runs] == ["VOFA-Student-v0"] and fake.exported


def test_a_transfer_continues_from_its_own_copies(fake):
    shutil.copytree(STAGES["student"].shipped.parent, "old")
    killed(fake, "pipeline --out run --from old", "controller", 1)
    shutil.rmtree("old")
    assert vofa("pipeline --out run") == 0
    assert [run.start for run in fake.runs[1:]] == [
        "run/controller/model_1.pt",
        *(f"run/start/{n}.pt" for n in list(STAGES)[1:]),
    ]


def test_the_old_scenes_are_mixed_in_on_the_users_robot(fake):
    Path("mine.yaml").write_text("robot: t1\nhead_payload: 0.4\ncamera: {position: [0.12, 0.0, 0.15]}")
    assert vofa("pipeline --out run --scenario mine.yaml --budget 0.01") == 0
    scenes = suites.load(Path(fake.runs[0].inputs["scenario"])) + suites.load(Path("run/default.yaml"))
    assert {(s.robot, s.head_payload, s.camera.position) for s in scenes} == {("t1", (0.4, 0.4), (0.12, 0.0, 0.15))}


def test_a_folder_of_release_0_4_continues(fake, shipped):
    Path("run/controller").mkdir(parents=True)
    settings = {"seed": 1, "budget": 1.0, "scenario": None, "overrides": []}
    Path("run/pipeline.json").write_text(json.dumps({"settings": settings, "done": {}}))
    record = {name: value for name, value in shipped["controller"]["record"].items() if name != "settings"}
    old = {**shipped["controller"], "record": record, "training": {"iteration": 2}}
    checkpoints.save(old, Path("run/controller/model_2.pt"))
    assert vofa("pipeline --out run --seed 1 --num_envs 16") == 0
    assert fake.runs[0].start == "run/controller/model_2.pt"


def test_checkpoints_are_thinned_to_milestones_and_the_newest(fake):
    fake.length = 40
    killed(fake, "pipeline --out run", "controller", 19)
    assert sorted(int(path.stem[6:]) for path in Path("run/controller").iterdir()) == [4, 8, 12, 16, 18, 19]


@pytest.mark.parametrize(("after", "status", "handed_over"), [(0.9, 0, "student"), (1.0, 0, "run/student/model_3.pt")])
def test_adapting_never_hands_over_a_worse_policy(fake, capsys, after, status, handed_over):
    rates = {("student", "scenario"): 0.95, ("student", "default"): 1.0, ("model_3", "scenario"): after}
    fake.success = lambda policy, suite: rates.get((Path(policy).stem, Path(suite).stem), 0.75)
    assert vofa("pipeline --out run --scenario small.yaml --budget 0.1") == status
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert (
        f"your scenario 95.0% {after:.1%}".split() in lines and ["the", "default", "scene", "100.0%", "75.0%"] in lines
    )
    assert fake.exported == [json.loads(Path("run/evaluation.json").read_text())["policy"]] == [handed_over]


def test_shipping_strips_the_optimisers_and_replaces_only_shipped_files(fake, capsys):
    killed(fake, "pipeline --out run", "student", 1)
    assert vofa("ship run --out policies") == 2 and "no finished student" in capsys.readouterr().err
    assert vofa("pipeline --out run") == vofa("ship run --out policies") == vofa("ship run --out policies") == 0
    for name in STAGES:
        small, whole = checkpoints.load(f"policies/{name}.pt"), checkpoints.load(f"run/{name}/model_4.pt")
        assert checkpoints.policy_hash(small) == checkpoints.policy_hash(whole) and not small["training"]["optimisers"]
    shutil.copy("run/teacher/model_3.pt", "policies/teacher.pt")
    assert vofa("ship run --out policies") == 2 and checkpoints.load("policies/teacher.pt")["training"]["optimisers"]
