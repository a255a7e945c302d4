"""Expiring key-value storage. Everything in it is sealed by its caller, and every key is a digest."""

from collections.abc import Mapping, Sequence
from typing import Protocol

PROBE = {"nymgate:probe": b""}


class StoreError(Exception):
    """The store cannot be used just now. The message names the cause and no data."""


class Store(Protocol):
    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        """The live ones among the keys."""

    def put(self, values: Mapping[str, bytes], ttl: int, *, urgent: bool = False) -> None:
        """An `urgent` write may use the room that a store keeps free."""

    def check(self) -> None:
        """Raise StoreError unless a write would succeed now."""

    def delete(self, glob: str) -> int: ...

    def sweep(self) -> None:
        """Erase what has expired."""
