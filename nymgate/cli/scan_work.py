"""Scans inputs, on several cores where there is enough to do."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import groupby
from typing import Any, TypeVar

from msgspec import Struct

from nymgate.common.logs import describe
from nymgate.contract.envelopes import Blocked
from nymgate.core.attachments.reader import Results
from nymgate.core.engine import Engine
from nymgate.core.policy.resolve import Scope
from nymgate.core.preview.highlights import Found
from nymgate.core.preview.passages import Segment
from nymgate.core.preview.previewer import Preview
from nymgate.core.preview.source import Source
from nymgate.core.refusals import Refusal
from nymgate.core.scanning import Batch, Scanned
from nymgate.sanitizer.config import ServiceSettings

from .scan_inputs import Input, Unreadable, read
from .scan_readers import with_readers

T = TypeVar("T")
Advance = Callable[[float], None]
Share = Callable[[list[Batch]], Iterable[Scanned]]

_MAX_WORKERS = 8
# Below this, starting workers costs more than it saves. A worker also gets small files this much at a time.
_SMALL_BYTES = 128 * 1024
_BYTES_PER_FILE = 500


class Report(Struct):
    path: str
    not_scanned: str | None = None
    read_as: str | None = None
    blocked: Blocked | None = None
    withheld_media: int = 0
    findings: list[Found] = []
    sent: list[Segment] = []


class Job:
    def __init__(
        self,
        engine: Engine,
        scope: Scope,
        encoding: str,
        settings: ServiceSettings,
        *,
        as_text: bool,
        keeps_text: bool,
    ) -> None:
        self._engine, self._scope, self._encoding, self._settings = engine, scope, encoding, settings
        self._as_text, self._keeps_text = as_text, keeps_text

    def report(self, item: Input, share: Share | None = None) -> Report:
        try:
            return self._report(item, share)
        except Unreadable as error:
            return Report(item.name, str(error))
        except Refusal as refusal:
            return Report(item.name, refusal.blocked.message, blocked=refusal.blocked)
        except BrokenExecutor:
            raise
        except Exception as error:
            return Report(item.name, f"a detector failed: {describe(error)}")

    def reports(self, items: list[Input]) -> list[Report]:
        return [self.report(item) for item in items]

    def scan(self, batch: Batch) -> Scanned:
        return self._engine.scanner.scan(batch)

    def _report(self, item: Input, share: Share | None) -> Report:
        source = Source(
            read(item, self._encoding, self._settings.max_body_bytes, as_text=self._as_text),
            as_text=self._as_text,
        )

        def attempt(done: Results) -> Preview:
            draft = self._engine.begin(source.content(), source.completed(self._scope), done=done)
            return Preview(source, draft.policy, draft.finish(share(draft.scan.batches) if share else ()))

        preview = with_readers(attempt, self._settings.worker_memory_bytes)
        refusal = preview.sanitized.refusal
        return Report(
            item.name,
            read_as="file" if preview.sanitized.file else "json" if source.is_json else "text",
            blocked=refusal.blocked if refusal else None,
            withheld_media=preview.sanitized.attachments.withheld,
            findings=preview.findings(),
            sent=preview.sent() if self._keeps_text else [],
        )


def scan_all(job: Job, inputs: list[Input], advance: Advance) -> list[Report]:
    """In the order of `inputs`. `advance` is told of the bytes done."""
    total = sum(map(_weight, inputs))
    workers = _Workers(job)
    # A file that would keep one worker busy while the others idle is cut up instead.
    large = max(_SMALL_BYTES, total // (2 * workers.size))
    reports: list[Report] = []
    try:
        for is_large, run in groupby(inputs, lambda item: item.is_pipe or item.size > large):
            if is_large:
                reports += (_shared(job, item, workers, advance) for item in run)
                continue
            batches = list(_file_batches(run))
            for items, done in zip(batches, workers.map(Job.reports, batches), strict=True):
                reports += done
                advance(sum(item.size for item in items))
    except BrokenExecutor:
        reports += (
            Report(item.name, "a worker died, perhaps for lack of memory") for item in inputs[len(reports) :]
        )
    finally:
        workers.close()
    return reports


def _shared(job: Job, item: Input, workers: "_Workers", advance: Advance) -> Report:
    left = float(item.size)

    def share(batches: list[Batch]) -> Iterator[Scanned]:
        nonlocal left
        for scanned in workers.map(Job.scan, batches):
            left -= item.size / len(batches)
            advance(item.size / len(batches))
            yield scanned

    report = job.report(item, share)
    advance(left)
    return report


def _weight(item: Input) -> int:
    return item.size + _BYTES_PER_FILE


def _file_batches(items: Iterable[Input]) -> Iterator[list[Input]]:
    batch: list[Input] = []
    size = 0
    for item in items:
        batch.append(item)
        size += _weight(item)
        if size >= _SMALL_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Workers:
    """Forked when first needed, so that they share the loaded detector."""

    def __init__(self, job: Job) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.size = min(cores or 1, _MAX_WORKERS)
        self._job = job
        self._pool = ProcessPoolExecutor(self.size, multiprocessing.get_context("fork"), _adopt, (job,))

    def map(self, method: Callable[[Job, Any], T], tasks: list[Any]) -> Iterator[T]:
        if self.size == 1 or len(tasks) == 1:
            return (method(self._job, task) for task in tasks)
        return self._pool.map(_run, [method] * len(tasks), tasks)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


_adopted: list[Job] = []


def _adopt(job: Job) -> None:
    _adopted.append(job)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _leave_with_parent() -> None:
    """A worker would otherwise wait for ever after its parent was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(method: Callable[[Job, Any], T], task: Any) -> T:
    return method(_adopted[0], task)
