"""Arguments and error handling that the commands share."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vofa_sim2real.core.errors import UserError
from vofa_tasks.common import kit
from vofa_tasks.learning.machine import for_device
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.suites import SUITES

_GC_THRESHOLD = 200_000


def run(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Parse, call the command's ``handler``, and turn a user's mistake into a message. Returns the exit status."""
    args, rest = parser.parse_known_args(argv)
    # torch and Warp load a million objects that live to the end. Sweeping them takes a third of a short command.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A cell's name that the terminal cannot show must not cost the user a finished evaluation.
        sys.stdout.reconfigure(errors="backslashreplace")

    def command() -> int:
        try:
            args.overrides = _overrides(parser, args, rest)
            return args.handler(args) or 0
        except UserError as error:
            print(f"Error: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            return 130

    return kit.run_command(command)


def _overrides(parser: argparse.ArgumentParser, args: argparse.Namespace, rest: list[str]) -> list[str]:
    for token in rest:
        if token.split("=")[0] in ("--resume", "--load_run"):
            raise UserError(f"{token} is from Isaac Lab 2; give --checkpoint FILE, or --checkpoint latest.")
    unknown = [token for token in rest if token.startswith("-") or "=" not in token or "overrides" not in args]
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if repeated := getattr(args, "repeated", None):
        raise UserError(f"{repeated} is given twice, and only one would count; run the command once for each.")
    return for_device(rest, getattr(args, "device", None))


class Once(argparse.Action):
    """An option that names an input. argparse would drop all but the last without a word."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        seen = vars(namespace).setdefault("seen", set())
        if self.dest in seen:
            namespace.repeated = option
        seen.add(self.dest)
        setattr(namespace, self.dest, values)


def announce_start(action: str = "Starting") -> None:
    """Call this before the imports that take seconds."""
    print(f"{action}, which takes about 10 s...", file=sys.stderr, flush=True)


def stock_cli(action: str, argv: Sequence[str] | None) -> int | None:
    """Hand the arguments to Isaac Lab's own ``train`` or ``play`` if they ask for another library or several GPUs."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--rl_library", default="rsl_rl")
    parser.add_argument("--distributed", action="store_true")
    parser.add_argument("--task")
    parser.add_argument("--device")
    tokens = list(sys.argv[1:] if argv is None else argv)
    args, _ = parser.parse_known_args(tokens)
    if args.rl_library == "rsl_rl" and not args.distributed:
        return None
    from isaaclab_rl.entrypoints.dispatch import run_cli

    # Another library cannot clone the guide, and the default rewards teach a beginner to keep away from the box.
    unguided = args.rl_library != "rsl_rl" and args.task == STAGES["teacher"].task
    if unguided and not any(token.startswith("presets=") for token in tokens):
        tokens.append("presets=with_align")
    return run_cli(action, for_device(tokens, args.device))


def task_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--task", required=True, help="a task's name, or FILE.py:NAME for one that a file registers")
    parser.add_argument("--rl_library", help="rsl_rl, or skrl for the teacher, which takes Isaac Lab's own arguments")
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not '{text}'")
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 to {2**31 - 1}, not '{text}'")
    return int(text)


def add_simulation_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Further arguments choose presets or override fields: physics=NAME, presets=NAME, env.a.b=VALUE."
    parser.set_defaults(overrides=[])
    parser.add_argument("--seed", type=seed, default=0)
    parser.add_argument("--device", help="cpu or cuda:N; by default CUDA if there is one")
    # Isaac Lab 2's flags for what now happens anyway.
    parser.add_argument("--headless", "--enable_cameras", action="store_true", help=argparse.SUPPRESS)


def add_scenario_arguments(parser: argparse.ArgumentParser, *more_suites: str) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--suite", action=Once, choices=SUITES + more_suites, help="a built-in suite (default: directions)"
    )
    source.add_argument(
        "--scenario", action=Once, dest="suite", type=Path, metavar="FILE", help="a scenario file of your own"
    )
