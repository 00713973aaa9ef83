"""Runs an evaluation in view of the user, and writes its results."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.files import begins_with, prepare_file, prepare_page, write_atomically
from vofa_tasks.common.progress import progress, say

if TYPE_CHECKING:
    from vofa_tasks.evaluation.comparison import Comparison
    from vofa_tasks.evaluation.results import Cell, Evaluation


def print_notes(name: str, notes: Sequence[str]) -> None:
    for note in notes:
        say(f"Note: '{name}' lies outside the policy's training. {note}")


def print_cell(cell: Cell) -> None:
    print_notes(cell.name, cell.notes)
    low, high = cell.interval
    line = f"{cell.name:18} {cell.rate():6.1%} of {len(cell.results)}  (95%: {low:.1%} to {high:.1%})"
    measures = cell.measures
    for name, unit in (("time_to_goal", "s"), ("speed_error", "m/s"), ("arm_error", "rad"), ("time_to_stand", "s")):
        if name in measures:
            line += f"  {name.replace('_', ' ')} {measures[name]:.3g} {unit}"
    if jobs := cell.job_counts:
        line += f"  harm {jobs['harm']}  false reports {jobs['false_reports']}"
    failures = ", ".join(f"{cause} {count}" for cause, count in cell.failures.items())
    say(f"{line}  failures: {failures or 'none'}")


def evaluate_with_progress(*arguments: Any, **options: Any) -> Evaluation:
    from vofa_tasks.evaluation.evaluate import evaluate

    with progress("Evaluating") as report:
        return evaluate(*arguments, **options, on_progress=report)


def prepare_results(json_path: Path | None, report_path: Path | None, inputs: Sequence[str | Path | None] = ()) -> None:
    """Refuse outputs that would replace an input, each other, or anything but earlier results."""
    if json_path:
        prepare_file(json_path, lambda path: begins_with(path, b'{\n "cells": [', b'"episodes"'), inputs)
    if report_path:
        if json_path and json_path.resolve() == report_path.resolve():
            raise UserError(f"--json and --report are both {json_path}; give each a file of its own.")
        prepare_page(report_path, inputs)


def write_results(evaluation: Evaluation | Comparison, json_path: Path | None, report_path: Path | None) -> None:
    if json_path:
        write_atomically(json_path, json.dumps(evaluation.to_json(), indent=1).encode())
        print(f"Wrote {json_path}")
    if report_path:
        from vofa_tasks.evaluation.report import render

        write_atomically(report_path, render(evaluation).encode())
        print(f"Wrote {report_path}")
