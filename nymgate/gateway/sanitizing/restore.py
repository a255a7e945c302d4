"""The calls that restore an answer, and the counting of how they went."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec import UNSET, Raw, UnsetType

from nymgate.common.strays import Stray
from nymgate.contract.client import SanitizerClient
from nymgate.contract.duplex import Duplex
from nymgate.contract.envelopes import RestoreReply, RestoreRequest
from nymgate.contract.errors import ContractError
from nymgate.gateway.config.sanitizer import PiiSanitizer
from nymgate.gateway.exchange import Exchange
from nymgate.gateway.metrics import Metrics


class RestoreCalls:
    def __init__(self, config: PiiSanitizer, client: SanitizerClient, metrics: Metrics) -> None:
        self._config, self._client, self._metrics = config, client, metrics

    async def restore_answer(self, exchange: Exchange, token: str, body: bytes) -> bytes:
        """A failure delivers the placeholders."""
        try:
            reply = await self.call(exchange, token, body)
        except ContractError as error:
            self.count(exchange, str(error))
            return body
        self.count(exchange, None)
        if 0 < reply.unresolved < 2**32:
            self._metrics.unresolved.inc(reply.unresolved)
            exchange.report["unresolved"] = reply.unresolved
        return bytes(reply.content)

    async def call(
        self, exchange: Exchange, token: str, content: bytes, renew_secs: int | UnsetType = UNSET
    ) -> RestoreReply:
        assert self._config.restore_url
        request = RestoreRequest(
            trace_id=exchange.trace_id,
            tenant=exchange.caller.tenant,
            restoration_token=token,
            renew_secs=renew_secs,
            content=Raw(content),
        )
        with self._metrics.call_seconds["restore"].time():
            reply = await self._client.restore(self._config.restore_url, request)
        if reply.withheld and exchange.strays:
            exchange.strays.withheld.update(reply.withheld)
        return reply

    def keep_alive(self, exchange: Exchange, token: str, seconds: int) -> Callable[[], None]:
        """Renew a token that lives for `seconds`, until the returned function is called."""
        loop, pause = asyncio.get_running_loop(), min(max(seconds, 1), 3600) / 3
        pending: asyncio.TimerHandle | asyncio.Task[None]

        async def renew() -> None:
            while True:
                with suppress(ContractError):
                    await self.call(exchange, token, b"null", seconds)
                await asyncio.sleep(pause)

        def start() -> None:
            nonlocal pending
            pending = loop.create_task(renew())

        def stop() -> None:
            pending.cancel()

        # Most calls end long before this, and a timer costs less than a task.
        pending = loop.call_later(pause, start)
        return stop

    async def open_stream(self, exchange: Exchange) -> Duplex:
        assert self._config.restore_stream_url
        return await self._client.open_stream(self._config.restore_stream_url, exchange.trace_id)

    def count(self, exchange: Exchange, failure: str | None) -> None:
        exchange.report["restored"] = failure is None
        if failure is None:
            self._metrics.restorations.inc()
        else:
            self._metrics.restore_errors.inc()
            exchange.warn("restore_failed", failure)
            if exchange.strays:
                exchange.strays.restoring_failed = lambda: True

    def count_stopped(self, exchange: Exchange, strays: Iterable[Stray]) -> None:
        for stray in strays:
            self._metrics.stopped_calls.labels(stray.cause).inc()
            exchange.warn("tool_call_stopped", stray.cause)
