"""One stage's run in a folder of its own under ``logs/``, new or resumed."""

from __future__ import annotations

import datetime
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from isaaclab_rl.entrypoints.common import write_run_manifest

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.files import new_folder
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks import suites
from vofa_tasks.common.launch import stage_of
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import networks
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.workflows.settings import Settings, write_scenarios
from vofa_tasks.workflows.training import Run

LOGS = Path("logs", "rsl_rl")
INPUTS = ("controller", "teacher", "scenario")
"""The fields of a task's config that name files. Checkpoints hold what was in them, and not their names."""


def find_checkpoint(name: str, experiment: str) -> str:
    """``name``, unless it is ``latest``, which is the experiment's newest checkpoint."""
    if name != "latest":
        return name
    found = list((LOGS / experiment).glob("*/model_*.pt"))
    if not found:
        raise UserError(f"There is no checkpoint under {LOGS / experiment} yet; give --checkpoint a file.")
    return str(max(found, key=lambda path: path.stat().st_mtime_ns))


def prepare_run(
    task: str,
    overrides: dict[str, str],
    checkpoint: str | None = None,
    device: str | None = None,
    experiment: str | None = None,
    name: str | None = None,
) -> tuple[Run, Path]:
    """Check a run's settings and files, and only then make its folder.

    Args:
        checkpoint: A file to resume, or ``latest``. Its settings hold wherever ``overrides`` are silent.
    """
    inputs = {key: overrides[f"env.{key}"] for key in INPUTS if f"env.{key}" in overrides}
    overrides = {key: value for key, value in overrides.items() if key.removeprefix("env.") not in inputs}
    run = Run(Settings(task, overrides), device=device)
    # The other overrides may name fields of a preset that only the checkpoint knows of.
    choices = {key: value for key, value in overrides.items() if key in ("presets", "agent.experiment_name")}
    env_cfg, agent_cfg = Run(Settings(task, choices)).configs()
    stage, experiment = stage_of(agent_cfg), experiment or agent_cfg.experiment_name
    for key in inputs:
        if stage.parent is None or not hasattr(env_cfg, key):
            raise UserError(f"{task} takes no --{key}; to resume a run, give --checkpoint.")
    built_in = suites.SUITES + suites.TRAINING_SETS
    scenarios = suites.load(inputs["scenario"]) if inputs.get("scenario") not in (None, *built_in) else None

    start = None
    if checkpoint:
        source = find_checkpoint(checkpoint, experiment)
        start = checkpoints.load(source, stage.name)
        print(f"Resuming {source}, at iteration {start.get('training', {}).get('iteration', 0)}", flush=True)
        run = replace(run, settings=_resumed(start["record"], run.settings, stage.task), start=source)
        if stage.parent:
            if "scenario" not in inputs and start["record"]["scenario"] not in built_in:
                scenarios = [Scenario.model_validate(scene) for scene in start["record"]["trained_on"]]
            inputs = {stage.parent: source, "scenario": start["record"]["scenario"], **inputs}
    run = replace(run, inputs=inputs)
    env_cfg, agent_cfg = run.configs()
    if start is not None and stage.parent is None:
        _require_same_controller(env_cfg.controller, networks.controller_spec(start), overrides)
    for parent in env_cfg.parents().values():
        if start is not None:
            checkpoints.require_parent(start, parent)

    stamp = datetime.datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    folder = new_folder(LOGS / experiment / "_".join(filter(None, (stamp, name or agent_cfg.run_name))))
    write_run_manifest(str(folder), library="rsl_rl", task=task, metadata={"agent": "rsl_rl_cfg_entry_point"})
    if scenarios:
        run = replace(run, inputs={**inputs, "scenario": str(write_scenarios(folder / "scenario.yaml", scenarios))})
    return run, folder


def _resumed(record: dict[str, Any], given: Settings, stock_task: str) -> Settings:
    """The checkpoint's settings, with those that are given on top. Says which are kept and which change."""
    saved = Settings.from_record(record, stock_task)
    before, after = {"task": saved.task, **saved.overrides}, {"task": given.task, **given.overrides}
    if kept := [f"{name}={value}" for name, value in before.items() if name not in after]:
        print(f"Keeping {' '.join(kept)}")
    for name, value in after.items():
        if before.get(name) != value:
            print(f"Changing {name} from {before.get(name, 'its default')} to {value}")
    return replace(saved.updated(given.overrides), task=given.task, pipeline=None)


def _require_same_controller(given: object, trained: object, overrides: dict[str, str]) -> None:
    """A resumed controller keeps what it was trained with, so an override to anything else would be ignored."""
    for name, value in vars(trained).items():
        if f"env.controller.{name}" in overrides and not np.array_equal(getattr(given, name), value):
            raise UserError(
                f"This controller was trained with env.controller.{name}={value}, which a resumed run must keep; "
                "leave out the override, or start a new run."
            )


def fits_stock_tasks(path: Path) -> bool:
    """Whether a checkpoint takes the inputs that VOFA's own tasks and later stages can give it."""
    checkpoint = checkpoints.load(path)
    record, stage = checkpoint["record"], STAGES[checkpoint["stage"]]
    stock = Settings.from_record(record, stage.task).task == stage.task
    return stock or record["layout"] == checkpoints.load(stage.name)["record"]["layout"]
