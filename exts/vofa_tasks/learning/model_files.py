"""Turns one stateful module into its two files: TorchScript, and ONNX with the state as an input and an output.

Each method is traced to a graph of its own. The ONNX model picks one by its input ``method``, and they share weights.
The tracing exporter serves, since the one built on ``torch.export`` takes seconds for each graph.
"""

from __future__ import annotations

import inspect
import io
import warnings
from collections.abc import Mapping
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from vofa_sim2real.core.manifest import onnx_name

METHODS = ("forward", "hold", "walk", "box", "see")
"""Those that a model has are numbered in this order. ``see`` stands for the ``depth`` of ``forward``."""
OPSET, IR_VERSION = 17, 8

_Slot = tuple[nn.Module, str]


def model_files(models: Mapping[str, nn.Module], sizes: Mapping[str, int]) -> dict[str, bytes]:
    """Both files of each model, by name. ``sizes`` gives the length of each vector argument."""
    examples = {name: torch.zeros(size) for name, size in sizes.items()} | {"depth": torch.ones(6, 8)}
    for operator, translate in (("diff", _diff), ("unfold", _unfold), ("_upsample_nearest_exact2d", _nearest_exact)):
        torch.onnx.register_custom_op_symbolic(f"aten::{operator}", translate, OPSET)
    files = {}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        for name, model in models.items():
            buffer = io.BytesIO()
            torch.jit.save(torch.jit.script(model.eval()), buffer)
            files[name], files[onnx_name(name)] = buffer.getvalue(), _to_onnx(model, examples)
    return files


def _tensors(model: nn.Module) -> dict[_Slot, Tensor]:
    attributes = (((module, name), value) for module in model.modules() for name, value in vars(module).items())
    return {slot: value for slot, value in attributes if isinstance(value, Tensor)}


def _assign(values: Mapping[_Slot, Tensor]) -> None:
    for (module, name), value in values.items():
        setattr(module, name, value)


def _arguments(model: nn.Module, method: str) -> list[str]:
    """The names of a method's arguments, less a frame that ``see`` takes in its place."""
    return [name for name in inspect.signature(getattr(model, method)).parameters if name != "depth" or method == "see"]


def _call(model: nn.Module, method: str, inputs: Mapping[str, Tensor]) -> Tensor | None:
    function = getattr(model, method)
    return function(*map(inputs.get, inspect.signature(function).parameters))


def _find_state(model: nn.Module, calls: Mapping[str, Mapping[str, Tensor]]) -> dict[_Slot, Tensor]:
    """The tensor attributes that any of these calls rebinds, with the values that they start from."""
    initial, rebound = _tensors(model), set()
    for method, inputs in calls.items():
        _call(model, method, inputs)
        rebound |= {slot for slot, value in _tensors(model).items() if value is not initial[slot]}
        _assign(initial)
    return {slot: value for slot, value in initial.items() if slot in rebound}


