"""Reads the public data sets and maps their labels to ours."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from .examples import (
    ADDRESS,
    ANYTHING,
    ID_NUMBER,
    LOCATION,
    NOTHING,
    ORGANIZATION,
    PERSON,
    PHONE,
    Example,
    Label,
)

_CLASSES = {
    "PERSON": PERSON,
    "ARTIST": PERSON | ORGANIZATION,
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
        NOTHING | PERSON | LOCATION | ORGANIZATION,
    ),
    "PRODUCT": NOTHING | ORGANIZATION,
}
# Sets that leave many names unlabelled: there, a capitalised word is unknown rather than nothing.
_INCOMPLETE = ("sgd", "tab", "mobie")
_TITLES = re.compile(
    r"(?:(?:the|mr|mrs|ms|miss|dr|dra|prof|professor|sir|lady|lord|madam|madame|captain|colonel|aunt|uncle"
    r"|old|poor|young|little|m|mme|herr|frau|sr|sra|president|judge|king|queen|doctor)\b\.? +)+",
    re.IGNORECASE,
)
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ]\w+")
_LOOSE_NUMBER = re.compile(r"\+?\d[\d ()./-]{6,}\d|@\w+")
_SPLIT_CLITIC = re.compile(r" (?=n't\b|'(?:s|m|re|ve|ll|d)\b)|(?<=\b[a-zA-Z]') (?=\w)| (?=[,.] )")


def read_sets(folder: Path, held_out: Path) -> dict[str, list[Example]]:
    """Every set in `folder`, less the texts that also occur under `held_out`."""
    banned = {record["text"] for path in held_out.glob("*.jsonl") for record in _records(path)}
    return {
        path.stem: [_example(record, path.stem) for record in _records(path) if record["text"] not in banned]
        for path in sorted(folder.glob("*.jsonl"))
    }


def _records(path: Path) -> Iterator[dict]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _example(record: dict, set_name: str) -> Example:
    text = record["text"]
    labels: list[Label] = [(*match.span(), ANYTHING) for match in _LOOSE_NUMBER.finditer(text)]
    if set_name.startswith((*_INCOMPLETE, "unlabelled")):
        unknown = NOTHING | LOCATION | ORGANIZATION | PERSON * (not set_name.startswith("unlabelled"))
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
    cuts = [match.start() for match in _SPLIT_CLITIC.finditer(example.text)]
    if not cuts:
        return example

    def moved(offset: int) -> int:
        return offset - sum(cut < offset for cut in cuts)

    labels = [(moved(start), moved(end), classes) for start, end, classes in example.labels]
    return Example(_SPLIT_CLITIC.sub("", example.text), labels)
