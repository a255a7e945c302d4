"""Decides how much of a growing text can be sanitized and sent on. No I/O and no clock.

A sanitizer takes whole texts and gives back whole texts. So it is shown a window: some text that has already gone out,
which may hold a label or a table's header; the new sentences; and a little of what follows them, which shows whether a
value runs on. Comparing the window with what comes back tells which part of the reply stands for the new sentences.
Whatever goes out is cut from that reply, so nothing that the sanitizer hid can go out.
"""

import re
from typing import NamedTuple

from .changes import Change, changes_between, position_in_new
from .reminders import Reminder, reminders_in

# How much must follow a sentence before it goes out.
_LOOKAHEAD = 32
# Short lines go out together, since each passage costs a call.
_SHORTEST_PASSAGE = 48
# Text that has no sentence's end is cut between words at this length, and keeps more back.
_LONG_SENTENCE = 320
_LOOKAHEAD_IN_SENTENCE = 128
# A single word or value is held whole up to this length.
_LONGEST_VALUE = 16 * 1024
_LONGEST_WHOLE = 1024 * 1024
_CONTEXT = 400
_PARAGRAPH_HEAD = 240
_SHORTEST_CONTEXT = 48

_last_sentence_end = re.compile(r"(?s).*(?:[.!?]\s|[\n。！？।])").match
_last_word_end = re.compile(r"(?s).*[\s,、，]").match
_first_word_start = re.compile(r"\s").search


class Passage(NamedTuple):
    raw: str
    sanitized: str
    hidden: list[Reminder]


class Passages:
    """One text of a stream. Call `add`, and whenever `window` gives a text, pass its sanitized form to `take`."""

    def __init__(self, *, whole: bool = False) -> None:
        """A `whole` text waits for its end: JSON cannot be kept valid piece by piece."""
        self.whole = whole
        self.ending = False
        """Set to have all that is held sanitized now."""
        self._parts: list[str] = []
        self._length = 0
        self._next_look = 0
        self._head = self._tail = ""
        self._cut = 0
        # How much of the held text an earlier window has had as new.
        self._seen = 0
        self._previous: tuple[int, str, list[Change]] = (0, "", [])

    def __bool__(self) -> bool:
        return self._length > 0

    def add(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def window(self) -> str | None:
        self.whole &= self._length <= _LONGEST_WHOLE
        if not self._length or not (self.ending or (not self.whole and self._length >= self._next_look)):
            return None
        held = "".join(self._parts)
        self._parts = [held]
        self._cut = len(held) if self.ending else _cut_in(held)
        # Looking again only after it has grown by a part keeps the cost linear.
        self._next_look = len(held) + len(held) // 16
        return self._head + self._tail + held if self._cut else None

    @property
    def new_stretch(self) -> tuple[int, int]:
        """Where the window has text to count. No other window has the same."""
        start = len(self._head) + len(self._tail)
        return start + self._seen, start + self._cut

    @property
    def is_unfinished_json(self) -> bool:
        return self.whole and not self._parts[-1].rstrip().endswith(("}", "]"))

    def take(self, sanitized: str) -> Passage:
        (held,) = self._parts
        window = self._head + self._tail + held
        start = len(window) - len(held)
        end = start + self._cut
        changes = changes_between(window, sanitized)
        if crossing := _around(end, changes):
            end = crossing.end if len(held) >= _LONGEST_VALUE else max(crossing.start, start)
        self._seen = max(max(self._seen, self._cut) - (end - start), 0)
        if end == start:
            return Passage("", "", [])
        new_start = position_in_new(start, changes)
        if (crossing := _around(start, changes)) and sanitized.startswith(
            sent := self._sent_for(start - crossing.start), new_start
        ):
            new_start += len(sent)
        new_end = len(sanitized) if end == len(window) else position_in_new(end, changes)
        hidden = reminders_in(window, (each for each in changes if start < each.end <= end))
        self._parts, self._length, self._next_look = [window[end:]], len(window) - end, 0
        self._previous = end, sanitized[:new_end], changes
        self._remember(window[start:end])
        return Passage(window[start:end], sanitized[new_start:new_end], hidden)

    def _sent_for(self, length: int) -> str:
        """What went out for the last `length` characters."""
        end, sanitized, changes = self._previous
        return sanitized[position_in_new(max(end - length, 0), changes) :]

    def _remember(self, sent: str) -> None:
        """Keeps the last lines, and the start of their paragraph: a table's header, or a key's first line."""
        text = self._tail + sent
        if len(text) <= _CONTEXT:
            self._tail = text
            return
        start = len(text) - _CONTEXT
        gap = _first_word_start(text, start, len(text) - _CONTEXT // 2)
        start = text.find("\n", start, len(text) - _SHORTEST_CONTEXT) + 1 or (gap.end() if gap else start)
        head = (self._head + text[:start]).rpartition("\n\n")[2]
        if len(head) > _PARAGRAPH_HEAD:
            head = head[: head.rfind("\n", 0, _PARAGRAPH_HEAD) + 1] or head[: _PARAGRAPH_HEAD - 1] + "\n"
        self._head, self._tail = head, text[start:]


def _around(position: int, changes: list[Change]) -> Change | None:
    return next((each for each in changes if each.start < position < each.end), None)


def _cut_in(held: str) -> int:
    sentence = _last_sentence_end(held, 0, max(len(held) - _LOOKAHEAD, 0))
    cut = sentence.end() if sentence and sentence.end() >= _SHORTEST_PASSAGE else 0
    if len(held) - cut >= _LONG_SENTENCE:
        latest = len(held) - _LOOKAHEAD_IN_SENTENCE
        word = _last_word_end(held, cut, latest)
        cut = word.end() if word else cut
        if len(held) - cut >= _LONGEST_VALUE:
            return latest
    return cut
