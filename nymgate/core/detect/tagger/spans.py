"""Turns the network's scores for each token into spans."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter

import numpy as np
from msgspec import Struct

from nymgate.core.detect.span import DEFAULT_THRESHOLD, LOWEST_THRESHOLD, PUBLIC_PERSON, Span

from .tables import Array
from .tokens import BREAK, DIGIT, SYMBOL, Tokens
from .words import is_everyday_word

# The network gives the probability of "nothing" and of each class, then the log-odds of two more things.
CLASSES = ("PERSON", "LOCATION", "ORGANIZATION", "STREET_ADDRESS", "ID_NUMBER", "SECRET", "PHONE_NUMBER")
BEGINS, IS_PUBLIC = len(CLASSES) + 1, len(CLASSES) + 2
_PERSON, _LOCATION, _ADDRESS = map(CLASSES.index, ("PERSON", "LOCATION", "STREET_ADDRESS"))
# The last three are pooled: doubt about which of them a code is must not leave it visible.
_CODE = 4
_POOLS = np.array([0, 1, 2, 3, _CODE]) + 1
# Nor must doubt between these, so the likeliest of them is given the probability of all.
_HIDDEN_POOLS = np.array([_PERSON, _ADDRESS, _CODE])
# Per pool, the probability that earns DEFAULT_THRESHOLD, and the one that extends a span over a token.
_OPERATING_POINTS = (0.28, 0.4, 0.4, 0.35, 0.4)
# A lone everyday word in lower case ("mark", "bill") needs stronger evidence.
_EVERYDAY_POINT = 0.6
_EXTENTS = np.array([0.15, 0.25, 0.25, 0.2, 0.25], np.float32)
_FLOORS = np.array(_OPERATING_POINTS, np.float32) * 0.4
# A number alone, such as a flat's, is part of an address only in a field that says so.
_NUMBER_POINT = 0.8
# The log-odds from which a name counts as public, by its level of fame. When in doubt, a name is private: "What did
# Omar Redmond sign?" only sounds like trivia, and many private people have the name of somebody little known.
_PUBLIC_POINTS = (5.0, 4.0, 1.0, 1.0)
_PUBLIC_POINT_OF_ONE_WORD = 1.0
# Below a checksum's score, so that a validated pattern names the type of a shared span.
_TOP_SCORE = 0.85

# A name or an address stops at the edge of a cell. A password may hold any of these but the quote.
_EDGES = (re.compile(r'["|;<>{}\[\]=]'),) * _CODE + (re.compile('"'),)
_WIDEST_GAP = 3
_SHORTEST_CODE = 3
# Hyphenated groups of capitals and digits belong to the id that they touch.
_ID_BEFORE = re.compile(r"\b(?:[A-Z0-9]+-)+\Z")
_ID_AFTER = re.compile(r"(?:-[A-Z0-9]+\b)+")
_LOOK_AROUND = 32
# Between the parts of a name: Robert "Bob" Gale.
_NICKNAME = re.compile(r' "([^\W\d_a-z][^\W\d_]{1,20})" [^\W\d_a-z]')
# What follows a password in a query or a connection string.
_NEXT_FIELD = re.compile(r"&[a-z_]+=|@[a-z][a-z0-9.-]*:[0-9]{2,5}\b")
_GLUED_WORD = re.compile(r"[^\W\d]+(?=\d)")
# Letters of the scripts from Thai onwards can be a name by themselves.
_has_word = re.compile(r"[^\W\d_]{2}|[^\W\d\0-\u0dff]|[^\W\d_][.\u0300-\u0dff]").search
_strength, _publicity, _fame = map(attrgetter, ("strength", "publicity", "fame"))


class _Token(Struct, gc=False):
    start: int
    end: int
    strength: float
    is_symbol: bool
    publicity: float
    """The log-odds that it is part of a public name."""
    fame: int
    place: int
    """Its row in the network's outputs."""


def decode(texts: Sequence[str], tokens: Tokens, candidates: Array, scores: Array) -> list[list[Span]]:
    found: list[list[Span]] = [[] for _ in texts]
    for owner, pool, run in _runs(tokens, candidates, scores):
        text, spans = texts[owner], found[owner]
        for cell in _cells(text, run, _EDGES[pool]):
            if span := _span(text, pool, cell, scores):
                spans.append(span)
                if span.entity_type == "PERSON" and (nickname := _NICKNAME.match(text, span.end)):
                    spans.append(Span(*nickname.span(1), "PERSON", span.score))
    for spans in found:
        spans.sort()
    return found


