import json
import logging
import shutil
import time

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from vofa_sim2real import cli
from vofa_sim2real.bridge import recording
from vofa_sim2real.core import t1
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.job import job_from_goals
from vofa_sim2real.core.state import State

STATE = State(0.0, np.zeros(3), np.zeros(3), np.zeros(23), np.zeros(23))


def header(goal=(3, 0), mass=None):
    job = job_from_goals([goal])
    return recording.Run(model="policy.pt", files={}, joint_names=t1.JOINT_NAMES, job=job, pose="learned", mass=mass)


def record(path, goal=(3, 0), mass=None, arrived=True, steps=1, truth=None, **notes):
    recorder = recording.Recorder(path, header(goal, mass))
    for step in range(steps):
        depth = np.full((2, 3), step, np.float32)
        recorder.write_step(STATE, {"phase": "run", "call": "pilot", "depth": depth, **notes})
    if arrived is not None:
        recorder.write(recording.END, {"arrived": arrived})
    if truth is not None:
        recorder.write(recording.TRUTH, {"result": truth})
    recorder.close()
    return path


def write_messages(path, messages):
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        for topic, message in messages:
            writer.add_message(writer.register_channel(topic, "json", 0), 0, json.dumps(message).encode(), 0)
        writer.finish()


def table(capsys, *paths):
    assert cli.main(["trials", *map(str, paths)]) == 0
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:]]


@pytest.fixture
def format_1(root):
    return root / "tests/fixtures/format_1"


def test_a_recording_is_standard_indexed_mcap(tmp_path):
    with record(tmp_path / "a.mcap", steps=3).open("rb") as file:
        reader = make_reader(file)
        assert reader.get_summary().statistics.message_count == 8
        assert {schema.name for schema, _, _ in reader.iter_messages(["/depth"])} == {"foxglove.RawImage"}


def test_a_recording_is_never_written_over_another_file(tmp_path):
    (tmp_path / "a.mcap").write_text("yesterday")
    with pytest.raises(UserError, match="File exists"):
        record(tmp_path / "a.mcap")
    assert (tmp_path / "a.mcap").read_text() == "yesterday"


def count_messages(path, content):
    path.write_bytes(content)
    try:
        return len(list(recording.read(path)))
    except UserError:
        return 0


def test_a_recording_cut_anywhere_gives_its_beginning(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(recording, "_FLUSH_INTERVAL", 0.0)
    caplog.set_level(logging.ERROR, recording.__name__)
    whole = record(tmp_path / "a.mcap", steps=4).read_bytes()
    counts = [count_messages(tmp_path / "cut.mcap", whole[:size]) for size in range(0, len(whole), 97)]
    assert counts == sorted(counts) and set(counts) == {0, 1, 3, 5, 7, 9, 10}


def test_a_flipped_bit_never_passes_for_a_shorter_run(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_FLUSH_INTERVAL", 0.0)
    whole = record(tmp_path / "a.mcap", steps=4).read_bytes()
    with (tmp_path / "a.mcap").open("rb") as file:
        starts = [chunk.chunk_start_offset for chunk in make_reader(file).get_summary().chunk_indexes]
    for index in (start + offset for start in starts[:2] for offset in range(70)):
        damaged = whole[:index] + bytes([whole[index] ^ 0x40]) + whole[index + 1 :]
        assert count_messages(tmp_path / "damaged.mcap", damaged) in (0, 10), index


def test_a_full_disk_is_reported_and_never_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(type(tmp_path), "open", lambda *_: open("/dev/full", "wb"))  # noqa: PTH123, SIM115
    recorder = recording.Recorder(tmp_path / "a.mcap", header())
    deadline = time.monotonic() + 10
    while recorder.failure is None and time.monotonic() < deadline:
        time.sleep(0.01)
    for _ in range(2000):
        recorder.write(recording.STEP, {})
    assert "No space left" in recorder.failure


def test_trials_counts_every_started_push_once_and_only_confirmed_arrivals(tmp_path, capsys):
    record(tmp_path / "1.mcap", (3, 0), 5)
    record(tmp_path / "2.mcap", (4, 1), 17, arrived=False, cause="unconfirmed")
    record(tmp_path / "facing_left.mcap", (3, 0), 5, pose=(0, 0, 1.57))
    record(tmp_path / "killed.mcap", (-3, 0), None, arrived=None)
    record(tmp_path / "false_report.mcap", (-3, 0), None, truth="other")
    record(tmp_path / "rightly_refused.mcap", (-3, 0), None, arrived=False, truth="success")
    record(tmp_path / "rehearsal.mcap", phase="dry_run")
    assert table(capsys, tmp_path, tmp_path / "1.mcap") == [
        "all 6 2 33%",
        "front 2 1 50%",
        "lateral 1 1 100%",
        "rear 3 0 0%",
        "5 kg 2 2 100%",
        "17 kg 1 0 0%",
        "mass unknown 3 0 0%",
        "Counted as failures, as arrival was not confirmed: 1.",
        "Simulated: 2 of 6, checked against the true position of the box.",
        "Left out, as no push was started: 1.",
    ]


def test_trials_names_the_files_that_it_cannot_read_and_counts_the_rest(tmp_path, capsys, format_1):
    damaged = bytearray(shutil.copy(format_1 / "recording.mcap", tmp_path / "good.mcap").read_bytes())
    damaged[80] ^= 0x40
    (tmp_path / "damaged.mcap").write_bytes(damaged)
    (tmp_path / "empty.mcap").touch()
    write_messages(tmp_path / "foreign.mcap", [("/run", {"speed": 3})])
    write_messages(tmp_path / "newer.mcap", [("/run", {"format": 3})])
    lines = table(capsys, tmp_path)
    assert lines[0] == "all 1 0 0%"
    causes = ("damaged.mcap is damaged", "empty.mcap is not a recording", "foreign.mcap holds", "newer.mcap has format")
    assert all(cause in line for cause, line in zip(causes, lines[-4:], strict=True))


def test_a_format_1_recording_opens_whole_and_replays(format_1, capsys):
    with (format_1 / "recording.mcap").open("rb") as file:
        count = make_reader(file).get_summary().statistics.message_count
    assert len(list(recording.read(format_1 / "recording.mcap"))) == count
    assert cli.main(["replay", str(format_1 / "bundle"), str(format_1 / "recording.mcap")]) == 0
    assert "the same as the one recorded" in capsys.readouterr().out


@pytest.mark.parametrize(("arrival", "row"), [("estimate", "all 1 0 0%"), ("tracked", "all 1 1 100%")])
def test_a_format_1_arrival_counts_only_if_it_was_confirmed(tmp_path, capsys, format_1, arrival, row):
    (_, run), *steps = recording.read(format_1 / "recording.mcap", (recording.STEP,))
    run["goals"]["arrival"] = arrival
    steps[-1][1]["targets"] = [float("nan")] * 23
    write_messages(tmp_path / "a.mcap", [(recording.RUN, run), *steps, (recording.END, {"arrived": True})])
    assert table(capsys, tmp_path)[0] == row


def test_the_wrong_file_gets_a_clear_error(bundle, tmp_path, capsys):
    assert cli.main(["replay", str(bundle), str(bundle / "policy.pt")]) == 2
    assert cli.main(["replay", str(bundle), str(tmp_path / "none.mcap")]) == 2
    assert cli.main(["trials", str(bundle)]) == 2
    assert cli.main(["trials", str(tmp_path / "none")]) == 2
    causes = ("is not a recording", "No such file", "No recording there", "does not exist")
    assert all(cause in line for cause, line in zip(causes, capsys.readouterr().err.splitlines(), strict=True))
