"""OpenAI's Responses and Conversations APIs. Keys, errors and headers are those of its other API."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from msgspec import Raw, Struct
from msgspec.json import decode

from nymgate.gateway.documents import Document, Fields, raw, value_of
from nymgate.gateway.json_values import Json, name_of, number, objects, part
from nymgate.gateway.streams.calls import CallGuard
from nymgate.gateway.streams.events import EventReader, TextSink
from nymgate.gateway.streams.sse import event_of

from . import demo, stored
from .base import Call, ChainReader, Endpoint, References
from .notes import NO_TEXT, add_as_first_turn, with_note
from .openai import OpenAI

# For each type of event, less its ".delta" or ".done": the start of its channel's name within the output
# item, and the field that numbers the channel.
_PROSE = {
    "response.output_text": ("", "content_index"),
    "response.refusal": ("refusal/", "content_index"),
    "response.reasoning_text": ("reasoning/", "content_index"),
    "response.reasoning_summary_text": ("summary/", "summary_index"),
    "response.audio.transcript": ("transcript/", "content_index"),
}
_TOOL_INPUT = {
    "response.function_call_arguments": "arguments",
    "response.mcp_call_arguments": "arguments",
    "response.custom_tool_call_input": "input",
    "response.code_interpreter_call_code": "code",
    "response.shell_call_command": "command",
    "response.apply_patch_call_operation_diff": "diff",
}
_SHELL_OUTPUT = "response.shell_call_output_content"
_NEW_PARTS = {
    "response.content_part.added": "content_index",
    "response.reasoning_summary_part.added": "summary_index",
}
# The provider runs every other kind of call by itself.
_CALLS_TO_RUN = tuple(
    f"{kind}_call"
    for kind in ("function", "custom_tool", "shell", "local_shell", "apply_patch", "computer", "tool_search")
)
_INPUT_FIELDS = ("arguments", "input", "action", "actions", "operation", "command", "diff")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_NO_TEXT = ("error", "keepalive", "response.audio.delta", "response.image_generation_call.partial_image")
_PLACE = ("sequence_number", "item_id", "output_index", "content_index")
_PAYLOADS = (str, dict, list)


class ResponsesEvents(EventReader):
    """Deltas go by channel. Events that repeat whole text are restored as a buffered answer is."""

    sealed_keys = ("obfuscation",)

    def __init__(self, sink: TextSink, signs_thinking: bool) -> None:
        super().__init__(sink, signs_thinking)
        self._tools: dict[int, str] = {}
        self._announced: set[tuple[int, str, int]] = set()
        self._current: dict[tuple[int, str], str] = {}

    def read(self, event: Json) -> None:
        kind = event.get("type")
        if type(kind) is not str or kind in _NO_TEXT:
            return
        stem, _, step = kind.rpartition(".")
        output = number(event, "output_index")
        if step == "delta" and stem in _PROSE:
            self.sink.text(event, "delta", self._prose_channel(event, stem, output))
        elif stem in _TOOL_INPUT:
            self._read_tool_input(event, stem, step, output)
        elif step == "delta" and stem == _SHELL_OUTPUT:
            for name in ("stdout", "stderr"):
                self.sink.text(part(event, "delta"), name, _channel(event, stem, output) + name)
        elif step == "delta" and type(event.get("delta")) is str:
            if not stem.endswith("audio"):
                channel, tool = _channel(event, stem, output), self._tools.get(output)
                self.sink.text(event, "delta", channel, json=stem.endswith("arguments"), tool=tool)
        else:
            if kind == "response.output_item.added":
                item = part(event, "item")
                if name_of(item) or str(item.get("type")).endswith("_call"):
                    self._tools[output] = _tool_of(item)
            elif kind in _NEW_PARTS:
                self._announced.add((output, _NEW_PARTS[kind], number(event, _NEW_PARTS[kind])))
            elif kind == "response.output_item.done":
                self._tools.pop(output, None)
                self.sink.close(f"{output}/")
            elif kind in _ENDINGS:
                self.sink.close()
            elif step == "done":
                self.sink.close(self._current.pop((output, stem), "") or _channel(event, stem, output))
            if any(
                type(value) in _PAYLOADS and key not in ("type", "item_id") for key, value in event.items()
            ):
                self.sink.whole(event)

    @staticmethod
    def content_of(event: Json) -> tuple[Json, str] | None:
        if response := part(event, "response"):
            return response, ""
        if event.get("type") in _NO_TEXT or str(event.get("type")).endswith("audio.delta"):
            return None
        return part(event, "item") or part(event, "part") or event, "output"

    @staticmethod
    def repeats(event: Json) -> bool:
        return "response" in event or str(event.get("type")).endswith(".done")

    @staticmethod
    def text_event(text: str, like: Json) -> bytes:
        place = {key: like[key] for key in _PLACE if key in like}
        return _event("output_text.delta", {**place, "delta": text, "logprobs": []})

    def _prose_channel(self, event: Json, stem: str, output: int) -> str:
        """Some vLLM versions raise the index with every delta, so only an announced one starts a new text."""
        counter = _PROSE[stem][1]
        if (output, stem) not in self._current or (
            output,
            counter,
            number(event, counter),
        ) in self._announced:
            self._current[output, stem] = _channel(event, stem, output)
        return self._current[output, stem]

    def _read_tool_input(self, event: Json, stem: str, step: str, output: int) -> None:
        field, channel = _TOOL_INPUT[stem], _channel(event, stem, output)
        json, tool = field == "arguments", self._tools.get(output, "")
        if any(type(event.get(key)) in (dict, list) for key in (field, "delta")):
            self.sink.whole(event)
            return
        if step != "done":
            self.sink.text(event, "delta" if step == "delta" else field, channel, json=json, tool=tool)
            return
        # This event does not name its tool, so /restore could not apply a policy that goes by name.
        self.sink.close(channel)
        self.sink.text(event, field, channel, json=json, tool=tool)
        self.sink.close(channel)


class ResponsesCalls(CallGuard):
    clues = (b'_call"',)

    def replace_calls(self, answer: Json) -> None:
        for place, item in enumerate(objects(answer.get("output"))):
            if _caller_runs(item) and (why := self.objection(place, _tool_of(item), _input_of(item))):
                text = {"type": "output_text", "text": why, "annotations": []}
                item.clear()
                item.update(type="message", role="assistant", status="completed", content=[text])
                item["id"] = f"msg_{secrets.token_hex(12)}"

    def passes(self, event: Json) -> bool:
        kind, output, item = str(event.get("type")), number(event, "output_index"), part(event, "item")
        if response := part(event, "response"):
            self.replace_calls(response)
            if kind in _ENDINGS and not self.allows_ending() and (error := self.error):
                # Codex passes over the `error` event that follows, and shows this message.
                event["type"] = "response.failed"
                response.update(status="failed", error={"code": error.code, "message": error.message})
            return True
        if "output_index" not in event:
            return True
        if kind == "response.output_item.added":
            if _caller_runs(item):
                self.begin(output, _tool_of(item))
                # SDKs number items as they are added, so the event stays.
                if self.objection(output, _tool_of(item), _input_of(item)):
                    item.update({key: type(item[key])() for key in _INPUT_FIELDS if key in item})
            return True
        if kind == "response.output_item.done":
            if _caller_runs(item):
                self.objection(output, _tool_of(item), _input_of(item))
            return self.allows(output, is_final=True)
        return self.allows(output, event.get("delta") if kind.endswith(".delta") else _input_of(event))


def _caller_runs(item: Json) -> bool:
    is_hosted = part(item, "environment").get("container_id") or item.get("execution") == "server"
    return item.get("type") in _CALLS_TO_RUN and not is_hosted


def _tool_of(item: Json) -> str:
    return name_of(item) or str(item.get("type", "")).removesuffix("_call")


def _input_of(holder: Json) -> list[object]:
    return [holder[key] for key in _INPUT_FIELDS if key in holder]


def _channel(event: Json, stem: str, output: int) -> str:
    if stem in _PROSE:
        group, counter = _PROSE[stem]
        return f"{output}/{group}{number(event, counter)}"
    if stem == _SHELL_OUTPUT:
        return f"{output}/output/{number(event, 'command_index')}/"
    field = _TOOL_INPUT.get(stem) or f"{stem[-64:]}/other"
    return f"{output}/command/{number(event, 'command_index')}" if field == "command" else f"{output}/{field}"


def _event(kind: str, fields: Json) -> bytes:
    return event_of({"type": f"response.{kind}", **fields}, f"response.{kind}")


def add_note(fields: Fields, note: str, has_own_prompt: bool = False) -> None:
    instructions = bytes(fields.get("instructions", b"null"))
    if NO_TEXT.fullmatch(instructions) and has_own_prompt:
        add_as_first_turn(fields, "input", note)
    elif NO_TEXT.fullmatch(instructions):
        fields["instructions"] = raw(note)
    elif instructions.startswith(b'"') and (extended := with_note(Raw(instructions), note)):
        fields["instructions"] = extended


class _Item(Struct):
    type: str | None = None
    id: str | None = None
    role: str | None = None
    encrypted_content: str | None = None

    @property
    def is_reference(self) -> bool:
        """A reference may leave out its type."""
        return self.type == "item_reference" or not (self.type or self.role)


class _WithItems(Struct):
    output: list[stored.Named] | None = None
    item: stored.Named | None = None


def _references_in_body(call: Call, body: Document) -> References:
    fields, compacts = body.fields, call.endpoint.name == "compact"
    named = value_of(fields, "conversation", stored.Named)
    conversation = named.id if named else value_of(fields, "conversation", str)
    found = References(value_of(fields, "previous_response_id", str) or conversation)
    found.may_compact = compacts or stored.SUMMARY_CLUE in body.source
    if found.may_compact or b'"id"' in body.source:
        items = value_of(fields, "input", list[_Item]) or []
        found.items = [item.id for item in items if item.id and item.is_reference]
        summaries = [
            item.encrypted_content or item.id or "unnamed" for item in items if item.type == "compaction"
        ]
        found.parent = found.parent or next(reversed(summaries or found.items), None)
    if call.endpoint.answer == "text":
        found.conversation, found.starts_conversation = conversation, call.endpoint.name == "conversations"
        found.stores_answer = compacts or value_of(fields, "store", bool) is not False
    return found


def _item_ids(data: bytes) -> list[str]:
    try:
        answer = decode(data, type=_WithItems)
    except (ValueError, RecursionError):
        return []
    return [item.id for item in (*(answer.output or ()), answer.item) if item and item.id]


def _reads(call: Call, body: Document) -> References:
    return References(call.parts["id"])


def _deletes(call: Call, body: Document) -> References:
    return References(call.parts["id"], deleted=call.parts["id"])


def _adds(call: Call, body: Document) -> References:
    return References(call.parts["id"], conversation=call.parts["id"])


def _demo(request: Json) -> demo.DemoAnswer:
    echo = demo.Echo(demo.last_text(request.get("input")))
    text, read, written = echo.text, echo.input_tokens, echo.output_tokens
    block = {"type": "output_text", "text": text, "annotations": []}
    item = {
        "id": "msg_demo",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [block],
    }
    response = {
        "id": f"resp_{secrets.token_hex(12)}",
        "object": "response",
        "created_at": int(time.time()),
        "model": demo.MODEL,
        "status": "completed",
        "output": [item],
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "usage": {"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
    }
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}

    def steps() -> Iterator[tuple[str, Json]]:
        yield "created", {"response": {**response, "status": "in_progress", "output": [], "usage": None}}
        yield (
            "output_item.added",
            {"output_index": 0, "item": {**item, "status": "in_progress", "content": []}},
        )
        yield "content_part.added", {**place, "part": {**block, "text": ""}}
        for piece in echo.pieces():
            yield "output_text.delta", {**place, "delta": piece, "logprobs": []}
        yield "output_text.done", {**place, "text": text, "logprobs": []}
        yield "content_part.done", {**place, "part": block}
        yield "output_item.done", {"output_index": 0, "item": item}
        yield "completed", {"response": response}

    events = (_event(kind, {"sequence_number": n, **rest}) for n, (kind, rest) in enumerate(steps()))
    return demo.DemoAnswer(response, events)


_CHAIN = ChainReader(
    _references_in_body,
    partial(stored.id_in, wrapper="response"),
    partial(stored.summary_names, listed_in="output", streamed_in=("item",)),
    _item_ids,
)
_READS, _DELETES, _ADDS = (replace(_CHAIN, references=each) for each in (_reads, _deletes, _adds))
_CREATE = Endpoint(
    name="responses",
    model="optional",
    events=ResponsesEvents,
    calls=ResponsesCalls,
    add_note=add_note,
    chain=_CHAIN,
)
_STORED = Endpoint(
    name="stored_responses", body=None, model=None, events=ResponsesEvents, calls=ResponsesCalls, chain=_READS
)
_CONVERSATION = Endpoint(name="conversations", model=None, chain=_ADDS, input_field="items")
_CONVERSATION_READ = Endpoint(name="conversations", model=None, body=None, chain=_READS)
_PATHS = {
    "/v1/responses": {"POST": replace(_CREATE, demo=_demo)},
    "/v1/responses/compact": {"POST": replace(_CREATE, name="compact")},
    "/v1/responses/input_tokens": {
        "POST": replace(_CREATE, name="input_tokens", answer="figures", demo=demo.count_tokens)
    },
    "/v1/responses/{id}": {"GET": _STORED, "DELETE": replace(_STORED, answer="figures", chain=_DELETES)},
    "/v1/responses/{id}/cancel": {"POST": _STORED},
    "/v1/responses/{id}/input_items": {"GET": _STORED},
    "/v1/conversations": {"POST": replace(_CONVERSATION, chain=_CHAIN)},
    "/v1/conversations/{id}": {
        "GET": _CONVERSATION_READ,
        "POST": _CONVERSATION,
        "DELETE": replace(_CONVERSATION_READ, answer="figures", chain=_DELETES),
    },
    "/v1/conversations/{id}/items": {"GET": _CONVERSATION_READ, "POST": _CONVERSATION},
    "/v1/conversations/{id}/items/{item}": {"GET": _CONVERSATION_READ, "DELETE": _CONVERSATION_READ},
}


class Responses(OpenAI):
    paths = _PATHS
    query_names = (
        *OpenAI.query_names,
        "stream",
        "starting_after",
        "include_obfuscation",
        "include",
        "include[]",
    )
