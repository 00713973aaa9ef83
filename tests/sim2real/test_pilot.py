"""The pilot's course, guard and judge, on a robot without physics that senses the truth."""

import math
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest
from kinematic import Robot, box

from vofa_sim2real.core.job import Move
from vofa_sim2real.pilot import Walk
from vofa_sim2real.pilot.judge import judge
from vofa_sim2real.pilot.planning import Task
from vofa_sim2real.pilot.sensing import Health


def straight(**options):
    return Robot([{"box": {"near": [1.4, 0]}, "to": {"position": [3.4, 0]}}], [box(0, 1.4, 0.0)], **options)


def under_way(robot):
    robot.run(until=lambda: robot.boxes[0].pose.x > 1.6)
    return robot


def test_two_boxes_are_parked_and_only_then_is_the_job_done():
    moves = [
        {"box": {"near": [1.6, 1]}, "to": {"position": [3.2, 1.2], "yaw": 0.3}},
        {"box": {"near": [1.6, -1]}, "to": {"position": [2.8, -1]}},
    ]
    robot = Robot(moves, [box(0, 1.6, -1.0), box(1, 1.6, 1.0)])
    pilot = robot.run()
    assert (pilot.status, pilot.reason, sorted(pilot.delivered)) == ("done", "", [0, 1]) and robot.is_standing
    assert math.dist(robot.boxes[1].pose[:2], (3.2, 1.2)) < 0.15 and abs(robot.boxes[1].pose.yaw - 0.3) < 0.175
    assert math.dist(robot.boxes[0].pose[:2], (2.8, -1)) < 0.15


def test_it_waits_for_a_person_and_goes_on_when_they_have_left():
    robot = under_way(straight())
    robot.people = [(3.3, 0.0)]
    pilot = robot.run(seconds=3.0)
    assert (pilot.status, pilot.cause) == ("waiting", "blocked") and "someone" in pilot.reason and robot.is_standing
    assert robot.boxes[0].pose.x + 0.45 < 3.3 - 0.25 - 0.5
    robot.people = []
    assert robot.run().status == "done"


def test_it_gives_up_in_order_on_a_person_who_stays_on_the_target():
    robot = straight()
    robot.people = [(3.4, 0.0)]
    pilot = robot.run()
    assert (pilot.status, pilot.cause) == ("failed", "blocked") and robot.is_standing
    assert 30.0 < robot.time < 45.0 and robot.first_touch == math.inf


def test_the_guard_stops_a_users_skill_that_ignores_its_plan():
    def ram(situation, task, push):
        while True:
            yield Walk((0.6, 0.0, 0.0), situation.upper_body.pushing((0.0, 0.0)))

    robot = straight(skills={"geometric": ram}, obstacles=[(4.6, 0.0, 0.0, 0.1, 3.0)])
    robot.run(until=lambda: robot.boxes[0].pose.x > 3.4 and robot.pilot.activity != "pushing")
    assert robot.boxes[0].pose.x > 3.8 and robot.least_gap > 0.0


def test_a_robot_that_looks_round_beside_a_wall_edges_away_from_it():
    robot = straight(obstacles=[(-1.0, 0.37, 0.0, 2.6, 0.1)])
    robot.run(seconds=2.0)
    assert robot.pilot.activity == "looking" and robot.pose.y < -0.05


def test_something_put_in_the_way_is_not_touched():
    robot = under_way(straight())
    robot.furnish([(2.7, 0.0, 0.0, 0.2, 0.2)])
    robot.run(seconds=4.0)
    assert robot.least_gap > 0.1


