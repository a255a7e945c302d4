"""Calls providers."""

import asyncio
import codecs
import ssl
from collections.abc import AsyncIterator
from functools import lru_cache
from urllib.request import getproxies_environment, proxy_bypass

import aiohttp
import msgspec
from aiohttp.abc import AbstractResolver
from yarl import URL

from nymgate.common.access import is_loopback
from nymgate.common.config import ConfigError
from nymgate.common.serving import MAX_HEADER_BYTES
from nymgate.contract.duplex import HTTP_ERRORS
from nymgate.gateway.config.tables import DEMO, GatewayConfig, Provider, Relay
from nymgate.gateway.config.values import proxy_url
from nymgate.gateway.dialects import PROVIDER_KINDS
from nymgate.gateway.documents import LARGE_BYTES, encode
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.exchange import Answer, Exchange, Outbound
from nymgate.gateway.odd_json import is_cut_short
from nymgate.gateway.streams.sse import EventBuffer, data_of

from .egress import EgressDeniedError
from .headers import answer_headers
from .routing import providers_of

CONNECT_SECONDS = 10
MAX_ANSWER_BYTES = 128 * 1024 * 1024
_EVENTS = "text/event-stream"


class _Access:
    """What it takes to reach one provider."""

    def __init__(self, provider: Provider) -> None:
        self._kind = kind = PROVIDER_KINDS[provider.kind]
        self.name = provider.name
        self.proxy = provider.egress_proxy or _proxy_from_environment(provider.api_base)
        self.tls: ssl.SSLContext | bool = True
        if provider.ca_bundles:
            self.tls = ssl.create_default_context()
            for bundle in provider.ca_bundles:
                self.tls.load_verify_locations(bundle)
        self.key: dict[str, str] = {}
        if secret := provider.secret:
            header = (provider.api_key_header or kind.key_header).lower()
            self.key[header] = f"Bearer {secret}" if header == "authorization" else secret
        self.signs_thinking = provider.signs_thinking or provider.api_base.host == "api.anthropic.com"
        self._base = provider.api_base
        self._prefix = provider.api_base.path.rstrip("/")
        if not (self._prefix.endswith(kind.version) or isinstance(provider, Relay)):
            self._prefix += kind.version
        self.url = lru_cache(maxsize=64)(self._url)

    def _url(self, path: str, model: str | None) -> URL:
        if self._kind.place_model and model:
            path = self._kind.place_model(self._prefix, path, model)
        return self._base.with_path(self._prefix + path, keep_query=True)


class Providers:
    def __init__(self, config: GatewayConfig, resolver: AbstractResolver) -> None:
        self._accesses = {provider.name: _Access(provider) for provider in providers_of(config)}
        self._patience = config.server.provider_timeout_secs
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=resolver),
            timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS, sock_read=self._patience),
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=MAX_HEADER_BYTES,
        )

    def signs_thinking(self, name: str) -> bool:
        return name in self._accesses and self._accesses[name].signs_thinking

    async def call(self, exchange: Exchange, outbound: Outbound) -> Answer:
        if exchange.destination.provider == DEMO:
            return _demo_answer(exchange, outbound.body)
        access = self._accesses[exchange.destination.provider]
        try:
            sending = self._send(access, exchange, outbound)
            # The read timeout starts only when the body is out, and a large one may never get out.
            large = outbound.uploads or len(outbound.body) > LARGE_BYTES
            response = await (asyncio.wait_for(sending, self._patience) if large else sending)
        except HTTP_ERRORS as error:
            raise self._failure(access, error, "provider_unavailable") from None
        headers = answer_headers(response.headers, outbound.own_key)
        answer = Answer(response.status, headers, closers=[response.close])
        kind = headers.get("content-type", "").lower()
        chunks = self._chunks(access, response)
        try:
            # A caller that followed the redirect would send its raw request there.
            if 300 <= response.status < 400:
                message = (
                    f"Provider {access.name} answered with a redirect, which is not followed. Check api_base."
                )
                raise GatewayError("provider_redirected", message)
            is_events, start = answer.ok and _EVENTS in kind, b""
            if answer.ok and exchange.streamed and not is_events:
                # Providers mislabel both ways, so the first bytes decide.
                start = await _first_bytes(chunks)
                if is_events := not start.startswith((b"{", b"[")):
                    headers["content-type"] = _EVENTS
            if is_events:
                answer.chunks, answer.is_events = _events(access, start, chunks), True
            elif answer.ok and exchange.endpoint.answer == "audio":
                answer.chunks = chunks
            else:
                answer.body = await _whole_body(start, chunks)
                # aiohttp notices neither a cut gzip body nor the cut of one with no stated length.
                unchecked = "content-encoding" in response.headers or response.content_length is None
                if (
                    answer.ok
                    and unchecked
                    and "json" in kind
                    and response.status != 204
                    and is_cut_short(answer.body)
                ):
                    raise _cut(access)
        except BaseException:
            response.close()
            raise
        return answer

    async def close(self) -> None:
        await self._session.close()

    async def _send(self, access: _Access, exchange: Exchange, outbound: Outbound) -> aiohttp.ClientResponse:
        key = exchange.caller.own_keys if outbound.own_key else access.key
        headers = {**exchange.dialect.default_headers, **outbound.headers, **key}
        url = access.url(outbound.path, exchange.destination.model)
        if outbound.query:
            url = url.extend_query([pair for pair in outbound.query if pair[0] not in url.query])
        data: bytes | aiohttp.FormData | None = outbound.body or None
        if outbound.uploads:
            data = _form(outbound)
        elif data:
            headers["content-type"] = "application/json"
        if exchange.streamed:
            # A compressor on the way would hold tokens back.
            headers["accept-encoding"] = "identity"
        return await self._session.request(
            outbound.method,
            url,
            data=data,
            headers=headers,
            allow_redirects=False,
            ssl=access.tls,
            proxy=access.proxy,
        )

    async def _chunks(self, access: _Access, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        try:
            while chunk := await response.content.readany():
                yield chunk
        except HTTP_ERRORS as error:
            raise self._failure(access, error, "provider_cut") from None

    def _failure(self, access: _Access, error: Exception, code: str) -> GatewayError:
        if isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ConnectionTimeoutError):
            return GatewayError(
                "provider_timeout", f"Provider {access.name} sent nothing for {self._patience:g} s."
            )
        if code == "provider_cut":
            return _cut(access)
        cause = error.__cause__
        if isinstance(cause, EgressDeniedError):
            reason = cause.strerror
        elif isinstance(cause, ssl.SSLCertVerificationError):
            reason = "its certificate is not trusted; a private CA goes in ca_bundles"
        else:
            reason = type(error).__name__
        return GatewayError(code, f"Provider {access.name} cannot be reached ({reason}).")


