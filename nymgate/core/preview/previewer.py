"""A source beside what sanitizing made of it."""

from nymgate.core.policy.resolve import EffectivePolicy
from nymgate.core.restore.content import restore_content
from nymgate.core.restore.restorer import Restorer
from nymgate.core.sanitized import Sanitized

from .highlights import Found, described, highlights_in
from .passages import Segment, as_changed, as_written
from .source import Source


class Preview:
    def __init__(self, source: Source, policy: EffectivePolicy, sanitized: Sanitized) -> None:
        if sanitized.file:
            source = Source(sanitized.file.reading.text, as_text=True)
        self.source, self.policy, self.sanitized = source, policy, sanitized
        self._highlights = highlights_in(source, sanitized)

    def findings(self) -> list[Found]:
        return described(self.source.text, self._highlights)

    def written(self) -> list[Segment]:
        return as_written(self.source, self._highlights)

    def sent(self) -> list[Segment]:
        """Of a request that is blocked, nothing."""
        if self.sanitized.refusal:
            return []
        return as_changed(self.source, self._highlights, self.sanitized.content)

    def returned(self) -> list[Segment]:
        """What the caller would get if the provider repeated what it was sent."""
        if self.sanitized.refusal:
            return []
        # The echo is the request itself, not an answer in the format that the request asks for.
        restorer = Restorer(self.sanitized.mapping, self.policy.placeholder_shapes)
        restorer.json_answer = False
        return as_changed(self.source, self._highlights, restore_content(self.sanitized.content, restorer))
