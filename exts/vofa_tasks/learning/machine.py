"""What the computer offers. The command line imports this, so torch loads only where it is used."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

BACKENDS = ("mujoco_cpu", "newton_mjwarp", "isaacsim_physx")
OLDEST_DRIVER = "580.65.06"
"""For CUDA 13.0, which the torch that Isaac Lab pins is built for."""


class Card(NamedTuple):
    name: str
    driver: str


def nvidia_cards() -> list[Card]:
    """As the driver lists them, whether or not torch can use them."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, timeout=30, check=True).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return []
    return [Card(*line.rsplit(", ", 1)) for line in lines if ", " in line]


def default_device() -> str:
    import torch

    return "cuda:0" if torch.cuda.is_available() else "cpu"


def why_card_is_unused() -> str | None:
    """If there is an NVIDIA card and the default device is the CPU all the same, the reason."""
    import torch

    if default_device() != "cpu" or not (cards := nvidia_cards()):
        return None
    name, driver = cards[0]
    if [*map(int, driver.split("."))] < [*map(int, OLDEST_DRIVER.split("."))]:
        return f"the {name} has driver {driver}, and CUDA needs {OLDEST_DRIVER} or later"
    if torch.version.cuda is None:
        return f"this build of torch has no CUDA for the {name}"
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return f"CUDA_VISIBLE_DEVICES='{os.environ['CUDA_VISIBLE_DEVICES']}' may be hiding the {name}"
    return f"torch cannot start CUDA on the {name}"


def default_backend() -> tuple[str, str]:
    """The backend of a command that names none, and the reason."""
    if default_device() != "cpu":
        return "newton_mjwarp", "torch can use CUDA"
    return "mujoco_cpu", why_card_is_unused() or "no NVIDIA driver answers"


def has_isaac_sim() -> bool:
    return importlib.util.find_spec("isaacsim") is not None


def available_cores() -> int:
    """Cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_fast_bfloat16(device: str) -> bool:
    """Whether a learner gains from bfloat16. A CPU without it emulates it, an order of magnitude slower."""
    import torch

    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def launcher_args(device: str | None) -> dict[str, Any]:
    """What Isaac Lab's launcher needs to know about ``--device``."""
    return {"device": device, "device_explicit": True} if device else {}


def for_device(overrides: Sequence[str], device: str | None) -> list[str]:
    """The overrides, with the CPU's backend and sizes if the user asks for the CPU and names no backend."""
    selections = [token for token in overrides if token.startswith(("physics=", "presets=", "env.sim.physics="))]
    named = any(token.startswith("physics=") or any(name in token for name in BACKENDS) for token in selections)
    return [*overrides, "physics=mujoco_cpu"] if device == "cpu" and not named else list(overrides)


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
