"""Reads a request's body, within the limits on size and time."""

import asyncio
import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from nymgate.contract.errors import ViolationError
from nymgate.contract.wire import TooDeepError, replace_half_characters

from .documents import Document, Fields, Upload, encode, give_way, parse_fields
from .errors import GatewayError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_FORM_PARTS = 256
_OPENERS: dict[str, Callable[[io.BytesIO], Any]] = {"gzip": gzip.open, "x-gzip": gzip.open, "zstd": zstd.open}
_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,5}\Z")
_MEDIA_TYPE = re.compile(r"(audio|video)/[A-Za-z0-9.+-]{1,32}")
_FIELD_NAME = re.compile(r"[a-z_\[\]]{1,64}")


class BodyReader:
    def __init__(self, request: web.BaseRequest, limit: int, patience: float) -> None:
        self._request, self._limit, self._patience = request, limit, patience
        self._size = 0
        if (request.content_length or 0) > limit:
            raise self._too_large()

    async def json(self) -> Document:
        content = self._request.content
        body = await self._read(content.readany, waits=not content.is_eof())
        encoding = self._request.headers.get("content-encoding", "").strip().lower()
        if encoding not in ("", "identity"):
            body = await self._decompress(body, encoding)
        body = body.removeprefix(codecs.BOM_UTF8).lstrip()
        await give_way(len(body))
        try:
            # The parser does not check the parts that it skips.
            if not body.isascii():
                body.decode()
                await give_way(len(body))
            body, fields = _parse_repairing(body)
        except UnicodeDecodeError:
            raise GatewayError("invalid_json", "The request body is not UTF-8.") from None
        except TooDeepError:
            raise GatewayError("too_deep", "The request body is nested too deeply.") from None
        except ViolationError as error:
            raise GatewayError("invalid_json", f"The request body must be a JSON object: {error}.") from None
        await give_way(len(body))
        return Document(body, fields)

    async def form(self) -> Document:
        """Text fields become a JSON object, to be sanitized like any other. Files lose their names."""
        if self._request.content_type != "multipart/form-data":
            raise GatewayError("invalid_request", "This endpoint takes multipart/form-data.")
        texts: dict[str, list[str]] = {}
        uploads: list[Upload] = []
        try:
            parts = await self._request.multipart()
            for _ in range(MAX_FORM_PARTS):
                if (part := await asyncio.wait_for(parts.next(), self._patience)) is None:
                    break
                if not isinstance(part, BodyPartReader) or not _FIELD_NAME.fullmatch(name := part.name or ""):
                    raise ValueError
                data = await self._read(part.read_chunk, waits=True)
                if name == "file":
                    uploads.append(_anonymous_upload(part, data))
                else:
                    texts.setdefault(name, []).append(data.decode())
            else:
                raise ValueError
        except TimeoutError:
            raise self._stalled() from None
        except (ValueError, AssertionError, HttpProcessingError):
            raise GatewayError("invalid_request", "The multipart form is malformed.") from None
        values: dict[str, object] = {name: each if each[1:] else each[0] for name, each in texts.items()}
        if "stream" in values:
            values["stream"] = values["stream"] not in ("false", "False")
        if not uploads:
            raise GatewayError("invalid_request", "The form has no file.", "file")
        body = encode(values)
        return Document(body, parse_fields(body), uploads)

    async def _read(self, read: Callable[[], Awaitable[bytes]], *, waits: bool) -> bytes:
        chunks = []
        try:
            while chunk := await (asyncio.wait_for(read(), self._patience) if waits else read()):
                self._size += len(chunk)
                if self._size > self._limit:
                    raise self._too_large()
                chunks.append(chunk)
        except TimeoutError:
            raise self._stalled() from None
        except (HttpProcessingError, web.RequestPayloadError):
            raise GatewayError("invalid_request", "The request body's framing is broken.") from None
        return b"".join(chunks)

    async def _decompress(self, body: bytes, encoding: str) -> bytes:
        if encoding not in _OPENERS:
            raise GatewayError("unsupported_encoding", "Content-Encoding must be gzip, zstd or absent.")
        try:
            with _OPENERS[encoding](io.BytesIO(body)) as file:
                plain: bytes = await asyncio.to_thread(file.read, self._limit + 1)
        except (OSError, EOFError, zlib.error, zstd.ZstdError):
            raise GatewayError("invalid_request", f"The request body is not valid {encoding}.") from None
        if len(plain) > self._limit:
            raise self._too_large()
        return plain

    def _too_large(self) -> GatewayError:
        return GatewayError(
            "request_too_large", f"The request body is larger than max_body_bytes ({self._limit} bytes)."
        )

    def _stalled(self) -> GatewayError:
        return GatewayError("request_timeout", f"The request body stalled for {self._patience:g} s.")


def _parse_repairing(body: bytes) -> tuple[bytes, Fields]:
    """The body that goes on must be the repaired one too, since another sanitizer might reject the original."""
    try:
        return body, msgspec.json.decode(body, type=Fields)
    except (ValueError, RecursionError):
        body = replace_half_characters(body)
        return body, parse_fields(body)


def _anonymous_upload(part: BodyPartReader, data: bytes) -> Upload:
    """Providers tell the format by the extension."""
    extension = _EXTENSION.search(part.filename or "")
    media_type = _MEDIA_TYPE.match(part.headers.get("content-type", ""))
    return Upload(
        f"audio{extension[0] if extension else ''}",
        media_type[0] if media_type else "application/octet-stream",
        data,
    )
