"""Reads a person's name into its parts, as far as its spelling tells them."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nymgate.core.detect.terms import UNSPACED

MEN_TITLES = frozenset(
    "mr mister sir lord herr herrn monsieur sr señor senhor don sig signor signore dhr meneer pan".split()  # noqa: SIM905
)
WOMEN_TITLES = frozenset(
    """mrs ms miss madam lady dame frau madame mme mlle mademoiselle sra srta señora señorita senhora doña dona
    sig.ra signora mevr mevrouw pani""".split()  # noqa: SIM905
)
TITLES = MEN_TITLES | WOMEN_TITLES | {"dr", "dra", "doctor", "prof", "professor", "dott", "mx", "rev"}
# These are given names too, so they are titles only beside a name and not within one.
_NOT_IN_A_NAME = (TITLES - {"don", "dona", "pan", "lord"}) | {"jr", "ii", "iii", "iv", "phd", "md", "esq"}
_LONGEST_NAME = 120

_words = re.compile(r"[^\s,_]+").finditer
_is_patronymic = re.compile(r"(?i)\w{2,}(?:[оеі]вич|[оеії]вна|[иі]чна|[oe]vich|[oe]vna)").fullmatch
_is_russian_surname = re.compile(
    r"(?i)\w+(?:[оеё]ва?|ина?|ск(?:ий|ая)|ко|[oe]va?|sk(?:y|aya)|enko)"
).fullmatch
is_unspaced = re.compile(f"[{UNSPACED}]").match
is_initial = re.compile(rf"(?:[^\W\d_{UNSPACED}]\.-?)*[^\W\d_{UNSPACED}]\.?").fullmatch


class Name(NamedTuple):
    """Each part is spelled as in the name. A name of one word is both its own first name and its own surname."""

    first: str
    last: str
    # Given names first, whichever way round they were written.
    words: tuple[str, ...]


def read_name(text: str) -> Name:
    found = [
        each for each in _words(text[:_LONGEST_NAME]) if each[0].lower().strip(".") not in _NOT_IN_A_NAME
    ]
    if len(found) < 2 or len(text) > _LONGEST_NAME:
        word = found[0][0] if found and len(text) <= _LONGEST_NAME else text
        return Name(word, word, (word,))
    if leading := _leading_surnames(text, found):
        given, family = found[leading:], found[:leading]
    else:
        # An unusual middle name is taken for the first of two surnames: too much does less harm than too little.
        last = len(found) - 1
        cut = next((at for at in range(1, last) if not _is_middle_name(found[at][0])), last)
        given, family = found[:cut], found[cut:]
    surname = text[family[0].start() : family[-1].end()]
    return Name(given[0][0], surname, tuple(each[0] for each in given + family))


def is_woman_by_name(word: str) -> bool | None:
    """None unless it is a common given name."""
    return _given_names().get(unicodedata.normalize("NFKD", word.lower()).encode("ascii", "ignore").decode())


@cache
def _given_names() -> dict[str, bool]:
    lists = tomllib.loads(Path(__file__).with_name("given_names.toml").read_text(encoding="utf-8"))
    return {name: group == "women" for group, names in lists.items() for name in names.split()}


def _is_middle_name(word: str) -> bool:
    return bool(is_initial(word) or _is_patronymic(word)) or is_woman_by_name(word) is not None


def _leading_surnames(text: str, words: list[re.Match[str]]) -> int:
    """How many words of the surname come first.

    They do in "Keller, Maria", "KELLER Maria", "Ivanova Olga Petrovna" and East Asian scripts.
    """
    for count in range(1, len(words)):
        if "," in text[words[count - 1].end() : words[count].start()]:
            return count
    # Surnames end in -vich too, so the first word must look like one.
    patronymics = [bool(_is_patronymic(word[0])) for word in words]
    if is_unspaced(words[0][0]) or (patronymics == [False, False, True] and _is_russian_surname(words[0][0])):
        return 1
    in_capitals = [word[0].isupper() and len(word[0]) > 2 and not is_initial(word[0]) for word in words]
    return 0 if text.isupper() or all(in_capitals) else in_capitals.index(False)
