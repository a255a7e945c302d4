"""Digests of a conversation's beginnings, by which what an earlier turn stored is found again."""

import hashlib
from functools import cached_property

from .walk import Document

# How many of the latest turns may be the one that we saw last.
_TURNS_TRIED = 8


class HistoryDigests:
    def __init__(self, document: Document) -> None:
        self._leaves, self._turns = document.leaves, document.turns

    @property
    def earlier_ends(self) -> list[int]:
        """Where an earlier request may have ended, in order."""
        return sorted({*self._turns.signed[-1:], *self._turns.answers[-_TURNS_TRIED:]})

    @property
    def opening(self) -> bytes:
        """The same in each turn after the model's first."""
        return self.digests[self._turns.by_model[0].stop]

    @cached_property
    def digests(self) -> dict[int, bytes]:
        """By the number of leaves that each covers."""
        opening = [each.stop for each in self._turns.by_model[:1]]
        ends = sorted({*opening, *self.earlier_ends, self._turns.end})
        history, digests = hashlib.sha256(), {}
        for start, end in zip([0, *ends], ends, strict=False):
            for leaf in self._leaves[start:end]:
                history.update(leaf.text.encode())
                history.update(b"\xff")
            digests[end] = history.digest()
        return digests
