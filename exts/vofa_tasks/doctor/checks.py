"""One backend's checks. ``vofa doctor`` runs this module in a process for each, which a faulty driver may crash."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from vofa_tasks.common import kit
from vofa_tasks.doctor import trajectory
from vofa_tasks.doctor.report import MARK, Result
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.workflows.settings import NUM_ENVS, Settings
from vofa_tasks.workflows.training import Run, train

_ENVIRONMENTS, _STEPS = 8, 10


def _train(stage: str, backend: str) -> tuple[bool, str]:
    overrides = {"physics": backend, NUM_ENVS: str(_ENVIRONMENTS), "agent.num_steps_per_env": str(_STEPS)}
    with tempfile.TemporaryDirectory() as folder:
        path, _ = train(Run(Settings(STAGES[stage].task, overrides)), Path(folder), 1)
        finite = all(weights.isfinite().all() for weights in checkpoints.load(path)["training"]["modules"].values())
    return finite, f"{_ENVIRONMENTS * _STEPS} steps and an update" if finite else "its weights are not finite"


def results(backend: str) -> Iterator[Result]:
    """The controller learns by PPO, as the teacher does; the student's task has the box, the teacher and the camera."""
    for name, check in {
        "trajectory": lambda: trajectory.compare(trajectory.simulate(backend)),
        "controller": lambda: _train("controller", backend),
        "student": lambda: _train("student", backend),
    }.items():
        start = time.monotonic()
        passed, detail = check()
        yield Result(name, passed, f"{detail}; {time.monotonic() - start:.0f} s")


def _main() -> int:
    for result in results(sys.argv[1]):
        print(MARK + json.dumps(result), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(kit.run_command(_main))
