"""Describes the machine, runs each backend's checks, and words the outcome for a bug report."""

from __future__ import annotations

import collections
import json
import platform
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from vofa_tasks.learning import machine

MARK = "vofa doctor: "
"""Begins each line of a check's process that holds a ``Result``."""
CHECKS = ("trajectory", "controller", "student")
_PACKAGES = ("vofa", "isaaclab", "isaacsim", "torch", "warp-lang", "newton", "mujoco", "mujoco-warp", "rsl-rl-lib")
_LAST_LINES = 15


class Result(NamedTuple):
    check: str
    passed: bool
    detail: str


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def describe_machine() -> list[str]:
    gigabytes = psutil.virtual_memory().total / 2**30
    cards = [f"{card.name}, driver {card.driver}" for card in machine.nvidia_cards()]
    backend, reason = machine.default_backend()
    return [
        f"System: {platform.platform()}, Python {platform.python_version()}",
        f"Packages: {', '.join(f'{name} {_version(name) or "not installed"}' for name in _PACKAGES)}",
        f"CPU: {machine.available_cores()} cores, {torch.backends.cpu.get_cpu_capability()}, {gigabytes:.0f} GB",
        f"GPU: {'; '.join(cards) or 'none from NVIDIA'} (torch is built for CUDA {torch.version.cuda})",
        f"Default backend: {backend} on {machine.default_device()}, because {reason}",
    ]


def _why_unavailable(backend: str) -> str | None:
    if backend == "isaacsim_physx" and not (torch.cuda.is_available() and machine.has_isaac_sim()):
        return "it needs Isaac Sim and CUDA"
    return None


def check_backend(backend: str) -> Iterator[Result]:
    """Each check's result as it comes. If the process fails, the last result holds the end of its output."""
    command = [sys.executable, "-X", "faulthandler", "-m", "vofa_tasks.doctor.checks", backend]
    output, remaining = collections.deque[str](maxlen=_LAST_LINES), list(CHECKS)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as process:
        for line in process.stdout or ():
            if MARK in line:
                yield (result := Result(*json.loads(line.partition(MARK)[2])))
                remaining.remove(result.check)
            else:
                output.append(f"    {line.rstrip()}".replace(str(Path.home()), "~"))
    if remaining or process.returncode:
        ending = f"its process ended with status {process.returncode}"
        yield Result(remaining[0] if remaining else "closing", False, "\n".join([ending, *output]))


def run_doctor(backends: Sequence[str] | None = None) -> bool:
    """Check these backends, or all that are available, and print the findings. Returns whether all is well."""
    lines, healthy = describe_machine(), True
    print("\n".join(lines))

    def add(line: str) -> None:
        lines.append(line)
        print(line, flush=True)

    for backend in backends or machine.BACKENDS:
        if reason := _why_unavailable(backend):
            add(f"{backend}: not checked, as {reason}")
            healthy &= not backends
            continue
        print(f"Checking {backend}: about 20 s, or some minutes the first time, as kernels compile...", flush=True)
        for result in check_backend(backend):
            add(f"{backend} {result.check}: {'ok' if result.passed else 'FAILED'}: {result.detail}")
            healthy &= result.passed
    print("\nAll is well." if healthy else "\nA check failed.", "For a bug report, paste this block:\n")
    print("\n".join(["```text", *lines, "```"]))
    return healthy
