"""Presidio's `/anonymize` and `/deanonymize`, on presidio-anonymizer's own engines and operators."""

import importlib
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from operator import attrgetter
from types import ModuleType
from typing import Annotated, Any

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import asdict

from nymgate.sanitizer.replies import HttpError

from .ad_hoc import TypeName
from .messages import bad_request, read, write

# Not `custom`, which takes code, nor the surrogate operator, which sends the text to Azure.
ANONYMIZERS = ("encrypt", "hash", "keep", "mask", "redact", "replace")
DEANONYMIZERS = ("deanonymize_keep", "decrypt")

# The engines copy the whole text for each span, so they get it in stretches of about this many spans.
_SPANS_AT_ONCE = 32
_MAX_OVERLAP = 16
_MAX_REPLY_CHARACTERS = 128 * 1024 * 1024
# Only the surrogate operator needs this, and importing it loads spaCy: seconds, and 80 MB in every worker.
_AZURE_HELPER = "presidio_analyzer.llm_utils.azure_auth_helper"

_joins = re.compile(r" +\n?").fullmatch

_Offset = Annotated[int, Meta(ge=0)]


class _Operator(Struct, omit_defaults=True):
    type: str
    new_value: Annotated[str, Meta(max_length=4096)] | None = None
    masking_char: str | None = None
    chars_to_mask: int | None = None
    from_end: bool | None = None
    hash_type: str | None = None
    salt: Annotated[str, Meta(max_length=4096)] | None = None
    key: str | None = None


class _Item(Struct):
    start: _Offset
    end: _Offset
    entity_type: TypeName
    score: float | None = None


class _Result(_Item, kw_only=True):
    score: float


class _Anonymize(Struct):
    analyzer_results: list[_Result]
    text: str = ""
    anonymizers: dict[str, _Operator] | None = None


class _Deanonymize(Struct):
    text: str = ""
    anonymizer_results: list[_Item] | None = None
    deanonymizers: dict[str, _Operator] | None = None


@cache
def presidio_anonymizer() -> ModuleType:
    blocked = _AZURE_HELPER not in sys.modules
    if blocked:
        sys.modules[_AZURE_HELPER] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("presidio_anonymizer")
    finally:
        if blocked:
            del sys.modules[_AZURE_HELPER]


def anonymize(body: bytes) -> bytes:
    request, presidio = read(body, _Anonymize, status_for_fields=422), presidio_anonymizer()
    operators, engine = _operators(request.anonymizers, ANONYMIZERS), presidio.AnonymizerEngine()

    def operate(text: str, spans: list[dict[str, Any]]) -> Any:
        return engine.anonymize(text, [presidio.RecognizerResult(**span) for span in spans], operators)

    return _rewritten(request.text, [*request.analyzer_results], operate)


def deanonymize(body: bytes) -> bytes:
    request, presidio = read(body, _Deanonymize, status_for_fields=422), presidio_anonymizer()
    operators, engine = _operators(request.deanonymizers, DEANONYMIZERS), presidio.DeanonymizeEngine()
    items = request.anonymizer_results or []
    if "DEFAULT" not in operators and any(item.entity_type not in operators for item in items):
        raise _invalid("deanonymizers needs an entry for each type, or DEFAULT.")

    def operate(text: str, spans: list[dict[str, Any]]) -> Any:
        return engine.deanonymize(text, [presidio.OperatorResult(**span) for span in spans], operators)

    return _rewritten(request.text, items, operate)


def _operators(written: dict[str, _Operator] | None, known: tuple[str, ...]) -> dict[str, Any]:
    operators = {}
    for entity_type, operator in (written or {}).items():
        if operator.type == "custom":
            raise bad_request("The custom operator is not supported.")
        if operator.type not in known:
            raise _invalid(f"An operator's type must be one of {', '.join(known)}.")
        if operator.hash_type not in (None, "sha256", "sha512"):
            # The library's own message would quote it.
            raise _invalid("hash_type must be sha256 or sha512.")
        operators[entity_type] = presidio_anonymizer().OperatorConfig.from_json(to_builtins(operator))
    return operators


def _rewritten(text: str, spans: list[_Item], operate: Callable[[str, list[dict[str, Any]]], Any]) -> bytes:
    if any(not span.start <= span.end <= len(text) for span in spans):
        raise _invalid("A span ends before it starts, or beyond the text.")
    if sum(span.end - span.start for span in spans) > _MAX_OVERLAP * len(text):
        raise _invalid(f"The spans cover the text more than {_MAX_OVERLAP} times.")
    parts: list[str] = []
    items: list[dict[str, Any]] = []
    length = 0
    for start, end, within in _stretches(text, spans):
        moved = [asdict(span) | {"start": span.start - start, "end": span.end - start} for span in within]
        try:
            result = operate(text[start:end], moved)
        except presidio_anonymizer().InvalidParamError as error:
            raise _invalid(f"{error.err_msg.rstrip('.')}.") from None
        except ValueError:
            raise _invalid("An operator cannot read a value. For decrypt, check the key.") from None
        for item in reversed(result.items):
            items.append(item.to_dict() | {"start": item.start + length, "end": item.end + length})
        parts.append(result.text)
        length += len(result.text)
        if length > _MAX_REPLY_CHARACTERS:
            raise HttpError(
                413, "too_large", f"The new text would pass {_MAX_REPLY_CHARACTERS:,} characters."
            )
    return write({"text": "".join(parts), "items": items[::-1]})


def _stretches(text: str, spans: list[_Item]) -> Iterator[tuple[int, int, list[_Item]]]:
    """Cuts only where the engine would join nothing: after every earlier span, and not at mere spaces."""
    start = reach = 0
    within: list[_Item] = []
    for span in sorted(spans, key=attrgetter("start", "end")):
        if len(within) >= _SPANS_AT_ONCE and span.start > reach and not _joins(text, reach, span.start):
            yield start, reach, within
            start, within = reach, []
        within.append(span)
        reach = max(reach, span.end)
    yield start, len(text), within


def _invalid(message: str) -> HttpError:
    return HttpError(422, "bad_request", message)
