"""The client side. Every call checks that the work was done, so that no error or refusal counts as speed."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from typing import TypeVar

import aiohttp
import msgspec
from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

from nymgate.contract.duplex import DuplexClient

from . import dialects
from .dialects import EMAIL, PATHS, STREAM_PATHS
from .inputs import Json, Sample
from .processes import BenchmarkError, Server, require
from .stand_ins import PLAIN, SANITIZED

KEY = f"sk-{secrets.token_hex(24)}"
_HEADERS = {"authorization": f"Bearer {KEY}", "content-type": "application/json"}
_CALL_SECONDS = 600

T = TypeVar("T")
encode, decode = msgspec.json.encode, msgspec.json.decode


async def each(call: Callable[[T], Awaitable[object]], items: Iterable[T], at_once: int = 1) -> None:
    waiting = iter(items)

    async def lane() -> None:
        for item in waiting:
            await call(item)

    await asyncio.gather(*(lane() for _ in range(at_once)))


def envelope(sample: Sample, org: str) -> bytes:
    return encode(
        {"direction": "request", "tenant": {"org": org}, "reversible": True, "content": sample.body}
    )


def check_answer(answer: str, *, sanitized: bool = True, restored: bool = True) -> None:
    require((SANITIZED if sanitized else PLAIN) in answer, f"the provider got the wrong text: {answer[:300]}")
    if restored:
        require(EMAIL in answer and "EMAIL_ADDRESS" not in answer, f"not restored: {answer[:300]}")


class Caller:
    def __init__(self) -> None:
        # Servers drop idle connections after five seconds.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
        timeout = aiohttp.ClientTimeout(total=_CALL_SECONDS)
        self._session = aiohttp.ClientSession(connector=connector, headers=_HEADERS, timeout=timeout)
        self.duplex = {version: DuplexClient(version=version) for version in ("1.1", "2")}

    async def close(self) -> None:
        await self._session.close()
        for client in self.duplex.values():
            await client.close()

    async def call(
        self, server: Server, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> bytes:
        method = "POST" if body else "GET"
        async with self._session.request(method, server.url + path, data=body, headers=headers) as response:
            answer = await response.read()
        if response.status != 200:
            raise BenchmarkError(f"{path} gave {response.status}: {answer[:300]!r}\n{server.last_output()}")
        return answer

    async def contract(self, server: Server, path: str, body: bytes, version: str = "1.1") -> Json:
        if version == "1.1":
            reply = decode(await self.call(server, path, body))
        else:
            reply = decode(await self._call_http2(server, path, body))
        require(not reply.get("blocked"), f"{path} refused: {reply.get('blocked')}")
        return reply

    async def ask(self, gateway: Server, body: bytes, *, sanitized: bool = True) -> None:
        check_answer((await self.call(gateway, PATHS["chat"], body)).decode(), sanitized=sanitized)

    async def tokens(self, gateway: Server, dialect: str, body: Json) -> AsyncIterator[str]:
        async with self._session.post(gateway.url + STREAM_PATHS[dialect], data=encode(body)) as response:
            require(response.status == 200, f"a {dialect} stream got status {response.status}")
            async for line in response.content:
                if line.startswith(b"data: {") and (token := dialects.token_in(decode(line[6:]))):
                    yield token

    async def counter(self, server: Server, name: str) -> float:
        families = text_string_to_metric_families((await self.call(server, "/metrics")).decode())
        values = [sample.value for family in families for sample in family.samples if sample.name == name]
        require(values, f"there is no metric {name}")
        return sum(values)

    async def _call_http2(self, server: Server, path: str, body: bytes) -> bytes:
        exchange = await self.duplex["2"].open(URL(server.url + path), {"content-type": "application/json"})
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                await exchange.write(body, end=True)
                chunks = []
                while chunk := await exchange.read():
                    chunks.append(chunk)
            return b"".join(chunks)
        finally:
            exchange.close()
