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
from nymgate.core.detect.tagger.spans import CLASSES
from nymgate.core.detect.tagger.tokens import DILATIONS

from .fit import Batch
from .lexicon import TRAIT_COUNT
from .network import GATE_THRESHOLD, LAYERS_BEFORE_GATE, LEARNED_WORDS, Layer, Network

# AVX2 adds pairs of 8-bit products in 16 bits. Seven-bit weights cannot overflow that.
_WEIGHT_LIMIT = 63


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

    def floats(self, values: str) -> str:
        return self.op("Cast", values, to=TensorProto.FLOAT)

    def quantize(self, values: str, limits: np.ndarray) -> _Quantized:
        scale = np.float32((limits[1] - limits[0]) / 255)
        zero = np.uint8(round(-limits[0] / scale))
        return _Quantized(self.op("QuantizeLinear", values, scale, zero), scale, zero)

    def dense(self, source: _Quantized, matrix: np.ndarray, bias: np.ndarray) -> str:
        scales = (np.abs(matrix).max(axis=0) / _WEIGHT_LIMIT + 1e-12).astype(np.float32)
        weights = np.round(matrix / scales).astype(np.int8)
        inputs = source.values, weights, source.scale, scales, source.zero, np.int8(0), bias
        return self.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

    def convolve(self, state: str, source: _Quantized, layer: Layer, neighbours: str) -> str:
        side_by_side = self.op("Flatten", self.op("Gather", source.values, neighbours))
        change = self.dense(source._replace(values=side_by_side), *layer.folded())
        return self.op("Add", state, self.op("Relu", change))


def _weights(linear: nn.Linear) -> tuple[np.ndarray, np.ndarray]:
    return linear.weight.detach().numpy().T, linear.bias.detach().numpy()


def _limits(network: Network, batches: Iterable[Batch]) -> dict[nn.Module, np.ndarray]:
    """The range of each layer's input, less the most extreme values."""
    samples: dict[nn.Module, list] = {layer: [] for layer in (network.entry, *network.layers, network.exit)}

    def record(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        samples[layer].append(np.quantile(inputs[0].numpy(), [1e-5, 1 - 1e-5]))

    hooks = [layer.register_forward_pre_hook(record) for layer in samples]
    with torch.no_grad():
        for batch in batches:
            network(batch.features, batch.neighbours, batch.in_span)
    for hook in hooks:
        hook.remove()
    return {layer: np.mean(ranges, axis=0) for layer, ranges in samples.items()}


def export(network: Network, calibration: Iterable[Batch], path: Path) -> None:
    limits = _limits(network, calibration)
    graph = _Graph()
    op = graph.op

    def rows(table: torch.Tensor, indices: str, count: int) -> str:
        weights = table.detach().numpy()
        unit = np.float32(np.abs(weights).max() / 127)
        stored = np.round(weights / unit).astype(np.int8)
        if count == 1:
            return op("Mul", graph.floats(op("Gather", stored, indices)), unit)
        # ReduceSum takes several times as long as adding the columns one by one.
        values = graph.floats(op("Gather", stored, op("Transpose", indices)))
        return op("Mul", op("Sum", *(op("Gather", values, column) for column in range(count))), unit)

    words = op("Where", op("Less", "words", LEARNED_WORDS), "words", 0)
    matrix, bias = network.traits.folded()
    parts = [
        op("Mul", graph.floats(op("Gather", network.stems.numpy(), "stems")), np.float32(1 / 32)),
        op("Add", rows(network.words.weight, words, 1), rows(network.affixes.weight, "affixes", 5)),
        rows(network.shapes.weight, "shapes", 3),
        op("Relu", op("Gemm", graph.floats("traits"), matrix / 32, bias)),
    ]
    entry = graph.quantize(op("Concat", *parts, axis=1), limits[network.entry])
    state = graph.dense(entry, *network.entry.folded())
    for index, layer in enumerate(network.layers[:LAYERS_BEFORE_GATE]):
        source = graph.quantize(state, limits[layer])
        state = graph.convolve(state, source, layer, op("Gather", "neighbours", index))

    # The later layers share one scale, so that only the candidates' rows need quantizing again.
    ranges = np.array([limits[layer] for layer in network.layers[LAYERS_BEFORE_GATE:]])
    widest = np.array([ranges.min(), ranges.max()])
    shared = graph.quantize(state, widest)
    gate = op("Squeeze", graph.dense(shared, *_weights(network.gate)), [1])
    found = op("NonZero", op("Greater", gate, np.float32(GATE_THRESHOLD)))
    candidates, places = op("Squeeze", found, [0], output="candidates"), op("Transpose", found)
    state = op("Gather", state, candidates)
    neighbours = op("Gather", "neighbours", candidates, axis=1)
    for index in range(LAYERS_BEFORE_GATE, len(DILATIONS)):
        if index > LAYERS_BEFORE_GATE:
            updated = op("ScatterND", shared.values, places, graph.quantize(state, widest).values)
            shared = shared._replace(values=updated)
        state = graph.convolve(state, shared, network.layers[index], op("Gather", neighbours, index))
    outputs = graph.dense(graph.quantize(state, limits[network.exit]), *_weights(network.exit))
    op("Softmax", op("Slice", outputs, [0], [-1], [1]), output="probabilities")
    op("Greater", op("Gather", outputs, len(CLASSES) + 1, axis=1), np.float32(0.5), output="begins")

    value = helper.make_tensor_value_info
    inputs = [
        value("stems", TensorProto.INT64, ["tokens"]),
        value("words", TensorProto.INT64, ["tokens"]),
        value("shapes", TensorProto.INT64, ["tokens", 3]),
        value("affixes", TensorProto.INT64, ["tokens", 5]),
        value("traits", TensorProto.INT8, ["tokens", TRAIT_COUNT]),
        value("neighbours", TensorProto.INT64, [len(DILATIONS), "tokens", 3]),
    ]
    results = [
        value("candidates", TensorProto.INT64, ["candidates"]),
        value("probabilities", TensorProto.FLOAT, ["candidates", len(CLASSES) + 1]),
        value("begins", TensorProto.BOOL, ["candidates"]),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "tagger", inputs, results, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
        model_version=MODEL_FORMAT,
    )
    onnx.save(model, path)
