"""The interface that rsl_rl's runner, and so Isaac Lab's own ``play``, expects of a policy."""

from __future__ import annotations

import copy

import torch
from tensordict import TensorDict
from torch import Tensor, nn


class Playable(nn.Module):
    """Calls ``network`` on the observation groups that ``example`` holds, in their order."""

    def __init__(self, network: nn.Module, example: dict[str, Tensor], output_std: Tensor) -> None:
        super().__init__()
        self.network, self.output_std = network, output_std
        self._example = {name: torch.zeros(1, *value.shape[1:]) for name, value in example.items()}

    def forward(self, obs: TensorDict) -> Tensor:
        return self.network(*(obs[name] for name in self._example))

    def reset(self, dones: Tensor | None = None) -> None:
        """Histories live in the environment, so there is nothing to clear."""

    def as_jit(self) -> nn.Module:
        return copy.deepcopy(self.network)

    def as_onnx(self, verbose: bool = False) -> nn.Module:
        model = self.as_jit()
        inputs = tuple(self._example.values())
        vars(model).update(get_dummy_inputs=lambda: inputs, input_names=list(self._example), output_names=["actions"])
        return model
