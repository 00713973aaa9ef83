"""All three stages in one folder, each held to a criterion, continuing from wherever the last run stopped."""

from __future__ import annotations

import functools
import math
import pkgutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vofa_tasks import suites
from vofa_tasks.evaluation.results import check_counts
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.stages import STAGES, Delivers, Stage
from vofa_tasks.workflows import adaptation, transfer
from vofa_tasks.workflows.folder import Folder
from vofa_tasks.workflows.results import evaluate_with_progress, prepare_results, print_cell, write_results
from vofa_tasks.workflows.settings import LENGTH, NUM_ENVS, SEED, Settings, parse_overrides, write_scenarios
from vofa_tasks.workflows.training import Run, train

if TYPE_CHECKING:
    from vofa_tasks.evaluation.results import Evaluation

EXTENSIONS, EXTENSION = 2, 0.2
"""A stage that misses its criterion trains on, this many times, by this share of its length."""
CHECK_SEED = 1_000_000
"""Added to the seed for the criteria, so that the final evaluation meets episodes that decided nothing."""


class _Stopped(Exception):
    pass


def run_pipeline(
    out: Path,
    *,
    scenario: Path | None = None,
    source: Path | None = None,
    overrides: Sequence[str] = (),
    keep_going: bool = False,
    device: str | None = None,
    **numbers: float | None,
) -> int:
    """Start or continue the pipeline in ``out``. Returns 1 if a criterion was missed, 130 if it was stopped, else 0.

    Args:
        scenario: Adapt the shipped policies to this file, in place of training from nothing.
        source: Or start from the ``STAGE.pt`` files in this folder, and carry them over to the task's robot.
        numbers: ``seed``, ``budget``, ``episodes`` and ``num_envs``. Like the scenario and the overrides, each that
            is left out is the folder's own, or else the default.
    """
    given = {
        **numbers,
        "scenario": suites.load(scenario) if scenario else None,
        "source": source and source.resolve(),
        "overrides": [token for token in overrides if not token.startswith("physics=")] or None,
        "physics": parse_overrides(overrides).get("physics"),
    }
    with Folder.opened(out, {name: value for name, value in given.items() if value is not None}) as folder:
        try:
            return _Pipeline(folder, keep_going, device).run()
        except _Stopped:
            print("Stopped. Run the same command to continue.")
            return 130


