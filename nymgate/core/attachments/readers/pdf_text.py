"""The text of a PDF's page, as fragments with their places.

Each call into PDFium costs more than scanning a word. So a line is placed by its two ends, and only one that may hold
a table's cells is placed word by word.
"""

import math
import re
from collections import Counter
from contextlib import closing
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from nymgate.core.attachments.fragments import Fragment
from nymgate.core.attachments.layout import CELL_GAP

# PDFium gives this for a hyphen that ends a line, and then no line break.
_HYPHEN = "\ufffe"
_lines = re.compile(rf"\S(?:[^\r\n{_HYPHEN}]*\S)?").finditer
_words = re.compile(r"\S+").finditer
_last_digits = re.compile(r"\d{1,3}(?=[.,;:)]{0,2}\Z)").search
# In heights of the line. Running text is narrower than this.
_WIDEST_CHARACTER = 0.56
_FIELD_HEIGHT = 14


class Frame(NamedTuple):
    """Turns a page's coordinates so that most of its text runs to the right, and lines follow downwards."""

    quarter_turns: int

    def fragment(self, text: str, left: float, bottom: float, right: float, top: float) -> Fragment:
        top, bottom = -top, -bottom
        for _ in range(self.quarter_turns):
            left, top, right, bottom = top, -right, bottom, -left
        return Fragment(text, left, top, right, bottom)

    def field(self, text: str, *box: float) -> Fragment:
        """A tall field's text starts at its top."""
        whole = self.fragment(text, *box)
        if whole.height > 2 * _FIELD_HEIGHT:
            whole.bottom = whole.top + _FIELD_HEIGHT
        return whole


def fragments_of(page: Any) -> tuple[list[Fragment], Frame]:
    with closing(page.get_textpage()) as text_page:
        handle, count = text_page.raw, text_page.count_chars()
        text = text_page.get_text_range(errors="replace") if count else ""
        if len(text) != count:
            # Offsets must be PDFium's, and it leaves some characters out of a page's text.
            text = "".join(_character(raw.FPDFText_GetUnicode(handle, index)) for index in range(count))
        lines = [found.span() for found in _lines(text)]
        angles = (raw.FPDFText_GetCharAngle(handle, start) for start, _ in lines[:: 1 + len(lines) // 5])
        turns = Counter(round(angle / (math.pi / 2)) % 4 for angle in angles)
        frame = Frame(turns.most_common(1)[0][0] if turns else 0)
        first, last = raw.FS_RECTF(), raw.FS_RECTF()

        def placed(start: int, end: int) -> Fragment:
            raw.FPDFText_GetLooseCharBox(handle, start, first)
            raw.FPDFText_GetLooseCharBox(handle, end - 1, last)
            return frame.fragment(
                text[start:end],
                min(first.left, last.left),
                min(first.bottom, last.bottom),
                max(first.right, last.right),
                max(first.top, last.top),
            )

        def word(start: int, end: int) -> Fragment:
            """With `^` before a raised number, which would otherwise become a part of the value that it follows."""
            whole = placed(start, end)
            if digits := _last_digits(text, start + 1, end):
                for at in range(*digits.span()):
                    before, digit = placed(at - 1, at), placed(at, at + 1)
                    if (
                        digit.height < 0.85 * before.height
                        and digit.bottom < before.bottom - 0.2 * before.height
                    ):
                        whole.text = f"{text[start:at]}^{text[at:end]}"
                        break
            return whole

        fragments = []
        for start, end in lines:
            line = placed(start, end)
            is_dense = line.right - line.left < _WIDEST_CHARACTER * line.height * (end - start)
            if (is_dense or " " not in line.text) and raw.FPDFText_CountRects(
                handle, start, end - start
            ) == 1:
                fragments.append(line)
            else:
                fragments += _joined([word(*each.span()) for each in _words(text, start, end)])
    for fragment in fragments:
        # Halves of a character are counted apart where wide characters have 16 bits.
        whole = fragment.text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
        fragment.text = whole.replace(_HYPHEN, "-")
    return fragments, frame


def _character(code: int) -> str:
    return _HYPHEN if code == 2 else chr(code) if 0 < code <= 0x10FFFF else "\ufffd"


def _joined(words: list[Fragment]) -> list[Fragment]:
    """Runs of words with no wide gap between them. Words may run leftwards, as in Arabic."""
    runs = [words[0]]
    for word in words[1:]:
        run = runs[-1]
        gap = max(word.left - run.right, run.left - word.right)
        if gap > CELL_GAP * word.height or abs(word.bottom - run.bottom) > 0.6 * word.height:
            runs.append(word)
        else:
            run.text += f" {word.text}"
            run.left, run.right = min(run.left, word.left), max(run.right, word.right)
    return runs
