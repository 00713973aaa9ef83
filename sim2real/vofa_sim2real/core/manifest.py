"""A bundle's manifest: what its models expect of the robot, and how to tell that they are whole."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from . import self_test
from .camera import CameraSpec
from .errors import UserError
from .robot import RobotSpec
from .schema import explain
from .t1 import T1_IDEAL

FORMAT = 2
MANIFEST = "manifest.json"
MJCF = "robot.xml"
REQUIRED_MODELS = ("policy.pt", "controller.pt")
MODELS = (*REQUIRED_MODELS, "odometry.pt")
EXPORT_AGAIN = "Copy the whole bundle again, or write a new one with `vofa export`."

_Positive = tuple[Annotated[float, Field(gt=0.0)], ...]


def onnx_name(model: str) -> str:
    return model.removesuffix(".pt") + ".onnx"


def json_digest(fields: Mapping[str, Any]) -> str:
    """SHA-256 of JSON values, whatever the order of their keys and the layout of their file."""
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


class Manifest(BaseModel):
    """Units are SI, and joints are in SDK order."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, ser_json_inf_nan="strings")

    format: Literal[1, 2]
    control_hz: Literal[50]
    joint_names: tuple[str, ...]
    kp: _Positive
    kd: _Positive
    """The joint's damping, as a simulator uses it. The firmware is sent this over the motor's ``damping_ratio``."""
    effort_limit: _Positive
    """Each motor's peak torque."""
    position_limits: tuple[tuple[float, float], ...]
    speed_limit: _Positive
    default_pose: tuple[float, ...]
    """Where an episode starts."""
    push_pose: tuple[float, ...]
    camera: CameraSpec
    robot: RobotSpec = T1_IDEAL
    """The robot that the models were trained on. Format 1 records none, as there was only this one."""
    spec_hashes: dict[str, str] = {}
    """SHA-256 of ``robot`` and of ``camera``, as they were written."""
    files: dict[str, str]
    """Each file's SHA-256."""
    provenance: dict[str, Any]
    """Where the weights came from. ``stage`` and ``trained_on`` (a list of scenarios) are read back."""
    self_test: dict[str, Annotated[list[self_test.Call], Field(min_length=1)]]

    @property
    def models(self) -> list[str]:
        """The names of the TorchScript files, by which models go in either runtime."""
        return [name for name in MODELS if name in self.files]

    @model_validator(mode="after")
    def _check(self) -> Manifest:
        robot, models = self.robot, self.models
        if self.joint_names != robot.joint_names:
            raise ValueError(f"joint_names must be the robot's {len(robot.joints)} joints, in SDK order")
        for key in ("kp", "kd", "effort_limit", "position_limits", "speed_limit", "default_pose", "push_pose"):
            if len(getattr(self, key)) != (size := robot.num_upper if key == "push_pose" else len(robot.joints)):
                raise ValueError(f"{key} must hold {size} values")
        expected = {*REQUIRED_MODELS, *models, *([MJCF, *map(onnx_name, models)] if self.format > 1 else [])}
        if set(self.files) != expected:
            raise ValueError(f"files must list {', '.join(sorted(expected))}")
        if set(self.self_test) != set(models):
            raise ValueError("self_test must hold calls for each of the models")
        for joint, limits, effort, speed, angle in zip(
            robot.joints, self.position_limits, self.effort_limit, self.speed_limit, self.default_pose, strict=True
        ):
            if (limits, effort, speed) != (joint.limits, joint.motor.peak_torque, joint.speed):
                raise ValueError(f"the limits of {joint.name} are not those of the robot")
            if not limits[0] <= angle <= limits[1]:
                raise ValueError(f"the default pose of {joint.name} is beyond its limits")
        return self


def encode_manifest(manifest: Manifest) -> bytes:
    """The file's content, with a checksum over all the rest of it."""
    fields = json.loads(manifest.model_dump_json())
    fields["spec_hashes"] = {spec: json_digest(fields[spec]) for spec in ("robot", "camera")}
    return json.dumps({"checksum": json_digest(fields), **fields}, indent=1).encode()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(
            f"{folder} is not a bundle: cannot read its {MANIFEST} ({error.strerror}). "
            "Give the folder that `vofa export --out DIR` wrote."
        ) from None
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}. {EXPORT_AGAIN}") from None
    # These come first, as such a bundle need not follow the schema.
    match fields:
        case {"format": int(version)} if version > FORMAT:
            raise UserError(f"{folder} has format {version}, and this program reads up to {FORMAT}. Update VOFA here.")
        case {"provenance": {"stage": "teacher"}}:
            raise UserError(
                f"{folder} holds a teacher, which needs the box's true pose and cannot run on a robot. "
                "Export a student with `vofa export --policy student`."
            )
        case {"format": 2} | {"robot": _} if fields.pop("checksum", None) != json_digest(fields):
            raise UserError(f"{path} was edited or damaged: its checksum does not match. {EXPORT_AGAIN}")
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise UserError(f"{path} is not a valid manifest:\n{explain(error)}\n{EXPORT_AGAIN}") from None
