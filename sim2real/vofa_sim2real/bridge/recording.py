"""Recordings: MCAP files, written off the control loop and readable even when cut short."""

from __future__ import annotations

import base64
import contextlib
import json
import logging
import os
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import orjson
from mcap.records import Channel, Message, Statistics
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer
from mcap_protobuf.schema import register_schema
from pydantic import BaseModel, ValidationError

from ..core.errors import UserError
from ..core.geometry import Array
from ..core.job import TIME_PER_MOVE, Job
from ..core.state import State
from . import foxglove
from .faults import describe

log = logging.getLogger(__name__)

FORMAT = 2
RUN, STEP, DEPTH, MOTORS, END, TRUTH = "/run", "/step", "/depth", "/motors", "/end", "/truth"
_JSON_SCHEMAS = {
    RUN: "vofa.Run",
    STEP: "vofa.Step",
    DEPTH: "foxglove.RawImage",
    MOTORS: "vofa.Motors",
    END: "vofa.End",
    TRUTH: "vofa.Truth",
}
_BACKLOG = 1000
"""Messages that may wait for a slow disk: about 14 s."""
_FLUSH_INTERVAL = 1.0
_CLOSING_TIME = 10.0
_CHUNK_BYTES, _LARGEST_RECORD_BYTES = 4 << 20, 64 << 20
_STATE_FIELDS = ("rpy", "gyro", "joint_pos", "joint_vel")


class Run(BaseModel):
    """A recording's first message. Format 1 had no pilot: it holds ``goals`` in place of a ``job``."""

    format: int = 1
    model: Literal["policy.pt", "controller.pt"]
    files: dict[str, str]
    joint_names: tuple[str, ...]
    job: Job | None = None
    goals: dict[str, Any] | None = None
    time_limit: float = TIME_PER_MOVE
    pose: str
    mass: float | None = None
    firmware: str | None = None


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


def _json_schema(topic: str) -> bytes:
    """Viewers need to know only which text is binary."""
    properties = {"data": {"type": "string", "contentEncoding": "base64"}} if topic == DEPTH else {}
    return orjson.dumps({"type": "object", "properties": properties})


def _to_json(message: Any) -> bytes:
    """Strict JSON, in which a number that is not finite is ``null``."""
    return orjson.dumps(message, default=lambda value: np.asarray(value).tolist())


class Recorder:
    """Writes a new file. A disk that fails or falls behind sets ``failure``, and never blocks the caller."""

    def __init__(self, path: Path, run: Run) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("xb")
        except OSError as error:
            raise UserError(f"Cannot record to {path}: {error.strerror}. Give --record a new file name.") from None
        self.failure: str | None = None
        self._drawing = foxglove.Drawing(run.job)
        self._queue: queue.Queue[tuple[str, int, Any] | None] = queue.Queue(_BACKLOG)
        # Steady, unlike the time of day, which a robot sets when it finds a network.
        self._epoch = time.time_ns() - time.monotonic_ns()
        self.write(RUN, run.model_dump(exclude={"goals"}) | {"format": FORMAT})
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def write(self, topic: str, message: Any) -> None:
        """Queues a message, which must not change afterwards. It may hold arrays."""
        try:
            self._queue.put_nowait((topic, self._epoch + time.monotonic_ns(), message))
        except queue.Full:
            self.failure = self.failure or "the disk is too slow for the recording"

    def write_step(self, state: State, notes: Mapping[str, Any]) -> None:
        """Queues a control step. Its ``depth``, ``scene`` and ``plan`` go to topics of their own."""
        self.write(STEP, {**{name: getattr(state, name) for name in _STATE_FIELDS}, **notes})

    def close(self) -> None:
        with contextlib.suppress(queue.Full):
            self._queue.put(None, timeout=_FLUSH_INTERVAL)
        self._thread.join(_CLOSING_TIME)

    def _run(self) -> None:
        try:
            with self._file:
                self._write_all()
        except Exception as error:
            self.failure = f"the recording failed: {describe(error)}"

    def _write_all(self) -> None:
        writer = Writer(self._file, chunk_size=_CHUNK_BYTES)
        writer.start(library="vofa")
        channels = {}
        for topic, name in _JSON_SCHEMAS.items():
            schema = writer.register_schema(name, "jsonschema", _json_schema(topic))
            channels[topic] = writer.register_channel(topic, "json", schema)
        for topic, kind in foxglove.TOPICS.items():
            channels[topic] = writer.register_channel(topic, "protobuf", register_schema(writer, kind))
        flushed_at = 0
        for topic, stamp, message in iter(self._queue.get, None):
            for name, content in self._encode(topic, stamp, message):
                writer.add_message(channels[name], stamp, content, stamp)
            if stamp - flushed_at > _FLUSH_INTERVAL * 1e9:
                writer.flush()
                flushed_at = stamp
        writer.finish()

    def _encode(self, topic: str, stamp: int, message: Any) -> Iterator[tuple[str, bytes]]:
        if topic == STEP:
            if (depth := message.pop("depth", None)) is not None:
                yield DEPTH, _to_json(_image(depth, stamp))
            if "scene" in message:
                yield from self._drawing.update(
                    stamp, message["believed_pose"], message.pop("scene"), message.pop("plan")
                )
        yield topic, _to_json(message)


