"""Turns a request's files into readings, and reads none of them twice.

The work is cut into tasks. By default they run here. A service, which must outlive a reader that hangs or crashes, is
instead told of them by `Pending`, runs them elsewhere, and begins again with their results.
"""

import hashlib
import hmac
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from nymgate.common.sealing import Seal
from nymgate.contract.envelopes import Tenant
from nymgate.core.cache import Cache

from .model import NO_TEXT, Gap, Picture, Reading
from .ocr_models import model_folder
from .readers import PICTURE, TEXT
from .tasks import Outline, ReadFile, ReadPicture, Task

# Raise it whenever a reader or OCR would give something else for the same file.
FORMAT = 2
# The cache may share its memory with the vault.
MAX_CACHED_BYTES = 4 * 1024 * 1024


class Failure(NamedTuple):
    """Stands for the result of a task that did not return."""

    cause: str
    # Whether another try would end the same way.
    is_lasting: bool = True


Results = dict[bytes, bytes | Failure]
"""By the digest of their task."""

_OUTLINE = msgspec.msgpack.Decoder(Outline)
_READING = msgspec.msgpack.Decoder(Reading)


class Pending(Exception):
    """Tasks that must be run before the request can go on."""

    def __init__(self, tenant: Tenant, tasks: list[Task]) -> None:
        super().__init__(tenant, tasks)
        self.tenant, self.tasks = tenant, tasks


class TaskCache:
    """The results of one tenant's tasks.

    Each is encrypted under a key that comes from its file. So even someone who has the cache and every other key
    cannot read it without that file.
    """

    def __init__(self, cache: Cache, tenant: Tenant) -> None:
        self._cache, self.tenant = cache, tenant
        self._version = f"attachments/{FORMAT}/{model_folder() is not None}".encode()

    def get(self, digest: bytes) -> bytes | None:
        key = self._id(digest)
        sealed = self._cache.get([key]).get(key)
        return _seal(digest).open(sealed) if sealed else None

    def put(self, digest: bytes, result: bytes) -> None:
        if len(result) <= MAX_CACHED_BYTES:
            self._cache.put({self._id(digest): _seal(digest).close(result)})

    def run(self, task: Task) -> bytes:
        result = task.run()
        # An outline holds whole pictures. The reading that is made of it is kept in its place.
        if not isinstance(task, ReadFile):
            self.put(task.digest, result)
        return result

    def _id(self, digest: bytes) -> str:
        return self._cache.ids([hashlib.sha256(digest).hexdigest()], self.tenant, self._version)[0]


def _seal(digest: bytes) -> Seal:
    return Seal(hmac.digest(digest, b"nymgate/1/attachment-seal", "sha256"))


class Reader:
    """For one request. With `done`, it runs no task itself."""

    def __init__(self, task_cache: TaskCache, done: Results | None = None) -> None:
        self._task_cache, self._done = task_cache, done
        self._is_lasting = all(each.is_lasting for each in (done or {}).values() if isinstance(each, Failure))

    def readings(self, tasks: Sequence[ReadFile]) -> list[Reading]:
        distinct = {task.digest: task for task in tasks}
        known = {key: _READING.decode(kept) for key in distinct if (kept := self._task_cache.get(key))}
        new = [task for key, task in distinct.items() if key not in known]
        outlines = [_OUTLINE.decode(each) for each in self._results(new, {})]
        pictures = list({part: None for each in outlines for part in each.parts if isinstance(part, Picture)})
        read = map(_READING.decode, self.results([ReadPicture(each) for each in pictures]))
        by_picture = dict(zip(pictures, read, strict=True))
        for task, outline in zip(new, outlines, strict=True):
            known[task.digest] = _assembled(outline, by_picture)
            if self._is_lasting:
                self._task_cache.put(task.digest, msgspec.msgpack.encode(known[task.digest]))
        return [known[task.digest] for task in tasks]

    def results(self, tasks: Sequence[Task]) -> list[bytes]:
        wanted = {task.digest for task in tasks} - (self._done or {}).keys()
        return self._results(tasks, {key: kept for key in wanted if (kept := self._task_cache.get(key))})

    def _results(self, tasks: Sequence[Task], kept: Results) -> list[bytes]:
        results = kept | (self._done or {})
        missing = {task.digest: task for task in tasks if task.digest not in results}
        if missing and self._done is not None:
            raise Pending(self._task_cache.tenant, list(missing.values()))
        results |= {key: self._task_cache.run(task) for key, task in missing.items()}
        outcomes = ((task, results[task.digest]) for task in tasks)
        return [task.failure(each.cause) if isinstance(each, Failure) else each for task, each in outcomes]


def _assembled(outline: Outline, pictures: dict[Picture, Reading]) -> Reading:
    if outline.problem:
        return Reading(problem=outline.problem)
    first = outline.parts[0] if outline.parts else None
    if outline.kind == PICTURE.kind and isinstance(first, Picture):
        return msgspec.structs.replace(pictures[first], kind=outline.kind)
    whole = Reading(outline.kind)
    texts: list[str] = []
    length = 0
    has_text = False
    for part in outline.parts:
        if isinstance(part, str):
            text = part if length or outline.kind == TEXT.kind else part.lstrip("\n")
            has_text = has_text or not _is_heading(text)
        elif isinstance(part, Picture) and not pictures[part].problem:
            has_text, heading = True, "[Read from a picture]\n"
            text = f"{heading}{pictures[part].text}\n"
            shift = length + len(heading)
            whole.suspects += (
                each._replace(start=each.start + shift, end=each.end + shift)
                for each in pictures[part].suspects
            )
        else:
            cause = part.cause if isinstance(part, Gap) else pictures[part].problem or ""
            matters = part.matters if isinstance(part, Gap) else part.is_scan and cause != NO_TEXT
            whole.gaps.append(Gap(cause, matters))
            text = f"[{'A picture' if isinstance(part, Picture) else 'Something'} is left out: {cause}.]\n"
        texts.append(text)
        length += len(text)
    if not has_text and outline.kind != TEXT.kind:
        return Reading(outline.kind, problem=whole.gaps[0].cause if whole.gaps else NO_TEXT)
    whole.text = "".join(texts)
    return whole


def _is_heading(text: str) -> bool:
    """Readers mark a page, a slide or a sheet in brackets, on a line of its own."""
    text = text.strip()
    return not text or (text[0] == "[" and text[-1] == "]" and "\n" not in text)
