"""Runs the detector on the pieces of a request that the cache does not know."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache, partial

import msgspec

from nymgate.contract.envelopes import Tenant
from nymgate.sanitizer.storage.span_cache import SpanCache, pack, unpack

from .detect.detector import Detector
from .detect.pieces import Bounds, find_bounds, split
from .detect.span import Span
from .policy.resolve import EffectivePolicy

# About this much text is one job: short enough that a small request never waits long behind it.
BATCH_CHARACTERS = 32_000
# What a text costs to scan besides its characters.
_CHARACTERS_PER_TEXT = 40

Pieces = dict[str, str]
"""Text by cache id."""
Scanned = dict[str, bytes]
"""Packed spans by cache id."""


class TooMuchForOne(Exception):
    """The text that is new should be shared among the workers."""

    def __init__(self, batches: list[Pieces]) -> None:
        self.batches = batches


class Scanner:
    def __init__(self, detector: Detector, cache: SpanCache) -> None:
        self._detector = detector
        self._cache = cache
        self._plan = lru_cache(maxsize=256)(self._make_plan)
        self._bounds_fingerprint = hashlib.sha256(f"bounds/{detector.fingerprint}".encode()).digest()
        self._scanned = self._cached = 0

    def spans(
        self, texts: list[str], policy: EffectivePolicy, tenant: Tenant, scanned: Scanned | None
    ) -> dict[str, list[Span]]:
        """Raises TooMuchForOne unless `scanned` is given, which holds what the workers made of it."""
        if not policy.treatments:
            return {}
        bounds_of = partial(self._bounds, tenant)
        split_texts = [split(text, bounds_of) for text in texts]
        piece_texts = [piece.text for pieces in split_texts for piece in pieces]
        ids = self._cache.ids(piece_texts, tenant, self.fingerprint(policy))
        unknown = {
            key: text for key, text in zip(ids, piece_texts, strict=True) if key not in (scanned or ())
        }
        known = self._cache.get(list(unknown))
        batches = list(_batches({key: text for key, text in unknown.items() if key not in known}))
        if len(batches) > 1 and scanned is None:
            raise TooMuchForOne(batches)
        self._cached += sum(len(unknown[key]) for key in known)
        known.update(scanned or {})
        for batch in batches:
            known.update(self.scan(batch, policy))
        packed = map(known.__getitem__, ids)
        return {
            text: [span for piece in pieces for span in piece.adopt(unpack(next(packed)))]
            for text, pieces in zip(texts, split_texts, strict=True)
        }

    def scan(self, batch: Pieces, policy: EffectivePolicy) -> Scanned:
        texts = list(batch.values())
        found = self._detector.scan(texts, self._plan(policy)[0], [finder.find for finder in policy.finders])
        self._scanned += sum(map(len, texts))
        scanned = dict(zip(batch, map(pack, found), strict=True))
        self._cache.put(scanned)
        return scanned

    def fingerprint(self, policy: EffectivePolicy) -> bytes:
        """Equal for policies under which a text has the same spans."""
        return self._plan(policy)[1]

    def take_counts(self) -> tuple[int, int]:
        """The characters scanned, and those answered from the cache, since the last call."""
        counts = self._scanned, self._cached
        self._scanned = self._cached = 0
        return counts

    def _bounds(self, tenant: Tenant, text: str) -> list[Bounds]:
        """Cached too, since finding where to cut a long text costs a twentieth of scanning it."""
        (key,) = self._cache.ids([text], tenant, self._bounds_fingerprint)
        if packed := self._cache.get([key]).get(key):
            return msgspec.msgpack.decode(packed, type=list[Bounds])
        bounds = find_bounds(text)
        self._cache.put({key: msgspec.msgpack.encode(bounds)})
        return bounds

    def _make_plan(self, policy: EffectivePolicy) -> tuple[frozenset[str], bytes]:
        """The types to look for, and a digest of all that the result depends on."""
        wanted = frozenset(policy.treatments)
        if "PERSON" in wanted:
            # Beside NER the patterns cost little, and entries then outlive most changes of policy.
            wanted |= self._detector.default_types
        parts = (
            self._detector.fingerprint,
            *sorted(wanted),
            *sorted(finder.digest for finder in policy.finders),
        )
        return wanted, hashlib.sha256("\0".join(parts).encode()).digest()


def _batches(pieces: Pieces) -> Iterator[Pieces]:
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
