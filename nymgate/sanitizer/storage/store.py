"""Expiring key-value storage. Everything in it is sealed by its caller, and every key is a digest."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Protocol

from nymgate.contract.envelopes import Tenant

PROBE = {"nymgate:probe": b""}


class StoreError(Exception):
    """The store cannot be used just now. The message names the cause and no data."""


class Store(Protocol):
    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        """The live ones among the keys."""

    def put(self, values: Mapping[str, bytes], ttl: int, *, urgent: bool = False) -> None:
        """An `urgent` write may use the room that a store keeps free."""

    def check(self) -> None:
        """Raise StoreError unless a write would succeed now."""

    def delete(self, glob: str) -> int: ...

    def sweep(self) -> None:
        """Erase what has expired."""


@lru_cache(maxsize=4096)
def tenant_prefix(tenant: Tenant) -> str:
    return "".join(f"{_digest(part)}:" for part in (tenant.org, tenant.team, tenant.project, tenant.key))


def tenant_glob(tenant: Tenant) -> str:
    """Matches the prefix of every tenant that agrees with this one wherever this one is set."""
    parts = (tenant.org, tenant.team, tenant.project, tenant.key)
    return "".join(f"{'?' * 16 if part is None else _digest(part)}:" for part in parts)


def _digest(part: str | None) -> str:
    return "0" * 16 if part is None else hashlib.sha256(f"nymgate/1/tenant/{part}".encode()).hexdigest()[:16]
