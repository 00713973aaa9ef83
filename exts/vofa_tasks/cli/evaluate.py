"""Measure a policy's success rates."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from vofa_sim2real.core.files import prepare_file, write_atomically
from vofa_tasks.cli.common import add_scenario_arguments, add_simulation_arguments, print_notes

if TYPE_CHECKING:
    from vofa_tasks.evaluation.results import Cell, Evaluation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", default="student", help="student, teacher, controller, a checkpoint or a bundle")
    add_scenario_arguments(parser, "controller")
    parser.add_argument("--cell", action="append", metavar="NAME", help="run only this cell; may be repeated")
    parser.add_argument("--episodes", type=int, default=100, help="for each cell (default: 100)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the rates and every episode")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write a self-contained HTML page")
    add_simulation_arguments(parser)
    parser.set_defaults(handler=handle)


def print_cell(cell: Cell) -> None:
    print_notes(cell.name, cell.notes)
    low, high = cell.interval
    line = f"{cell.name:14} {cell.rate():6.1%} of {len(cell.results)}  (95%: {low:.1%} to {high:.1%})"
    measures = cell.measures
    for name, unit in (("time_to_goal", "s"), ("speed_error", "m/s"), ("arm_error", "rad"), ("time_to_stand", "s")):
        if name in measures:
            line += f"  {name.replace('_', ' ')} {measures[name]:.3g} {unit}"
    failures = ", ".join(f"{cause} {count}" for cause, count in cell.failures.items())
    print(f"{line}  failures: {failures or 'none'}", flush=True)


def write_results(evaluation: Evaluation, json_path: Path | None, report_path: Path | None) -> None:
    if json_path:
        write_atomically(json_path, json.dumps(evaluation.to_json(), indent=1).encode())
        print(f"Wrote {json_path}")
    if report_path:
        from vofa_tasks.evaluation.report import render

        write_atomically(report_path, render(evaluation).encode())
        print(f"Wrote {report_path}")


def handle(args: argparse.Namespace) -> None:
    for path in filter(None, (args.json, args.report)):
        prepare_file(path)
    from vofa_tasks.evaluation.evaluate import evaluate

    options = {"cells": args.cell, "overrides": args.overrides, "device": args.device}
    evaluation = evaluate(args.policy, args.suite, args.episodes, args.seed, on_cell=print_cell, **options)
    if len(evaluation.cells) > 1:
        print_cell(evaluation.overall)
    print(f"{evaluation.stage.title()} {evaluation.policy_hash[:12]}, seed {evaluation.seed}, {evaluation.backend}")
    write_results(evaluation, args.json, args.report)
