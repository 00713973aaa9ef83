"""Isaac Sim's runtime, Kit, needs an RTX card. These stand-ins behave as it does where that can hurt a command."""

import json
from pathlib import Path

import pytest
from PIL import Image

from vofa_tasks import cli
from vofa_tasks.cli import play, train
from vofa_tasks.physics import presets

LAUNCHES = """
import sys, types
import isaaclab_physx.app
from vofa_tasks import cli
from vofa_tasks.cli import play, train

class Launched(BaseException):
    pass

def launch(_):
    raise Launched

isaaclab_physx.app.KitLauncher = launch
import importlib.machinery
sys.modules["isaacsim"] = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("isaacsim", None))
tasks = ("VOFA-FALCON-v0", "VOFA-Teacher-v0", "VOFA-Student-v0")
for main, command in [
    *((train.main, f"--task {task} physics=isaacsim_physx") for task in tasks),
    (train.main, "--task VOFA-FALCON-v0 physics=isaacsim_physx presets=paper"),
    *((play.main, f"--task {task} --viz kit --video") for task in tasks),
    (cli.main, "evaluate --report report.html physics=isaacsim_physx"),
    (cli.main, "evaluate --policy controller physics=isaacsim_physx"),
    (cli.main, "demo physics=isaacsim_physx"),
    (cli.main, "pipeline --out run physics=isaacsim_physx"),
]:
    try:
        main(command.split())
        sys.exit(f"{command} did not start Kit")
    except Launched:
        assert "pxr" not in sys.modules, command
from vofa_tasks.doctor import checks
assert "pxr" not in sys.modules
"""


def test_no_command_loads_usd_before_kit_has_started(python):
    python("-c", LAUNCHES)


class ProcessEnded(BaseException):
    pass


@pytest.fixture
def under_kit(tmp_path, monkeypatch):
    """Runs a command with a launcher that ends the process on closing, and returns the process's status."""
    running = []

    class Kit(presets.CpuLauncher):
        def __init__(self, args):
            super().__init__(args)
            self.owner = not running
            running.append(self)

        def close(self, exit_code=0):
            if self.owner:
                raise ProcessEnded(exit_code)

    def run(main, command):
        with pytest.raises(ProcessEnded) as ended:
            main(command.split())
        return ended.value.args[0]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(presets, "CpuLauncher", Kit)
    monkeypatch.setattr("vofa_tasks.common.launch.has_kit", lambda: bool(running), raising=False)
    return run


def test_kit_closes_only_after_every_cell_has_run_and_the_results_are_written(under_kit, cut_short, monkeypatch):
    cut_short(monkeypatch, 0.1)
    assert under_kit(cli.main, "evaluate --policy teacher --episodes 1 --cell front --cell rear --json out.json") == 0
    assert [cell["name"] for cell in json.loads(Path("out.json").read_text())["cells"]] == ["front", "rear"]


def test_kit_closes_only_after_the_video_is_written(under_kit):
    assert under_kit(play.main, "--task VOFA-FALCON-v0 --video walk.gif --steps 30") == 0
    assert [path.name for path in Path().iterdir()] == ["walk.gif"]
    with Image.open("walk.gif") as video:
        assert video.n_frames >= 5


def test_a_mistake_that_shows_under_kit_has_its_message_and_status(under_kit, capsys):
    assert under_kit(train.main, "--task VOFA-FALCON-v0 env.sim.dt=0.003") == 2
    error = capsys.readouterr().err
    assert "does not divide" in error and "Traceback" not in error
