"""Hands requests to the workers. This process only moves bytes, so no request can stall another's stream."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import replace

from nymgate.common.logs import log
from nymgate.contract.envelopes import ALLOWANCE_BYTES, Tenant
from nymgate.contract.errors import ViolationError
from nymgate.contract.wire import decode
from nymgate.core import refusals
from nymgate.core.placeholders.mapping import Entry, Mapping
from nymgate.core.restore.restorer import Restorer
from nymgate.sanitizer.activity.rows import Batch
from nymgate.sanitizer.activity.tally import Tally
from nymgate.sanitizer.metrics import Metrics
from nymgate.sanitizer.replies import HttpError, Reply, opens_as_answer, refused
from nymgate.sanitizer.storage.store import StoreError

from .jobs import Jobs
from .pool import Pool
from .process import Limits, WorkerFault
from .runner import Runner, Work

_VAULT_SECONDS = 10.0
_SWEEP_SECONDS = 60.0
_REPORT_SECONDS = 60.0
_MAX_WAITING_RESTORES = 4096
_ENTRIES_AT_ONCE = 2000
_HEAD_BYTES = 4096


class _Sender(msgspec.Struct):
    """All that this process reads of an envelope."""

    tenant: Tenant = Tenant()
    direction: str = "request"
    trace_id: str = ""


_SENDER = msgspec.json.Decoder(_Sender)
_unpack_mapping = msgspec.msgpack.Decoder(Mapping).decode


def _sender_of(body: bytes) -> _Sender:
    # Gateways put `content` last, so it need not be read.
    head, content, _ = body[:_HEAD_BYTES].partition(b'"content"')
    is_complete = b'"tenant"' in head and b'"trace_id"' in head
    if content and is_complete and (b'"direction"' in head or b'"restoration_token"' in head):
        with suppress(ViolationError):
            return decode(head + b'"content":0}', _SENDER)
    try:
        return decode(body, _SENDER)
    except ViolationError:
        # The worker will say what is wrong with it.
        return _Sender(direction="response" if opens_as_answer(body) else "request")


class Dispatcher:
    def __init__(self, jobs: Jobs, metrics: Metrics) -> None:
        self.jobs, self._metrics = jobs, metrics
        self.tally = Tally(self._write_activity)
        settings = jobs.setup.settings
        self._scan_seconds = settings.scan_timeout_ms / 1000
        self._pool = pool = Pool(
            jobs,
            resident=settings.workers + 1,
            limits=Limits((HttpError, ViolationError, StoreError), settings.worker_memory_bytes),
            on_replace=lambda reason: metrics.worker_restarts.labels(reason).inc(),
        )
        # Each has slots of its own, so that restoring never waits for a scan, nor a probe for either.
        self._scans = Runner(pool, settings.workers, settings.max_queue)
        self._restores = Runner(pool, settings.workers, _MAX_WAITING_RESTORES)
        self._chores = Runner(pool, 1, _MAX_WAITING_RESTORES)
        self._reports = Runner(pool, 1, settings.max_queue)
        metrics.queue_depth.set_function(lambda: self._scans.waiting)
        metrics.queue_capacity.set(settings.max_queue)

    async def sanitize(self, body: bytes) -> Reply:
        sender = _sender_of(body)
        reply = await self._scan_or_refuse(body, sender)
        reply.trace_id, reply.tenant = sender.trace_id, sender.tenant
        return reply

    async def scan(self, job: Callable[[Jobs, bytes], Any], body: bytes, tenant: Tenant | str) -> Reply:
        """For any job that runs the detector. Where callers name no tenant, a word stands for them all."""
        reply: Reply = await self._scans.run(_work(tenant, body, self._scan_seconds), job, body)
        return reply

    async def preview(self, body: bytes) -> Reply:
        return await self.scan(Jobs.preview, body, "console")

    async def restore(self, body: bytes) -> Reply:
        work = _work(_sender_of(body).tenant, body, _VAULT_SECONDS)
        reply: Reply = await self._restores.run(work, Jobs.restore, body)
        return reply

    async def restorer(self, token: str, tenant: Tenant) -> Restorer:
        """For a stream. A large mapping is taken in bit by bit, so that other requests go on meanwhile."""
        first, *rest = await self._restores.run(
            Work(tenant, 0, _VAULT_SECONDS), _packed_mapping, token, tenant
        )
        restorer = self.jobs.engine.restorer(_unpack_mapping(first))
        for packed in rest:
            await asyncio.sleep(0)
            restorer.entries |= {entry.placeholder: entry for entry in _unpack_mapping(packed).entries}
        return restorer

    async def remember(self, restored: list[Entry], tenant: Tenant) -> None:
        await self._restores.run(Work(tenant, 0, _VAULT_SECONDS), Jobs.remember, restored, tenant)

    def count(self, reply: Reply) -> None:
        self._metrics.record_reply(reply)
        if self.jobs.state.activity.retention_days:
            self.tally.add(reply)

    async def activity(self, body: bytes) -> bytes:
        await self.tally.flush()
        reply: bytes = await self._reports.run(Work("console", 0, _REPORT_SECONDS), Jobs.activity, body)
        return reply

    async def check(self) -> None:
        await self._chores.run(Work("probe", 0, _VAULT_SECONDS), Jobs.check)

    async def keep_sweeping(self) -> None:
        while True:
            try:
                await self._chores.run(Work("sweep", 0, _SWEEP_SECONDS), Jobs.sweep)
            except Exception as error:
                log(logging.WARNING, "sweep_failed", error=error)
            await asyncio.sleep(_SWEEP_SECONDS)

    def replace_jobs(self, jobs: Jobs) -> None:
        self.jobs = jobs
        self._pool.replace_target(jobs)

    def close(self) -> None:
        self._pool.close()

    async def _write_activity(self, batch: Batch) -> None:
        await self._chores.run(Work("activity", 0, _VAULT_SECONDS), Jobs.write_activity, batch)

    async def _scan_or_refuse(self, body: bytes, sender: _Sender) -> Reply:
        # Whatever brings a worker down may be the content's doing, so it must not pass for an outage.
        try:
            return await self.scan(Jobs.sanitize, body, sender.tenant)
        except TimeoutError:
            refusal = refusals.scan_deadline()
        except MemoryError:
            refusal = refusals.scan_memory()
        except WorkerFault as error:
            log(logging.ERROR, "scan_failed", cause=str(error))
            refusal = refusals.scan_failed()
        return refused(refusal, is_answer=sender.direction == "response")


def _packed_mapping(jobs: Jobs, token: str, tenant: Tenant) -> list[bytes]:
    """Runs in a worker, which also sorts the entries, as a stream would otherwise have to."""
    mapping = jobs.mapping(token, tenant)
    entries = sorted((entry for entry in mapping.entries if entry.restore), key=attrgetter("placeholder"))
    starts = range(_ENTRIES_AT_ONCE, len(entries), _ENTRIES_AT_ONCE)
    rest = (Mapping(entries[start : start + _ENTRIES_AT_ONCE]) for start in starts)
    return list(map(msgspec.msgpack.encode, (replace(mapping, entries=entries[:_ENTRIES_AT_ONCE]), *rest)))


def _work(tenant: Tenant | str, body: bytes, seconds: float) -> Work:
    return Work(tenant, len(body), seconds * max(1, len(body) / ALLOWANCE_BYTES))
