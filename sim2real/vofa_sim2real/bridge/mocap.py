"""OptiTrack motion capture, through the ``natnet`` client."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from typing import Any

from natnet import NatNetClient, NatNetError

from ..core.errors import UserError
from ..core.geometry import Pose
from .pose import Fix, wait_for_fix

_POLL_INTERVAL = 0.005
"""Seconds between readings of the client's sockets."""


def to_fix(body: Any, up_axis: str, now: float) -> Fix:
    """A rigid body, whose x axis points ahead, in a room frame with z up. A Y-up stream's -z becomes y."""
    x, y, z, w = body.rot
    ahead = (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y))
    if up_axis == "y":
        return Fix(now, Pose(body.pos[0], -body.pos[2], math.atan2(-ahead[2], ahead[0])), 1 - 2 * (x * x + z * z))
    return Fix(now, Pose(body.pos[0], body.pos[1], math.atan2(ahead[1], ahead[0])), 1 - 2 * (x * x + y * y))


class Mocap:
    """A :class:`pose.PoseSource` that follows rigid bodies of a unicast stream, by their streaming IDs."""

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
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="motion capture", daemon=True)
        self._thread.start()
        if box_id is not None:
            wait_for_fix(lambda: self.box, "The box", "--box-id and the markers")

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1.0)
        self._client.shutdown()

    def _follow(self) -> None:
        # The client's own threads die of a lost route or a garbled packet. Here the fixes only grow old.
        while not self._closing.wait(_POLL_INTERVAL):
            with contextlib.suppress(Exception):
                self._client.update_sync()

    def _on_frame(self, frame: Any) -> None:
        for body in frame.rigid_bodies:
            if body.tracking_valid is False:
                continue
            if body.id_num == self._robot_id:
                self.robot = to_fix(body, self._up_axis, time.monotonic())
            elif body.id_num == self._box_id:
                self.box = to_fix(body, self._up_axis, time.monotonic())
