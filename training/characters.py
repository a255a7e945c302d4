"""What the tokenizer knows of each character: its kind, what it joins with, and its plain form."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
from opencc import OpenCC

from nymgate.core.detect.tagger import tokens

# The last one stands for all that follow, which are rare Chinese characters.
_COUNT = 0x20001
WORDS, UNSPACED, _SPACES, _FIRST_SYMBOLS = 1, 2, 3, 4
_STRUCTURE = "\"'`,:;{}[]<>=|)"
_BOX_DRAWING = "".join(map(chr, range(0x2500, 0x25A0)))
_UNSPACED_SCRIPTS = (
    "CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "HANGUL SYLLABLE", "THAI", "LAO", "KHMER",
    "MYANMAR", "TIBETAN",
)  # fmt: skip
_BREAKS = "\n\t\v\f\x85\u2028\u2029"
_VARIANTS = dict(zip("’‘“”–—\v\f\x85\u2028\u2029أإآёςşţ", "''\"\"--\n\n\n\n\nاااеσșț", strict=True))
# Marks that writers add or leave out as they please: Hebrew and Arabic vowels, the tatweel, Indic nuktas.
_OPTIONAL = {*range(0x591, 0x5C8), *range(0x64B, 0x660), 0x640, 0x670, 0x93C, 0x9BC, 0xA3C, 0xB3C}
_WITH_NUKTA = {*range(0x958, 0x960), 0x9DC, 0x9DD, 0x9DF, 0xA33, 0xA36, 0xA59, 0xA5A, 0xA5B, 0xA5E}


class Characters(NamedTuple):
    kinds: np.ndarray
    groups: np.ndarray
    folds: np.ndarray


@cache
def characters() -> Characters:
    kinds = np.full(_COUNT, tokens.SYMBOL, np.uint8)
    folds = np.arange(_COUNT, dtype=np.uint32)
    simplified = OpenCC("t2s").convert
    for point in range(_COUNT):
        plain = character = chr(point)
        category = unicodedata.category(character)
        if character in _BREAKS:
            kinds[point] = tokens.BREAK
        elif character.isspace():
            kinds[point], plain = tokens.SPACE, "\0"
        elif category == "Nd":
            # Which of 3 to 9 a digit is says little, and would let the network memorise numbers.
            kinds[point], plain = tokens.DIGIT, str(min(int(character), 3))
        elif category[0] in "LM" and not 0xFE00 <= point <= 0xFE0F:
            kinds[point], plain = _letter_kind(character), character.lower()[0]
            if point in _OPTIONAL:
                plain = "\0"
            elif point in _WITH_NUKTA:
                plain = unicodedata.normalize("NFD", character)[0]
            elif 0x3400 <= point <= 0x9FFF:
                plain = simplified(character)[0]
        elif point == 0:
            plain = tokens.STRAY_MARK
        folds[point] = ord(_VARIANTS.get(plain, plain))
    groups = np.select(
        [kinds >= tokens.LOWER, kinds == tokens.UNSPACED, kinds == tokens.SPACE], [WORDS, UNSPACED, _SPACES]
    ).astype(np.uint8)
    for group, members in enumerate((_STRUCTURE, _BOX_DRAWING, *"-*#._~+/!?"), _FIRST_SYMBOLS):
        groups[tokens.code_points(members)] = group
    return Characters(kinds, groups, folds)


def _letter_kind(letter: str) -> int:
    if unicodedata.name(letter, "").startswith(_UNSPACED_SCRIPTS):
        return tokens.UNSPACED
    if letter.isupper():
        return tokens.UPPER
    return tokens.LOWER if letter.islower() else tokens.CASELESS


@cache
def _translation() -> dict[int, int | None]:
    return {point: fold or None for point, fold in enumerate(characters().folds.tolist()) if fold != point}


def folded(text: str) -> str:
    return text.translate(_translation())


def group_of(text: str) -> int | None:
    """The group of the text's characters, if they would make one run."""
    groups = characters().groups
    found = {groups[min(ord(character), _COUNT - 1)] for character in text}
    return int(found.pop()) if len(found) == 1 and (len(text) == 1 or 0 not in found) else None


def is_letters(text: str) -> bool:
    """Unlike `str.isalpha`, this allows the vowel signs of Indic scripts."""
    return text.isalpha() or (group_of(text) in (WORDS, UNSPACED) and not any(map(str.isdigit, text)))
