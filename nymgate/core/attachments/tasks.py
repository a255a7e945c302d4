"""The slow or risky steps of reading a file. Each stands alone and can be pickled, so any process may run it."""

import base64
import binascii
import hashlib
import re
from collections.abc import Iterator
from functools import cached_property

import msgspec

from .limits import MAX_NESTING, Budget, OverLimit
from .model import File, Gap, Part, Picture, Quad, Reading, Unreadable
from .ocr_models import model_folder
from .readers import format_of, media_type_of

OUT_OF_MEMORY = "reading it takes too much memory"

_pack = msgspec.msgpack.encode
_joints = re.compile(r"_|(?<=[^\W\d])[-.+](?=[^\W\d])").sub
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class Outline(msgspec.Struct):
    """A file with everything read but its pictures."""

    kind: str = ""
    parts: list[str | Picture | Gap] = []
    problem: str | None = None


class Task:
    """Equal digests mean equal results."""

    @cached_property
    def digest(self) -> bytes:
        digest = hashlib.sha256(type(self).__name__.encode())
        for each in self._inputs():
            digest.update(len(each).to_bytes(8))
            digest.update(each)
        return digest.digest()

    def run(self) -> bytes:
        """Whatever the file holds, this returns a result."""
        try:
            return self._result()
        except Exception as error:
            return self.failure(_cause(error))

    def failure(self, cause: str) -> bytes:
        """The result when it could not be done."""
        return b""

    def _inputs(self) -> list[bytes]:
        raise NotImplementedError

    def _result(self) -> bytes:
        raise NotImplementedError


class ReadFile(Task):
    """Gives a packed Outline."""

    def __init__(self, file: File) -> None:
        self.file = file

    def failure(self, cause: str) -> bytes:
        return _pack(Outline(problem=cause))

    def _inputs(self) -> list[bytes]:
        data = self.file.data
        marked = [b"base64", data.encode()] if isinstance(data, str) else [b"bytes", data]
        return [media_type_of(self.file).encode(), *marked]

    def _result(self) -> bytes:
        data, media_type, budget = bytes_of(self.file), media_type_of(self.file), Budget()
        found = format_of(data, media_type)
        parts: list[str | Picture | Gap] = []
        for part in _flattened(found.read(data, media_type, budget), budget, 1):
            if isinstance(part, str):
                budget.characters.spend(len(part))
                # A broken mail or font can give a lone surrogate, which no detector takes.
                part = part if part.isascii() else part.encode(errors="replace").decode()
            elif isinstance(part, Picture):
                budget.pictures.spend(1)
            parts.append(part)
        return _pack(Outline(found.kind, parts))


class ReadPicture(Task):
    """Gives a packed Reading."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture

    def failure(self, cause: str) -> bytes:
        return _pack(Reading(problem=cause))

    def _inputs(self) -> list[bytes]:
        return [self.picture.data]

    def _result(self) -> bytes:
        if model_folder() is None:
            raise Unreadable("reading pictures needs the ocr extra, which is not installed")
        # Only a process that is given a picture loads these.
        from . import picture_text, pixels

        if self.picture.is_pdf:
            from .readers.pdf import rendered

            return _pack(picture_text.read(rendered(self.picture.data)))
        return _pack(picture_text.read(pixels.flattened(pixels.opened(self.picture.data))))


class Paint(Task):
    """Gives a picture file. If `original` is only a size, the patches go on a blank page."""

    def __init__(self, original: ReadFile | tuple[int, int], patches: list[tuple[Quad, str]]) -> None:
        self._original, self._patches = original, patches

    def _inputs(self) -> list[bytes]:
        original = self._original
        return [original.digest if isinstance(original, ReadFile) else _pack(original), _pack(self._patches)]

    def _result(self) -> bytes:
        from . import painting

        if isinstance(self._original, ReadFile):
            return painting.painted_over(bytes_of(self._original.file), self._patches)
        return painting.typeset(self._original, self._patches)


class Sign(Task):
    """Gives a picture of a short text."""

    def __init__(self, text: str) -> None:
        self._text = text

    def _inputs(self) -> list[bytes]:
        return [self._text.encode()]

    def _result(self) -> bytes:
        from . import painting

        return painting.sign(self._text)


def bytes_of(file: File) -> bytes:
    if isinstance(file.data, bytes):
        return file.data
    try:
        # As providers take it: wrapped into lines, without padding, or in the alphabet for URLs.
        letters = file.data.encode("ascii").translate(_URL_SAFE, b" \t\r\n").rstrip(b"=")
        return base64.b64decode(letters + b"=" * (-len(letters) % 4), validate=True)
    except (UnicodeError, binascii.Error):
        raise Unreadable("its data is not base64") from None


def _flattened(parts: Iterator[Part], budget: Budget, depth: int) -> Iterator[str | Picture | Gap]:
    """Reads the files inside a file. One that cannot be read leaves a gap, and the rest is kept."""
    for part in parts:
        if not isinstance(part, File):
            yield part
            continue
        if depth >= MAX_NESTING:
            raise OverLimit(MAX_NESTING, "files inside one another")
        data, media_type = bytes_of(part), media_type_of(part)
        if part.name:
            yield f"\n[Attached file: {spaced(part.name)}]\n"
        try:
            found = format_of(data, media_type)
            yield from _flattened(found.read(data, media_type, budget), budget, depth + 1)
            yield "\n"
        except OverLimit:
            raise
        except Exception as error:
            yield Gap(_cause(error), matters=bool(part.name and data))


def spaced(name: str) -> str:
    """A file's name with its words set apart, so that detectors see them. It keeps its length."""
    stem, dot, ending = name.rpartition(".") if "." in name else (name, "", "")
    return name if "@" in name else _joints(" ", stem) + dot + ending


def _cause(error: Exception) -> str:
    # A library's own message may quote the file.
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, ImportError):
        return "the library that reads it cannot be loaded"
    return OUT_OF_MEMORY if isinstance(error, MemoryError) else "it is broken"
