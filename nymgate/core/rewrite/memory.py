"""Keeps a restored value hidden when it comes back with no label beside it, as in an agent's summary.

When a value is restored, a keyed digest of it is stored for the tenant, and another of its first word. A later
request's words are looked up by their digests. Where one opens a remembered value, the runs of words that start there
are looked up too. Case, spaces, quotes and escapes do not count, so a value is recognised in code as well. The store
never holds a value.

A value may also stand within a word. One that was restored there is remembered with that word. A long secret is found
in any word by its clue: five of its characters, which start or end at the edge of a number. So only such places are
looked up, and the clue's entry says where around it the secret would lie.

What is remembered changes from one turn to the next, but the turns that have been sent must keep their bytes: a signed
block or a prompt cache depends on them. So a conversation also stores, under a digest of its history, where it recalled
values. Its next turn takes those places over, and looks up only what is new.

A second memory of the same kind has the values of turns that a provider keeps, whether or not they were restored. It
is asked only about a turn that continues such a history without bringing all of its mapping.
"""

import hashlib
import hmac
import re
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Protocol, TypeVar

import msgspec
from msgspec import Struct

from nymgate.common.sealing import Seal
from nymgate.contract.envelopes import Tenant
from nymgate.core.detect.terms import UNSPACED, Terms, fold, lower
from nymgate.core.detect.view import normalise
from nymgate.core.document.history import HistoryDigests
from nymgate.core.document.leaf import Kind
from nymgate.core.document.turns import Reach
from nymgate.core.document.walk import Document
from nymgate.core.keys import Keys
from nymgate.core.placeholders.mapping import Entry

from .spread import fits_in_place, is_distinctive, terms_of

# A longer value is remembered as overlapping runs of this many words.
_MOST_WORDS = 8
_MOST_MARKS = 64
_SHORTEST_WITH_CLUE = 8

# Python's \w leaves out the vowel signs of Indic scripts.
_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# One letter of a command line's option, with its value glued on: `mysql -pSECRET`.
_blank_options = re.compile(r"-(?<!\S-)[a-z](?=\w)").sub
# As in `CUST48213977`. Few words hold a number of this length by chance.
_LONG_NUMBER = re.compile(r"[0-9]{6,}")
_clues = re.compile(r"(?=([0-9][^0-9\s]\S{3}|\S{3}[^0-9\s][0-9]))").findall
_UNQUOTED = r"""[^\s"'`\\]"""
# Only these are searched for clues. A longer stretch is a blob, and would cost thousands of look-ups.
_stretches = re.compile(rf"(?<!{_UNQUOTED}){_UNQUOTED}{{9,256}}+(?!{_UNQUOTED})").findall
_has_digit = re.compile("[0-9]").search
_has_letter = re.compile(r"[^\W\d_]").search
_drop_quoting = re.compile(r"""[\s"'`\\]+""").sub

# A text that may be a remembered value, and its offsets.
_Place = tuple[str, int, int]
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


class _Trace(Struct, array_like=True, gc=False):
    """Format 1. What is stored about a value."""

    entity_type: str
    is_sure: bool
    # How many marks of punctuation it has before its first word and after its last.
    before: int
    after: int
    # How many characters of its first and last word belong to the text that it was glued to.
    glued_before: int = 0
    glued_after: int = 0


_TRACE = msgspec.msgpack.Decoder(_Trace)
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
            for before, term, after in _terms_to_remember(entry):
                for first, run, edges in _runs(before, term, after):
                    key = digest("value", run)
                    trace = _Trace(entry.entity_type, not entry.is_doubtful, *edges)
                    entries[key] = self._sealed(key, trace)
                    entries[digest("first", first)] = b"1"
                    if (
                        entry.entity_type == "SECRET"
                        and not (before or after)
                        and (clue := _clue_of(term, run))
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
                start, end = _with_marks(read, start, end, trace)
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
    ) -> dict[str, set[_Place]]:
        """By text: the runs of words that open as a remembered value does."""
        readings = {text: {read, _blank_options("- ", read)} for text, read in lowered.items()}
        words = {
            text: {word for read in each for word in _word_pattern(read).findall(read)}.union(
                _LONG_NUMBER.findall(lowered[text])
            )
            for text, each in readings.items()
        }
        firsts = set(self._stored(tenant, digest, "first", set().union(*words.values())))
        return {
            text: {place for read in each for place in _candidates(read, firsts)}
            for text, each in readings.items()
            if not firsts.isdisjoint(words[text])
        }

    def _places_by_clues(
        self, lowered: dict[str, str], tenant: Tenant, digest: "_Digests"
    ) -> Iterator[tuple[str, _Place]]:
        clues = {
            text: set(_clues(" ".join(filter(_has_digit, set(_stretches(read))))))
            for text, read in lowered.items()
        }
        known = self._opened(
            tenant, digest, "clue", set(filter(_has_letter, set().union(*clues.values()))), _CLUE
        )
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


