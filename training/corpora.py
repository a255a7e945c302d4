"""Reads the public data sets and maps their labels to ours."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from .examples import (
    ADDRESS,
    ANY_NAME,
    ANYTHING,
    ID_NUMBER,
    LOCATION,
    MAYBE_PUBLIC,
    NOTHING,
    ORGANIZATION,
    PERSON,
    PHONE,
    PUBLIC,
    Example,
    Label,
    is_person,
)
from .lexicon import WORD

_CLASSES = {
    "PERSON": PERSON,
    "ARTIST": PERSON | ORGANIZATION | MAYBE_PUBLIC,
    "HONORIFIC": NOTHING | PERSON,
    "LOCATION": LOCATION,
    "ORGANIZATION": ORGANIZATION,
    "GROUP": ORGANIZATION | NOTHING,
    "STREET_ADDRESS": ADDRESS,
    "VENUE_ADDRESS": ADDRESS | LOCATION,
    "LOCATION-STREET": ADDRESS | LOCATION | NOTHING,
    "POSTCODE": ADDRESS | LOCATION | NOTHING,
    "PHONE_NUMBER": PHONE,
    "CODE": ID_NUMBER | NOTHING,
    "PERPART": PERSON | NOTHING,
    "PERDERIV": PERSON | NOTHING,
    "LOCPART": LOCATION | NOTHING,
    "ORGPART": ORGANIZATION | NOTHING,
    "FAMILIARES_SUJETO_ASISTENCIA": NOTHING,
    **dict.fromkeys(
        ("CREATIVE_WORK", "MISC", "EVENT_NAME", "MOVIE_NAME", "SONG_NAME", "TITLE", "ALBUM", "EVENT"),
        ANY_NAME | MAYBE_PUBLIC,
    ),
    "PRODUCT": NOTHING | ORGANIZATION,
}
# Sets that leave many names unlabelled: there, a capitalised word is unknown rather than nothing.
_INCOMPLETE = ("sgd", "tab", "mobie", "parlamint")
_TITLES = re.compile(
    r"(?:(?:the|mr|mrs|ms|miss|dr|dra|prof|professor|sir|lady|lord|madam|madame|captain|colonel|aunt|uncle"
    r"|old|poor|young|little|m|mme|herr|frau|sr|sra|president|judge|king|queen|doctor)\b\.? +)+",
    re.IGNORECASE,
)
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-ZÀ-ÞА-ЯІЄЇ]\w+")
_LOOSE_NUMBER = re.compile(r"\+?\d[\d ()./-]{6,}\d|@\w+")
_SPLIT_CLITIC = r" (?=n't\b|'(?:s|m|re|ve|ll|d)\b)|(?<=\b[a-zA-Z]') (?=\w)| (?=[,.] )"
# The sanitizer drops invisible characters and narrows wide ones before the tagger reads a text.
_UNTYPED = re.compile(rf"{_SPLIT_CLITIC}|[\u00ad\u200b-\u200f\u202a-\u202e\ufeff]")
NARROWED = {point: unicodedata.normalize("NFKC", chr(point)) for point in range(0xFF01, 0xFF5F)}
# Sets about private people, in which a famous name may well be a namesake's.
_PRIVATE = ("massive", "meddocan", "nlupp", "restaurants8k", "secfilings", "sgd", "tab")
QUESTIONS = "unlabelled-questions-en"
_LONGEST_NAME = 4


def read_sets(folder: Path, held_out: Path) -> dict[str, list[Example]]:
    """Every set in `folder`, less the texts that also occur under `held_out`."""
    banned = {_bare(record["text"]) for path in held_out.glob("*.jsonl") for record in _records(path)}
    return {
        path.stem: [
            _example(record, path.stem) for record in _records(path) if _bare(record["text"]) not in banned
        ]
        for path in sorted(folder.glob("*.jsonl"))
    }


def by_language(sets: Mapping[str, list[Example]]) -> dict[str, list[Example]]:
    found = defaultdict(list)
    for name, examples in sets.items():
        if not name.startswith("unlabelled"):
            found[name[-2:]] += examples
    return dict(found)


def _bare(text: str) -> str:
    return "".join(WORD.findall(text.lower()))


def _records(path: Path) -> Iterator[dict]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _example(record: dict, set_name: str) -> Example:
    text = record["text"].translate(NARROWED)
    labels: list[Label] = [(*match.span(), ANYTHING) for match in _LOOSE_NUMBER.finditer(text)]
    if set_name.startswith((*_INCOMPLETE, "unlabelled")):
        unknown = ANY_NAME | (PUBLIC if set_name.startswith("unlabelled") else MAYBE_PUBLIC)
        labels += [(*match.span(), unknown) for match in _CAPITALISED.finditer(text)]
    for start, end, kind in record.get("spans", []):
        classes = ID_NUMBER if kind.startswith("ID_") else _CLASSES.get(kind, NOTHING)
        if classes == PERSON:
            if title := _TITLES.match(text, start, end):
                start = title.end()
            is_handle = "@" in text[max(start - 2, 0) : start + 1]
            is_description = set_name.startswith("litbank") and not text[start:end].istitle()
            if is_handle or is_description:
                classes = PERSON | NOTHING
        elif classes == LOCATION and any(character.isdigit() for character in text[start:end]):
            classes = LOCATION | ADDRESS
        elif classes == ADDRESS and set_name.startswith("sgd") and not text[start].isdigit():
            classes = ADDRESS | LOCATION | ORGANIZATION
        labels.append((start, end, classes))
    return _rejoined(Example(text, labels))


def _rejoined(example: Example) -> Example:
    """Undo a tokeniser's spaces ("do n't", "l' eau"), which people do not type."""
    cuts = [match.start() for match in _UNTYPED.finditer(example.text)]
    if not cuts:
        return example

    def moved(offset: int) -> int:
        return offset - sum(cut < offset for cut in cuts)

    labels = [(moved(start), moved(end), classes) for start, end, classes in example.labels]
    return Example(_UNTYPED.sub("", example.text), labels)


