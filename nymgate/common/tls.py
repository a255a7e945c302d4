"""A listener's TLS, with certificates that can be renewed while it runs."""

import logging
import ssl
import time
from collections.abc import Sequence
from pathlib import Path

from .config import ExistingFile, Section
from .errors import StartupError
from .logs import log
from .reload import stamps


class Tls(Section):
    cert_file: ExistingFile
    key_file: ExistingFile
    client_ca_file: ExistingFile | None = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.cert_file, self.key_file, self.client_ca_file) if path]


def server_context(
    tls: Tls, table: str, protocols: Sequence[str] = ("http/1.1",), *, wait_seconds: float = 0
) -> ssl.SSLContext:
    """Each new connection gets the files' latest good version that is `wait_seconds` old. Raises StartupError."""
    seen = stamps(*tls.files)
    listening = current = _load(tls, table, protocols)

    def use_latest(connection: ssl.SSLSocket | ssl.SSLObject, _name: str | None, _context: object) -> None:
        nonlocal seen, current
        now = stamps(*tls.files)
        # A time in the future comes from another machine's clock, and must not put the renewal off.
        if now != seen and not any(0 <= time.time() - changed / 1e9 < wait_seconds for _, changed, _ in now):
            seen = now
            try:
                current = _load(tls, table, protocols)
                log(logging.INFO, "certificate_renewed")
            except StartupError as error:
                # Renewal replaces two files, and this may be the moment between them.
                log(
                    logging.ERROR, "certificate_rejected", cause=str(error), effect="the old one stays in use"
                )
        connection.context = current

    # OpenSSL calls this in every handshake, whether or not the client names a server.
    listening.sni_callback = use_latest
    return listening


def _load(tls: Tls, table: str, protocols: Sequence[str]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(protocols)
    try:
        context.load_cert_chain(tls.cert_file, tls.key_file, password="")
    except OSError:
        raise StartupError(
            f"{table}.tls: cert_file and key_file must be a PEM certificate and its unencrypted key"
        ) from None
    if tls.client_ca_file:
        context.verify_mode = ssl.CERT_REQUIRED
        # A resumed session shows no certificate, so a ticket would outlast the CA that let its holder in.
        context.options |= ssl.OP_NO_TICKET
        context.num_tickets = 0
        try:
            context.load_verify_locations(tls.client_ca_file)
        except OSError:
            raise StartupError(f"{table}.tls: client_ca_file holds no PEM certificate") from None
    return context
