"""What the Activity view asks, and what it is told."""

import time
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from nymgate.contract.envelopes import Tenant
from nymgate.contract.wire import decode
from nymgate.sanitizer.activity.record import Record
from nymgate.sanitizer.activity.rows import HOUR, Call, is_within
from nymgate.sanitizer.activity.summary import Summary, summarize

_LONGEST_HOURS = 90 * 24
_SHOWN_TENANTS = 100


class _Question(Struct):
    hours: Annotated[int, Meta(ge=1, le=_LONGEST_HOURS)] = 24
    tenant: Tenant = Tenant()


class _Activity(Struct):
    since: float
    until: float
    summary: Summary
    more_tenants: int
    latest: list[Call]
    unreadable: int
    retention_days: int


_QUESTION = msgspec.json.Decoder(_Question)


def activity_reply(record: Record, body: bytes) -> bytes:
    question, now = decode(body, _QUESTION), time.time()
    reading = record.read(now - (question.hours - 1) * HOUR, now, question.tenant)
    summary = summarize(reading)
    more_tenants = len(summary.tenants[_SHOWN_TENANTS:])
    del summary.tenants[_SHOWN_TENANTS:]
    latest = [call for call in record.latest() if is_within(call.tenant, question.tenant)]
    return msgspec.json.encode(
        _Activity(
            reading.since, now, summary, more_tenants, latest, reading.unreadable, record.retention_days
        )
    )
