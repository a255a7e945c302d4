"""Applies the egress policy to the addresses that a host name resolves to."""

import errno
import socket

from aiohttp import ThreadedResolver
from aiohttp.abc import AbstractResolver, ResolveResult

from nymgate.gateway.config.egress import EgressPolicy


class EgressDeniedError(OSError):
    def __init__(self, setting: str) -> None:
        super().__init__(errno.EACCES, f"egress.{setting} denies its address")


class EgressResolver(AbstractResolver):
    """Drops denied addresses. The connection goes to what it returns, so a name cannot rebind in between."""

    def __init__(self, policy: EgressPolicy, resolver: AbstractResolver | None = None) -> None:
        self._policy = policy
        self._resolver = resolver or ThreadedResolver()

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await self._resolver.resolve(host, port, family)
        allowed = [result for result in found if not self._policy.denies(host, result["host"])]
        if found and not allowed:
            raise EgressDeniedError(self._policy.denies(host, found[0]["host"]) or "")
        return allowed

    async def close(self) -> None:
        await self._resolver.close()
