"""Building blocks of the files that people write: bounded quantities, strict sections and readable errors."""

from __future__ import annotations

import difflib
import math
import reprlib
from typing import Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

Range = tuple[float, float]

_UNITS = {
    "m": "Lengths are in metres: divide centimetres by 100.",
    "kg": "Masses are in kilograms.",
    "rad": "Angles are in radians: multiply degrees by 0.01745.",
    "s": "Times are in seconds: divide milliseconds by 1000.",
}
_MAX_PROBLEMS = 5


def _number(value: Any, low: float, high: float, unit: str) -> float:
    try:
        # Strings are read too, as YAML 1.1 takes 5e0 for one.
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise ValueError(f"expected a finite number such as 0.5, with no unit, but found {reprlib.repr(value)}.")
    if not low <= result <= high:
        hint = _UNITS.get(unit, "") if abs(result) > high else ""
        raise ValueError(f"{result:g} is outside the allowed {describe((low, high), unit)}. {hint}".rstrip())
    return result


def number(low: float, high: float, unit: str = "") -> BeforeValidator:
    """Annotates a plain number between ``low`` and ``high``."""
    return BeforeValidator(lambda value: _number(value, low, high, unit))


def quantity(low: float, high: float, unit: str = "") -> BeforeValidator:
    """Annotates a number or a ``[low, high]`` range, which validates to a pair either way."""

    def validate(value: Any) -> Range:
        ends = value if isinstance(value, list | tuple) else (value, value)
        if len(ends) != 2:
            raise ValueError(f"expected a number or a range [low, high], but found {reprlib.repr(value)}.")
        first, last = (_number(end, low, high, unit) for end in ends)
        if first > last:
            raise ValueError(f"the range [{first:g}, {last:g}] is reversed. Write [{last:g}, {first:g}].")
        return first, last

    return BeforeValidator(validate)


def vector(*names: str) -> BeforeValidator:
    """Annotates a list with one entry for each of ``names``."""

    def validate(value: Any) -> Any:
        if not isinstance(value, list | tuple) or len(value) != len(names):
            raise ValueError(f"expected [{', '.join(names)}], but found {reprlib.repr(value)}.")
        return value

    return BeforeValidator(validate)


def describe(span: Range, unit: str = "") -> str:
    """A range in words, such as ``1 to 8 kg``."""
    low, high = (f"{end:.3g}" for end in span)
    return f"{low if low == high else f'{low} to {high}'} {unit}".rstrip()


class Section(BaseModel):
    """A frozen mapping that refuses unknown keys and suggests the one that was meant."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if isinstance(data, cls):
            return data
        known = ", ".join(cls.model_fields)
        if not isinstance(data, dict):
            raise ValueError(f"expected 'key: value' entries ({known}), but found {reprlib.repr(data)}.")
        for key in data:
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1)
                cure = f"Did you mean '{close[0]}'?" if close else f"The keys here are {known}."
                raise ValueError(f"unknown key {reprlib.repr(key)}. {cure}")
        return data


def explain(error: ValidationError) -> str:
    """The first few problems, one to a line, each after the path of its key."""
    problems = error.errors(include_input=False)
    lines = []
    for problem in problems[:_MAX_PROBLEMS]:
        # A tag in angle brackets names a branch of a union, which the user never wrote.
        parts = [part for part in problem["loc"] if not str(part).startswith("<")]
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).lstrip(".")
        message = problem["msg"].removeprefix("Value error, ")
        lines.append(f"  {path}: {message}" if path else f"  {message}")
    if len(problems) > _MAX_PROBLEMS:
        lines.append(f"  and {len(problems) - _MAX_PROBLEMS} more.")
    return "\n".join(lines)


class UniqueKeyLoader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key '{key.value}' appears twice; keep one, or start a new scenario with '---'"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node
