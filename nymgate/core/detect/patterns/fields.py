"""Names and the parts of an address in a form, JSON or XML: `last_name: Quill`, `"house_number": "7a"`."""

import re

from nymgate.core.detect.span import Span

from . import scores
from .labels import kind_named
from .rule import Text, words
from .vocabulary import MARKS, UNSPACED, Kind

_ADDRESS_KINDS = frozenset({Kind.STREET, Kind.ADDRESS, Kind.UNIT, Kind.BUILDING})
FIELD_KINDS = _ADDRESS_KINDS | {Kind.PERSON, Kind.NAME}
STREET_KINDS = frozenset({Kind.STREET, Kind.ADDRESS})
PERSONAL_KINDS = frozenset(
    {Kind.EMAIL, Kind.PHONE, Kind.DOCUMENT, Kind.BIRTH_DATE, Kind.PERSON, Kind.IBAN, Kind.CARD, Kind.STREET}
)
"""Beside one of these, "name" is a person's."""
_SAME_RECORD = 200

_LETTERS = rf"(?:[^\W\d_]|[{MARKS}])"
_WORD = rf"[^\W\d_a-zа-я]{_LETTERS}{{0,40}}+(?:(?:''|[.'·・-]){_LETTERS}{{1,40}}+){{0,4}}\.?"
_PARTICLES = "(?:(?:van|von|der|den|de|del|la|los|da|dos|di|du|le|bin|binti|al|y) ){0,2}"
PERSON_NAME = re.compile(rf"{_PARTICLES}{_WORD}(?:,? {_PARTICLES}{_WORD}){{0,4}}")
_FIELD = (
    r"""(?:["']|\*\*)?(?: ?:(?:\*\*)?[ \t]{0,8}["']?| ?=>? ?["']|>"""
    # The last cell of a row that is no header
    r"| {0,40}\| {0,8}(?=[^|\n]{1,120}\|(?:\Z|\r?\n(?![|: ]*-))))"
)
_IS_FIELD = re.compile(_FIELD).match
_NAME_FIELD = re.compile(
    rf"""{_FIELD}({_PARTICLES}{_WORD}(?: {_PARTICLES}{_WORD}){{0,4}})"""
    r"""(?=["'<,;|\r\n\t、。،।]|\Z| [ (|]| [^\s:]{1,12}:)"""
)
_ADDRESS_FIELD = re.compile(
    rf"{_FIELD}([^\s\"'<>|{{$\[][^\n\r\"<>|;:={{}}()\t]{{0,80}}?)"
    rf"(?=[\"<|;\r\n\t。]|'[,}}]|,|\.?\Z|\. [A-Z][a-z]+ [a-z]|  )"
)
_THING_NAME = re.compile(r"(?<=[a-z_])(?<!user)(?<!user_)full")
_STAND_INS = words(
    """string str text none null nan nil true false unknown na n/a optional required varchar yes no tbd test any
    name undefined number int integer total totals subtotal"""
)
# `CharField` and `DisplayName` are code. Field and Springfield are people.
_TYPE_NAME = re.compile(r"\w*[a-z](?:Field|Name|Type|String|Str)")
# From Hebrew on, most scripts have no capitals. From Han on, one character can be a name.
_CASELESS_FROM, _HAN_FROM = "\u0590", "\u3400"
_HOUSE_NUMBER = re.compile(rf"(?<![A-Za-z0-9_.])[0-9]|[{UNSPACED}][0-9]")
_STREET_WORDS = re.compile(rf"(?=.*{_LETTERS}{{3}})(?:.* |.*[{UNSPACED}])")
_UNIT = re.compile(rf"(?=.*[0-9]|.\Z)[\w{MARKS}#][\w{MARKS} #°ºª./'-]{{0,39}}")


def find_field(text: Text, index: int) -> Span | None:
    """The value of the label at this index."""
    string, label = text.string, text.labels[index]
    if not _IS_FIELD(string, label.end):
        return None
    if label.kind in _ADDRESS_KINDS:
        match = _ADDRESS_FIELD.match(string, label.end)
        found = match and is_address_part(label.kind, match[1])
        if match and found and (label.kind is not Kind.BUILDING or _has_neighbour(text, index, STREET_KINDS)):
            return Span(*match.span(1), "STREET_ADDRESS", scores.LABELLED)
        return None
    match = _NAME_FIELD.match(string, label.end)
    if not match or not is_name(match[1]) or _THING_NAME.match(text.lower, label.start):
        return None
    if label.kind is Kind.NAME:
        is_whole_key = not re.match(r"\w[\w -]?", string[max(0, label.start - 2) : label.start])
        is_full_name = " " in match[1] or match[1] >= _CASELESS_FROM
        if not (is_whole_key and is_full_name and _has_neighbour(text, index, PERSONAL_KINDS)):
            return None
    return Span(match.start(1), match.start(1) + len(match[1].rstrip(".")), "PERSON", scores.LABELLED)


def is_name(value: str) -> bool:
    """Not a stand-in, a type, or a heading such as "Last Name"."""
    if (
        value.lower() in _STAND_INS
        or _TYPE_NAME.fullmatch(value)
        or kind_named(value) in (Kind.PERSON, Kind.NAME)
    ):
        return False
    return len(value) > 1 or value >= _HAN_FROM


def is_address_part(kind: Kind, value: str) -> bool:
    if value.lower() in _STAND_INS or kind_named(value):
        return False
    if kind is Kind.BUILDING:
        return bool(_UNIT.fullmatch(value))
    if (
        _HOUSE_NUMBER.search(value)
        and not (value.islower() and value[0].isalpha() and kind is Kind.ADDRESS)
        and _STREET_WORDS.match(value)
        and len(value) >= 5
    ):
        return True
    # A street's number may have a field of its own.
    is_named = bool(PERSON_NAME.fullmatch(value)) and not _TYPE_NAME.fullmatch(value) and len(value) > 2
    if kind is Kind.ADDRESS:
        return is_named and value >= _CASELESS_FROM and len(value) >= 8
    return is_named or (kind is Kind.UNIT and bool(_UNIT.fullmatch(value)))


def _has_neighbour(text: Text, index: int, kinds: frozenset[Kind]) -> bool:
    """Whether the same record has a field of one of these kinds."""
    start = text.labels[index].start
    return any(
        other.kind in kinds and abs(other.start - start) <= _SAME_RECORD and _IS_FIELD(text.string, other.end)
        for other in text.labels[max(0, index - 8) : index + 9]
    )
