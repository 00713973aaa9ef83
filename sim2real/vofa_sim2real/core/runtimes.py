"""The two ways to run a model's file: onnxruntime, and PyTorch for TorchScript. Each is imported only when used."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from .geometry import Array


class Runtime(Protocol):
    version: str

    def run(self, method: str, inputs: Mapping[str, Array | None]) -> Array:
        """Calls a method on float32 arrays, given in the order of its arguments. The result is the caller's own."""

    def reset(self) -> None: ...


class OnnxRuntime:
    """Carries the graph's explicit state from one call to the next. Zeros are the state after a reset."""

    def __init__(self, content: bytes) -> None:
        # Its wheels otherwise start a thread that reports to Microsoft.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        self.version = f"onnxruntime {onnxruntime.__version__}"
        options = onnxruntime.SessionOptions()
        # Networks this small are slower on a pool of threads, which would also spin between steps.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        methods = self._session.get_modelmeta().custom_metadata_map["methods"].split()
        self._methods = {name: np.array(index, dtype=np.int64) for index, name in enumerate(methods)}
        self._zeros = {
            argument.name: np.zeros([size if isinstance(size, int) else 1 for size in argument.shape], np.float32)
            for argument in self._session.get_inputs()
        }
        self._state: Array = self._zeros["state"]

    def run(self, method: str, inputs: Mapping[str, Array | None]) -> Array:
        feed = {**self._zeros, "state": self._state}
        feed.update((name, value) for name, value in inputs.items() if value is not None)
        if inputs.get("depth") is not None:
            _, feed["state"] = self._session.run(None, {**feed, "method": self._methods["see"]})
        output, self._state = self._session.run(None, {**feed, "method": self._methods[method]})
        return output

    def reset(self) -> None:
        self._state = self._zeros["state"]


class JitRuntime:
    """``module`` is the TorchScript model itself, which keeps its own state."""

    def __init__(self, content: bytes) -> None:
        import torch
        from torch.jit import load  # An ImportError from PyTorch 2.16 on, as without PyTorch.

        self.version, self._torch = f"PyTorch {torch.__version__}", torch
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*torch.jit")
            self.module = load(io.BytesIO(content), map_location="cpu").eval()

    def run(self, method: str, inputs: Mapping[str, Array | None]) -> Array:
        torch = self._torch
        tensors = [None if value is None else torch.tensor(value) for value in inputs.values()]
        # The optimiser recompiles during the first calls and for each new shape, which stalls a control loop.
        with torch.no_grad(), torch.jit.optimized_execution(False):
            if method == "walk" and not hasattr(self.module, "walk"):
                return self._walk_in_format_1(tensors)
            return getattr(self.module, method)(*tensors).numpy().copy()

    def _walk_in_format_1(self, tensors: list[object]) -> Array:
        """Format 1 has no ``walk``, but has all its parts."""
        policy = self.module
        policy._forget()
        policy.retreating = 0
        policy.image, policy.estimate = self._torch.zeros_like(policy.image), self._torch.zeros_like(policy.estimate)
        return policy.body(*tensors).numpy().copy()

    def reset(self) -> None:
        self.module.reset()
