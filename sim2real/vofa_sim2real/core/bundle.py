"""Bundles: a folder of models and a manifest, which is all that a robot needs. See docs/bundles.md."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from . import self_test
from .errors import UserError
from .manifest import EXPORT_AGAIN, MANIFEST, Manifest, onnx_name, read_manifest
from .models import Controller, Model, Odometry, Policy
from .runtimes import JitRuntime, OnnxRuntime
from .scenario import Scenario
from .schema import explain

MODEL_TYPES: dict[str, type[Model]] = {"policy.pt": Policy, "controller.pt": Controller, "odometry.pt": Odometry}


@dataclass(frozen=True)
class Bundle:
    """A bundle that has passed its checks, with its models reset."""

    path: Path
    manifest: Manifest
    policy: Policy
    controller: Controller
    odometry: Odometry | None

    @property
    def trained_on(self) -> list[Scenario]:
        """The scenarios that the policy was trained on, if its export recorded them."""
        try:
            return [Scenario.model_validate(item) for item in self.manifest.provenance.get("trained_on", ())]
        except ValidationError as error:
            raise UserError(f"{self.path} has an invalid 'trained_on':\n{explain(error)}\n{EXPORT_AGAIN}") from None


def read_checked(path: Path, manifest: Manifest) -> bytes:
    """One of a bundle's files, if it is the one that the manifest lists."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. {EXPORT_AGAIN}") from None
    if hashlib.sha256(content).hexdigest() != manifest.files[path.name]:
        raise UserError(f"{path} is damaged: its SHA-256 is not the manifest's. {EXPORT_AGAIN}")
    return content


def _load_model(path: Path, content: bytes, name: str, manifest: Manifest) -> Any:
    is_onnx = path.suffix == ".onnx"
    try:
        model = MODEL_TYPES[name]((OnnxRuntime if is_onnx else JitRuntime)(content), manifest.robot)
        self_test.check(model, manifest.self_test[name])
    except ImportError:
        if is_onnx:
            raise
        raise UserError(
            f"{path} is TorchScript, which needs the extra `jit`: run pip install './sim2real[jit]', "
            "or use ONNX from a bundle that today's `vofa export` wrote."
        ) from None
    except Exception as error:  # onnxruntime's errors share no narrower class.
        cause = str(error).strip().rpartition("\n")[2]
        raise UserError(
            f"{path} failed its self-test: {cause}. "
            f"Update {'onnxruntime' if is_onnx else 'the extra `jit`'}, or write a new bundle with `vofa export`."
        ) from None
    return model


def _check_format_1(bundle: Bundle) -> None:
    """Its manifest has no checksum, but its controller holds the gains and poses that it was exported with."""
    assert isinstance(bundle.controller.runtime, JitRuntime)
    exported = bundle.controller.runtime.module.controller.io
    for key in ("kp", "kd", "default_pose", "push_pose"):
        if not np.array_equal(np.float32(getattr(bundle.manifest, key)), getattr(exported, key).numpy()):
            raise UserError(f"{bundle.path / MANIFEST} was edited: its {key} is not the exported one. {EXPORT_AGAIN}")


def load_bundle(folder: str | Path, runtime: Literal["onnx", "jit"] | None = None) -> Bundle:
    """Loads a bundle onto the CPU after checking its format, its hashes and its self-test.

    ``runtime`` is ONNX by default, but for format 1, which holds only TorchScript.
    """
    folder = Path(folder)
    manifest = read_manifest(folder)
    if runtime not in (None, "onnx", "jit"):
        raise UserError(f"The runtime must be 'onnx' or 'jit', not {runtime!r}.")
    if runtime == "onnx" and manifest.format == 1:
        raise UserError(f"{folder} has format 1, which holds no ONNX. Write a new bundle with `vofa export`.")
    contents = {file: read_checked(folder / file, manifest) for file in manifest.files}
    models = {}
    for name in manifest.models:
        file = name if runtime == "jit" or manifest.format == 1 else onnx_name(name)
        models[name] = _load_model(folder / file, contents[file], name, manifest)
    bundle = Bundle(folder, manifest, models["policy.pt"], models["controller.pt"], models.get("odometry.pt"))
    if manifest.format == 1:
        _check_format_1(bundle)
    return bundle
