"""Calls providers."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from functools import cache
from urllib.request import getproxies_environment, proxy_bypass

import aiohttp
import msgspec
from aiohttp.abc import AbstractResolver
from yarl import URL

from nymgate.common.access import is_loopback
from nymgate.common.config import ConfigError
from nymgate.contract.client import HTTP_ERRORS, read_at_most

from . import demo, passing
from .config.tables import DEMO, UNVERSIONED_KINDS, GatewayConfig, Provider
from .config.values import proxy_url
from .documents import LARGE_BYTES
from .egress import EgressDeniedError
from .errors import GatewayError
from .exchange import Answer, Exchange, Outbound
from .routing import providers_of
from .streams.sse import EventBuffer

CONNECT_SECONDS = 10
MAX_ANSWER_BYTES = 128 * 1024 * 1024
_KEY_HEADERS = {"anthropic": "x-api-key", "azure_openai": "api-key"}


class _Link:
    """What it takes to reach one provider."""

    def __init__(self, provider: Provider) -> None:
        self.name = provider.name
        self.proxy = provider.egress_proxy or _proxy_from_environment(provider.api_base)
        self.tls: ssl.SSLContext | bool = True
        if provider.ca_bundles:
            self.tls = ssl.create_default_context()
            for bundle in provider.ca_bundles:
                self.tls.load_verify_locations(bundle)
        self.key: dict[str, str] = {}
        if secret := provider.secret:
            header = (provider.api_key_header or _KEY_HEADERS.get(provider.kind, "authorization")).lower()
            self.key[header] = f"Bearer {secret}" if header == "authorization" else secret
        self.signs_thinking = provider.signs_thinking or provider.api_base.host == "api.anthropic.com"
        self._base = provider.api_base
        self._prefix = provider.api_base.path.rstrip("/")
        if provider.kind in UNVERSIONED_KINDS and not self._prefix.endswith("/v1"):
            self._prefix += "/v1"
        self.fixed_url = cache(self.url)

    def url(self, path: str) -> URL:
        return self._base.with_path(self._prefix + path.removeprefix("/v1"), keep_query=True)


class Providers:
    def __init__(self, config: GatewayConfig, resolver: AbstractResolver) -> None:
        self._links = {provider.name: _Link(provider) for provider in providers_of(config)}
        self._patience = config.server.provider_timeout_secs
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=resolver),
            timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS, sock_read=self._patience),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    def signs_thinking(self, name: str) -> bool:
        return name in self._links and self._links[name].signs_thinking

    async def call(self, exchange: Exchange, outbound: Outbound) -> Answer:
        if exchange.destination.provider == DEMO:
            return demo.answer(exchange, outbound.body)
        link = self._links[exchange.destination.provider]
        try:
            sending = self._send(link, exchange, outbound)
            # The read timeout starts only when the body is out, and a large one may never get out.
            large = outbound.uploads or len(outbound.body) > LARGE_BYTES
            response = await (asyncio.wait_for(sending, self._patience) if large else sending)
        except HTTP_ERRORS as error:
            raise self._failure(link, error, "provider_unavailable") from None
        headers = passing.response_headers(response.headers, outbound.own_key)
        answer = Answer(response.status, headers, closers=[response.close])
        kind = headers.get("content-type", "").lower()
        if answer.ok and ("text/event-stream" in kind or (exchange.streamed and "json" not in kind)):
            answer.chunks, answer.is_events = self._events(link, response), True
        elif answer.ok and exchange.endpoint.answer == "audio":
            answer.chunks = self._chunks(link, response)
        else:
            answer.body = await self._body(link, response)
        return answer

    async def close(self) -> None:
        await self._session.close()

    async def _send(self, link: _Link, exchange: Exchange, outbound: Outbound) -> aiohttp.ClientResponse:
        headers = {**outbound.headers, **(exchange.caller.own_keys if outbound.own_key else link.key)}
        url = (link.fixed_url if exchange.endpoint.model else link.url)(outbound.path)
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
            ssl=link.tls,
            proxy=link.proxy,
        )

    async def _body(self, link: _Link, response: aiohttp.ClientResponse) -> bytes:
        try:
            # A caller that followed the redirect would send its raw request there.
            if 300 <= response.status < 400:
                message = (
                    f"Provider {link.name} answered with a redirect, which is not followed. Check api_base."
                )
                raise GatewayError("provider_redirected", message)
            body = await read_at_most(response.content, MAX_ANSWER_BYTES)
        except HTTP_ERRORS as error:
            raise self._failure(link, error, "provider_cut") from None
        finally:
            response.release()
        if body is None:
            raise GatewayError("answer_too_large", f"The answer is larger than {MAX_ANSWER_BYTES >> 20} MiB.")
        return body

    async def _chunks(self, link: _Link, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        try:
            while chunk := await response.content.readany():
                yield chunk
        except HTTP_ERRORS as error:
            raise self._failure(link, error, "provider_cut") from None

    async def _events(self, link: _Link, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        buffer = EventBuffer()
        async for chunk in self._chunks(link, response):
            if events := buffer.feed(chunk):
                yield events
        if rest := buffer.finish():
            yield rest

    def _failure(self, link: _Link, error: Exception, code: str) -> GatewayError:
        if isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ConnectionTimeoutError):
            return GatewayError(
                "provider_timeout", f"Provider {link.name} sent nothing for {self._patience:g} s."
            )
        if code == "provider_cut":
            return GatewayError(code, f"Provider {link.name} cut the connection before its answer ended.")
        cause = error.__cause__
        if isinstance(cause, EgressDeniedError):
            reason = cause.strerror
        elif isinstance(cause, ssl.SSLCertVerificationError):
            reason = "its certificate is not trusted; a private CA goes in ca_bundles"
        else:
            reason = type(error).__name__
        return GatewayError(code, f"Provider {link.name} cannot be reached ({reason}).")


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
