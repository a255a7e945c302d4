"""Finds and reads what `nymgate scan` is given. What cannot be read is reported, never passed over."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from nymgate.core.attachments.model import File
from nymgate.core.attachments.readers import signed_format
from nymgate.core.attachments.readers.plain import is_binary

STDIN = "-"
_VERSION_CONTROL = (".git", ".hg", ".svn")
_BINARY = "it is binary, or text in UTF-16; leave it out with --exclude, or give --encoding utf-16"


class Unreadable(Exception):
    """The message names the cause, and no content."""


class Input(NamedTuple):
    name: str
    # Zero for a pipe.
    size: int = 0
    problem: str | None = None
    is_pipe: bool = False


def find_inputs(paths: Sequence[str], exclude: Sequence[str]) -> list[Input]:
    globs = [glob for glob in exclude if Path(glob).parts]
    inputs: list[Input] = []
    for path in dict.fromkeys(paths):
        if path == STDIN:
            inputs.append(Input(path, is_pipe=True))
        elif os.path.isdir(path):
            inputs += _in_folder(path, [*globs, *_VERSION_CONTROL])
        elif not _is_excluded(path, globs):
            inputs.append(_file(path, may_be_pipe=True))
    return inputs


def read(item: Input, encoding: str, limit: int, *, as_text: bool) -> str | File:
    """Text, or a document, a mail or a picture."""
    if item.problem:
        raise Unreadable(item.problem)
    try:
        with nullcontext(sys.stdin.buffer) if item.name == STDIN else open(item.name, "rb") as file:
            # Asking for `limit` bytes would allocate them for every small file.
            data = file.read(limit + 1 if item.is_pipe or item.size > limit else -1)
    except OSError as error:
        raise Unreadable(_cause(error)) from None
    if len(data) > limit:
        raise Unreadable(f"it is larger than sanitizer.max_body_bytes ({limit:,} bytes)")
    if not as_text and (signed_format(data) or item.name.lower().endswith(".eml")):
        return File(data, name=os.path.basename(item.name))
    try:
        text = data.decode(encoding)
        # Only an unusual encoding can produce a lone surrogate, which no detector takes.
        text.encode()
    except UnicodeError as error:
        if encoding == "utf-8" and b"\0" in data:
            raise Unreadable(_BINARY) from None
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise Unreadable(
            f"line {line} is not {encoding.upper()}; save the file as UTF-8, or name its encoding with --encoding"
        ) from None
    if is_binary(text):
        raise Unreadable(_BINARY)
    return text.removeprefix("\ufeff")


def _in_folder(root: str, globs: list[str]) -> list[Input]:
    found: list[Input] = []

    def unlisted(error: OSError) -> None:
        found.append(Input(error.filename, problem=_cause(error)))

    for folder, folders, files in os.walk(root, onerror=unlisted):
        folders[:] = _kept(folder, folders, globs)
        for name in _kept(folder, files, globs):
            found.append(_file(os.path.join(folder, name), may_be_pipe=False))
        for path in (os.path.join(folder, name) for name in folders):
            if os.path.islink(path) and not Path(path).resolve().is_relative_to(Path(root).resolve()):
                found.append(Input(path, problem="it links to a folder elsewhere; name it to scan it"))
    return found


def _kept(folder: str, names: list[str], globs: list[str]) -> list[str]:
    return sorted(name for name in names if not _is_excluded(os.path.join(folder, name), globs))


def _is_excluded(path: str, globs: list[str]) -> bool:
    """A glob matches the last parts of the path."""
    return any(map(Path(path).match, globs))


def _file(path: str, *, may_be_pipe: bool) -> Input:
    try:
        status = os.stat(path)
    except OSError as error:
        return Input(path, problem=_cause(error))
    if stat.S_ISREG(status.st_mode):
        return Input(path, status.st_size)
    return Input(path, is_pipe=True) if may_be_pipe else Input(path, problem="it is not a regular file")


def _cause(error: OSError) -> str:
    return f"it cannot be read ({error.strerror})"
