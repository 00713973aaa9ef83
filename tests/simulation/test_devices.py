"""What would stall a GPU can be found on a CPU, by watching which operations the tasks' own code asks of torch."""

import sys

import pytest
import torch
from torch.overrides import TorchFunctionMode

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
