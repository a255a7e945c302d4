"""Masks a source as `/sanitize` does, and keeps nothing: no mapping is stored and no scan is cached."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from nymgate.contract.envelopes import Tenant
from nymgate.core.detect.detector import Detector
from nymgate.core.detect.span import Span
from nymgate.core.keys import Keys
from nymgate.core.policy.resolve import EffectivePolicy
from nymgate.core.restore.content import restore_content
from nymgate.core.restore.restorer import Restorer
from nymgate.core.sanitize import Masked, mask
from nymgate.core.scanning import Pieces, Scanned, Scanner, TooMuchForOne
from nymgate.sanitizer.storage.span_cache import SpanCache

from .marks import Found, Mark, described, marks_in
from .passages import Segment, as_changed, as_written
from .source import Source


@dataclass(frozen=True)
class Preview:
    source: Source
    policy: EffectivePolicy
    masked: Masked
    marks: list[Mark]

    def findings(self) -> list[Found]:
        return described(self.source.text, self.marks)

    def written(self) -> list[Segment]:
        return as_written(self.source, self.marks)

    def sent(self) -> list[Segment]:
        """Of a request that is blocked, nothing."""
        return [] if self.masked.refusal else as_changed(self.source, self.marks, self.masked.content)

    def returned(self) -> list[Segment]:
        """What the caller would get if the provider repeated what it was sent."""
        if self.masked.refusal:
            return []
        # The echo is the request itself, not an answer in the format that the request asks for.
        restorer = Restorer(self.masked.mapping, self.policy.label_shapes)
        restorer.json_answer = False
        return as_changed(self.source, self.marks, restore_content(self.masked.content, restorer))


class Previewer:
    def __init__(self, detector: Detector, keys: Keys) -> None:
        self.scanner = Scanner(detector, _NoCache(keys))
        self._keys = keys

    def preview(
        self,
        source: Source,
        policy: EffectivePolicy,
        tenant: Tenant,
        scanned: Scanned | None = None,
        share: Callable[[list[Pieces]], Scanned] | None = None,
    ) -> Preview:
        """Raises Refusal. Much text goes to `share`; without it or `scanned`, raises TooMuchForOne."""

        def scan(texts: list[str]) -> dict[str, list[Span]]:
            try:
                return self.scanner.spans(texts, policy, tenant, scanned)
            except TooMuchForOne as work:
                if share is None:
                    raise
                return self.scanner.spans(texts, policy, tenant, share(work.batches))

        masked = mask(source.content(), policy, scan, key=self._keys.placeholders, tenant=tenant)
        return Preview(source, policy, masked, marks_in(source, masked))


class _NoCache(SpanCache):
    """It reads nothing either, so that a preview's speed tells nobody what a tenant has sent."""

    def __init__(self, keys: Keys) -> None:
        no_store: Any = None
        super().__init__(no_store, keys)

    def get(self, ids: Sequence[str]) -> dict[str, bytes]:
        return {}

    def put(self, packed: dict[str, bytes]) -> None:
        pass
