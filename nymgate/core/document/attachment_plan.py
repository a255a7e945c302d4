"""Decides what the provider gets for each attachment: its text, a painted picture, a notice, or no request at all.

Readings are put into their leaves before the scan. After the rewrite, each block is rebuilt around what is left.
"""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Literal

from nymgate.contract.envelopes import Attachments
from nymgate.core import refusals
from nymgate.core.attachments import patches
from nymgate.core.attachments.model import Reading
from nymgate.core.attachments.reader import Reader
from nymgate.core.attachments.readers import PICTURE
from nymgate.core.attachments.tasks import Paint, ReadFile, Sign, Task
from nymgate.core.detect.span import Span

from .leaf import Leaf
from .media import Attachment, Giver, close_gaps

OnUnreadable = Literal["auto", "strip", "block", "allow"]

_TAKES_NO_TEXT = "it stands where the API takes no text"
_NOT_PAINTED = "it could not be painted over"


class _Fate(Enum):
    TEXT = auto()
    PAINTED = auto()
    WITHHELD = auto()
    UNREAD = auto()


class AttachmentPlan:
    """Raises Refusal, and Pending if the reader runs no tasks itself."""

    def __init__(
        self, attachments: list[Attachment], reader: Reader, on_unreadable: OnUnreadable, *, redacts: bool
    ) -> None:
        self.attachments, self._reader, self._on_unreadable = attachments, reader, on_unreadable
        self._redacts = redacts
        # First, so that nothing is read for a request that is refused anyway.
        causes = {each: each.source for each in attachments if isinstance(each.source, str)}
        self._fates = {each: self._unreadable(each, cause) for each, cause in causes.items()}
        sources = {each: each.source for each in attachments if isinstance(each.source, ReadFile)}
        for attachment, reading in zip(sources, reader.readings(list(sources.values())), strict=True):
            attachment.reading = reading
            self._fates[attachment] = fate = self._fate(attachment)
            if fate in (_Fate.TEXT, _Fate.PAINTED):
                attachment.leaf.holder[0] = attachment.leaf.text = attachment.leaf.scanned = reading.text

    def add_suspects(self, spans: dict[str, list[Span]]) -> None:
        """`spans` is by scanned text."""
        for attachment in self.attachments:
            if attachment.reading.suspects and attachment.leaf.scanned in spans:
                spans[attachment.leaf.scanned] = [
                    *spans[attachment.leaf.scanned],
                    *attachment.reading.suspects,
                ]

    def write(self, replaced: Iterable[tuple[Leaf, patches.Replacement]]) -> Attachments:
        by_leaf: dict[Leaf, list[patches.Replacement]] = {each.leaf: [] for each in self.attachments}
        for leaf, replacement in replaced:
            if leaf in by_leaf:
                by_leaf[leaf].append(replacement)
        drawn = {each: task for each in self.attachments if (task := self._drawing(each, by_leaf[each.leaf]))}
        pictures = dict(zip(drawn, self._reader.results(list(drawn.values())), strict=True))

        counts = Attachments()
        for attachment in self.attachments:
            if pictures.get(attachment) == b"":
                self._fates[attachment] = self._unreadable(attachment, _NOT_PAINTED)
            fate = self._fates[attachment]
            if attachment.is_alone:
                attachment.picture = pictures.get(attachment)
                attachment.put_text(attachment.leaf.holder[0])
            elif pictures.get(attachment):
                attachment.put_picture(pictures[attachment])
            elif fate is _Fate.TEXT:
                attachment.put_text(f"{_heading(attachment)}\n{attachment.leaf.holder[0]}")
            elif fate is _Fate.WITHHELD:
                attachment.put_text(_notice(attachment), is_notice=True)
            counts.converted += fate is _Fate.TEXT
            counts.redacted += fate is _Fate.PAINTED
            counts.withheld += (
                1 if fate is _Fate.WITHHELD else len(attachment.reading.gaps) * (fate is _Fate.TEXT)
            )
        close_gaps(self.attachments)
        return counts

    def _fate(self, attachment: Attachment) -> _Fate:
        reading, place = attachment.reading, attachment.place
        if self._redacts and reading.size:
            return _Fate.PAINTED
        if reading.problem:
            return self._unreadable(attachment, reading.problem)
        if place.text is None and not (place.takes_only_pictures and reading.size):
            return self._unreadable(attachment, _TAKES_NO_TEXT)
        for gap in reading.gaps:
            if gap.matters or self._on_unreadable == "block":
                self._refuse_if_due(attachment, gap.cause, "A part of an attachment")
        return _Fate.TEXT

    def _unreadable(self, attachment: Attachment, cause: str) -> _Fate:
        if attachment.is_alone:
            raise refusals.unreadable_file(cause)
        self._refuse_if_due(attachment, cause, "An attachment")
        attachment.reading = Reading(problem=cause)
        return _Fate.UNREAD if self._on_unreadable == "allow" else _Fate.WITHHELD

    def _refuse_if_due(self, attachment: Attachment, cause: str, what: str) -> None:
        if self._on_unreadable == "block" or (
            self._on_unreadable == "auto" and attachment.giver is Giver.USER
        ):
            raise refusals.unscreened_media(what, cause, self._on_unreadable)

    def _drawing(self, attachment: Attachment, replacements: list[patches.Replacement]) -> Task | None:
        fate, reading = self._fates[attachment], attachment.reading
        if fate is _Fate.PAINTED and isinstance(attachment.source, ReadFile):
            return Paint(attachment.source, patches.over_findings(reading, replacements))
        if not attachment.place.takes_only_pictures or fate is _Fate.UNREAD:
            return None
        return (
            Paint(reading.size, patches.whole_lines(reading, replacements))
            if reading.size
            else Sign(_notice(attachment))
        )


def _heading(attachment: Attachment) -> str:
    named = f' "{attachment.name}"' if attachment.name else ""
    if attachment.reading.kind == PICTURE.kind:
        return f"[Text read from the picture{named} by OCR. The picture itself is not shown.]"
    return f"[The text of the attached file{named}, which is {attachment.reading.kind}]"


def _notice(attachment: Attachment) -> str:
    return (
        f"[An attachment was withheld because it cannot be checked for personal data: {attachment.reading.problem}. "
        "The gateway's operator can change this with policy.unscreened_media.]"
    )