def _messages(file: BinaryIO, topics: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    names, count = {}, 0
    for record in StreamReader(file, validate_crcs=True, record_size_limit=_LARGEST_RECORD_BYTES).records:
        if isinstance(record, Channel):
            names[record.id] = record.topic
        elif isinstance(record, Statistics) and record.message_count != count:
            raise ValueError("messages are missing")
        elif isinstance(record, Message):
            count += 1
            if (topic := names[record.channel_id]) in topics and topic in foxglove.TOPICS:
                yield topic, foxglove.TOPICS[topic].FromString(record.data)
            elif topic in topics:
                # Not orjson, which refuses the bare NaN of format 1.
                fields = json.loads(record.data)
                if topic == DEPTH:
                    fields = np.frombuffer(base64.b64decode(fields["data"]), "<f4").reshape(fields["height"], -1)
                yield topic, fields


def _is_cut_short(file: BinaryIO) -> bool:
    """Whether reading stopped because the file did, before its writer had finished it."""
    if file.read(1):
        return False
    file.seek(max(os.fstat(file.fileno()).st_size - len(MCAP0_MAGIC), 0))
    return file.read() != MCAP0_MAGIC


def _checked_messages(path: Path, topics: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    try:
        with path.open("rb") as file:
            if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                return
            file.seek(0)
            try:
                yield from _messages(file, topics)
            except OSError:
                raise
            except Exception:  # A wrong length can raise nearly anything, MemoryError included.
                if not _is_cut_short(file):
                    raise UserError(f"{path} is damaged. Copy it from the robot again.") from None
                log.warning("%s is cut short; using what comes before that.", path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read(path: Path, topics: tuple[str, ...] = tuple(_JSON_SCHEMAS)) -> Iterator[tuple[str, Any]]:
    """Yields topics and their JSON messages in order, with depth as arrays. The first is always ``RUN``.

    Raises :class:`UserError` on reaching damage. A recording that was cut short, as by a kill, only ends early.
    """
    messages = _checked_messages(path, (RUN, *topics))
    topic, run = next(messages, (None, None))
    if topic != RUN:
        raise UserError(f"{path} is not a recording of a run. Give an .mcap file that `vofa-robot` wrote.")
    yield RUN, run
    yield from messages


@contextlib.contextmanager
def opened(path: Path, topics: tuple[str, ...]) -> Iterator[tuple[Run, Iterator[tuple[str, Any]]]]:
    """A recording's first message, and the rest. A message that lacks a field is reported as the file's fault."""
    messages = read(path, topics)
    _, run = next(messages)
    try:
        if run.get("format", 1) > FORMAT:
            raise UserError(f"{path} has format {run['format']}, and this program reads up to {FORMAT}. Update VOFA.")
        yield Run.model_validate(run), messages
    except (ValidationError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} holds a message that `vofa-robot` did not write ({type(error).__name__}).") from None


def state_of(step: Mapping[str, Any]) -> State:
    """The state that a recorded step was computed from."""
    return State(0.0, *(np.array(step[name], float) for name in _STATE_FIELDS))