@pytest.mark.parametrize(
    ("fault", "value", "cause"), [("health", Health.COVERED, "camera"), ("is_tracked", False, "pose")]
)
def test_a_lost_sensor_is_waited_for_and_then_ends_the_job(fault, value, cause):
    robot = under_way(straight())
    sound = getattr(robot, fault)
    setattr(robot, fault, value)
    pilot = robot.run(seconds=2.5)
    assert (pilot.status, pilot.cause) == ("waiting", cause) and robot.is_standing
    setattr(robot, fault, sound)
    robot.run(until=lambda: robot.boxes[0].pose.x > 2.3)
    assert pilot.status == "working"
    setattr(robot, fault, value)
    assert (robot.run().status, pilot.cause) == ("failed", cause) and robot.boxes[0].pose.x < 2.8


def test_a_fixed_box_is_given_up_within_five_seconds():
    robot = straight()
    robot.is_fixed = True
    robot.run(until=lambda: robot.pilot.cause == "stuck")
    assert robot.pilot.cause == "stuck" and robot.time - robot.first_touch < 5.0
    assert robot.run().status == "failed"


def test_a_box_that_falls_over_is_reported():
    robot = under_way(straight())
    robot.boxes[0] = replace(robot.boxes[0], upright=False)
    assert (robot.run().status, robot.pilot.cause) == ("failed", "tipped")


def test_with_too_much_drift_it_looks_round_and_says_that_it_cannot_confirm():
    robot = Robot([{"box": {"near": [1.4, 0]}, "to": {"position": [1.4, 0]}}], [box(0, 1.4, 0.0, std=0.12)])
    pilot = robot.run()
    assert (pilot.status, pilot.cause, pilot.delivered) == ("failed", "unconfirmed", ()) and robot.pose.yaw > math.pi


def test_a_stop_and_the_time_limit_back_off_before_they_stand():
    stopped, late = under_way(straight()), straight(time_per_move=8.5)
    stopped.pilot.stop()
    for robot, cause in ((stopped, "stopped"), (late, "time")):
        assert (robot.run().status, robot.pilot.cause) == ("failed", cause) and robot.is_standing
        assert robot.boxes[0].pose.x > 1.5 and robot.boxes[0].pose.x - 0.45 - robot.pose.x > 0.6


def test_a_run_whose_workers_answer_late_replays_exactly():
    due = []

    def late(name, worker):
        def submit(request):
            due.append((live.steps + (3 if name == "sensing" else 17), future := Future(), worker(request)))
            return future

        return submit

    live, replay = straight(host=late), straight()
    for _ in range(350):
        for step, future, result in due:
            if step == live.steps:
                future.set_result(result)
        assert np.array_equal(live.step(), replay.step(answered=live.pilot.answered))
    assert live.pose == replay.pose and live.boxes[0].pose.x > 1.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rpy": (0, math.nan, 0)}, "rpy must be finite"),
        ({"joint_pos": np.zeros(29)}, r"joint_pos must have shape \(23,\)"),
        ({"depth": np.ones((90, 160, 3))}, "depth must have"),
        ({"depth_age": -1.0}, "depth_age"),
        ({"pose": (0, 0)}, "pose must have shape"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(change, message):
    robot, twin = straight(), straight()
    readings = {"rpy": np.zeros(3), "gyro": np.zeros(3), "joint_pos": np.zeros(23), "joint_vel": np.zeros(23)}
    with pytest.raises(ValueError, match=message):
        robot.pilot.step(**readings | change)
    assert all(np.array_equal(robot.step(), twin.step()) for _ in range(20))


def test_the_judge_makes_under_one_false_report_in_a_thousand_at_any_doubt():
    rng, move = np.random.default_rng(0), Move(to={"position": [0, 0]})
    for std in (0.02, 0.05, 0.08, 0.12):
        seen = rng.uniform(-0.15, 0.15, (150, 2))
        placed = seen[[judge(Task(0, move, box(0, *xy, std=std))).finding == "placed" for xy in seen]]
        truths = placed + rng.normal(0.0, std, (500, *placed.shape))
        assert len(placed) > 0 or std > 0.05
        assert (np.linalg.norm(truths, axis=-1) > 0.3).sum() <= 500 * len(placed) / 1000
