"""Conversations that the provider holds.

Most clients send the whole history with each turn. Some send only the new turn and a name for the rest: the
id of a response or of a conversation, or a sealed summary. The provider's copy of the earlier turns holds
placeholders, and the sanitizer needs their mapping for two things: to restore them in the new answer, and to
hide the same values if the new turn repeats them.

So the gateway stores a link under each name that an answer gives out. A link holds the provider that has the
conversation and the sanitizer's token for its mapping. The next turn's request names its parent, and the
gateway hands that link's token to the sanitizer as `parent_token`.

A link is stored and encrypted under a key derived from the name and the caller's credential. So neither the
store's contents nor another caller's request can produce a token.
"""

import hashlib
import hmac
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from nymgate.common.sealing import Seal
from nymgate.contract.envelopes import Finding
from nymgate.gateway.callers import Caller
from nymgate.gateway.dialects.base import Call, References
from nymgate.gateway.dialects.stored import SUMMARY_CLUE
from nymgate.gateway.documents import Document, give_way
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.exchange import Answer, Exchange, SanitizedRequest
from nymgate.gateway.streams.sse import data_of, split_events

from .stores import Store, StoreError

TTL_SECONDS = 30 * 24 * 3600
_FORMAT = "v1"
_NUMBERED = re.compile(r"_\d{1,7}\W*\Z")


class Link(msgspec.Struct, array_like=True):
    provider: str
    token: str | None
    unambiguous: bool
    """Whether every placeholder that the provider holds means what `token` says, or is unknown to it."""


@dataclass(slots=True)
class History:
    """What a request refers to, and the link that was found for its parent."""

    references: References
    parent: Link | None = None

    @property
    def continues(self) -> bool:
        return bool(self.references.parent)

    @property
    def provider(self) -> str | None:
        return self.parent.provider if self.parent else None

    @property
    def token(self) -> str | None:
        return self.parent.token if self.parent else None

    def link_after(self, sanitized: SanitizedRequest, provider: str) -> Link:
        """The link has no token if this turn's placeholders might stand for other values in earlier turns."""
        parent = self.parent if self.continues else Link(provider, None, True)
        if sanitized.failed_open:
            return parent or Link(provider, None, False)
        carried = parent is not None and parent.unambiguous and (parent.token is None or sanitized.inherited)
        if not carried and not _derive_from_values(sanitized.findings):
            return Link(provider, None, False)
        token = sanitized.token or (self.token if sanitized.inherited else None)
        return Link(
            provider, token, sanitized.token is not None or sanitized.inherited or not sanitized.findings
        )


def _derive_from_values(findings: Sequence[Finding]) -> bool:
    """A sanitizer that reports modes has our extensions, and derives unnumbered placeholders from the value."""
    return bool(findings) and all(
        finding.mode and not any(map(_NUMBERED.search, finding.placeholders)) for finding in findings
    )


class Chains:
    def __init__(self, store: Store, namespace: str) -> None:
        self._store, self._prefix = store, f"{namespace}:chain:{_FORMAT}:"

    async def history(self, caller: Caller, call: Call, body: Document) -> History:
        if not (reader := call.endpoint.chain):
            return History(References())
        await give_way(len(body.source))
        references = reader.references(call, body)
        return History(references, await self._get(caller, references.parent) if references.parent else None)

    async def record(self, exchange: Exchange, history: History, link: Link, answer: Answer) -> None:
        """Links are written before the caller learns a name, so the next turn finds them on any replica."""
        caller, reader, references = exchange.caller, exchange.endpoint.chain, history.references
        if not reader:
            return
        if references.deleted:
            with suppress(StoreError):
                await self._store.put(self._secrets(caller, references.deleted)[0], b"", 1)
        if references.conversation:
            await self._put(caller, references.conversation, link)
        if not (references.stores_answer or references.may_compact):
            return
        wants_id = references.stores_answer

        async def record_names(data: bytes) -> None:
            nonlocal wants_id
            if wants_id and (name := reader.answer_id(data)):
                wants_id = False
                await self._put(caller, name, link)
            if references.may_compact and SUMMARY_CLUE in data:
                for name in reader.summary_names(data):
                    await self._put(caller, name, link)

        async def recorded(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
            async for run in chunks:
                if wants_id or (references.may_compact and SUMMARY_CLUE in run):
                    for event in split_events(run):
                        await record_names(data_of(event))
                yield run

        if answer.chunks:
            answer.chunks = recorded(answer.chunks)
        else:
            await give_way(len(answer.body))
            await record_names(answer.body)

    async def _get(self, caller: Caller, name: str) -> Link | None:
        key, seal = self._secrets(caller, name)
        try:
            sealed = await self._store.get(key)
        except StoreError:
            # Going on would send out values that earlier turns hid.
            message = "The gateway cannot read the earlier turns of this conversation. Try again."
            raise GatewayError("store_unavailable", message) from None
        plain = sealed and seal.open(sealed)
        return msgspec.msgpack.decode(plain, type=Link) if plain else None

    async def _put(self, caller: Caller, name: str, link: Link) -> None:
        key, seal = self._secrets(caller, name)
        with suppress(StoreError):
            await self._store.put(key, seal.close(msgspec.msgpack.encode(link)), TTL_SECONDS)

    def _secrets(self, caller: Caller, name: str) -> tuple[str, Seal]:
        derived = hmac.digest(caller.credential, name.encode(), hashlib.sha512)
        # The entry's key names the format.
        return self._prefix + derived[:24].hex(), Seal(derived[32:], format_mark=b"")
