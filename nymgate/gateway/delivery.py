"""Writes an answer to the caller piece by piece, and gives up on a caller that stops reading."""

import asyncio
from typing import cast

from aiohttp import web
from aiohttp.http import StreamWriter

_BUFFER_BYTES = 64 * 1024


class Delivery:
    """Raises ConnectionResetError once the caller is gone."""

    def __init__(self, request: web.BaseRequest, response: web.StreamResponse, patience: float) -> None:
        self._request, self._response, self._patience = request, response, patience
        self._writer = cast(StreamWriter, request.writer)

    async def start(self) -> None:
        await self._response.prepare(self._request)

    async def write(self, data: bytes) -> None:
        """Never waits, so any task may write, and pieces stay in order."""
        await self._writer.write(data, drain=False)

    async def keep_pace(self) -> None:
        """Wait while the caller is behind. For one task only."""
        transport = self._request.transport
        if transport and transport.get_write_buffer_size() > _BUFFER_BYTES:
            try:
                await asyncio.wait_for(self._writer.drain(), self._patience)
            except TimeoutError:
                transport.abort()
                raise ConnectionResetError from None

    async def send(self, data: bytes) -> None:
        for start in range(0, len(data), 4 * _BUFFER_BYTES):
            await self.write(data[start : start + 4 * _BUFFER_BYTES])
            await self.keep_pace()

    def cut(self) -> None:
        """End without the last chunk, which tells the caller that the answer is incomplete."""
        if transport := self._request.transport:
            transport.close()
