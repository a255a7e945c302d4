"""Notices a value that is restored in the middle of a word, as in `unzip -qPSECRET` or `user77310942`.

Remembered values are looked up word by word, so such a value has to be remembered with the rest of its word. Nothing is
held back for that: in a stream, the word is reported again after each chunk that it goes on in.
"""

import re
from collections.abc import Callable

from nymgate.core.detect.terms import UNSPACED, fold
from nymgate.core.placeholders.mapping import Entry

_LONGEST = 128
_letters = re.compile(rf"[^\W_{UNSPACED}]{{1,{_LONGEST}}}").match


class Glue:
    """Follows one restored text in order: `read` what is between values, `restore` each value, and then `flush`."""

    def __init__(self, report: Callable[[Entry, str, str], None]) -> None:
        """`report` gets a value with the letters and digits before and after it."""
        self._report = report
        self._recent = ""
        # The values whose word has not ended yet.
        self._open: list[tuple[Entry, str, str]] = []

    def read(self, text: str) -> None:
        if self._open and text:
            more = found[0] if (found := _letters(text)) else ""
            self._open = [(entry, before, after + more) for entry, before, after in self._open]
            if more != text or len(self._open[0][2]) >= _LONGEST:
                self.flush()
                self._open = []
        self._recent = (self._recent + text[-_LONGEST:])[-_LONGEST:]

    def restore(self, entry: Entry) -> None:
        # Folding reads escapes, so that the `n` of a `\n` is not taken for a letter. The dot keeps a last space.
        before = _letters(self._recent[-1:]) and _letters(fold(f"{self._recent}.")[-2::-1])
        self.read(entry.value)
        self._open.append((entry, before[0][::-1] if before else "", ""))

    def flush(self) -> None:
        for entry, before, after in self._open:
            if before or after:
                self._report(entry, before, after)
