"""The `[sanitizer]` table of the config file."""

import os
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from nymgate.common.access import is_loopback
from nymgate.common.auth import Auth, SecretEnv
from nymgate.common.config import (
    SANITIZER_PORT,
    ConfigFile,
    Port,
    Section,
)
from nymgate.common.tls import Tls
from nymgate.core.config import CoreSettings
from nymgate.core.keys import DEFAULT_KEY_ENV, key_from_env

MAX_ACTIVITY_DAYS = 3660


def _vault_url(url: str) -> str:
    # Slow to import, and most deployments have no such URL.
    from valkey.connection import parse_url

    try:
        password = parse_url(url).get("password")
    except ValueError:
        raise ValueError(
            "should be a URL that starts with redis://, rediss://, valkey:// or valkeys://"
        ) from None
    if password:
        raise ValueError("secrets come from the environment: move the password to vault_password_env")
    return url


class ServiceSettings(CoreSettings):
    host: str = "127.0.0.1"
    port: Port = SANITIZER_PORT
    workers: int = Field(default=max(2, min(4, os.cpu_count() or 1)), ge=1, le=256)
    auth: Auth | None = None
    tls: Tls | None = None

    vault_url: Annotated[str, AfterValidator(_vault_url)] | None = None
    vault_password_env: SecretEnv | None = None
    token_ttl_secs: int = Field(default=3600, gt=0)
    stateful_token_ttl_secs: int = Field(default=30 * 86400, gt=0)
    remembered_ttl_secs: int = Field(default=30 * 86400, gt=0)
    activity_retention_days: int = Field(default=90, ge=0, le=MAX_ACTIVITY_DAYS)

    max_body_bytes: int = Field(default=64 * 1024 * 1024, gt=0)
    worker_memory_bytes: int = Field(default=4 << 30, ge=64 << 20)
    # Above the time for which a gateway waits for a silent provider.
    stream_idle_secs: float = Field(default=3600, gt=0)
    max_queue: int = Field(default=2048, ge=0)
    # Below a gateway's default timeout, so that a slow scan ends in a refusal and not in fail_open.
    scan_timeout_ms: int = Field(default=4000, gt=0)
    # Added for a request with attachments that have not been read before.
    attachment_timeout_ms: int = Field(default=120_000, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.authenticates and not is_loopback(self.host):
            raise ValueError(
                f'host = "{self.host}" reaches beyond loopback, so it needs auth or tls.client_ca_file'
            )
        if self.vault_url and key_from_env(self.placeholder_key_env) is None:
            raise ValueError(
                f"with vault_url, replicas must share one placeholder key: set {DEFAULT_KEY_ENV}"
            )
        return self

    @property
    def authenticates(self) -> bool:
        return self.auth is not None or (self.tls is not None and self.tls.client_ca_file is not None)


class ServiceTables(Section):
    sanitizer: ServiceSettings = Field(default_factory=ServiceSettings)


def read_settings(file: ConfigFile) -> ServiceSettings:
    return file.parse(ServiceTables).sanitizer