def _runs(tokens: Tokens, candidates: Array, scores: Array) -> Iterator[tuple[int, int, list[_Token]]]:
    """Adjacent tokens of one text that are likely to be of one pool, with that text's index and the pool."""
    if not candidates.size:
        return
    kinds = tokens.kinds[candidates]
    pooled = _pooled(scores, candidates, kinds)
    likely = pooled >= _FLOORS
    likely[(kinds == BREAK) | (candidates == 0)] = False
    pools, places = likely.T.nonzero()
    if not places.size:
        return
    indices, strengths, scores = candidates[places], pooled[places, pools], scores[places]
    firm = strengths >= _EXTENTS[pools]
    owners = tokens.owners[indices]
    origins = tokens.text_starts[owners]
    starts, ends = tokens.starts[indices] - origins, tokens.ends[indices] - origins
    opens = (
        (indices[1:] != indices[:-1] + 1)
        | (pools[1:] != pools[:-1])
        | (owners[1:] != owners[:-1])
        | (firm[1:] != firm[:-1])
        | (starts[1:] - ends[:-1] > _WIDEST_GAP)
        | (scores[1:, BEGINS] > 0.5)
    )
    columns = (
        starts,
        ends,
        strengths,
        kinds[places] == SYMBOL,
        scores[:, IS_PUBLIC],
        tokens.fame[indices],
        places,
    )
    rows = list(map(_Token, *(column.tolist() for column in columns)))
    edges = [0, *(opens.nonzero()[0] + 1).tolist(), len(rows)]
    owner_of, pool_of = owners.tolist(), pools.tolist()
    for first, stop in pairwise(edges):
        yield owner_of[first], pool_of[first], rows[first:stop]


def _pooled(scores: Array, candidates: Array, kinds: Array) -> Array:
    """Each candidate's probability of being of each pool."""
    pooled: Array = np.add.reduceat(scores[:, :BEGINS], _POOLS, axis=1)
    # A place whose name ends in a number is a street with a house number.
    place = pooled[:, _LOCATION] + pooled[:, _ADDRESS]
    if (numbered := (kinds == DIGIT) & (place >= _EXTENTS[_ADDRESS])).any():
        numbered[:-1] |= numbered[1:] & (candidates[1:] == candidates[:-1] + 1)
        pooled[numbered, _ADDRESS] = place[numbered]
    hidden = pooled[:, _HIDDEN_POOLS]
    pooled[np.arange(len(pooled)), _HIDDEN_POOLS[hidden.argmax(axis=1)]] = np.minimum(hidden.sum(axis=1), 1)
    return pooled


def _cells(text: str, run: list[_Token], edge: re.Pattern[str]) -> list[list[_Token]]:
    if not edge.search(text, run[0].start, run[-1].end):
        return [run]
    cuts = [
        at for at, token in enumerate(run) if token.is_symbol and edge.search(text, token.start, token.end)
    ]
    return [run[before + 1 : after] for before, after in pairwise([-1, *cuts, len(run)])]


def _span(text: str, pool: int, run: list[_Token], scores: Array) -> Span | None:
    words = [token for token in run if not token.is_symbol]
    if not words:
        return None
    start, end = words[0].start, words[-1].end
    point = _OPERATING_POINTS[pool]
    if pool != _CODE and text[start].islower() and is_everyday_word(text[start:end]):
        point = _EVERYDAY_POINT
    if pool != _CODE and not _has_word(text, start, end):
        if pool != _ADDRESS:
            return None
        point = _NUMBER_POINT
    score = _calibrated(max(map(_strength, words)), point)
    if pool == _PERSON and _is_public(words):
        return Span(start, end, PUBLIC_PERSON, score)
    if pool != _CODE:
        return Span(start, end, CLASSES[pool], score)
    rows = [scores[token.place, _CODE + 1 : BEGINS].tolist() for token in words]
    votes = list(map(sum, zip(*rows, strict=True)))
    entity_type = CLASSES[_CODE + votes.index(max(votes))]
    if entity_type == "SECRET":
        start, end = run[0].start, run[-1].end
        if (following := _NEXT_FIELD.search(text, start + 1, end + _LOOK_AROUND)) and following.start() < end:
            end = following.start()
    elif entity_type == "PHONE_NUMBER":
        glued = _GLUED_WORD.match(text, start, end)
        start = glued.end() if glued else run[0].start
    else:
        before = _ID_BEFORE.search(text, max(start - _LOOK_AROUND, 0), start)
        after = _ID_AFTER.match(text, end, end + _LOOK_AROUND)
        start, end = before.start() if before else start, after.end() if after else end
    return Span(start, end, entity_type, score) if end - start >= _SHORTEST_CODE else None


def _is_public(name: list[_Token]) -> bool:
    point = _PUBLIC_POINTS[min(map(_fame, name[1:]))] if len(name) > 1 else _PUBLIC_POINT_OF_ONE_WORD
    return sum(map(_publicity, name)) > point * len(name)


def _calibrated(strength: float, point: float) -> float:
    if strength >= point:
        score = DEFAULT_THRESHOLD + (_TOP_SCORE - DEFAULT_THRESHOLD) * (strength - point) / (1 - point)
        return int(100 * score + 0.5) / 100
    return max(LOWEST_THRESHOLD, int(100 * DEFAULT_THRESHOLD * strength / point) / 100)
