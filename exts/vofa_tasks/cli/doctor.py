"""Check this machine and each of its backends, and print a block to paste into a bug report."""

from __future__ import annotations

import argparse

from vofa_tasks.learning.machine import BACKENDS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=BACKENDS, help="which backends (default: all that are available)")
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> int:
    from vofa_tasks.doctor.report import run_doctor

    return 0 if run_doctor(args.only) else 1
