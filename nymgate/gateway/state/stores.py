"""Places for bytes with a lifetime: memory and Valkey here, and SQLite in sqlite.py."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Protocol

from cachetools import TLRUCache
from prometheus_client import Counter
from yarl import URL

from nymgate.common.logs import log
from nymgate.common.tenants import tenant_glob
from nymgate.common.valkey import connection_options
from nymgate.contract.envelopes import Tenant

from .owners import HEAD_BYTES, belongs_to

_VALKEY_SECONDS = 1.0
_ENTRY_OVERHEAD = 400
_KEYS_PER_SCAN = 1000


class StoreError(Exception):
    """The store cannot be used now. It has been counted and logged."""


class Store(Protocol):
    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, value: bytes, ttl: int) -> None: ...

    async def close(self) -> None: ...


class DurableStore(Store, Protocol):
    async def get_many(self, keys: Sequence[str]) -> dict[str, bytes]: ...

    async def flush(self) -> None:
        """Return once all that was put would survive this process."""

    async def check(self, key: str) -> None:
        """Raise StoreError unless the store works now. It may write under `key`."""


class MemoryStore:
    def __init__(self, max_bytes: int) -> None:
        self._entries: TLRUCache[str, tuple[bytes, int]] = TLRUCache(
            max_bytes,
            ttu=lambda _, entry, now: now + entry[1],
            getsizeof=lambda entry: len(entry[0]) + _ENTRY_OVERHEAD,
        )

    async def get(self, key: str) -> bytes | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    async def put(self, key: str, value: bytes, ttl: int) -> None:
        if len(value) + _ENTRY_OVERHEAD <= self._entries.maxsize:
            self._entries[key] = value, ttl

    def purge(self, glob: str) -> None:
        for key in [key for key, (value, _) in self._entries.items() if belongs_to(value, glob)]:
            self._entries.pop(key, None)

    async def close(self) -> None:
        self._entries.clear()


class ValkeyStore:
    """After a time-out, calls fail at once for a moment, so that a hung Valkey does not slow each request."""

    def __init__(self, url: URL, password: str | None, errors: Counter) -> None:
        # Imported here because it takes a tenth of the gateway's start.
        from valkey import ValkeyError
        from valkey.asyncio import BlockingConnectionPool, Valkey

        options = connection_options(str(url), password)
        pool = BlockingConnectionPool.from_url(str(url), max_connections=64, **options)
        self._client = Valkey.from_pool(pool)
        self._failures = (ValkeyError, OSError)
        self._errors = errors
        self._resting_until = 0.0

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = await self._call(lambda: self._client.get(key))
        return value

    async def put(self, key: str, value: bytes, ttl: int) -> None:
        await self._call(lambda: self._client.set(key, value, ex=ttl))

    async def get_many(self, keys: Sequence[str]) -> dict[str, bytes]:
        values = await self._call(lambda: self._client.mget(keys))
        return {key: value for key, value in zip(keys, values, strict=True) if value is not None}

    async def flush(self) -> None:
        """A put returns only when the server has it."""

    async def check(self, key: str) -> None:
        await self.put(key, b"", 1)

    async def purge(self, prefix: str, tenant: Tenant) -> int:
        """Erases the tenant's entries among those whose keys start with `prefix`."""
        pattern = re.sub(r"[][*?\\]", r"\\\g<0>", prefix) + "*"
        erased, cursor = 0, None
        while cursor != 0:
            cursor, keys = await self._call(partial(self._client.scan, cursor or 0, pattern, _KEYS_PER_SCAN))
            reading = self._client.pipeline(transaction=False)
            for key in keys:
                reading.getrange(key, 0, HEAD_BYTES - 1)
            heads = zip(keys, await self._call(reading.execute), strict=True)
            if own := [key for key, head in heads if head and belongs_to(head, tenant_glob(tenant))]:
                erased += await self._call(partial(self._client.unlink, *own))
        return erased

    async def close(self) -> None:
        await self._client.aclose()

    async def _call(self, command: Callable[[], Awaitable[Any]]) -> Any:
        if time.monotonic() < self._resting_until:
            self._errors.inc()
            raise StoreError
        try:
            async with asyncio.timeout(_VALKEY_SECONDS):
                return await command()
        except self._failures as error:
            if isinstance(error, TimeoutError):
                self._resting_until = time.monotonic() + 2 * _VALKEY_SECONDS
            self._errors.inc()
            log(logging.WARNING, "store_failed", store="valkey", error=error)
            raise StoreError from None
