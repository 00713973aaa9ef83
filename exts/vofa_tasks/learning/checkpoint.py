"""Checkpoints: plain tensors and numbers, which load on a CPU and without running pickled code.

A checkpoint is a dictionary:

- ``format``, ``stage``
- ``policy``: all that it takes to act, as ``{name: {"activation": ..., "weights": ...}}``
- ``record``: how it was made and what it depends on: recipe, seed, steps, seconds, input layout, the controller's
  spec with its robot, the hashes of the specs, and those of the earlier stages
- ``training``: critics, exploration, curricula, the iteration and, unless it was stripped for shipping, optimisers
- ``parents``: the ``format``, ``stage``, ``policy`` and ``record`` of each earlier stage, so that one file is enough to
  evaluate, export or resume
"""

from __future__ import annotations

import hashlib
import io
import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.files import write_atomically
from vofa_tasks.learning import migrations, skrl
from vofa_tasks.learning.stages import STAGES

FORMAT = 2
Checkpoint = dict[str, Any]
_SPECS = ("controller", "inputs", "camera")
"""The entries of a record that say what a policy's numbers mean."""


def save(checkpoint: Checkpoint, path: Path) -> None:
    """Write a checkpoint so that ``path`` always holds a whole one."""
    buffer = io.BytesIO()
    torch.save(checkpoint, buffer)
    write_atomically(path, buffer.getvalue())


def load(source: str | Path, stage: str | None = None) -> Checkpoint:
    """Read a checkpoint from a path, or the shipped one of a stage from its name. ``stage`` is the kind expected."""
    path = STAGES[source].shipped if isinstance(source, str) and source in STAGES else Path(source)
    if not path.is_file():
        raise UserError(f"There is no checkpoint file at {path}; give a .pt file, or one of {', '.join(STAGES)}.")
    try:
        # torch.load does not check the CRCs that it wrote.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:
                raise zipfile.BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (
        zipfile.BadZipFile,
        RuntimeError,
        pickle.UnpicklingError,
        EOFError,
        OSError,
        LookupError,
        ValueError,
    ) as error:
        raise UserError(
            f"{path} is truncated, damaged or not a VOFA checkpoint; copy it again or use an earlier one."
        ) from error
    if skrl.is_skrl(checkpoint):
        checkpoint = skrl.convert(checkpoint, path)
    if not isinstance(checkpoint, dict) or "format" not in checkpoint or checkpoint.get("stage") not in STAGES:
        raise UserError(f"{path} is not a VOFA checkpoint; use a model_N.pt written by training a VOFA task.")
    if checkpoint["format"] > FORMAT:
        raise UserError(f"{path} has format {checkpoint['format']} but this VOFA reads {FORMAT}; upgrade VOFA.")
    if stage not in (None, checkpoint["stage"]):
        raise UserError(
            f"{path} holds a {checkpoint['stage']} but a {stage} is needed here; give a {stage}'s checkpoint."
        )
    return migrations.from_format_1(checkpoint) if checkpoint["format"] == 1 else checkpoint


def _digest(plain: Any) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def require_same_specs(checkpoint: Checkpoint, record: dict[str, Any]) -> None:
    """Refuse to run a policy in a task, given by its record, that prepares its inputs otherwise."""
    for name in _SPECS[:2]:
        if _digest(checkpoint["record"].get(name)) != _digest(record.get(name)):
            raise UserError(
                f"This {checkpoint['stage']} was trained with another env.{name} than the task has; "
                "use scripts/rsl_rl/train.py or play.py, which take it from the checkpoint."
            )


def describe_task(stage: str, env: Any, seed: int, steps: int, seconds: float) -> Checkpoint:
    """All of a checkpoint but its ``policy`` and ``training``."""
    record = {**env.record, "seed": seed, "steps": steps, "seconds": seconds, "layout": env.layout("policy")}
    hashes = {name: _digest(record[name]) for name in _SPECS if name in record}
    record["spec_hashes"] = {"robot": env.robot_spec.digest, **hashes}
    record["parents"] = {name: policy_hash(parent) for name, parent in env.parents.items()}
    return {"format": FORMAT, "stage": stage, "record": record, "parents": env.parents}


def policy_hash(checkpoint: Checkpoint) -> str:
    """SHA-256 of the policy's weights. It is the same with or without the training state."""
    digest = hashlib.sha256()
    for _, network in sorted(checkpoint["policy"].items()):
        for _, weights in sorted(network["weights"].items()):
            digest.update(weights.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()


def lineage(checkpoint: Checkpoint) -> dict[str, Checkpoint]:
    """The checkpoint and its ancestors by stage, without their training state."""
    own = {key: checkpoint[key] for key in ("format", "stage", "policy", "record")}
    return {**checkpoint.get("parents", {}), checkpoint["stage"]: own}


def require_parent(checkpoint: Checkpoint, parent: Checkpoint) -> None:
    """Refuse to run a policy on top of an earlier stage other than the one that it was trained on."""
    stage = parent["stage"]
    trained_on, given = checkpoint["record"]["parents"][stage], policy_hash(parent)
    if trained_on != given:
        raise UserError(
            f"This {checkpoint['stage']} was trained on {stage} {trained_on[:12]}, not on {given[:12]}; "
            f"leave out --{stage} to use its own."
        )


def without_optimisers(checkpoint: Checkpoint) -> Checkpoint:
    """A checkpoint a third the size, which can still be fine-tuned."""
    return {**checkpoint, "training": {**checkpoint["training"], "optimisers": {}}}


def load_stage(source: str | Path, stage: str) -> Checkpoint:
    """One stage's policy, from its own checkpoint or from that of a later stage which was trained on it."""
    checkpoint = load(source)
    stages = lineage(checkpoint)
    if stage not in stages:
        raise UserError(
            f"{source} holds a {checkpoint['stage']} but a {stage} is needed here; give a {stage}'s checkpoint."
        )
    return stages[stage]
