"""Bundles: a folder of TorchScript models and a manifest, which is all that a robot needs."""

from __future__ import annotations

import hashlib
import io
import json
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, SupportsFloat

import torch
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from . import self_test, t1
from .errors import UserError
from .scenario import Camera, Scenario
from .schema import explain

FORMAT = 1
MANIFEST = "manifest.json"
REQUIRED_MODELS = ("policy.pt", "controller.pt")
MODELS = (*REQUIRED_MODELS, "odometry.pt")
_EXPORT_AGAIN = "Copy the whole bundle again, or write a new one with `vofa export`."

_EACH_JOINT = Field(min_length=t1.NUM_JOINTS, max_length=t1.NUM_JOINTS)
_Positive = Annotated[tuple[Annotated[float, Field(gt=0.0)], ...], _EACH_JOINT]


class Manifest(BaseModel):
    """What the models expect of the robot. Units are SI, and joints are in SDK order."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, ser_json_inf_nan="strings")

    format: Literal[1]
    control_hz: Literal[50]
    joint_names: tuple[str, ...]
    kp: _Positive
    kd: _Positive
    effort_limit: _Positive
    position_limits: Annotated[tuple[tuple[float, float], ...], _EACH_JOINT]
    speed_limit: _Positive
    default_pose: Annotated[tuple[float, ...], _EACH_JOINT]
    """Where an episode starts."""
    push_pose: Annotated[tuple[float, ...], Field(min_length=t1.NUM_UPPER, max_length=t1.NUM_UPPER)]
    camera: Camera
    files: dict[str, str]
    """Each model's SHA-256."""
    provenance: dict[str, Any]
    """Where the weights came from. ``stage`` and ``trained_on`` (a list of scenarios) are read back."""
    self_test: dict[str, Annotated[list[self_test.Call], Field(min_length=1)]]

    @model_validator(mode="after")
    def _check(self) -> Manifest:
        if self.joint_names != t1.JOINT_NAMES:
            raise ValueError(f"joint_names must be the T1's {t1.NUM_JOINTS} joints, in SDK order")
        if not set(REQUIRED_MODELS) <= set(self.files) <= set(MODELS):
            raise ValueError("files must list policy.pt, controller.pt and, at most, odometry.pt")
        if set(self.self_test) != set(self.files):
            raise ValueError("self_test must hold calls for each of the files")
        for joint, (low, high), effort, angle in zip(
            t1.JOINTS, self.position_limits, self.effort_limit, self.default_pose, strict=True
        ):
            if not (joint.limits[0] <= low <= angle <= high <= joint.limits[1] and effort <= joint.effort):
                raise ValueError(f"the limits or the default pose of {joint.name} go beyond the T1's limits")
        return self


@dataclass(frozen=True)
class Bundle:
    """A bundle that has passed its checks, with its models reset."""

    path: Path
    manifest: Manifest
    policy: torch.jit.ScriptModule
    controller: torch.jit.ScriptModule
    odometry: torch.jit.ScriptModule | None

    @property
    def trained_on(self) -> list[Scenario]:
        """The scenarios that the policy was trained on, if its export recorded them."""
        try:
            return [Scenario.model_validate(item) for item in self.manifest.provenance.get("trained_on", ())]
        except ValidationError as error:
            raise UserError(f"{self.path} has an invalid 'trained_on':\n{explain(error)}\n{_EXPORT_AGAIN}") from None


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(
            f"{folder} is not a bundle: cannot read its {MANIFEST} ({error.strerror}). "
            "Give the folder that `vofa export --out DIR` wrote."
        ) from None
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}. {_EXPORT_AGAIN}") from None
    # These two come first, as such a bundle need not follow the schema.
    match fields:
        case {"format": int(version)} if version > FORMAT:
            raise UserError(f"{folder} has format {version}, and this program reads format {FORMAT}. Update VOFA here.")
        case {"provenance": {"stage": "teacher"}}:
            raise UserError(
                f"{folder} holds a teacher, which needs the box's true pose and cannot run on a robot. "
                "Export a student with `vofa export --policy student`."
            )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise UserError(f"{path} is not a valid manifest:\n{explain(error)}\n{_EXPORT_AGAIN}") from None


