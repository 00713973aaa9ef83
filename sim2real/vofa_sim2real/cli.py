"""The ``vofa-robot`` command's arguments. Nothing imported here starts a thread, so ``sim`` can isolate itself."""

from __future__ import annotations

import argparse
import logging
import logging.handlers
import os
import queue
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .core.errors import UserError
from .core.success import TIME_PER_GOAL

log = logging.getLogger(__package__)

_POSES = ("learned", "firmware", "mocap")
_OPTIONAL = ("booster_robotics_sdk_python", "cyclonedds", "mcap", "mujoco", "natnet", "zstandard")


def _between(kind: type[int] | type[float], low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return value

    parse.__name__ = "whole number" if kind is int else "number"
    return parse


def _add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", type=Path, metavar="BUNDLE", help="the folder that `vofa export` wrote")
    add(
        "--goal",
        nargs=2,
        type=float,
        action="append",
        metavar=("X", "Y"),
        help="metres ahead and to the left of the robot when the policy starts; repeat it for a sequence",
    )
    add("--pose", choices=_POSES, help="what tracks the robot (default: the bundle's learned odometry, if it has one)")
    add(
        "--arrival",
        choices=("estimate", "tracked", "key"),
        help="what decides that the box is at its goal (default: the tracked box if any, else the policy's estimate)",
    )
    add(
        "--time-limit",
        type=_between(float, 1, 3600),
        default=TIME_PER_GOAL,
        metavar="SECONDS",
        help="for each goal (default: %(default)g)",
    )
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.mcap"
    add(
        "--record",
        type=Path,
        default=Path("logs", parser.prog.split()[-1], name),
        metavar="FILE",
        help=f"a new MCAP file (default: under logs/{parser.prog.split()[-1]}/)",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="vofa-robot", description="Runs VOFA bundles on a Booster T1.")
    commands = parser.add_subparsers(dest="command", required=True)

    run = commands.add_parser("run", help="drive a real T1", allow_abbrev=False)
    _add_run_arguments(run)
    add = run.add_argument
    add("--goal-frame", choices=("start", "room"), default="start", help="room: goals are in motion capture's frame")
    add("--walk", action="store_true", help="steer the controller alone, with no camera, box or goal")
    add(
        "--dry-run",
        nargs="?",
        type=_between(float, 0.1, 25),
        const=5.0,
        metavar="SECONDS",
        help="read every sensor and run the policy for 5 s, but send nothing",
    )
    add("--mass", type=_between(float, 0.1, 100), metavar="KG", help="the box's mass, only to label the recording")
    add("--network", default="127.0.0.1", help="this machine's interface towards the robot (default: %(default)s)")
    add("--domain", type=_between(int, 0, 232), default=0, help="the robot's DDS domain (default: %(default)s)")
    add("--depth-mode", choices=("neural", "neural_light"), default="neural", help="the ZED's (default: %(default)s)")
    add("--mocap", metavar="HOST", help="an OptiTrack server that streams by unicast; implies --pose mocap")
    add("--robot-id", type=int, default=1, metavar="ID", help="the trunk's streaming ID (default: %(default)s)")
    add("--box-id", type=int, metavar="ID", help="the box's streaming ID, if it is tracked")
    add("--mocap-up", choices=("y", "z"), default="y", help="the stream's up axis (default: %(default)s)")

    sim = commands.add_parser("sim", help="drive a simulated T1 through the real SDK", allow_abbrev=False)
    _add_run_arguments(sim)
    add = sim.add_argument
    add("--scenario", type=Path, metavar="FILE", help="the box, goals, room and sensors (default: the paper's)")
    add("--cell", metavar="NAME", help="which of the file's scenarios, if it has several")
    add("--seed", type=int, default=0, help="(default: %(default)s)")
    add("--episode", type=_between(int, 0, 10**9), default=0, metavar="INDEX", help="(default: %(default)s)")

    replay = commands.add_parser("replay", help="feed a recording to a bundle and report the differences")
    replay.add_argument("bundle", type=Path, metavar="BUNDLE")
    replay.add_argument("recording", type=Path, metavar="RECORDING")

    trials = commands.add_parser("trials", help="tally recordings by goal direction and box mass")
    trials.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="recordings, or folders of them")
    return parser


@contextmanager
def _messages() -> Iterator[None]:
    """Prints from a thread of its own, so that a stalled terminal cannot stall the control loop."""
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    handler = logging.handlers.QueueHandler(records)
    printer = logging.handlers.QueueListener(records, logging.StreamHandler(sys.stdout))
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    printer.start()
    try:
        yield
    finally:
        log.removeHandler(handler)
        printer.stop()


def _dispatch(args: argparse.Namespace) -> bool:
    isolated = False
    if args.command == "sim":
        if sys.platform != "linux":
            raise UserError("The Booster SDK exists only for Linux. Use `vofa evaluate` here, or a Linux machine.")
        from .sim.isolation import isolate

        isolated = isolate()
    with _messages():
        if args.command == "sim" and not isolated:
            log.warning("This system allows no network namespace, so the simulation keeps to loopback instead.")
        try:
            from . import subcommands

            return getattr(subcommands, args.command)(args)
        except ModuleNotFoundError as error:
            if (error.name or "").partition(".")[0] not in _OPTIONAL:
                raise
            raise UserError(
                f"`vofa-robot {args.command}` needs the package {error.name}. In the repository, run "
                "`pip install '.[robot]'` if VOFA is installed whole, or else `pip install './sim2real[sim]'`."
            ) from None


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 if all went well, 1 if the run failed, and 2 if it was refused before anything was sent."""
    args = _parser().parse_args(argv)
    try:
        return 0 if _dispatch(args) else 1
    except UserError as error:
        print(f"vofa-robot: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
