"""The operator's own detectors: regular expressions and lists of terms."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import re2

from nymgate.core.detect.span import Finder, Span
from nymgate.core.detect.terms import Terms, fold
from nymgate.core.detect.view import View

# Letters that do not come back from capitals as they were.
_LETTERS = {"ß": "ss", "ẞ": "ss", "ı": "i"}
# Those, and whatever parts two words, other than one plain space.
_split_at_variants = re.compile(r"([\s_ßẞı-](?:(?<=[ßẞı])|[\s_-]+|(?<! )))").split


@dataclass(frozen=True)
class CustomFinder:
    entity_type: str
    # Names the definition, for the span cache and for telling what a reload removed.
    digest: str
    find: Finder = field(compare=False)
    terms: frozenset[str] = field(compare=False, default=frozenset())


def compile_regex(regex: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(regex, options)
    except re2.error as error:
        raise ValueError(f"RE2 refuses this pattern: {error.args[0].decode(errors='replace')}") from None


def regex_finder(entity_type: str, regex: str) -> CustomFinder:
    compiled = compile_regex(regex)
    group = compiled.groupindex.get("value", 0)

    def find(text: str) -> Iterator[Span]:
        for match in compiled.finditer(text):
            start, end = match.span(group)
            if start < end:
                yield Span(start, end, entity_type, 1.0)

    return CustomFinder(entity_type, _digest("regex", entity_type, regex), find)


def terms_finder(entity_type: str, written: Iterable[str]) -> CustomFinder:
    terms = Terms(_plain(fold(term)).text.strip() for term in written)

    def find(text: str) -> Iterator[Span]:
        view = _plain(text)
        for _, start, end in terms.in_normalised(view.text):
            yield Span(*view.original(start, end), entity_type, 1.0)

    return CustomFinder(
        entity_type, _digest("terms", entity_type, *terms.terms), find, frozenset(terms.terms)
    )


def _plain(text: str) -> View:
    """A term is the same across a line break, in a file name, and in capitals."""
    sent = _split_at_variants(text)
    seen = sent.copy()
    seen[1::2] = [_LETTERS.get(each, " ") for each in sent[1::2]]
    return View("".join(seen), sent, seen)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()
