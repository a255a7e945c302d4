"""Reads a whole body, within limits."""

import asyncio
from codecs import BOM_UTF8

from nymgate.sanitizer.replies import HttpError

from .exchange import Request

READ_SECONDS = 120.0


class TooLarge(HttpError):
    def __init__(self, limit: int, head: bytes) -> None:
        super().__init__(
            413, "too_large", f"The body is larger than sanitizer.max_body_bytes ({limit} bytes)."
        )
        self.head = head


async def read_body(request: Request, limit: int) -> bytes:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HttpError(415, "unsupported_encoding", "Send the body without Content-Encoding.")
    declared = request.headers.get("content-length", "")
    announced = int(declared) if declared.isdecimal() else 0
    chunks: list[bytes] = []
    size = 0
    async with asyncio.timeout(READ_SECONDS):
        while chunk := await request.read():
            chunks.append(chunk)
            size += len(chunk)
            if max(size, announced) > limit:
                raise TooLarge(limit, chunks[0])
    # Windows editors put this mark before a file that is then sent with curl.
    return b"".join(chunks).removeprefix(BOM_UTF8)
