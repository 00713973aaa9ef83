"""What the computer offers."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

import torch

BACKENDS = ("mujoco_cpu", "newton_mjwarp", "isaacsim_physx")


def available_cores() -> int:
    """Cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_fast_bfloat16(device: str) -> bool:
    """Whether a learner gains from bfloat16. A CPU without it emulates it, an order of magnitude slower."""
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
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
