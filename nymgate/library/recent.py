"""What a library's Sanitizer keeps between calls. It is in memory, bounded, and holds no text."""

import hashlib
import threading
from collections.abc import Iterable, Sequence

from cachetools import LRUCache

from nymgate.contract.envelopes import Tenant
from nymgate.core.scanning import Scanned

_MAX_BYTES = 16 * 1024 * 1024
_BYTES_PER_ENTRY = 250
_MAX_DIGESTS = 200_000


class RecentSpans:
    """A span cache, so that a conversation's next turn pays only for what is new."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._packed: LRUCache[str, bytes] = LRUCache(_MAX_BYTES, lambda spans: len(spans) + _BYTES_PER_ENTRY)

    def ids(self, texts: Iterable[str], tenant: Tenant, version: bytes) -> list[str]:
        prefix = version + repr(tenant).encode()
        return [hashlib.sha256(prefix + text.encode()).hexdigest() for text in texts]

    def get(self, ids: Sequence[str]) -> Scanned:
        with self._lock:
            return {key: self._packed[key] for key in ids if key in self._packed}

    def put(self, packed: Scanned) -> None:
        with self._lock:
            self._packed.update(packed)


class RecentMemory:
    """The digests of restored values, which differ by tenant. When it is full, the least recently used make way."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: LRUCache[str, bytes] = LRUCache(_MAX_DIGESTS)

    def get(self, tenant: Tenant, keys: Sequence[str]) -> dict[str, bytes]:
        with self._lock:
            return {key: self._entries[key] for key in keys if key in self._entries}

    def remember(self, tenant: Tenant, entries: dict[str, bytes], *, urgent: bool = False) -> None:
        with self._lock:
            self._entries.update(entries)

    def keep_turn(self, tenant: Tenant, key: str, sealed: bytes, *, may_be_signed: bool) -> None:
        self.remember(tenant, {key: sealed})
