"""What would stall a GPU or fail on one can be found on a CPU, by watching what our own code asks of torch."""

import linecache
import os
import sys

import pytest
import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from vofa_tasks.common.launch import open_env
from vofa_tasks.common.robot import constant, rotate, rotation
from vofa_tasks.evaluation import walking
from vofa_tasks.evaluation.policies import load_policy
from vofa_tasks.evaluation.pushing import run_batch
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.runner import Runner
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.workflows.settings import NUM_ENVS, Settings
from vofa_tasks.workflows.training import Run

READS_BACK = {"item", "tolist", "numpy", "cpu", "__bool__", "__int__", "__float__", "__index__", "nonzero", "unique"}
COPIES_IN = {"tensor", "new_tensor"}


def index_needs_the_host(index):
    parts = index if isinstance(index, tuple) else (index,)
    return any(isinstance(part, list) or getattr(part, "dtype", None) == torch.bool for part in parts)


class Stalls(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.found, self.seen = set(), 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        caller, name = sys._getframe(1), func.__name__
        if "vofa_tasks" in caller.f_code.co_filename:
            self.seen += 1
            indexing = name in ("__getitem__", "__setitem__") and index_needs_the_host(args[1])
            if indexing or name in READS_BACK | COPIES_IN:
                self.found.add(f"{name} in {caller.f_code.co_qualname}")
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("stage", "overrides"), [("controller", []), ("controller", ["presets=paper"]), ("teacher", []), ("student", [])]
)
def test_a_step_neither_waits_for_the_device_nor_copies_to_it(make_env, stage, overrides):
    with make_env(stage, 8, *overrides, endless=False) as env:
        action, stalls = torch.zeros(8, env.action_manager.total_action_dim), Stalls()
        for _ in range(20):
            env.step(action)
        with stalls:
            for _ in range(20):
                env.step(action)
    assert stalls.seen > 1000
    # Only mujoco_cpu takes this branch.
    assert stalls.found == {"numpy in Drive._servo_on_cpu"}


FACTORIES = {
    *("tensor", "as_tensor", "empty", "zeros", "ones", "full", "eye", "arange", "linspace"),
    *("rand", "randn", "randint", "randperm"),
}
NEUTRAL = {"copy_", "__deepcopy__", "__get__", "__set__", "_has_compatible_shallow_copy_type", "expand_as", "view_as"}


def tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def on_host(tensor):
    return getattr(tensor.untyped_storage(), "on_host", False)


def mark_host(tree):
    for tensor in tensors(tree):
        tensor.untyped_storage().on_host = True
    return tree


class MixedDevices(TorchFunctionMode):
    """Tracks which tensors would be on the host if the simulation were on a GPU, and finds what CUDA would refuse.

    Those are the ones that our code makes without a device or with ``device="cpu"``, modules' weights among them, and
    whatever is computed from them alone.
    """

    def __init__(self):
        super().__init__()
        self.found, self.seen = set(), 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name, caller = kwargs or {}, func.__name__, sys._getframe(1)
        result = func(*args, **kwargs)
        if name in NEUTRAL:
            return result
        while caller.f_globals["__name__"].partition(".")[0] in ("torch", "tensordict"):
            caller = caller.f_back
        ours, place = "vofa_tasks" in caller.f_code.co_filename, f"{name} in {caller.f_code.co_qualname}"
        self.seen += ours
        if name in FACTORIES:
            line = linecache.getline(caller.f_code.co_filename, caller.f_lineno)
            return mark_host(result) if ours and (kwargs.get("device") is None or 'device="cpu"' in line) else result
        if name == "cpu":
            return mark_host(result.clone())
        if name == "to" and any(isinstance(target, str | torch.device) for target in (*args, *kwargs.values())):
            return result.clone() if on_host(result) else result
        inputs = tensors((args, kwargs))
        if name == "numpy" and ours and not on_host(args[0]):
            self.found.add(place)
        if not any(map(on_host, inputs)):
            return result
        if all(map(on_host, inputs)):
            return result if kwargs.get("device") else mark_host(result)
        # CUDA takes scalars and indices from the host.
        indices = tensors(args[1]) if name in ("__getitem__", "__setitem__") and not on_host(args[0]) else ()
        if any(on_host(each) and each.dim() and not any(each is index for index in indices) for each in inputs):
            self.found.add(place)
        return result


