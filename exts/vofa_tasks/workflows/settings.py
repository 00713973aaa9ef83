"""The settings that shape a run. Checkpoints record them, and a resumed run keeps them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from vofa_sim2real.core.files import write_atomically

if TYPE_CHECKING:
    from vofa_sim2real.core.scenario import Scenario

SEED, NUM_ENVS, LENGTH = "agent.seed", "env.scene.num_envs", "agent.algorithm.iterations"


def parse_overrides(tokens: Sequence[str]) -> dict[str, str]:
    """``NAME=VALUE`` tokens by name. The last of a name wins, except that presets add up."""
    overrides: dict[str, str] = {}
    for token in tokens:
        name, _, value = token.partition("=")
        overrides[name] = f"{overrides[name]},{value}" if name == "presets" and name in overrides else value
    return overrides


@dataclass(frozen=True)
class Settings:
    task: str
    overrides: dict[str, str] = field(default_factory=dict)
    """Presets, backend and fields. A checkpoint's also hold the seed and the sizes, whose defaults vary by machine."""
    fine_tuning: bool = False
    pipeline: str | None = None
    """The id of the pipeline that the run belongs to."""

    @classmethod
    def from_record(cls, record: dict[str, Any], task: str) -> Settings:
        """Those of a checkpoint. One that records none, as Isaac Lab's own trainer's, still has a seed and presets."""
        if "settings" in record:
            return cls(**record["settings"])
        presets = {} if record["recipe"] == "default" else {"presets": record["recipe"]}
        return cls(task, {SEED: str(record["seed"]), **presets})

    @property
    def tokens(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.overrides.items()]

    def updated(self, overrides: dict[str, Any]) -> Settings:
        """With these overrides as well, but for those that are None."""
        given = {name: str(value) for name, value in overrides.items() if value is not None}
        return replace(self, overrides={**self.overrides, **given})


def write_scenarios(path: Path, scenarios: Sequence[Scenario]) -> Path:
    """Write a run's own copy of its scenarios, which later edits to the user's file cannot reach."""
    documents = [scenario.model_dump(mode="json") for scenario in scenarios]
    write_atomically(path, yaml.safe_dump_all(documents, default_flow_style=None, sort_keys=False).encode())
    return path
