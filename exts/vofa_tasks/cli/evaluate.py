"""Measure a policy's success rates."""

from __future__ import annotations

import argparse
from pathlib import Path

from vofa_tasks.cli.common import Once, add_scenario_arguments, add_simulation_arguments, announce_start
from vofa_tasks.workflows.comparing import compare, print_comparison, run_checkpoints
from vofa_tasks.workflows.results import evaluate_with_progress, prepare_results, print_cell, write_results


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--policy",
        action="append",
        help="student (the default), teacher, controller, a checkpoint or a bundle; repeat it to compare several, "
        "or give a run's folder for success against training steps",
    )
    add_scenario_arguments(parser, "controller")
    parser.add_argument("--task", action=Once, help="FILE.py:NAME, for a policy that was trained on a task of your own")
    parser.add_argument("--cell", action="append", metavar="NAME", help="run only this cell; may be repeated")
    parser.add_argument("--episodes", type=int, default=100, help="for each cell (default: 100)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the rates and every episode")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write a self-contained HTML page")
    add_simulation_arguments(parser)
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> None:
    policies = args.policy or ["student"]
    prepare_results(args.json, args.report, (*policies, args.suite))
    announce_start()
    options = {"cells": args.cell, "overrides": args.overrides, "device": args.device, "on_cell": print_cell}
    if len(policies) > 1 or run_checkpoints(policies[0]):
        comparison = compare(policies, args.suite, args.episodes, args.seed, task=args.task, **options)
        print_comparison(comparison)
        write_results(comparison, args.json, args.report)
        return
    evaluation = evaluate_with_progress(policies[0], args.suite, args.episodes, args.seed, task=args.task, **options)
    if len(evaluation.cells) > 1:
        print_cell(evaluation.overall)
    print(f"{evaluation.stage.title()} {evaluation.policy_hash[:12]}, seed {evaluation.seed}, {evaluation.backend}")
    write_results(evaluation, args.json, args.report)
