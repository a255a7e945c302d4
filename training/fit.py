"""The training loop."""

import logging
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nymgate.core.detect.tagger.spans import BEGINS, IS_PUBLIC
from nymgate.core.detect.tagger.tokens import SHAPE_SIZES, Tokenizer, neighbours

from .examples import ANYTHING, MAYBE_PUBLIC, NOTHING, PERSON, PUBLIC, Example, token_labels
from .network import ROWS, Network, Outputs
from .usage import Usage

BATCH_CHARACTERS = 20_000
_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    features: dict[str, Tensor]
    neighbours: Tensor
    labels: Tensor
    begins: Tensor

    @property
    def in_span(self) -> Tensor:
        return self.labels & NOTHING == 0


def batches(examples: Iterator[Example], tokenize: Tokenizer, usage: Usage) -> Iterator[Batch]:
    group: list[Example] = []
    size = 0
    for example in examples:
        group.append(example)
        size += len(example.text)
        if size >= BATCH_CHARACTERS:
            yield _batch(group, tokenize, usage)
            group, size = [], 0


def _batch(examples: Sequence[Example], tokenize: Tokenizer, usage: Usage) -> Batch:
    tokens = tokenize([example.text for example in examples])
    labels = token_labels(examples, tokens)
    begins = np.zeros(tokens.text_starts[-1], np.float32)
    origins = zip(tokens.text_starts.tolist(), examples, strict=False)
    begins[[origin + start for origin, example in origins for start, _, _ in example.labels]] = 1

    # The usage trait is the upper half of the last byte. It is sometimes left out, as new text has new words.
    last_byte = tokens.features["shapes"][:, -1]
    used = usage.as_if_new(tokens.keys, labels) * (torch.rand(len(labels)) > 0.1).numpy()
    last_byte += 16 * (used - (last_byte - sum(SHAPE_SIZES)) % 256 // 16)

    kept = slice(len(labels) // ROWS * ROWS)
    return Batch(
        {name: torch.from_numpy(values[kept]) for name, values in tokens.features.items()},
        torch.from_numpy(neighbours(tokens.starts[kept], tokens.owners[kept])),
        torch.from_numpy(labels[kept]),
        torch.from_numpy(np.maximum.reduceat(begins, tokens.starts)[kept]),
    )


def loss(outputs: Outputs, batch: Batch) -> Tensor:
    """Only the chance of the allowed classes together is scored, so what a set leaves open stays open."""
    binary = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    wrong_gate = binary(outputs.gate, batch.in_span.float()) * (batch.in_span | (batch.labels == NOTHING))
    labels = batch.labels[outputs.candidates]
    allowed = (labels[:, None] >> torch.arange(BEGINS)) & 1 == 1
    scores = outputs.scores[:, :BEGINS]
    wrong_class = scores.logsumexp(1) - scores.masked_fill(~allowed, -1e4).logsumexp(1)
    # Names are the hardest to find, so they get more of the network.
    wrong_class = wrong_class * torch.where(labels & (PERSON | NOTHING) == PERSON, 1.5, 1)
    wrong_edge = binary(outputs.scores[:, BEGINS], batch.begins[outputs.candidates]) * ~allowed[:, 0]
    # Where anyone named would be public, the names are not labelled, and the network's own guess stands in.
    is_public = labels & PUBLIC != 0
    is_name = torch.where(labels & ANYTHING == PERSON, 1, scores.detach().softmax(1)[:, 1] * is_public)
    wrong_fame = (
        binary(outputs.scores[:, IS_PUBLIC], is_public.float()) * is_name * (labels & MAYBE_PUBLIC == 0)
    )
    total = wrong_class.sum() + 0.3 * wrong_edge.sum() + 0.4 * wrong_gate.sum() + 0.5 * wrong_fame.sum()
    return total / len(batch.labels)


def _optimizers(network: Network) -> list[torch.optim.Optimizer]:
    corrections = network.pieces.corrections.weight
    blocks = (network.entry, network.early, network.widen, network.narrow)
    matrices = [weights for block in blocks for weights in block.parameters() if weights.ndim == 2]
    taken = {id(weights) for weights in (corrections, *matrices)}
    rest = [weights for weights in network.parameters() if id(weights) not in taken]
    return [
        torch.optim.Muon(
            matrices, lr=3e-3, weight_decay=0.1, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(rest, lr=3e-3, weight_decay=0.05, betas=(0.9, 0.98), fused=True),
        # With a floor under its sums, a piece that is already read rightly is left as it is.
        torch.optim.Adagrad([corrections], lr=0.15, initial_accumulator_value=1e-8, eps=1e-12),
    ]


def fit(network: Network, source: Iterator[Batch], steps: int) -> None:
    optimizers = _optimizers(network)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / 60, 1, (steps - step) / (0.8 * steps))
        )
        for each in optimizers
    ]
    # Rows of the tables that are seldom used decay into denormals, which are very slow.
    torch.set_flush_denormal(True)
    torch.sparse.check_sparse_tensor_invariants.disable()
    network.train()
    total = 0.0
    for step, batch in zip(range(1, steps + 1), source, strict=False):
        error = loss(network(batch.features, batch.neighbours, batch.in_span), batch)
        network.zero_grad()
        error.backward()
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            schedule.step()
        total += error.item()
        if step % 500 == 0:
            _log.info("step %d of %d: loss %.4f, %d s of CPU", step, steps, total / 500, time.process_time())
            total = 0.0
    network.eval()
