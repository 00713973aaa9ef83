"""Train all three stages, evaluate and export. Run it again to continue."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from vofa_sim2real.core.errors import UserError
from vofa_tasks.cli.common import add_simulation_arguments, positive


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--scenario", type=Path, metavar="FILE", help="fine-tune the shipped teacher and student on this"
    )
    parser.add_argument("--budget", type=float, default=1.0, help="multiplies every stage's length (default: 1)")
    parser.add_argument("--episodes", type=positive, default=100, help="for each cell of each check (default: 100)")
    parser.add_argument("--num_envs", type=positive)
    parser.add_argument("--keep-going", action="store_true", help="go on after a stage that misses its criterion")
    add_simulation_arguments(parser)
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> int:
    if not (math.isfinite(args.budget) and 0.0 < args.budget <= 1000.0):
        raise UserError(f"--budget is {args.budget}; give a number above 0 and at most 1000.")
    from vofa_tasks.workflows.pipeline import Pipeline

    names = ("out", "scenario", "seed", "budget", "episodes", "num_envs", "keep_going", "overrides", "device")
    return Pipeline(**{name: getattr(args, name) for name in names}).run()
