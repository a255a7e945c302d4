"""Pieces of text that have a place on a page, and how one line goes on in the next."""

import re

from msgspec import Struct

# Kana, Han and their punctuation, where a line may break between any two characters.
UNSPACED = "\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef"
_is_unspaced = re.compile(f"[{UNSPACED}]").match
_first_word = re.compile(f"[{UNSPACED}].?|[^ {UNSPACED}]*").match
_ends_in_half_an_address = re.compile(r"\w@[\w-]*\.?\Z").search


class Fragment(Struct, gc=False):
    text: str
    left: float
    top: float
    right: float
    bottom: float
    # Its offset in the page's text, once that is arranged.
    start: int = 0

    @property
    def height(self) -> float:
        return self.bottom - self.top


class Cell(Struct, gc=False):
    """Fragments with no wide gap between them, and those of the lines that it wraps onto."""

    # Each after what separates it from the one before.
    parts: list[tuple[str, Fragment]]
    # Its last line so far, as one.
    line: Fragment
    left: float
    top: float


def is_full(line: Fragment, following: Fragment, margin: float) -> bool:
    """Whether the first word of `following` would not have fitted on `line`."""
    word = _first_word(following.text)
    letter = (following.right - following.left) / len(following.text)
    return line.right + letter * (1.25 * (word.end() if word else 0) + 1.5) > margin


def joint(line: str, following: str) -> str:
    is_cut = (line.endswith("-") and not line.endswith(" -")) or _ends_in_half_an_address(line)
    return "" if is_cut or _is_unspaced(line[-1]) or _is_unspaced(following) else " "
