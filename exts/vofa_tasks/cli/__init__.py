"""The ``vofa`` command, and the training and playing scripts. Parsing imports nothing heavy, so help is instant."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from vofa_tasks.cli import bench, demo, doctor, evaluate, export, pipeline, ship
from vofa_tasks.cli.common import run


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="vofa", description="A Booster T1 that pushes boxes of unknown mass to goals, from depth."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (demo, evaluate, export, pipeline, ship, bench, doctor):
        name = module.__name__.rpartition(".")[2]
        module.configure(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    return run(parser, argv)
