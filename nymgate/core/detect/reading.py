"""Turns a text as it was sent into what the detectors read, and their findings back into spans of that text.

Escapes are decoded (`view.py`) and layout is taken out (`layout.py`). What is left may still hold *insets*:
texts within the text, such as base64 or a quoted-printable passage, which are scanned as texts of their own.
It may also hold *blobs*, such as a picture in base64, in which any finding would be chance.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from .base64_runs import Run, find_runs, hidden_whole, is_integrity_hash
from .file_names import find_file_names, may_name_a_file
from .layout import Layout, LeadIn, may_have_layout
from .mail import Passage, find_encoded_headers, find_quoted_printable, may_be_mail
from .span import Span
from .view import Range, View, normalise, replace_ranges, united

# Of a longer blob, patterns need only the beginning, to tell whether a label makes the whole a secret.
_JUDGED_PART_OF_BLOB = 1000
_flatten = partial(re.compile(r"\S+").sub, lambda word: "A" * len(word[0]))


class Inset(NamedTuple):
    text: str
    place: Callable[[list[Span]], list[Span]]
    """Takes spans of `text` to spans of the text that holds it."""


class Reading:
    insets: Sequence[Inset] = ()
    blobs: Sequence[Run] = ()
    decoded_runs: Sequence[Run] = ()
    encoded: Sequence[Range] = ()
    """The blobs and the encoded insets, in order."""
    lead_ins: Sequence[LeadIn] = ()

    def __init__(self, sent: str) -> None:
        self.sent = sent
        self.view = view = normalise(sent)
        if may_have_layout(view.text):
            layout = Layout(view)
            self.view = view = layout.view
            self.lead_ins = layout.lead_ins
            self.insets = [Inset(sent[start:end], partial(_shifted, start)) for start, end in layout.paths]
        self.text = text = view.text
        if (runs := find_runs(text)) or ("=" in text and may_be_mail(text)):
            self._read_encodings(runs)

    def for_patterns(self) -> str:
        """`text`, with long blobs made quick to read."""
        if not self.blobs:
            return self.text
        long = [
            (a + _JUDGED_PART_OF_BLOB, b - 2) for a, b, _ in self.blobs if b - a > 2 * _JUDGED_PART_OF_BLOB
        ]
        return replace_ranges(self.text, long, _flatten)

    def for_ner(self) -> list[Inset]:
        """The stretches of `text` between the encoded ones, which a model would cut up at random, and file names."""
        if not self.encoded and not may_name_a_file(self.text):
            return [Inset(self.text, list)]
        edges = [0, *chain.from_iterable(self.encoded), len(self.text)]
        plain = [
            (start, self.text[start:end])
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            if start < end
        ]
        parts = [Inset(text, partial(_shifted, start)) for start, text in plain]
        for start, text in plain:
            parts += (
                Inset(name.text, partial(_people_in, start + place, name))
                for place, name in find_file_names(text)
            )
        return parts

    def outside_blobs(self, spans: list[Span], whole_types: frozenset[str]) -> list[Span]:
        """Drops the spans inside a blob. One of `whole_types` that covers a blob's start grows to cover all of it."""
        if not self.blobs:
            return spans
        kept = []
        for span in spans:
            index = bisect_right(self.blobs, span.end - 1, key=lambda blob: blob.start) - 1
            blob = self.blobs[index]
            if index < 0 or blob.end <= span.start:
                kept.append(span)
            elif is_integrity_hash(self.text, blob) and span.start >= blob.start:
                continue
            elif span.entity_type in whole_types and (span.start <= blob.start or self._begins_key(span)):
                kept.append(span._replace(end=max(span.end, blob.end)))
            elif span.start < blob.start or span.end > blob.end + 3:  # the blob is only a part of the value
                kept.append(span)
        return kept

    def _begins_key(self, span: Span) -> bool:
        """A vendor's long key may follow a path or a name, which then counts as part of the same run."""
        return self.text[span.start - 1] in "/_-" and not {"-", "_"}.isdisjoint(
            self.text[span.start : span.start + 12]
        )

    def _read_encodings(self, runs: list[Run]) -> None:
        text = self.text
        insets = list(self.insets)
        encoded = [(run.start, run.end) for run in runs]
        self.blobs = [run for run in runs if run.decoded is None]
        self.decoded_runs = [run for run in runs if run.decoded]
        insets += (Inset(run.decoded, partial(self._all_of, [run[:2]])) for run in runs if run.decoded)
        if "=?" in text:
            for header in find_encoded_headers(text):
                encoded.append((header.start, header.end))
                insets.append(Inset(header.decoded, partial(self._all_of, header.payloads)))
        for passage in find_quoted_printable(text):
            encoded.append((passage.start, passage.end))
            insets.append(Inset(passage.decoded.text, partial(self._in_passage, passage)))
        self.insets, self.encoded = insets, united(encoded)

    def _all_of(self, ranges: list[Range], spans: list[Span]) -> list[Span]:
        return self.view.spans_in_original(hidden_whole(ranges, spans))

    def _in_passage(self, passage: Passage, spans: list[Span]) -> list[Span]:
        placed = _shifted(passage.offset, passage.decoded.spans_in_original(spans))
        return self.view.spans_in_original([span for span in placed if span.end > passage.start])


def _people_in(offset: int, file_name: View, spans: list[Span]) -> list[Span]:
    return _shifted(
        offset, file_name.spans_in_original([span for span in spans if span.entity_type == "PERSON"])
    )


def _shifted(offset: int, spans: list[Span]) -> list[Span]:
    return [span._replace(start=span.start + offset, end=span.end + offset) for span in spans]
