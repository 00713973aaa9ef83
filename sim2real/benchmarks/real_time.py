"""Measures the bridge in real time, through the real SDK. Run it on an idle machine.

``episodes`` gives the success rate and the loop's period, beside the same episodes run with no SDK.
``endurance`` gives the bridge's memory and the loop's period over a long job: one box, to and fro.
"""

from __future__ import annotations

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import yaml

from vofa_sim2real.bridge import recording
from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.job import MAX_MOVES
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.sim.jobs import run_job

SAMPLING_INTERVAL = 30.0


def start(bundle: Path, record: Path, *options: object) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "vofa_sim2real", "sim", bundle, "--record", record, *options]
    return subprocess.Popen([str(part) for part in command], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def report_timing(records: list[Path]) -> None:
    keys = ("period", "work", "state_age")
    rows = [
        [step[key] for key in keys]
        for record in records
        for topic, step in recording.read(record, (recording.STEP,))
        if topic == recording.STEP and step["phase"] == "run" and "period" in step
    ]
    print(f"{len(rows)} control steps with the pilot running, in ms:")
    for key, values in zip(keys, 1000 * np.transpose(rows), strict=True):
        print(f"  {key:<10} mean {values.mean():.2f}  p99 {np.percentile(values, 99):.2f}  worst {values.max():.2f}")


def episodes(args: argparse.Namespace, folder: Path) -> None:
    bundle = load_bundle(args.bundle)
    sensors = {"pose": "own" if args.pose == "learned" else "tracked"}
    scenario = Scenario.model_validate({"camera": bundle.manifest.camera, "sensors": sensors, "clutter": {}})
    records = [folder / f"{index}.mcap" for index in range(args.count)]
    through_sdk: Counter[str] = Counter()
    direct: Counter[str] = Counter()
    clean_exits = 0
    for index, record in enumerate(records):
        options = ("--seed", args.seed, "--episode", index, "--pose", args.pose)
        code = start(args.bundle, record, *options).wait()
        last = dict(recording.read(record, (recording.TRUTH, recording.END)))
        result = last.get(recording.TRUTH, {}).get("result", "not started")
        rng = episode_rng(args.seed, scenario.name, index)
        outcome = run_job(bundle, draw(scenario, rng, bundle.manifest.robot), rng)
        through_sdk[result] += 1
        direct[outcome.result] += 1
        clean_exits += code == 0
        print(f"{index}: {result}, exit {code}, {last.get(recording.END)}; with no SDK: {outcome.result}", flush=True)
    print(f"Through the SDK: {dict(through_sdk)}; exit 0 in {clean_exits} of {args.count}")
    print(f"With no SDK:     {dict(direct)}")
    report_timing(records)


def endurance(args: argparse.Namespace, folder: Path) -> None:
    record, room, job = folder / "endurance.mcap", folder / "room.yaml", folder / "job.yaml"
    room.write_text("box: {position: [2, 0]}\nclutter: {clearance: 2.5}")
    moves = [
        {"box": {"again": index > 0}, "to": {"position": [2 if index % 2 else 4, 0]}, "tolerance": {"position": 0.3}}
        for index in range(args.moves)
    ]
    job.write_text(yaml.safe_dump({"moves": moves}))
    process = start(args.bundle, record, "--seed", args.seed, "--pose", args.pose, "--scenario", room, "--job", job)
    began, bridge = time.monotonic(), psutil.Process(process.pid)
    print("Resident MB of the bridge, then of its child processes in the order in which they started:")
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
            sizes = [each.memory_info().rss / 1e6 for each in (bridge, *bridge.children())]
            print(f"{time.monotonic() - began:5.0f} s", *(f"{size:7.1f}" for size in sizes), flush=True)
            process.wait(SAMPLING_INTERVAL)
    print(f"Ended with {dict(recording.read(record, (recording.END,))).get(recording.END)}")
    print(f"The recording is {record.stat().st_size / 1e6:.1f} MB")
    report_timing([record])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("episodes", "endurance"))
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=30, help="episodes")
    parser.add_argument("--pose", choices=("mocap", "learned"), default="learned")
    parser.add_argument("--moves", type=int, default=MAX_MOVES, help="of the endurance run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"episodes": episodes, "endurance": endurance}[args.measure](args, Path(folder))


if __name__ == "__main__":
    main()