def _load_model(path: Path, manifest: Manifest) -> torch.jit.ScriptModule:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. {_EXPORT_AGAIN}") from None
    if hashlib.sha256(content).hexdigest() != manifest.files[path.name]:
        raise UserError(f"{path} is damaged: its SHA-256 is not the manifest's. {_EXPORT_AGAIN}")
    try:
        model = torch.jit.load(io.BytesIO(content), map_location="cpu").eval()
        self_test.check(path.name, model, manifest.self_test[path.name])
    except (RuntimeError, ValueError, AttributeError, torch.jit.Error) as error:
        cause = str(error).strip().splitlines()[-1]
        raise UserError(
            f"{path} failed its self-test under PyTorch {torch.__version__}: {cause}. "
            "Install the PyTorch that exported it, or write a new bundle with `vofa export`."
        ) from None
    return model


def load_bundle(folder: str | Path) -> Bundle:
    """Loads a bundle onto the CPU after checking its format, its hashes and its self-test."""
    folder = Path(folder)
    manifest = _read_manifest(folder)
    models = {name: _load_model(folder / name, manifest) for name in manifest.files}
    return Bundle(folder, manifest, models["policy.pt"], models["controller.pt"], models.get("odometry.pt"))


def _is_replaceable(folder: Path) -> bool:
    """Whether a folder is absent, is empty, or holds a bundle and nothing else."""
    if not folder.exists():
        return True
    try:
        names = {path.name for path in folder.iterdir()}
        return not names or (
            names <= {MANIFEST, *MODELS} and "self_test" in json.loads((folder / MANIFEST).read_bytes())
        )
    except (OSError, ValueError, TypeError):
        return False


def write_bundle(
    out_dir: str | Path,
    models: Mapping[str, torch.jit.ScriptModule],
    *,
    kp: Iterable[SupportsFloat],
    kd: Iterable[SupportsFloat],
    default_pose: Iterable[SupportsFloat],
    push_pose: Iterable[SupportsFloat],
    camera: Camera | Mapping[str, Any],
    provenance: Mapping[str, Any],
) -> Manifest:
    """Writes a bundle whole or not at all. It replaces an earlier bundle, but never anything else."""
    out_dir = Path(out_dir).resolve()
    if not _is_replaceable(out_dir):
        raise UserError(f"{out_dir} already holds something other than a bundle. Choose a new or empty folder.")
    pose = [float(angle) for angle in default_pose]
    contents = {}
    for name, model in models.items():
        model.reset()
        buffer = io.BytesIO()
        torch.jit.save(model, buffer)
        contents[name] = buffer.getvalue()
    manifest = Manifest.model_validate(
        {
            "format": FORMAT,
            "control_hz": t1.CONTROL_HZ,
            "joint_names": t1.JOINT_NAMES,
            "kp": [float(gain) for gain in kp],
            "kd": [float(gain) for gain in kd],
            "effort_limit": [joint.effort for joint in t1.JOINTS],
            "position_limits": [joint.limits for joint in t1.JOINTS],
            "speed_limit": [joint.speed for joint in t1.JOINTS],
            "default_pose": pose,
            "push_pose": [float(angle) for angle in push_pose],
            "camera": camera,
            "files": {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()},
            "provenance": provenance,
            "self_test": {name: self_test.record(name, model.eval(), pose) for name, model in models.items()},
        }
    )
    contents[MANIFEST] = manifest.model_dump_json(indent=1).encode()
    try:
        out_dir.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out_dir.parent, prefix=f".{out_dir.name}-") as scratch:
            new, old = Path(scratch, out_dir.name), Path(scratch, f"{out_dir.name}.old")
            new.mkdir()
            for name, content in contents.items():
                (new / name).write_bytes(content)
            manifest = load_bundle(new).manifest
            try:
                if out_dir.exists():
                    out_dir.rename(old)
                new.rename(out_dir)
            finally:
                if old.exists() and not out_dir.exists():
                    old.rename(out_dir)
    except OSError as error:
        raise UserError(f"Cannot write the bundle {out_dir}: {error.strerror}. Choose another folder.") from None
    return manifest
