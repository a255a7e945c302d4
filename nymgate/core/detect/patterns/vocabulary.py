"""The words that say what a value is. `vocabulary.toml` lists them by language, under the names of these kinds."""

import re
import tomllib
import unicodedata
from enum import IntEnum, auto
from importlib.resources import files

from nymgate.core.detect.view import normalise

# Thai, Lao, Burmese, Khmer, kana and Han set no spaces between words, and Korean glues particles to them.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
# Accents, vowel signs and points, which `\w` does not match
_SPACED_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u0900-\u0963\u0970-\u0dff"
MARKS = _SPACED_MARKS + "\u0e31-\u0e4e"
LETTER = rf"(?:[^\W\d_{UNSPACED}]|[{_SPACED_MARKS}])"
"""A letter that would make a word longer."""
# Without its accent, a shorter word is too often another word.
_SHORTEST_WITHOUT_ACCENTS = 4
_TYPED_AS = [str.maketrans(*pair) for pair in (("łđı", "ldi"), ("أإآ", "ااا"), ("یک", "يك"))]


class Kind(IntEnum):
    """An `IntEnum` because sets of kinds are asked for every label, and a plain `Enum` is slow to hash."""

    DOCUMENT = auto()
    """Names an identifier by itself: "passport", "MRN"."""
    HOLDER = auto()
    """Names one together with a word for "number": "customer no.", "numéro de client"."""
    PLATE = auto()
    PHONE = auto()
    CALL = auto()
    CARD = auto()
    IBAN = auto()
    PASSWORD = auto()
    TOKEN = auto()
    KEY = auto()
    """Often no secret at all, so the value must look random."""
    PIN = auto()
    SEED_PHRASE = auto()
    PERSON = auto()
    NAME = auto()
    """A person's only in a table that has other personal columns."""
    STREET = auto()
    ADDRESS = auto()
    """May be a network's or a mailbox's, so the value must have a street's shape."""
    UNIT = auto()
    """A part of an address by itself: "house number"."""
    BUILDING = auto()
    """One only beside a street or an address: "floor", "unit"."""
    EMAIL = auto()
    BIRTH_DATE = auto()
    BORN = auto()
    """A verb, which in many languages follows the date."""


SECRET_KINDS = frozenset({Kind.PASSWORD, Kind.TOKEN, Kind.KEY, Kind.PIN, Kind.SEED_PHRASE})

_LANGUAGES = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))


def spellings(phrase: str) -> set[str]:
    """As people type it, and as it stands in a key."""
    forms = {phrase}
    if len(phrase) >= _SHORTEST_WITHOUT_ACCENTS and not phrase.isascii():
        bare = "".join(c for c in unicodedata.normalize("NFD", phrase) if not "\u0300" <= c <= "\u036f")
        forms |= {unicodedata.normalize("NFC", bare).translate(table) for table in _TYPED_AS}
        forms.add(phrase.replace("ü", "ue").replace("ö", "oe").replace("ä", "ae"))
    return {form.replace(" ", gap) for form in forms for gap in (" ", "_", "-", "")}


def _listed(*keys: str) -> list[str]:
    lists = (language[key] for language in _LANGUAGES.values() for key in keys if key in language)
    return [phrase.strip() for listed in lists for phrase in normalise(listed).text.split(",")]


def _any_of(phrases: list[str]) -> str:
    forms = {form for phrase in phrases for form in spellings(phrase)}
    # With the first letters up front, `re` gives up at once on most words.
    initials = re.escape("".join(sorted({form[0] for form in forms})))
    return (
        f"(?=[{initials}])(?:{'|'.join(map(re.escape, sorted(forms, key=lambda form: (-len(form), form))))})"
    )


WORDS = {kind: _listed(kind.name.lower()) for kind in Kind}
# Words for "number", which stand after or before a label
NUMBER_AFTER = _any_of(_listed("number_after"))
NUMBER_BEFORE = _any_of(_listed("number_before"))
# "My", in the languages that put it after the noun
OWNERS = _any_of(_listed("owner"))
# What may stand between a label and its value in a sentence. A copula says that the value is the thing.
_is_unspaced = re.compile(f"[{UNSPACED}]").match
COPULAS = _any_of([word for word in _listed("copula") if not _is_unspaced(word)])
UNSPACED_COPULAS = _any_of([word for word in _listed("copula") if _is_unspaced(word)])
LINKS = f"{COPULAS}|{_any_of(_listed('link'))}"
