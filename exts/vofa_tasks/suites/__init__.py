"""The built-in scenario files, which double as examples."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vofa_sim2real.core.scenario import Scenario

SUITES = ("directions", "masses", "disturbances", "warehouse", "hardware", "guard", "storeroom")
TRAINING_SETS = ("training", "paper")


def load(source: str | Path) -> list[Scenario]:
    """The scenarios of a built-in file, by its name, or of any file, by its path."""
    from vofa_sim2real.core.scenario import load_scenarios

    built_in = isinstance(source, str) and source in SUITES + TRAINING_SETS
    return load_scenarios(str(files(__name__) / f"{source}.yaml") if built_in else source)
