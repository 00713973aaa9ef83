"""Building blocks of the files that people write: bounded quantities, strict sections and readable errors."""

from __future__ import annotations

import difflib
import math
import re
import reprlib
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo, model_validator

from .errors import UserError

Range = tuple[float, float]

MAX_FILE_BYTES = 100_000
TYPED = {"typed": True}
"""The validation context of a file that a person typed. It adds checks for slips, which stored records are spared."""

_UNITS = {
    "m": "Lengths are in metres: divide centimetres by 100.",
    "kg": "Masses are in kilograms.",
    "rad": "Angles are in radians: multiply degrees by 0.01745.",
    "rad/s": "Rates are in radians a second: multiply degrees a minute by 0.00029.",
    "s": "Times are in seconds: divide milliseconds by 1000.",
}
_MAX_PROBLEMS = 5
_FULL_TURN = 6.4
"""In radians, with room for a range that was rounded outwards, such as [-3.2, 3.2]."""
_DECIMAL = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)"
_RANGE_IN_WORDS = re.compile(rf"({_DECIMAL})\s*(?::|-|\N{{EN DASH}}|\.\.+|to|\s)\s*({_DECIMAL})")


def _number(value: Any, low: float, high: float, unit: str) -> float:
    try:
        # Python would read 1_5 as 15.
        result = math.nan if isinstance(value, bool) or (isinstance(value, str) and "_" in value) else float(value)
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

    def validate(value: Any, info: ValidationInfo) -> Range:
        if isinstance(value, str) and (match := _RANGE_IN_WORDS.fullmatch(value)):
            raise ValueError(f"{value!r} is not a number. For a range, write [{match[1]}, {match[2]}].")
        ends = value if isinstance(value, list | tuple) else (value, value)
        if len(ends) != 2:
            raise ValueError(f"expected a number or a range [low, high], but found {reprlib.repr(value)}.")
        first, last = (_number(end, low, high, unit) for end in ends)
        if first > last:
            raise ValueError(f"the range [{first:g}, {last:g}] is reversed. Write [{last:g}, {first:g}].")
        if unit == "rad" and last - first > _FULL_TURN and info.context == TYPED:
            raise ValueError(f"the range [{first:g}, {last:g}] is over a full turn. {_UNITS[unit]}")
        return first, last

    return BeforeValidator(validate)


def vector(*names: str) -> BeforeValidator:
    """Annotates a list with one entry for each of ``names``."""

    def validate(value: Any) -> Any:
        if not isinstance(value, list | tuple) or len(value) != len(names):
            raise ValueError(f"expected [{', '.join(names)}], but found {reprlib.repr(value)}.")
        return value

    return BeforeValidator(validate)


def listed(what: str, least: int, most: int) -> BeforeValidator:
    """Annotates a list of ``least`` to ``most`` entries, none of which is a bare number."""

    def validate(value: Any) -> Any:
        if not isinstance(value, list | tuple) or any(isinstance(item, int | float) for item in value):
            raise ValueError("expected a list, even of one entry: put each on a line of its own, after '- '.")
        if not least <= len(value) <= most:
            raise ValueError(f"it has {len(value)} {what}; give {least} to {most}.")
        return value

    return BeforeValidator(validate)


def share() -> BeforeValidator:
    """Annotates ``true``, ``false``, or the share of the episodes in which something holds."""
    return BeforeValidator(lambda value: float(value) if isinstance(value, bool) else _number(value, 0.0, 1.0, ""))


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
    """YAML as people mean it.

    PyYAML alone would read 1:8 in base 60 and 010 in base 8, keep the last of a repeated key, and take a key with no
    value for one that is switched off.
    """

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith((":int", ":float", ":timestamp"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                problem = f"the key '{key.value}' appears twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            if value.tag.endswith(":null") and not value.value:
                problem = (
                    f"the key '{key.value}' has no value; give one after ': ', indent the keys that belong under it, "
                    "write {} for a section's defaults, or remove it"
                )
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node


_INT, _FLOAT = "tag:yaml.org,2002:int", "tag:yaml.org,2002:float"
UniqueKeyLoader.add_implicit_resolver(_INT, re.compile(r"[-+]?[0-9]+$"), list("-+0123456789"))
UniqueKeyLoader.add_implicit_resolver(
    _FLOAT, re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"), list("-+0123456789.")
)
UniqueKeyLoader.add_constructor(_INT, lambda loader, node: int(node.value))


def read_documents(path: Path, kind: str) -> list[Any]:
    """The YAML documents of a file, at least one. ``kind`` names it in errors, such as ``scenario``."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read the {kind} {path}: {error.strerror}. Check the path.") from None
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 1000} kB. Check that it is a {kind} file.")
    try:
        documents = [document for document in yaml.load_all(content, UniqueKeyLoader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        unseen = "\N{NO-BREAK SPACE}".encode() in content or b"\t" in content
        cure = " The file has tabs or no-break spaces: replace them with plain spaces." if unseen else ""
        raise UserError(f"{path}{line} is not valid YAML: {error.problem}.{cure}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{path} is not valid YAML: {cause}. Save it as plain UTF-8 text.") from None
    if not documents:
        raise UserError(f"{path} is empty. Give the keys of a {kind}.")
    return documents
