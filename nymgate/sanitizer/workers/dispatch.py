"""Hands requests to the workers. This process only moves bytes, so no request can stall another's stream."""

import asyncio
import logging
from typing import Any

from nymgate.common.logs import log
from nymgate.contract.envelopes import ALLOWANCE_BYTES, Tenant
from nymgate.contract.errors import ViolationError
from nymgate.contract.wire import decode
from nymgate.core import refusals
from nymgate.core.placeholders.mapping import Mapping
from nymgate.sanitizer.engine import ENVELOPE, Engine
from nymgate.sanitizer.metrics import Metrics
from nymgate.sanitizer.replies import Answer, HttpError
from nymgate.sanitizer.sharing import Share
from nymgate.sanitizer.storage.store import StoreError

from .pool import Pool

_VAULT_SECONDS = 10.0
_SWEEP_SECONDS = 60.0


class Dispatcher:
    def __init__(self, engine: Engine, metrics: Metrics) -> None:
        self.engine = engine
        self._loop = asyncio.get_running_loop()
        settings = engine.setup.settings

        def pool(size: int, max_queue: int) -> Pool:
            return Pool(
                engine,
                size=size,
                max_queue=max_queue,
                expected=(HttpError, ViolationError, StoreError),
                on_replace=lambda reason: metrics.worker_restarts.labels(reason).inc(),
            )

        self._scanners = pool(settings.workers, settings.max_queue)
        # A worker of its own, so that restoring never waits for a scan.
        self._restorer = pool(1, 4096)
        metrics.queue_depth.set_function(lambda: self._scanners.queued)
        metrics.queue_capacity.set(settings.max_queue)

    async def sanitize(self, body: bytes) -> Answer:
        try:
            return await self._on_scanners(body, "sanitize", "scan")
        except TimeoutError:
            return decode(body, ENVELOPE).refuse(refusals.scan_deadline())

    async def preview(self, body: bytes) -> Answer:
        return await self._on_scanners(body, "console.preview", "console.scan")

    async def restore(self, body: bytes) -> Answer:
        answer: Answer = await self._on_restorer("restore", body)
        return answer

    async def mapping(self, token: str, tenant: Tenant) -> Mapping:
        mapping: Mapping = await self._on_restorer("mapping", token, tenant)
        return mapping

    async def check(self) -> None:
        await self._on_restorer("check")

    async def keep_sweeping(self) -> None:
        while True:
            try:
                await self._scanners.run("sweep", deadline=self._loop.time() + _SWEEP_SECONDS, admitted=True)
            except Exception as error:
                log(logging.WARNING, "sweep_failed", error=error)
            await asyncio.sleep(_SWEEP_SECONDS)

    def replace_engine(self, engine: Engine) -> None:
        self.engine = engine
        self._scanners.replace_target(engine)
        self._restorer.replace_target(engine)

    def close(self) -> None:
        self._scanners.close()
        self._restorer.close()

    async def _on_scanners(self, body: bytes, method: str, batch_method: str) -> Answer:
        deadline = self._scan_deadline(body)
        share: Answer | Share = await self._scanners.run(method, body, deadline=deadline)
        if isinstance(share, Answer):
            return share
        results: list[bytes] = []
        characters = 0

        async def lane() -> None:
            # One batch at a time in each lane, so that other requests get their turn in between.
            nonlocal characters
            while share.batches:
                result, count = await self._scanners.run(
                    batch_method, share.batches.pop(), deadline=deadline, admitted=True
                )
                results.append(result)
                characters += count

        try:
            await asyncio.gather(*(lane() for _ in range(self._scanners.size)))
        finally:
            share.batches.clear()
        answer: Answer = await self._scanners.run(method, body, results, deadline=deadline, admitted=True)
        answer.scanned_characters += characters
        return answer

    def _on_restorer(self, method: str, *arguments: Any) -> asyncio.Future[Any]:
        return self._restorer.run(method, *arguments, deadline=self._loop.time() + _VAULT_SECONDS)

    def _scan_deadline(self, body: bytes) -> float:
        allowance = self.engine.setup.settings.scan_timeout_ms / 1000
        return self._loop.time() + allowance * max(1, len(body) / ALLOWANCE_BYTES)
