"""Where the sanitizer under test is, and how to talk to it."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from yarl import URL

Endpoint = Literal["sanitize", "restore", "restore-stream"]
HttpVersion = Literal["1.1", "2"]


class SetupError(Exception):
    """The run cannot start."""


@dataclass(frozen=True)
class Settings:
    url: str
    """The base URL, or the one that ends in /sanitize."""
    endpoints: Mapping[Endpoint, str] = field(default_factory=dict)
    """URLs that are not beside /sanitize. An endpoint named here is never skipped as absent."""
    bearer: str | None = field(default=None, repr=False)
    secret: str | None = field(default=None, repr=False)
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None
    timeout: float = 5.0
    sample: str = "ada.quill{n}@example.org"
    """A value that the sanitizer hides, with {n} for two digits that tell values apart."""
    entity: str = "EMAIL_ADDRESS"
    quoted_sample: str | None = None
    """Text in which the sanitizer hides a quote, a backslash or a line break."""

    def __post_init__(self) -> None:
        for url in (self.url, *self.endpoints.values()):
            try:
                parsed = URL(url)
            except ValueError:
                parsed = URL()
            if parsed.scheme not in ("http", "https") or not parsed.host:
                raise SetupError(f"{url} is not an http:// or https:// URL")
        if "{n}" not in self.sample:
            raise SetupError("the sample needs {n}, which becomes two digits")
        if self.key and not self.cert:
            raise SetupError("a client key needs its certificate")
        if not all(each.isascii() and each.isprintable() for each in (self.bearer or "", self.secret or "")):
            raise SetupError("a credential must be one line of ASCII")

    def url_of(self, endpoint: Endpoint) -> URL:
        if endpoint in self.endpoints:
            return URL(self.endpoints[endpoint])
        base = URL(self.url)
        folder = base.path.rstrip("/").removesuffix("/sanitize")
        return base.with_path(f"{folder}/{endpoint}", keep_query=True)

    def tls(self) -> ssl.SSLContext:
        """A new context each time, because every client sets its own ALPN list."""
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            if self.ca:
                context.load_verify_locations(self.ca)
            elif any(url.lower().startswith("https") for url in (self.url, *self.endpoints.values())):
                context.load_default_certs()
            if self.cert:
                context.load_cert_chain(self.cert, self.key)
        except OSError as error:
            raise SetupError(f"cannot load the CA, certificate or key as PEM: {error.strerror}") from None
        return context
