"""Stream restoration without sockets: any cut, any failure, and the odd events that providers send."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nymgate.contract.envelopes import Finding, StreamOpen
from nymgate.contract.stream_sender import StreamSender
from nymgate.gateway.dialects.anthropic import MessagesEvents
from nymgate.gateway.dialects.openai import ChatEvents
from nymgate.gateway.dialects.responses import ResponsesEvents
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.streams.frames import MAX_HELD_FRAMES
from nymgate.gateway.streams.restorer import StreamRestorer, clues_to
from nymgate.gateway.streams.sse import MAX_EVENT_BYTES, EventBuffer
from tests.support import provider_dialects as dialects
from tests.support.local_gateway import delta_text, events_of
from tests.support.provider import sse
from tests.support.provider_dialects import Reply, chunk
from tests.support.scripted_sanitizer import Holdback

PLACEHOLDER, VALUE = "<PERSON_1>", "Zoë"
DIALECTS = {
    dialects.chat: ChatEvents,
    dialects.completions: ChatEvents,
    dialects.messages: MessagesEvents,
    dialects.responses: ResponsesEvents,
}


class Rig:
    def __init__(self, dialect, fail_at=None, **options):
        self.restorer = StreamRestorer(StreamSender(StreamOpen(restoration_token="t")), dialect, **options)
        self.restorer.sender.data_to_send()
        self.buffer, self.holdback, self.fail_at = EventBuffer(), Holdback({PLACEHOLDER: VALUE}), fail_at
        self.lines, self.parts, self.output = [], [], b""

    def feed(self, *pieces):
        for piece in pieces:
            self.restorer.feed(self.buffer.feed(sse(piece)))
            self.answer()
        return self

    def finish(self):
        self.restorer.feed(self.buffer.finish())
        self.restorer.finish()
        self.answer()
        assert self.restorer.empty
        return self.events

    @property
    def events(self):
        return events_of(self.output.decode())

    def answer(self):
        restorer = self.restorer
        while data := restorer.sender.data_to_send():
            for line in map(json.loads, data.splitlines()):
                if line["seq"] == self.fail_at:
                    restorer.fail()
                    break
                self.lines.append(line)
                restorer.sender.receive(json.dumps(self.holdback.answer(line)).encode() + b"\n")
        if restorer.has_parts:
            parts = restorer.parts_to_restore()
            self.parts += json.loads(parts)
            restorer.accept_parts(parts.replace(PLACEHOLDER.encode(), VALUE.encode()))
        self.output += restorer.ready()


@given(
    dialect=st.sampled_from(list(DIALECTS)),
    words=st.lists(
        st.sampled_from([PLACEHOLDER, "<", "<PERSON_", "<PERSON_12>", " é😀", "\n", '"']), max_size=8
    ),
    piece=st.integers(1, 12),
    newline=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    sizes=st.lists(st.integers(1, 400), min_size=1, max_size=5),
    fail_at=st.none() | st.integers(0, 20),
)
def test_any_cut_and_any_failure_lose_and_repeat_nothing(dialect, words, piece, newline, sizes, fail_at):
    text = "".join(words)
    events = list(dialect(Reply(text, piece=piece))[1])
    wire, rig, turn = b"".join(map(sse, events)).replace(b"\n", newline), Rig(DIALECTS[dialect], fail_at), 0
    while wire:
        size, turn = sizes[turn % len(sizes)], turn + 1
        rig.feed(wire[:size])
        wire = wire[size:]
    got = rig.finish()
    assert [e.get("type") for e in got] == [e.get("type") for e in events if isinstance(e, dict)]
    restored = "".join(map(delta_text, got))
    assert restored.replace(VALUE, PLACEHOLDER) == text
    if not rig.restorer.degraded:
        assert restored == text.replace(PLACEHOLDER, VALUE)
        assert PLACEHOLDER not in rig.output.decode()


@pytest.mark.parametrize("ending", [[chunk({"content": ""})], [chunk({}, "length")], [dialects.DONE], []])
def test_held_text_arrives_before_any_ending(ending):
    events = Rig(ChatEvents).feed(chunk({"content": "while n <"}), *ending).finish()
    assert delta_text(events[0]) == "while n <"


def test_untouched_events_pass_byte_for_byte_and_changed_ones_keep_their_numbers():
    untouched = [b": keep-alive\n\n", b'id: 7\ndata: {"choices": [ ],\ndata: "x": 1e0}\n\n', b"data: [1]\n\n"]
    changed = b'id: 8\ndata: {"choices":[{"delta":{"content":"<PERSON_1>"}}],"cost":1.50,"n":123456789012345678901}\n\n'
    rig = Rig(ChatEvents).feed(*untouched, changed)
    assert rig.output == b"".join([*untouched, changed.replace(PLACEHOLDER.encode(), VALUE.encode())])


def test_held_text_does_not_jump_over_an_event_that_cannot_be_read():
    rig = Rig(ChatEvents).feed(chunk({"content": "a <"}), b"data: oops\n\n")
    assert rig.output == sse(chunk({"content": "a <"})) + b"data: oops\n\n"
    assert rig.restorer.skipped_events


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_without_an_index_of_their_own_are_told_apart_by_id(index):
    def call(call_id, arguments, **name):
        return chunk({"tool_calls": [{**index, "id": call_id, "function": {"arguments": arguments, **name}}]})

    pieces = [
        call("a", '"<PER', name="f"),
        call("b", '"<', name="g"),
        call("a", 'SON_1>"'),
        call("b", "PERSON"),
    ]
    rig = Rig(ChatEvents).feed(*pieces, call(None, '_1>"'))
    fragments = [
        event["choices"][0]["delta"]["tool_calls"][0]["function"]["arguments"] for event in rig.finish()
    ]
    assert fragments == ['"', '"', 'Zoë"', "", 'Zoë"']
    assert {line["tool"] for line in rig.lines if "tool" in line} == {"f", "g"}


def test_every_chat_field_is_restored():
    delta = dict.fromkeys(
        ("refusal", "reasoning", "reasoning_content", "reasoning_text", "thought"), PLACEHOLDER
    ) | {
        "content": [{"type": "text", "text": PLACEHOLDER}],
        "function_call": {"name": "f", "arguments": PLACEHOLDER},
        "tool_calls": [{"index": 3, "custom": {"name": "g", "input": PLACEHOLDER}}],
        "reasoning_details": [
            {"summary": PLACEHOLDER},
            {"index": 1, "format": "unknown", "text": PLACEHOLDER},
        ],
        "audio": {"transcript": PLACEHOLDER},
        "annotations": [{"url_citation": {"title": PLACEHOLDER}}],
    }
    assert Rig(ChatEvents).feed(chunk(delta)).finish() == [
        json.loads(json.dumps(chunk(delta)).replace(PLACEHOLDER, VALUE))
    ]


@pytest.mark.parametrize(
    ("stem", "channel", "is_json"),
    [
        ("output_text", "2/0", False),
        ("refusal", "2/refusal/0", False),
        ("reasoning_text", "2/reasoning/0", False),
        ("reasoning_summary_text", "2/summary/0", False),
        ("audio.transcript", "2/transcript/0", False),
        ("function_call_arguments", "2/arguments", True),
        ("mcp_call_arguments", "2/arguments", True),
        ("custom_tool_call_input", "2/input", False),
        ("code_interpreter_call_code", "2/code", False),
        ("shell_call_command", "2/command/0", False),
    ],
)
def test_every_responses_delta_is_restored(stem, channel, is_json):
    added = {"type": "response.output_item.added", "output_index": 2, "item": {"name": "act"}}
    deltas = [
        {"type": f"response.{stem}.delta", "output_index": 2, "delta": text}
        for text in (PLACEHOLDER[:4], PLACEHOLDER[4:])
    ]
    rig = Rig(ResponsesEvents).feed(added, *deltas)
    assert "".join(event["delta"] for event in rig.finish()[1:]) == VALUE
    first = rig.lines[0]
    assert (first["channel"], "format" in first, first.get("tool")) == (
        channel,
        is_json,
        "act" if "call" in stem else None,
    )


def test_whole_text_goes_to_restore_only_if_it_may_hold_a_placeholder():
    clues = clues_to([Finding("PERSON", 1, (PLACEHOLDER,))])
    rig = Rig(ResponsesEvents, clues=clues).feed(*dialects.responses(Reply(PLACEHOLDER))[1])
    assert [part["type"].rpartition(".")[2] for part in rig.parts] == ["done", "done", "done", "completed"]
    assert clues_to([Finding("PERSON", 1, (PLACEHOLDER,)), Finding("PHONE", 1)]) is None


def test_citations_and_server_tool_results_are_restored_and_errors_are_not():
    citation = {
        "type": "content_block_delta",
        "index": 0,
        "delta": {"type": "citations_delta", "citation": {"cited_text": PLACEHOLDER}},
    }
    result = {
        "type": "content_block_start",
        "index": 1,
        "content_block": {"type": "mcp_tool_result", "content": PLACEHOLDER},
    }
    error = {"type": "error", "error": {"message": PLACEHOLDER}}
    events = Rig(MessagesEvents).feed(citation, result, error).finish()
    assert [VALUE in str(event) for event in events] == [True, True, False]


@pytest.mark.parametrize("signature", ["sealed", ""])
def test_thinking_flows_until_a_placeholder_and_is_restored_only_if_unsigned(signature):
    events = list(
        dialects.messages(Reply("ok", piece=5), thinking=(f"Well, {PLACEHOLDER} asked", signature))[1]
    )
    rig = Rig(MessagesEvents).feed(*events[:7])
    assert rig.events == events[:4]
    got = rig.feed(*events[7:]).finish()
    thought = "".join(event.get("delta", {}).get("thinking", "") for event in got)
    assert thought == f"Well, {PLACEHOLDER if signature else VALUE} asked"


def test_thinking_from_a_provider_that_always_signs_never_waits():
    events = list(dialects.messages(Reply("ok"), thinking=(f"Well, {PLACEHOLDER} asked", "sealed"))[1])[:8]
    rig = Rig(MessagesEvents, signs_thinking=True).feed(*events)
    assert (rig.events, rig.lines) == (events, [])


def test_frames_behind_held_text_are_bounded():
    rig = Rig(ChatEvents).feed(chunk({"content": "a <"}), b": ping\n\n" * MAX_HELD_FRAMES)
    assert rig.restorer.full
    rig.restorer.relieve()
    rig.answer()
    assert rig.restorer.empty
    assert delta_text(rig.events[0]) == "a <"


def test_an_endless_event_is_refused():
    with pytest.raises(GatewayError, match="32 MiB"):
        EventBuffer().feed(b"data: " + b"x" * MAX_EVENT_BYTES)


@pytest.mark.parametrize(("dialect", "reader"), DIALECTS.items())
def test_a_dialect_adds_text_where_an_earlier_event_did(dialect, reader):
    like = next(event for event in dialect(Reply("old"))[1] if delta_text(event))
    [added] = events_of(reader.text_event("new", like).decode())
    assert added == json.loads(json.dumps(like).replace('"old"', '"new"'))


def test_an_emoji_that_two_events_cut_in_half_stays_whole():
    halves = [chunk({"content": f"{PLACEHOLDER}\ud83d"}), chunk({"content": f"\ude00{PLACEHOLDER}"})]
    assert list(map(delta_text, Rig(ChatEvents).feed(*halves).finish())) == [
        f"{VALUE}\ud83d",
        f"\ude00{VALUE}",
    ]


def thinking(text, *then, **fields):
    return chunk(
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}], **fields}, *then]}
    )


@pytest.mark.parametrize("signature", ["sealed", None])
def test_thinking_in_chat_content_is_restored_only_if_unsigned(signature):
    last = thinking(" asked", {"type": "text", "text": PLACEHOLDER}, signature=signature)
    first, second = (delta_text(event) for event in Rig(ChatEvents).feed(thinking(PLACEHOLDER), last).events)
    assert first[0]["thinking"][0]["text"] == (PLACEHOLDER if signature else VALUE)
    assert (second[0]["signature"], second[1]["text"]) == (signature, VALUE)


@pytest.mark.parametrize(("thought", "stays_signed"), [(PLACEHOLDER, False), ("Hm", True)])
def test_a_signature_that_comes_after_a_real_value_is_dropped(thought, stays_signed):
    rig = Rig(ChatEvents).feed(thinking(thought), chunk({"content": "Yes"}), thinking("", signature="sealed"))
    assert (b"sealed" in rig.output) == stays_signed


@pytest.mark.parametrize(
    "deltas",
    [
        [
            {"reasoning_details": [{"format": "unknown", "text": PLACEHOLDER}]},
            {"reasoning_details": [{"signature": "s"}]},
        ],
        [{"thinking_blocks": [{"type": "thinking", "thinking": PLACEHOLDER}]}],
        [{"provider_specific_fields": {"thinking_blocks": [{"type": "thinking", "thinking": PLACEHOLDER}]}}],
    ],
)
def test_other_thinking_that_is_signed_later_passes_byte_for_byte(deltas):
    events = [*map(chunk, deltas), chunk({"content": "Yes"}, "stop")]
    assert Rig(ChatEvents).feed(*events).output == b"".join(map(sse, events))


@pytest.mark.parametrize(
    ("reader", "event"),
    [
        (ChatEvents, chunk({"content": PLACEHOLDER, "context": {"citations": [{"content": PLACEHOLDER}]}})),
        (ChatEvents, chunk({"tool_calls": [{"function": {"name": "f", "arguments": {"to": PLACEHOLDER}}}]})),
        (ChatEvents, {**chunk({}), "search_results": [{"title": PLACEHOLDER}]}),
        (ChatEvents, {"object": "progress", "text": PLACEHOLDER}),
        (
            ResponsesEvents,
            {"type": "response.function_call_arguments.done", "arguments": {"to": PLACEHOLDER}},
        ),
    ],
)
def test_whole_text_in_unknown_places_is_restored(reader, event):
    assert Rig(reader).feed(event).finish() == [json.loads(json.dumps(event).replace(PLACEHOLDER, VALUE))]


@pytest.mark.parametrize(
    ("reader", "event_for"),
    [
        (
            ResponsesEvents,
            lambda n, text: {"type": "response.apply_patch_call_operation_diff.delta", "delta": text},
        ),
        (ResponsesEvents, lambda n, text: {"type": "response.thinking.delta", "delta": text}),
        (
            ResponsesEvents,
            lambda n, text: {"type": "response.output_text.delta", "content_index": n, "delta": text},
        ),
        (
            MessagesEvents,
            lambda n, text: {"type": "content_block_delta", "delta": {"type": "aside_delta", "aside": text}},
        ),
    ],
)
def test_a_cut_placeholder_is_restored_in_unknown_and_misnumbered_deltas(reader, event_for):
    events = Rig(reader).feed(event_for(0, f"To {PLACEHOLDER[:4]}"), event_for(1, PLACEHOLDER[4:])).finish()
    assert events == [event_for(0, "To "), event_for(1, VALUE)]
