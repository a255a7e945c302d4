"""Keeps the core's digests of restored values in the vault's store."""

from collections.abc import Sequence
from contextlib import suppress

from nymgate.common.tenants import tenant_glob, tenant_prefix
from nymgate.contract.envelopes import Tenant
from nymgate.sanitizer.config import ServiceSettings

from .store import Store, StoreError

_NAMESPACE = "nymgate:seen1:"


class StoredMemory:
    def __init__(self, store: Store, settings: ServiceSettings) -> None:
        self._store, self._settings = store, settings

    def get(self, tenant: Tenant, keys: Sequence[str]) -> dict[str, bytes]:
        prefix = _NAMESPACE + tenant_prefix(tenant)
        found = self._store.get([prefix + key for key in keys])
        return {key.removeprefix(prefix): entry for key, entry in found.items()}

    def remember(self, tenant: Tenant, entries: dict[str, bytes], *, urgent: bool) -> None:
        self._put(tenant, entries, self._settings.remembered_ttl_secs, urgent=urgent)

    def keep_turn(self, tenant: Tenant, key: str, sealed: bytes, *, may_be_signed: bool) -> None:
        # A signature binds the history for as long as the conversation lasts, and a prompt cache for about an hour.
        ttl = self._settings.stateful_token_ttl_secs if may_be_signed else self._settings.token_ttl_secs
        with suppress(StoreError):
            self._put(tenant, {key: sealed}, ttl)

    def purge(self, tenant: Tenant) -> int:
        return self._store.delete(f"{_NAMESPACE}{tenant_glob(tenant)}*")

    def _put(self, tenant: Tenant, entries: dict[str, bytes], ttl: int, *, urgent: bool = False) -> None:
        prefix = _NAMESPACE + tenant_prefix(tenant)
        self._store.put({prefix + key: entry for key, entry in entries.items()}, ttl, urgent=urgent)
