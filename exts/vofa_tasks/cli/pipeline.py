"""Train all three stages, or adapt the shipped ones; then evaluate and export. Run it again to continue."""

from __future__ import annotations

import argparse
from pathlib import Path

from vofa_sim2real.core.errors import UserError
from vofa_tasks.cli.common import Once, add_simulation_arguments, announce_start, positive

MAX_BUDGET = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder, or one to continue")
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--scenario", action=Once, type=Path, metavar="FILE", help="adapt the shipped teacher and student to this"
    )
    start.add_argument(
        "--from",
        dest="source",
        action=Once,
        type=Path,
        metavar="DIR",
        help="carry over the policies that `vofa ship` wrote here to the T1, or to env.robot",
    )
    parser.add_argument("--budget", type=float, help="multiplies every stage's length (default: 1)")
    parser.add_argument("--episodes", type=positive, help="for each cell of each check (default: 100)")
    parser.add_argument("--num_envs", type=positive)
    parser.add_argument("--keep-going", action="store_true", help="go on after a stage that misses its criterion")
    add_simulation_arguments(parser)
    parser.set_defaults(handler=handle, seed=None)


def handle(args: argparse.Namespace) -> int:
    if args.budget is not None and not 0.0 < args.budget <= MAX_BUDGET:
        raise UserError(f"--budget is {args.budget}; give a number above 0 and at most {MAX_BUDGET}.")
    announce_start()
    from vofa_tasks.workflows.pipeline import run_pipeline

    names = ("scenario", "source", "seed", "budget", "episodes", "num_envs", "keep_going", "overrides", "device")
    return run_pipeline(args.out, **{name: getattr(args, name) for name in names})
