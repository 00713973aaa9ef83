"""Write a student as a bundle for the robot."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from vofa_tasks.cli.common import Once, announce_start


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--policy", action=Once, default="student", help="student (the shipped one), or a student's checkpoint"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> None:
    announce_start("Exporting")
    from vofa_tasks.workflows.export import export_bundle

    export_bundle(args.out, args.policy)
    print(f"Wrote {args.out}\nNext: vofa-robot sim {shlex.quote(str(args.out))}")
