"""Judges text that was read from a file against the text that went into it."""

import io
import os
import subprocess
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher

from PIL import Image, ImageOps, ImageStat

from bench.quality import DIRECT, TITLE, WORD

from .samples import Sample

# Of a value's letters and digits, Tesseract must read this share in order for it to be legible.
_LEGIBLE = 0.8


def values(sample: Sample) -> list[tuple[int, int]]:
    return [(start, end) for start, end, kind in sample.spans if DIRECT.fullmatch(kind)]


def shown_values(sample: Sample, read: str, hidden: Iterable[tuple[int, int]]) -> list[str]:
    """The values of which any word, or what it was misread as, is left in `read` outside the `hidden` stretches."""
    covered = {place for start, end in hidden for place in range(start, end)}
    visible = "".join(" " if place in covered else letter for place, letter in enumerate(read))
    places: dict[int, int] = {}
    for _, start, end, first, last in SequenceMatcher(None, sample.text, read, autojunk=False).get_opcodes():
        if last > first:
            places |= {at: first + (at - start) * (last - first) // (end - start) for at in range(start, end)}

    def is_shown(start: int, end: int) -> bool:
        if found := [places[at] for at in range(start, end) if at in places]:
            return any(visible[place].isalnum() for place in found)
        # It was read in another place, or not at all.
        return sample.text[start:end] in visible

    return [
        sample.text[start:end]
        for start, end in values(sample)
        if any(
            is_shown(*each.span())
            for each in WORD.finditer(sample.text, start, end)
            if not TITLE.fullmatch(each[0])
        )
    ]


def words_read(sample: Sample, read: str) -> tuple[int, int]:
    """How many of the sample's words are in `read` exactly, and how many it has."""
    words = Counter(WORD.findall(sample.text))
    return (words & Counter(WORD.findall(read))).total(), words.total()


def legible_values(sample: Sample, picture: bytes) -> set[tuple[int, int]]:
    read = _letters(_tesseract(picture))
    legible = set()
    for start, end in values(sample):
        value = _letters(sample.text[start:end])
        matcher = SequenceMatcher(None, b=value, autojunk=False)
        for at in range(len(read)):
            matcher.set_seq1(read[at : at + len(value)])
            if matcher.quick_ratio() >= _LEGIBLE and matcher.ratio() >= _LEGIBLE:
                legible.add((start, end))
                break
    return legible


def _letters(text: str) -> str:
    return "".join(WORD.findall(text)).lower()


def _tesseract(picture: bytes) -> str:
    """Dark on light and enlarged, which is how it reads best."""
    image = Image.open(io.BytesIO(picture)).convert("L")
    if ImageStat.Stat(image).median[0] < 128:
        image = ImageOps.invert(image)
    if image.width < 1600:
        image = image.resize((2 * image.width, 2 * image.height), Image.Resampling.BICUBIC)
    image.save(saved := io.BytesIO(), "PPM")
    command = ["tesseract", "stdin", "stdout", "--psm", "6"]
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(command, input=saved.getvalue(), env=environment, capture_output=True, check=True)
    return done.stdout.decode()
