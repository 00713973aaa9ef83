"""Training in a process for each core."""

import os
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from vofa_tasks.cli import train
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.machine import available_cores
from vofa_tasks.workflows import ranks


@pytest.mark.parametrize(
    ("cores", "num_envs", "steps", "gigabytes", "count"),
    [
        (2, 512, 10**7, 64, 2),
        (1, 512, 10**7, 64, 1),
        (64, 512, 10**7, 64, 16),
        (16, 512, 10**7, 9, 4),
        (16, 512, 10**7, 1, 1),
        (16, 16, 10**7, 64, 1),
        (16, 512, 10**4, 64, 1),
    ],
)
def test_there_is_a_rank_for_each_core_where_it_pays(monkeypatch, cores, num_envs, steps, gigabytes, count):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=gigabytes * 2**30))
    assert ranks.choose_count(cores, num_envs, steps) == count


@pytest.mark.skipif(available_cores() < 2, reason="one core has one rank")
def test_ctrl_c_stops_every_rank_and_one_core_resumes_with_the_same_settings(root, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    task = ["--task", "VOFA-FALCON-v0"]
    settings = ["--num_envs", "64", "--seed", "7", "presets=no_force", "agent.num_steps_per_env=12"]
    command = [sys.executable, root / "scripts/rsl_rl/train.py", *task, *settings]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            output = ""
            while "controller 1/" not in output:
                output += next(process.stdout)
            others = [p for p in psutil.Process(process.pid).children() if "spawn_main" in " ".join(p.cmdline())]
            os.killpg(process.pid, signal.SIGINT)
            output += process.communicate(timeout=120)[0]
        finally:
            process.kill()
    assert process.returncode == 130 and "Traceback" not in output and "Resume:" in output
    assert "Training in 2 processes" in output and len(others) == 1 and not others[0].is_running()
    (path,) = re.findall(r"^Checkpoint: (.*)$", output, re.MULTILINE)
    stopped = checkpoints.load(path)
    iteration = stopped["training"]["iteration"]
    assert stopped["record"]["steps"] == iteration * 12 * 64

    monkeypatch.setattr("vofa_tasks.workflows.training.available_cores", lambda: 1)
    assert train.main([*task, "--checkpoint", "latest", "--max_iterations", "1"]) == 0
    output = capsys.readouterr().out
    assert f"Resuming {path}, at iteration {iteration}" in output and "processes" not in output
    record = checkpoints.load(re.search(r"^Checkpoint: (.*)$", output, re.MULTILINE)[1])["record"]
    assert (record["recipe"], record["seed"], record["steps"]) == ("no_force", 7, (iteration + 1) * 12 * 64)
    assert record["settings"] == stopped["record"]["settings"]


FAILING = """
import functools, multiprocessing, os, torch
from vofa_sim2real.core.errors import UserError
from vofa_tasks.workflows import ranks

def work(fault, rank):
    if (rank.index, fault) == (1, "early"):
        raise UserError("no such task")
    with rank.joined():
        if (rank.index, fault) in ((1, "late"), (0, "first")):
            raise ValueError(f"rank {rank.index} broke")
        if (rank.index, fault) == (1, "killed"):
            os._exit(9)
        torch.distributed.all_reduce(torch.ones(1))

if __name__ == "__main__":
    for fault in ("early", "late", "killed", "first"):
        try:
            with ranks.started(2, functools.partial(work, fault)) as first:
                work(fault, first)
        except (UserError, ValueError) as error:
            print(type(error).__name__, str(error).splitlines()[-1], multiprocessing.active_children())
"""


def test_a_failure_in_any_rank_ends_them_all_and_is_reported(python, tmp_path):
    (tmp_path / "failing.py").write_text(FAILING)
    assert python("failing.py").splitlines() == [
        "UserError no such task []",
        "UserError ValueError: rank 1 broke []",
        "UserError It was killed, perhaps for lack of memory. []",
        "ValueError rank 0 broke []",
    ]
