"""Conversations that the provider holds.

Most clients send the whole history with each turn. Some send only the new turn and a name for the rest: the
id of a response or of a conversation, or a sealed summary. The provider's copy of the earlier turns holds
placeholders, and the sanitizer needs their mapping for two things: to restore them in the new answer, and to
hide the same values if the new turn repeats them.

So the gateway stores a link under each name that an answer gives out. A link holds the provider that has the
conversation and the sanitizer's token for its mapping. The next turn's request names its parent, and the
gateway hands that link's token to the sanitizer as `parent_token`.

A link is stored and encrypted under a key derived from the name and a secret of the caller's: its virtual key, or
without one its provider key. So neither the store's contents nor another caller's request can produce a token.
A summary's name is itself a secret, so its link is not tied to a provider key, which may be renewed every hour.

A turn whose parent's mapping is lost would send out the values that earlier turns hid. Three rules stop that:

- A link with a token is on disk before the caller learns its name. If it cannot be stored, the call fails.
  A conversation has its name already, so its link is stored before the provider gets the turn.
- Digests of the names are also listed in a file of their own, whoever the caller is. A parent that is listed but
  has no link was lost, or belongs to another key, and the turn is refused. A parent on neither began elsewhere.
- If the sanitizer no longer has a token's mapping, it says so, and the turn is refused.
"""

import asyncio
import hashlib
import hmac
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from nymgate.common.sealing import Seal
from nymgate.contract.envelopes import Finding
from nymgate.gateway.callers import Caller
from nymgate.gateway.dialects.base import Call, References
from nymgate.gateway.dialects.stored import ITEM_CLUE, SUMMARY_CLUE
from nymgate.gateway.documents import Document, give_way
from nymgate.gateway.errors import GatewayError, chain_lost
from nymgate.gateway.exchange import Answer, Exchange, SanitizedRequest
from nymgate.gateway.odd_json import made_strict
from nymgate.gateway.streams.sse import data_of, split_events

from .owners import owned, without_owner
from .stores import DurableStore, StoreError

MAX_LINKS, MAX_LISTED = 1_000_000, 5_000_000
# Providers keep a response for 30 days. Conversations and summaries have no end.
_ANSWER_SECONDS = 30 * 24 * 3600
_LONG_SECONDS = 400 * 24 * 3600
_FORMAT = "v1"
_NUMBERED = re.compile(r"_\d{1,7}\W*\Z")


class Link(msgspec.Struct, array_like=True):
    provider: str
    """Empty until a provider has accepted a turn of the conversation."""
    token: str | None
    unambiguous: bool
    """Whether every placeholder that the provider holds means what `token` says, or is unknown to it."""
    has_raw_values: bool = False
    """Whether a turn so far was only observed, or not sanitized. Any later answer may repeat its values."""


@dataclass(slots=True)
class History:
    """What a request refers to, and what was found under those names."""

    references: References
    parent: Link | None = None
    tokens: list[str] = field(default_factory=list)
    """The parent's, and those of the turns that made the items which the request refers to."""
    has_raw_values: bool = False
    turn_is_recorded: bool = False

    @property
    def continues(self) -> bool:
        return bool(self.references.parent)

    @property
    def provider(self) -> str | None:
        return self.parent.provider if self.parent else None

    def link_after(self, sanitized: SanitizedRequest, provider: str) -> Link:
        link = self._with_token(sanitized, provider)
        return replace(link, has_raw_values=self.has_raw_values or sanitized.is_raw)

    def _with_token(self, sanitized: SanitizedRequest, provider: str) -> Link:
        """The link has no token if this turn's placeholders might stand for other values in earlier turns."""
        parent = self.parent if self.continues else Link(provider, None, True)
        if sanitized.failed_open:
            return parent or Link(provider, None, False)
        carried = sanitized.inherited if self.tokens else parent is not None and parent.unambiguous
        if not carried and not _derive_from_values(sanitized.findings):
            return Link(provider, None, False)
        token = sanitized.token or (self.tokens[0] if self.tokens and sanitized.inherited else None)
        return Link(provider, token, token is not None or not sanitized.findings)


