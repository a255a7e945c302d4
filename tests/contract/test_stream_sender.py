import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nymgate.contract.envelopes import MAX_LINE_BYTES, WINDOW_BYTES, WINDOW_LINES, StreamOpen, Tenant
from nymgate.contract.errors import ViolationError
from nymgate.contract.stream_sender import StreamSender
from tests.support.scripted_sanitizer import Holdback


def opened():
    sender = StreamSender(StreamOpen(trace_id="t", tenant=Tenant(org="acme"), restoration_token="token"))
    opening = json.loads(sender.data_to_send())
    assert opening == {"trace_id": "t", "tenant": {"org": "acme"}, "restoration_token": "token"}
    return sender


def sent(sender):
    return [json.loads(line) for line in sender.data_to_send().splitlines()]


def reply(**fields):
    return json.dumps(fields).encode() + b"\n"


def test_lines_share_one_counter_and_only_open_channels_are_closed():
    sender = opened()
    sender.delta("0/content", "Hi")
    sender.delta("0/content", "")
    sender.close("0/refusal")
    sender.delta("0/tool_calls/0", "{", json=True, tool="send")
    sender.close("0/content")
    sender.end()
    assert sent(sender) == [
        {"seq": 0, "channel": "0/content", "text": "Hi"},
        {"seq": 1, "channel": "0/tool_calls/0", "text": "{", "format": "json", "tool": "send"},
        {"seq": 2, "close": "0/content"},
        {"seq": 3, "close": "0/tool_calls/0"},
        {"seq": 4, "end": True},
    ]
    sender.receive(b"\n".join(reply(seq=seq) for seq in range(4)))
    assert not sender.owed


def test_a_delta_waits_while_its_text_is_held_and_gets_the_close_text():
    sender = opened()
    delta = sender.delta("c", "a <")
    sender.close("c")
    sent(sender)
    sender.receive(reply(seq=0, text="a ", held=1))
    assert delta.waits
    sender.receive(reply(seq=1, text="<"))
    assert (delta.waits, delta.text) == (0, "a <")


def test_the_window_is_256_lines():
    sender = opened()
    for _ in range(300):
        sender.delta("c", "x")
    assert (len(sent(sender)), sent(sender), sender.backlog) == (WINDOW_LINES, [], True)
    sender.receive(reply(seq=0, text="x"))
    assert [line["seq"] for line in sent(sender)] == [WINDOW_LINES]


def test_the_window_is_256_kib_even_for_one_huge_delta():
    sender, text = opened(), "語" * 500_000
    delta = sender.delta("c", text)
    while lines := sent(sender):
        assert sum(len(line["text"].encode()) for line in lines) <= WINDOW_BYTES
        sender.receive(b"".join(reply(seq=line["seq"], text=line["text"]) for line in lines))
    assert (delta.waits, delta.text) == (0, text)


@pytest.mark.parametrize(
    "replies",
    [
        reply(seq=1),
        reply(seq=0, held=1025),
        reply(seq=0, held=-1),
        reply(seq=0, text=None),
        reply(text="x"),
        b"<html>\n",
        b"x" * (MAX_LINE_BYTES + 1),
        reply(seq=0, held=2) + reply(seq=1, held=4),
        reply(seq=0) + reply(seq=1, held=1) + reply(seq=2, held=1),
        reply(seq=0) + reply(seq=1) + reply(seq=2, text="more"),
        reply(seq=0) + reply(seq=1) + reply(seq=2) + reply(seq=3),
    ],
    ids=lambda replies: replies[-40:].decode(),
)
def test_a_reply_that_breaks_a_rule_is_refused(replies):
    sender = opened()
    sender.delta("c", "x" * 2000)
    sender.delta("c", "y")
    sender.close("c")
    sent(sender)
    with pytest.raises(ViolationError):
        sender.receive(replies)


PIECES = st.sampled_from(["<P_1>", "<P", "_1", ">", "<", "a", "😀", " "])
STEPS = st.lists(st.tuples(st.sampled_from("xy"), st.none() | st.lists(PIECES, min_size=1).map("".join)))


@given(steps=STEPS, answered=st.integers(0, 30), sent_before_failure=st.integers(0, 30))
def test_a_failure_at_any_line_loses_and_repeats_nothing(steps, answered, sent_before_failure):
    sender, holdback, deltas = opened(), Holdback({"<P_1>": "Ω"}), {"x": [], "y": []}

    def take(some_steps):
        for channel, text in some_steps:
            deltas[channel].append(sender.delta(channel, text)) if text else sender.close(channel)

    take(steps[:sent_before_failure])
    for line in sent(sender)[:answered]:
        sender.receive(reply(**holdback.answer(line)))
    sender.fail()
    take(steps[sent_before_failure:])
    for each in deltas.values():
        assert not any(delta.waits for delta in each)
        assert "".join(d.text for d in each).replace("Ω", "<P_1>") == "".join(d.original for d in each)
