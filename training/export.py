"""Writes the network as ONNX in integers, with scales fixed here so that results never depend on a batch."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from nymgate.core.detect.tagger.network import MODEL_FORMAT
from nymgate.core.detect.tagger.spans import BEGINS, IS_PUBLIC
from nymgate.core.detect.tagger.tokens import SHAPE_SIZES, STEPS, TRAIT_BYTES

from .fit import Batch
from .network import GATE_THRESHOLD, LAYERS_BEFORE_GATE, TAPS, Network

# AVX2 adds pairs of 8-bit products in 16 bits. Seven-bit weights cannot overflow that.
_WEIGHT_LIMIT = 63
_SHAPE_COLUMNS = len(SHAPE_SIZES) + TRAIT_BYTES


class _Quantized(NamedTuple):
    values: str
    scale: np.float32
    zero: np.uint8


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: object, output: str = "", **attributes: object) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: object) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def quantize(self, values: str, limits: np.ndarray) -> _Quantized:
        """Values outside the limits are clipped, so a lower limit of zero is a ReLU."""
        scale = np.float32((limits[1] - limits[0]) / 255)
        zero = np.uint8(round(-limits[0] / scale))
        return _Quantized(self.op("QuantizeLinear", values, scale, zero), scale, zero)

    def dense(self, source: _Quantized, matrix: np.ndarray, bias: np.ndarray) -> str:
        scales = (np.abs(matrix).max(axis=0) / _WEIGHT_LIMIT + 1e-12).astype(np.float32)
        weights = np.round(matrix / scales).astype(np.int8)
        inputs = source.values, weights, source.scale, scales, source.zero, np.int8(0), bias
        return self.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

    def side_by_side(self, table: object, indices: str) -> str:
        return self.op("Flatten", self.op("Gather", table, indices))


def _weights(linear: nn.Linear) -> tuple[np.ndarray, np.ndarray]:
    return linear.weight.detach().numpy().T, linear.bias.detach().numpy()


def _limits(network: Network, batches: Iterable[Batch]) -> dict[nn.Module, np.ndarray]:
    """The range of each layer's input, less the most extreme values."""
    layers = (*network.early, *network.widen, *network.narrow, network.exit)
    samples: dict[nn.Module, list] = {layer: [] for layer in layers}

    def record(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        samples[layer].append(np.quantile(inputs[0].float().numpy(), [2e-5, 1 - 2e-5]))

    hooks = [layer.register_forward_pre_hook(record) for layer in samples]
    with torch.no_grad():
        for batch in batches:
            network(batch.features, batch.neighbours, batch.in_span)
    for hook in hooks:
        hook.remove()
    return {layer: np.mean(ranges, axis=0) for layer, ranges in samples.items()}


@torch.no_grad()
def _entry(graph: _Graph, network: Network) -> str:
    """The tables are stored as the bytes that the first matrix reads, which takes on their scales."""
    with torch.autocast("cpu", torch.bfloat16):
        pieces = torch.cat(
            [network.pieces(part) for part in torch.arange(len(network.pieces.features)).split(8192)]
        )
    parts, units = [], []
    for name, table, columns in (("pieces", pieces, 3), ("shapes", network.shapes(), _SHAPE_COLUMNS)):
        values = table.float().numpy()
        unit = np.quantile(np.abs(values), 1 - 1e-4, axis=0) / 127
        parts.append(
            graph.side_by_side(np.clip(np.round(values / unit) + 128, 0, 255).astype(np.uint8), name)
        )
        units += [unit] * columns
    matrix, bias = network.entry.folded()
    described = _Quantized(graph.op("Concat", *parts, axis=1), np.float32(1), np.uint8(128))
    return graph.dense(described, matrix * np.concatenate(units)[:, None], bias)


def export(network: Network, calibration: Iterable[Batch], path: Path) -> None:
    limits = _limits(network, calibration)
    graph = _Graph()
    op = graph.op

    def around(source: _Quantized, neighbours: str, taps: np.ndarray) -> _Quantized:
        return source._replace(
            values=graph.side_by_side(source.values, op("Gather", neighbours, taps, axis=1))
        )

    state = _entry(graph, network)
    for layer, taps in zip(network.early, TAPS, strict=False):
        change = graph.dense(
            around(graph.quantize(state, limits[layer]), "neighbours", taps), *layer.folded()
        )
        state = op("Add", state, op("Relu", change))

    # The later layers share one scale, so that only the candidates' rows need quantizing again.
    ranges = np.array([limits[layer] for layer in network.widen])
    widest = np.array([ranges.min(), ranges.max()])
    shared = graph.quantize(state, widest)
    gate = op("Squeeze", graph.dense(shared, *_weights(network.gate)), [1])
    found = op("NonZero", op("Greater", gate, np.float32(GATE_THRESHOLD)))
    candidates, places = op("Squeeze", found, [0], output="candidates"), op("Transpose", found)
    state, neighbours = op("Gather", state, candidates), op("Gather", "neighbours", candidates)
    for widen, narrow, taps in zip(network.widen, network.narrow, TAPS[LAYERS_BEFORE_GATE:], strict=True):
        if widen is not network.widen[0]:
            updated = op("ScatterND", shared.values, places, graph.quantize(state, widest).values)
            shared = shared._replace(values=updated)
        inner = graph.quantize(graph.dense(around(shared, neighbours, taps), *widen.folded()), limits[narrow])
        state = op("Add", state, graph.dense(inner, *_weights(narrow)))
    outputs = graph.dense(graph.quantize(state, limits[network.exit]), *_weights(network.exit))
    classes = op("Softmax", op("Slice", outputs, [0], [BEGINS], [1]))
    op("Concat", classes, op("Slice", outputs, [BEGINS], [IS_PUBLIC + 1], [1]), axis=1, output="scores")

    value = helper.make_tensor_value_info
    inputs = [
        value("pieces", TensorProto.INT64, ["tokens", 3]),
        value("shapes", TensorProto.INT64, ["tokens", _SHAPE_COLUMNS]),
        value("neighbours", TensorProto.INT64, ["tokens", len(STEPS)]),
    ]
    results = [
        value("candidates", TensorProto.INT64, ["candidates"]),
        value("scores", TensorProto.FLOAT, ["candidates", IS_PUBLIC + 1]),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "tagger", inputs, results, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
        model_version=MODEL_FORMAT,
    )
    onnx.save(model, path)
