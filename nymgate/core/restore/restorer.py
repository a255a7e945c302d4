"""Swaps one exchange's placeholders back in text, whole or as it streams."""

import re
from bisect import bisect_left
from fnmatch import fnmatchcase
from functools import cached_property

from nymgate.contract.envelopes import StreamLine
from nymgate.core.document.json_text import escape
from nymgate.core.placeholders import shapes
from nymgate.core.placeholders.mapping import Mapping

_is_answer_channel = re.compile(r"[^/]*/(?:content|text|\d+)").fullmatch


class Restorer:
    def __init__(self, mapping: Mapping, known_shapes: shapes.PlaceholderShapes) -> None:
        self.json_answer = mapping.json_answer
        self.restored = self.unresolved = 0
        self._values = {entry.placeholder: entry.value for entry in mapping.entries if entry.restore}
        self._tools = mapping.tools
        self._lookalike = known_shapes.lookalike

    def restore(self, text: str, *, in_json: bool) -> str:
        restored = self.swap(text, in_json)[0]
        self.count_unresolved(restored, 0)
        return restored

    def restores_tool(self, name: str | None) -> bool:
        """A tool whose name is unknown counts only when all do."""
        return any(fnmatchcase(name or "", glob) for glob in self._tools)

    def channel(self, first: StreamLine) -> "Channel | Untouched":
        name, in_json = first.channel or "", first.format == "json"
        # Thinking is signed, and its signature comes only after the text.
        if name.endswith("/thinking"):
            return Untouched()
        if in_json or first.tool is not None:
            return Channel(self, in_json) if self.restores_tool(first.tool) else Untouched()
        return Channel(self, self.json_answer and bool(_is_answer_channel(name)))

    def swap(self, text: str, in_json: bool) -> tuple[str, int]:
        """The restored text, and how many characters follow its last placeholder."""
        parts: list[str] = []
        done = position = 0
        while found := shapes.ANY.search(text, position):
            value = self._values.get(found[0])
            if value is None:
                # A closing # may open the next one.
                position = found.end() - 1
                continue
            parts += (text[done : found.start()], escape(value) if in_json else value)
            done = position = found.end()
            self.restored += 1
        return "".join(parts) + text[done:], len(text) - done

    def begins_placeholder(self, text: str) -> bool:
        index = bisect_left(self._sorted_placeholders, text)
        return index < len(self._sorted_placeholders) and self._sorted_placeholders[index].startswith(text)

    def count_unresolved(self, text: str, new_from: int) -> None:
        if "_" in text:
            self.unresolved += sum(found.end() > new_from for found in self._lookalike.finditer(text))

    @cached_property
    def _sorted_placeholders(self) -> list[str]:
        return sorted(self._values)


class Channel:
    """Holds back only what could still become one of this exchange's placeholders."""

    def __init__(self, restorer: Restorer, in_json: bool) -> None:
        self._restorer = restorer
        self._in_json = in_json
        self._held = ""
        self._recent = ""

    @property
    def held(self) -> int:
        return len(self._held)

    def feed(self, text: str) -> str:
        text, self._held = self._held + text, ""
        if "<" in text or "#" in text:
            text, unswapped = self._restorer.swap(text, self._in_json)
            tail = len(text) - unswapped
            opener = max(text.rfind("<", tail), text.rfind("#", tail))
            if opener >= 0 and self._restorer.begins_placeholder(text[opener:]):
                text, self._held = text[:opener], text[opener:]
        recent = self._recent + text
        if ">" in text or ";" in text:
            self._restorer.count_unresolved(recent, len(self._recent))
        self._recent = recent[-shapes.LONGEST_LOOKALIKE :]
        return text

    def close(self) -> str:
        held, self._held = self._held, ""
        return held


class Untouched:
    held = 0

    def feed(self, text: str) -> str:
        return text

    def close(self) -> str:
        return ""
