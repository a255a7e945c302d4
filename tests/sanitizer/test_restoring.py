import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nymgate.contract.envelopes import StreamLine
from nymgate.contract.stream_responder import StreamResponder
from nymgate.core.placeholders.mapping import Entry, Mapping
from nymgate.core.placeholders.shapes import PlaceholderShapes
from nymgate.core.restore.content import restore_content
from nymgate.core.restore.restorer import Restorer

QUOTED = 'Zoë "Z"\\Hart'
VALUES = {
    "<PERSON_1>": QUOTED,
    "<PERSON_12>": "<PERSON_1>",
    "<SECRET_ABCDEFGH>": "a#b<",
    "#ABCDEF23#": "12345678",
}
P = "<PERSON_1>"
ESCAPED = json.dumps(QUOTED, ensure_ascii=False)[1:-1]


def restorer(**settings):
    entries = [Entry(placeholder, "PERSON", value) for placeholder, value in VALUES.items()]
    entries.append(Entry("<PERSON_7>", "PERSON", "stays hidden", restore=False))
    return Restorer(Mapping(entries, **settings), PlaceholderShapes(["PERSON", "SECRET"]))


fragments = st.sampled_from(
    [*VALUES, "<PERSON_2>", "<PERSON_", "<", ">", "#", "#ABCDEFGH", "1", " ", "😀", "<person_1>"]
)


@given(st.lists(fragments).map("".join), st.data(), st.sampled_from([None, "json"]))
def test_any_cut_of_a_stream_restores_as_the_whole_does(text, data, text_format):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)))) | {0, len(text)})
    streaming, whole = restorer(), restorer()
    responder = StreamResponder(streaming.channel)
    lines = [{"channel": "c", "text": text[a:b], "format": text_format} for a, b in pairwise(cuts)]
    replies = [
        json.loads(responder.answer(json.dumps({"seq": seq, **line}).encode()))
        for seq, line in enumerate([*lines, {"close": "c"}])
    ]
    assert "".join(reply["text"] for reply in replies) == whole.restore(text, in_json=bool(text_format))
    assert (streaming.restored, streaming.unresolved) == (whole.restored, whole.unresolved)
    for end, reply in zip(cuts[1:], replies, strict=False):
        assert any(placeholder.startswith(text[end - reply["held"] : end]) for placeholder in VALUES)


def test_restoring_is_one_pass_over_this_exchange_alone():
    text = "<PERSON_12> <PERSON_2> <PERSON_7> #NOTALABEL#ABCDEF23#"
    assert restorer().restore(text, in_json=False) == "<PERSON_1> <PERSON_2> <PERSON_7> #NOTALABEL12345678"


def test_altered_placeholders_stay_and_are_counted():
    each, text = restorer(), "&lt;PERSON_1&gt; <person_1> <PERSON> <my_component>"
    assert (each.restore(text, in_json=False), each.unresolved) == (text, 2)


def test_code_is_not_delayed():
    channel = restorer().channel(StreamLine(0, "0/content"))
    assert (channel.feed("if a <b"), channel.feed(" <PERS"), channel.held) == ("if a <b", " ", 5)


def message(**fields):
    return {"choices": [{"message": {"role": "assistant", **fields}}]}


@pytest.mark.parametrize(
    ("shape", "plain", "in_json_mode"),
    [
        (lambda text: text, QUOTED, QUOTED),
        (lambda text: message(content=text), QUOTED, ESCAPED),
        (lambda text: message(reasoning_content=text, refusal=text), QUOTED, QUOTED),
        (lambda text: message(tool_calls=[{"function": {"name": "f", "arguments": text}}]), ESCAPED, ESCAPED),
        (lambda text: message(tool_calls=[{"custom": {"name": "f", "input": text}}]), QUOTED, QUOTED),
        (lambda text: {"type": "message", "content": [{"type": "text", "text": text}]}, QUOTED, ESCAPED),
        (lambda text: [{"type": "tool_use", "input": {"arguments": text, text: [text]}}], QUOTED, QUOTED),
        (lambda text: {"type": "response.output_text.done", "text": text}, QUOTED, ESCAPED),
        (lambda text: {"type": "response.reasoning_text.done", "text": text}, QUOTED, QUOTED),
        (lambda text: {"output": [{"type": "reasoning", "summary": [{"text": text}]}]}, QUOTED, QUOTED),
        (lambda text: {"messages": [{"role": "user", "content": text}]}, QUOTED, QUOTED),
        (lambda text: [{"type": "thinking", "thinking": text}], QUOTED, QUOTED),
        (lambda text: [{"type": "thinking", "thinking": text, "signature": "s"}], P, P),
    ],
)
def test_escaping_follows_the_field_and_the_requested_format(shape, plain, in_json_mode):
    assert restore_content(shape(P), restorer()) == shape(plain)
    assert restore_content(shape(P), restorer(json_answer=True)) == shape(in_json_mode)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ({"channel": "0/content"}, ESCAPED),
        ({"channel": "1/0"}, ESCAPED),
        ({"channel": "0/reasoning_content"}, QUOTED),
        ({"channel": "0/thinking"}, P),
        ({"channel": "0/tool_calls/0", "format": "json", "tool": "mail_send"}, ESCAPED),
        ({"channel": "0/input", "tool": "mail_raw"}, QUOTED),
        ({"channel": "0/tool_calls/0", "format": "json", "tool": "web_search"}, P),
        ({"channel": "0/tool_calls/0", "format": "json"}, P),
    ],
)
def test_channels_follow_the_format_and_the_tool_policy(line, expected):
    assert restorer(json_answer=True, tools=("mail_*",)).channel(StreamLine(0, **line)).feed(P) == expected


def test_only_listed_tools_get_real_values():
    def calls(allowed, other):
        return [
            {"type": "tool_use", "name": "mail", "input": {"to": allowed}},
            {"type": "tool_use", "name": "search", "input": {"q": other}},
            {"type": "function", "function": {"name": "search", "arguments": other}},
            {"type": "shell_call", "action": {"commands": [other]}},
        ]

    assert restore_content(calls(P, P), restorer(tools=("mail",))) == calls(QUOTED, P)
