"""Lets `nymgate report` name the console of a `nymgate run`, whose client may have covered the terminal."""

import fcntl
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from nymgate.common.config import default_state_dir

_FOLDER = "runs"


@contextmanager
def listed(url: str | None) -> Iterator[None]:
    """The file is locked for as long as we live, so one that a crash leaves behind lists nothing."""
    with ExitStack() as stack:
        if url:
            with suppress(OSError):
                default_state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
                (folder := default_state_dir() / _FOLDER).mkdir(exist_ok=True)
                file = stack.enter_context(tempfile.NamedTemporaryFile("w", dir=folder))
                file.write(url)
                file.flush()
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


def open_consoles() -> Iterator[str]:
    for path in sorted((default_state_dir() / _FOLDER).glob("*")):
        with suppress(OSError), path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                yield file.read()
