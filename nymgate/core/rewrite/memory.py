"""Keeps a restored value hidden when it comes back with no label beside it, as in an agent's summary.

When a value is restored, keyed digests of it are stored for the tenant, and a later request's text is looked up by its
own digests. `word_runs.py` says which stretches get one. The store never holds a value.

What is remembered changes from one turn to the next, but the turns that have been sent must keep their bytes: a signed
block or a prompt cache depends on them. So a conversation also stores, under a digest of its history, where it recalled
values. Its next turn takes those places over, and looks up only what is new.
"""

import hashlib
import hmac
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Protocol, TypeVar

import msgspec
from msgspec import Struct

from nymgate.common.sealing import Seal
from nymgate.contract.envelopes import Tenant
from nymgate.core.detect.terms import Terms, lower
from nymgate.core.detect.view import normalise
from nymgate.core.document.history import HistoryDigests
from nymgate.core.document.leaf import Kind
from nymgate.core.document.walk import Document
from nymgate.core.keys import Keys
from nymgate.core.placeholders.mapping import Entry

from . import word_runs
from .spread import fits_in_place
from .word_runs import Place, Trace

_Stored = TypeVar("_Stored")


class MemoryStore(Protocol):
    """Expiring entries by tenant. Reading or remembering may fail, and the request must then fail too."""

    def get(self, tenant: Tenant, keys: Sequence[str]) -> dict[str, bytes]: ...

    def remember(self, tenant: Tenant, entries: dict[str, bytes], *, urgent: bool) -> None:
        """An urgent write may use the room that a store keeps in reserve."""

    def keep_turn(self, tenant: Tenant, key: str, sealed: bytes, *, may_be_signed: bool) -> None:
        """A failure is ignored: it can only change bytes, and hides no less."""


class Recalled(Struct, array_like=True, gc=False):
    """Format 1. A place of a remembered value in a request, and the leaf from which it is hidden."""

    leaf: int
    start: int
    end: int
    entity_type: str
    since: int
    is_sure: bool


_TRACE = msgspec.msgpack.Decoder(Trace)
# Format 1. Where a clue starts in its secret, and the secret's length.
_CLUE = msgspec.msgpack.Decoder(tuple[int, int])
_RECALLED = msgspec.msgpack.Decoder(list[Recalled])


