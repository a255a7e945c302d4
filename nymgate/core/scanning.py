"""Finds the spans of a request's texts, scanning only what the cache does not know.

Long texts are cut into pieces, and the pieces that are new are grouped into batches. A batch stands alone, so a caller
with several processes can have any of them scan it. What nobody else has scanned, `Scan.spans` scans itself.
"""

import hashlib
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import msgspec

from nymgate.contract.envelopes import Tenant

from .cache import Cache, NoCache
from .detect.detector import Detector
from .detect.pieces import Bounds, Piece, find_bounds, split
from .detect.span import Span
from .policy.resolve import EffectivePolicy, Policy, Scope

# About this much text is one batch: short enough that a small request never waits long behind it.
BATCH_CHARACTERS = 32_000
# Storing the spans of less text than this takes about as long as finding them again.
SHORTEST_CACHED = 1_000
# What a text costs to scan besides its characters.
_CHARACTERS_PER_TEXT = 40

Pieces = dict[str, str]
"""Text by id."""
Scanned = dict[str, bytes]
"""Packed spans by the id of their piece."""

_pack = msgspec.msgpack.encode
_unpack = msgspec.msgpack.Decoder(list[Span]).decode


_NO_CACHE = NoCache()


class Batch(NamedTuple):
    scope: Scope
    fingerprint: bytes
    pieces: Pieces
    is_cached: bool


class _Plan(NamedTuple):
    wanted: frozenset[str]
    fingerprint: bytes
    """Equal for policies under which a text has the same spans."""


class Scanner:
    def __init__(self, detector: Detector, policy: Policy, cache: Cache) -> None:
        self._detector, self._policy, self._cache = detector, policy, cache
        self._plan = lru_cache(maxsize=256)(self._make_plan)
        self._bounds_fingerprint = hashlib.sha256(f"bounds/{detector.fingerprint}".encode()).digest()

    def begin(self, texts: list[str], scope: Scope) -> "Scan":
        policy = self._policy.resolve(scope)
        bounds_of = partial(self._bounds, scope.tenant)
        return Scan(
            self,
            self._cache if sum(map(len, texts)) >= SHORTEST_CACHED else _NO_CACHE,
            {text: split(text, bounds_of) for text in texts} if policy.treatments else {},
            scope,
            self._plan(policy).fingerprint,
        )

    def fingerprint(self, policy: EffectivePolicy) -> bytes:
        return self._plan(policy).fingerprint

    def scan(self, batch: Batch) -> Scanned:
        policy = self._policy.resolve(batch.scope)
        wanted, fingerprint = self._plan(policy)
        if fingerprint != batch.fingerprint:
            # The batch was made before a reload, and this policy's spans must not pass for the old one's.
            return {}
        finders = [finder.find for finder in policy.finders]
        found = self._detector.scan(list(batch.pieces.values()), wanted, finders)
        scanned = dict(zip(batch.pieces, map(_pack, found), strict=True))
        if batch.is_cached:
            self._cache.put(scanned)
        return scanned

    def _bounds(self, tenant: Tenant, text: str) -> list[Bounds]:
        """Cached too, since finding where to cut a long text costs a twentieth of scanning it."""
        (key,) = self._cache.ids([text], tenant, self._bounds_fingerprint)
        if packed := self._cache.get([key]).get(key):
            return msgspec.msgpack.decode(packed, type=list[Bounds])
        bounds = find_bounds(text)
        self._cache.put({key: _pack(bounds)})
        return bounds

    def _make_plan(self, policy: EffectivePolicy) -> _Plan:
        wanted = frozenset(policy.treatments)
        if "PERSON" in wanted:
            # Beside NER the patterns cost little, and entries then outlive most changes of policy.
            wanted |= self._detector.default_types
        parts = (
            self._detector.fingerprint,
            *sorted(wanted),
            *sorted(finder.digest for finder in policy.finders),
        )
        return _Plan(wanted, hashlib.sha256("\0".join(parts).encode()).digest())


class Scan:
    """One request's texts, looked up in the cache. `batches` is what remains to be scanned."""

    def __init__(
        self,
        scanner: Scanner,
        cache: Cache,
        pieces_by_text: dict[str, list[Piece]],
        scope: Scope,
        fingerprint: bytes,
    ) -> None:
        self._scanner, self._pieces_by_text = scanner, pieces_by_text
        texts = [piece.text for pieces in pieces_by_text.values() for piece in pieces]
        self._ids = cache.ids(texts, scope.tenant, fingerprint)
        by_id = dict(zip(self._ids, texts, strict=True))
        self._scanned = cache.get(list(by_id))
        new = {key: text for key, text in by_id.items() if key not in self._scanned}
        self.batches = [Batch(scope, fingerprint, pieces, cache is not _NO_CACHE) for pieces in _batched(new)]
        self.new_characters = sum(map(len, new.values()))
        self.cached_characters = sum(map(len, by_id.values())) - self.new_characters

    def spans(self, scanned_elsewhere: Iterable[Scanned] = ()) -> dict[str, list[Span]]:
        """By text."""
        for scanned in scanned_elsewhere:
            self._scanned |= scanned
        for batch in self.batches:
            if not batch.pieces.keys() <= self._scanned.keys():
                self._scanned |= self._scanner.scan(batch)
        packed = map(self._scanned.__getitem__, self._ids)
        return {
            text: [span for piece in pieces for span in piece.adopt(_unpack(next(packed)))]
            for text, pieces in self._pieces_by_text.items()
        }


def _batched(pieces: Pieces) -> Iterator[Pieces]:
    batch: Pieces = {}
    size = 0
    for key, text in pieces.items():
        if batch and size + len(text) > BATCH_CHARACTERS:
            yield batch
            batch, size = {}, 0
        batch[key] = text
        size += len(text) + _CHARACTERS_PER_TEXT
    if batch:
        yield batch
