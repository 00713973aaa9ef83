"""Turns a finished pipeline into the checkpoints that come with the package."""

from __future__ import annotations

from pathlib import Path

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.files import prepare_file
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.workflows.folder import Folder, read_state


def ship(pipeline: Path, out: Path) -> list[Path]:
    """Write each stage's checkpoint as ``out/STAGE.pt``, without its optimisers. Returns the files."""
    folder = Folder(pipeline, read_state(pipeline))
    for name in STAGES:
        if name not in folder.state.done:
            raise UserError(f"{pipeline} has no finished {name}; give a pipeline that trained every stage.")
        if not folder.state.done[name].met:
            raise UserError(f"The {name} of {pipeline} never met its criterion: {folder.state.done[name].verdict}.")
    stripped = {out / f"{n}.pt": checkpoints.without_optimisers(checkpoints.load(folder.result(n))) for n in STAGES}
    for path in stripped:
        prepare_file(path, _is_shipped)
    for path, checkpoint in stripped.items():
        checkpoints.save(checkpoint, path)
    return list(stripped)


def _is_shipped(path: Path) -> bool:
    try:
        return checkpoints.load(path, path.stem).get("training", {}).get("optimisers") == {}
    except UserError:
        return False
