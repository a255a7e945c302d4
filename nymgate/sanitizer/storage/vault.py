"""Mappings by token. Only the token's holder can find or read one, so the store alone reveals nothing.

A mapping with no parent is one row, in format 1. Along a chain, a row in format 2 holds only the entries that
its turn added, and the addresses of earlier rows. So storage grows with what is new, and an address, like a
token, both finds a row and decrypts it.

A row's parents would be enough to find all the others, but only one read after another. So the nth row of a
chain also points 2, 4, 8... rows back, for each of those that divides n. That is two addresses a row on
average, and a chain of n rows is read in at most 2 log n rounds.

A row must last as long as any token that needs it. Each new turn stores again those earlier rows that would
expire before it, for a thirtieth longer than needed, so that most turns find nothing to do. This does not
prolong the earlier turns' own tokens.
"""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from nymgate.common.sealing import Seal
from nymgate.common.tenants import tenant_glob, tenant_prefix
from nymgate.contract.envelopes import Tenant
from nymgate.core.placeholders.mapping import Mapping

from .store import Store

_NAMESPACE = "nymgate:map1:"
_MAPPING = msgspec.msgpack.Decoder(Mapping)
_FORMAT_1, _FORMAT_2 = b"\x01", b"\x02"


class _Row(msgspec.Struct, array_like=True):
    """Format 2. A row in format 1 is read as one with all the defaults."""

    mapping: Mapping
    earlier: tuple[bytes, ...] = ()
    position: int = 1
    """Higher than that of any row which it builds on."""
    token_expires: float | None = None
    kept_until: float = 0


_ROW = msgspec.msgpack.Decoder(_Row)


@dataclass(frozen=True)
class Lineage:
    """What some tokens stand for together, and the rows that hold it, by address and oldest first."""

    mapping: Mapping
    rows: dict[bytes, _Row]

    def copy_of_mapping(self) -> Mapping:
        """For a turn to change. What it added is then found by comparing with the original."""
        return replace(self.mapping, entries=[replace(entry) for entry in self.mapping.entries])


class Vault:
    def __init__(self, store: Store) -> None:
        self._store = store

    def deposit(self, mapping: Mapping, tenant: Tenant, ttl: int, parents: Lineage | None = None) -> str:
        token = secrets.token_urlsafe(32)
        stored: Mapping | _Row = mapping
        if parents:
            needed = {address: row for address, row in parents.rows.items() if row.mapping.entries}
            self._keep(needed, tenant, ttl)
            known = {entry.placeholder: entry for entry in parents.mapping.entries}
            added = [entry for entry in mapping.entries if known.get(entry.placeholder) != entry]
            expires = time.time() + ttl
            stored = _Row(
                replace(mapping, entries=added), _pointers(needed), len(needed) + 1, expires, expires
            )
        self._put({_address(token): stored}, tenant, ttl)
        return token

    def redeem(self, token: str, tenant: Tenant) -> Mapping | None:
        """None alike for an unknown, an expired and a foreign token."""
        lineage = self.trace([token], tenant)
        return lineage.mapping if lineage else None

    def trace(self, tokens: Sequence[str], tenant: Tenant) -> Lineage | None:
        """None unless all that the tokens stand for is there. The settings are those of the first."""
        heads = [_address(token) for token in tokens]
        rows: dict[bytes, _Row] = {}
        wanted, reached = set(heads), set[bytes]()
        while wanted:
            found = self._get(wanted, tenant)
            if len(found) < len(wanted):
                return None
            rows |= found
            pointed_at = {address for row in found.values() for address in row.earlier}
            reached |= pointed_at
            wanted = {address for address in pointed_at if address not in rows}
        now = time.time()
        if any((rows[head].token_expires or now) < now for head in heads if head not in reached):
            return None
        mapping = rows[heads[0]].mapping
        if len(rows) > 1:
            rows = dict(sorted(rows.items(), key=lambda item: (item[1].position, item[0])))
            entries = {entry.placeholder: entry for row in rows.values() for entry in row.mapping.entries}
            mapping = replace(mapping, entries=list(entries.values()))
        return Lineage(mapping, rows)

    def renew(self, token: str, tenant: Tenant, ttl: int) -> None:
        """Let a live token last for another `ttl` seconds."""
        if lineage := self.trace([token], tenant):
            head = lineage.rows[_address(token)]
            head.token_expires = max(head.token_expires or 0, time.time() + ttl)
            self._keep(lineage.rows, tenant, ttl, changed=head)

    def purge(self, tenant: Tenant) -> int:
        return self._store.delete(f"{_NAMESPACE}{tenant_glob(tenant)}*")

    def _keep(self, rows: dict[bytes, _Row], tenant: Tenant, ttl: int, changed: _Row | None = None) -> None:
        now, longer = time.time(), ttl + ttl // 30 + 1
        if changed:
            longer = max(longer, int(changed.kept_until - now) + 1)
        due = {
            address: replace(row, token_expires=row.token_expires or now + ttl, kept_until=now + longer)
            for address, row in rows.items()
            if row.kept_until < now + ttl or row is changed
        }
        if due:
            self._put(dict(due), tenant, longer)

    def _get(self, addresses: set[bytes], tenant: Tenant) -> dict[bytes, _Row]:
        keys, owner = {_key(address, tenant): address for address in addresses}, _owner(tenant)
        rows = {}
        for key, sealed in self._store.get(list(keys)).items():
            address, mark = keys[key], sealed[:1]
            if mark in (_FORMAT_1, _FORMAT_2) and (plain := _seal(address, mark).open(sealed, owner)):
                rows[address] = _Row(_MAPPING.decode(plain)) if mark == _FORMAT_1 else _ROW.decode(plain)
        return rows

    def _put(self, rows: dict[bytes, Mapping | _Row], tenant: Tenant, ttl: int) -> None:
        sealed = {
            _key(address, tenant): _seal(address, _FORMAT_2 if isinstance(row, _Row) else _FORMAT_1).close(
                msgspec.msgpack.encode(row), _owner(tenant)
            )
            for address, row in rows.items()
        }
        self._store.put(sealed, ttl)


def _pointers(rows: dict[bytes, _Row]) -> tuple[bytes, ...]:
    """For a row that follows these: the ones that no other points to, and the shortcuts."""
    addresses, position = list(rows), len(rows) + 1
    reached = {address for row in rows.values() for address in row.earlier}
    steps = (1 << power for power in range(1, position.bit_length()))
    shortcuts = [addresses[-step] for step in steps if step < position and position % step == 0]
    return tuple(dict.fromkeys([*(address for address in addresses if address not in reached), *shortcuts]))


def _address(token: str) -> bytes:
    """Sixteen bytes that name the row, and then its key."""
    digest = hashlib.blake2b(token.encode(), person=b"nymgate/1/vault").digest()
    return digest[:16] + digest[32:]


def _key(address: bytes, tenant: Tenant) -> str:
    return f"{_NAMESPACE}{tenant_prefix(tenant)}{address[:16].hex()}"


def _seal(address: bytes, mark: bytes) -> Seal:
    return Seal(address[16:], format_mark=mark)


def _owner(tenant: Tenant) -> bytes:
    return msgspec.json.encode((tenant.org, tenant.team, tenant.project, tenant.key))
