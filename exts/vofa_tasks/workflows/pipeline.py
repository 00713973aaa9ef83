"""All three stages in one folder, each held to a criterion, continuing from wherever the last run stopped."""

from __future__ import annotations

import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.files import prepare_folder, write_atomically
from vofa_tasks import suites
from vofa_tasks.cli.evaluate import print_cell, write_results
from vofa_tasks.evaluation.evaluate import check_counts, evaluate, launcher_args
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.stages import STAGES, Stage
from vofa_tasks.workflows.export import export_bundle

EXTENSIONS, EXTENSION = 2, 0.2
"""A stage that misses its criterion trains on, this many times, by this share of its length."""
FINE_TUNING = 0.3
"""Fine-tuning's length, as a share of the recipe's."""
CHECK_SEED = 1_000_000
"""Added to the seed for the criteria, so that the final evaluation meets episodes that decided nothing."""


@dataclass
class Pipeline:
    out: Path
    scenario: Path | None
    seed: int
    budget: float
    episodes: int
    num_envs: int | None
    keep_going: bool
    overrides: list[str]
    device: str | None

    def run(self) -> int:
        """Returns the exit status: 1 if a stage missed its criterion, 130 if it was stopped."""
        check_counts(self.episodes, self.seed)
        prepare_folder(self.out)
        lock = filelock.FileLock(self.out / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(
                f"Another pipeline is running in {self.out}; wait for it, or choose another --out."
            ) from None
        try:
            return self._run()
        finally:
            lock.release()

    def _run(self) -> int:
        stages = [stage for stage in STAGES.values() if stage.parent or not self.scenario]
        scenarios = [s.model_dump(mode="json") for s in suites.load(self.scenario)] if self.scenario else None
        configs = self._configs(stages)
        recipe = [token for token in self.overrides if not token.startswith("physics=")]
        settings = {"seed": self.seed, "budget": self.budget, "scenario": scenarios, "overrides": recipe}
        state = self._read_state(settings)
        parent, missed = "controller", []
        for number, stage in enumerate(stages, 1):
            env_cfg, agent_cfg = configs[stage.name]
            print(
                f"Stage {number} of {len(stages)}: the {stage.name}, {agent_cfg.algorithm.iterations} iterations",
                flush=True,
            )
            if stage.parent:
                setattr(env_cfg, stage.parent, parent)
            if stage.name not in state["done"]:
                result = self._train(stage, env_cfg, agent_cfg)
                if result is None:
                    print("Stopped. Run the same command to continue.")
                    return 130
                state["done"][stage.name] = result
                self._write_state(state)
            result = state["done"][stage.name]
            parent = str(self.out / stage.name / result["checkpoint"])
            print(f"The {stage.name} {'met' if result['met'] else 'never met'} its criterion: {result['verdict']}")
            print(f"Checkpoint: {parent}")
            if not result["met"]:
                missed.append(stage.name)
                if not self.keep_going:
                    print(
                        "Error: stopping here. Start again elsewhere with a larger --budget, or add --keep-going.",
                        file=sys.stderr,
                    )
                    return 1
        evaluation = evaluate(parent, self.scenario, self.episodes, self.seed, on_cell=print_cell, **self._backend())
        write_results(evaluation, self.out / "evaluation.json", self.out / "report.html")
        export_bundle(self.out / "bundle", parent)
        records = [stage["record"] for stage in checkpoints.lineage(checkpoints.load(parent)).values()]
        steps, seconds = (sum(record[key] for record in records) for key in ("steps", "seconds"))
        print(
            f"Wrote {self.out / 'bundle'}: {steps / 1e6:.1f}M steps and {seconds / 60:.0f} minutes of training in all"
        )
        return 1 if missed else 0

    def _backend(self) -> dict[str, Any]:
        return {"overrides": [token for token in self.overrides if token.startswith("physics=")], "device": self.device}

    def _configs(self, stages: list[Stage]) -> dict[str, tuple[Any, Any]]:
        """Every stage's configs, made before any training so that a mistake in them shows at once."""
        from vofa_tasks.common.launch import resolve

        configs = {}
        for stage in stages:
            env_cfg, agent_cfg = resolve(stage.task, self.overrides)
            algorithm, share = agent_cfg.algorithm, self.budget * (FINE_TUNING if self.scenario else 1.0)
            agent_cfg.seed, env_cfg.scene.num_envs = self.seed, self.num_envs or env_cfg.scene.num_envs
            algorithm.iterations = math.ceil(algorithm.iterations * share)
            if self.scenario:
                env_cfg.scenario = str(self.scenario.resolve())
                algorithm.for_fine_tuning()
            configs[stage.name] = (env_cfg, agent_cfg)
        return configs

    def _read_state(self, settings: dict[str, Any]) -> dict[str, Any]:
        path = self.out / "pipeline.json"
        if not path.exists():
            self._write_state({"settings": settings, "done": {}})
        try:
            state = json.loads(path.read_bytes())
            changed = [name for name, value in settings.items() if state["settings"][name] != value]
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{path} is damaged or is not a pipeline's; choose another --out.") from None
        if changed:
            raise UserError(
                f"{self.out} holds a run with another {changed[0]}; repeat its arguments, or choose another --out."
            )
        return state

    def _write_state(self, state: dict[str, Any]) -> None:
        write_atomically(self.out / "pipeline.json", json.dumps(state, indent=1).encode())

    def _train(self, stage: Stage, env_cfg: Any, agent_cfg: Any) -> dict[str, Any] | None:
        from vofa_tasks.workflows.training import train

        folder, length = self.out / stage.name, agent_cfg.algorithm.iterations
        for extension in range(EXTENSIONS + 1):
            target = length + extension * math.ceil(EXTENSION * length)
            saved = {int(path.stem.removeprefix("model_")): path for path in folder.glob("model_[0-9]*.pt")}
            done = max(saved, default=0)
            if done > target and extension < EXTENSIONS:
                continue
            path = saved.get(done)
            if done < target:
                source = path or (stage.name if self.scenario else None)
                path, finished = train(
                    stage.task,
                    env_cfg.copy(),
                    agent_cfg,
                    folder,
                    start=checkpoints.load(source, stage.name) if source else None,
                    fine_tune=path is None,
                    iterations=target - done,
                    launcher_args=launcher_args(self.device),
                )
                if not finished:
                    return None
            assert path is not None
            met, verdict = self._check(stage, path)
            if met or self.keep_going:
                break
            print(f"Not yet: {verdict}", flush=True)
        return {"checkpoint": Path(str(path)).name, "met": met, "verdict": verdict}

    def _check(self, stage: Stage, path: Path) -> tuple[bool, str]:
        seed = (self.seed + CHECK_SEED) % 2**31
        if stage.parent:
            rate = evaluate(path, self.scenario, self.episodes, seed, **self._backend()).overall.rate()
            return rate >= 0.9, f"{rate:.1%} success, where 90% is needed"
        # A controller that never felt a force is an ablation's point, so it only has to walk.
        force = 0 if "no_force" in checkpoints.load(path)["record"]["recipe"] else 80
        (cell,) = evaluate(path, "controller", self.episodes, seed, cells=[f"{force}N"], **self._backend()).cells
        falls, error = 1.0 - cell.rate(), cell.measures.get("speed_error", math.inf)
        verdict = (
            f"against {force} N, {falls:.1%} falls and {error:.2f} m/s of speed error, where 5% and 0.12 are allowed"
        )
        return falls < 0.05 and error <= 0.12, verdict