class Fame(NamedTuple):
    """Says which names in the sets are public. No set labels that, so it goes by the list of notable people."""

    full_names: frozenset[str]
    shared: frozenset[str]
    """The full names that many private people have too. Only a question shows that one means the famous person."""
    surnames: frozenset[str]
    ordinary: frozenset[str]
    """Words that are known not to be names. Like the rest, in lower case."""

    def marked(self, example: Example, set_name: str) -> Example:
        if set_name == QUESTIONS:
            return self._question(example.text)
        labels = [
            (
                start,
                end,
                classes | self._standing(example.text[start:end].lower(), set_name) * is_person(classes),
            )
            for start, end, classes in example.labels
        ]
        return Example(example.text, labels)

    def _standing(self, name: str, set_name: str) -> int:
        if set_name.startswith(_PRIVATE) or name in self.shared:
            return 0
        if name in self.full_names and " " in name:
            return PUBLIC
        # The list is in Latin letters.
        return MAYBE_PUBLIC * (name in self.surnames or name in self.full_names or name[:1] >= "\u0370")

    def _question(self, text: str) -> Example:
        """Anyone named in a general-knowledge question is public, but only listed names are known to be names."""
        words = list(WORD.finditer(text))
        labels = [(*word.span(), ANY_NAME | PUBLIC) for word in words if word[0].lower() not in self.ordinary]
        for size in range(2, _LONGEST_NAME + 1):
            for first, last in zip(words, words[size - 1 :], strict=False):
                if text[first.start() : last.end()].lower() in self.full_names:
                    labels = [label for label in labels if not first.start() <= label[0] < last.end()]
                    labels.append((first.start(), last.end(), PERSON | PUBLIC))
        return Example(text, labels)
