"""The console's paths. None gives a `Reply`, so nothing here counts as traffic."""

from collections.abc import Awaitable, Callable

import msgspec

from nymgate.sanitizer.console.page import JSON_HEADERS, pages
from nymgate.sanitizer.console.reply import MAX_PASTE_BYTES
from nymgate.sanitizer.console.status import status_of
from nymgate.sanitizer.replies import HttpError, Reply
from nymgate.sanitizer.workers.dispatch import Dispatcher

from .exchange import Request, Response
from .reading import TooLarge, read_body

_MAX_QUESTION_BYTES = 64 * 1024


class ConsoleEndpoints:
    def __init__(self, dispatcher: Dispatcher, auth_header: str) -> None:
        self._dispatcher = dispatcher
        self._problems: tuple[str, ...] = ()
        self.gets = pages(auth_header)
        self.posts: dict[str, Callable[[Request], Awaitable[Reply | Response]]] = {
            "/console/preview": self._preview,
            "/console/status": self._status,
            "/console/activity": self._activity,
        }

    def show_config_problems(self, problems: tuple[str, ...]) -> None:
        self._problems = problems

    async def _preview(self, request: Request) -> Response:
        limit = min(self._dispatcher.jobs.setup.settings.max_body_bytes, MAX_PASTE_BYTES)
        try:
            body = await read_body(request, limit)
        except TooLarge:
            message = f"The console takes {limit:,} bytes at most. Use `nymgate scan` for large files."
            raise HttpError(413, "too_large", message) from None
        return Response(200, (await self._dispatcher.preview(body)).body, JSON_HEADERS)

    async def _status(self, request: Request) -> Response:
        await read_body(request, _MAX_QUESTION_BYTES)
        status = status_of(self._dispatcher.jobs.setup.policy, self._problems)
        return Response(200, msgspec.json.encode(status), JSON_HEADERS)

    async def _activity(self, request: Request) -> Response:
        body = await read_body(request, _MAX_QUESTION_BYTES)
        return Response(200, await self._dispatcher.activity(body), JSON_HEADERS)
