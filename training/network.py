"""The network: a vector for each token, then residual convolutions of width three.

After the first layers a gate rules out most tokens. Those keep their state, which the rest can still read.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nymgate.core.detect.tagger.spans import IS_PUBLIC
from nymgate.core.detect.tagger.tokens import DILATIONS, SHAPE_SIZES, STEPS, TRAIT_BYTES

WIDTH = 128
INNER_WIDTH = 192
PIECE_WIDTH = 64
SHAPE_WIDTH = 16
LAYERS_BEFORE_GATE = 2
# Log-odds: a token goes on if it has one chance in 100 of being part of a span.
GATE_THRESHOLD = -4.6
TAPS = [np.searchsorted(STEPS, [-step, 0, step]) for step in DILATIONS]
"""For each layer, the columns of the neighbour table that it reads."""
# PyTorch compiles a matrix product for each new size, so counts of rows are kept to multiples of this.
ROWS = 128
_LISTS_COLUMN = len(SHAPE_SIZES)


class Outputs(NamedTuple):
    gate: Tensor
    candidates: Tensor
    scores: Tensor
    """One row for each candidate."""


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, gain: float = 1) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs, momentum=0.02)
        nn.init.constant_(self.norm.weight, gain)

    def forward(self, values: Tensor) -> Tensor:
        return self.norm(self.linear(values))

    def folded(self) -> tuple[np.ndarray, np.ndarray]:
        """One matrix and one bias that do the same."""
        scale = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        bias = self.norm.bias - self.norm.running_mean * scale
        return (self.linear.weight.T * scale).detach().numpy(), bias.detach().numpy()


class PieceTable(nn.Module):
    """A piece's vector is a function of what pretrained models know of it, plus a correction of its own.

    The function is shared by all languages, so it also serves the pieces that training never meets.
    """

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.features = features
        self.direct = nn.Linear(features.shape[1], PIECE_WIDTH)
        self.hidden = nn.Linear(features.shape[1], 192)
        self.output = nn.Linear(192, PIECE_WIDTH, bias=False)
        self.corrections = nn.Embedding(len(features), PIECE_WIDTH, padding_idx=0, sparse=True)
        nn.init.zeros_(self.corrections.weight)

    def forward(self, pieces: Tensor) -> Tensor:
        features = self.features.index_select(0, pieces)
        corrections = self.corrections(pieces)
        hidden = self.hidden(features).relu()
        if self.training:
            corrections = corrections * (torch.rand(len(pieces), 1) > 0.35)
        return self.direct(features) + self.output(hidden) + corrections


class ShapeTable(nn.Module):
    """A vector for each shape, and for each byte of traits the sum of one for each of its halves."""

    def __init__(self) -> None:
        super().__init__()
        self.cases = nn.Parameter(torch.randn(SHAPE_SIZES[0] // 21, 1, SHAPE_WIDTH) * 0.6)
        self.lengths = nn.Parameter(torch.randn(1, 21, SHAPE_WIDTH) * 0.3)
        self.others = nn.Parameter(torch.randn(sum(SHAPE_SIZES[1:]), SHAPE_WIDTH) * 0.3)
        # Values that are close start with vectors that are close.
        steps = torch.randn(2, TRAIT_BYTES, 16, SHAPE_WIDTH).cumsum(dim=2) * 0.2
        self.halves = nn.Parameter(steps)

    def forward(self) -> Tensor:
        traits = self.halves[0, :, :, None] + self.halves[1, :, None]
        return torch.cat([(self.cases + self.lengths).flatten(0, 1), self.others, traits.flatten(0, 2)])


class Network(nn.Module):
    def __init__(self, piece_features: Tensor) -> None:
        super().__init__()
        self.pieces = PieceTable(piece_features)
        self.shapes = ShapeTable()
        self.entry = Layer(3 * PIECE_WIDTH + (len(SHAPE_SIZES) + TRAIT_BYTES) * SHAPE_WIDTH, WIDTH)
        self.early = nn.ModuleList(Layer(3 * WIDTH, WIDTH, 0.7) for _ in range(LAYERS_BEFORE_GATE))
        late = DILATIONS[LAYERS_BEFORE_GATE:]
        self.widen = nn.ModuleList(Layer(3 * WIDTH, INNER_WIDTH) for _ in late)
        self.narrow = nn.ModuleList(nn.Linear(INNER_WIDTH, WIDTH) for _ in late)
        self.gate = nn.Linear(WIDTH, 1)
        self.exit = nn.Linear(WIDTH, IS_PUBLIC + 1)
        nn.init.normal_(self.exit.weight, std=0.01)
        with torch.no_grad():
            self.exit.bias[0] = 3
            self.gate.bias[0] = -2

    @torch.autocast("cpu", torch.bfloat16)
    def forward(self, features: dict[str, Tensor], neighbours: Tensor, required: Tensor) -> Outputs:
        """The `required` tokens pass the gate in any case, so that the later layers learn from them."""
        state = self.entry(self._described(features["pieces"], features["shapes"]))
        if self.training:
            state = _dropout(state, 0.1)
        for layer, taps in zip(self.early, TAPS, strict=False):
            state = state + layer(_side_by_side(state, neighbours[:, taps])).relu()
        gate = self.gate(state)[:, 0].float()
        passing = int(((gate > GATE_THRESHOLD) | required).sum())
        candidates = (
            gate.masked_fill(required, np.inf).topk(min(_rounded_up(passing), len(gate))).indices.sort()[0]
        )
        own, neighbours = state.index_select(0, candidates), neighbours[candidates]
        for widen, narrow, taps in zip(self.widen, self.narrow, TAPS[LAYERS_BEFORE_GATE:], strict=True):
            inner = widen(_side_by_side(state.index_copy(0, candidates, own), neighbours[:, taps])).relu()
            own = own + narrow(inner)
        return Outputs(gate, candidates, self.exit(own).float())

    def _described(self, pieces: Tensor, shapes: Tensor) -> Tensor:
        if self.training:
            # Real names are often in no list and new to the network; those in training seldom are.
            chance = torch.rand(len(pieces), 1)
            pieces = pieces * (torch.rand(len(pieces), 1) > 0.04)
            forgotten = (chance < 0.04) | (chance < 0.2) & (torch.arange(TRAIT_BYTES) == 0)
            traits = shapes[:, _LISTS_COLUMN:]
            blank = sum(SHAPE_SIZES) + 256 * torch.arange(TRAIT_BYTES)
            shapes = torch.cat([shapes[:, :_LISTS_COLUMN], torch.where(forgotten, blank, traits)], dim=1)
        distinct, places = map(torch.from_numpy, np.unique(pieces.numpy(), return_inverse=True))
        distinct = functional.pad(distinct, (0, _rounded_up(len(distinct)) - len(distinct)))
        parts = [_side_by_side(self.pieces(distinct), places), _side_by_side(self.shapes(), shapes)]
        return torch.cat([part.bfloat16() for part in parts], dim=1)


def _rounded_up(rows: int) -> int:
    return -(-rows // ROWS) * ROWS


def _side_by_side(table: Tensor, indices: Tensor) -> Tensor:
    return table.index_select(0, indices.flatten()).view(len(indices), -1)


def _dropout(values: Tensor, share: float) -> Tensor:
    """Rows draw from a few masks, as drawing one for each would take longer than a layer."""
    masks = functional.dropout(torch.ones(128, values.shape[1], dtype=values.dtype), share)
    return values * masks.index_select(0, torch.randint(len(masks), (len(values),)))
