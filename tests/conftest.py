import contextlib
import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

# The tests build CPU tensors and expect mujoco_cpu. This comes before torch loads, and covers child processes too.
if not os.environ.get("VOFA_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
gc.set_threshold(200_000)  # as the commands do, for speed


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture
def make_env():
    """Opens a task's environment. ``still`` removes noise and randomisation; ``endless`` every termination.

    With ``shipped``, it is set up for the shipped policy.
    """
    import torch

    from vofa_tasks.common.launch import open_env, resolve
    from vofa_tasks.learning import checkpoint as checkpoints
    from vofa_tasks.learning.stages import STAGES

    @contextlib.contextmanager
    def make(stage, count, *overrides, still=False, endless=True, change=None, shipped=False, **kwargs):
        cfg, _ = resolve(STAGES[stage].task, overrides)
        cfg.scene.num_envs, cfg.seed = count, 0
        if shipped:
            cfg.adopt(checkpoints.load(stage))
        if still:
            for name in vars(cfg.sensor_noise):
                setattr(cfg.sensor_noise, name, 0.0)
            for name, event in vars(cfg.events).items():
                if event is not None and event.mode == "startup":
                    setattr(cfg.events, name, None)
        if endless:
            cfg.terminations, cfg.curriculum = {}, None
        if change:
            change(cfg)
        with open_env(STAGES[stage].task, cfg, quiet=True, **kwargs) as env, torch.inference_mode():
            env.reset()
            yield env

    return make


@pytest.fixture(scope="session")
def episodes():
    """Draws episodes from scenario keys, for the shipped robot. With ``still``, its hardware has no faults."""
    from vofa_sim2real.core.episode import draw, episode_rng
    from vofa_sim2real.core.scenario import Scenario
    from vofa_tasks.learning import checkpoint as checkpoints
    from vofa_tasks.learning import networks

    robot = networks.robot(checkpoints.load("controller"))
    faultless = {
        "motors": {"friction": 0, "strength": 1},
        "floor": {"grip": 1},
        "sensors": {"encoder_offset": 0, "imu_tilt": 0, "command_delay": 0.01, "stereo_faults": 0},
    }

    def drawn(count=1, still=False, **keys):
        scenario = Scenario(**(faultless if still else {}) | keys)
        return [draw(scenario, episode_rng(0, "test", i), robot) for i in range(count)]

    return drawn


@pytest.fixture(scope="session")
def cut_short():
    """Makes the pushes in Isaac Lab time out after so many seconds, for as long as ``patch`` lasts."""

    def cut(patch, seconds):
        late = property(lambda goal: goal.age >= round(seconds * 50))
        patch.setattr("vofa_tasks.push.mdp.commands.GoalCommand.late", late)

    return cut


@pytest.fixture(scope="session")
def shipped_bundle(tmp_path_factory):
    from vofa_tasks.workflows.export import export_bundle

    folder = tmp_path_factory.mktemp("shipped") / "bundle"
    export_bundle(folder)
    return folder


@pytest.fixture
def python(tmp_path):
    """Runs Python in a new process in a scratch folder, and returns what it printed."""

    def run(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
