"""The network: word features, then residual convolutions of width three."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nymgate.sanitizer.detect.tagger_spans import CLASSES
from nymgate.sanitizer.detect.tagger_tokens import AFFIX_BITS, DILATIONS, SHAPE_COUNT

from .lexicon import GIVEN, STEM_WIDTH, SURNAME, TRAIT_COUNT

WIDTH = 112
LEARNED_WIDTH = 48
# The commonest stems also have a learned vector, which stands for the whole word.
LEARNED_WORDS = 24_000
TRAIT_WIDTH = 32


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
        self.exit = nn.Linear(WIDTH, len(CLASSES) + 2)
        nn.init.normal_(self.exit.weight, std=0.01)
        with torch.no_grad():
            self.exit.bias[0] = 4

    def forward(self, features: dict[str, Tensor], neighbours: Tensor) -> Tensor:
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
        for layer, indices in zip(self.layers, neighbours, strict=True):
            state = state + layer(state.index_select(0, indices.flatten()).view(len(state), -1)).relu()
        return self.exit(state)