def test_the_check_for_mixed_devices_finds_planted_faults():
    source = """
def forgot(): return torch.zeros(3, device=device) + torch.ones(3) * 2
def unmoved(): return torch.nn.Linear(3, 1)(torch.zeros(3, device=device))
def moved(): return torch.nn.Linear(3, 1).to(device)(torch.zeros(3).to(device)[torch.arange(3)] * torch.tensor(2.0))
def read(): return torch.zeros(3, device=device).numpy()
forgot(), unmoved(), moved(), read()
"""
    with MixedDevices() as mixed:
        exec(compile(source, "vofa_tasks/planted.py", "exec"), {"__name__": "planted", "torch": torch, "device": "cpu"})
    assert mixed.found == {"add in forgot", "linear in unmoved", "numpy in read"}


ONLY_ON_A_CPU = {"numpy in Drive._servo_on_cpu", "numpy in step_only", "equal in StudentPolicy.forward"}


@pytest.fixture
def mixed(monkeypatch):
    load = checkpoints.load
    monkeypatch.setattr(checkpoints, "load", lambda *arguments: mark_host(load(*arguments)))
    constant.cache_clear()
    return MixedDevices()


@pytest.mark.parametrize(
    ("stage", "overrides"),
    [
        ("controller", {"agent.algorithm.iterations": "2"}),
        ("teacher", {"agent.algorithm.clone_iterations": "1", "env.pool_size": "40"}),
        ("student", {"agent.algorithm.batch": "16", "env.pool_size": "40"}),
    ],
)
def test_training_and_resuming_never_mix_devices(mixed, stage, overrides, tmp_path, monkeypatch):
    monkeypatch.setattr("vofa_tasks.learning.teacher._CLONE_UPDATES", 2)
    sizes = {NUM_ENVS: "4", "agent.num_steps_per_env": "10"}
    with mixed:
        env_cfg, agent_cfg = Run(Settings(STAGES[stage].task, sizes | overrides)).configs()
        with open_env(STAGES[stage].task, env_cfg) as env:
            runner = Runner(RslRlVecEnvWrapper(env), agent_cfg.to_dict(), tmp_path)
            runner.train(1)
            runner.resume(checkpoints.load(runner.checkpoint_path))
            runner.train(1)
    assert mixed.seen > 1000 and mixed.found <= ONLY_ON_A_CPU
    if stage == "student":
        assert all(map(on_host, runner.alg._buffer._columns.values()))


def test_evaluating_never_mixes_devices(mixed, episodes, cut_short, monkeypatch):
    drawn = episodes(clutter={}, shoves=[{"time": 0.1, "distance": 0.3}], sensors={"goal_source": "odometry"})
    cut_short(monkeypatch, 0.6)
    monkeypatch.setattr(walking, "LEAD_IN", 0.1)
    monkeypatch.setattr(walking, "KICK_TIME", 0.1)
    with mixed:
        (verdict,) = run_batch(load_policy("student"), drawn, 0).values()
        walking.run_walk(
            load_policy("controller"),
            walking.Walk("", 10, walk=0.1, stand=0.1, kick=0.1),
            1,
            0,
            overrides=(),
            launcher_args=None,
        )
    assert verdict["time"] == 0.6 and mixed.found <= ONLY_ON_A_CPU


class Tf32(TorchFunctionMode):
    """Rounds the factors of matrix products to TF32's 10 bits, which is half precision's too."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func.__name__ in ("matmul", "__matmul__", "mm", "bmm"):
            args = [factor.half().float() for factor in args]
        return func(*args, **(kwargs or {}))


def test_rotations_stay_exact_where_cuda_would_use_tf32(monkeypatch):
    torch.manual_seed(0)
    quats, vectors = torch.nn.functional.normalize(torch.randn(64, 4), dim=1), torch.randn(64, 3)
    exact = rotate(rotation(quats), vectors)
    with Tf32():
        assert (rotate(rotation(quats), vectors) - exact).abs().max() > 1e-4
        monkeypatch.setattr(torch.Tensor, "is_cuda", True)
        assert (rotate(rotation(quats), vectors) - exact).abs().max() < 2e-6


@pytest.mark.skipif(bool(os.environ.get("VOFA_TEST_GPU")), reason="the GPU was asked for")
def test_the_tests_and_their_processes_see_no_gpu():
    assert os.environ["CUDA_VISIBLE_DEVICES"] == ""


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA, and VOFA_TEST_GPU=1")
def test_the_gpu_follows_the_recording_and_learns():
    from vofa_tasks.doctor.report import run_doctor

    assert run_doctor(["newton_mjwarp"])
