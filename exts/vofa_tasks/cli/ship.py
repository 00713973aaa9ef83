"""Write a finished pipeline's policies as the files that come with the package."""

from __future__ import annotations

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pipeline", type=Path, metavar="DIR", help="the pipeline's --out")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="such as exts/vofa_assets/policies")
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> None:
    from vofa_tasks.workflows.shipping import ship

    for path in ship(args.pipeline, args.out):
        print(f"Wrote {path}")
