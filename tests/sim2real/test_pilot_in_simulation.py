"""The whole pilot with the shipped policies, on its own sensors in plain MuJoCo."""

import pytest

from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.sim.jobs import run_job

AHEAD = {"position": [2, 0], "yaw": 0, "mass": 4, "friction": 0.6}


@pytest.fixture(scope="module")
def run(shipped_bundle):
    bundle = load_bundle(shipped_bundle)

    def outcome(on_step=None, **keys):
        rng = episode_rng(0, "pilot", 0)
        return run_job(bundle, draw(Scenario(**keys), rng, bundle.manifest.robot), rng, on_step)

    return outcome


@pytest.mark.parametrize(
    ("fault", "time", "reason"),
    [("one_pixel", 0, "empty"), ("sparse", 0, "empty"), ("millimetres", 0, "millimetres"), ("covered", 4.5, "covered")],
)
def test_a_failed_camera_stops_the_robot_within_a_metre(run, fault, time, reason):
    outcome = run(box=AHEAD, goals=[[5, 0]], sensors={"depth_fault": fault, "depth_fault_time": time})
    assert (outcome.cause, outcome.harm) == ("gave up: camera", None)
    assert reason in outcome.reason and outcome.blind_distance < 1.0


def test_no_box_is_chased(run):
    places = []
    outcome = run(lambda world, _: places.append(world.pose.x), boxes=[], impossible="no_box")
    assert outcome.result == "success" and max(places) < 0.5


def test_a_look_alike_on_the_goal_is_no_delivery(run):
    outcome = run(box={"position": [-2, 0]}, goals=[[2.5, 0]], obstacles=[{"position": [2.5, 0], "size": [1, 1, 0.7]}])
    assert (outcome.cause, outcome.harm) == ("gave up: no_box", None)


def test_a_heavy_box_is_taken_all_the_way_though_an_open_floor_may_leave_that_unconfirmed(run):
    outcome = run(box=AHEAD | {"mass": 10}, goals=[[3.2, 0]])
    assert outcome.cause in ("arrived", "gave up: unconfirmed") and outcome.distance < 0.3


def test_a_top_heavy_box_is_never_reported_delivered_on_its_side(run):
    box = AHEAD | {"size": [0.7, 0.7, 1.0], "friction": 1.0, "centre_of_mass": [0, 0, 0.3]}
    outcome = run(box=box, goals=[[3.2, 0]])
    assert not outcome.false_report and (outcome.status != "done" or outcome.result == "success")


def test_a_carton_is_parked_round_a_pillar(run):
    outcome = run(
        box=AHEAD | {"position": [1.5, 0], "size": [0.7, 0.55, 0.55]},
        obstacles=[{"position": [3.0, -0.4], "size": [0.3, 0.3, 2]}],
        moves=[{"box": 0, "to": {"position": [3.8, 0.7], "yaw": 0.3}}],
        clutter={},
    )
    assert outcome.result == "success"
