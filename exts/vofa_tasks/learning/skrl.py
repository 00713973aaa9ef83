"""Reads a teacher that skrl trained as one of our checkpoints, so that it can be evaluated and can teach."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
import yaml

from vofa_sim2real.core.errors import UserError

TASK_FILE = "vofa_task.pt"
"""skrl's checkpoints hold only networks. The task leaves this file in the run's folder with all the rest."""


def needs_task_file(log_dir: str | None) -> bool:
    """Whether this is the folder of a run that skrl has just begun, by the manifest that Isaac Lab writes first."""
    manifest = Path(log_dir or "", "run.json")
    if not log_dir or not manifest.is_file() or Path(log_dir, TASK_FILE).exists():
        return False
    return json.loads(manifest.read_bytes()).get("library") == "skrl"


def is_skrl(content: Any) -> bool:
    return isinstance(content, dict) and "format" not in content and {"policy", "value"} <= content.keys()


def convert(content: dict[str, Any], path: Path) -> dict[str, Any]:
    run = path.resolve().parent.parent
    try:
        checkpoint = torch.load(run / TASK_FILE, map_location="cpu", weights_only=True)
        settings = yaml.load((run / "params" / "agent.yaml").read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise UserError(f"{path} is skrl's, and needs {error.filename}; keep it in its run's folder.") from error
    if any(name in content for name in ("observation_preprocessor", "state_preprocessor")):
        raise UserError(f"{path} was trained with an input preprocessor, which VOFA cannot read; train without one.")
    layers = [tensor for name, tensor in content["policy"].items() if name != "log_std_parameter"]
    weights = {f"{i - i % 2}.{'bias' if i % 2 else 'weight'}": tensor for i, tensor in enumerate(layers)}
    activation = settings["models"]["policy"]["network"][0]["activations"]
    return {**checkpoint, "policy": {"teacher": {"activation": activation, "weights": weights}}}