class Memory:
    def __init__(self, store: MemoryStore, keys: Keys, *, of_kept_turns: bool = False) -> None:
        self._store, self._seal = store, Seal(keys.memory_seal)
        self._key = (
            hmac.digest(keys.memory_ids, b"kept turns", "sha256") if of_kept_turns else keys.memory_ids
        )
        # When the disk fills up, answers that are under way should still be restored. New requests can be refused.
        self._is_urgent = not of_kept_turns

    def remember(self, values: Iterable[Entry], tenant: Tenant) -> None:
        digest = _Digests(self._key, tenant)
        entries: dict[str, bytes] = {}
        for entry in values:
            for before, term, after in word_runs.terms_to_remember(entry):
                for first, run, edges in word_runs.runs_of_value(before, term, after):
                    key = digest("value", run)
                    trace = Trace(entry.entity_type, not entry.is_doubtful, *edges)
                    entries[key] = self._sealed(key, trace)
                    entries[digest("first", first)] = b"1"
                    if (
                        entry.entity_type == "SECRET"
                        and not (before or after)
                        and (clue := word_runs.clue_of(term, run))
                    ):
                        key = digest("clue", clue)
                        entries[key] = self._sealed(key, (run.index(clue), len(run)))
                        entries[digest.any_clue] = b"1"
        if entries:
            self._store.remember(tenant, entries | {digest.anything: b"1"}, urgent=self._is_urgent)

    def recall(
        self,
        document: Document,
        history: HistoryDigests,
        tenant: Tenant,
        *,
        goes_on: bool,
        may_be_signed: bool,
    ) -> list[Recalled]:
        """`goes_on` says that this history is likely to come again with more turns."""
        digest, turns = _Digests(self._key, tenant), document.turns
        cuts = history.earlier_ends
        ends = [*cuts, turns.end] if goes_on else []
        *earlier, whole = [digest("history", history.digests[end].hex()) for end in ends] or [""]
        stored = self._store.get(tenant, [digest.anything, digest.any_clue, *earlier])
        recalled, new_from = [], 0
        for cut, key in zip(cuts, earlier, strict=False):
            if key in stored and (plain := self._seal.open(stored[key], key.encode())):
                recalled, new_from = _RECALLED.decode(plain), cut
        if digest.anything in stored:
            recalled += self._look_up(document, tenant, digest, new_from, recalled, digest.any_clue in stored)
        if goes_on:
            in_history = [each for each in recalled if each.leaf < turns.end]
            self._store.keep_turn(tenant, whole, self._sealed(whole, in_history), may_be_signed=may_be_signed)
        return recalled

    def _look_up(
        self,
        document: Document,
        tenant: Tenant,
        digest: "_Digests",
        new_from: int,
        earlier: list[Recalled],
        has_clues: bool,
    ) -> list[Recalled]:
        leaves = document.leaves
        views = {leaf.text: normalise(leaf.text) for leaf in leaves[new_from:] if leaf.kind is not Kind.ID}
        lowered = {text: lower(view.text) for text, view in views.items()}
        places = self._places_of_words(lowered, tenant, digest)
        if has_clues:
            for text, place in self._places_by_clues(lowered, tenant, digest):
                places.setdefault(text, set()).add(place)
        runs = {text: sorted(each, key=itemgetter(1, 2)) for text, each in places.items()}
        wanted = {run for candidates in runs.values() for run, _, _ in candidates}
        traces = self._opened(tenant, digest, "value", wanted, _TRACE)
        seen = {leaves[each.leaf].text[each.start : each.end] for each in earlier}
        recalled = []
        for index, leaf in enumerate(leaves[new_from:] if traces else (), new_from):
            for run, start, end in runs.get(leaf.text, ()) if leaf.kind is not Kind.ID else ():
                if not (trace := traces.get(run)):
                    continue
                read = lowered[leaf.text]
                start, end = word_runs.with_punctuation(read, start, end, trace)
                is_glued = read[start - 1 : start].isalnum() or read[end : end + 1].isalnum()
                start, end = views[leaf.text].original(start, end)
                since = new_from if trace.is_sure else max(new_from, document.turns.start)
                value = leaf.text[start:end]
                # The other places of a value are found from its first, but not always within a word.
                if (
                    index >= since
                    and (value not in seen or is_glued)
                    and fits_in_place(trace.entity_type, leaf.text, start, end)
                ):
                    seen.add(value)
                    recalled.append(Recalled(index, start, end, trace.entity_type, since, trace.is_sure))
        return recalled

    def _places_of_words(
        self, lowered: dict[str, str], tenant: Tenant, digest: "_Digests"
    ) -> dict[str, set[Place]]:
        """By text: the runs of words that open as a remembered value does."""
        texts = {text: word_runs.Words(read) for text, read in lowered.items()}
        firsts = set(
            self._stored(tenant, digest, "first", set().union(*(each.words for each in texts.values())))
        )
        return {
            text: each.runs_from(firsts) for text, each in texts.items() if not firsts.isdisjoint(each.words)
        }

    def _places_by_clues(
        self, lowered: dict[str, str], tenant: Tenant, digest: "_Digests"
    ) -> Iterator[tuple[str, Place]]:
        clues = {text: word_runs.possible_clues(read) for text, read in lowered.items()}
        wanted = set(filter(word_runs.has_letter, set().union(*clues.values())))
        known = self._opened(tenant, digest, "clue", wanted, _CLUE)
        for text, read in lowered.items() if known else ():
            if own := clues[text].intersection(known):
                for clue, clue_start, _ in Terms(own, inside_words=own).in_normalised(read):
                    offset, length = known[clue]
                    if (start := clue_start - offset) >= 0:
                        yield text, (read[start : start + length], start, start + length)

    def _sealed(self, key: str, content: object) -> bytes:
        return self._seal.close(msgspec.msgpack.encode(content), key.encode())

    def _opened(
        self,
        tenant: Tenant,
        digest: "_Digests",
        purpose: str,
        texts: set[str],
        decoder: "msgspec.msgpack.Decoder[_Stored]",
    ) -> dict[str, _Stored]:
        return {
            text: decoder.decode(plain)
            for text, (key, sealed) in self._stored(tenant, digest, purpose, texts).items()
            if (plain := self._seal.open(sealed, key.encode()))
        }

    def _stored(
        self, tenant: Tenant, digest: "_Digests", purpose: str, texts: set[str]
    ) -> dict[str, tuple[str, bytes]]:
        """The key and the entry of each text that has one."""
        by_key = {digest(purpose, text): text for text in texts}
        found = self._store.get(tenant, list(by_key)) if by_key else {}
        return {by_key[key]: (key, entry) for key, entry in found.items()}


class _Digests:
    def __init__(self, key: bytes, tenant: Tenant) -> None:
        self._keyed = hashlib.blake2s(msgspec.json.encode(tenant), key=key, digest_size=12)
        # Stored for every tenant that has anything remembered, so that the others look nothing up.
        self.anything = self("anything", "")
        self.any_clue = self("any clue", "")

    def __call__(self, purpose: str, text: str) -> str:
        digest = self._keyed.copy()
        digest.update(f"{purpose}\0{text}".encode())
        return digest.hexdigest()
