"""Swaps one exchange's placeholders back in text, whole or as it streams.

A Restorer holds an exchange's mapping and what has been done with it. A Channel restores one text. A whole text is a
channel that is fed once, so both ways give the same result.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec.structs import replace

from nymgate.contract.envelopes import StreamLine
from nymgate.contract.stream_responder import ChannelRestorer
from nymgate.core.document.json_text import escape
from nymgate.core.placeholders import shapes
from nymgate.core.placeholders.altered import CONTEXT, AlteredPlaceholders
from nymgate.core.placeholders.mapping import Entry, Mapping
from nymgate.core.placeholders.marks import unmarked
from nymgate.core.placeholders.occurrences import LONGEST_BACKSLASH_RUN, Occurrence, occurrences

from .conforming import ConformingChannel
from .glue import Glue
from .links import Links

_is_answer_channel = re.compile(r"[^/]*/(?:content|text|\d+)").fullmatch
_escape_being_written = re.compile(r"\\++(?:u(?:0(?:0(?:3(?:c(\w*))?)?)?)?)?\Z").search
_closing_bracket = re.compile(r"[>;]|[%0]3[Ee]").search


class Restorer:
    def __init__(self, mapping: Mapping, known_shapes: shapes.PlaceholderShapes) -> None:
        self.json_answer = mapping.json_answer
        self.restores_altered = mapping.restores_altered
        self.restored = self.unresolved = 0
        self.entries = {entry.placeholder: entry for entry in mapping.entries if entry.restore}
        self._mapping = mapping
        self._lookalike = known_shapes.lookalike
        self.guards_links = "*" not in mapping.link_hosts
        self._ever_restored: set[str] = set()
        self._newly_restored: list[Entry] = []
        self._withheld: dict[str, None] = {}

    def restore(self, text: str, *, in_json: bool, tool: str | None = None) -> str:
        """`tool` names the tool whose input this is, and is "" if the name is not known."""
        has_opener = "<" in text or "#" in text or "\\" in text
        if not has_opener and not (self.restores_altered and self.altered.count_codes(text, 0)):
            self.count_unresolved(text, 0)
            return text
        if in_json and self._mapping.outlines:
            channel = self._open(in_json, tool)
            return channel.feed(text) + channel.close()
        return Channel(self, in_json, tool).feed(text, is_final=True)

    def channel(self, first: StreamLine) -> ChannelRestorer:
        name, in_json = first.channel or "", first.format == "json"
        # Thinking is signed, and its signature comes only after the text.
        if name.endswith("/thinking"):
            return Untouched()
        if in_json or first.tool is not None:
            tool = first.tool or ""
            return self._open(in_json, tool) if self.types_for(tool) else Untouched()
        return self._open(self.json_answer and bool(_is_answer_channel(name)), None)

    def _open(self, in_json: bool, tool: str | None) -> ChannelRestorer:
        outlines = self._mapping.outlines if in_json else []
        own = [each.schema for each in outlines if each.tool == tool]
        if not own and tool is not None:
            # Some events and gateways do not name the tool, so it may be any.
            own = [each.schema for each in outlines if each.tool is not None]
        channel = Channel(self, in_json, tool)
        return ConformingChannel(channel, own, self._remember_spelling) if own else channel

    def types_for(self, tool: str | None) -> set[str]:
        """The types that a tool may get, with "*" for all. One whose name is unknown gets what all tools get."""
        if tool is None or any(fnmatchcase(tool, glob) for glob in self._mapping.tools):
            return {"*"}
        by_glob = self._mapping.tool_types.items()
        return {name for glob, types in by_glob if fnmatchcase(tool, glob) for name in types}

    def may_go_to(self, entry: Entry, hosts: frozenset[str]) -> bool:
        trusted = self._mapping.link_hosts
        if all(host in entry.hosts or any(fnmatchcase(host, glob) for glob in trusted) for host in hosts):
            return True
        self._withheld[unmarked(entry.placeholder)] = None
        return False

    def count_restored(self, entry: Entry) -> None:
        self.restored += 1
        if entry.placeholder not in self._ever_restored:
            self._ever_restored.add(entry.placeholder)
            self._newly_restored.append(entry)

    def remember_glued(self, entry: Entry, before: str, after: str) -> None:
        if (in_word := f"{before} {entry.placeholder} {after}") not in self._ever_restored:
            self._ever_restored.add(in_word)
            self._newly_restored.append(replace(entry, glued_to=(before, after)))

    def _remember_spelling(self, value: str, spelling: str) -> None:
        if spelling != value and (entry := self._by_value.get(value)):
            self._newly_restored.append(replace(entry, value=spelling))

    def take_newly_restored(self) -> list[Entry]:
        """What must be remembered before the text that was restored since the last call is delivered."""
        taken, self._newly_restored = self._newly_restored, []
        return taken

    def take_withheld(self) -> tuple[str, ...]:
        """The placeholders that were left in a link since the last call."""
        taken = tuple(self._withheld)
        self._withheld.clear()
        return taken

    def count_unresolved(self, text: str, new_from: int) -> None:
        """Counts this exchange's codes in any form, and other codes in brackets."""
        if "_" not in text:
            return
        self.unresolved += self.altered.count_codes(text, new_from)
        if _closing_bracket(text, max(0, new_from - 3)):
            lookalikes = self._lookalike.finditer(text)
            self.unresolved += sum(
                each.end() > new_from and (each["code"] or "") not in self.altered for each in lookalikes
            )

    def begins_placeholder(self, text: str) -> bool:
        index = bisect_left(self._sorted_placeholders, text)
        return index < len(self._sorted_placeholders) and self._sorted_placeholders[index].startswith(text)

    @cached_property
    def altered(self) -> AlteredPlaceholders:
        return AlteredPlaceholders(self.entries)

    @cached_property
    def reads_marks(self) -> bool:
        """Only a model that was told of marks or shown one writes any, and a stream has to wait for each."""
        return self.restores_altered or any("." in placeholder for placeholder in self.entries)

    @cached_property
    def has_spellings(self) -> bool:
        return any(entry.spelling for entry in self.entries.values())

    @cached_property
    def _by_value(self) -> dict[str, Entry]:
        return {entry.value: entry for entry in self.entries.values()}

    @cached_property
    def _sorted_placeholders(self) -> list[str]:
        return sorted(self.entries)


