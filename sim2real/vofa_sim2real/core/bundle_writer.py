"""Writes a bundle whole or not at all, and over nothing but an untouched earlier one."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import self_test, t1
from .bundle import MODEL_TYPES, load_bundle, read_checked
from .camera import CameraSpec
from .errors import UserError
from .files import write_atomically
from .manifest import FORMAT, MANIFEST, MJCF, MODELS, Manifest, encode_manifest, read_manifest
from .mjcf import build_mjcf
from .robot import RobotSpec
from .runtimes import JitRuntime


def require_replaceable(folder: Path) -> None:
    """Refuses unless a folder is absent, is empty, or holds only a bundle's files just as they were written."""
    try:
        if folder.exists() and (names := {path.name for path in folder.iterdir()}):
            manifest = read_manifest(folder)
            for name in names - {MANIFEST}:
                read_checked(folder / name, manifest)
    except (OSError, KeyError, UserError):
        raise UserError(
            f"{folder} already holds something other than a bundle as it was exported. Choose a new or empty folder."
        ) from None


def write_bundle(
    out_dir: str | Path,
    models: Mapping[str, bytes],
    *,
    robot: RobotSpec,
    kp: Sequence[float],
    kd: Sequence[float],
    default_pose: Sequence[float],
    push_pose: Sequence[float],
    camera: CameraSpec | Mapping[str, Any],
    provenance: Mapping[str, Any],
) -> Manifest:
    """``models`` holds the TorchScript and ONNX files by name.

    The self-test is recorded from the first, and the second must pass it before the bundle is put in place.
    """
    contents = {**models, MJCF: build_mjcf(robot, kp, kd).encode()}
    calls = {
        name: self_test.record(name, MODEL_TYPES[name](JitRuntime(models[name]), robot), default_pose, robot.num_upper)
        for name in MODELS
        if name in models
    }
    manifest = Manifest.model_validate(
        {
            "format": FORMAT,
            "control_hz": t1.CONTROL_HZ,
            "joint_names": robot.joint_names,
            "kp": kp,
            "kd": kd,
            "effort_limit": [joint.motor.peak_torque for joint in robot.joints],
            "position_limits": [joint.limits for joint in robot.joints],
            "speed_limit": [joint.speed for joint in robot.joints],
            "default_pose": default_pose,
            "push_pose": push_pose,
            "camera": camera,
            "robot": robot,
            "files": {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()},
            "provenance": provenance,
            "self_test": calls,
        }
    )
    return _put_in_place(Path(out_dir).resolve(), {**contents, MANIFEST: encode_manifest(manifest)})


def _put_in_place(out_dir: Path, contents: Mapping[str, bytes]) -> Manifest:
    try:
        out_dir.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out_dir.parent, prefix=f".{out_dir.name}-") as scratch:
            new, old = Path(scratch, out_dir.name), Path(scratch, f"{out_dir.name}.old")
            new.mkdir()
            for name, content in contents.items():
                write_atomically(new / name, content)
            manifest = load_bundle(new).manifest
            require_replaceable(out_dir)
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