def _terms_to_remember(entry: Entry) -> Iterator[tuple[str, str, str]]:
    """Each term, between what it was glued to.

    Not everyday words, and not the parts of a name: a whole tenant would lose every "Anna" for weeks.
    """
    before, after = map(lower, entry.glued_to or ("", ""))
    own = fold(entry.value)
    # A part of a longer value, such as the `260000` in a password's hash, is no PIN.
    for value in entry.wholes if entry.wholes and not is_distinctive(own) else (entry.value, *entry.wholes):
        whole = fold(value)
        for term, reach in terms_of(value, entry.entity_type):
            if reach is not Reach.TURNS and (entry.entity_type == "SECRET" or term == whole):
                yield before if term.startswith(own) else "", term, after if term.endswith(own) else ""


def _clue_of(secret: str, run: str) -> str | None:
    """The last, since the keys of one vendor start alike."""
    if len(secret) < _SHORTEST_WITH_CLUE or run not in secret:
        return None
    return next(filter(_has_letter, reversed(_clues(run))), None)


def _word_pattern(text: str) -> re.Pattern[str]:
    return _ASCII_WORD if text.isascii() else _WORD


def _runs(before: str, term: str, after: str) -> Iterator[tuple[str, str, tuple[int, int, int, int]]]:
    """The runs of words that a value is remembered as: the first word, the run, and its edges as in `_Trace`."""
    text, opens, closes = before + term + after, len(before), len(before + term)
    words = [
        each for each in _word_pattern(text).finditer(text) if opens < each.end() and each.start() < closes
    ]
    last_start = max(0, len(words) - _MOST_WORDS)
    for first in {*range(0, last_start, _MOST_WORDS - 1), last_start} if words else ():
        run = words[first : first + _MOST_WORDS]
        start, end = run[0].start(), run[-1].end()
        leading = _drop_quoting("", text[opens:start]) if first == 0 else ""
        trailing = _drop_quoting("", text[end:closes]) if first == last_start else ""
        edges = len(leading), len(trailing), max(0, opens - start), max(0, end - closes)
        yield run[0][0], _drop_quoting("", text[start:end]), edges


def _candidates(text: str, firsts: set[str]) -> Iterator[_Place]:
    """Each run of words that opens with one of `firsts`, and each long number among them."""
    yield from ((each[0], *each.span()) for each in _LONG_NUMBER.finditer(text) if each[0] in firsts)
    words = list(_word_pattern(text).finditer(text))
    for index, first in enumerate(words):
        if first[0] in firsts:
            start = first.start()
            for last in words[index : index + _MOST_WORDS]:
                yield _drop_quoting("", text[start : last.end()]), start, last.end()


def _with_marks(text: str, start: int, end: int, trace: _Trace) -> tuple[int, int]:
    """Takes in the value's outer punctuation, as far as the text has any, and leaves out what it was glued to."""
    before = _marks(text[max(0, start - _MOST_MARKS) : start][::-1], trace.before)
    after = _marks(text[end : end + _MOST_MARKS], trace.after)
    return start - before + trace.glued_before, end + after - trace.glued_after


def _marks(text: str, count: int) -> int:
    found = re.match(rf"""(?:["'`\\]*(?:[^\w\s"'`\\]|_)){{0,{count}}}""", text) if count else None
    return found.end() if found else 0
