"""The HTTP/1.1 transport."""

from contextlib import aclosing

from aiohttp import web
from aiohttp.http import HttpProcessingError

from nymgate.common.serving import Http1Handler

from .exchange import AbortStream, Handler, Request


def over_http1(handler: Handler) -> Http1Handler:
    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        async def read() -> bytes:
            try:
                return await request.content.readany()
            except (HttpProcessingError, web.RequestPayloadError):
                raise ConnectionError("the body is not valid HTTP") from None

        response = await handler(Request(request.method, request.path, request.headers, read))
        if isinstance(response.body, bytes):
            return web.Response(status=response.status, body=response.body, headers=response.headers)
        stream = web.StreamResponse(status=response.status, headers=response.headers)
        try:
            async with aclosing(response.body) as chunks:
                await stream.prepare(request)
                async for chunk in chunks:
                    await stream.write(chunk)
        except (AbortStream, ConnectionError):
            if request.transport:
                request.transport.close()
        return stream

    return handle
