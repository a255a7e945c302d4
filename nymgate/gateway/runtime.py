"""The parts that serve requests: those that last as long as the process, and those of one config."""

import ssl
from functools import partial

from aiohttp.abc import AbstractResolver

from nymgate.contract.client import SanitizerClient

from .callers import Callers
from .config import GatewayConfig
from .config.sanitizer import LocalSanitizer, PiiSanitizer
from .metrics import Metrics
from .sanitizing.restore import RestoreCalls
from .sanitizing.sanitize import SanitizeCalls
from .state.cache import MemoryCache, ResponseCache
from .state.capture import Capture
from .state.chains import MAX_LINKS, MAX_LISTED, Chains
from .state.sqlite import SqliteStore
from .state.stores import DurableStore, Store, ValkeyStore
from .upstream.egress import EgressResolver
from .upstream.providers import Providers
from .upstream.routing import Router, providers_of


class ProcessState:
    """A reload keeps these, so the settings that they are made from need a restart."""

    def __init__(self, config: GatewayConfig) -> None:
        server = config.server
        self.metrics = Metrics()
        self.capture = Capture(self.metrics.capture_errors)
        self.answers: Store
        self.links: DurableStore
        errors = self.metrics.store_errors
        self.listed_links = SqliteStore(
            server.state_dir / "chain-keys.sqlite", errors, MAX_LISTED, survives_power_cuts=False
        )
        self.is_shared = server.store_url is not None
        if server.store_url:
            self.answers = self.links = ValkeyStore(server.store_url, server.store_password, errors)
        else:
            self.answers = MemoryCache(config.cache.max_memory_bytes, server.state_dir)
            self.links = SqliteStore(server.state_dir / "chains.sqlite", errors, MAX_LINKS)

    async def close(self) -> None:
        await self.capture.close()
        for store in {self.answers, self.links, self.listed_links}:
            await store.close()


class Runtime:
    """A request uses one of these from start to end, whatever is reloaded meanwhile."""

    def __init__(
        self, config: GatewayConfig, process: ProcessState, dns: AbstractResolver | None = None
    ) -> None:
        resolver = EgressResolver(config.egress, dns)
        local = isinstance(config.pii_sanitizer, LocalSanitizer)
        self.config = config
        self.open_requests = 0
        self.metrics, self.capture = process.metrics, process.capture
        self.callers = Callers(config)
        self.router = Router(config)
        self.cache = ResponseCache(config, process.answers, self.metrics)
        self.chains = Chains(
            process.links, process.listed_links, config.cache.namespace, is_shared=process.is_shared
        )
        for provider in providers_of(config):
            self.metrics.failovers.labels(provider.name)
        self.providers = Providers(config, resolver)
        self._client = _sanitizer_client(config.pii_sanitizer, dns if local else resolver)
        self.sanitizing = SanitizeCalls(config.pii_sanitizer, self._client, self.metrics)
        self.restoring = RestoreCalls(config.pii_sanitizer, self._client, self.metrics)

    async def close(self) -> None:
        await self.providers.close()
        await self._client.close()


def _sanitizer_client(config: PiiSanitizer, resolver: AbstractResolver | None) -> SanitizerClient:
    secure = any(url.scheme == "https" for url in config.urls.values())
    return SanitizerClient(
        timeout=config.timeout_ms / 1000,
        attachment_timeout=config.attachment_timeout_ms / 1000,
        max_retries=config.max_retries,
        headers=dict([config.auth.header()]) if config.auth else None,
        # Loading the system's CAs would stall live streams at each reload.
        make_tls=config.tls.context if secure else partial(ssl.SSLContext, ssl.PROTOCOL_TLS_CLIENT),
        resolver=resolver,
        stream_version=config.stream_http_version,
    )
