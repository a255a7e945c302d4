"""Decides which names in a request are forms of one person's name.

A full name is a person. Its other spellings ("KELLER, Maria"), its short forms ("M. Keller") and its single words are
linked to it, if they fit nobody else and nothing beside them points to somebody else. A form that is once left unlinked
stays so. Two full names with different words are always two people.

The request is read one turn at a time, and a turn knows only itself and what came before. So a name that a later turn
brings changes nothing that was sent.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from nymgate.core.detect.tagger.words import is_everyday_word
from nymgate.core.detect.terms import fold
from nymgate.core.document.leaf import Kind, Leaf
from nymgate.core.document.walk import Document
from nymgate.core.placeholders.mapping import Entry
from nymgate.core.placeholders.marks import Form, takes_marks, would_join_a_mark
from nymgate.core.placeholders.names import (
    MEN_TITLES,
    TITLES,
    WOMEN_TITLES,
    is_initial,
    is_unspaced,
    is_woman_by_name,
    read_name,
)
from nymgate.core.placeholders.parts import has_visible_characters, parts_of

_LINKED_KINDS = (Kind.PROSE, Kind.DATA, Kind.JSON, Kind.KEY)
_NEARBY = 48

# As in "her husband, Mr Keller" or "another Maria": the name is shared, so this may be somebody else.
_SOMEBODY_ELSE = """
    husband wife spouse widow widower father mother dad mum mom parents? son daughter child brother sister twin cousin
    uncle aunt niece nephew grand(?:father|mother|son|daughter|pa|ma) in-law another other different second new
    ehemann ehefrau mann vater mutter sohn tochter bruder schwester onkel tante andere[mnr]?
    mari époux épouse femme père mère fils fille frère sœur oncle autre
    marido mujer espos[oa] padre madre hij[oa] herman[oa] t[ií][oa] otr[oa]
    marito moglie figli[oa] fratello sorella zi[oa] altr[oa] pai mãe filh[oa] irmão? outr[oa]
    vader moeder zoon dochter broer zus
"""
_follows_somebody_else = re.compile(
    rf"\b(?:{'|'.join(_SOMEBODY_ELSE.split())})\b[ ,:(]*(?:[\w.]+[ ,]+){{0,2}}\Z", re.IGNORECASE
).search
_GENERATION = re.compile(r",? ([JS]r|[Jj]unior|[Ss]enior|II|III|IV)\b")
# A surname of several words, such as "van der Berg".
_has_particles_only = re.compile(
    r"(?:(?:v[ao]n|d[aeiou]|de[lnr]|dos|l[ae]|te[nr]|zu) )+[^\W\da-z]\w+"
).fullmatch
_is_han_or_hangul = re.compile(r"[\u3400-\u9fff\uac00-\ud7af]{3,4}").fullmatch
_word_before = re.compile(r"([^\W\d_][\w.]*) \Z").search
_word_after = re.compile(r"[ -]([^\W\d_]+)").match
_titles_before = re.compile(r"(?:[^\W\d_][\w.]* (?:(?:and|und|et|y|e|&) )?){1,3}\Z").search
# What stands between two cells of a row, or two fields of a record.
_is_between_fields = re.compile(
    r"[^\w\n.?!]{0,6}|[\W\d]*(?i:[\w -]{0,12}(?:n[ao]a?m|apellido)\w{0,6})\W+"
).fullmatch


class Mention(NamedTuple):
    leaf: Leaf
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.leaf.text[self.start : self.end]

    @property
    def before(self) -> str:
        return self.leaf.text[max(0, self.start - _NEARBY) : self.start]


class NameLink(NamedTuple):
    # The value whose placeholder stands for the person.
    anchor: str
    form: Form


Words = tuple[str, ...]


class _Person(Struct, array_like=True, gc=False):
    anchor: str
    # The name where it first stands and the text before it, unless that is in a turn that the provider holds.
    first_mention: tuple[str, str] | None
    is_woman: bool | None = None


class People(Struct, gc=False):
    """Who has been named so far."""

    by_name: dict[Words, _Person] = {}
    # By each short form: whose it is, and which form. None if it is more than one person's.
    owners: dict[Words, tuple[Words, Form] | None] = {}
    # The names whose short forms are not among the owners yet.
    unindexed: list[Words] = []


class _Reading(NamedTuple):
    # Folded, given names first. An initial is one letter and a dot.
    words: Words
    is_full: bool


def link_names(
    document: Document, inherited: Iterable[Entry], people: People, mentions: list[Mention]
) -> dict[Mention, NameLink]:
    """`mentions` are in the document's order. Those that keep their own placeholder get no link."""
    linker = _Linker(people)
    for entry in inherited:
        if takes_marks(entry):
            linker.inherit(entry)
    if not (people.by_name or document.turns.answers or len({mention.text for mention in mentions}) > 1):
        return {}
    turns, indexes = document.turns, {leaf: index for index, leaf in enumerate(document.leaves)}
    boundaries = sorted([turns.start, *turns.answers])
    # Beside a conversation stand ids and settings, which should not change with it.
    end = turns.end or len(indexes)
    linkable = (each for each in mentions if each.leaf.kind in _LINKED_KINDS and indexes[each.leaf] < end)
    links: dict[Mention, NameLink] = {}
    for _, turn in groupby(
        linkable, lambda each: bisect_right(boundaries, document.position(indexes[each.leaf]))
    ):
        links.update(linker.read_turn(list(turn)))
    return links


