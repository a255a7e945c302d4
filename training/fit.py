"""The training loop."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nymgate.core.detect.tagger.spans import CLASSES
from nymgate.core.detect.tagger.tokens import Tokenizer, neighbours

from .examples import ANYTHING, NOTHING, Example
from .network import Network, Outputs

BATCH_CHARACTERS = 12_000
_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    features: dict[str, Tensor]
    neighbours: Tensor
    allowed: Tensor
    begins: Tensor

    @property
    def in_span(self) -> Tensor:
        return self.allowed & NOTHING == 0


def batches(examples: Iterator[Example], tokenize: Tokenizer) -> Iterator[Batch]:
    group: list[Example] = []
    size = 0
    for example in examples:
        group.append(example)
        size += len(example.text)
        if size >= BATCH_CHARACTERS:
            yield _batch(group, tokenize)
            group, size = [], 0


def _batch(examples: Sequence[Example], tokenize: Tokenizer) -> Batch:
    tokens = tokenize([example.text for example in examples])
    allowed = np.full(tokens.text_starts[-1], ANYTHING, np.uint8)
    begins = np.zeros(len(allowed), np.float32)
    for offset, example in zip(tokens.text_starts.tolist(), examples, strict=False):
        allowed[offset : offset + len(example.text)] = example.background
        for start, end, classes in example.labels:
            allowed[offset + start : offset + end] = classes
            begins[offset + start] = 1
    first, last = allowed[tokens.starts], allowed[tokens.ends - 1]
    return Batch(
        {name: torch.from_numpy(values) for name, values in tokens.features.items()},
        torch.from_numpy(neighbours(tokens.starts, tokens.owners)),
        # A word glued to a labelled value counts as part of it.
        torch.from_numpy(np.where(first == NOTHING, last, first)),
        torch.from_numpy(begins[tokens.starts]),
    )


def loss(outputs: Outputs, batch: Batch) -> Tensor:
    """Only the chance of the allowed classes together is scored, so what a set leaves open stays open."""
    binary = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    wrong_gate = binary(outputs.gate, batch.in_span.float()) * (batch.in_span | (batch.allowed == NOTHING))
    allowed = (batch.allowed[outputs.candidates, None] >> torch.arange(len(CLASSES) + 1)) & 1 == 1
    scores = outputs.scores[:, :-1]
    wrong_class = scores.logsumexp(1) - scores.masked_fill(~allowed, -1e4).logsumexp(1)
    wrong_edge = binary(outputs.scores[:, -1], batch.begins[outputs.candidates]) * ~allowed[:, 0]
    return (wrong_class.sum() + 0.3 * wrong_edge.sum() + 0.3 * wrong_gate.sum()) / len(batch.allowed)


def fit(network: Network, source: Iterator[Batch], steps: int) -> None:
    tables = [network.words.weight, network.affixes.weight]
    rest = [weights for weights in network.parameters() if all(weights is not table for table in tables)]
    optimizer = torch.optim.AdamW(
        [{"params": rest, "weight_decay": 0.05}, {"params": tables, "weight_decay": 0.1, "eps": 1e-6}],
        lr=5e-3,
        betas=(0.9, 0.98),
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 60, 1, (steps - step) / (0.7 * steps))
    )
    # Rows of the tables that are seldom used decay into denormals, which are very slow.
    torch.set_flush_denormal(True)
    network.train()
    total = 0.0
    for step, batch in zip(range(1, steps + 1), source, strict=False):
        error = loss(network(batch.features, batch.neighbours, batch.in_span), batch)
        optimizer.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(rest, 1.0)
        optimizer.step()
        schedule.step()
        total += error.item()
        if step % 200 == 0:
            _log.info("step %d of %d: loss %.4f", step, steps, total / 200)
            total = 0.0
    network.eval()
