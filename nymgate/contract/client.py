"""The gateway's side of the contract: buffered calls, and the opening of a restore stream."""

import asyncio
import math
import re
import ssl
from collections.abc import Callable, Mapping
from typing import TypeVar

import aiohttp
import msgspec
from aiohttp.abc import AbstractResolver
from yarl import URL

from .duplex import HTTP_ERRORS, Duplex, DuplexClient, HttpVersion
from .envelopes import (
    ALLOWANCE_BYTES,
    NDJSON,
    TRACE_HEADER,
    RestoreReply,
    RestoreRequest,
    SanitizeReply,
    SanitizeRequest,
)
from .errors import (
    ContractError,
    OverloadedError,
    StatusError,
    TransportError,
    ViolationError,
    connection_failed,
)
from .wire import TooDeepError, decode

MAX_REPLY_BYTES = 256 * 1024 * 1024
# Uvicorn and Node drop an idle connection after five seconds, and a call that races the drop fails.
KEEPALIVE_SECONDS = 4.0

# The keys that the APIs keep files under, and how a data URL, a PNG, a JPEG, a GIF and a PDF begin.
_MARKS_OF_FILES = (
    *(
        b'"base64"',
        b'"file_data"',
        b'"inlineData"',
        b'"inline_data"',
        b'"images"',
        b'"mimeType"',
        b'"b64_json"',
    ),
    *(b";base64,", b"iVBORw0KGgo", b"/9j", b"R0lGOD", b"JVBERi0"),
)

_ENCODER = msgspec.json.Encoder()
_SANITIZE_REPLY = msgspec.json.Decoder(SanitizeReply)
_RESTORE_REPLY = msgspec.json.Decoder(RestoreReply)
_says_overloaded = re.compile(rb'"code"\s*:\s*"overloaded"').search

ReplyT = TypeVar("ReplyT", SanitizeReply, RestoreReply)


class SanitizerClient:
    """Every failure is a ContractError. No redirect is followed, and no proxy is used."""

    def __init__(
        self,
        *,
        timeout: float,
        attachment_timeout: float = 0.0,
        max_retries: int = 0,
        headers: Mapping[str, str] | None = None,
        make_tls: Callable[[], ssl.SSLContext] = ssl.create_default_context,
        resolver: AbstractResolver | None = None,
        stream_version: HttpVersion = "auto",
    ) -> None:
        """`timeout` is the seconds allowed for each 256 KiB of a call's content.

        A request that seems to hold attachments gets `attachment_timeout` more, for reading them.
        """
        self._attachment_timeout = attachment_timeout
        self._timeout, self._max_retries = timeout, max_retries
        self._headers = dict(headers or {})
        self._streams = DuplexClient(tls=make_tls(), resolver=resolver, version=stream_version)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, ssl=make_tls(), resolver=resolver, keepalive_timeout=KEEPALIVE_SECONDS
            ),
            timeout=aiohttp.ClientTimeout(total=None),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def sanitize(self, url: URL, request: SanitizeRequest) -> SanitizeReply:
        return await self._call(url, request, _SANITIZE_REPLY)

    async def restore(self, url: URL, request: RestoreRequest) -> RestoreReply:
        return await self._call(url, request, _RESTORE_REPLY)

    async def open_stream(self, url: URL, trace_id: str) -> Duplex:
        """Sets no time limit, and is never retried."""
        headers = {**self._headers, "content-type": NDJSON, TRACE_HEADER: trace_id}
        return await self._streams.open(url, headers)

    async def is_ready(self, url: URL) -> bool:
        """The contract has no health check, so any answer but a 503 counts."""
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._session.get(url, headers=self._headers, allow_redirects=False) as response,
            ):
                return response.status != 503
        except HTTP_ERRORS:
            return False

    async def close(self) -> None:
        await self._streams.close()
        await self._session.close()

    async def _call(
        self, url: URL, request: SanitizeRequest | RestoreRequest, decoder: msgspec.json.Decoder[ReplyT]
    ) -> ReplyT:
        body = _ENCODER.encode(request)
        allowance = self._timeout * math.ceil(len(request.content) / ALLOWANCE_BYTES)
        reads = isinstance(request, SanitizeRequest) and request.direction == "request"
        retries = self._max_retries
        while True:
            try:
                reply = decode(await self._post(url, body, request.trace_id, allowance, reads), decoder)
                if not getattr(reply, "blocked", None) and _kind(reply.content) != _kind(request.content):
                    raise ViolationError("the reply's content is another kind of JSON than was sent")
                return reply
            except ContractError as error:
                if retries == 0 or isinstance(error, TooDeepError):
                    raise
                retries -= 1

    async def _post(self, url: URL, body: bytes, trace_id: str, allowance: float, reads: bool) -> bytes:
        headers = {**self._headers, "content-type": "application/json", TRACE_HEADER: trace_id}
        loop, limit = asyncio.get_running_loop(), asyncio.timeout(None)

        def run_out() -> None:
            # The body is searched only now, which a call that is on time never pays for.
            nonlocal allowance
            more = (
                self._attachment_timeout if reads and any(mark in body for mark in _MARKS_OF_FILES) else 0.0
            )
            allowance += more
            limit.reschedule(loop.time() + more)

        timer = loop.call_later(allowance, run_out)
        try:
            async with (
                limit,
                self._session.post(url, data=body, headers=headers, allow_redirects=False) as response,
            ):
                reply = await _read_at_most(response.content, MAX_REPLY_BYTES)
        except TimeoutError:
            raise TransportError(f"no answer within {allowance:g} s") from None
        except HTTP_ERRORS as error:
            raise connection_failed(error) from None
        finally:
            timer.cancel()
        if response.status == 503 and _says_overloaded(reply or b""):
            raise OverloadedError(response.status)
        if not 200 <= response.status < 300:
            raise StatusError(response.status)
        if reply is None:
            raise ViolationError(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
        return reply


async def _read_at_most(content: aiohttp.StreamReader, limit: int) -> bytes | None:
    """The whole body, or None as soon as it is longer than `limit`."""
    chunks, size = [], 0
    while chunk := await content.readany():
        size += len(chunk)
        if size > limit:
            return None
        chunks.append(chunk)
    return b"".join(chunks)


def _kind(content: msgspec.Raw) -> bytes:
    return bytes(memoryview(content)[:1])
