"""Evaluates several policies, or the checkpoints of a run, on the same episodes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vofa_sim2real.core.errors import UserError
from vofa_tasks.common.progress import say
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.workflows.results import evaluate_with_progress

if TYPE_CHECKING:
    from vofa_tasks.evaluation.comparison import Comparison

MAX_CHECKPOINTS = 8


def run_checkpoints(name: str) -> list[Path]:
    """Evenly spaced checkpoints of a run's folder, with its first and last. Anything else has none."""
    if name in STAGES or Path(name, "manifest.json").exists():
        return []
    numbered = {path.stem.removeprefix("model_"): path for path in Path(name).glob("model_*.pt")}
    paths = [numbered[number] for number in sorted(filter(str.isdecimal, numbered), key=int)]
    if not paths and (inner := sorted(Path(name).glob("*/model_*.pt"))):
        raise UserError(f"{name} holds folders of checkpoints; give one of them, such as {inner[-1].parent}.")
    if len(paths) <= MAX_CHECKPOINTS:
        return paths
    return [paths[round(i * (len(paths) - 1) / (MAX_CHECKPOINTS - 1))] for i in range(MAX_CHECKPOINTS)]


def compare(policies: Sequence[str], suite: str | Path | None, *arguments: Any, **options: Any) -> Comparison:
    """``policies`` are several, or one run's folder. The rest is as for ``evaluate``."""
    from vofa_tasks.evaluation.comparison import Comparison
    from vofa_tasks.evaluation.evaluate import plan
    from vofa_tasks.learning import checkpoint as checkpoints

    steps = None
    if folder := next(filter(run_checkpoints, policies), None):
        if len(policies) > 1:
            raise UserError(f"{folder} is a run's folder, whose checkpoints are compared; give it alone.")
        policies = [str(path) for path in run_checkpoints(folder)]
        steps = [checkpoints.load(policy)["record"]["steps"] for policy in policies]
    # What is wrong with the last policy must not wait until the others have run.
    where = {name: options[name] for name in ("cells", "overrides", "device", "task") if name in options}
    if len({plan(policy, suite, **where).suite for policy in policies}) > 1:
        raise UserError("A controller does not push boxes; compare these on --suite controller, or leave it out.")
    comparison = Comparison([], steps)
    for policy in policies:
        say(f"{policy}:")
        comparison.evaluations.append(evaluate_with_progress(policy, suite, *arguments, **options))
    return comparison


def print_comparison(comparison: Comparison) -> None:
    names, first = comparison.names, comparison.evaluations[0]
    width = max(map(len, names))
    say(f"\nAgainst {names[0]}, on the same episodes (seed {first.seed}), with paired intervals:")
    for (base, *cells), differences in comparison.rows:
        say(f"{base.name:18} {names[0]:{width}} {base.rate():6.1%} of {len(base.results)}")
        for cell, change in zip(cells, differences, strict=True):
            say(f"{'':18} {change.policy:{width}} {cell.rate():6.1%}  {change.points}: {change.finding}")