class _Linker:
    def __init__(self, people: People) -> None:
        self._by_name, self._owners, self._unindexed = people.by_name, people.owners, people.unindexed
        self._readings: dict[str, _Reading] = {}

    def inherit(self, entry: Entry) -> None:
        for name in entry.wholes or (entry.value,):
            reading = self._read(name)
            if reading.is_full:
                self._add(name, reading, None)
            else:
                self._owners[reading.words] = None

    def read_turn(self, mentions: list[Mention]) -> Iterator[tuple[Mention, NameLink]]:
        readings = [self._read(mention.text) for mention in mentions]
        full = [pair for pair in zip(mentions, readings, strict=True) if pair[1].is_full]
        # The plainest spelling keeps its placeholder.
        for mention, reading in sorted(full, key=lambda pair: _is_unusual(pair[0].text)):
            self._add(mention.text, reading, mention)
        if len(full) < len(mentions):
            self._index()
            for index, reading in enumerate(readings):
                if not reading.is_full and not self._is_certain(mentions, readings, index):
                    self._owners[reading.words] = None
        for mention, reading in zip(mentions, readings, strict=True):
            if owner := (reading.words, "full") if reading.is_full else self._owners[reading.words]:
                anchor = self._by_name[owner[0]].anchor
                if anchor not in ("", mention.text) and _can_take_a_mark(mention):
                    yield mention, NameLink(anchor, owner[1])  # type: ignore[arg-type]

    def _read(self, text: str) -> _Reading:
        if (reading := self._readings.get(text)) is None:
            words = tuple(
                f"{word[0].lower()}." if is_initial(word) else word.lower() if word.isascii() else fold(word)
                for word in read_name(text).words
            )
            if _has_particles_only(text):
                words = words[-1:]
            elif generation := _GENERATION.search(text):
                words += (generation[1].lower(),)
            spelled_out = sum(not word.endswith(".") for word in words)
            is_full = spelled_out > 1 or (len(words) == 1 and len(text) > 2 and bool(is_unspaced(text)))
            reading = self._readings[text] = _Reading(words, is_full)
        return reading

    def _add(self, name: str, reading: _Reading, mention: Mention | None) -> None:
        if reading.words not in self._by_name:
            # A name such as O'Brien has several placeholders, and the first stands for the person.
            parts = parts_of(name, 0, len(name), in_json=False) if has_visible_characters(name) else None
            anchor = next((part.value for part in parts), "") if parts else name
            self._by_name[reading.words] = _Person(anchor, (name, mention.before) if mention else None)
            self._unindexed.append(reading.words)

    def _index(self) -> None:
        for name in self._unindexed:
            for words, form in _short_forms(name):
                owner = self._owners.setdefault(words, (name, form))
                if owner and owner[0] != name:
                    self._owners[words] = None
        self._unindexed.clear()

    def _is_certain(self, mentions: list[Mention], readings: list[_Reading], index: int) -> bool:
        mention, owner = mentions[index], self._owners.get(readings[index].words)
        if not owner or _follows_somebody_else(mention.before) or _is_part_of_another_name(mention, owner[1]):
            return False
        for other in (index - 1, index + 1):
            if 0 <= other < len(mentions) and not readings[other].is_full:
                its_owner = self._owners.get(readings[other].words)
                # "Maria" beside "Lopez" is another name, unless both are one person's or they make a list.
                belong = its_owner and (its_owner[0] == owner[0] or its_owner[1] == owner[1])
                if not belong and _are_side_by_side(mentions[min(index, other)], mentions[max(index, other)]):
                    return False
        return _title_fits(self._by_name[owner[0]], owner[0][0], mention)


