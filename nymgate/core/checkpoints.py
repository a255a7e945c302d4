"""Lets a conversation's next turn go on from where its last one ended.

An agent sends its whole history with every turn. The span cache spares it the detectors, but each finding would still
be spread, linked and given its placeholder again. So the `Progress` at the end of a long history is kept, and a request
that begins with the same leaves starts from it. The bytes that come out are the same either way.

A conversation has one checkpoint, which each turn overwrites. It holds values, so it is encrypted under a key that
comes from the history: only someone who has those values already can read it.
"""

import hashlib
from itertools import takewhile

import msgspec

from nymgate.common.sealing import Seal
from nymgate.contract.envelopes import Tenant

from .cache import Cache
from .detect.span import Span
from .document.history import HistoryDigests
from .document.leaf import Leaf
from .document.walk import Document
from .rewrite.hits import Located
from .rewrite.progress import Progress
from .rewrite.rewriter import LinkNames, Rewriter

# A shorter history is quicker to rewrite than to store.
SHORTEST_HISTORY = 12_000
_LARGEST_BYTES = 4 * 1024 * 1024
_LENGTH_BYTES = 4

_PROGRESS = msgspec.msgpack.Decoder(Progress)


def is_worth_keeping(document: Document) -> bool:
    history = document.leaves[: document.turns.end] if document.turns.by_model else ()
    return sum(len(leaf.text) for leaf in history) >= SHORTEST_HISTORY


class Checkpoint:
    def __init__(
        self, cache: Cache, document: Document, history: HistoryDigests, tenant: Tenant, version: bytes
    ) -> None:
        """`version` stands for the code, the detectors and the policy."""
        self._cache, self._document, self._history = cache, document, history
        (self._id,) = cache.ids([history.opening.hex()], tenant, b"checkpoint/" + version)

    def load(self) -> Progress | None:
        stored = self._cache.get([self._id]).get(self._id, b"")
        done = int.from_bytes(stored[:_LENGTH_BYTES])
        if not done or done not in self._history.digests or not self._begins_a_turn(done):
            return None
        plain = self._seal(done).open(stored[_LENGTH_BYTES:])
        return _PROGRESS.decode(plain) if plain else None

    def rewrite(self, located: Located, rewriter: Rewriter, link: LinkNames, progress: Progress) -> None:
        """Rewrites what `progress` has done and what is `located`, and saves the checkpoint at the history's end."""
        end = self._document.turns.end
        # The fields beside the history come last in every turn, so they are no part of the checkpoint.
        beside = set(self._document.leaves[end:])
        rewriter.replay()
        rewriter.rewrite([each for each in located if each[0] not in beside], link)
        if progress.leaves < end and not rewriter.refusal():
            rewriter.record_changes(progress.leaves)
            progress.leaves, progress.entries = end, list(rewriter.minter.entries.values())
            self._save(progress)
        rewriter.rewrite([each for each in located if each[0] in beside], link)

    def _save(self, progress: Progress) -> None:
        if len(plain := msgspec.msgpack.encode(progress)) <= _LARGEST_BYTES:
            sealed = self._seal(progress.leaves).close(plain)
            self._cache.put({self._id: progress.leaves.to_bytes(_LENGTH_BYTES) + sealed})

    def _begins_a_turn(self, index: int) -> bool:
        """False too if a later leaf counts as standing before the index, as text in front of a signed block does."""
        document = self._document
        if index != document.turns.end and index not in document.turns.answers:
            return False
        return all(document.position(later) >= index for later in range(index, len(document.leaves)))

    def _seal(self, done: int) -> Seal:
        """The key also covers all else about these leaves that the stages look at."""
        document, turns = self._document, self._document.turns
        leaves = document.leaves[:done]
        # Two names are read as one person's by whether they are fields of one record.
        first_in_holder: dict[int, int] = {}
        layout = (
            [
                (
                    leaf.kind,
                    None if leaf.scanned is leaf.text else leaf.scanned,
                    document.position(index),
                    first_in_holder.setdefault(id(leaf.holder), index),
                )
                for index, leaf in enumerate(leaves)
            ],
            _suspects(document, leaves),
            turns.start,
            [list(takewhile(done.__gt__, starts)) for starts in (turns.answers, turns.signed)],
            [(each.start, each.stop) for each in turns.by_model if each.start < done],
            sorted(document.property_names),
            sorted(document.own_names),
        )
        material = b"nymgate/1/checkpoint" + self._history.digests[done] + msgspec.msgpack.encode(layout)
        return Seal(hashlib.sha256(material).digest())


def _suspects(document: Document, leaves: list[Leaf]) -> dict[int, list[Span]]:
    """What OCR may have misread in each leaf, by its index. Two pictures can have the same text and differ in this."""
    by_text: dict[str, set[Span]] = {}
    for each in document.attachments:
        if each.reading.suspects:
            by_text.setdefault(each.leaf.scanned, set()).update(each.reading.suspects)
    found = (by_text.get(leaf.scanned, ()) for leaf in leaves) if by_text else ()
    return {index: sorted(spans) for index, spans in enumerate(found) if spans}
