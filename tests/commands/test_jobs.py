"""Evaluation in plain MuJoCo: jobs, bundles, and floors that Isaac Lab's tasks lack."""

import json

import pytest

from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks import cli
from vofa_tasks.api import evaluate
from vofa_tasks.evaluation import plain

BOX = {"position": [2, 0], "yaw": 0, "mass": 4, "friction": 0.6}
CELLS = f"""
name: job
boxes: [{BOX}, {{position: [2, 3], yaw: 0}}]
people: [{{path: [[-3, 0], [-3, 3]]}}]
moves: [{{box: 0, to: {{position: [3, 0]}}, tolerance: {{position: 0.3}}}}]
sensors: {{pose: tracked}}
---
name: covered
impossible: camera
sensors: {{depth_fault: covered}}
---
name: slope
box: {BOX}
goals: [[3, 0]]
floor: {{slope: 0.02, softness: 0.2}}
"""


@pytest.fixture
def cells(tmp_path):
    (tmp_path / "cells.yaml").write_text(CELLS)
    return tmp_path / "cells.yaml"


def test_a_checkpoint_is_scored_on_jobs_and_on_a_slope(cells, tmp_path, capsys):
    outputs = ["--json", str(tmp_path / "out.json"), "--report", str(tmp_path / "out.html")]
    assert cli.main(["evaluate", "--scenario", str(cells), "--episodes", "1", *outputs]) == 0
    result = json.loads((tmp_path / "out.json").read_text())
    assert [episode["cause"] for episode in result["episodes"]] == ["arrived", "refused", "arrived"]
    assert [cell.get("reported_done") for cell in result["cells"]] == [1, 0, None]
    assert result["episodes"][0]["measures"]["final_distance"] < 0.3 and result["backend"] == plain.BACKEND
    assert "harm 0  false reports 0" in capsys.readouterr().out
    page = (tmp_path / "out.html").read_text()
    assert "False reports" in page and "<canvas" in page and "--replay=" in page


def test_a_script_with_no_main_guard_gets_the_same_episodes_on_any_number_of_cores(shipped_bundle, tmp_path, python):
    (tmp_path / "script.py").write_text(f"""
from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks.evaluation.plain import run_cells

scenario, bundle = Scenario(boxes=[], impossible="no_box", clutter={{}}), load_bundle({str(shipped_bundle)!r})
for workers in (1, 2):
    print(list(run_cells(bundle, [scenario], 2, 0, workers)))
""")
    one, two = python("script.py").splitlines()
    assert one == two and one.count("cause='refused'") == 2


def test_a_crash_of_the_pilot_fails_its_episode_alone(shipped_bundle, monkeypatch):
    monkeypatch.setattr("vofa_sim2real.pilot.Pilot.step", lambda *_: 1 / 0)
    results = list(plain.run_cells(load_bundle(shipped_bundle), [Scenario(sensors={"pose": "own"})], 2, 0, 1))
    assert [(result.outcome, result.job.harm) for result in results] == [("other", "pilot crashed")] * 2
    assert "ZeroDivisionError" in results[0].job.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [({"policy": "teacher"}, "takes only a student"), ({"overrides": ["physics=newton_mjwarp"]}, "Leave out")],
)
def test_what_plain_mujoco_cannot_honour_is_refused(cells, options, message):
    with pytest.raises(UserError, match=message):
        evaluate(suite=cells, **options)
