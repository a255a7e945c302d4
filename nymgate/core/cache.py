"""Where the core keeps results between requests: spans, the texts of files, and checkpoints."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from nymgate.contract.envelopes import Tenant


class Cache(Protocol):
    """A store that fails acts as an empty one."""

    def ids(self, texts: Iterable[str], tenant: Tenant, version: bytes) -> list[str]:
        """The id under which each text's result is kept. `version` stands for all else that the result depends on."""

    def get(self, ids: Sequence[str]) -> dict[str, bytes]: ...

    def put(self, packed: dict[str, bytes]) -> None: ...


class NoCache:
    def ids(self, texts: Iterable[str], tenant: Tenant, version: bytes) -> list[str]:
        return [str(number) for number, _ in enumerate(texts)]

    def get(self, ids: Sequence[str]) -> dict[str, bytes]:
        return {}

    def put(self, packed: dict[str, bytes]) -> None:
        pass
