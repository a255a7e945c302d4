"""Erases what a tenant left with the gateway. It runs in a process of its own, beside the gateway or without it."""

from typing import NamedTuple

from prometheus_client import Counter

from nymgate.contract.envelopes import Tenant
from nymgate.gateway.config.tables import StateTables

from .cache import cache_prefix, request_purge
from .capture import purge_captures
from .chains import MAX_LINKS, chain_prefix
from .sqlite import SqliteStore
from .stores import ValkeyStore


class Purged(NamedTuple):
    captures: int
    chains: int
    answers: int | None
    """None where they are in a running gateway's memory, which drops them by itself."""


async def purge(config: StateTables, tenant: Tenant) -> Purged:
    """Raises StoreError or OSError."""
    server, namespace = config.server, config.cache.namespace
    captures = purge_captures(config.capture_path, tenant)
    errors = Counter("errors", "Not exported.", registry=None)
    chains = 0
    answers: int | None = 0
    # A gateway that has moved to Valkey may still have its earlier file.
    if (path := server.state_dir / "chains.sqlite").exists():
        links = SqliteStore(path, errors, MAX_LINKS)
        try:
            chains = await links.purge(tenant)
        finally:
            await links.close()
    if server.store_url:
        shared = ValkeyStore(server.store_url, server.store_password, errors)
        try:
            chains += await shared.purge(chain_prefix(namespace), tenant)
            answers = await shared.purge(cache_prefix(namespace), tenant)
        finally:
            await shared.close()
    elif config.cache.enabled:
        request_purge(server.state_dir, tenant)
        answers = None
    return Purged(captures, chains, answers)
