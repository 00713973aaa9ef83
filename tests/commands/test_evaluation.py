import json
import os
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pxr import Usd, UsdGeom
from scipy.stats import binomtest

from vofa_tasks import cli, suites
from vofa_tasks.api import evaluate, render_report
from vofa_tasks.cli import play
from vofa_tasks.evaluation.report import replay_command
from vofa_tasks.evaluation.results import OUTCOMES, wilson_interval


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 5000).flatmap(lambda count: st.tuples(st.integers(0, count), st.just(count))))
def test_intervals_are_wilsons(tally):
    assert wilson_interval(*tally) == pytest.approx(tuple(binomtest(*tally).proportion_ci(method="wilson")), abs=1e-6)


def test_the_suites_have_their_cells():
    assert {name: [cell.name for cell in suites.load(name)] for name in suites.SUITES} == {
        "directions": ["front", "lateral", "rear"],
        "masses": ["light", "medium", "heavy", "extra_heavy", "17kg"],
        "disturbances": ["shove", "off_centre", "goal_sequence"],
        "warehouse": ["sizes", "clutter", "latency", "odometry", "slippery"],
    }
    assert max(cell.box.mass[1] for name in suites.TRAINING_SETS for cell in suites.load(name)) == 8.0


def test_the_shipped_controller_walks_against_80_newtons_and_stops():
    walk, free, loaded = evaluate("controller", episodes=16, cells=["80N", "hold_0N", "hold_80N"]).cells
    assert walk.rate() == 1.0 and walk.measures["speed_error"] < 0.12
    assert free.rate() == 1.0
    assert "fall" not in loaded.failures and loaded.rate() > 0.5


def test_the_shipped_teacher_pushes_boxes_and_the_json_adds_up(tmp_path):
    arguments = f"evaluate --policy teacher --cell rear --episodes 16 --json {tmp_path}/new/out.json"
    assert cli.main(arguments.split()) == 0
    result = json.loads((tmp_path / "new/out.json").read_text())
    (cell,) = result["cells"]
    assert cell["success"] >= 0.8 and sum(cell[outcome] for outcome in OUTCOMES) == pytest.approx(1.0)
    assert cell["success_interval"][0] < cell["success"] <= cell["success_interval"][1]
    assert [row["index"] for row in result["episodes"]] == list(range(16))
    assert all(row["scene"]["goals"][0][0] < -1.2 for row in result["episodes"])
    assert len(result["policy_hash"]) == 64 and result["seed"] == 0


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A file as Windows saves it, with a cell that can be done and one that cannot."""
    path = tmp_path_factory.mktemp("scenario") / "quai été.yaml"
    text = (
        "name: <b>café</b>\nbox: {mass: 5e0}\nclutter: {}\n---\nname: wall\nbox: {position: [2, 0]}\ngoals: [[5, 0]]\n"
    )
    text += "obstacles: [{position: [3.3, 0], size: [0.2, 8, 1]}]\n"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    return evaluate("student", path, episodes=6, seed=3, overrides=["physics=mujoco_cpu"])


def test_the_shipped_student_succeeds_in_clutter_and_touching_an_obstacle_fails(awkward):
    room, wall = awkward.cells
    assert room.rate() >= 0.6 and {result.scene["mass"] for result in room.results} == {5.0}
    assert wall.failures == {"hit obstacle": 6}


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


def test_playing_writes_a_video_and_no_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert play.main(["--task", "VOFA-FALCON-v0", "--video", "walk.gif", "--steps", "30"]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["walk.gif"]
    with Image.open(tmp_path / "walk.gif") as video:
        assert video.n_frames >= 5
