"""The response cache. It holds answers as the provider sent them, placeholders and all, and none with a finding."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from nymgate.common.reload import stamps
from nymgate.common.tenants import tenant_glob
from nymgate.contract.envelopes import Tenant
from nymgate.gateway.config.tables import GatewayConfig, RouteCache
from nymgate.gateway.documents import LARGE_BYTES, encode
from nymgate.gateway.exchange import Answer, Exchange, Outbound
from nymgate.gateway.metrics import Metrics
from nymgate.gateway.streams.sse import data_of, has_error, split_events

from .owners import owned, without_owner
from .stores import MemoryStore, Store, StoreError

CACHE_HEADER = "x-nymgate-cache"
_FORMAT = "v1"
# Other headers differ from call to call without changing the answer.
_SIGNIFICANT_HEADERS = ("anthropic-", "openai-", "chatgpt-")
_PURGES = "cache-purges.txt"
_REPLAY_BYTES = 64 * 1024


class _Entry(msgspec.Struct, array_like=True):
    content_type: str
    is_events: bool
    body: bytes


@dataclass(frozen=True, slots=True)
class Slot:
    key: str
    ttl: int
    tenant: Tenant


class ResponseCache:
    def __init__(self, config: GatewayConfig, store: Store, metrics: Metrics) -> None:
        self._config, self._store, self._metrics = config.cache, store, metrics
        self._bases = {provider.name: str(provider.api_base) for provider in config.providers}

    async def slot_for(self, exchange: Exchange, outbound: Outbound) -> Slot | None:
        """None if this request is not to be cached."""
        if not (self._config.enabled and exchange.endpoint.cacheable):
            return None
        caller, provider = exchange.caller, exchange.destination.provider
        route = exchange.destination.cache or RouteCache()
        if not (route.enabled if caller.key is None or caller.key.cache is None else caller.key.cache):
            return None
        tenant = caller.tenant
        scope = [
            (tenant.org, tenant.team, tenant.project),
            caller.key_digest if route.per_key else None,
            caller.credential if outbound.own_key else None,
            (provider, self._bases.get(provider), outbound.path, outbound.query),
            sorted(item for item in outbound.headers.items() if item[0].startswith(_SIGNIFICANT_HEADERS)),
        ]
        digest = hashlib.sha256(encode(scope))
        if len(outbound.body) > LARGE_BYTES:
            await asyncio.to_thread(digest.update, outbound.body)
        else:
            digest.update(outbound.body)
        key = cache_prefix(self._config.namespace) + digest.hexdigest()
        return Slot(key, route.ttl_secs or self._config.default_ttl_secs, tenant)

    async def get(self, exchange: Exchange, slot: Slot) -> Answer | None:
        entry = None
        with suppress(StoreError, msgspec.DecodeError):
            if stored := await self._store.get(slot.key):
                entry = msgspec.msgpack.decode(without_owner(stored), type=_Entry)
        exchange.report["cache"] = result = "hit" if entry else "miss"
        self._metrics.cache.labels(result).inc()
        if entry is None:
            return None
        headers = {"content-type": entry.content_type, CACHE_HEADER: result}
        if entry.is_events:
            return Answer(200, headers, chunks=_replay(entry.body), is_events=True)
        return Answer(200, headers, entry.body)

    async def keep(self, exchange: Exchange, slot: Slot, answer: Answer) -> None:
        answer.headers[CACHE_HEADER] = "miss"
        if answer.status != 200:
            return
        if answer.chunks:
            answer.chunks = self._keep_stream(exchange, slot, answer, answer.chunks)
        elif "json" in answer.headers.get("content-type", ""):
            await self._put(exchange, slot, answer, answer.body)

    async def _keep_stream(
        self, exchange: Exchange, slot: Slot, answer: Answer, chunks: AsyncIterator[bytes]
    ) -> AsyncIterator[bytes]:
        """The stream is not delayed. It is stored just before its last event, after which callers hang up."""
        reader, seen = exchange.endpoint.events, bytearray()
        async for run in chunks:
            if reader and len(seen) <= self._config.max_entry_bytes:
                seen += run
                if any(reader.is_last(data_of(event)) for event in split_events(run)) and not has_error(seen):
                    await self._put(exchange, slot, answer, bytes(seen))
            yield run

    async def _put(self, exchange: Exchange, slot: Slot, answer: Answer, body: bytes) -> None:
        # Sanitized, such an answer would pass on a hit for one with placeholders that the model made up.
        has_own_values = exchange.answer_had_findings or exchange.answer_is_raw
        if len(body) <= self._config.max_entry_bytes and not has_own_values:
            entry = _Entry(answer.headers.get("content-type", "text/event-stream"), answer.is_events, body)
            with suppress(StoreError):
                await self._store.put(slot.key, owned(msgspec.msgpack.encode(entry), slot.tenant), slot.ttl)


class MemoryCache(MemoryStore):
    """`purge` cannot reach this process's memory, so it leaves its tenant in a file that is read before each use."""

    def __init__(self, max_bytes: int, state_dir: Path) -> None:
        super().__init__(max_bytes)
        self._requests = state_dir / _PURGES
        self._seen = stamps(self._requests)
        self._bytes_read = sum(size for _, _, size in self._seen)

    async def get(self, key: str) -> bytes | None:
        if (now := stamps(self._requests)) != self._seen:
            self._seen = now
            requests = self._requests.read_bytes() if now else b""
            # A file that has shrunk was started anew.
            new = requests[self._bytes_read if len(requests) > self._bytes_read else 0 :]
            self._bytes_read = len(requests)
            for glob in new.decode().split():
                self.purge(glob)
        return await super().get(key)


def request_purge(state_dir: Path, tenant: Tenant) -> None:
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (state_dir / _PURGES).open("a") as requests:
        requests.write(f"{tenant_glob(tenant)}\n")


def cache_prefix(namespace: str) -> str:
    return f"{namespace}:cache:{_FORMAT}:"


async def _replay(events: bytes) -> AsyncIterator[bytes]:
    start = 0
    while start < len(events):
        boundary = events.find(b"\n\n", start + _REPLAY_BYTES)
        end = boundary + 2 if boundary >= 0 else len(events)
        yield events[start:end]
        start = end