class Channel:
    """Holds back what could still become one of this exchange's placeholders, and a secret until its host is known."""

    def __init__(self, restorer: Restorer, in_json: bool, tool: str | None) -> None:
        self._restorer = restorer
        self._in_json = in_json
        self._types = restorer.types_for(tool)
        self._links = Links(is_code=in_json or tool is not None) if restorer.guards_links else None
        self._may_begin_altered = restorer.altered.may_begin_in if restorer.restores_altered else _never
        self._glue = Glue(restorer.remember_glued)
        self._held = ""
        # The end of what was read before the held text, and of what was released.
        self._context = self._recent = ""

    @property
    def held(self) -> int:
        return len(self._held)

    def feed(self, text: str, *, is_final: bool = False) -> str:
        text, self._held = self._held + text, ""
        if "<" in text or "#" in text or self._restorer.has_spellings or self._may_begin_altered(text):
            text = self._swap(text, is_final)
        else:
            self._context = (self._context + self._read(text))[-CONTEXT:]
        self._glue.flush()
        recent = self._recent + text
        self._restorer.count_unresolved(recent, len(self._recent))
        self._recent = recent[-shapes.LONGEST_LOOKALIKE :]
        return text

    def close(self) -> str:
        return self.feed("", is_final=True)

    def _swap(self, text: str, is_final: bool) -> str:
        restored: list[str] = []
        text, done = self._context + text, len(self._context)
        ready = len(text)
        for found in self._occurrences(text, done, is_final):
            if found.entry is None:
                ready = found.start
                break
            restored.append(self._read(text[done : found.start]))
            allowed = self._may_restore(found.entry, text, found.start, is_final)
            if allowed is None:
                done = ready = found.start
                break
            if self._links:
                self._links.skip(unmarked(found.entry.placeholder))
            if allowed:
                restored.append(self._value(found.entry, found))
                self._glue.restore(found.entry)
                self._glue.read(found.ending)
            else:
                restored.append(text[found.start : found.end])
                self._glue.read(restored[-1])
            done = found.end
        if not is_final:
            ready = min(ready, self._unfinished_placeholder(text, done))
        self._context, self._held = text[max(0, ready - CONTEXT) : ready], text[ready:]
        return "".join(restored) + self._read(text[done:ready])

    def _occurrences(self, text: str, start: int, is_final: bool) -> Iterator[Occurrence]:
        """The exact ones, and the altered ones between them."""
        restorer = self._restorer
        for exact in occurrences(
            text, restorer.entries, start, marks=restorer.reads_marks, is_final=is_final
        ):
            if restorer.restores_altered:
                yield from restorer.altered.find(text, start, exact.start, is_final=True)
            yield exact
            start = exact.end
        if restorer.restores_altered:
            yield from restorer.altered.find(text, start, len(text), is_final=is_final)

    def _read(self, text: str) -> str:
        if self._links:
            self._links.read(text)
        self._glue.read(text)
        return text

    def _may_restore(self, entry: Entry, text: str, start: int, is_final: bool) -> bool | None:
        """None if that depends on text which is still to come."""
        place = self._links.place() if self._links else None
        if "*" not in self._types and entry.entity_type not in self._types:
            return False
        if not place or not place.guards(entry.entity_type):
            return True
        hosts = place.all_hosts(text, start, is_final=is_final)
        return None if hosts is None else self._restorer.may_go_to(entry, hosts)

    def _value(self, entry: Entry, found: Occurrence) -> str:
        self._restorer.count_restored(entry)
        # In JSON's source, one backslash is JSON's own escape, and the text holds a plain bracket.
        if entry.spelling and found.backslashes > self._in_json:
            return entry.spelling.replace("\\", "\\" * found.backslashes) + found.ending
        value = found.encode(entry.value)
        return (escape(value) if self._in_json else value) + found.ending

    def _unfinished_placeholder(self, text: str, start: int) -> int:
        """Where an ending starts that could become a placeholder; otherwise the end of the text."""
        restorer = self._restorer
        opener = max(text.rfind("<", start), text.rfind("#", start))
        if opener >= 0 and restorer.begins_placeholder(text[opener:]):
            return opener
        if restorer.has_spellings and (backslash := text.rfind("\\", start)) >= 0:
            escaped = _escape_being_written(text, max(start, backslash - LONGEST_BACKSLASH_RUN + 1))
            if escaped and restorer.begins_placeholder(f"<{escaped[1] or ''}"):
                return escaped.start()
        return len(text)


def _never(text: str) -> bool:
    return False


class Untouched:
    held = 0

    def feed(self, text: str) -> str:
        return text

    def close(self) -> str:
        return ""
