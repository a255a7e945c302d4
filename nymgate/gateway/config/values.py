"""Kinds of value that several tables use."""

import ssl
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, PlainValidator
from yarl import URL

from nymgate.common.config import ExistingFile


def _url(value: object, *schemes: str) -> URL:
    try:
        url = URL(value.strip()) if isinstance(value, str) else URL()
    except ValueError:
        url = URL()
    if url.scheme not in schemes or not url.host:
        raise ValueError(f"should be a URL that starts with {' or '.join(f'{s}://' for s in schemes)}")
    return url


def proxy_url(value: object) -> URL:
    return _url(value, "http", "https")


def _service_url(value: object) -> URL:
    url = proxy_url(value)
    if url.user or url.password:
        raise ValueError("should hold no user or password; secrets come from the environment")
    return url


def _store_url(value: object) -> URL:
    url = _url(value, "redis", "rediss", "valkey", "valkeys")
    if url.password or url.query.get("password"):
        raise ValueError("secrets come from the environment: move the password to store_password_env")
    return url


def _must_hold_certificates(path: Path) -> Path:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError:
        raise ValueError(f"cannot read PEM certificates from {path}") from None
    return path


ServiceUrl = Annotated[URL, PlainValidator(_service_url)]
ProxyUrl = Annotated[URL, PlainValidator(proxy_url)]
StoreUrl = Annotated[URL, PlainValidator(_store_url)]
Certificates = Annotated[ExistingFile, AfterValidator(_must_hold_certificates)]
Name = Annotated[str, Field(min_length=1)]
Positive = Annotated[int, Field(gt=0, strict=True)]
Seconds = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
