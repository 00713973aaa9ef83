"""A bundle's self-test: calls recorded at export, which must give the same outputs wherever it is loaded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from .geometry import Array, rotation_from_rpy
from .models import Model

TOLERANCE = 2e-3
"""In radians or metres: above the rounding of another processor, and far below what moves a robot."""
_STEPS = 11
"""Enough for the policy to take a second frame."""
_Method = Literal["forward", "hold", "walk", "box"]


class Call(BaseModel):
    """One call of a model. A model's calls follow one another, from ``reset()``."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")

    method: _Method
    inputs: list[list[float] | list[list[float]] | None]
    output: list[float]


def call(model: Model, method: str, *inputs: Any) -> Array:
    """Calls a model's method by its name."""
    return getattr(model, method)(*inputs)


def _script(name: str, default_pose: Sequence[float], num_upper: int) -> Iterator[tuple[_Method, list[Any]]]:
    """Plausible inputs near the standing pose, where limits do not hide a difference."""
    rng, at_rest = np.random.default_rng(0), np.zeros(len(default_pose))

    def near(centre: Sequence[float] | Array, spread: float) -> Any:
        return (np.array(centre) + rng.uniform(-spread, spread, np.shape(centre))).round(3).tolist()

    def body() -> list[Any]:
        gravity = -rotation_from_rpy(near([0, 0, 0], 0.05))[2]
        return [near([0, 0, 0], 0.2), near(gravity, 0), near(default_pose, 0.05), near(at_rest, 0.3)]

    def walking() -> list[Any]:
        return [*body(), near([0.3, 0, 0], 0.2), near(default_pose[:num_upper], 0.2)]

    for step in range(_STEPS):
        if name == "policy.pt":
            depth = None
            if step % 10 == 0:
                depth = near(np.full((6, 8), 2.5), 2.0)
                depth[0][:3] = [np.nan, np.inf, -np.inf]
            yield "forward", [*body(), near([3, 1], 0.1), depth]
        elif name == "controller.pt":
            yield "forward", walking()
        else:
            yield "forward", body()
    if name == "policy.pt":
        yield "box", []
    if name != "odometry.pt":
        yield "hold", body()
    if name == "policy.pt":
        yield "walk", walking()


def record(name: str, model: Model, default_pose: Sequence[float], num_upper: int) -> list[Call]:
    """Exercises every method of the model that the bundle stores as ``name``."""
    model.reset()
    return [
        Call(method=method, inputs=inputs, output=call(model, method, *inputs).tolist())
        for method, inputs in _script(name, default_pose, num_upper)
    ]


def check(model: Model, calls: Sequence[Call]) -> None:
    """Raises ``ValueError`` unless the model repeats its recorded outputs. Leaves it reset."""
    model.reset()
    for index, expected in enumerate(calls, start=1):
        output = call(model, expected.method, *expected.inputs)
        size = len(expected.output)
        if output.shape != (size,):
            raise ValueError(f"{expected.method}() returned shape {output.shape}, not ({size},)")
        difference = np.abs(output - expected.output).max()
        if not difference <= TOLERANCE:
            raise ValueError(f"call {index}, {expected.method}(), is {difference:.3g} from its recorded output")
    model.reset()
