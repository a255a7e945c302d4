"""A value found once is hidden wherever else it stands.

A value gives one or more terms to look for: itself, the parts of a name, the distinctive pieces of a secret. The more
easily a term could be an ordinary word, the less far back it reaches. Earlier turns have been sent already, and
changing them costs the provider's prompt cache, which one wrong guess must not do.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import regex
from msgspec import Struct
from msgspec.structs import replace

from nymgate.core.detect.tagger.words import is_everyday_word
from nymgate.core.detect.terms import Terms, fold
from nymgate.core.detect.view import normalise
from nymgate.core.document.turns import Reach

from .hits import Hit

_SHORTEST_WORD = 3
_SHORTEST_NUMBER = 6
_SHORTEST_PIN = 4
# Up to this length a name is spread only to words in capitals: "Ann", but not `ann`.
_SHORT_NAME = 3
# From this length a secret that is no word is hidden inside words too, as in `mysql -pTq8wrenLoft`.
_LONG_SECRET = 8
_ONWARD, _TURNS, _CONVERSATION, _EVERYWHERE = Reach

# With their vowel signs, which `re` does not count as letters.
_name_parts = regex.compile(r"[\p{L}\p{M}]+").findall
_replace_punctuation = re.compile(r"[\W_]+").sub
# Without spaces a term is found within any word. Two Chinese or Korean characters are a name, but so few Thai
# letters or kana are just a syllable.
_is_short_name = re.compile("[\u3400-\u9fff\uac00-\ud7af]{2}").fullmatch
_is_syllable = re.compile("[\u0e00-\u0e7f]{1,4}").fullmatch
# A shell cuts a secret at the first kind of character, and other programs at any punctuation.
_cutters = (re.compile(r"""[^\s"'`$\\&|;<>()]{6,}""").findall, re.compile(r"[^\W_]{6,}").findall)
_has_digit_or_inner_capital = re.compile(r"\d|[a-z][A-Z]").search
# A secret may say how it was made, as `base64:…` and `pbkdf2_sha256$…` do. Ordinary code says the same.
_names_a_format = re.compile(
    r"(?:(?:base|sha|md|aes|pbkdf|argon|blake|chacha|oauth|rsa|ed|secp|utf|[ehr]s)"
    r"(?:[1258]|16|20|32|58|64|85|128|192|224|256|384|512|2048|4096|25519)(?:[bdis]|id|url)?[_-]?)+"
    r"|-+(?:begin|end) [a-z0-9 ]+-+"
).fullmatch
# As a shell or a regular expression wants it: `k\.vos`, `Tq8\&wren`.
_escapes_of_punctuation = re.compile(r"\\(?=[^\w\\\n]|_)").finditer
_is_line_number = re.compile(r"(?m)^[ +>-]*\d+(?:[\t→]|[:|] )").match


class TermTable(Struct, gc=False):
    # By term and type: the first leaf in which it is hidden.
    since: dict[str, dict[str, int]] = {}
    # The secrets that are too ordinary to hide in any spelling but their own.
    spellings: dict[str, set[str]] = {}
    inside_words: set[str] = set()
    sure: set[str] = set()


