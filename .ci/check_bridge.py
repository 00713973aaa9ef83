"""Checks an installation that holds nothing but sim2real and its dependencies. The argument is a bundle."""

import importlib
import importlib.metadata
import importlib.util
import pkgutil
import subprocess
import sys
from pathlib import Path

import vofa_sim2real
from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.sim.direct import run_episode

EPISODES, LEAST_SUCCESSES = 3, 2
"""Another release of MuJoCo rounds differently, so the episodes are not those that the tests see."""

assert importlib.util.find_spec("torch") is None, "the bridge must not need PyTorch"
has_dds = importlib.util.find_spec("cyclonedds") is not None
for module in pkgutil.walk_packages(vofa_sim2real.__path__, "vofa_sim2real."):
    try:
        importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        if has_dds or error.name != "cyclonedds":
            raise

if not has_dds:
    command = [Path(sys.executable).with_name("vofa-robot"), "sim", sys.argv[1]]
    refusal = subprocess.run(command, capture_output=True, text=True)
    assert (refusal.returncode, refusal.stderr.count("\n")) == (2, 1) and "3.13" in refusal.stderr, refusal

bundle = load_bundle(sys.argv[1])
scenario = Scenario.model_validate({"box": {"position": [2, 0], "yaw": 0, "mass": 4}, "goals": [[3.5, 0]]})
rngs = [episode_rng(0, "ahead", index) for index in range(EPISODES)]
causes = [run_episode(bundle, draw(scenario, rng, bundle.manifest.robot), rng).cause for rng in rngs]
versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("numpy", "onnxruntime", "mujoco"))
print(f"Python {sys.version.split()[0]}, {versions}: {', '.join(causes)}")
assert causes.count("arrived") >= LEAST_SUCCESSES
