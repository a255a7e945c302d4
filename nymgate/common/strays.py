"""Finds a stray in a tool call: a placeholder that should have been restored and was not.

The gateway and the library both ask, after restoring. Neither needs the mapping for it: the findings name this
exchange's placeholders, and the entity types tell an unknown one from text like `<YOUR_PASSWORD>`.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

Cause = Literal["unknown", "withheld", "not_restored"]

_REASONS: dict[Cause, str] = {
    "unknown": "that was altered, or stands for no value in this request. Read the value again and copy it exactly",
    "withheld": "in a link to a host that the request did not have it with. policy.restore_link_hosts can allow it",
    "not_restored": "that could not be restored. Try again",
}
_ESCAPES = re.compile(r"\\++(?:u00([2-7][0-9A-Fa-f])|(_)|[nrt])?|%(3[CEce])|&([lg])t;")
_NAMES = re.compile(r"(<?)(?<![^\W_])([A-Za-z][A-Za-z0-9]*+(?:_[A-Za-z0-9]++)++)(>?)")
_is_tagged = re.compile(r"<[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+>").fullmatch
_around_code = re.compile(r"(.*[\W_])([A-Za-z0-9]+)([^\w\s]+)").fullmatch
_looks_minted = re.compile(r"\d{1,5}|[A-Z]{8}|(?=.*\d)[A-Z0-9]{7,52}").fullmatch
_is_plain_name = re.compile(r"[\w.-]{1,64}", re.ASCII).fullmatch
# As long as a code, and common in templates, as in <SECRET_PASSWORD>.
_WORDS = frozenset(
    "CHANGEME CUSTOMER DATABASE EMPLOYEE FILENAME FILEPATH FULLNAME GOESHERE HOSTNAME INTERNAL LASTNAME "  # noqa: SIM905
    "OPTIONAL PASSCODE PASSWORD PERSONAL PROVIDER RECEIVER REDACTED REQUIRED RESOURCE USERNAME VARIABLE".split()
)
_SHORTEST_DISTINCT_CODE = 6
_LONGEST_NAME, _LONGEST_PLACEHOLDER = 128, 1024


class Stray(NamedTuple):
    tool: str
    cause: Cause

    @property
    def message(self) -> str:
        """It does not quote the placeholder, which would then be in the next request, and pass."""
        tool = self.tool if _is_plain_name(self.tool) else "a tool"
        return f"Nymgate stopped a call to {tool}, because it holds a placeholder {_REASONS[self.cause]}."


class Strays:
    """Judges the tool calls of one answer."""

    def __init__(
        self,
        request: Callable[[], str],
        placeholders: Mapping[str, str],
        tool_types: Mapping[str, Sequence[str]],
        *,
        trusts_leftovers: bool = False,
    ) -> None:
        """`request` gives the sanitized request, and `placeholders` the type of each one that is to be restored.

        `tool_types` has the types that are restored, by a glob for the tool's name. With `trusts_leftovers`, that is
        only a guess, so a placeholder that a working sanitizer left whole was left on purpose.
        """
        self.restoring_failed: Callable[[], bool] = lambda: False
        self.withheld: set[str] = set()
        self.kept: set[str] = set()
        """Placeholders that sanitizing the answer put there."""
        self._request, self._placeholders, self._tool_types = request, placeholders, tool_types
        self._trusts_leftovers = trusts_leftovers

    def in_input(self, tool: str, value: object) -> Stray | None:
        """`value` is a call's whole input: a text or any other JSON value."""
        return self.watch(tool).feed(value, is_final=True)

    def watch(self, tool: str) -> "InputWatch":
        by_glob = self._tool_types.items()
        types = frozenset(name for glob, names in by_glob if fnmatchcase(tool, glob) for name in names)
        return InputWatch(self, tool, types)

    @cached_property
    def lookback(self) -> int:
        """How much earlier text it takes to know a placeholder by its end."""
        return max((_LONGEST_NAME, *map(len, self._other_shapes))) + 8

    def causes(
        self, text: str, types: frozenset[str], *, is_cut: bool, is_final: bool
    ) -> Iterator[Cause | None]:
        """One for each suspect. `is_cut` says that the start of the text is missing."""
        if self._other_shape:
            yield from self._in_other_shapes(self._other_shape.findall(text), types)
        if "_" not in text:
            return
        plain = _unescaped(text)
        for found in _NAMES.finditer(plain):
            goes_on = not (is_final or found[3]) and plain[found.end() : found.end() + 2] in ("", "_")
            if not goes_on and not (is_cut and found.start(2) <= 1 and not found[1]):
                yield self._judge_name(found[2], bool(found[1] and found[3]), text, types)

    def _judge_name(self, name: str, in_brackets: bool, text: str, types: frozenset[str]) -> Cause | None:
        tagged = f"<{name}>"
        kind, _, code = name.rpartition("_")
        if in_brackets and (tagged in self._placeholders or tagged in self.withheld):
            return self._judge_known(
                tagged, self._placeholders.get(tagged, kind), types, is_whole=tagged in text
            )
        altered_type = self._placeholders.get(tagged) or self._codes.get(code.upper())
        if (
            not altered_type
            and kind.upper() in types
            and _SHORTEST_DISTINCT_CODE <= len(code) < _LONGEST_NAME
        ):
            altered_type = next(filter(None, map(self._near_codes.get, _with_one_less(code.upper()))), None)
        is_unknown = in_brackets and kind in types and _looks_minted(code) and code not in _WORDS
        if not (altered_type in types or is_unknown) or tagged in self.kept:
            return None
        # Its brackets are all that a known one lacks, so that it is in the request says nothing.
        if name in (self._bare_in_request if tagged in self._placeholders else self._names_in_request):
            return None
        return "not_restored" if self.restoring_failed() else "unknown"

    def _judge_known(
        self, placeholder: str, kind: str, types: frozenset[str], *, is_whole: bool
    ) -> Cause | None:
        """It counts even if the caller sent it, as in signed thinking, which keeps its placeholders."""
        if kind not in types:
            return None
        if placeholder in self.withheld:
            return "withheld"
        if self.restoring_failed():
            return "not_restored"
        if self._trusts_leftovers and is_whole:
            return None
        return "not_restored" if is_whole else "unknown"

    def _in_other_shapes(self, suspects: list[str], types: frozenset[str]) -> Iterator[Cause | None]:
        for found in suspects:
            if kind := self._placeholders.get(found):
                yield self._judge_known(found, kind, types, is_whole=True)
            elif (
                any(map(str.isdigit, found))
                and found not in self.kept
                and found not in self._others_in_request
            ):
                yield "withheld" if found in self.withheld else "unknown"

    @cached_property
    def _other_shapes(self) -> list[str]:
        """Same-length placeholders, and those of a sanitizer with a format of its own."""
        return [
            each
            for each in self._placeholders
            if 0 < len(each) <= _LONGEST_PLACEHOLDER and not _is_tagged(each)
        ]

    @cached_property
    def _other_shape(self) -> re.Pattern[str] | None:
        patterns = set(map(_shape_of, self._other_shapes))
        return re.compile("|".join(sorted(patterns, key=len, reverse=True))) if patterns else None

    @cached_property
    def _codes(self) -> dict[str, str]:
        """The type of each code that is too long to turn up by chance."""
        tagged = ((each, kind) for each, kind in self._placeholders.items() if _is_tagged(each))
        codes = {each[:-1].rpartition("_")[2]: kind for each, kind in tagged}
        return {code: kind for code, kind in codes.items() if len(code) >= 8}

    @cached_property
    def _near_codes(self) -> dict[str, str]:
        return {near: kind for code, kind in self._codes.items() for near in _with_one_less(code)}

    @cached_property
    def _tokens_in_request(self) -> set[tuple[str, str, str]]:
        return set(_NAMES.findall(_unescaped(self._request())))

    @cached_property
    def _names_in_request(self) -> set[str]:
        return {name for _, name, _ in self._tokens_in_request}

    @cached_property
    def _bare_in_request(self) -> set[str]:
        return {name for opening, name, closing in self._tokens_in_request if not (opening and closing)}

    @cached_property
    def _others_in_request(self) -> set[str]:
        return set(self._other_shape.findall(self._request())) if self._other_shape else set()


