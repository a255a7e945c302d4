"""Anthropic's Messages API."""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from types import MappingProxyType

from aiohttp import web
from msgspec import Raw, Struct

from nymgate.gateway.documents import Document, Fields, encode, value_of
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.json_values import Json, name_of, number, objects, part
from nymgate.gateway.streams.calls import CallGuard
from nymgate.gateway.streams.events import EventReader, PendingSignature, TextSink
from nymgate.gateway.streams.sse import event_of

from . import demo, stored
from .base import Call, ChainReader, Dialect, Endpoint, ProviderKind, References, error_fields
from .notes import NO_TEXT, add_as_first_turn, with_note


class MessagesEvents(EventReader):
    """Signed thinking must go back to the provider unchanged, but the signature comes only at a block's end.

    So from the first event that restoring would change, the block is held back. It goes out restored if no
    signature comes, and as it came if one does.
    """

    sealed_keys = ("thinking", "signature")

    def __init__(self, sink: TextSink, signs_thinking: bool) -> None:
        super().__init__(sink, signs_thinking)
        self._tools: dict[int, str] = {}
        self._signatures: dict[int, PendingSignature] = {}

    def read(self, event: Json) -> None:
        index = number(event, "index")
        match event.get("type"):
            case "content_block_delta":
                self._read_delta(index, event, part(event, "delta"))
            case "content_block_start":
                self._read_start(index, event, part(event, "content_block"))
            case "content_block_stop":
                self._decide(index, signed=False)
                self._signatures.pop(index, None)
                self._tools.pop(index, None)
                self.sink.close(f"{index}/")
            case "message_stop":
                for undecided in self._signatures:
                    self._decide(undecided, signed=False)
                self.sink.close()
            case "message_start":
                if part(event, "message").get("content"):
                    self.sink.whole(event)
            case "message_delta":
                delta = part(event, "delta")
                if delta.get("stop_sequence") or delta.get("stop_details"):
                    self.sink.whole(event)
            case "ping" | "error":
                pass
            case _:
                self.sink.whole(event)

    @staticmethod
    def content_of(event: Json) -> tuple[Json, str] | None:
        if message := part(event, "message"):
            return message, ""
        if event.get("type") in ("content_block_stop", "message_stop", "ping", "error"):
            return None
        return part(event, "content_block") or part(event, "delta") or event, "content"

    @staticmethod
    def is_last(data: bytes) -> bool:
        return b'"message_stop"' in data

    @staticmethod
    def text_event(text: str, like: Json) -> bytes:
        return _event(
            "content_block_delta", index=number(like, "index"), delta={"type": "text_delta", "text": text}
        )

    def _read_start(self, index: int, event: Json, block: Json) -> None:
        kind = block.get("type")
        if block.get("signature"):
            self._decide(index, signed=True)
        if kind == "text":
            self.sink.text(block, "text", f"{index}/text")
            for citation in objects(block.get("citations")):
                self.sink.whole(citation)
        elif kind == "thinking":
            self._read_thinking(index, block)
        elif kind == "compaction":
            self._read_compaction(index, event, block)
        elif "input" in block:
            self._tools[index] = name_of(block)
            if block["input"]:
                self.sink.whole(event)
        elif kind != "redacted_thinking":
            self.sink.whole(event, signature=self._signature(index))

    def _read_delta(self, index: int, event: Json, delta: Json) -> None:
        match delta.get("type"):
            case "text_delta":
                self.sink.text(delta, "text", f"{index}/text")
            case "input_json_delta":
                tool = self._tools.get(index, "")
                self.sink.text(delta, "partial_json", f"{index}/partial_json", json=True, tool=tool)
            case "thinking_delta":
                self._read_thinking(index, delta)
            case "signature_delta":
                if delta.get("signature"):
                    self._decide(index, signed=True)
            case "compaction_delta":
                self._read_compaction(index, event, delta)
            case _:
                self._read_unknown_delta(index, event, delta)

    def _read_unknown_delta(self, index: int, event: Json, delta: Json) -> None:
        if any(type(value) in (dict, list) for value in delta.values()):
            self.sink.whole(event)
            return
        for key in delta.keys() - {"type"}:
            channel, tool = f"{index}/{key[:64]}/other", self._tools.get(index)
            self.sink.text(
                delta, key, channel, json="json" in key, tool=tool, signature=self._signature(index)
            )

    def _read_compaction(self, index: int, event: Json, holder: Json) -> None:
        if holder.get("signature"):
            self._decide(index, signed=True)
        if holder.get("content") and not self._signature(index).signed:
            self.sink.whole(event, signature=self._signature(index))

    def _read_thinking(self, index: int, holder: Json) -> None:
        if not self.signs_thinking:
            self.sink.text(holder, "thinking", f"{index}/reasoning", signature=self._signature(index))

    def _signature(self, index: int) -> PendingSignature:
        return self._signatures.get(index) or self._signatures.setdefault(index, PendingSignature())

    def _decide(self, index: int, *, signed: bool) -> None:
        signature = self._signature(index)
        if signature.signed is None:
            signature.signed = signed