class _Pipeline:
    def __init__(self, folder: Folder, keep_going: bool, device: str | None) -> None:
        self.folder, self.keep_going, self.device = folder, keep_going, device
        self.settings, self.done = folder.state.settings, folder.state.done
        self.adapting = self.settings.scenario is not None
        self.stages = [stage for stage in STAGES.values() if stage.adaptation_iterations or not self.adapting]
        self.results = (folder.path / "evaluation.json", folder.path / "report.html")

    def run(self) -> int:
        # Mistakes in any stage's settings show before the folder is tied to them, and before hours of training.
        check_counts(self.settings.episodes, self.settings.seed)
        runs = {stage.name: self._plan(stage) for stage in self.stages}
        prepare_results(*self.results)
        if self.settings.scenario:
            adaptation.require_trainable(self.settings.scenario)
        starts = transfer.missing_copies(self.settings.source, self.folder.path) if self.settings.source else {}
        self.folder.save()
        for path, checkpoint in starts.items():
            path.parent.mkdir(exist_ok=True)
            checkpoints.save(checkpoint, path)
        return self._adapt(runs) if self.adapting else self._train_all(runs)

    def _plan(self, stage: Stage) -> Run:
        overrides = parse_overrides(self.settings.overrides)
        if self.settings.source:
            overrides = transfer.OVERRIDES[stage.name] | overrides
        settings = Settings(stage.task, overrides, self.adapting, self.folder.state.id).updated(
            {SEED: self.settings.seed, NUM_ENVS: self.settings.num_envs, "physics": self.settings.physics}
        )
        _, agent_cfg = Run(settings).configs()
        whole = agent_cfg.algorithm.iterations
        if self.adapting and LENGTH not in overrides:
            whole = stage.adaptation_iterations
        elif self.settings.source and LENGTH not in overrides:
            whole *= stage.transfer_share
        return Run(settings.updated({LENGTH: math.ceil(whole * self.settings.budget)}), device=self.device)

    def _train_all(self, runs: dict[str, Run]) -> int:
        for stage in self.stages:
            if stage.name not in self.done:
                for extension in range(EXTENSIONS + 1):
                    path = self._train(stage, runs[stage.name], extension)
                    evaluate = functools.partial(self._evaluate, path, offset=CHECK_SEED)
                    met, verdict = stage.criterion.judge(evaluate, checkpoints.load(path)["record"])
                    if met or self.keep_going:
                        break
                    print(f"Not yet: {verdict}", flush=True)
                self.folder.finish(stage.name, path, met, verdict)
            outcome = self.done[stage.name]
            print(f"The {stage.name} {'met' if outcome.met else 'never met'} its criterion: {outcome.verdict}")
            print(f"Checkpoint: {self.folder.result(stage.name)}", flush=True)
            if not (outcome.met or self.keep_going):
                advice = "Start again elsewhere with a larger --budget, or add --keep-going."
                print(f"Error: stopping here. {advice}", file=sys.stderr)
                return 1
        self._hand_over(self.folder.result(self.stages[-1].name), None)
        return 0 if all(outcome.met for outcome in self.done.values()) else 1

    def _adapt(self, runs: dict[str, Run]) -> int:
        """Fine-tune the shipped policies, and hand over the result only if it is no worse on the user's scenario."""
        own, last, scores = self.settings.scenario or [], self.stages[-1], self.folder.state.scores
        scenes = {
            adaptation.OWN: write_scenarios(self.folder.path / "scenario.yaml", own),
            adaptation.DEFAULT: write_scenarios(self.folder.path / "default.yaml", adaptation.default_scene(own)),
        }

        def score(when: str, policy: str | Path) -> None:
            if when not in scores:
                print(f"Measuring the {last.name} {when} adapting it", flush=True)
                scores[when] = {
                    name: self._evaluate(policy, path, offset=CHECK_SEED).overall.rate()
                    for name, path in scenes.items()
                }
                self.folder.save()

        score("before", last.name)
        for stage in self.stages:
            if stage.name not in self.done:
                run = runs[stage.name]
                mix = adaptation.mixed(own, suites.load(run.configs()[0].scenario))
                inputs = {"scenario": str(write_scenarios(self.folder.path / "training.yaml", mix))}
                self.folder.finish(stage.name, self._train(stage, replace(run, inputs=inputs), 0), True, "fine-tuned")
            print(f"Checkpoint: {self.folder.result(stage.name)}", flush=True)
        score("after", self.folder.result(last.name))
        print(adaptation.comparison(scores))
        accepted = adaptation.is_accepted(scores)
        met, verdict = Delivers().verdict(scores["after" if accepted else "before"][adaptation.OWN])
        print(f"The {last.name} {'met' if met else 'never met'} its criterion: {verdict}", flush=True)
        self._hand_over(self.folder.result(last.name) if accepted else last.name, scenes[adaptation.OWN])
        return 0 if met else 1

    def _train(self, stage: Stage, run: Run, extension: int) -> Path:
        """Train until the stage has its length and that many extensions. Returns its newest checkpoint."""
        path, done = None, 0
        if newest := self.folder.newest(stage.name):
            path, done = newest[0], newest[1]["training"]["iteration"]
            # A stage keeps the sizes that it began with, though another machine has other defaults.
            began = Settings.from_record(newest[1]["record"], stage.task).overrides
            run = replace(run, settings=run.settings.updated({name: began.get(name) for name in (NUM_ENVS, LENGTH)}))
        length = int(run.settings.overrides[LENGTH])
        target = length + extension * math.ceil(EXTENSION * length)
        if path is not None and done >= target:
            return path
        place = f"Stage {self.stages.index(stage) + 1} of {len(self.stages)}"
        print(f"{place}: the {stage.name}, {target} iterations" + (f", from {path}" if path else ""), flush=True)
        parent = {stage.parent: str(self.folder.result(stage.parent))} if stage.parent in self.done else {}
        first = transfer.copy_path(self.folder.path, stage.name) if self.settings.source else None
        start = str(path or first) if path or first else stage.name if self.adapting else None
        run = replace(run, inputs={**run.inputs, **parent}, start=start, from_weights=path is None)
        own = self.folder.paths(stage.name)

        def prune(saved: Path) -> None:
            own.add(saved)
            self.folder.prune(stage.name, length, own)

        path, finished = train(run, self.folder.path / stage.name, target - done, prune)
        if not finished:
            raise _Stopped
        return path

    def _evaluate(self, policy: str | Path, suite: str | Path | None, offset: int = 0, **options: Any) -> Evaluation:
        backend = [f"physics={self.settings.physics}"] if self.settings.physics else []
        seed = (self.settings.seed + offset) % 2**31
        return evaluate_with_progress(
            policy, suite, self.settings.episodes, seed, overrides=backend, device=self.device, **options
        )

    def _hand_over(self, policy: str | Path, suite: Path | None) -> None:
        write_results(self._evaluate(policy, suite, on_cell=print_cell), *self.results)
        if export := self.stages[-1].export:
            pkgutil.resolve_name(export)(self.folder.path / "bundle", policy)
            records = [stage["record"] for stage in checkpoints.lineage(checkpoints.load(policy)).values()]
            steps, seconds = (sum(record[key] for record in records) for key in ("steps", "seconds"))
            effort = f"{steps / 1e6:.1f}M steps and {seconds / 60:.0f} minutes of training in all"
            print(f"Wrote {self.folder.path / 'bundle'}: {effort}")