class InputWatch:
    """Reads one call's input as it streams. It objects at the piece that completes a stray, and holds none back."""

    def __init__(self, strays: Strays, tool: str, types: frozenset[str]) -> None:
        self._strays, self.tool, self._types = strays, tool, types
        self._recent = ""
        self._is_cut = False

    def feed(self, piece: object, *, is_final: bool = False) -> Stray | None:
        if not self._types:
            return None
        text = self._recent + (piece if isinstance(piece, str) else msgspec.json.encode(piece).decode())
        was_cut = self._is_cut
        self._recent = text[-self._strays.lookback :]
        self._is_cut |= len(self._recent) < len(text)
        cause = next(
            filter(None, self._strays.causes(text, self._types, is_cut=was_cut, is_final=is_final)), None
        )
        return Stray(self.tool, cause) if cause else None


def _shape_of(placeholder: str) -> str:
    """A pattern for it with any code, where it has one between marks."""
    if not (parts := _around_code(placeholder)):
        return re.escape(placeholder)
    before, code, after = parts.groups()
    shortest = min(len(code), _SHORTEST_DISTINCT_CODE)
    return f"{re.escape(before)}[A-Za-z0-9]{{{shortest},256}}{re.escape(after)}"


def _unescaped(text: str) -> str:
    """With brackets and underscores as themselves, however JSON, HTML, a URL or Markdown spelled them."""
    return _ESCAPES.sub(_character, text)


def _character(escape: re.Match[str]) -> str:
    if code := escape[1] or escape[3]:
        return chr(int(code, 16))
    return escape[2] or {"l": "<", "g": ">"}.get(escape[4], " ")


def _with_one_less(code: str) -> list[str]:
    """Two codes share one of these if one character was added, lost or changed, or two were swapped."""
    return [code, *(code[:place] + code[place + 1 :] for place in range(len(code)))]