class _Stateless(nn.Module):
    """One method as a function of a flat state. Its first number is 1 once started, so that zeros are a reset."""

    def __init__(self, model: nn.Module, method: str, initial: Mapping[_Slot, Tensor]) -> None:
        super().__init__()
        self.model, self.method, self.initial = model, method, initial
        self.flat = torch.cat([torch.ones(1), *(value.flatten().float() for value in initial.values())])
        self.layout = [(value.numel(), tuple(value.shape), value.dtype) for value in initial.values()]

    def forward(self, state: Tensor, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        started, *parts = (state + self.flat * (1.0 - state[:1])).split([1, *(size for size, _, _ in self.layout)])
        given = {
            slot: part.view(shape).to(dtype)
            for slot, part, (_, shape, dtype) in zip(self.initial, parts, self.layout, strict=True)
        }
        _assign(given)
        output = _call(self.model, self.method, dict(zip(_arguments(self.model, self.method), inputs, strict=True)))
        after = _tensors(self.model)
        _assign(self.initial)
        parts = [
            part if after[slot] is given[slot] else after[slot].reshape(-1).float()
            for slot, part in zip(given, parts, strict=True)
        ]
        return torch.zeros(0) if output is None else output.clone(), torch.cat([started, *parts])


def _trace(function: _Stateless, inputs: Mapping[str, Tensor]) -> onnx.GraphProto:
    buffer = io.BytesIO()
    torch.onnx.export(
        function,
        (torch.zeros_like(function.flat), *inputs.values()),
        buffer,  # type: ignore[arg-type]
        input_names=["state", *inputs],
        dynamic_axes={"depth": {0: "rows", 1: "columns"}},
        opset_version=OPSET,
        do_constant_folding=False,
        dynamo=False,
    )
    return onnx.load_from_string(buffer.getvalue()).graph


def _floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _to_onnx(model: nn.Module, examples: Mapping[str, Tensor]) -> bytes:
    methods = [method for method in METHODS if hasattr(model, method)]
    calls = {method: {name: examples[name] for name in _arguments(model, method)} for method in methods}
    initial = _find_state(model, calls)
    graphs = [_trace(_Stateless(model, method, initial), inputs) for method, inputs in calls.items()]
    state_size = 1 + sum(value.numel() for value in initial.values())

    def branch(nodes: Any, output: str, next_state: str) -> onnx.GraphProto:
        return helper.make_graph(nodes, output, [], [_floats(output, "size"), _floats(next_state, state_size)])

    def results(graph: onnx.GraphProto) -> list[str]:
        return [value.name for value in graph.output]

    # if method == 0: ... elif method == 1: ... else: ..., built from the inside out.
    nodes, names = list(graphs[-1].node), results(graphs[-1])
    for index, graph in reversed(list(enumerate(graphs[:-1]))):
        method, otherwise = methods[index], branch(nodes, *names)
        names = [f"output_from_{method}", f"state_from_{method}"]
        nodes = [
            helper.make_node("Constant", [], [f"index_of_{method}"], value_int=index),
            helper.make_node("Equal", ["method", f"index_of_{method}"], [f"is_{method}"]),
            helper.make_node(
                "If", [f"is_{method}"], names, then_branch=branch(graph.node, *results(graph)), else_branch=otherwise
            ),
        ]
    outputs = [_floats("output", "size"), _floats("next_state", state_size)]
    nodes += [helper.make_node("Identity", [name], [value.name]) for name, value in zip(names, outputs, strict=True)]
    shapes = {name: value.shape for inputs in calls.values() for name, value in inputs.items()}
    inputs = [
        helper.make_tensor_value_info("method", TensorProto.INT64, []),
        *(_floats(name, *(("rows", "columns") if name == "depth" else shape)) for name, shape in shapes.items()),
        _floats("state", state_size),
    ]
    weights = {weight.name: weight for graph in graphs for weight in graph.initializer}
    whole = helper.make_model(
        helper.make_graph(nodes, type(model).__name__, inputs, outputs, list(weights.values())),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    helper.set_model_props(whole, {"methods": " ".join(methods)})
    return whole.SerializeToString()


def _constant(graph: Any, value: Any) -> Any:
    return graph.op("Constant", value_t=torch.as_tensor(value))


def _diff(graph: Any, values: Any, *_: Any) -> Any:
    """``Tensor.diff()``, with its defaults."""
    later, earlier = (
        graph.op("Slice", values, *(_constant(graph, [number]) for number in (start, end, -1)))
        for start, end in ((1, torch.iinfo(torch.int64).max), (0, -1))
    )
    return graph.op("Sub", later, earlier)


def _unfold(graph: Any, values: Any, _axis: Any, _size: Any, step: Any) -> Any:
    """Windows along the last axis. The exporter's own translation cannot take a traced size."""
    *_, windows, size = graph.original_node.output().type().sizes()
    starts = graph.op("Mul", _constant(graph, torch.arange(windows).unsqueeze(1)), step)
    return graph.op("Gather", values, graph.op("Add", starts, _constant(graph, torch.arange(size))), axis_i=-1)


def _nearest_exact(graph: Any, image: Any, *_: Any) -> Any:
    """Pixel ``i`` of ``n`` is pixel ``(2 i + 1) * length // (2 n)``. ONNX's ``Resize`` would round ties otherwise."""
    for axis, size in enumerate(graph.original_node.output().type().sizes()[2:], start=2):
        length = graph.op("Shape", image, start_i=axis, end_i=axis + 1)
        centres = graph.op("Mul", _constant(graph, 2 * torch.arange(size) + 1), length)
        image = graph.op("Gather", image, graph.op("Div", centres, _constant(graph, 2 * size)), axis_i=axis)
    return image
