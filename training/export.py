"""Writes the network as ONNX in integers, with scales fixed here so that results never depend on a batch."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from nymgate.sanitizer.detect.tagger import MODEL_FORMAT
from nymgate.sanitizer.detect.tagger_spans import CLASSES
from nymgate.sanitizer.detect.tagger_tokens import DILATIONS

from .fit import Batch
from .lexicon import TRAIT_COUNT
from .network import LEARNED_WORDS, Layer, Network

# AVX2 adds pairs of 8-bit products in 16 bits. Seven-bit weights cannot overflow that.
_WEIGHT_LIMIT = 63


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

    def dense(
        self, values: str, layer: tuple[np.ndarray, np.ndarray], limits: np.ndarray, rows: str = ""
    ) -> str:
        """A quantized matrix product; with `rows`, over each token's three neighbours side by side."""
        matrix, bias = layer
        scale = np.float32((limits[1] - limits[0]) / 255)
        zero = np.uint8(round(-limits[0] / scale))
        values = self.op("QuantizeLinear", values, scale, zero)
        if rows:
            values = self.op("Flatten", self.op("Gather", values, rows))
        scales = (np.abs(matrix).max(axis=0) / _WEIGHT_LIMIT + 1e-12).astype(np.float32)
        weights = np.round(matrix / scales).astype(np.int8)
        return self.op(
            "MatMulIntegerToFloat",
            values,
            weights,
            scale,
            scales,
            zero,
            np.int8(0),
            bias,
            domain="com.microsoft",
        )


def _limits(network: Network, batches: Iterable[Batch]) -> dict[Layer, np.ndarray]:
    """The range of each layer's input, less the most extreme values."""
    samples: dict[Layer, list[np.ndarray]] = {layer: [] for layer in (network.entry, *network.layers)}

    def record(layer: Layer, inputs: tuple[torch.Tensor]) -> None:
        samples[layer].append(np.quantile(inputs[0].numpy(), [1e-5, 1 - 1e-5]))

    hooks = [layer.register_forward_pre_hook(record) for layer in samples]
    with torch.no_grad():
        for batch in batches:
            network(batch.features, batch.neighbours)
    for hook in hooks:
        hook.remove()
    return {layer: np.mean(ranges, axis=0) for layer, ranges in samples.items()}


def export(network: Network, calibration: Iterable[Batch], path: Path) -> None:
    limits = _limits(network, calibration)
    graph = _Graph()
    op = graph.op

    def rows(table: torch.Tensor, indices: str, summed: bool) -> str:
        weights = table.detach().numpy()
        unit = np.float32(np.abs(weights).max() / 127)
        stored = np.round(weights / unit).astype(np.int8)
        if not summed:
            return op("Mul", graph.floats(op("Gather", stored, indices)), unit)
        # Summing over the first axis is several times faster than over the second.
        values = graph.floats(op("Gather", stored, op("Transpose", indices)))
        return op("Mul", op("ReduceSum", values, [0], keepdims=0), unit)

    words = op("Where", op("Less", "words", LEARNED_WORDS), "words", 0)
    matrix, bias = network.traits.folded()
    parts = [
        op("Mul", graph.floats(op("Gather", network.stems.numpy(), "stems")), np.float32(1 / 32)),
        op("Add", rows(network.words.weight, words, False), rows(network.affixes.weight, "affixes", True)),
        rows(network.shapes.weight, "shapes", True),
        op("Relu", op("Gemm", graph.floats("traits"), matrix / 32, bias)),
    ]
    state = graph.dense(op("Concat", *parts, axis=1), network.entry.folded(), limits[network.entry])
    for index, layer in enumerate(network.layers):
        change = graph.dense(state, layer.folded(), limits[layer], op("Gather", "neighbours", index))
        state = op("Add", state, op("Relu", change))
    outputs = op("Gemm", state, network.exit.weight.detach().numpy().T, network.exit.bias.detach().numpy())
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
        value("probabilities", TensorProto.FLOAT, ["tokens", len(CLASSES) + 1]),
        value("begins", TensorProto.BOOL, ["tokens"]),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "tagger", inputs, results, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
        model_version=MODEL_FORMAT,
    )
    onnx.save(model, path)
