"""Attachments are read in errands, so that a slow file holds up no scan, and a reader's crash costs only that file."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from nymgate.contract.envelopes import Tenant
from nymgate.core.attachments.reader import Failure, Pending, Results
from nymgate.core.attachments.tasks import OUT_OF_MEMORY, ReadPicture, Task
from nymgate.core.engine import Engine

from .process import R, allow_growth
from .runner import Errands, Failed

# For one file without its pictures, or for one picture. A reader that takes longer has hung.
MAX_CPU_SECONDS = 40.0
# The OCR models and their working memory, which a worker keeps once it has loaded them.
_OCR_BYTES = 256 * 1024 * 1024

Done = dict[bytes, bytes | Failed]
Errand = tuple[Tenant, Task]

CRASHED = Failure("its reader crashed or hung")
_FAILURES = {
    "deadline": Failure("reading it took longer than sanitizer.attachment_timeout_ms", is_lasting=False),
    "memory": Failure(OUT_OF_MEMORY),
    "fault": CRASHED,
}


class Round(NamedTuple):
    """One attempt at a request's job, with the results of the files read so far. `done` is None in the first."""

    read: Callable[[Any, Errand], bytes]
    done: Done | None
    allowance_ms: int

    @property
    def results(self) -> Results:
        done = self.done or {}
        return {
            key: _FAILURES[each.cause] if isinstance(each, Failed) else each for key, each in done.items()
        }

    def attempt(self, step: Callable[..., R], *arguments: Any) -> R | Errands:
        try:
            return step(*arguments)
        except Pending as pending:
            parts = {task.digest: (pending.tenant, task) for task in pending.tasks}
            return Errands(self.read, parts, self.allowance_ms / 1000 if self.done is None else 0.0)


def run_errand(engine: Engine, errand: Errand) -> bytes:
    tenant, task = errand
    if isinstance(task, ReadPicture):
        allow_growth(_OCR_BYTES)
    with limited_cpu():
        return engine.task_cache(tenant).run(task)


@contextmanager
def limited_cpu() -> Iterator[None]:
    # Nothing handles this signal, so it ends the process even in the middle of native code.
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
