"""Measure speed and memory, beside the baselines."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from vofa_sim2real.core.files import begins_with, prepare_file, write_atomically
from vofa_tasks.cli.common import positive, seed
from vofa_tasks.common.progress import say
from vofa_tasks.learning.stages import STAGES

TABLES = ("startup", "export", "environments", "camera", "learners", "evaluation", "gpu")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES, help="which tables (default: all)")
    parser.add_argument("--stages", nargs="+", choices=list(STAGES), default=list(STAGES))
    parser.add_argument("--sizes", nargs="+", type=positive, default=[1, 64, 512, 4096], help="numbers of environments")
    parser.add_argument(
        "--baseline-up-to", type=int, default=4096, metavar="N", help="skip the slow stock baselines above this size"
    )
    parser.add_argument("--seed", type=seed, default=0)
    parser.add_argument("--json", type=Path, metavar="FILE")
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> None:
    if args.json:
        prepare_file(args.json, lambda path: any(begins_with(path, f'{{\n "{name}": ['.encode()) for name in TABLES))
    from vofa_tasks.benchmark.tables import Row, Tables

    tables = Tables(args.sizes, args.stages, args.baseline_up_to, args.seed)
    results: dict[str, list[Row]] = {name: [] for name in args.only}
    for name, rows in results.items():
        for row in getattr(tables, name)():
            if not rows:
                say(f"\n{name.title()}\n\n| {' | '.join(row)} |\n|{'---|' * len(row)}")
            rows.append(row)
            say(f"| {' | '.join('–' if value is None else str(value) for value in row.values())} |")
    if args.json:
        write_atomically(args.json, json.dumps(results, indent=1, ensure_ascii=False).encode())
