"""The gateway's tables, spelled as Rolter spells them."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from nymgate.common.auth import SecretEnv
from nymgate.common.config import ConfigPath, Port, Section, default_state_dir, nearest, secret_from_env
from nymgate.common.tls import Tls
from nymgate.gateway.dialects import PROVIDER_KINDS, demo

from .egress import EgressPolicy
from .sanitizer import PiiSanitizer
from .values import Certificates, Name, Positive, ProxyUrl, Seconds, ServiceUrl, StoreUrl

DEMO = demo.MODEL
RELAY_PREFIX = "/via/"


def _secret(literal: SecretStr | None, env: str | None) -> str | None:
    return secret_from_env(env) if env else literal.get_secret_value().strip() if literal else None


def _check_header_value(secret: str | None) -> None:
    if secret is not None and not (secret and secret.isascii() and secret.isprintable()):
        raise ValueError("the key should be one line of ASCII text")


class Server(Section):
    host: str = "127.0.0.1"
    port: Port = 4000
    tls: Tls | None = None
    metrics_path: Annotated[str, Field(pattern="^/")] = "/metrics"
    max_body_bytes: Positive = 32 * 1024 * 1024
    require_auth: bool = False
    key_pepper: SecretStr = SecretStr("")
    state_dir: ConfigPath = Field(default_factory=default_state_dir)
    store_url: StoreUrl | None = None
    store_password_env: SecretEnv | None = None
    provider_timeout_secs: Seconds = 1800
    caller_timeout_secs: Seconds = 120

    @property
    def store_password(self) -> str | None:
        return secret_from_env(self.store_password_env) if self.store_password_env else None


class Provider(Section):
    name: Name
    kind: str = "openai_compatible"
    api_base: ServiceUrl
    api_key: SecretStr | None = None
    api_key_env: SecretEnv | None = None
    api_key_header: Annotated[str, Field(pattern="^[A-Za-z0-9_-]+$")] | None = None
    ca_bundles: tuple[Certificates, ...] = ()
    egress_proxy: ProxyUrl | None = None
    signs_thinking: bool = False

    @property
    def secret(self) -> str | None:
        return _secret(self.api_key, self.api_key_env)

    @field_validator("kind")
    @classmethod
    def _require_known_kind(cls, kind: str) -> str:
        if kind not in PROVIDER_KINDS:
            raise ValueError(f'unknown kind "{kind}"{nearest(kind, list(PROVIDER_KINDS))}')
        return kind

    @model_validator(mode="after")
    def _require_one_key(self) -> Self:
        if self.api_key and self.api_key_env:
            raise ValueError("give api_key or api_key_env, not both")
        _check_header_value(self.secret)
        return self


class Relay(Provider):
    """A provider that a client of `nymgate run` already had. Its `api_base` ends with any version."""

    headers: tuple[str, ...] = ()
    """The names of headers that the user has the client send to it."""
    by_header: dict[str, "Relay"] = Field(default_factory=dict)
    """Providers that get the requests with such a header instead."""


class Target(Section):
    provider: Name
    model: Name | None = None
    weight: Positive = 1


class RouteCache(Section):
    enabled: bool = False
    ttl_secs: Positive | None = None
    per_key: bool = False


class Route(Section):
    model: Name
    strategy: Literal["round_robin", "weighted", "random"] = "round_robin"
    targets: Annotated[tuple[Target, ...], Field(min_length=1)]
    failover: bool = True
    cache: RouteCache = RouteCache()

    @property
    def is_glob(self) -> bool:
        return "*" in self.model or "?" in self.model


class VirtualKey(Section):
    key: SecretStr | None = None
    key_env: SecretEnv | None = None
    name: Name | None = None
    org: Name | None = None
    team: Name | None = None
    project: Name | None = None
    models: tuple[Name, ...] = ()
    providers: tuple[Name, ...] = ()
    disabled: bool = False
    expires_at: Annotated[datetime, AfterValidator(lambda at: at.replace(tzinfo=at.tzinfo or UTC))] | None = (
        None
    )
    cache: bool | None = None

    @property
    def secret(self) -> str:
        return _secret(self.key, self.key_env) or ""

    @model_validator(mode="after")
    def _require_one_key(self) -> Self:
        if (self.key is None) == (self.key_env is None):
            raise ValueError("give either key or key_env")
        _check_header_value(self.secret)
        return self


class Cache(Section):
    enabled: bool = False
    default_ttl_secs: Positive = 60
    namespace: Name = "nymgate"
    max_entry_bytes: Positive = 1024 * 1024
    max_memory_bytes: Positive = 128 * 1024 * 1024


class PayloadCapture(Section):
    enabled: bool = False
    path: ConfigPath | None = None
    max_bytes: Positive = 32 * 1024
    max_file_bytes: Positive = 64 * 1024 * 1024
    keep_files: Positive = 4
    redact_fields: tuple[Name, ...] = ()
    models: tuple[Name, ...] = ()
    virtual_key_ids: tuple[Name, ...] = ()


class Logging(Section):
    payload_capture: PayloadCapture = PayloadCapture()


class StateTables(Section):
    """The tables that say where the gateway keeps things. They need none of its provider keys."""

    server: Server = Field(default_factory=Server)
    cache: Cache = Cache()
    logging: Logging = Logging()

    @property
    def capture_path(self) -> Path:
        return self.logging.payload_capture.path or self.server.state_dir / "capture.jsonl"


class GatewayConfig(StateTables):
    providers: tuple[Provider, ...] = ()
    relays: tuple[Relay, ...] = ()
    """No file has these. The client reaches each at RELAY_PREFIX and its place here."""
    routes: tuple[Route, ...] = ()
    virtual_keys: tuple[VirtualKey, ...] = ()
    pii_sanitizer: PiiSanitizer = PiiSanitizer(enabled=False)
    """Loading puts the local sanitizer here when the file has no such table."""
    egress: EgressPolicy = EgressPolicy()

    @property
    def all_relays(self) -> list[Relay]:
        return [each for relay in self.relays for each in (relay, *relay.by_header.values())]
