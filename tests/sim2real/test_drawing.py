"""The drawing that all viewers share, and the page about a recording."""

import math

import mujoco
import numpy as np
import pytest
from scipy.spatial import ConvexHull

from vofa_sim2real import cli
from vofa_sim2real.bridge import recording
from vofa_sim2real.core import t1
from vofa_sim2real.core.episode import draw
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.job import job_from_goals
from vofa_sim2real.core.robot import Shape
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.core.state import State
from vofa_sim2real.pilot.planning import Plan
from vofa_sim2real.pilot.sensing import Box, Cell, Grid, Health, Scene
from vofa_sim2real.sim.referee import Referee
from vofa_sim2real.sim.world import World
from vofa_sim2real.viewing import run_report
from vofa_sim2real.viewing.clip import Clip, GoalMark, Moment, mesh, on_floor
from vofa_sim2real.viewing.filming import capture
from vofa_sim2real.viewing.framing import camera_track
from vofa_sim2real.viewing.pictures import PIXEL, floor_picture

JOINTS = np.zeros(t1.NUM_JOINTS)


def test_bodies_are_drawn_where_mujoco_has_them():
    rng = np.random.default_rng(0)
    episode = draw(Scenario(), rng)
    world = World(episode, rng.uniform(-0.5, 0.5, t1.NUM_JOINTS), rng)
    world.step(150)
    mujoco.mj_kinematics(world.model, world.data)
    poses = Clip.of(episode, False).poses(capture(world, Referee(world)))
    for pose, name in zip(poses, (*t1.LINK_NAMES, "box_0"), strict=False):
        body = world.data.body(name)
        assert pose[:3] == pytest.approx(body.xpos, abs=1e-4)
        assert abs(pose[[6, 3, 4, 5]] @ body.xquat) == pytest.approx(1.0, abs=1e-5)


@pytest.mark.parametrize("axis", "xyz")
def test_a_cylinder_is_closed_wound_outwards_and_along_its_axis(axis):
    points, faces = mesh(Shape("cylinder", (0, 0, 0), tuple(2.0 if a == axis else 0.5 for a in "xyz"), axis), 24)
    assert np.linalg.det(points[faces]).sum() / 6 == pytest.approx(ConvexHull(points).volume)
    assert np.abs(points[:, "xyz".index(axis)]) == pytest.approx(2.0)


@pytest.mark.parametrize("seed", range(8))
def test_the_camera_keeps_robot_box_and_goal_in_frame(seed):
    rng, aspect, fov = np.random.default_rng(seed), 16 / 9, 0.6 * (seed % 2)
    robot, box = rng.uniform(-6, 6, (2, 1, 3)) + rng.normal(0, 0.15, (2, 120, 3)).cumsum(1)
    goals = rng.uniform(-15, 15, (2, 3)).repeat(60, 0)
    moments = [
        Moment(0.12 * i, on_floor(robot, 0.7)[i], JOINTS, on_floor(box, 0.35)[[i]], goals[[i]]) for i in range(120)
    ]
    clip = Clip(t1.T1, np.array([[1, 1, 0.7]]), [GoalMark(0.3)], [0], moments=moments)
    rotation, targets, half_heights = camera_track(clip, moments, aspect, fov)
    for moment, target, half_height in zip(moments, targets, half_heights, strict=True):
        x, y, z = ((clip.poses(moment)[:-1, :3] - target) @ rotation).T
        assert (np.maximum(abs(x) / aspect, abs(y)) < half_height - z * math.tan(fov / 2)).all()


def record_job(path, end):
    cells = np.full((60, 40), Cell.FREE, np.uint8)
    cells[50:, :10] = Cell.OCCUPIED
    box = Box(0, Pose(1.0, 1.5, 0.3), (0.8, 0.6, 0.7), np.eye(3), np.eye(3), (0, 0, 0), True, 0.0)
    scene = Scene(0.0, Health.OK, Pose(0, 0, 0), np.eye(3), Grid((-1.0, 0.0), 0.05, cells), (box,), (), 0.0)
    run = recording.Run(
        model="policy.pt", files={}, joint_names=t1.JOINT_NAMES, job=job_from_goals([(3, 0)]), pose="<u>"
    )
    recorder, plan = recording.Recorder(path, run), Plan(np.array([[0.0, -1.0], [0.0, 1.0]]))
    notes = {"phase": "run", "status": "failed", "activity": "standing", "cause": "stuck", "reason": "</script>"}
    for step in range(100):
        picture = {"believed_pose": Pose(step / 100, 0, 0), "scene": scene, "plan": plan}
        recorder.write_step(State(0.0, np.zeros(3), np.zeros(3), JOINTS, JOINTS), notes | picture)
    if end:
        recorder.write(recording.END, {"left_in": "prepare", **end})
    recorder.close()
    return path


@pytest.mark.parametrize(
    ("end", "sentences"),
    [
        ({"arrived": True, "problem": None}, ["The robot delivered its box in 2 s."]),
        ({"arrived": False, "problem": "it is <stuck>"}, ["without finishing", "It is &lt;stuck&gt;.", "Lighten it"]),
        (None, ["The recording breaks off after 2 s"]),
    ],
)
def test_a_recording_gets_a_page_with_its_verdict(tmp_path, end, sentences):
    assert cli.main(["report", str(record_job(tmp_path / "run.mcap", end))]) == 0
    page = (tmp_path / "run.html").read_text()
    assert all(sentence in page for sentence in sentences)
    assert "<u>" not in page and page.count("</script>") == page.count("<script") == 2


def test_a_recorded_map_plan_and_box_are_drawn_where_they_were(tmp_path, monkeypatch):
    monkeypatch.setattr(run_report, "render_page", lambda _, clip, **rest: clip)
    moment = run_report.render(record_job(tmp_path / "run.mcap", None)).moments[-1]
    pixels, corner = floor_picture(moment.belief)

    def colour(*point):
        return pixels[tuple(((point - corner) / PIXEL).astype(int)[::-1])].tolist()

    red, blue = colour(1.53, 0.47), colour(0.0, -0.5)
    assert red[0] > 3 * red[2] and blue[2] > 3 * blue[0]
    assert min(colour(1.47, 0.47)[:3] + colour(1.53, 0.53)[:3]) > 200 and colour(1.0, -0.5)[3] == 0
    assert moment.boxes[0, :3] == pytest.approx((1.0, 1.5, 0.35)) and moment.trunk[0] == pytest.approx(0.95)


def test_a_first_format_recording_gets_a_page_and_no_other_file_is_replaced(root, tmp_path, capsys):
    old, notes = str(root / "tests/fixtures/format_1/recording.mcap"), tmp_path / "notes.html"
    notes.write_text("mine")
    assert cli.main(["report", old, "--out", str(notes)]) == cli.main(["report", str(notes)]) == 2
    assert notes.read_text() == "mine" and "not a recording" in capsys.readouterr().err
    for _ in range(2):
        assert cli.main(["report", old, "--out", str(tmp_path / "old.html")]) == 0
    assert "<canvas" in (tmp_path / "old.html").read_text()
