import logging
import time

import numpy as np
import pytest

pytest.importorskip("mcap")

from mcap.reader import make_reader

from vofa_sim2real import cli
from vofa_sim2real.bridge import recording
from vofa_sim2real.core.state import State

STATE = State(0.0, np.zeros(3), np.zeros(3), np.zeros(23), np.zeros(23))


def record(path, goal=(3, 0), mass=None, arrived=True, phase="run", steps=1):
    recorder = recording.Recorder(path)
    recorder.write(recording.RUN, {"model": "policy.pt", "mass": mass})
    for step in range(steps):
        recorder.write_step(STATE, {"phase": phase, "goal": goal, "depth": np.full((2, 3), step, np.float32)})
    if arrived is not None:
        recorder.write(recording.END, {"arrived": arrived})
    recorder.close()
    return path


def test_a_recording_is_standard_indexed_mcap(tmp_path):
    with record(tmp_path / "a.mcap", steps=3).open("rb") as file:
        reader = make_reader(file)
        assert reader.get_summary().statistics.message_count == 8
        assert {schema.name for schema, _, _ in reader.iter_messages(["/depth"])} == {"foxglove.RawImage"}


def test_a_recording_cut_anywhere_gives_its_beginning_or_a_clear_error(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(recording, "_FLUSH_INTERVAL", 0.0)
    caplog.set_level(logging.ERROR, recording.__name__)
    whole = record(tmp_path / "a.mcap", steps=4).read_bytes()
    counts = []
    for size in range(0, len(whole), 37):
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        try:
            counts.append(len(list(recording.read(tmp_path / "cut.mcap"))))
        except cli.UserError:
            counts.append(0)
    assert counts == sorted(counts) and set(counts) == set(range(11))


def test_a_full_disk_is_reported_and_blocks_nobody(tmp_path, monkeypatch):
    monkeypatch.setattr(type(tmp_path), "open", lambda *_: open("/dev/full", "wb"))  # noqa: PTH123, SIM115
    recorder = recording.Recorder(tmp_path / "a.mcap")
    recorder.write(recording.RUN, {})
    deadline = time.monotonic() + 10
    while recorder.failure is None and time.monotonic() < deadline:
        time.sleep(0.01)
    for _ in range(2000):
        recorder.write(recording.STEP, {})
    assert "No space left" in recorder.failure


def test_trials_counts_every_started_push_once(tmp_path, capsys):
    record(tmp_path / "1.mcap", (3, 0), 5)
    record(tmp_path / "2.mcap", (4, 1), 17, arrived=False)
    record(tmp_path / "3.mcap", (0, -3), 5)
    record(tmp_path / "killed.mcap", (-3, 0), None, arrived=None)
    record(tmp_path / "rehearsal.mcap", phase="dry_run")
    assert cli.main(["trials", str(tmp_path), str(tmp_path / "1.mcap")]) == 0
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:]] == [
        "all 4 2 50%",
        "front 2 1 50%",
        "lateral 1 1 100%",
        "rear 1 0 0%",
        "5 kg 2 2 100%",
        "17 kg 1 0 0%",
        "mass unknown 1 0 0%",
        "Left out, as no push was started: 1.",
    ]


def test_the_wrong_file_gets_a_clear_error(bundle, tmp_path, capsys):
    assert cli.main(["replay", str(bundle), str(bundle / "policy.pt")]) == 2
    assert cli.main(["replay", str(bundle), str(tmp_path / "none.mcap")]) == 2
    assert cli.main(["trials", str(bundle)]) == 2
    errors = capsys.readouterr().err.splitlines()
    for line, cause in zip(errors, ("is not a recording", "No such file", "No recording there"), strict=True):
        assert cause in line
