"""Mappings by token. Only the token's holder can find or read one, so the store alone reveals nothing."""

import hashlib
import secrets

import msgspec

from nymgate.common.sealing import Seal
from nymgate.contract.envelopes import Tenant
from nymgate.core.placeholders.mapping import Mapping

from .store import Store, tenant_glob, tenant_prefix

_NAMESPACE = "nymgate:map1:"
_MAPPING = msgspec.msgpack.Decoder(Mapping)


class Vault:
    def __init__(self, store: Store) -> None:
        self._store = store

    def deposit(self, mapping: Mapping, tenant: Tenant, ttl: int) -> str:
        token = secrets.token_urlsafe(32)
        key, seal, owner = _derive(token, tenant)
        self._store.put({key: seal.close(msgspec.msgpack.encode(mapping), owner)}, ttl)
        return token

    def redeem(self, token: str, tenant: Tenant) -> Mapping | None:
        """None alike for an unknown, an expired and a foreign token."""
        key, seal, owner = _derive(token, tenant)
        sealed = self._store.get([key]).get(key)
        plain = sealed and seal.open(sealed, owner)
        return _MAPPING.decode(plain) if plain else None

    def purge(self, tenant: Tenant) -> int:
        return self._store.delete(f"{_NAMESPACE}{tenant_glob(tenant)}*")

    def check(self) -> None:
        self._store.get([f"{_NAMESPACE}probe"])

    def sweep(self) -> None:
        self._store.sweep()


def _derive(token: str, tenant: Tenant) -> tuple[str, Seal, bytes]:
    digest = hashlib.blake2b(token.encode(), person=b"nymgate/1/vault").digest()
    owner = msgspec.json.encode((tenant.org, tenant.team, tenant.project, tenant.key))
    return f"{_NAMESPACE}{tenant_prefix(tenant)}{digest[:16].hex()}", Seal(digest[32:]), owner
