"""Rearranging, comparing and filming, on episodes of a fraction of a second."""

import json
import math
import shlex
from types import SimpleNamespace

import av
import numpy as np
import pytest

from vofa_sim2real.core.episode import draw
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.geometry import Pose
from vofa_tasks import cli, suites
from vofa_tasks.cli import train
from vofa_tasks.evaluation import walking
from vofa_tasks.evaluation.evaluate import evaluate
from vofa_tasks.evaluation.report import render, replay_command
from vofa_tasks.viewing import layout
from vofa_tasks.viewing.layout import Thing
from vofa_tasks.viewing.playing import Player
from vofa_tasks.viewing.session import Session


@pytest.fixture(autouse=True)
def brief(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vofa_sim2real.core.judge.TIME_PER_GOAL", 0.2)
    monkeypatch.setattr(walking, "WALKS", (walking.Walk("short", 0, walk=0.0, stand=0.3),))


def test_a_job_follows_its_rearranged_room_and_an_impossible_room_is_refused():
    scenario = next(cell for cell in suites.load("storeroom") if cell.name == "shelf")
    episode = draw(scenario, np.random.default_rng(0))
    edited = layout.moved(layout.moved(episode, Thing("box", 0), Pose(18, 17, 1)), Thing("goal", 0), Pose(1, 2, 3))
    (move,) = edited.job.moves
    assert (move.box.near, move.to.position, move.to.yaw) == ((18, 17), (1, 2), 3)
    refusals = [
        (Pose(0.4, 0, 0), "on the robot"),
        (Pose(*episode.obstacles[0, :3]), "inside"),
        (Pose(-300, 0, 0), "-20"),
    ]
    for pose, message in refusals:
        with pytest.raises(UserError, match=message):
            layout.moved(episode, Thing("box", 0), pose)


def test_a_session_in_isaac_lab_moves_a_goal_at_once_and_starts_again_for_a_box():
    session, shown = Session(Player("student"), "directions", 0), []
    session.speed = math.inf
    requests = iter(
        [
            lambda: session.move(Thing("goal", 0), Pose(-2.0, 1.0, math.nan)),
            lambda: session.shove(1.0),
            lambda: session.move(Thing("box", 0), Pose(3.0, 3.0, 0.0)),
        ]
    )

    def after_step(take):
        shown.append(take.capture())
        session.ask(next(requests, lambda: None))

    session.run(SimpleNamespace(refresh=lambda: None, show=lambda *_: None), steps=5, also=after_step)
    assert [moment.time for moment in shown] == pytest.approx([0.02, 0.04, 0.06, 0.02, 0.04])
    assert all(moment.goals[0, :2] == pytest.approx((-2, 1)) for moment in shown[1:])
    assert math.dist(shown[1].boxes[0, :2], shown[2].boxes[0, :2]) > 0.02
    assert shown[-1].boxes[0, :2] == pytest.approx((3, 3), abs=0.01) and shown[-1].depth.shape == (32, 32)


def test_a_choice_that_will_not_run_is_shown_and_the_session_goes_on():
    def run(cell, seed, index, watch, *_):
        if index == 1:
            raise UserError("It has no odometry.")
        while True:
            watch(SimpleNamespace(clip=None, capture=lambda: None))

    session, refusals = Session(SimpleNamespace(cells=lambda _: walking.WALKS, run=run), "controller", 0), []

    def refresh():
        if session.refusal and not refusals:
            refusals.append(session.refusal)
            session.ask(lambda: session.go_to(2))

    session.ask(lambda: session.go_to(1))
    session.run(SimpleNamespace(refresh=refresh, show=lambda *_: None), steps=3)
    assert refusals == ["It has no odometry."] and session.index == 2


def test_several_policies_are_compared_on_the_same_episodes(tmp_path, capsys):
    command = "evaluate --policy teacher --policy student --cell rear --episodes 2 --json c.json --report c.html"
    assert cli.main(command.split()) == 0
    teacher, student = json.loads((tmp_path / "c.json").read_text())["evaluations"]
    assert (teacher["stage"], student["stage"]) == ("teacher", "student")
    assert [row["scene"] for row in teacher["episodes"]] == [row["scene"] for row in student["episodes"]]
    assert "no clear difference" in capsys.readouterr().out
    page = (tmp_path / "c.html").read_text()
    assert "student cannot be told from teacher" in page and page.count("<canvas") == 4
    assert cli.main([*command.split(), "--policy", "missing.pt"]) == 2
    assert capsys.readouterr().out == ""


def test_a_controllers_report_plays_and_its_replay_writes_a_video(tmp_path, capsys):
    evaluation = evaluate("controller", episodes=2)
    assert "<canvas" in render(evaluation)
    _, *arguments = shlex.split(replay_command(evaluation, evaluation.cells[0].results[1]))
    assert cli.main([*arguments, "--out", "walk.mp4"]) == 0
    assert "short 1: success after 0.3 s" in capsys.readouterr().out
    with av.open(tmp_path / "walk.mp4") as video:
        assert video.streams.video[0].codec_context.name == "h264" and len(list(video.decode())) > 2
    (tmp_path / "holiday.mp4").write_bytes(b"not ours")
    assert cli.main(["demo", "--out", "holiday.mp4"]) == 2
    assert cli.main(["demo", "--out", "walk.mp4", "--cell", "none"]) == 2 and "no cell" in capsys.readouterr().err


def test_training_films_itself_logs_to_wandb_and_its_folder_gives_a_curve(tmp_path, monkeypatch):
    for name, value in {"MODE": "offline", "ERROR_REPORTING": "false", "SILENT": "true"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    command = "--task VOFA-FALCON-v0 --num_envs 8 --max_iterations 2 agent.save_interval=1 --logger wandb "
    assert train.main(f"{command} --log_project_name boxes --video --video_length 7 --video_interval 30".split()) == 0
    (run,) = tmp_path.glob("logs/rsl_rl/*/*")
    assert {path.name for path in run.glob("videos/train/*")} == {"step_0.mp4", "step_30.mp4"}
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert all(word in log.read_bytes() for word in (b"boxes", b"Loss/", b".mp4"))

    assert cli.main(f"evaluate --policy {run} --episodes 1 --json run.json --report run.html".split()) == 0
    first, second = json.loads((tmp_path / "run.json").read_text())["steps"]
    assert second == 2 * first > 0 and "Success against training steps" in (tmp_path / "run.html").read_text()
