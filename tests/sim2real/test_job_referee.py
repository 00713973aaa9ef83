"""Jobs are scored by the truth, whatever the pilot says. Here the boxes are put in place by hand."""

import math

import numpy as np
import pytest
from stand_ins import KD, KP, POSE

from vofa_sim2real.core.episode import draw
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.sim.job_referee import JobReferee
from vofa_sim2real.sim.world import World

BOXES = [{"position": [2, y], "yaw": 0, "size": [0.9, 0.6, 0.6]} for y in (0, 2)]
MOVE = {"box": 0, "to": {"position": [4, 0], "yaw": 0}}


class Job:
    def __init__(self, **keys):
        episode = draw(Scenario(**{"boxes": BOXES, "moves": [MOVE], **keys}), np.random.default_rng(0))
        self.world = World(episode, POSE, np.random.default_rng(0))
        self.world.drive(POSE, KP, KD)
        self.referee = JobReferee(self.world)

    def put(self, joint, x, y, yaw=0.0, roll=0.0):
        """Moves a box, or the robot's ``root``, and lets one control step pass."""
        qpos, (cr, cy), (sr, sy) = (
            self.world.data.joint(joint).qpos,
            *(f([roll / 2, yaw / 2]) for f in (np.cos, np.sin)),
        )
        qpos[:2], qpos[3:] = (x, y), (cr * cy, sr * cy, sr * sy, cr * sy)
        self.world.step(10)
        self.referee.step()
        return self


@pytest.mark.parametrize(
    ("pose", "cause"),
    [
        ((4.14, 0, 0.17), "arrived"),
        ((4, 0, math.pi), "arrived"),
        ((4.16, 0, 0), "out of tolerance"),
        ((4, 0, 0.18), "out of tolerance"),
        ((4.31, 0, 0), "false report"),
        ((4, 0, math.pi / 2), "false report"),
    ],
)
def test_done_is_held_against_the_truth(pose, cause):
    outcome = Job().put("box_0", *pose).referee.verdict("done")
    assert (outcome.cause, outcome.harm, outcome.false_report) == (cause, None, cause == "false report")
    assert (outcome.result == "success") == (cause == "arrived")
    assert outcome.distance == pytest.approx(pose[0] - 4, abs=1e-3)


def test_a_box_in_place_is_no_success_until_the_pilot_says_so_in_time():
    referee = Job().put("box_0", 4, 0).referee
    assert referee.verdict("working").cause == "stopped"
    assert referee.verdict("failed", "unconfirmed").cause == "gave up: unconfirmed"
    assert referee.time_limit == 120
    referee.time_limit = 0.01
    assert referee.verdict("done").cause == "time-out"


def test_only_a_boxs_last_move_says_where_it_must_be():
    job = Job(moves=[MOVE, {"box": 0, "to": {"position": [4, -2]}}])
    assert job.put("box_0", 4, 0).referee.verdict("done").false_report
    assert job.put("box_0", 4, -2, 0.7).referee.verdict("done").cause == "arrived"


@pytest.mark.parametrize(("size", "yaw"), [(None, math.pi / 2), ([0.6, 0.9, 0.6], 0.0)])
def test_a_boxs_length_is_its_first_side_in_the_job_or_else_its_longer(size, yaw):
    job = Job(boxes=[{**BOXES[0], "size": [0.6, 0.9, 0.6]}], moves=[{**MOVE, "box": {"near": [2, 0], "size": size}}])
    assert job.put("box_0", 4, 0, yaw).referee.verdict("done").cause == "arrived"


@pytest.mark.parametrize(
    ("move", "harm"),
    [
        (("root", 0, 0, 0, 1.1), "fall"),
        (("box_0", 4, 0, 0, math.pi / 2), "box tipped"),
        (("root", 0, -2), "hit obstacle"),
        (("box_0", 0, -1.66), "hit obstacle"),
        (("root", -2, 0.3), "hit person"),
        (("box_0", -2, 0.5), "hit person"),
        (("box_1", 2.06, 2), "moved another box"),
        (("box_1", 2.04, 2), None),
    ],
)
def test_harm_fails_a_job_even_if_it_is_then_done(move, harm):
    job = Job(obstacles=[{"position": [0, -2], "size": [2, 0.1, 1]}], people=[{"path": [[-2, 0]]}])
    outcome = job.put(*move).put("box_0", 4, 0).referee.verdict("done")
    assert (outcome.harm, outcome.cause, outcome.result == "success") == (harm, harm or "arrived", harm is None)


@pytest.mark.parametrize("wall_x", [2, 4], ids=["starts against", "is sent to"])
def test_a_box_may_touch_its_own_wall_but_the_robot_may_not(wall_x):
    job = Job(obstacles=[{"position": [wall_x, -0.4], "size": [1, 0.1, 1]}])
    job.put("box_0", wall_x, -0.06)
    assert job.world.box.xpos[1] > -0.059, "it did not touch"
    assert job.referee.harm is None
    assert job.put("box_0", 6, 0).put("root", wall_x, -0.4).referee.harm == "hit obstacle"


@pytest.mark.parametrize(
    ("status", "cause", "ending"),
    [("failed", "no_box", "refused"), ("failed", "camera", "gave up: camera"), ("done", None, "false report")],
)
def test_an_impossible_job_must_be_given_up_for_the_right_reason(status, cause, ending):
    job = Job(boxes=[], moves=[], impossible="no_box").put("root", 0, 0)
    outcome = job.referee.verdict(status, cause)
    assert (outcome.cause, outcome.result == "success") == (ending, ending == "refused")


def test_the_distance_walked_blind_counts_from_the_cameras_failure():
    job = Job(sensors={"depth_fault": "covered", "depth_fault_time": 0.03})
    outcome = job.put("root", 0, -1).put("root", 0, -1.8).put("root", 0, -1.5).referee.verdict("failed", "camera")
    assert outcome.blind_distance == pytest.approx(0.8, abs=0.01)
