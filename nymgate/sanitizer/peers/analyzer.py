"""Presidio's `/analyze`."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from msgspec import Meta, Struct

from nymgate.core import refusals
from nymgate.core.detect.span import Span
from nymgate.core.engine import Engine
from nymgate.core.policy.resolve import Policy
from nymgate.core.scanning import Batch, Scanned
from nymgate.sanitizer.replies import HttpError, Reply

from .ad_hoc import CallerPatterns, Recognizer, Score
from .messages import bad_request, read
from .search import Search, default_types, supported_names, types_named, without_overlaps

RECOGNIZER = "NymgateRecognizer"
UNKNOWN_TYPE = "unknown_entity_type"

# A text up to this long is a field's value, and a context word may be that field's name.
_LONGEST_FIELD = 256


class _Question(Struct):
    """`language` is not read: the detectors need none."""

    text: str | list[str]
    entities: list[str] | None = None
    score_threshold: Score | None = None
    return_decision_process: bool | None = None
    context: Annotated[list[Annotated[str, Meta(max_length=128)]], Meta(max_length=64)] | None = None
    allow_list: list[str] | None = None
    allow_list_match: str | None = None
    regex_flags: int | None = None
    ad_hoc_recognizers: list[Recognizer] | None = None


def begin_analysis(engine: Engine, body: bytes) -> tuple[list[Batch], Callable[[Iterable[Scanned]], Reply]]:
    question = read(body, _Question)
    if question.allow_list_match not in (None, "exact", "regex"):
        raise bad_request('allow_list_match must be "exact" or "regex".')
    texts = [question.text] if isinstance(question.text, str) else question.text
    context, threshold = question.context or [], question.score_threshold or 0
    allow_list, by_pattern = question.allow_list or [], question.allow_list_match == "regex"
    allowed = frozenset(() if by_pattern else allow_list)
    recognizers = [
        each
        for each in question.ad_hoc_recognizers or ()
        if not question.entities or each.supported_entity in question.entities
    ]
    own = CallerPatterns(recognizers, allow_list if by_pattern else (), question.regex_flags)
    # Each text is read as it is, and a short one also behind each context word.
    readings = [(index, "") for index in range(len(texts))] + [
        (index, f"{word}: ")
        for word in context
        for index, text in enumerate(texts)
        if len(text) <= _LONGEST_FIELD
    ]
    names = _wanted(question.entities, recognizers, engine.policy)
    search = Search(engine, [label + texts[index] for index, label in readings], names)

    def finish(scanned: Iterable[Scanned]) -> Reply:
        found: list[list[Span]] = [[] for _ in texts]
        for (index, label), spans in zip(readings, search.spans(scanned, threshold), strict=True):
            found[index] += _without_label(spans, len(label)) if label else spans
        results = [results_for(text, spans) for text, spans in zip(texts, found, strict=True)]
        return search.reply(results[0] if isinstance(question.text, str) else results)

    def results_for(text: str, spans: list[Span]) -> list[dict[str, Any]]:
        try:
            spans += (span for span in own.find(text, context) if span.score >= threshold)
            if allow_list:
                values = ((span, text[span.start : span.end]) for span in spans)
                spans = [span for span, value in values if value not in allowed and not own.allow(value)]
        except TimeoutError:
            raise HttpError(422, "slow_pattern", "One of the request's patterns ran out of time.") from None
        explains = question.return_decision_process
        return [
            span._asdict() | {"analysis_explanation": _explanation(span, recognizers) if explains else None}
            for span in without_overlaps(spans)
        ]

    return search.batches, finish


def _wanted(entities: list[str] | None, recognizers: list[Recognizer], policy: Policy) -> dict[str, str]:
    if not entities:
        return default_types(policy)
    names, unknown = types_named(entities, policy)
    callers_own = {each.supported_entity for each in recognizers}
    for name in unknown:
        if name not in callers_own:
            # Presidio would pass over it, and the caller would take the text for free of that type.
            cause = refusals.unknown_entity_type(name, supported_names(policy)).blocked.message
            raise HttpError(400, UNKNOWN_TYPE, f"{cause} /supportedentities lists the types.")
    return names


def _without_label(spans: list[Span], length: int) -> list[Span]:
    return [
        span._replace(start=max(span.start - length, 0), end=span.end - length)
        for span in spans
        if span.end > length
    ]


def _explanation(span: Span, recognizers: list[Recognizer]) -> dict[str, Any]:
    own = (each.name for each in recognizers if each.supported_entity == span.entity_type)
    name = next(own, None) or RECOGNIZER
    return {
        "recognizer": name,
        "textual_explanation": f"Identified as {span.entity_type} by {name}",
        "original_score": span.score,
        "score": span.score,
        "score_context_improvement": 0,
        "supportive_context_word": "",
        **dict.fromkeys(("pattern_name", "pattern", "validation_result", "regex_flags")),
    }
