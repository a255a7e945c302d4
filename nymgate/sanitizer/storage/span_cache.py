"""Spans by a keyed digest of the text, so that a turn pays only for what is new. A failure is a miss."""

import hashlib
import logging
from collections.abc import Iterable, Sequence

from nymgate.common.logs import log
from nymgate.common.sealing import Seal
from nymgate.common.tenants import tenant_glob, tenant_prefix
from nymgate.contract.envelopes import Tenant
from nymgate.core.keys import Keys

from .store import Store, StoreError

TTL_SECONDS = 6 * 3600
MAX_ROWS = 500_000

_NAMESPACE = "nymgate:spans1:"


class StoredSpans:
    def __init__(self, store: Store, keys: Keys) -> None:
        self._store = store
        self._id_key = keys.cache_ids
        # Sealed, because an entry that was emptied in the store would let its text through.
        self._seal = Seal(keys.cache_seal)
        self._failing = False

    def ids(self, texts: Iterable[str], tenant: Tenant, version: bytes) -> list[str]:
        prefix = _NAMESPACE + tenant_prefix(tenant)
        keyed = hashlib.sha256(self._id_key + version + prefix.encode())
        ids = []
        for text in texts:
            digest = keyed.copy()
            digest.update(text.encode())
            # Half of the digest, which also rules out length extension.
            ids.append(prefix + digest.hexdigest()[:32])
        return ids

    def get(self, ids: Sequence[str]) -> dict[str, bytes]:
        try:
            sealed = self._store.get(ids)
        except StoreError as error:
            self._bypass(error)
            return {}
        return {
            key: plain for key, value in sealed.items() if (plain := self._seal.open(value, key.encode()))
        }

    def put(self, packed: dict[str, bytes]) -> None:
        try:
            self._store.put(
                {key: self._seal.close(plain, key.encode()) for key, plain in packed.items()}, TTL_SECONDS
            )
        except StoreError as error:
            self._bypass(error)
        else:
            self._failing = False

    def purge(self, tenant: Tenant) -> int:
        return self._store.delete(f"{_NAMESPACE}{tenant_glob(tenant)}*")

    def _bypass(self, error: StoreError) -> None:
        if not self._failing:
            log(logging.WARNING, "span_cache_bypassed", cause=str(error))
        self._failing = True
