"""OptiTrack motion capture, through the ``natnet`` client."""

from __future__ import annotations

import math
import time
from typing import Any

from natnet import NatNetClient, NatNetError

from ..core.errors import UserError
from ..core.geometry import Pose
from .pose import Fix


def to_fix(body: Any, up_axis: str, now: float) -> Fix:
    """A rigid body, whose x axis points ahead, in a room frame with z up. A Y-up stream's -z becomes y."""
    x, y, z, w = body.rot
    ahead = (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y))
    if up_axis == "y":
        return Fix(now, Pose(body.pos[0], -body.pos[2], math.atan2(-ahead[2], ahead[0])), 1 - 2 * (x * x + z * z))
    return Fix(now, Pose(body.pos[0], body.pos[1], math.atan2(ahead[1], ahead[0])), 1 - 2 * (x * x + y * y))


class Mocap:
    """A :class:`pose.Tracker` that follows rigid bodies of a unicast stream, by their streaming IDs."""

    def __init__(self, server: str, robot_id: int, box_id: int | None, up_axis: str) -> None:
        self.robot: Fix | None = None
        self.box: Fix | None = None
        self._robot_id, self._box_id, self._up_axis = robot_id, box_id, up_axis
        self._client = NatNetClient(server_ip_address=server, local_ip_address="0.0.0.0", use_multicast=False)
        self._client.on_data_frame_received_event.handlers.append(self._on_frame)
        try:
            self._client.connect()
        except (OSError, NatNetError):
            raise UserError(
                f"No motion-capture server answers at {server}. Turn on NatNet streaming in Motive, set to Unicast."
            ) from None
        self._client.run_async()

    def close(self) -> None:
        self._client.shutdown()

    def _on_frame(self, frame: Any) -> None:
        for body in frame.rigid_bodies:
            if body.tracking_valid is False:
                continue
            if body.id_num == self._robot_id:
                self.robot = to_fix(body, self._up_axis, time.monotonic())
            elif body.id_num == self._box_id:
                self.box = to_fix(body, self._up_axis, time.monotonic())
