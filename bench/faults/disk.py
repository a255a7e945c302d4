"""A disk for the vault that can be filled without touching the machine's."""

import resource
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from .rig import workers_of

SIZE = 16 << 20
_PRIVATE = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
_MOUNT = f"mkdir -p state && mount -t tmpfs -o size={SIZE} tmpfs state"


class SmallDisk:
    """A tmpfs that only the sanitizer sees. Where user namespaces are off, a file-size limit on its workers."""

    def __init__(self, sanitizer):
        self._sanitizer = sanitizer
        probe = [*_PRIVATE, _MOUNT]
        self.is_tmpfs = bool(shutil.which("unshare")) and not (
            subprocess.run(probe, cwd=sanitizer.folder, capture_output=True).returncode
        )
        if self.is_tmpfs:
            sanitizer.command = [*_PRIVATE, f'{_MOUNT} && exec "$@"', "sh", *sanitizer.command]

    def full(self):
        return self.ballast(SIZE) if self.is_tmpfs else self._limited()

    @contextmanager
    def ballast(self, size):
        path = Path(f"/proc/{self._sanitizer.process.pid}/cwd/state/ballast")
        with suppress(OSError):
            path.write_bytes(bytes(size))
        yield
        path.unlink()

    @contextmanager
    def _limited(self):
        workers, usual = workers_of(self._sanitizer), resource.getrlimit(resource.RLIMIT_FSIZE)
        for worker in workers:
            worker.rlimit(resource.RLIMIT_FSIZE, (1, usual[1]))
        yield
        for worker in workers:
            worker.rlimit(resource.RLIMIT_FSIZE, usual)
