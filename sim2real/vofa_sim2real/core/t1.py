"""The Booster T1 (23 joints): its specs, and what is the same on every one.

``t1.json`` holds Booster Robotics' figures (see NOTICE), with the narrower end of each joint's published ranges.
``t1_ideal.json`` is the robot of format 1 checkpoints and bundles, which recorded none, so it must never change.
Its motors give their ``effort`` at any speed and have no friction.
"""

from __future__ import annotations

import json
import math
from importlib.resources import files
from pathlib import Path

from pydantic import ValidationError

from .errors import UserError
from .robot import RobotSpec
from .schema import explain

ROBOTS = {
    name: RobotSpec.from_dict(json.loads(files(__package__).joinpath(f"{name}.json").read_bytes()))
    for name in ("t1", "t1_ideal")
}
T1, T1_IDEAL = ROBOTS.values()

JOINTS, LINKS, JOINT_NAMES, LINK_NAMES = T1.joints, T1.links, T1.joint_names, T1.link_names
NUM_JOINTS, NUM_UPPER, MASS = len(JOINTS), T1.num_upper, T1.mass
TRUNK, HEAD, HANDS, FEET, HAND_TIPS, SOLE = T1.trunk, T1.head, T1.hands, T1.feet, T1.hand_tips, T1.sole
MIRROR_JOINTS, MIRROR_SIGNS = T1.mirror_joints, T1.mirror_signs

CONTROL_HZ = 50
CONTROL_DT = 1.0 / CONTROL_HZ

CAMERA_POSITION = (0.11, 0.06, 0.10)
"""The ZED 2i's left eye in the head link, clear of the head's sphere. The optical axis is the link's x."""
CAMERA_HORIZONTAL_FOV = math.radians(100.6)
CAMERA_VERTICAL_FOV = math.radians(68.2)


def load_robot(source: str) -> RobotSpec:
    """A built-in robot by its name, or any robot by the path of a JSON file like ``t1.json``."""
    if source in ROBOTS:
        return ROBOTS[source]
    try:
        return RobotSpec.from_dict(json.loads(Path(source).read_bytes()))
    except OSError as error:
        raise UserError(
            f"Cannot read the robot {source}: {error.strerror}. Give {', '.join(ROBOTS)} or a file."
        ) from None
    except ValidationError as error:
        raise UserError(f"{source} is not a valid robot:\n{explain(error)}") from None
    except ValueError as error:
        raise UserError(f"{source} is not valid JSON: {error}.") from None
