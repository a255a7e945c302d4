"""The store that replicas share: Valkey or Redis."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import valkey
from valkey.backoff import NoBackoff
from valkey.retry import Retry

from nymgate.common.valkey import connection_options

from .store import PROBE, StoreError

T = TypeVar("T")

TIMEOUT_SECONDS = 1.0
# After a time-out, calls fail at once for this long, so that a silent server does not hold every worker.
PAUSE_SECONDS = 2.0
_KEYS_PER_CALL = 1000


class ValkeyStore:
    def __init__(self, url: str, password: str | None) -> None:
        # One retry, for a pooled connection that a restarted server has dropped.
        retry = Retry(NoBackoff(), 1, (valkey.ConnectionError,))
        self._client: Any = valkey.Valkey.from_url(
            url,
            **connection_options(url, password),
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=retry,
            retry_on_error=[valkey.ConnectionError],
        )
        self._paused_until = 0.0

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        values = []
        for start in range(0, len(keys), _KEYS_PER_CALL):
            values += self._run(self._client.mget, keys[start : start + _KEYS_PER_CALL])
        return {key: value for key, value in zip(keys, values, strict=True) if value is not None}

    def put(self, values: Mapping[str, bytes], ttl: int, *, urgent: bool = False) -> None:
        pipeline = self._client.pipeline(transaction=False)
        for key, value in values.items():
            pipeline.set(key, value, ex=ttl)
        self._run(pipeline.execute)

    def check(self) -> None:
        self.put(PROBE, 1)

    def delete(self, glob: str) -> int:
        erased, cursor = 0, None
        while cursor != 0:
            cursor, keys = self._run(self._client.scan, cursor or 0, glob, _KEYS_PER_CALL)
            erased += self._run(self._client.unlink, *keys) if keys else 0
        return erased

    def sweep(self) -> None:
        """The server expires keys itself."""

    def _run(self, call: Callable[..., T], *arguments: Any) -> T:
        if time.monotonic() < self._paused_until:
            raise StoreError("Valkey: TimeoutError")
        try:
            return call(*arguments)
        except valkey.ValkeyError as error:
            if isinstance(error, valkey.TimeoutError):
                self._paused_until = time.monotonic() + PAUSE_SECONDS
            # Its messages quote commands.
            raise StoreError(f"Valkey: {type(error).__name__}") from None