def _derive_from_values(findings: Sequence[Finding]) -> bool:
    """A sanitizer that reports modes has our extensions, and derives unnumbered placeholders from the value."""
    return bool(findings) and all(
        finding.mode and not any(map(_NUMBERED.search, finding.placeholders)) for finding in findings
    )


class Chains:
    def __init__(self, links: DurableStore, listed: DurableStore, namespace: str, *, is_shared: bool) -> None:
        """`is_shared` says that other replicas use `links`. They cannot see our list, so it is copied there."""
        self._links, self._listed, self._prefix = links, listed, chain_prefix(namespace)
        self._namespace, self._is_shared = namespace, is_shared
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def history(self, caller: Caller, call: Call, body: Document) -> AsyncIterator[History]:
        """One turn of a conversation is in this block at a time, or the later link would lack the other's values."""
        references = References()
        if call.endpoint.chain:
            await give_way(len(body.source))
            references = call.endpoint.chain.references(call, body)
        if not references.parent:
            yield History(references)
            return
        async with self._lock(caller, references.conversation):
            yield await self._look_up(caller, references, sends_text=call.endpoint.body is not None)

    async def record_turn(
        self, caller: Caller, history: History, link: Link, sanitized: SanitizedRequest
    ) -> None:
        """Before the provider is called, since it may keep a conversation's turn even if the call fails."""
        if (name := history.references.conversation) and _can_be_repeated(sanitized):
            await self._put(caller, [name], replace(link, provider=history.provider or ""), _LONG_SECONDS)
            history.turn_is_recorded = True

    async def record_answer(self, exchange: Exchange, history: History, link: Link, answer: Answer) -> None:
        caller, reader, references = exchange.caller, exchange.endpoint.chain, history.references
        if not reader:
            return
        if references.deleted:
            with suppress(StoreError):
                for secret in _secrets_of(caller):
                    await self._links.put(self._place(secret, references.deleted)[0], b"", 1)
        if (name := references.conversation) and not (history.turn_is_recorded and history.provider):
            async with self._lock(caller, name):
                newest = (
                    (await self._get(caller, [name])).get(name, link) if history.turn_is_recorded else link
                )
                await self._put(caller, [name], replace(newest, provider=link.provider), _LONG_SECONDS)
        if not (references.stores_answer or references.may_compact):
            return
        wants_id, known = references.stores_answer, set[str]()
        item_ids = reader.item_ids if references.stores_answer and link.token else None
        lifetime = _LONG_SECONDS if references.starts_conversation else _ANSWER_SECONDS

        async def record_names(data: bytes) -> None:
            nonlocal wants_id
            data = made_strict(data) or b"{}"
            names = [name for name in item_ids(data) if name not in known] if item_ids else []
            if wants_id and (name := reader.answer_id(data)):
                wants_id = False
                names.append(name)
            known.update(names)
            await self._put(caller, names, link, lifetime)
            if references.may_compact and SUMMARY_CLUE in data:
                await self._put(caller, reader.summary_names(data), link, _LONG_SECONDS, is_summary=True)

        async def recorded(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
            async for run in chunks:
                if (
                    wants_id
                    or (item_ids and ITEM_CLUE in run)
                    or (references.may_compact and SUMMARY_CLUE in run)
                ):
                    for event in split_events(run):
                        await record_names(data_of(event))
                yield run

        if answer.chunks:
            answer.chunks = recorded(answer.chunks)
        else:
            await give_way(len(answer.body))
            await record_names(answer.body)

    async def is_ready(self) -> bool:
        try:
            await self._links.check(f"{self._prefix}probe")
        except StoreError:
            return False
        return True

    async def _look_up(self, caller: Caller, references: References, *, sends_text: bool) -> History:
        names = list(dict.fromkeys(filter(None, [references.parent, *references.items])))
        links = await self._get(caller, names)
        if sends_text and (missing := [name for name in names if name not in links]):
            await self._refuse_if_listed(caller, missing)
        tokens = dict.fromkeys(link.token for link in links.values() if link.token)
        has_raw_values = any(link.has_raw_values for link in links.values())
        return History(references, links.get(names[0]), list(tokens), has_raw_values)

    async def _refuse_if_listed(self, caller: Caller, names: list[str]) -> None:
        by_key = {self._list_key(name): name for name in names}
        for store in (self._listed, self._links) if self._is_shared else (self._listed,):
            # The list is a second line of defence, and chains that began elsewhere must not depend on it.
            with suppress(StoreError):
                listed = await store.get_many(list(by_key))
                if any(proof != _proof_of_key(caller, by_key[key]) for key, proof in listed.items()):
                    raise chain_lost()

    async def _get(self, caller: Caller, names: list[str]) -> dict[str, Link]:
        # Where a name has two links, the later one here wins.
        places = [
            (name, *self._place(secret, name)) for secret in reversed(_secrets_of(caller)) for name in names
        ]
        try:
            sealed = await self._links.get_many([key for _, key, _ in places])
        except StoreError:
            message = "The gateway cannot read the earlier turns of this conversation. Try again."
            raise GatewayError("store_unavailable", message) from None
        return {
            name: msgspec.msgpack.decode(plain, type=Link)
            for name, key, seal in places
            if (plain := seal.open(without_owner(sealed.get(key, b""))))
        }

    async def _put(
        self, caller: Caller, names: list[str], link: Link, seconds: int, *, is_summary: bool = False
    ) -> None:
        """Without a token, a link only says which provider to call, which is not worth a failure or a wait."""
        secret = caller.key_digest if is_summary else _secrets_of(caller)[0]
        try:
            for name in names:
                key, seal = self._place(secret, name)
                await self._links.put(
                    key, owned(seal.close(msgspec.msgpack.encode(link)), caller.tenant), seconds
                )
            if names and link.token:
                await self._links.flush()
            for name in names if link.token or caller.key else ():
                key, proof = self._list_key(name), b"" if link.token else _proof_of_key(caller, name)
                await self._listed.put(key, proof, _LONG_SECONDS)
                if self._is_shared:
                    await self._links.put(key, proof, seconds)
        except StoreError:
            if link.token:
                message = (
                    "The gateway cannot store this turn, which later ones need to hide its values. Try again."
                )
                raise GatewayError("store_unavailable", message) from None

    def _lock(self, caller: Caller, conversation: str | None) -> asyncio.Lock:
        lock = asyncio.Lock()
        if not conversation:
            return lock
        return self._locks.setdefault(self._place(_secrets_of(caller)[0], conversation)[0], lock)

    def _place(self, secret: bytes, name: str) -> tuple[str, Seal]:
        derived = hmac.digest(secret, name.encode(), hashlib.sha512)
        # The entry's key names the format.
        return self._prefix + derived[:24].hex(), Seal(derived[32:], format_mark=b"")

    def _list_key(self, name: str) -> str:
        return f"{self._namespace}:listed:{_FORMAT}:{hashlib.sha256(name.encode()).hexdigest()[:24]}"


def chain_prefix(namespace: str) -> str:
    return f"{namespace}:chain:{_FORMAT}:"


def _can_be_repeated(sanitized: SanitizedRequest) -> bool:
    """A sanitizer that numbers each turn afresh would take a turn that failed for one that used its numbers."""
    return sanitized.inherited or not sanitized.findings or _derive_from_values(sanitized.findings)


def _secrets_of(caller: Caller) -> list[bytes]:
    """What a caller's links may be stored under. New ones get the first, and release 0.1.0 used the credential."""
    first = caller.key_digest if caller.key else caller.credential
    return list(dict.fromkeys([first, caller.key_digest, caller.credential]))


def _proof_of_key(caller: Caller, name: str) -> bytes:
    """Listed with a chain that hid nothing. The virtual key that began it may go on even if the link is lost."""
    return hmac.digest(caller.key_digest, name.encode(), hashlib.sha256)[:8]