class MessagesCalls(CallGuard):
    """Only `tool_use` is the caller's to run. The provider has run the other kinds."""

    clues = (b'"tool_use"',)

    def replace_calls(self, answer: Json) -> None:
        blocks = objects(answer.get("content"))
        for place, block in enumerate(blocks):
            if block.get("type") == "tool_use" and (
                why := self.objection(place, name_of(block), block.get("input"))
            ):
                block.clear()
                block.update(type="text", text=why)
        if (
            self.stopped
            and answer.get("stop_reason") == "tool_use"
            and all(b.get("type") != "tool_use" for b in blocks)
        ):
            answer["stop_reason"] = "end_turn"

    def passes(self, event: Json) -> bool:
        index = number(event, "index")
        match event.get("type"):
            case "message_start":
                self.replace_calls(part(event, "message"))
            case "content_block_start" if (block := part(event, "content_block")).get("type") == "tool_use":
                self.begin(index, name_of(block))
                # SDKs number blocks as they start, so the event stays.
                if not self.allows(index, block.get("input")):
                    block["input"] = {}
            case "content_block_delta":
                return self.allows(index, part(event, "delta").get("partial_json"))
            case "content_block_stop":
                return self.allows(index, is_final=True)
            case "message_delta" | "message_stop":
                return self.allows_ending()
        return True


def _event(kind: str, **fields: object) -> bytes:
    return event_of({"type": kind, **fields}, kind)


def add_note(fields: Fields, note: str, has_own_prompt: bool = False) -> None:
    """As a block of its own, so that blocks with `cache_control` stay as they are."""
    system = bytes(fields.get("system", b"null"))
    if NO_TEXT.fullmatch(system):
        if has_own_prompt:
            add_as_first_turn(fields, "messages", note)
            return
        # Anthropic rejects a blank text block.
        system = b"[]"
    elif system.startswith(b'"'):
        system = encode([{"type": "text", "text": Raw(system)}])
    if extended := with_note(Raw(system), note):
        fields["system"] = extended


class _Thread(Struct):
    previous_message_id: str | None = None


_summary_names = partial(stored.summary_names, listed_in="content", streamed_in=("content_block", "delta"))


def _references(call: Call, body: Document) -> References:
    found = References(may_compact=stored.SUMMARY_CLUE in body.source)
    if thread := value_of(body.fields, "thread", _Thread):
        found.stores_answer, found.parent = call.endpoint.answer == "text", thread.previous_message_id
    if found.may_compact and not found.parent and (messages := value_of(body.fields, "messages", list[Raw])):
        # Only a summary that comes first: before any other, the request still has the turns that it sums up.
        found.parent = next(iter(_summary_names(messages[0])), None)
    return found


def _demo(request: Json) -> demo.DemoAnswer:
    echo = demo.Echo(demo.last_text(request.get("messages")))
    stop = {"stop_reason": "end_turn", "stop_sequence": None}
    usage = {"input_tokens": echo.input_tokens, "output_tokens": echo.output_tokens}
    head = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant", "model": demo.MODEL}

    def events() -> Iterator[bytes]:
        yield _event("message_start", message={**head, "content": [], "usage": usage, **dict.fromkeys(stop)})
        yield _event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        for piece in echo.pieces():
            yield MessagesEvents.text_event(piece, {"index": 0})
        yield _event("content_block_stop", index=0)
        yield _event("message_delta", delta=stop, usage=usage)
        yield _event("message_stop")

    content = [{"type": "text", "text": echo.text}]
    return demo.DemoAnswer({**head, "content": content, "usage": usage, **stop}, events())


_MESSAGES = Endpoint(
    name="messages",
    events=MessagesEvents,
    calls=MessagesCalls,
    add_note=add_note,
    chain=ChainReader(_references, partial(stored.id_in, wrapper="message"), _summary_names),
    demo=_demo,
    cacheable=True,
)
_COUNT_TOKENS = replace(_MESSAGES, name="count_tokens", answer="figures", demo=demo.count_tokens)
_PATHS = {"/v1/messages": {"POST": _MESSAGES}, "/v1/messages/count_tokens": {"POST": _COUNT_TOKENS}}
_KINDS = {"anthropic": ProviderKind(key_header="x-api-key", version="/v1")}


class Anthropic(Dialect):
    provider, api_base, provider_kinds = "anthropic", "https://api.anthropic.com", _KINDS
    key_headers = ("authorization", "x-api-key")
    paths = _PATHS
    request_headers = ("anthropic-.*", "x-app", "x-claude-code-(session|agent|parent-agent)-id")
    default_headers = MappingProxyType({"anthropic-version": "2023-06-01"})
    answer_headers = ("anthropic-.*",)
    account_headers = ("anthropic-organization-id",)
    query_names = ("beta", "lifecycle", "lifecycle[]", "workspace_id", "after_id", "before_id", "limit")

    def recognizes(self, request: web.BaseRequest) -> bool:
        return "anthropic-version" in request.headers or request.path.startswith("/v1/messages")

    def error_body(self, error: GatewayError) -> Json:
        kind = {"type": "request_too_large"} if error.status == 413 else {}
        return {"type": "error", "error": error_fields(error) | kind}

    def model_entry(self, name: str) -> Json:
        return {"id": name, "type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}

    def model_list(self, names: list[str]) -> Json:
        first, last = (names[0], names[-1]) if names else (None, None)
        entries = [self.model_entry(name) for name in names]
        return {"has_more": False, "first_id": first, "last_id": last, "data": entries}
