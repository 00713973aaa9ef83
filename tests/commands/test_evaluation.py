import json
import os
import shlex
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pxr import Usd, UsdGeom
from scipy.stats import binomtest

from vofa_tasks import cli, suites
from vofa_tasks.api import evaluate, render_report
from vofa_tasks.evaluation import walking
from vofa_tasks.evaluation.report import replay_command
from vofa_tasks.evaluation.results import OUTCOMES, wilson_interval


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 5000).flatmap(lambda count: st.tuples(st.integers(0, count), st.just(count))))
def test_intervals_are_wilsons(tally):
    assert wilson_interval(*tally) == pytest.approx(tuple(binomtest(*tally).proportion_ci(method="wilson")), abs=1e-6)


def test_the_suites_have_their_cells():
    published = {
        "directions": ["front", "lateral", "rear"],
        "masses": ["light", "medium", "heavy", "extra_heavy", "17kg"],
        "disturbances": ["shove", "off_centre", "goal_sequence"],
        "warehouse": ["sizes", "clutter", "latency", "odometry", "slippery"],
    }
    assert {name: [cell.name for cell in suites.load(name)] for name in published} == published
    heaviest = {name: max(cell.box.mass[1] for cell in suites.load(name)) for name in suites.TRAINING_SETS}
    assert heaviest == {"paper": 8.0, "training": 27.0}


@pytest.fixture(scope="module")
def walks():
    return evaluate("controller", episodes=16, cells=["80N", "hold_0N", "hold_80N"]).cells


def test_the_shipped_controller_walks_against_80_newtons_and_stops(walks):
    walk, free, loaded = walks
    assert walk.rate() == 1.0 and walk.measures["speed_error"] < 0.06
    assert free.rate() == 1.0
    assert loaded.rate() >= 0.6


@pytest.mark.xfail(reason="On the vendor's motors, the shipped controller sometimes falls; see docs/evaluation.md.")
def test_the_shipped_controller_never_falls_while_it_stands_against_80_newtons(walks):
    assert "fall" not in walks[-1].failures


def test_the_shipped_teacher_pushes_boxes_and_the_json_adds_up(tmp_path):
    """Of policies that deliver 95%, 99 in 100 pass; of those that deliver 75%, 1 in 100 does."""
    arguments = f"evaluate --policy teacher --cell rear --episodes 64 --json {tmp_path}/new/out.json"
    assert cli.main(arguments.split()) == 0
    result = json.loads((tmp_path / "new/out.json").read_text())
    (cell,) = result["cells"]
    assert cell["success"] >= 56 / 64 and sum(cell[outcome] for outcome in OUTCOMES) == pytest.approx(1.0)
    assert cell["success_interval"][0] < cell["success"] <= cell["success_interval"][1]
    assert [row["index"] for row in result["episodes"]] == list(range(64))
    assert all(row["scene"]["goals"][0][0] < -1.2 for row in result["episodes"])
    assert len(result["policy_hash"]) == 64 and result["seed"] == 0


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A file as Windows saves it, with a cell that can be done and one that cannot."""
    path = tmp_path_factory.mktemp("scenario") / "quai été.yaml"
    text = "name: <b>café</b>\nbox: {mass: 5e0}\nclutter: {}\n---\n"
    text += "name: wall\nbox: {position: [1.8, 0], yaw: 0}\ngoals: [[5, 0]]\n"
    text += "obstacles: [{position: [2.6, 0], size: [0.2, 8, 1]}]\n"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    return evaluate("student", path, episodes=48, seed=3, overrides=["physics=mujoco_cpu"])


def test_the_shipped_student_succeeds_in_clutter_and_touching_an_obstacle_fails(awkward):
    """Of policies that deliver 95%, 99 in 100 pass; of those that deliver 75%, 3 in 100 do."""
    room, wall = awkward.cells
    assert room.rate() >= 42 / 48 and {result.scene["mass"] for result in room.results} == {5.0}
    assert wall.rate() == 0.0 and wall.failures["hit obstacle"] >= 45


@pytest.mark.parametrize("policy", ["student", "controller"])
def test_an_episode_depends_on_its_seed_and_index_alone_and_progress_only_rises(
    policy, tmp_path, cut_short, monkeypatch
):
    """Paths and measures are compared to the last bit, so a short episode shows what a long one would amplify."""
    cut_short(monkeypatch, 1.5)
    monkeypatch.setattr(walking, "WALKS", (walking.Walk("kick", 40, walk=0.5, kick=0.5),))
    monkeypatch.setattr(walking, "LEAD_IN", 1.0)
    monkeypatch.setattr(walking, "KICK_TIME", 0.5)
    path = tmp_path / "mixed.yaml"
    path.write_text(
        "robot: t1\nbox: {mass: [8, 12], size: [[0.7, 1.1], 1, 0.7]}\nclutter: {}\n"
        "shoves: [{time: 0.5, distance: 0.3}]\n"
        "sensors: {goal_source: odometry, frame_loss: 0.3, depth_delay: [0, 0.2]}"
    )
    suite, shares = path if policy == "student" else None, []
    most = evaluate(policy, suite, 40, on_progress=shares.append).cells[0].results
    for count in (6, 10):
        assert evaluate(policy, suite, count).cells[0].results == most[:count]
    assert len({result.measures["chatter"] for result in most}) == 40
    assert len(shares) > 50 and shares == sorted(shares) and shares[-1] == pytest.approx(1.0)


def test_a_report_promises_no_exact_replay_on_a_gpu(awkward):
    few = replace(awkward, cells=[replace(awkward.cells[0], results=awkward.cells[0].results[:1])])
    assert "may end differently" in render_report(replace(few, backend="newton_mjwarp"))
    assert "may end differently" not in render_report(few)


def test_each_replay_gets_a_file_of_its_own(tmp_path, cut_short, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cut_short(monkeypatch, 0.1)
    for index in (0, 1, 1):
        assert cli.main(f"demo --policy teacher --episodes 2 --replay=rear:{index}".split()) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"vofa_rear_0.webp", "vofa_rear_1.webp", "vofa_rear_1-2.webp"}


def test_the_report_keeps_text_as_text_and_needs_no_other_file(awkward):
    page = render_report(awkward)
    assert "&lt;b&gt;café" in page and "<b>café" not in page
    assert page.count("src=") == page.count('src="data:image/png') >= 1 and "href" not in page
    assert page.count("<canvas") >= 3


def test_a_replay_repeats_its_episode_on_one_core(awkward, python, tmp_path):
    result = awkward.cells[0].results[4]
    _, *arguments = shlex.split(replay_command(awkward, result))
    one_core = (
        (lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})) if hasattr(os, "sched_setaffinity") else None
    )
    output = python("-m", "vofa_tasks", *arguments, "--out", "one.usd", preexec_fn=one_core)
    assert f"after {result.time:.1f} s" in output
    stage = Usd.Stage.Open(str(tmp_path / "one.usd"))
    assert stage.GetEndTimeCode() == round(result.time * 50) - 1
    ends = [UsdGeom.Xformable(p).ComputeLocalToWorldTransform(stage.GetEndTimeCode()) for p in stage.Traverse()]
    places = [list(end.ExtractTranslation())[:2] for end in ends]
    assert pytest.approx(result.paths[-1][2:], abs=1e-4) in places
