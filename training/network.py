"""The network: word features, then residual convolutions of width three.

After the first layers a gate rules out most tokens. Those keep their state, which the rest can still read.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nymgate.core.detect.tagger.spans import CLASSES
from nymgate.core.detect.tagger.tokens import AFFIX_BITS, DILATIONS, SHAPE_COUNT

from .lexicon import GIVEN, STEM_WIDTH, SURNAME, TRAIT_COUNT

WIDTH = 112
LEARNED_WIDTH = 48
# The commonest stems also have a learned vector, which stands for the whole word.
LEARNED_WORDS = 24_000
TRAIT_WIDTH = 32
LAYERS_BEFORE_GATE = 2
# Log-odds: a token goes on if it has one chance in 250 of being part of a span.
GATE_THRESHOLD = -5.5


class Outputs(NamedTuple):
    gate: Tensor
    candidates: Tensor
    scores: Tensor
    """One row for each candidate."""


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs, momentum=0.02)

    def forward(self, values: Tensor) -> Tensor:
        return self.norm(self.linear(values))

    def folded(self) -> tuple[np.ndarray, np.ndarray]:
        """One matrix and one bias that do the same."""
        scale = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        bias = self.norm.bias - self.norm.running_mean * scale
        return (self.linear.weight.T * scale).detach().numpy(), bias.detach().numpy()


class Network(nn.Module):
    def __init__(self, stem_vectors: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("stems", torch.from_numpy(stem_vectors))
        self.words = nn.Embedding(LEARNED_WORDS, LEARNED_WIDTH)
        self.affixes = nn.EmbeddingBag(1 << AFFIX_BITS, LEARNED_WIDTH, mode="sum")
        self.shapes = nn.EmbeddingBag(SHAPE_COUNT, LEARNED_WIDTH, mode="sum")
        for table, spread in ((self.words, 0.02), (self.affixes, 0.02), (self.shapes, 0.3)):
            nn.init.normal_(table.weight, std=spread)
        self.traits = Layer(TRAIT_COUNT, TRAIT_WIDTH)
        self.entry = Layer(STEM_WIDTH + 2 * LEARNED_WIDTH + TRAIT_WIDTH, WIDTH)
        self.layers = nn.ModuleList(Layer(3 * WIDTH, WIDTH) for _ in DILATIONS)
        for layer in self.layers:
            nn.init.constant_(layer.norm.weight, 0.5)
        self.gate = nn.Linear(WIDTH, 1)
        self.exit = nn.Linear(WIDTH, len(CLASSES) + 2)
        nn.init.normal_(self.exit.weight, std=0.01)
        with torch.no_grad():
            self.exit.bias[0] = 4
            self.gate.bias[0] = -2

    def forward(self, features: dict[str, Tensor], neighbours: Tensor, required: Tensor) -> Outputs:
        """The `required` tokens pass the gate in any case, so that the later layers learn from them."""
        stems = self.stems[features["stems"]] / 32
        traits = features["traits"] / 32
        words = self.words(features["words"] * (features["words"] < LEARNED_WORDS))
        affixes = self.affixes(features["affixes"])
        if self.training:
            # Real names are often in no list and new to the network; those in training seldom are.
            learned = torch.rand(len(stems), 1)
            words, affixes = words * (learned > 0.25), affixes * (learned > 0.15)
            traits[:, [GIVEN, SURNAME]] *= torch.rand(len(stems), 1) > 0.15
            stems = stems * (torch.rand(len(stems), 1) > 0.04)
        parts = [stems, words + affixes, self.shapes(features["shapes"]), self.traits(traits).relu()]
        state = self.entry(torch.cat(parts, dim=1))
        if self.training:
            state = functional.dropout(state, 0.1)
        steps = list(zip(self.layers, neighbours, strict=True))
        for layer, indices in steps[:LAYERS_BEFORE_GATE]:
            state = state + layer(_side_by_side(state, indices)).relu()
        gate = self.gate(state)[:, 0]
        candidates = ((gate > GATE_THRESHOLD) | required).nonzero()[:, 0]
        own = state.index_select(0, candidates)
        for layer, indices in steps[LAYERS_BEFORE_GATE:]:
            own = own + layer(_side_by_side(state.index_copy(0, candidates, own), indices[candidates])).relu()
        return Outputs(gate, candidates, self.exit(own))


def _side_by_side(state: Tensor, indices: Tensor) -> Tensor:
    return state.index_select(0, indices.flatten()).view(len(indices), -1)
