"""Patterns that a caller sends with its request, within limits on their size and their time."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import regex
from msgspec import Meta, Struct

from nymgate.core.detect.patterns.presidio_classes import presidio
from nymgate.core.detect.recognizer_files import DEFAULT_FLAGS, TIMEOUT_SECONDS, OwnRecognizer
from nymgate.core.detect.span import Span
from nymgate.core.policy.finders import terms_finder

from .messages import bad_request

MAX_PATTERNS = 1000
MAX_PATTERN_SIZE = 200_000
"""For all of a request's patterns, in atoms, with each counted repeat written out as the compiler does."""

_ALLOWED_FLAGS = DEFAULT_FLAGS | regex.ASCII | regex.UNICODE | regex.VERBOSE
_tokens = regex.compile(
    r"(?s)\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]])*+\]|\{(?P<least>[\d\s]+)(?:,[\d\s]*)?\}|\S"
).finditer

Score = Annotated[float, Meta(ge=0, le=1)]
TypeName = Annotated[str, Meta(min_length=1, max_length=128)]


class Pattern(Struct):
    regex: str
    score: Score


class Recognizer(Struct):
    supported_entity: TypeName
    name: str | None = None
    patterns: list[Pattern] | None = None
    deny_list: list[str] | None = None
    deny_list_score: Score = 1.0
    context: list[str] | None = None


class CallerPatterns:
    """Scores are the caller's own, as in Presidio. A pattern that runs out of time raises TimeoutError."""

    def __init__(self, recognizers: Sequence[Recognizer], allowed: Sequence[str], flags: int | None) -> None:
        """`allowed` are the patterns of an allow-list."""
        flags = DEFAULT_FLAGS if flags is None else flags
        if flags & ~_ALLOWED_FLAGS:
            raise bad_request(
                "regex_flags may hold IGNORECASE, MULTILINE, DOTALL, VERBOSE, ASCII and UNICODE."
            )
        if not all(each.patterns or each.deny_list for each in recognizers):
            raise bad_request("An ad hoc recognizer needs patterns or a deny_list.")
        sources = [*allowed, *(pattern.regex for each in recognizers for pattern in each.patterns or ())]
        if max(len(sources), len(recognizers)) > MAX_PATTERNS:
            raise bad_request(f"A request may have {MAX_PATTERNS:,} patterns at most.")
        if sum(map(len, sources)) > MAX_PATTERN_SIZE or sum(map(_size, sources)) > MAX_PATTERN_SIZE:
            raise bad_request(
                f"With their repeats written out, the patterns pass {MAX_PATTERN_SIZE:,} atoms."
            )
        try:
            self._allowed = [regex.compile(source, flags) for source in allowed if source]
            self._patterns = [
                OwnRecognizer(_as_presidio_recognizer(each), flags, {})
                for each in recognizers
                if each.patterns
            ]
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError):
            # The compiler's message may quote the pattern.
            raise bad_request("A pattern is not a valid regular expression.") from None
        self._deny_lists = [
            (terms_finder(each.supported_entity, each.deny_list).find, each.deny_list_score)
            for each in recognizers
            if each.deny_list
        ]

    def find(self, text: str, context: Sequence[str]) -> Iterator[Span]:
        for recognizer in self._patterns:
            yield from (span for span, _ in recognizer.matches(text, context) if span.score)
        for find, score in self._deny_lists:
            yield from (span._replace(score=score) for span in find(text))

    def allow(self, value: str) -> bool:
        return any(pattern.search(value, timeout=TIMEOUT_SECONDS) for pattern in self._allowed)


def _as_presidio_recognizer(recognizer: Recognizer) -> Any:
    patterns = [{"name": "", "regex": each.regex, "score": each.score} for each in recognizer.patterns or ()]
    return presidio().pattern_recognizer.from_dict(
        {"supported_entity": recognizer.supported_entity, "patterns": patterns, "context": recognizer.context}
    )


def _size(source: str) -> int:
    """Compiling has no time limit, and `(a{9999}){9999}` takes gigabytes."""
    groups, last = [0], 0
    for token in _tokens(source):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[0] == ")" and len(groups) > 1:
            last = added = groups.pop()
        elif token["least"] or token[0] == "+":
            copies = int("".join((token["least"] or "").split())[:12] or 1)
            last, added = last * (copies + 1), last * copies
        else:
            last = added = 1
        groups[-1] += added
        if groups[-1] > MAX_PATTERN_SIZE:
            break
    return sum(groups)