def _short_forms(words: Words) -> Iterator[tuple[Words, Form]]:
    first, *rest = words
    if not rest:
        # Written without spaces: a surname of one or two characters, then a given name of two.
        if _is_han_or_hangul(first):
            cut = len(first) - 2
            yield (first[:cut],), "last"
            yield (first[cut:],), "first"
        return
    yield (first,), "first"
    for word in rest:
        yield (word,), "last"
        yield (f"{first[0]}.", word), "full"
        yield (first, f"{word[0]}."), "full"


def _is_unusual(name: str) -> bool:
    return "," in name or not name.istitle()


def _can_take_a_mark(mention: Mention) -> bool:
    text, end = mention.leaf.text, mention.end
    return not has_visible_characters(text, mention.start, end) and not would_join_a_mark(text, end)


def _is_part_of_another_name(mention: Mention, form: Form) -> bool:
    """A word with a capital beside it may be a part that no detector found."""
    text = mention.leaf.text
    if _GENERATION.match(text, mention.end):
        return True
    after = _word_after(text, mention.end)
    if form == "first" and after and after[1].istitle() and after[1] != "I":
        return True
    before = _word_before(mention.before)
    word = before[1].lower().rstrip(".") if before and before[1][0].isupper() else ""
    if not before or not word or word in TITLES:
        return False
    if before[1].endswith("."):
        # A full stop ends a sentence, unless it follows an initial.
        return len(word) == 1
    return not is_everyday_word(word) or is_woman_by_name(word) is not None


def _are_side_by_side(left: Mention, right: Mention) -> bool:
    if left.leaf is right.leaf:
        return right.start - left.end < _NEARBY and bool(
            _is_between_fields(left.leaf.text, left.end, right.start)
        )
    return (
        left.leaf.holder is right.leaf.holder
        and left.text == left.leaf.text
        and right.text == right.leaf.text
    )


def _title_fits(person: _Person, first_name: str, mention: Mention) -> bool:
    titled = _is_woman_by_title(mention.text, mention.before)
    if not titled:
        return True
    if person.is_woman is None:
        known = _is_woman_by_title(*person.first_mention) if person.first_mention else set()
        by_name = is_woman_by_name(first_name)
        if len(known) == 1:
            person.is_woman = True in known
        elif by_name is not None:
            person.is_woman = by_name
        else:
            person.is_woman = first_name.endswith("a") or True in titled
    return titled == {person.is_woman}


def _is_woman_by_title(name: str, text_before: str) -> set[bool]:
    """Both for "Mr and Mrs Keller"."""
    before = _titles_before(text_before)
    words = f"{before[0] if before else ''}{name}".lower().split()
    titles = {word.rstrip(".") for word in words}
    return {is_woman for is_woman, known in ((True, WOMEN_TITLES), (False, MEN_TITLES)) if titles & known}
