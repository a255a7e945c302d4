"""Reads each document in a process of its own, so that one which crashes or hangs its reader costs only itself."""

import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from nymgate.core.attachments.reader import Failure, Pending, Results
from nymgate.core.attachments.readers import signed_format
from nymgate.core.attachments.tasks import ReadFile, Task
from nymgate.sanitizer.workers.process import limit_memory
from nymgate.sanitizer.workers.reading import CRASHED, limited_cpu

T = TypeVar("T")


def with_readers(attempt: Callable[[Results], T], memory_bytes: int) -> T:
    done: Results = {}
    while True:
        try:
            return attempt(done)
        except Pending as pending:
            # The limit on pixels bounds what a picture can cost, and the OCR models are worth keeping.
            for task in pending.tasks:
                done[task.digest] = _apart(task, memory_bytes) if isinstance(task, ReadFile) else task.run()


def _apart(task: ReadFile, memory_bytes: int) -> bytes | Failure:
    if isinstance(task.file.data, bytes) and (known := signed_format(task.file.data)):
        # Imported here once, and not in every child.
        _ = known.read
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_read, args=(task, memory_bytes, theirs.send_bytes))
    child.start()
    theirs.close()
    try:
        with ours, suppress(EOFError, OSError):
            return ours.recv_bytes()
        return CRASHED
    finally:
        child.kill()
        child.join()


def _read(task: Task, memory_bytes: int, send: Callable[[bytes], None]) -> None:
    limit_memory(memory_bytes)
    with limited_cpu():
        send(task.run())
