"""Text as a person gave it, and where the values of its JSON stand in it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from nymgate.core.attachments.model import File
from nymgate.core.document.content import read_content
from nymgate.core.document.json_text import is_json
from nymgate.core.policy.resolve import Scope

_opens_container = re.compile(r"\s*[\[{]").match
_tokens = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"]++').finditer
_DEPTH_STEP = {"[": 1, "{": 1, "]": -1, "}": -1}


class Slot(NamedTuple):
    """A stretch of the source, with its value before and after a change to the content."""

    start: int
    end: int
    old: Any
    new: Any
    # The new value's container, by identity; its old key or its index; and whether this is the key itself.
    address: tuple[int, str | int, bool]


class Source:
    """A JSON object or array is walked like a request's content. Anything else is one text, or a file to be read."""

    def __init__(self, given: str | File, *, as_text: bool = False) -> None:
        self._given, self.text = given, given if isinstance(given, str) else ""
        self._parsed = None if as_text else _parsed(self.text)
        self.is_json = self._parsed is not None

    def completed(self, scope: Scope) -> Scope:
        return scope.with_model_of(self._parsed)

    def content(self) -> Any:
        """A copy to change."""
        return read_content(self.text.encode()) if self.is_json else self._given

    def slots(self, changed: Any) -> Iterator[Slot]:
        """In order: every key and plain value, and whole containers where `changed` has another shape."""
        if self.is_json:
            return _slots(_tokens(self.text), self._parsed, changed, (0, 0, False))
        return iter([Slot(0, len(self.text), self.text, changed, (0, 0, False))])


def _parsed(text: str) -> Any:
    if not _opens_container(text) or not is_json(text):
        return None
    try:
        return json.loads(text, object_pairs_hook=_without_loss)
    except (ValueError, RecursionError):
        return None


def _without_loss(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsing drops the first value of a repeated key, which would then go unscanned."""
    parsed = dict(pairs)
    if len(parsed) < len(pairs):
        raise ValueError("a key is repeated")
    return parsed


def _slots(
    tokens: Iterator[re.Match[str]], old: Any, new: Any, address: tuple[int, str | int, bool]
) -> Iterator[Slot]:
    token = next(tokens)
    kind = type(old)
    if kind is not dict and kind is not list:
        yield Slot(token.start(), token.end(), old, new, address)
    elif type(new) is not kind or len(new) != len(old):
        start, depth = token.start(), 1
        while depth:
            token = next(tokens)
            depth += _DEPTH_STEP.get(token[0], 0)
        yield Slot(start, token.end(), old, new, address)
    else:
        if kind is list:
            for index, item in enumerate(old):
                yield from _slots(tokens, item, new[index], (id(new), index, False))
        else:
            for key, new_key in zip(old, new, strict=True):
                yield Slot(*next(tokens).span(), key, new_key, (id(new), key, True))
                yield from _slots(tokens, old[key], new[new_key], (id(new), key, False))
        next(tokens)
