"""The shipped models as a user calls them, on both runtimes."""

import math

import numpy as np
import pytest
import torch

from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.geometry import rotation_from_rpy

GOAL = (3.0, 1.0)
FRAME = np.full((36, 64), 2.0, np.float32)


@pytest.fixture(scope="module")
def runtimes(shipped_bundle):
    return {runtime: load_bundle(shipped_bundle, runtime) for runtime in ("onnx", "jit")}


@pytest.fixture(params=["onnx", "jit"])
def bundle(request, runtimes):
    runtimes[request.param].policy.reset()
    return runtimes[request.param]


def at_rest(bundle):
    return np.zeros(3), np.array([0.0, 0.0, -1.0]), np.array(bundle.manifest.default_pose), np.zeros(23)


def stream(manifest, rng):
    """Yields a method, the readings and a frame or None, for 20 s that go through every change of method."""
    plan = "hold 20, forward 215, hold 130, walk 95, forward 63, reset 1, forward 147, walk 7, hold 75, forward 250"
    for method, count in map(str.split, plan.split(", ")):
        for step in range(int(count)):
            gravity = -rotation_from_rpy(rng.normal(0.0, 0.03, 3))[2]
            body = rng.normal(0.0, 0.1, 3), gravity, rng.normal(manifest.default_pose, 0.03), rng.normal(0.0, 0.2, 23)
            frame = None
            # Frames come at odd times and sizes, with holes, and not at all for a second.
            if rng.random() < 0.2 and not 90 <= step < 140:
                frame = np.full(rng.integers(20, 130, 2), 3.5, np.float32)
                frame[len(frame) // 3 :] = rng.uniform(0.5, 1.5)
                holes = rng.random(frame.shape) < 0.05
                frame[holes] = rng.choice([math.nan, math.inf, -math.inf, 0.0], holes.sum())
            yield method, body, frame


def outputs_over_stream(bundle):
    models, outputs = (bundle.policy, bundle.controller, bundle.odometry), []
    policy, controller, odometry = models
    command = (0.3, -0.1, 0.4), bundle.manifest.push_pose
    for method, body, frame in [("reset", (), None), *stream(bundle.manifest, np.random.default_rng(0))]:
        if method == "reset":
            for model in models:
                model.reset()
            continue
        arguments = {"forward": (GOAL, frame), "walk": command, "hold": ()}[method]
        walking = controller.hold(*body) if method == "hold" else controller(*body, *command)
        outputs.append([*getattr(policy, method)(*body, *arguments), *policy.box(), *walking, *odometry(*body)])
    return np.array(outputs)


def test_onnx_and_torchscript_agree_over_a_long_stream(runtimes):
    onnx, jit = map(outputs_over_stream, runtimes.values())
    assert len(onnx) > 1000 and np.ptp(onnx, axis=0).min() > 0.01
    np.testing.assert_allclose(onnx, jit, atol=1e-4)


def test_depth_of_any_float_type_or_layout_gives_the_same_targets(bundle):
    targets, ramp = [], FRAME + np.arange(64, dtype=np.float32) / 64
    for frame in (ramp, ramp.astype(np.float64), ramp.astype(np.float16), np.asfortranarray(ramp), ramp.tolist()):
        bundle.policy.reset()
        targets.append(bundle.policy(*at_rest(bundle), GOAL, frame))
    assert np.ptp(targets, axis=0).max() == 0.0


BAD_CALLS = [
    (5, (FRAME * 1000).astype(np.uint16), "depth must be float32 metres"),
    (5, FRAME[None], "depth must have shape"),
    (5, FRAME[:0], "depth must have shape"),
    (4, np.array([math.nan, 0.0]), "goal must be finite"),
    (4, np.array([1e30, 0.0]), "goal must be finite"),
    (0, np.array([0.0, math.inf, 0.0]), "gyro must be finite"),
    (2, np.zeros(29), r"joint_pos must have shape \(23,\)"),
]


def check_refusal(policy, good, position, value, refusal):
    """The call is refused, and later calls go as if it had never been made."""
    runs = []
    for interrupted in (False, True):
        policy.reset()
        policy(*good)
        if interrupted:
            with refusal as error:
                policy(*good[:position], value, *good[position + 1 :])
        runs.append([np.array(policy(*good).tolist()) for _ in range(10)] + [np.array(policy.hold(*good[:4]).tolist())])
    np.testing.assert_array_equal(*runs)
    assert np.isfinite(runs).all()
    return str(error.value)


@pytest.mark.parametrize(("position", "value", "message"), BAD_CALLS)
def test_a_bad_call_gets_one_line_and_leaves_the_state_alone(bundle, position, value, message):
    good = [*at_rest(bundle), GOAL, FRAME]
    assert "\n" not in check_refusal(bundle.policy, good, position, value, pytest.raises(ValueError, match=message))


@pytest.mark.parametrize(("position", "value", "message"), BAD_CALLS)
def test_the_torchscript_file_refuses_bad_calls_by_itself(runtimes, position, value, message):
    bundle = runtimes["jit"]
    good = [torch.tensor(argument, dtype=torch.float64) for argument in (*at_rest(bundle), GOAL, FRAME)]
    with torch.jit.optimized_execution(False):
        refusal = pytest.raises(torch.jit.Error, match=message)
        check_refusal(bundle.policy.runtime.module, good, position, torch.tensor(value), refusal)


def test_the_manuals_examples_run_without_pytorch(shipped_bundle, root, tmp_path, python):
    (tmp_path / "bundle").symlink_to(shipped_bundle)
    page = (root / "docs/bundles.md").read_text(encoding="utf-8")
    examples = [block.partition("```")[0] for block in page.split("```python\n")[1:]]
    script = "\n".join(["import sys; sys.modules['torch'] = None", *examples])
    ours, plain = python("-c", script).split()
    assert float(ours) == pytest.approx(float(plain), abs=1e-6)
