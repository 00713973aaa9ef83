"""The ``vofa-robot`` command's arguments. Nothing imported here starts a thread, so ``sim`` can isolate itself."""

from __future__ import annotations

import argparse
import logging
import logging.handlers
import os
import platform
import queue
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from .bridge.health import MAX_TEMPERATURE
from .core.errors import UserError
from .core.job import TIME_PER_MOVE

log = logging.getLogger(__package__)

_OPTIONAL = (
    "booster_robotics_sdk_python",
    "foxglove_schemas_protobuf",
    "mcap",
    "mcap_protobuf",
    "mujoco",
    "natnet",
    "orjson",
)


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
    goals = parser.add_mutually_exclusive_group()
    goals.add_argument(
        "--goal",
        nargs=2,
        type=float,
        action="append",
        metavar=("X", "Y"),
        help="where the nearest box is to go, in metres ahead and to the left of the robot; repeat it for a sequence",
    )
    goals.add_argument("--job", type=Path, metavar="FILE", help="which boxes go where: see docs/jobs.md")
    add(
        "--time-limit",
        type=_between(float, 1, 3600),
        default=TIME_PER_MOVE,
        metavar="SECONDS",
        help="for each goal or move (default: %(default)g)",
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
    add(
        "--goal-frame",
        choices=("start", "room"),
        help="room: positions are in the tracker's frame (default: room for a --job with a tracked robot, else start)",
    )
    add("--walk", action="store_true", help="steer the controller alone, with no camera, box or goal")
    add(
        "--dry-run",
        nargs="?",
        type=_between(float, 0.1, 25),
        const=5.0,
        metavar="SECONDS",
        help="read every sensor and run the pilot for 5 s, but send nothing",
    )
    add("--mass", type=_between(float, 0.1, 100), metavar="KG", help="the box's mass, only to label the recording")
    add(
        "--max-temperature",
        type=_between(float, 20, 150),
        default=MAX_TEMPERATURE,
        metavar="CELSIUS",
        help="stop in order when a motor is this hot (default: %(default)g)",
    )
    add("--network", help="this machine's interface towards the robot (default: the right one on the robot's boards)")
    add("--domain", type=_between(int, 0, 232), default=0, help="the robot's DDS domain (default: %(default)s)")
    add("--camera", default="zed", help="zed, realsense, or module:Class for your own (default: %(default)s)")
    add(
        "--camera-mount",
        nargs=6,
        type=_between(float, -1.6, 1.6),
        metavar=("X", "Y", "Z", "ROLL", "PITCH", "YAW"),
        help="its depth eye in the head link, in metres and radians (default: the camera's usual place)",
    )
    add("--depth-mode", choices=("neural", "neural_light"), default="neural", help="the ZED's (default: %(default)s)")
    add("--pose", help="what tracks the robot: learned (its own sensors; the default), mocap, or module:Class")
    add("--mocap", metavar="HOST", help="an OptiTrack server that streams by unicast; implies --pose mocap")
    add("--robot-id", type=int, default=1, metavar="ID", help="the trunk's streaming ID (default: %(default)s)")
    add("--box-id", type=int, metavar="ID", help="the box's streaming ID, to check its arrival by motion capture too")
    add("--mocap-up", choices=("y", "z"), default="y", help="the stream's up axis (default: %(default)s)")

    sim = commands.add_parser("sim", help="drive a simulated T1 through the real SDK", allow_abbrev=False)
    _add_run_arguments(sim)
    add = sim.add_argument
    add("--pose", choices=("learned", "mocap"), help="mocap gives the pilot the true pose (default: the scenario's)")
    add("--scenario", type=Path, metavar="FILE", help="the boxes, job, room and sensors (default: a furnished room)")
    add("--cell", metavar="NAME", help="which of the file's scenarios, if it has several")
    add("--seed", type=int, default=0, help="(default: %(default)s)")
    add("--episode", type=_between(int, 0, 10**9), default=0, metavar="INDEX", help="(default: %(default)s)")

    replay = commands.add_parser("replay", help="feed a recording to a bundle and report the differences")
    replay.add_argument("bundle", type=Path, metavar="BUNDLE")
    replay.add_argument("recording", type=Path, metavar="RECORDING")

    report = commands.add_parser("report", help="write a self-contained HTML page about a recording")
    report.add_argument("recording", type=Path, metavar="RECORDING")
    report.add_argument("--out", type=Path, metavar="FILE", help="(default: the recording's name, with .html)")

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


def _check_simulation_can_run() -> None:
    if sys.platform != "linux":
        raise UserError("The Booster SDK exists only for Linux. Use `vofa evaluate` here, or a Linux machine.")
    if find_spec("cyclonedds") is None:
        raise UserError(
            f"`vofa-robot sim` needs cyclonedds, which this Python ({platform.python_version()}, {platform.machine()}) "
            "lacks. It has builds for Python 3.10 to 3.13 on x86-64: there, run `pip install './sim2real[sim]'`."
        )


def _dispatch(args: argparse.Namespace) -> bool:
    isolated = False
    if args.command == "sim":
        _check_simulation_can_run()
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
