"""A pipeline's folder: ``pipeline.json``, which holds its settings and progress, and each stage's checkpoints."""

from __future__ import annotations

import contextlib
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.files import prepare_folder, write_atomically
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.workflows.settings import parse_overrides

STATE, _LOCK = "pipeline.json", ".lock"
NEWEST_KEPT, MILESTONES = 2, 10
"""Of a stage's checkpoints, this many of the newest are kept, and the last one in each tenth of its length."""


class PipelineSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    seed: int = 0
    budget: float = Field(1.0, gt=0.0)
    num_envs: int | None = None
    scenario: list[Scenario] | None = None
    source: Path | None = None
    """The folder of the policies that are carried over."""
    overrides: list[str] = []
    episodes: int = 100
    physics: str | None = None


_MAY_CHANGE = ("episodes", "physics")
"""How closely a stage is checked, and the backend, which goes with the machine."""


class Outcome(BaseModel):
    checkpoint: str
    met: bool
    verdict: str
    hash: str | None = None


class State(BaseModel):
    id: str | None = None
    """Recorded in each checkpoint. Folders of release 0.4 have none, and nor have their checkpoints."""
    settings: PipelineSettings
    done: dict[str, Outcome]
    scores: dict[str, dict[str, float]] = {}
    """In an adaptation, the success rates ``before`` and ``after``, by scene."""


def read_state(path: Path) -> State:
    try:
        return State.model_validate_json((path / STATE).read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path / STATE} ({error.strerror}); give a pipeline's folder.") from None
    except ValidationError:
        raise UserError(f"{path / STATE} is damaged or is not a pipeline's; restore it, or use a new folder.") from None


class Folder:
    def __init__(self, path: Path, state: State) -> None:
        self.path, self.state = path, state

    @classmethod
    @contextlib.contextmanager
    def opened(cls, path: Path, given: dict[str, Any]) -> Iterator[Folder]:
        """Lock the folder and read its state. Settings that are not ``given`` are those that it holds."""
        prepare_folder(path)
        if not (path / STATE).exists():
            foreign = sorted({entry.name for entry in {*path.iterdir()} - {*_partials(path)}} - {_LOCK})
            if foreign:
                raise UserError(f"{path} holds {foreign[0]} and is not a pipeline's folder; choose a new or empty one.")
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(filelock.FileLock(path / _LOCK, blocking=False))
            except filelock.Timeout:
                raise UserError(
                    f"Another pipeline is running in {path}; wait for it, or choose another --out."
                ) from None
            if (path / STATE).exists():
                state = read_state(path)
                state.settings = _continued(state.settings, given, path)
            else:
                state = State(id=uuid.uuid4().hex, settings=PipelineSettings(**given), done={})
            for partial in _partials(path):
                (shutil.rmtree if partial.is_dir() else Path.unlink)(partial)
            yield cls(path, state)

    def save(self) -> None:
        write_atomically(self.path / STATE, self.state.model_dump_json(indent=1).encode())

    def newest(self, stage: str) -> tuple[Path, checkpoints.Checkpoint] | None:
        """The checkpoint that the stage continues from. Each one there must be this pipeline's own."""
        found = None
        for iteration, path in self._checkpoints(stage):
            found = path, checkpoints.load(path, stage)
            owner = found[1]["record"].get("settings", {}).get("pipeline")
            if owner != self.state.id or found[1].get("training", {}).get("iteration") != iteration:
                raise UserError(f"This pipeline did not write {path}; move it out of the folder.")
        return found

    def finish(self, stage: str, path: Path, met: bool, verdict: str) -> None:
        digest = checkpoints.policy_hash(checkpoints.load(path))
        self.state.done[stage] = Outcome(checkpoint=path.name, met=met, verdict=verdict, hash=digest)
        self.save()

    def result(self, stage: str) -> Path:
        """A finished stage's checkpoint."""
        outcome = self.state.done[stage]
        path = self.path / stage / outcome.checkpoint
        if not path.is_file() or outcome.hash not in (None, checkpoints.policy_hash(checkpoints.load(path, stage))):
            raise UserError(f"{path} is missing, or is not the {stage} that this pipeline trained; put that one back.")
        return path

    def prune(self, stage: str, length: int, own: set[Path]) -> None:
        """Thin out a stage's checkpoints. Only those in ``own`` may go."""
        saved = [(iteration, path) for iteration, path in self._checkpoints(stage) if path in own]
        milestones = {(iteration - 1) * MILESTONES // length: path for iteration, path in saved}
        for _, path in saved[:-NEWEST_KEPT]:
            if path not in milestones.values():
                path.unlink()

    def paths(self, stage: str) -> set[Path]:
        return {path for _, path in self._checkpoints(stage)}

    def _checkpoints(self, stage: str) -> list[tuple[int, Path]]:
        matches = ((re.fullmatch(r"model_(\d+)\.pt", path.name), path) for path in (self.path / stage).glob("*.pt"))
        return sorted((int(match[1]), path) for match, path in matches if match)


def _partials(path: Path) -> list[Path]:
    """What a killed pipeline was writing."""
    pattern = r"\.(pipeline\.json|model_\d+\.pt|evaluation\.json|report\.html|\w+\.yaml|bundle)\.\d+\.partial"
    found = (entry for folder in (path, *(path / name for name in STAGES)) for entry in folder.glob(".*.partial"))
    return [entry for entry in found if re.fullmatch(pattern, entry.name)]


def _continued(saved: PipelineSettings, given: dict[str, Any], path: Path) -> PipelineSettings:
    for name, value in given.items():
        held = getattr(saved, name)
        same = parse_overrides(held) == parse_overrides(value) if name == "overrides" else held == value
        if not same and name in saved.model_fields_set and name not in _MAY_CHANGE:
            raise UserError(
                f"{path} holds a run with another {name}; leave that out to continue it, or choose another --out."
            )
    return saved.model_copy(update=given)
