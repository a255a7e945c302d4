"""The parts that serve requests: those that last as long as the process, and those of one config."""

from aiohttp.abc import AbstractResolver

from nymgate.common.config import secret_from_env

from .callers import Callers
from .config import GatewayConfig
from .config.sanitizer import LocalSanitizer
from .egress import EgressResolver
from .metrics import Metrics
from .providers import Providers
from .routing import Router
from .screening import Screening
from .state.cache import ResponseCache
from .state.capture import Capture
from .state.chains import Chains
from .state.stores import MemoryStore, SqliteStore, Store, ValkeyStore


class Lasting:
    """A reload keeps these, so the settings that they are made from need a restart."""

    def __init__(self, config: GatewayConfig) -> None:
        server = config.server
        self.metrics = Metrics()
        self.capture = Capture(self.metrics.capture_errors)
        self.answers: Store
        self.links: Store
        if server.store_url:
            password = secret_from_env(server.store_password_env) if server.store_password_env else None
            self.answers = self.links = ValkeyStore(server.store_url, password, self.metrics.store_errors)
        else:
            self.answers = MemoryStore(config.cache.max_memory_bytes)
            self.links = SqliteStore(server.state_dir / "chains.sqlite", self.metrics.store_errors)

    async def close(self) -> None:
        await self.capture.close()
        for store in {self.answers, self.links}:
            await store.close()


class Runtime:
    """A request uses one of these from start to end, whatever is reloaded meanwhile."""

    def __init__(self, config: GatewayConfig, lasting: Lasting, dns: AbstractResolver | None = None) -> None:
        resolver = EgressResolver(config.egress, dns)
        local = isinstance(config.pii_sanitizer, LocalSanitizer)
        self.config = config
        self.open_requests = 0
        self.metrics, self.capture = lasting.metrics, lasting.capture
        self.callers = Callers(config)
        self.router = Router(config)
        self.cache = ResponseCache(config, lasting.answers, self.metrics)
        self.chains = Chains(lasting.links, config.cache.namespace)
        self.providers = Providers(config, resolver)
        self.screening = Screening(config.pii_sanitizer, dns if local else resolver, self.metrics)

    async def close(self) -> None:
        await self.providers.close()
        await self.screening.client.close()
