"""Recordings: MCAP files of JSON messages, written off the control loop and readable even when cut short."""

from __future__ import annotations

import base64
import contextlib
import json
import logging
import queue
import struct
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from mcap.exceptions import EndOfFile, McapError
from mcap.reader import NonSeekingReader
from mcap.writer import Writer
from zstandard import ZstdError

from ..core.errors import UserError
from ..core.geometry import Array
from ..core.state import State

log = logging.getLogger(__name__)

RUN, STEP, DEPTH, END, TRUTH = "/run", "/step", "/depth", "/end", "/truth"
_SCHEMAS = {RUN: "vofa.Run", STEP: "vofa.Step", DEPTH: "foxglove.RawImage", END: "vofa.End", TRUTH: "vofa.Truth"}
_BACKLOG = 1000
"""Messages that may wait for a slow disk: about 12 s."""
_FLUSH_INTERVAL = 1.0
_STATE_FIELDS = ("rpy", "gyro", "joint_pos", "joint_vel")


def _image(depth: Array, stamp: int) -> dict[str, Any]:
    height, width = depth.shape
    return {
        "timestamp": {"sec": stamp // 10**9, "nsec": stamp % 10**9},
        "frame_id": "camera",
        "width": width,
        "height": height,
        "encoding": "32FC1",
        "step": 4 * width,
        "data": base64.b64encode(depth.astype("<f4").tobytes()).decode(),
    }


def _schema(topic: str) -> bytes:
    """Viewers need to be told only which text is binary."""
    properties = {"data": {"type": "string", "contentEncoding": "base64"}} if topic == DEPTH else {}
    return json.dumps({"type": "object", "properties": properties}).encode()


class Recorder:
    """Writes a new file. A disk that fails or falls behind sets ``failure``, and never blocks the caller."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("xb")
        except OSError as error:
            raise UserError(f"Cannot record to {path}: {error.strerror}. Give --record a new file name.") from None
        self.failure: str | None = None
        self._queue: queue.Queue[tuple[str, int, Any] | None] = queue.Queue(_BACKLOG)
        # Steady, unlike the time of day, which a robot sets when it finds a network.
        self._epoch = time.time_ns() - time.monotonic_ns()
        self._thread = threading.Thread(target=self._write_all, name="recorder", daemon=True)
        self._thread.start()

    def write(self, topic: str, message: Any) -> None:
        """Queues a message, which must not change afterwards. It may hold arrays."""
        try:
            self._queue.put_nowait((topic, self._epoch + time.monotonic_ns(), message))
        except queue.Full:
            self.failure = self.failure or "the disk is too slow for the recording"

    def write_step(self, state: State, notes: Mapping[str, Any]) -> None:
        """Queues a control step, after the frame under its key ``depth`` if it has one."""
        step = {**{name: getattr(state, name) for name in _STATE_FIELDS}, **notes}
        if (depth := step.pop("depth", None)) is not None:
            self.write(DEPTH, depth)
        self.write(STEP, step)

    def close(self) -> None:
        with contextlib.suppress(queue.Full):
            self._queue.put(None, timeout=1.0)
        self._thread.join(10.0)

    def _write_all(self) -> None:
        try:
            with self._file:
                writer = Writer(self._file, chunk_size=4 << 20)
                writer.start(library="vofa")
                channels = {
                    topic: writer.register_channel(
                        topic, "json", writer.register_schema(name, "jsonschema", _schema(topic))
                    )
                    for topic, name in _SCHEMAS.items()
                }
                flushed = 0
                for topic, stamp, message in iter(self._queue.get, None):
                    fields = _image(message, stamp) if topic == DEPTH else message
                    text = json.dumps(fields, default=lambda array: array.tolist())
                    writer.add_message(channels[topic], stamp, text.encode(), stamp)
                    if stamp - flushed > _FLUSH_INTERVAL * 1e9:
                        writer.flush()
                        flushed = stamp
                writer.finish()
        except OSError as error:
            self.failure = f"the recording failed: {error.strerror}"


def read(path: Path, topics: tuple[str, ...] = tuple(_SCHEMAS)) -> Iterator[tuple[str, Any]]:
    """Yields topics and messages in order, with depth as arrays. The first is always ``RUN``."""
    started = False
    try:
        with path.open("rb") as file:
            reader = NonSeekingReader(file, validate_crcs=True, record_size_limit=1 << 26)
            for _, channel, message in reader.iter_messages((RUN, *topics), log_time_order=False):
                if not started and channel.topic != RUN:
                    break
                started = True
                fields = json.loads(message.data)
                if channel.topic == DEPTH:
                    fields = np.frombuffer(base64.b64decode(fields["data"]), "<f4").reshape(fields["height"], -1)
                yield channel.topic, fields
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (EndOfFile, McapError, ZstdError, ValueError, struct.error):
        if started:
            log.warning("%s is cut short or damaged; using what comes before that.", path)
    if not started:
        raise UserError(f"{path} is not a recording of a run. Give an .mcap file that `vofa-robot` wrote.")


def state_of(step: Mapping[str, Any]) -> State:
    """The state that a recorded step was computed from."""
    return State(0.0, *(np.array(step[name]) for name in _STATE_FIELDS))
