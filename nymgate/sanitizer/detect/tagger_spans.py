"""Turns the network's scores for each token into spans."""

import re
from collections.abc import Sequence

import numpy as np

from .span import DEFAULT_THRESHOLD, LOWEST_THRESHOLD, Span
from .tagger_tokens import BREAK, SYMBOL, Array, Tokens

# The network's classes, after class 0 for "nothing". Its last output is "a span begins here".
CLASSES = ("PERSON", "LOCATION", "ORGANIZATION", "STREET_ADDRESS", "ID_NUMBER", "SECRET", "PHONE_NUMBER")
# The last three are pooled: doubt about which of them a code is must not leave it visible.
_CODE = 4
_POOLS = np.array([0, 1, 2, 3, _CODE]) + 1
# Per pool, the probability that earns DEFAULT_THRESHOLD, and the one that extends a span over a token.
_OPERATING_POINTS = (0.2, 0.4, 0.4, 0.35, 0.4)
_EXTENTS = np.array([0.15, 0.25, 0.25, 0.2, 0.25], np.float32)
_FLOORS = np.array(_OPERATING_POINTS, np.float32) * 0.4
# Below a checksum's score, so that a validated pattern names the type of a shared span.
_TOP_SCORE = 0.85

_CELL_EDGE = re.compile(r'["|;<>{}\[\]=]')
_GLUED_WORD = re.compile(r"[^\W\d]+(?=\d)")


def decode(texts: Sequence[str], tokens: Tokens, probabilities: Array, begins: Array) -> list[list[Span]]:
    found: list[list[Span]] = [[] for _ in texts]
    pooled = np.add.reduceat(probabilities, _POOLS, axis=1)
    pooled[tokens.kinds == BREAK] = 0
    pooled[0] = 0
    pools, indices = (pooled >= _FLOORS).T.nonzero()
    if not indices.size:
        return found
    strengths = pooled[indices, pools]
    firm = strengths >= _EXTENTS[pools]
    owners = tokens.owners[indices]
    starts = tokens.starts[indices] - tokens.text_starts[owners]
    ends = tokens.ends[indices] - tokens.text_starts[owners]
    opens = np.ones(len(indices), bool)
    opens[1:] = (
        (indices[1:] != indices[:-1] + 1)
        | (pools[1:] != pools[:-1])
        | (owners[1:] != owners[:-1])
        | (firm[1:] != firm[:-1])
        | (starts[1:] - ends[:-1] > 3)
        | begins[indices[1:]]
    )
    rows = zip(
        *(column.tolist() for column in (opens, pools, owners, starts, ends, strengths)),
        (tokens.kinds[indices] == SYMBOL).tolist(),
        probabilities[indices, _CODE + 1 :].tolist(),
        strict=True,
    )
    run: _Run | None = None
    for is_first, pool, owner, start, end, strength, is_symbol, votes in rows:
        at_edge = is_symbol and pool != _CODE and _CELL_EDGE.match(texts[owner], start)
        if run and (is_first or at_edge or (is_symbol and texts[owner][start] == '"')):
            run.close()
            run = None
        if at_edge or (is_symbol and texts[owner][start] == '"'):
            continue
        run = run or _Run(texts[owner], pool, start, found[owner])
        run.add(start, end, strength, is_symbol, votes)
    if run:
        run.close()
    for spans in found:
        spans.sort()
    return found


class _Run:
    """Adjacent tokens of one pool, on their way to becoming a span."""

    def __init__(self, text: str, pool: int, start: int, spans: list[Span]) -> None:
        self.text, self.pool, self.spans = text, pool, spans
        self.start = self.end = start
        self.words_start = self.words_end = -1
        self.strength = 0.0
        self.votes = [0.0, 0.0, 0.0]

    def add(self, start: int, end: int, strength: float, is_symbol: bool, votes: list[float]) -> None:
        self.end = end
        if is_symbol:
            return
        if self.words_start < 0:
            self.words_start = start
        self.words_end = end
        self.strength = max(self.strength, strength)
        if self.pool == _CODE:
            self.votes = [mine + theirs for mine, theirs in zip(self.votes, votes, strict=True)]

    def close(self) -> None:
        if self.words_start < 0:
            return
        entity_type = CLASSES[self.pool + self.votes.index(max(self.votes))]
        start, end = self.words_start, self.words_end
        if entity_type == "SECRET":
            start, end = self.start, self.end
        elif entity_type == "PHONE_NUMBER":
            glued = _GLUED_WORD.match(self.text, start, end)
            start = glued.end() if glued else self.start
        self.spans.append(Span(start, end, entity_type, _calibrated(self.strength, self.pool)))


def _calibrated(strength: float, pool: int) -> float:
    point = _OPERATING_POINTS[pool]
    if strength >= point:
        score = DEFAULT_THRESHOLD + (_TOP_SCORE - DEFAULT_THRESHOLD) * (strength - point) / (1 - point)
        return round(score, 2)
    return max(LOWEST_THRESHOLD, int(100 * DEFAULT_THRESHOLD * strength / point) / 100)
