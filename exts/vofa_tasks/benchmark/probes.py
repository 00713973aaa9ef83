"""Single measurements. Each runs in a new process, so that its start-up time and peak memory are its own."""

from __future__ import annotations

import contextlib
import io
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from vofa_tasks.learning.stages import STAGES

Figures = dict[str, float]
_BARE_PERIOD = 3
"""The bare engine repeats the work of one step in this many."""


def _seconds(action: Callable[[], Any], repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        action()
    return (time.perf_counter() - start) / repeats


def _training_cfgs(stage: str, count: int, seed: int, physics: str = "mujoco_cpu") -> tuple[Any, Any]:
    from vofa_tasks.common.launch import resolve
    from vofa_tasks.learning import checkpoint as checkpoints

    env_cfg, agent_cfg = resolve(STAGES[stage].task, [f"physics={physics}"])
    env_cfg.scene.num_envs, env_cfg.seed, agent_cfg.seed = count, seed, seed
    env_cfg.adopt(checkpoints.load(stage))
    return env_cfg, agent_cfg


def environment(stage: str, count: int, physics: str, device: str, spans: dict[str, range], seed: int) -> Figures:
    """``env.step`` alone, as training configures it and driven by the shipped policy, over each span of steps."""
    import torch

    from vofa_tasks.evaluation.policies import load_policy
    from vofa_tasks.learning.machine import launcher_args

    cfg, agent_cfg = _training_cfgs(stage, count, seed, physics)
    figures, spent, bare = {}, [], []
    with load_policy(stage).running(cfg, None, launcher_args(device), quiet=True) as (env, act):
        env.decision_period = getattr(agent_cfg.algorithm, "hold", 1)
        obs, _ = env.reset()
        for step in range(max(span.stop for span in spans.values())):
            action = act(obs)
            start = time.perf_counter()
            obs, *_ = env.step(action)
            if device != "cpu":
                torch.cuda.synchronize()
            spent.append(time.perf_counter() - start)
            if step == 0:
                figures["first_step"] = time.time() - psutil.Process().create_time()
            if physics == "mujoco_cpu":
                repeated = step % _BARE_PERIOD == 0
                bare.append(sum(map(_seconds, env.sim.physics_manager._solver.last_rollouts)) if repeated else np.nan)
    for name, span in spans.items():
        mean = float(np.mean(spent[span.start : span.stop]))
        figures[name] = count / mean
        if bare:
            figures[f"{name}_share"] = float(np.nanmean(bare[span.start : span.stop])) / mean
    return figures


def learner(stage: str, count: int, seed: int) -> Figures:
    """One iteration of training, after two of warm-up."""
    from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

    from vofa_tasks.common.launch import open_env
    from vofa_tasks.learning import checkpoint as checkpoints
    from vofa_tasks.learning.runner import Runner

    env_cfg, agent_cfg = _training_cfgs(stage, count, seed)
    reports: list[dict[str, Any]] = []
    with open_env(STAGES[stage].task, env_cfg, quiet=True) as env, tempfile.TemporaryDirectory() as folder:
        agent_cfg.device = env.device
        runner = Runner(RslRlVecEnvWrapper(env), agent_cfg.to_dict(), Path(folder))
        runner.resume(checkpoints.load(stage))
        runner.logger.log = lambda **report: reports.append(report)
        runner.train(3)
    collect, update = reports[-1]["collect_time"], reports[-1]["learn_time"]
    return {"collect": collect, "update": update, "rate": count * agent_cfg.num_steps_per_env / (collect + update)}


def camera(count: int, seed: int) -> Figures:
    """One 32×32 frame for every environment, by our camera and by Isaac Lab's."""
    from vofa_tasks.evaluation.policies import load_policy
    from vofa_tasks.student.camera import stock_camera_cfg

    cfg, _ = _training_cfgs("student", count, seed)
    cfg.scene.camera = stock_camera_cfg(32)
    with load_policy("student").running(cfg, quiet=True) as (env, act):
        obs, _ = env.reset()
        ours, stock, camera = [], [], env.scene["head_camera"]
        for _ in range(12):
            obs, *_ = env.step(act(obs))
            ours.append(_seconds(lambda: camera.render(camera.poses())))
            stock.append(_seconds(lambda: env.scene["camera"].data))
        return {"ours": float(np.median(ours)), "stock": float(np.median(stock))}


def evaluation(episodes: int, seed: int) -> Figures:
    from vofa_tasks.evaluation.evaluate import evaluate

    return {
        "seconds": _seconds(lambda: evaluate("student", "directions", episodes, seed, overrides=["physics=mujoco_cpu"]))
    }


def exported(rows: int, columns: int, seed: int) -> Figures:
    """The shipped bundle's policy as a robot runs it, with a new depth frame on every tenth call."""
    from vofa_sim2real.core.bundle import load_bundle
    from vofa_tasks.learning import checkpoint as checkpoints
    from vofa_tasks.learning.bundling import write_student

    with tempfile.TemporaryDirectory() as folder:
        pose = np.array(write_student(folder, checkpoints.load("student")).default_pose)
        policy = load_bundle(folder).policy
    rng, gravity, goal, times = np.random.default_rng(seed), np.array([0.0, 0.0, -1.0]), np.ones(2), []
    frame = 4 * rng.random((rows, columns), np.float32)
    for step in range(3100):
        inputs = (
            rng.normal(0.0, 0.1, 3),
            gravity,
            pose,
            rng.normal(size=len(pose)),
            goal,
            None if step % 10 else frame,
        )
        start = time.perf_counter()
        policy(*inputs)
        times.append(time.perf_counter() - start)
    return {"median": float(np.median(times[100:])), "p99": float(np.percentile(times[100:], 99))}


def measure(probe: str, arguments: dict[str, Any]) -> Figures:
    """Run a probe, and add its peak memory in GB."""
    with contextlib.redirect_stdout(io.StringIO()):
        figures = globals()[probe](**arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {**figures, "memory": peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)}
