"""The report and its statistics, on made-up results."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from scipy.stats import multinomial

from vofa_tasks.evaluation import charts
from vofa_tasks.evaluation.comparison import Comparison, paired_interval
from vofa_tasks.evaluation.diagnosis import diagnose
from vofa_tasks.evaluation.report import render
from vofa_tasks.evaluation.results import Cell, EpisodeResult, Evaluation

AT_BOX = [1.1, 0, 2, 0]


def result(cause="arrived", mass=4.0, friction=0.5, goal=(3, 0), first=AT_BOX, last=AT_BOX, obstacles=()):
    scene = {"mass": mass, "friction": friction, "size": [1, 1, 0.7], "goals": [list(goal)]}
    scene |= {"boxes": [[2, 0, 0, 1, 1, 0.7]], "obstacles": list(obstacles)}
    outcome, paths = "success" if cause == "arrived" else "other", np.linspace(first, last, 11).tolist()
    return EpisodeResult("bay", 0, outcome, cause, 30.0, scene, {"final_angle": 0.1, "feet_struck": 0.25}, paths)


def evaluation(results, policy="student"):
    return Evaluation(policy, "student", "0" * 64, "bay.yaml", 0, "mujoco_cpu", [], [Cell("bay", results)])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "stalled"),
        ({"obstacles": [[2.6, 0, 0, 0.2, 4, 1]]}, "blocked"),
        ({"obstacles": [[5, 0, 0, 0.2, 4, 1]]}, "stalled"),
        ({"last": [1.6, 0, 2.5, 0]}, "still moving"),
        ({"last": [2, 1.1, 2, 0]}, "still moving"),
        ({"first": [-4, 0, 2, 0], "last": [-2, 0, 2, 0]}, "still moving"),
        ({"first": [-2, 0, 2, 0], "last": [-4, 0, 2, 0]}, "lost"),
        ({"first": [-2, 0, 2, 0], "last": [-2, 0, 2, 0]}, "lost"),
    ],
)
def test_a_time_out_is_explained(changes, expected):
    assert diagnose(result("time-out", **changes)) == expected
    assert diagnose(result("fall", **changes)) == "fall"


def test_the_report_leads_with_a_verdict_and_then_causes_with_remedies():
    page = render(evaluation([*[result()] * 7, result("box tipped"), *[result("time-out", mass=20)] * 2]))
    text = " ".join(re.sub("<[^>]+>", " ", page[page.index("<body>") :]).split())
    order = [
        "7 of 10 episodes (70.0%)",
        "Stalled (2)",
        "takes 98 N",
        "took is 20 N",
        "To do",
        "Box tipped (1)",
        "Rates",
    ]
    assert sorted(order, key=text.index) == order
    assert "Final error in yaw" in text and "5.73°" in text and "25%" in text and "feet_struck" not in text


def test_the_goal_map_shows_outcomes_in_proportion():
    rng = np.random.default_rng(0)
    results = [result("fall" if i >= 2700 else "arrived", goal=rng.normal(3, 0.3, 2)) for i in range(3000)]
    canvas = FigureCanvasAgg(charts.goal_map(results))
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[..., :3] / 255
    good, bad = ((abs(pixels - to_rgb(colour)).max(-1) < 0.1).sum() for colour in (charts.GOOD, charts.BAD))
    assert 0.05 < bad / (good + bad) < 0.15


def test_loads_that_were_never_run_are_blank():
    rng = np.random.default_rng(0)
    light = [result(mass=rng.uniform(1, 12), friction=rng.uniform(0.5, 1)) for _ in range(300)]
    table = charts.load_table([*light, *[result("time-out", mass=17, friction=0.3)] * 20])
    assert table.masses[-1] == "17.0" and float(table.masses[-2].split()[-1]) <= 12 and table.frictions[-1] == "0.30"
    assert [tile and tile[:2] for tile in table.tiles[-1]] == [*[None] * (len(table.masses) - 1), (0, 20)]
    assert sum(tile.episodes for row in table.tiles for tile in row if tile) == 320


@pytest.mark.parametrize(("count", "up", "down"), [(20, 0.1, 0.1), (40, 0.3, 0.02), (100, 0.01, 0.05), (60, 0.4, 0.3)])
def test_paired_intervals_cover_the_true_difference(count, up, down):
    tallies = [(a, b, count - a - b) for a, b in itertools.product(range(count + 1), repeat=2) if a + b <= count]
    low, high = np.array([paired_interval(gained, lost, count) for gained, lost, _ in tallies]).T
    chances = multinomial.pmf(tallies, count, [up, down, 1 - up - down])
    assert 0.94 < chances[(low <= up - down) & (up - down <= high)].sum() < 0.99


def test_pairing_finds_a_difference_that_separate_intervals_hide():
    old, new = (evaluation([result()] * n + [result("fall")] * (100 - n), f"<i>{n}") for n in (50, 60))
    assert old.overall.interval[1] > new.overall.interval[0]
    comparison = Comparison([old, new])
    (difference,) = comparison.to_json()["cells"][0]["differences"]
    assert (difference["gained"], difference["lost"]) == (10, 0) and difference["interval"][0] > 0
    assert "&lt;i&gt;60 does better than &lt;i&gt;50" in render(comparison)
    page = render(replace(comparison, steps=[1000, 2000]))
    assert "from 50.0% at 1,000 steps to 60.0% at 2,000 steps" in page and "<i>" not in page
