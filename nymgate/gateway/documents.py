"""JSON bodies, parsed one level deep: the rest stays as the bytes that came."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from nymgate.contract.wire import decode

LARGE_BYTES = 256 * 1024

T = TypeVar("T")
Fields = dict[str, Raw]

encode = msgspec.json.Encoder().encode
_FIELDS = msgspec.json.Decoder(Fields)


@dataclass(slots=True)
class Upload:
    filename: str
    content_type: str
    data: bytes


@dataclass(slots=True)
class Document:
    source: bytes = b""
    fields: Fields = field(default_factory=dict)
    uploads: list[Upload] = field(default_factory=list)

    def forget(self) -> None:
        self.source, self.fields = b"", {}


def parse_fields(data: bytes | Raw) -> Fields:
    """Raises ViolationError unless `data` is a JSON object."""
    return decode(data, _FIELDS)


def value_of(fields: Fields, name: str, kind: type[T]) -> T | None:
    """None for a field that is absent or of another type."""
    try:
        return msgspec.json.decode(fields[name], type=kind) if name in fields else None
    except (ValueError, RecursionError):
        return None


def raw(value: Any) -> Raw:
    return Raw(encode(value))


async def give_way(size: int) -> None:
    """Between two passes over a large body, let live streams move. One turn of the loop would be too few."""
    if size > LARGE_BYTES:
        await asyncio.sleep(0.002)
