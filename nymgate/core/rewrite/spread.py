"""A value found once is hidden wherever else it stands."""

import re
from collections.abc import Iterator
from functools import cached_property

from nymgate.core.detect.tagger.words import is_everyday_word
from nymgate.core.detect.terms import UNSPACED, Terms, fold

from .hits import Hit

_SHORTEST_WORD = 3
_SHORTEST_NUMBER = 6
# Up to this length a name is spread only to words in capitals: "Ann", but not `ann`.
_SHORT_NAME = 3

_name_parts = re.compile(r"[^\W\d_]+").findall
_replace_punctuation = re.compile(r"[\W_]+").sub
_is_unspaced = re.compile(f"[{UNSPACED}]{{2}}").fullmatch


class KnownValues:
    """Add every value, then find."""

    def __init__(self) -> None:
        self._since: dict[str, dict[str, int]] = {}
        self._added: dict[tuple[str, str], int] = {}

    def __bool__(self) -> bool:
        return bool(self._since)

    def add(self, value: str, entity_type: str, epoch: int) -> None:
        if self._added.get((value, entity_type), epoch + 1) <= epoch:
            return
        self._added[value, entity_type] = epoch
        for term in _terms_of(value, entity_type):
            types = self._since.setdefault(term, {})
            types[entity_type] = min(epoch, types.get(entity_type, epoch))

    def find(self, text: str, epoch: int) -> list[Hit]:
        return [
            Hit(start, end, entity_type, 0.0, False)
            for term, start, end in self._terms.find(text)
            for entity_type, since in self._since[term].items()
            if since <= epoch
            and not (len(term) <= _SHORT_NAME and entity_type == "PERSON" and text[start].islower())
        ]

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self._since)


def _terms_of(value: str, entity_type: str) -> Iterator[str]:
    whole = fold(value)
    if _is_distinctive(whole):
        yield whole
    if entity_type == "PERSON":
        yield from (part for part in _name_parts(whole) if part != whole and _is_distinctive(part))


def _is_distinctive(term: str) -> bool:
    if term.isalpha():
        return (len(term) >= _SHORTEST_WORD or bool(_is_unspaced(term))) and not is_everyday_word(term)
    characters = _replace_punctuation("", term[:64])
    if characters.isdigit():
        # Round numbers are everywhere.
        return len(characters) >= _SHORTEST_NUMBER and len(characters.strip("0")) > 2
    return len(characters) > _SHORTEST_WORD or len(term) >= 2 * _SHORTEST_WORD
