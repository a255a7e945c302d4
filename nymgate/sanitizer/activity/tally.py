"""Counts that have not been written yet. Adding to them is all that a request pays."""

import asyncio
import logging
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable

from nymgate.common.logs import log
from nymgate.contract.envelopes import Tenant
from nymgate.sanitizer.replies import Reply

from .record import LATEST_CALLS
from .rows import DAY, HOUR, OTHER, Batch, Call, Event, Happened

WRITE_SECONDS = 5.0
# Callers choose the names of models, and whoever calls the sanitizer those of tenants. All three are for one day.
MODELS_PER_TENANT = 50
SERIES = 20_000
LONGEST_NAME = 200

_REQUEST = Happened(Event("request"), 1)
_WITHHELD, _UNRESTORED = Event("withheld"), Event("unrestored")
_OTHER_TENANT = Tenant(OTHER)


class Tally:
    def __init__(self, write: Callable[[Batch], Awaitable[None]]) -> None:
        self._write = write
        self._open = Batch(secrets.token_bytes(8))
        self._calls: deque[Call] = deque(maxlen=LATEST_CALLS)
        # A batch whose write failed may have arrived, so it is sent again as it was.
        self._unwritten: Batch | None = None
        self._writing = asyncio.Lock()
        self._failing = False
        self._day = 0
        self._models: dict[Tenant, set[str]] = {}
        self._series: set[tuple[Tenant, str, Event]] = set()

    def add(self, reply: Reply) -> None:
        if not (happened := _happened(reply)):
            return
        now = time.time()
        hour = int(now) // HOUR * HOUR
        if hour // DAY != self._day:
            self._day, self._models, self._series = hour // DAY, {}, set()
        counts, since = self._open.counts, self._open.since
        for event, number, _ in happened:
            tenant, model = reply.tenant, reply.model
            if (tenant, model, event) not in self._series:
                tenant, model = self._admit(tenant, model, event)
            key = hour, tenant, model, event
            counts[key] = counts.get(key, 0) + number
            since.setdefault(tenant, now)
        if happened[0] is _REQUEST:
            self._calls.append(Call(now, tenant, model, happened[1:]))

    async def keep_writing(self) -> None:
        while True:
            await asyncio.sleep(WRITE_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        """A failure costs no request anything: the counts wait for the next try."""
        async with self._writing:
            try:
                await self._write_unwritten()
                if self._open.counts:
                    self._unwritten, self._open = self._open, Batch(secrets.token_bytes(8))
                    self._unwritten.calls = list(self._calls)
                    self._calls.clear()
                    await self._write_unwritten()
            except Exception as error:
                if not self._failing:
                    log(logging.WARNING, "activity_not_written", error=error)
                self._failing = True

    async def _write_unwritten(self) -> None:
        if self._unwritten:
            await self._write(self._unwritten)
            self._unwritten, self._failing = None, False

    def _admit(self, tenant: Tenant, model: str, event: Event) -> tuple[Tenant, str]:
        """Past a limit the count is kept, and a name is given up."""
        names = (tenant.org, tenant.team, tenant.project, tenant.key)
        if len(self._series) >= SERIES or any(len(name or "") > LONGEST_NAME for name in names):
            return (tenant if tenant in self._models else _OTHER_TENANT), OTHER
        models = self._models.setdefault(tenant, set())
        if model not in models and len(models) >= MODELS_PER_TENANT:
            return tenant, OTHER
        models.add(model)
        self._series.add((tenant, model, event))
        return tenant, model


def _happened(reply: Reply) -> list[Happened]:
    happened = [_REQUEST] if reply.leg in ("request", "peer") else []
    place = "_in_answer" if reply.leg == "answer" else ""
    for name, mode, rule, count, placeholders in reply.findings:
        kind = "observed" if mode == "observe" else "hidden"
        # Whoever calls another service's API decides what becomes of a value.
        event = Event("reported", name) if reply.leg == "peer" else Event(kind + place, name, mode, rule)
        happened.append(Happened(event, count, placeholders))
    if blocked := reply.blocked:
        mode = "block" if blocked.rule else ""
        event = Event("refused" + place, blocked.entity_type or "", mode, blocked.rule or "", blocked.code)
        happened.append(Happened(event, 1))
    if reply.withheld_media:
        happened.append(Happened(_WITHHELD, reply.withheld_media))
    if reply.unresolved:
        happened.append(Happened(_UNRESTORED, reply.unresolved))
    return happened
