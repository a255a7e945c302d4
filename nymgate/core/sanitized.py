"""What the engine gives back for one piece of content."""

from dataclasses import dataclass
from typing import Any

from nymgate.contract.envelopes import Attachments, Finding

from .document.media import Attachment
from .placeholders.mapping import Mapping
from .refusals import Refusal
from .rewrite.rewriter import Change


@dataclass(frozen=True)
class Sanitized:
    content: Any
    changes: list[Change]
    findings: list[Finding]
    # With a refusal, `content` must go nowhere.
    refusal: Refusal | None
    mapping: Mapping
    # What to tell the model, by whether its answer will be restored.
    notes: dict[bool, str | None]
    provider_keeps_history: bool
    attachments: Attachments
    files: list[Attachment]

    @property
    def file(self) -> Attachment | None:
        """The content itself, if it was a file."""
        return next((each for each in self.files if each.is_alone), None)

    @property
    def picture(self) -> bytes | None:
        return self.file.picture if self.file else None
