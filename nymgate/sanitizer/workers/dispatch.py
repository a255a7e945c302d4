"""Hands requests to the workers. This process only moves bytes, so no request can stall another's stream."""

import asyncio
import logging

from nymgate.common.logs import log
from nymgate.contract.envelopes import ALLOWANCE_BYTES, Tenant
from nymgate.contract.errors import ViolationError
from nymgate.contract.wire import decode
from nymgate.core import refusals
from nymgate.core.placeholders.mapping import Entry, Mapping
from nymgate.sanitizer.metrics import Metrics
from nymgate.sanitizer.replies import HttpError, Reply
from nymgate.sanitizer.storage.store import StoreError

from .jobs import ENVELOPE, Jobs
from .pool import Pool
from .sharing import run_shared

_VAULT_SECONDS = 10.0
_SWEEP_SECONDS = 60.0


class Dispatcher:
    def __init__(self, jobs: Jobs, metrics: Metrics) -> None:
        self.jobs = jobs
        self._loop = asyncio.get_running_loop()
        settings = jobs.setup.settings

        def pool(size: int, max_queue: int) -> Pool[Jobs]:
            return Pool(
                jobs,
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

    async def sanitize(self, body: bytes) -> Reply:
        try:
            return await run_shared(self._scanners, Jobs.sanitize, Jobs.scan, body, self._scan_deadline(body))
        except TimeoutError:
            return decode(body, ENVELOPE).refuse(refusals.scan_deadline())

    async def preview(self, body: bytes) -> Reply:
        deadline = self._scan_deadline(body)
        return await run_shared(self._scanners, Jobs.preview, Jobs.scan_for_preview, body, deadline)

    async def restore(self, body: bytes) -> Reply:
        return await self._restorer.run(Jobs.restore, body, deadline=self._vault_deadline())

    async def mapping(self, token: str, tenant: Tenant) -> Mapping:
        return await self._restorer.run(Jobs.mapping, token, tenant, deadline=self._vault_deadline())

    async def remember(self, restored: list[Entry], tenant: Tenant) -> None:
        await self._restorer.run(Jobs.remember, restored, tenant, deadline=self._vault_deadline())

    async def check(self) -> None:
        await self._restorer.run(Jobs.check, deadline=self._vault_deadline())

    async def keep_sweeping(self) -> None:
        while True:
            try:
                await self._scanners.run(
                    Jobs.sweep, deadline=self._loop.time() + _SWEEP_SECONDS, admitted=True
                )
            except Exception as error:
                log(logging.WARNING, "sweep_failed", error=error)
            await asyncio.sleep(_SWEEP_SECONDS)

    def replace_jobs(self, jobs: Jobs) -> None:
        self.jobs = jobs
        self._scanners.replace_target(jobs)
        self._restorer.replace_target(jobs)

    def close(self) -> None:
        self._scanners.close()
        self._restorer.close()

    def _vault_deadline(self) -> float:
        return self._loop.time() + _VAULT_SECONDS

    def _scan_deadline(self, body: bytes) -> float:
        allowance = self.jobs.setup.settings.scan_timeout_ms / 1000
        return self._loop.time() + allowance * max(1, len(body) / ALLOWANCE_BYTES)
