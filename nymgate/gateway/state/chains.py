"""Conversations that the provider holds: which token goes with a response's or a conversation's id."""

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
from nymgate.gateway.documents import Document, give_way, value_of
from nymgate.gateway.endpoints import Endpoint
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.exchange import Answer, Screened
from nymgate.gateway.streams.sse import data_of, split_events

from . import compactions
from .stores import Store, StoreError

TTL_SECONDS = 30 * 24 * 3600
_FORMAT = "v1"
_NUMBERED = re.compile(r"_\d{1,7}\W*\Z")


class Link(msgspec.Struct, array_like=True):
    provider: str
    token: str | None
    sound: bool
    """Whether every placeholder that the provider holds means what `token` says, or is unknown to it."""


class _Reference(msgspec.Struct):
    """The part of a request, an answer or a first event that names something."""

    id: str | None = None
    type: str | None = None
    previous_message_id: str | None = None


class _Named(_Reference):
    response: _Reference | None = None
    message: _Reference | str | None = None


_NAMED = msgspec.json.Decoder(_Named)


@dataclass(slots=True)
class History:
    """How a request stands to what the provider holds."""

    continues: bool = False
    parent: Link | None = None
    conversation: str | None = None
    stores_answer: bool = False
    may_compact: bool = False
    deleted: str | None = None

    @property
    def provider(self) -> str | None:
        return self.parent.provider if self.parent else None

    @property
    def token(self) -> str | None:
        return self.parent.token if self.parent else None

    def link_after(self, screened: Screened, provider: str) -> Link:
        """Where this turn's labels might mean someone else in earlier turns, the link has no token."""
        parent = self.parent if self.continues else Link(provider, None, True)
        if screened.raw:
            return parent or Link(provider, None, False)
        carried = parent is not None and parent.sound and (parent.token is None or screened.inherited)
        if not carried and not _are_keyed(screened.findings):
            return Link(provider, None, False)
        token = screened.token or (self.token if screened.inherited else None)
        return Link(
            provider, token, screened.token is not None or screened.inherited or not screened.findings
        )


def _are_keyed(findings: Sequence[Finding]) -> bool:
    """A sanitizer that reports modes has our extensions, and derives unnumbered labels from the value."""
    return bool(findings) and all(
        finding.mode and not any(map(_NUMBERED.search, finding.placeholders)) for finding in findings
    )


class Chains:
    """An entry is found and opened only with both the id and the caller's credential."""

    def __init__(self, store: Store, namespace: str) -> None:
        self._store, self._prefix = store, f"{namespace}:chain:{_FORMAT}:"

    async def history(
        self, caller: Caller, endpoint: Endpoint, stored_id: str | None, body: Document
    ) -> History:
        history, parent_id, fields = History(), stored_id, body.fields
        if endpoint.anthropic or endpoint.stores_answer or endpoint.name == "input_tokens":
            await give_way(len(body.source))
            history.may_compact = endpoint.name == "compact" or compactions.CLUE in body.source
        if endpoint.anthropic:
            if thread := value_of(fields, "thread", _Reference):
                history.stores_answer, parent_id = endpoint.answer == "text", thread.previous_message_id
            if history.may_compact:
                parent_id = parent_id or compactions.opening_messages(fields)
        elif stored_id:
            history.conversation = stored_id if endpoint.stores_answer else None
            history.deleted = stored_id if endpoint.deletes else None
        elif endpoint.stores_answer or endpoint.name == "input_tokens":
            named = value_of(fields, "conversation", _Reference)
            conversation = named.id if named else value_of(fields, "conversation", str)
            parent_id = value_of(fields, "previous_response_id", str) or conversation
            if not parent_id and (history.may_compact or b'"item_reference"' in body.source):
                parent_id = compactions.among_items(fields)
            if endpoint.stores_answer:
                history.conversation = conversation
                history.stores_answer = (
                    endpoint.name == "compact" or value_of(fields, "store", bool) is not False
                )
        if parent_id:
            history.continues, history.parent = True, await self._get(caller, parent_id)
        return history

    async def record(self, caller: Caller, history: History, link: Link, answer: Answer) -> None:
        """Entries are written before the caller learns an id, so the next turn finds them on any replica."""
        if history.deleted:
            with suppress(StoreError):
                await self._store.put(self._secrets(caller, history.deleted)[0], b"", 1)
        if history.conversation:
            await self._put(caller, history.conversation, link)
        if history.stores_answer and answer.chunks:
            answer.chunks = self._record_stream(caller, link, answer.chunks)
        elif history.stores_answer:
            await give_way(len(answer.body))
            if name := _id_in(answer.body):
                await self._put(caller, name, link)
        if history.may_compact and answer.chunks:
            answer.chunks = self._record_compactions(caller, link, answer.chunks)
        elif history.may_compact:
            for name in compactions.in_answer(answer.body):
                await self._put(caller, name, link)

    async def _record_compactions(
        self, caller: Caller, link: Link, chunks: AsyncIterator[bytes]
    ) -> AsyncIterator[bytes]:
        async for run in chunks:
            for event in split_events(run) if compactions.CLUE in run else ():
                for name in compactions.in_answer(data_of(event)):
                    await self._put(caller, name, link)
            yield run

    async def _record_stream(
        self, caller: Caller, link: Link, chunks: AsyncIterator[bytes]
    ) -> AsyncIterator[bytes]:
        name = None
        async for run in chunks:
            if name is None:
                ids = (_id_in(data_of(event)) for event in split_events(run))
                if name := next(filter(None, ids), None):
                    await self._put(caller, name, link)
            yield run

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


def _id_in(data: bytes) -> str | None:
    try:
        first = _NAMED.decode(data)
    except (ValueError, RecursionError):
        return None
    named = first.response or first.message or first
    return named.id if isinstance(named, _Reference) else None