def _cut(access: _Access) -> GatewayError:
    return GatewayError("provider_cut", f"Provider {access.name} cut the connection before its answer ended.")


async def _first_bytes(chunks: AsyncIterator[bytes]) -> bytes:
    """From the first that is no blank and no part of a BOM. Some providers send blanks to keep a call alive."""
    async for chunk in chunks:
        if start := chunk.lstrip(codecs.BOM_UTF8 + b" \t\r\n"):
            return start
    return b""


async def _whole_body(start: bytes, chunks: AsyncIterator[bytes]) -> bytes:
    pieces, size = [start], len(start)
    async for chunk in chunks:
        if (size := size + len(chunk)) > MAX_ANSWER_BYTES:
            raise GatewayError("answer_too_large", f"The answer is larger than {MAX_ANSWER_BYTES >> 20} MiB.")
        pieces.append(chunk)
    return b"".join(pieces)


async def _events(access: _Access, start: bytes, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    buffer = EventBuffer()
    if events := buffer.feed(start):
        yield events
    async for chunk in chunks:
        if events := buffer.feed(chunk):
            yield events
    if rest := buffer.finish():
        if (data := data_of(rest)) and is_cut_short(data):
            raise _cut(access)
        yield rest


def _demo_answer(exchange: Exchange, body: bytes) -> Answer:
    if not exchange.endpoint.demo:
        message = f'The model "{DEMO}" only writes text and counts tokens.'
        raise GatewayError("invalid_request", message, "model")
    made = exchange.endpoint.demo(msgspec.json.decode(body))
    if not (exchange.streamed and made.events):
        return Answer(200, {"content-type": "application/json"}, encode(made.whole))

    async def events() -> AsyncIterator[bytes]:
        for event in made.events or ():
            yield event

    return Answer(200, {"content-type": _EVENTS}, chunks=events(), is_events=True)


def _form(outbound: Outbound) -> aiohttp.FormData:
    form = aiohttp.FormData(quote_fields=False)
    for name, values in msgspec.json.decode(outbound.body).items():
        for value in values if isinstance(values, list) else [values]:
            form.add_field(name, value if isinstance(value, str) else msgspec.json.encode(value).decode())
    for upload in outbound.uploads:
        form.add_field("file", upload.data, filename=upload.filename, content_type=upload.content_type)
    return form


def _proxy_from_environment(url: URL) -> URL | None:
    proxy, host = getproxies_environment().get(url.scheme), url.host or ""
    if not proxy or is_loopback(host) or proxy_bypass(host):
        return None
    try:
        return proxy_url(proxy if "://" in proxy else f"http://{proxy}")
    except ValueError as error:
        raise ConfigError(f"{url.scheme.upper()}_PROXY {error}") from None
