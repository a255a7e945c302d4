"""Stands for a tenant in a store, without its names."""

import hashlib
from functools import lru_cache

from nymgate.contract.envelopes import Tenant


@lru_cache(maxsize=4096)
def tenant_prefix(tenant: Tenant) -> str:
    return "".join(f"{_digest(part)}:" for part in (tenant.org, tenant.team, tenant.project, tenant.key))


def tenant_glob(tenant: Tenant) -> str:
    """Matches the prefix of every tenant that agrees with this one wherever this one is set."""
    parts = (tenant.org, tenant.team, tenant.project, tenant.key)
    return "".join(f"{'?' * 16 if part is None else _digest(part)}:" for part in parts)


def _digest(part: str | None) -> str:
    return "0" * 16 if part is None else hashlib.sha256(f"nymgate/1/tenant/{part}".encode()).hexdigest()[:16]
