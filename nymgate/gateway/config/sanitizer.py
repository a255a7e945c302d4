"""The `[pii_sanitizer]` table, and what stands in for it when the file has none."""

import ssl
from collections import deque
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator
from yarl import URL

from nymgate.common.access import local_url
from nymgate.common.auth import Auth
from nymgate.common.config import SANITIZER_PORT, ExistingFile, Port, Section
from nymgate.contract.duplex import HttpVersion

from .values import Certificates, Name, Positive, ServiceUrl


class ClientTls(Section):
    ca_file: Certificates | None = None
    cert_file: ExistingFile | None = None
    key_file: ExistingFile | None = None

    @model_validator(mode="after")
    def _require_a_pair(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        try:
            self._present_certificate(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        except OSError:
            raise ValueError("cert_file and key_file should be a PEM certificate and its plain key") from None
        return self

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.ca_file, self.cert_file, self.key_file) if path]

    def context(self) -> ssl.SSLContext:
        return self._present_certificate(ssl.create_default_context(cafile=self.ca_file))

    def _present_certificate(self, context: ssl.SSLContext) -> ssl.SSLContext:
        if self.cert_file:
            # Without a password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(self.cert_file, self.key_file, password="")
        return context


# The latest certificate and the one before it, which the sanitizer serves for a few seconds after a renewal.
_pinned: deque[str] = deque(maxlen=2)


class _PinnedTls(ClientTls):
    """Trusts the local sanitizer's own certificate and no other, whatever host it names."""

    def context(self) -> ssl.SSLContext:
        assert self.cert_file
        text = self.cert_file.read_text(encoding="latin-1")
        first = text[text.index(ssl.PEM_HEADER) : text.index(ssl.PEM_FOOTER)] + ssl.PEM_FOOTER
        if first not in _pinned:
            _pinned.append(first)
        context = ssl.create_default_context(cadata="\n".join(_pinned))
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.check_hostname = False
        return self._present_certificate(context)


class PiiSanitizer(Section):
    enabled: bool = True
    url: ServiceUrl | None = None
    restore_url: ServiceUrl | None = None
    restore_stream_url: ServiceUrl | None = None
    direction: Literal["request", "response", "both"] = "request"
    restoration: Literal["never", "trusted_downstream", "caller_authorized"] = "never"
    streaming: Literal["reject", "passthrough", "restore", "sanitize"] = "reject"
    timeout_ms: Positive = 5000
    attachment_timeout_ms: Positive = 120_000
    max_retries: Annotated[int, Field(ge=0, le=10, strict=True)] = 0
    failure_mode: Literal["fail_open", "fail_closed"] = "fail_closed"
    max_body_bytes: Positive = 32 * 1024 * 1024
    entities: tuple[Name, ...] = ()
    auth: Auth | None = None
    tls: ClientTls = ClientTls()
    stream_http_version: HttpVersion = "auto"
    allow_audio_uploads: bool = False

    @property
    def sanitizes_requests(self) -> bool:
        return self.enabled and self.direction != "response"

    @property
    def sanitizes_responses(self) -> bool:
        return self.enabled and self.direction != "request"

    @property
    def urls(self) -> dict[str, URL]:
        names = ("url", "restore_url", "restore_stream_url") if self.enabled else ()
        return {name: url for name in names if (url := getattr(self, name))}

    @model_validator(mode="after")
    def _require_urls(self) -> Self:
        restores, streams = self.restoration != "never", self.streaming == "restore"
        sanitizes = self.streaming == "sanitize"
        needs_stream_url = streams or (sanitizes and restores and self.direction == "both")
        faults = {
            "url is required; remove the whole table to use the local sanitizer": not self.url,
            f'restoration = "{self.restoration}" needs restore_url': restores and not self.restore_url,
            f'streaming = "{self.streaming}" needs restore_stream_url': needs_stream_url
            and not self.restore_stream_url,
            'streaming = "sanitize" needs direction = "both" or "response"': sanitizes
            and self.direction == "request",
            'streaming = "restore" needs a restoration other than "never"': streams and not restores,
        }
        if self.enabled and any(faults.values()):
            raise ValueError("; ".join(message for message, found in faults.items() if found))
        return self


class LocalSanitizer(PiiSanitizer):
    """The sanitizer that the same file sets up. The egress policy is not about it."""


class _ListenerTls(_PinnedTls):
    model_config = ConfigDict(extra="ignore")

    cert_file: ExistingFile


class _Listener(Section):
    """The sanitizer checks the rest of its table."""

    model_config = ConfigDict(extra="ignore")

    host: str = "127.0.0.1"
    port: Port = SANITIZER_PORT
    auth: Auth | None = None
    tls: _ListenerTls | None = None


class SanitizerTable(Section):
    sanitizer: _Listener = _Listener()

    def as_seen_by_gateway(self) -> LocalSanitizer:
        listener = self.sanitizer
        base = local_url(listener.host, listener.port, secure=listener.tls is not None)
        return LocalSanitizer.model_construct(
            url=base / "sanitize",
            restore_url=base / "restore",
            restore_stream_url=base / "restore-stream",
            restoration="trusted_downstream",
            streaming="restore",
            auth=listener.auth,
            tls=listener.tls or ClientTls(),
        )
