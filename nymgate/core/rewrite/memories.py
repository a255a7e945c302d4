"""A tenant's two memories, and which requests use them.

One has the values that were restored. The other has the values of turns that a provider keeps, whether or not they
were restored. That one is asked only about a turn that continues such a history without bringing all of its mapping.
"""

from collections.abc import Iterable

from nymgate.contract.envelopes import Tenant
from nymgate.core.document.history import HistoryDigests
from nymgate.core.document.traits import Traits
from nymgate.core.document.walk import Document
from nymgate.core.keys import Keys
from nymgate.core.placeholders.mapping import Entry

from .memory import Memory, MemoryStore, Recalled


class Memories:
    def __init__(self, store: MemoryStore, keys: Keys) -> None:
        self.restored = Memory(store, keys)
        self._kept_turns = Memory(store, keys, of_kept_turns=True)

    def remember_turn(self, entries: Iterable[Entry], inherited: Iterable[Entry], tenant: Tenant) -> None:
        """A later turn may come without this one's token: its gateway may have lost it, or never carry one."""
        earlier = {entry.placeholder for entry in inherited}
        self._kept_turns.remember((entry for entry in entries if entry.placeholder not in earlier), tenant)

    def recall(
        self, document: Document, history: HistoryDigests, traits: Traits, tenant: Tenant, *, has_parent: bool
    ) -> list[Recalled]:
        may_be_signed = traits.reasons or bool(document.turns.signed)
        goes_on = may_be_signed or traits.has_tools or bool(document.turns.answers)
        memories = [self.restored]
        if traits.may_continue and (not has_parent or traits.shares_history):
            memories.append(self._kept_turns)
        return [
            place
            for each in memories
            for place in each.recall(document, history, tenant, goes_on=goes_on, may_be_signed=may_be_signed)
        ]
