"""Marks a stored entry with the tenant that it belongs to, so that `purge` can find it. Its key must not tell."""

from fnmatch import fnmatchcase

from nymgate.common.tenants import tenant_glob, tenant_prefix
from nymgate.contract.envelopes import Tenant

_MARK = b"owner1:"
HEAD_BYTES = len(_MARK) + len(tenant_prefix(Tenant()))


def owned(entry: bytes, tenant: Tenant) -> bytes:
    return _MARK + tenant_prefix(tenant).encode() + entry


def without_owner(stored: bytes) -> bytes:
    return stored[HEAD_BYTES:] if stored.startswith(_MARK) else stored


def belongs_to(stored: bytes, glob: str) -> bool:
    """`glob` is a `tenant_glob`. An entry from release 0.1.0 has no mark, and goes only with everyone's."""
    if not stored.startswith(_MARK):
        return glob == tenant_glob(Tenant())
    return fnmatchcase(stored[len(_MARK) : HEAD_BYTES].decode("latin-1"), glob)