class KnownValues:
    """Add every value, then find. What is added goes into the table."""

    def __init__(self, table: TermTable) -> None:
        self._table = table
        self._added: dict[tuple[str, str, bool], int] = {}
        self._changed: set[str] = set()
        self._matches: dict[str, list[tuple[str, int, int]]] = {}

    def __bool__(self) -> bool:
        return bool(self._table.since)

    def add(self, value: str, entity_type: str, is_sure: bool, since: Sequence[int]) -> None:
        """`since` has, for each Reach, the first leaf that a term is hidden in."""
        turn = since[_ONWARD]
        if self._added.get((value, entity_type, is_sure), turn + 1) <= turn:
            return
        self._added[value, entity_type, is_sure] = turn
        for term, reach in terms_of(value, entity_type):
            if reach is _TURNS:
                if not is_sure:
                    continue
                if value not in (spellings := self._table.spellings.setdefault(term, set())):
                    spellings.add(value)
                    self._changed.add(term)
            elif not is_sure and entity_type != "SECRET":
                reach = _ONWARD
            self.add_term(term, entity_type, is_sure, since[reach])

    def add_term(self, term: str, entity_type: str, is_sure: bool, since: int) -> None:
        table = self._table
        types = table.since.setdefault(term, {})
        if since < types.get(entity_type, since + 1):
            types[entity_type] = since
            self._changed.add(term)
        if is_sure and term not in table.sure:
            table.sure.add(term)
            self._changed.add(term)
        if entity_type == "SECRET" and len(term) >= _LONG_SECRET and _is_mixed(term):
            table.inside_words.add(term)
        elif term.isdigit() and is_distinctive(term):
            # As in `invoice48213977.pdf`.
            table.inside_words.add(term)

    def news_for_leaves_before(self, index: int) -> "KnownValues":
        """Just the terms that have been added or changed, and that are hidden in one of those leaves."""
        since = self._table.since
        reaching = {term: since[term] for term in self._changed if min(since[term].values()) < index}
        return KnownValues(replace(self._table, since=reaching))

    def find(self, text: str, position: int, *, is_field_name: bool) -> list[Hit]:
        """`position` is the index of the text's leaf."""
        table = self._table
        if not table.since:
            return []
        if (matches := self._matches.get(text)) is None:
            matches = self._matches[text] = self._search(text)
        return [
            Hit(start, end, entity_type, 0.0, False, term in table.sure)
            for term, start, end in matches
            for entity_type, since in table.since[term].items()
            if since <= position and self._fits(term, entity_type, text, start, end, is_field_name)
        ]

    def _search(self, text: str) -> list[tuple[str, int, int]]:
        view = normalise(text)
        escapes = [each.span() for each in _escapes_of_punctuation(view.text)] if "\\" in view.text else []
        found = self._terms.in_view(view)
        return list(dict.fromkeys(found + self._terms.in_view(view.without(escapes)))) if escapes else found

    def _fits(
        self, term: str, entity_type: str, text: str, start: int, end: int, is_field_name: bool
    ) -> bool:
        spellings = self._table.spellings.get(term) if entity_type == "SECRET" else None
        if spellings and (is_field_name or text[start:end] not in spellings):
            return False
        return fits_in_place(entity_type, text, start, end)

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self._table.since, inside_words=self._table.inside_words)


def fits_in_place(entity_type: str, text: str, start: int, end: int) -> bool:
    """False where a short value stands for something else: a variable, or the number of a line."""
    if end - start > _SHORTEST_NUMBER:
        return True
    if text[start:end].isdigit():
        line = text.rfind("\n", max(0, start - 12), start) + 1
        number = _is_line_number(text, line, end + 2) if start - line < 12 else None
        return not (number and number.end() > end)
    return not (end - start <= _SHORT_NAME and entity_type == "PERSON" and text[start].islower())


def terms_of(value: str, entity_type: str) -> Iterator[tuple[str, Reach]]:
    """What to look for, folded, and how far back each term reaches when the finding is sure."""
    whole = fold(value)
    if is_distinctive(whole):
        yield whole, _CONVERSATION if whole.isalpha() else _EVERYWHERE
    elif entity_type == "SECRET" and whole:
        yield whole, _CONVERSATION if whole.isdigit() and len(whole) >= _SHORTEST_PIN else _TURNS
    if entity_type == "PERSON":
        parts = (part for part in _name_parts(whole) if part != whole and is_distinctive(part))
        yield from ((part, _CONVERSATION) for part in parts)
    elif entity_type == "SECRET":
        yield from ((fold(piece), _CONVERSATION) for piece in distinctive_pieces(value))


def distinctive_pieces(secret: str) -> list[str]:
    """The stretches of a secret that would give it away, and that nothing else is likely to hold."""
    read = normalise(secret).text
    pieces = dict.fromkeys(piece for cut in _cutters for piece in cut(read))
    return [
        piece
        for piece in pieces
        if piece != read and _has_digit_or_inner_capital(piece) and is_distinctive(piece.lower())
    ]


def _is_mixed(term: str) -> bool:
    return any(map(str.isdigit, term)) and any(map(str.isalpha, term))


def is_distinctive(term: str) -> bool:
    if not term.isascii() and _is_syllable(term):
        return False
    if term.isalpha():
        return (len(term) >= _SHORTEST_WORD or bool(_is_short_name(term))) and not is_everyday_word(term)
    if _names_a_format(term[:64]):
        return False
    characters = _replace_punctuation("", term[:64])
    if characters.isdigit():
        # Round numbers are everywhere.
        return len(characters) >= _SHORTEST_NUMBER and len(characters.strip("0")) > 2
    return len(characters) > _SHORTEST_WORD or len(term) >= 2 * _SHORTEST_WORD
