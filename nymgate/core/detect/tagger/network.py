"""The bundled tagger: a small convolutional network over words. See docs/model-card.md."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
import onnxruntime

from nymgate.core.detect.settings import DetectorSetupError
from nymgate.core.detect.span import Span

from .spans import CLASSES, decode
from .tables import Array
from .tokens import DILATIONS, REACH, Tokenizer, Tokens, neighbours
from .words import MODEL_DIR

MODEL_FORMAT = 3
LONGEST_EXACT_SPAN = 512
OVERLAP = REACH + LONGEST_EXACT_SPAN
"""A span that starts this many characters or more from any cut is found exactly as in the whole text."""

# Sizes that keep the working arrays in the processor's cache.
_BATCH_CHARACTERS = 16_000
_BLOCK_TOKENS = 1_500
_HALO_TOKENS = sum(DILATIONS)


class Tagger:
    entity_types: ClassVar[frozenset[str]] = frozenset(CLASSES)

    def __init__(self, folder: Path = MODEL_DIR) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Plans are kept per input length, so they would only grow.
        options.enable_mem_pattern = False
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            folder / "network.onnx", options, providers=["CPUExecutionProvider"]
        )
        if self._session.get_modelmeta().version != MODEL_FORMAT:
            raise DetectorSetupError(f"{folder} holds a tagger of another format; reinstall nymgate")
        self._tokenize = Tokenizer(folder)

    def scan(self, texts: Sequence[str]) -> list[list[Span]]:
        """The spans of each text, in order. A text's result does not depend on the others."""
        found = []
        for batch in _batches(texts):
            tokens = self._tokenize(batch)
            found += decode(batch, tokens, *self._predict(tokens))
        return found

    def _predict(self, tokens: Tokens) -> tuple[Array, Array]:
        """The tokens that the network's first layers do not rule out, and a row of scores for each."""
        count = len(tokens.starts)
        if count <= _BLOCK_TOKENS:
            return self._run(tokens, slice(None))
        candidates, scores = [], []
        for start in range(1, count, _BLOCK_TOKENS):
            stop = min(start + _BLOCK_TOKENS, count)
            rows = np.arange(max(start - _HALO_TOKENS, 1) - 1, min(stop + _HALO_TOKENS, count))
            rows[0] = 0
            found, found_scores = self._run(tokens, rows)
            found = rows[found]
            kept = (start <= found) & (found < stop)
            candidates.append(found[kept])
            scores.append(found_scores[kept])
        return np.concatenate(candidates), np.concatenate(scores)

    def _run(self, tokens: Tokens, rows: slice | Array) -> tuple[Array, Array]:
        inputs = {name: values[rows] for name, values in tokens.features.items()}
        inputs["neighbours"] = neighbours(tokens.starts[rows], tokens.owners[rows])
        candidates, scores = self._session.run(None, inputs)
        return candidates, scores


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    first = size = 0
    for index, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS or index == len(texts):
            yield texts[first:index]
            first, size = index, 0
