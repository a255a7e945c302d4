"""Line numbers, `>` quoting and diff marks: what a tool or a mail program puts in front of each line.

They are taken out before the detectors read, in that order, since a numbered listing may show a quoted
patch. Layout is recognised by runs of lines, because one line alone could as well be data.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .view import Range, View, replace_ranges

_NUMBERED = r"""(?:>[ >]{0,15})?(?:
    (?P<padding>[ ]{0,8})(?P<number>[0-9]{1,6})
    # After a colon, neither minutes nor the next group of an address
    (?P<mark>[\t→│]|(?<=[0-9]{5})\|[ ]?|[:-](?![0-9]{2}\b(?!,)|[0-9a-fA-F]{0,4}:)[ ]?)
    # grep puts colons around the number of a line that matches, and hyphens around its neighbours'
    |(?P<path>(?:[A-Z]:)?[^\s:"'=,@]{1,200}?(?<=[A-Za-z0-9]))(?P<around>[:-])(?P<line>[0-9]{1,6})(?P=around)
)"""
_NUMBERED_LINE = re.compile(f"(?m)^{_NUMBERED}", re.VERBOSE)
# Tried at each line break, which is much quicker than the patterns that it stands guard for.
_MAY_BE_LAYOUT = r"[>+]|@@|\*\*\* |```diff|[ ]{0,8}+[0-9]{1,6}+[\t→│|:]|[^\s:]{1,200}+:[0-9\\]"
_MAY_BEGIN_WITH_LAYOUT = re.compile(_MAY_BE_LAYOUT).match
_MAY_HOLD_LAYOUT = re.compile(f"\n(?:{_MAY_BE_LAYOUT})").search
_MAY_BE_NUMBERED = re.compile(r"\n[ >]{0,24}+(?:[0-9]{1,6}+[\t→│|:]|[^\s:]{1,200}+:[0-9\\])").search
_FILE_NAME = re.compile(r"(?![0-9.]+\Z).*(?:[/\\]|\.[A-Za-z]|_)|[A-Z][a-z]+file\Z")
# `grep -n` skips lines. Longer numbers that merely rise are more likely ids.
_HIGHEST_SKIPPING_NUMBER = 9999
_LONGEST_ROW = 2000

# Not the prompt `>>>` of Python, or a redirection
_QUOTE = re.compile(r"(?m)^(?!>>> |>=)>(?: ?>){0,15} ?")
_DIFF = re.compile(
    r"""(?m)^(?:(?:@@.*|\*\*\*[ ](?:Add|Update)[ ]File:.*|```diff\r?)\n
    # Without a hunk's head: an added key, a replaced line, or two added ones, and no phone, border or base64.
    |(?=\+-----BEGIN[ ]|-(?!-[-+])[^\n]{0,1000}\n\+(?![0-9]|-[-+])
       |\+(?![0-9]|[-=]+\+|[A-Za-z0-9+/]{63}(?:.{6}|.{12})?\r?\n)[^\n]{0,1000}\n\+(?![0-9])))
    (?P<lines>(?:[-+ \\].*+\n?|\r?\n(?=[-+ ]))++)""",
    re.VERBOSE,
)
_DIFF_MARK = re.compile(r"(?m)^(?!--- [a/]|\+\+\+ [b/])[-+ ]")
# Surrogates, which no view holds
_ESCAPED_BREAK, _DOUBLY_ESCAPED_BREAK = "\ud801", "\ud802"


class LeadIn(NamedTuple):
    """A text that begins between `start` and `end` of the original reads right only with `text` before it."""

    start: int
    end: int
    text: str


class Layout:
    def __init__(self, view: View) -> None:
        self.view = view
        """The text without its layout."""
        self.paths: list[Range] = []
        """Where grep's file names stand in the original. They can hold a name, so they are read apart."""
        self.lead_ins: list[LeadIn] = []
        self._lines = view.with_escaped_breaks_as(_ESCAPED_BREAK, _DOUBLY_ESCAPED_BREAK)
        self._line_break = "\n"
        self._take_out_layout()
        # The "\n" in a listed line of code ends no line of the listing. But a listing may itself be in a string.
        for stand_in, line_break in ((_ESCAPED_BREAK, r"\n"), (_DOUBLY_ESCAPED_BREAK, r"\\n")):
            if stand_in in self._lines:
                self._lines = self._lines.replace(stand_in, "\n")
                self._line_break = line_break
                self._take_out_layout()

    def _take_out_layout(self) -> None:
        if _MAY_BE_NUMBERED("\n" + self._lines):
            self._take_out(self._line_numbers())
        if self._lines.startswith(">") or "\n>" in self._lines:
            self._take_out(quote.span() for quote in _QUOTE.finditer(self._lines))
        if "\n+" in self._lines or "@@" in self._lines or "*** " in self._lines:
            self._take_out(self._diff_marks())

    def _take_out(self, found: Iterator[Range]) -> None:
        if ranges := list(found):
            has_stand_ins = self._lines != self.view.text
            self.view = self.view.without(ranges)
            self._lines = (
                replace_ranges(self._lines, ranges, lambda _: "") if has_stand_ins else self.view.text
            )

    def _add_lead_in(self, start: int, end: int, line: str) -> None:
        self.lead_ins.append(LeadIn(*self.view.original(start, end), line + self._line_break))

    def _line_numbers(self) -> Iterator[Range]:
        are_ids = False
        for run in _numbered_runs(self._lines):
            if are_ids := _is_column_of_ids(self._lines, run[0], are_ids):
                self._add_lead_in(run[0].start(), run[-1].end(), " x\tx")
            elif _is_listing(run):
                for line in run:
                    if line["path"]:
                        self.paths.append(self.view.original(*line.span("path")))
                    yield line.span()

    def _diff_marks(self) -> Iterator[Range]:
        for hunk in _DIFF.finditer(self._lines):
            self._add_lead_in(*hunk.span("lines"), "@@")
            for mark in _DIFF_MARK.finditer(self._lines, *hunk.span("lines")):
                yield mark.span()


def may_have_layout(text: str) -> bool:
    return bool(_MAY_BEGIN_WITH_LAYOUT(text) or ("\n" in text and _MAY_HOLD_LAYOUT(text)))


def _numbered_runs(text: str) -> Iterator[list[re.Match[str]]]:
    run: list[re.Match[str]] = []
    for line in _NUMBERED_LINE.finditer(text):
        if run and not (text.find("\n", run[-1].end()) + 1 == line.start() and _follows(run[-1], line)):
            yield run
            run = []
        run.append(line)
    if run:
        yield run


def _follows(previous: re.Match[str], line: re.Match[str]) -> bool:
    if previous["path"] or line["path"]:
        return previous["path"] == line["path"]
    marks = previous["mark"][0] + line["mark"][0]
    before, number = int(previous["number"]), int(line["number"])
    if marks == "::" and before < number <= _HIGHEST_SKIPPING_NUMBER:
        return True
    return number == before + 1 and (marks[0] == marks[1] or marks in (":-", "-:"))


def _is_listing(run: list[re.Match[str]]) -> bool:
    first = run[0]
    if first["path"]:
        return bool(_FILE_NAME.match(first["path"])) and any(line["around"] == ":" for line in run)
    if len(run) == 1:
        return first["mark"] in "→│" or (first["mark"] == "\t" and bool(first["padding"]))
    return any(line["mark"][0] != "-" for line in run)


def _is_column_of_ids(text: str, first: re.Match[str], follows_ids: bool) -> bool:
    """Ids in the first column of a tab-separated table stand under a heading, or under other ids."""
    if first["mark"] != "\t" or len(first["padding"]) > 1:
        return False
    above = text[max(0, first.start() - _LONGEST_ROW) : first.start()].rstrip("\r\n").rpartition("\n")[2]
    return follows_ids if _NUMBERED_LINE.match(above) else "\t" in above
