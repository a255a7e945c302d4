"""Calls providers."""

import asyncio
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
from nymgate.contract.client import HTTP_ERRORS, read_at_most
from nymgate.gateway.config.tables import DEMO, GatewayConfig, Provider
from nymgate.gateway.config.values import proxy_url
from nymgate.gateway.dialects import PROVIDER_KINDS
from nymgate.gateway.documents import LARGE_BYTES, encode
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.exchange import Answer, Exchange, Outbound
from nymgate.gateway.streams.sse import EventBuffer

from .egress import EgressDeniedError
from .headers import answer_headers
from .routing import providers_of

CONNECT_SECONDS = 10
MAX_ANSWER_BYTES = 128 * 1024 * 1024


class _Access:
    """What it takes to reach one provider."""

    def __init__(self, provider: Provider) -> None:
        kind = PROVIDER_KINDS[provider.kind]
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
        if not self._prefix.endswith(kind.version):
            self._prefix += kind.version
        self.url = lru_cache(maxsize=64)(self._url)

    def _url(self, path: str) -> URL:
        return self._base.with_path(self._prefix + path, keep_query=True)


class Providers:
    def __init__(self, config: GatewayConfig, resolver: AbstractResolver) -> None:
        self._accesses = {provider.name: _Access(provider) for provider in providers_of(config)}
        self._patience = config.server.provider_timeout_secs
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=resolver),
            timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS, sock_read=self._patience),
            cookie_jar=aiohttp.DummyCookieJar(),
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
        if answer.ok and ("text/event-stream" in kind or (exchange.streamed and "json" not in kind)):
            answer.chunks, answer.is_events = self._events(access, response), True
        elif answer.ok and exchange.endpoint.answer == "audio":
            answer.chunks = self._chunks(access, response)
        else:
            answer.body = await self._body(access, response)
        return answer

    async def close(self) -> None:
        await self._session.close()

    async def _send(self, access: _Access, exchange: Exchange, outbound: Outbound) -> aiohttp.ClientResponse:
        headers = {**outbound.headers, **(exchange.caller.own_keys if outbound.own_key else access.key)}
        url = access.url(outbound.path)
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

    async def _body(self, access: _Access, response: aiohttp.ClientResponse) -> bytes:
        try:
            # A caller that followed the redirect would send its raw request there.
            if 300 <= response.status < 400:
                message = (
                    f"Provider {access.name} answered with a redirect, which is not followed. Check api_base."
                )
                raise GatewayError("provider_redirected", message)
            body = await read_at_most(response.content, MAX_ANSWER_BYTES)
        except HTTP_ERRORS as error:
            raise self._failure(access, error, "provider_cut") from None
        finally:
            response.release()
        if body is None:
            raise GatewayError("answer_too_large", f"The answer is larger than {MAX_ANSWER_BYTES >> 20} MiB.")
        return body

    async def _chunks(self, access: _Access, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        try:
            while chunk := await response.content.readany():
                yield chunk
        except HTTP_ERRORS as error:
            raise self._failure(access, error, "provider_cut") from None

    async def _events(self, access: _Access, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        buffer = EventBuffer()
        async for chunk in self._chunks(access, response):
            if events := buffer.feed(chunk):
                yield events
        if rest := buffer.finish():
            yield rest

    def _failure(self, access: _Access, error: Exception, code: str) -> GatewayError:
        if isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ConnectionTimeoutError):
            return GatewayError(
                "provider_timeout", f"Provider {access.name} sent nothing for {self._patience:g} s."
            )
        if code == "provider_cut":
            return GatewayError(code, f"Provider {access.name} cut the connection before its answer ended.")
        cause = error.__cause__
        if isinstance(cause, EgressDeniedError):
            reason = cause.strerror
        elif isinstance(cause, ssl.SSLCertVerificationError):
            reason = "its certificate is not trusted; a private CA goes in ca_bundles"
        else:
            reason = type(error).__name__
        return GatewayError(code, f"Provider {access.name} cannot be reached ({reason}).")


def _demo_answer(exchange: Exchange, body: bytes) -> Answer:
    if not exchange.endpoint.demo:
        message = f'The model "{DEMO}" answers chat completions, completions, messages and responses only.'
        raise GatewayError("invalid_request", message, "model")
    made = exchange.endpoint.demo(msgspec.json.decode(body))
    if not (exchange.streamed and made.events):
        return Answer(200, {"content-type": "application/json"}, encode(made.whole))

    async def events() -> AsyncIterator[bytes]:
        for event in made.events or ():
            yield event

    return Answer(200, {"content-type": "text/event-stream"}, chunks=events(), is_events=True)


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
