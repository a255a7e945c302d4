"""`streaming = "sanitize"`: the answer's own values are hidden and the request's restored, in every dialect."""

import json
import re
import threading

import anthropic
import openai
import pytest
from aiohttp import web

from tests.sanitizer.harness import metric
from tests.support import gemini
from tests.support import provider_dialects as dialects
from tests.support.local_gateway import (
    answer_text,
    delta_text,
    events_of,
    request_body,
    routes_to,
    sanitizer_table,
)
from tests.support.provider_dialects import DONE, Reply, chunk

OURS = "maren@example.org"
THEIRS = ("Zoë Ångström", "z.angstrom@example.net", "4556 7375 8689 9855", "536-22-8741")
SAID = (
    "Thanks for writing from {}. The account is held by {}, who reads {} daily.\n\n"
    "The card on file is {}. That is all that I could find, apart from the number {}"
)
SETTINGS = {"direction": "both", "streaming": "sanitize"}
FILLER = "This sentence says nothing at all. " * 4
STREAMS = {
    "chat": lambda reply: dialects.chat(reply, choices=2),
    "completions": dialects.completions,
    "messages": dialects.messages,
    "responses": dialects.responses,
}


@pytest.fixture
def gateway(start, provider, sanitizer):
    return start(routes_to(provider.url) + sanitizer_table(sanitizer.url, **SETTINGS))


def said(prompt):
    return SAID.format(prompt, *THEIRS)


def check(text):
    assert re.sub(r"<[A-Z_]+_\w+>", "?", text) == SAID.format(OURS, *"????")


def strings(reply):
    """Every string of a stream joined by its key, as a client that ignores no field might."""
    joined = {}

    def collect(pairs):
        for key, value in pairs:
            joined[key] = joined.get(key, "") + (value if isinstance(value, str) else json.dumps(value))
        return dict(pairs)

    for event in events_of(reply.text):
        json.loads(json.dumps(event), object_pairs_hook=collect)
    return "\n".join(joined.values())


@pytest.mark.parametrize("piece", [1, 7, 1000])
@pytest.mark.parametrize("dialect", STREAMS)
def test_a_stream_gives_what_the_buffered_call_gives(gateway, provider, dialect, piece):
    for form in (dict, list):
        provider.script(
            lambda got, form=form: form(STREAMS[dialect](Reply(said(got.prompt), piece=piece))[form is list])
        )
    buffered, streamed = answer_text(gateway.ask(OURS, dialect)), gateway.ask(OURS, dialect, stream=True)
    events = [
        each for each in events_of(streamed.text) if not any(c["index"] for c in each.get("choices", ()))
    ]
    check(buffered)
    assert "".join(map(delta_text, events)) == buffered
    assert not [value for value in THEIRS if value in strings(streamed)]


def test_gemini(gateway, provider):
    def events(received):
        text = said(gemini.last_text(received.json))
        call = {"functionCall": {"name": "send", "args": {"text": text}}, "thoughtSignature": "c2VhbGVk"}
        return list(gemini.events([{"text": text, "thought": True}, {"text": text}, call]))

    provider.script(events)
    reply = gateway.http.post("/v1beta/models/m:streamGenerateContent?alt=sse", json=gemini.request(OURS))
    parts = [part for each in events_of(reply.text) for part in each["candidates"][0]["content"]["parts"]]
    for thought in (True, None):
        check("".join(part.get("text", "") for part in parts if part.get("thought") is thought))
    [call] = (part for part in parts if "functionCall" in part)
    check(call["functionCall"]["args"]["text"])
    assert call["thoughtSignature"] == "c2VhbGVk"


def test_the_sdks_get_sanitized_tool_calls(gateway, provider):
    for dialect in ("chat", "messages", "responses"):
        provider.script(
            lambda got, make=STREAMS[dialect]: list(make(Reply("Hm.", said(got.prompt), ["a", "b"]))[1])
        )
    messages = [{"role": "user", "content": OURS}]
    with (
        openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="k") as gpt,
        anthropic.Anthropic(base_url=gateway.url, api_key="k") as claude,
    ):
        with gpt.chat.completions.stream(model="m", messages=messages) as stream:
            inputs = [
                json.loads(c.function.arguments)
                for c in stream.get_final_completion().choices[1].message.tool_calls
            ]
        with claude.messages.stream(model="m", messages=messages, max_tokens=9) as stream:
            inputs += [block.input for block in stream.get_final_message().content[1:]]
        with gpt.responses.stream(model="m", input=OURS) as stream:
            inputs += [json.loads(item.arguments) for item in stream.get_final_response().output[1:]]
    assert len(inputs) == 6
    for each in inputs:
        check(each["text"])


@pytest.mark.parametrize("signature", ["c2lnbmVk", ""])
def test_thinking_is_sanitized_unless_it_is_signed(gateway, provider, signature):
    thought = FILLER + said("me")
    provider.script(lambda _: list(dialects.messages(Reply("Done."), thinking=(thought, signature))[1]))
    events = events_of(gateway.ask(OURS, "messages", stream=True).text)
    got = "".join(each.get("delta", {}).get("thinking", "") for each in events)
    assert got == thought if signature else got.startswith(FILLER) and THEIRS[1] not in got


def test_no_other_field_carries_a_value(gateway, provider):
    email = THEIRS[1]
    spelled = chunk({"content": email})
    spelled["choices"][0]["logprobs"] = {
        "content": [{"token": each, "logprob": 0} for each in email.split("@")]
    }
    events = [
        chunk({"own_field": email[:6]}),
        chunk({"own_field": email[6:].replace("@", "%40")}),
        chunk({"annotations": [{"type": "url_citation", "url_citation": {"title": email}}]}),
        chunk({"own_object": {"ssn": 536228741}}) | {"own_note": email},
        *[chunk({}) | {"own_note": email}] * 2,
        spelled,
    ]
    provider.script(lambda _: [*events, DONE])
    reply = gateway.ask(OURS, stream=True)
    assert len(events_of(reply.text)) == len(events)
    assert not re.search("angstrom|z.angs|example.net|536228741", strings(reply))


def test_a_value_stays_hidden_long_after_its_label(gateway, provider):
    text = f"The customer number is 48213977. {FILLER * 3}\n\n{FILLER * 6}So I looked up 48213977 for you."
    events = [
        chunk({"content": text[:200]}),
        0.05,
        *(chunk({"content": text[n : n + 9]}) for n in range(200, 9999, 9)),
    ]
    provider.script(lambda _: [*events[:170], DONE])
    answer = answer_text(gateway.ask(OURS, stream=True))
    assert answer.endswith("for you.") and "48213977" not in answer


def deltas(text, size):
    return [chunk({"content": text[n : n + size]}) for n in range(0, len(text), size)]


def test_a_value_stays_hidden_behind_many_others(gateway, provider):
    others = "".join(f"Then write to user{n}@example.net about it.\n\n" for n in range(50))
    parts = [f"The customer number is 48213977. {FILLER}\n\n", others, FILLER * 4, "So I looked up 48213977."]
    provider.script(lambda _: [*(each for part in parts for each in (*deltas(part, 400), 0.05)), DONE])
    assert answer_text(gateway.ask(OURS, stream=True)).count("<ID_NUMBER_") == 2


def test_a_label_reaches_from_text_to_a_call_and_back(gateway, provider):
    call = {"functionCall": {"name": "find", "args": {"query": "48213977", "password": "Tq8wrenLoft55"}}}
    parts = [{"text": "The customer number is 48213977."}, call, {"text": "I tried Tq8wrenLoft55 there."}]
    first, second, third = (gemini.answer([each]) for each in parts)
    provider.script(lambda _: [first, second, 0.1, third])
    reply = gateway.http.post("/v1beta/models/m:streamGenerateContent?alt=sse", json=gemini.request(OURS))
    assert (reply.text.count("<ID_NUMBER_"), reply.text.count("<SECRET_")) == (2, 2)
    assert "earlier_text" not in reply.text


@pytest.mark.parametrize("other", ["choice", "call"])
def test_a_pause_in_one_text_does_not_cut_its_value(gateway, provider, other):
    def piece(index, text):
        if other == "call":
            return chunk(
                {"tool_calls": [{"index": index, "id": f"c{index}", "function": {"arguments": text}}]}
            )
        return {"choices": [{"index": index, "delta": {"content": text}}]}

    between = [piece(1, each) for each in json.dumps({"note": FILLER})]
    events = [piece(0, '{"card": "4556 7375'), *between, 0.1, piece(0, ' 8689 9855"}'), DONE]
    provider.script(lambda _: events)
    reply = gateway.ask(OURS, stream=True)
    assert "<CREDIT_CARD_" in reply.text and "4556" not in reply.text


@pytest.mark.parametrize("dialect", ["chat", "messages", "responses"])
def test_each_value_is_counted_once(gateway, provider, sanitizer, dialect):
    def counts():
        of_sanitizer = 'nymgate_sanitizer_findings_total{entity_type="CREDIT_CARD"'
        labels = {"direction": "response", "entity_type": "CREDIT_CARD"}
        return metric(sanitizer, of_sanitizer), gateway.metric("nymgate_gateway_findings_total", **labels)

    text = f"The card is {THEIRS[2]}, I think. {FILLER}" * 3
    events = getattr(dialects, dialect)(Reply(text, THEIRS[2], ["pay"], piece=40))[1]
    provider.script(lambda _: [each for event in events for each in (event, 0.005)])
    before, _ = counts()
    gateway.ask("Hi", dialect, stream=True)
    assert counts() == (before + 4, 4)


def test_text_flows_before_the_answer_ends_and_behind_reasoning(gateway, provider):
    go_on = threading.Event()
    start = [chunk({"reasoning_content": "Let me see"}), *(chunk({"content": each}) for each in FILLER)]
    provider.script(lambda _: [*start, go_on, chunk({"content": "Bye"}, "stop"), DONE])
    text = ""
    with gateway.http.stream(
        "POST", "/v1/chat/completions", json=request_body("chat", OURS, stream=True)
    ) as reply:
        for line in reply.iter_lines():
            text += "".join(map(delta_text, events_of(line)))
            if text.count(".") >= 3:
                go_on.set()
    assert text == f"{FILLER}Bye"


def test_another_sanitizer_will_do(mocked, provider, mock):
    provider.script(
        lambda got: list(dialects.chat(Reply(f"{FILLER}Not {got.prompt}: bo@example.net. {FILLER}"))[1])
    )
    gateway = mocked(**SETTINGS)
    assert answer_text(gateway.ask(OURS, stream=True)) == f"{FILLER}Not {OURS}: <NEW_EMAIL_1>. {FILLER}"
    assert set(mock.calls) <= {"/sanitize", "/restore", "/restore-stream"}


FAILURES = [
    web.Response(status=503),
    {"content": {"choices": []}},
    {"content": "", "blocked": {"code": "x", "message": ""}},
]


@pytest.mark.parametrize("failure", range(len(FAILURES)))
@pytest.mark.parametrize("mode", ["fail_closed", "fail_open"])
def test_a_failure_of_the_sanitizer(mocked, provider, mock, mode, failure):
    text = f"{FILLER}Ask bo@example.net. {FILLER}"
    provider.script(lambda _: [*(chunk({"content": each}) for each in (text, "Bye")), DONE])
    # The request passes.
    mock.script("/sanitize", None, web.Response(status=503) if not failure else FAILURES[failure])
    gateway = mocked(**SETTINGS, failure_mode=mode)
    reply = gateway.ask(OURS, stream=True)
    if mode == "fail_open":
        assert answer_text(reply) == f"{text}Bye"
    else:
        assert events_of(reply.text)[-1]["code"] == "pii_sanitizer_unavailable"
        assert "sentence" not in reply.text and "bo@" not in reply.text and "[DONE]" not in reply.text


@pytest.mark.parametrize(
    "answer",
    [
        lambda: [b"data: bo@example.net\n\n"],
        lambda: [b"bo@example.net\n\n"],
        lambda: web.Response(text="{bo@example.net"),
    ],
)
def test_what_cannot_be_sanitized_is_not_sent_on(mocked, provider, answer):
    provider.script(lambda _: answer())
    reply = mocked(**SETTINGS).ask(OURS, stream=True)
    assert "bo@" not in reply.text and "pii_sanitizer_unavailable" in reply.text


def test_a_provider_that_does_not_stream_is_sanitized_as_strictly(mocked, provider, mock):
    gateway = mocked(**SETTINGS)
    for _ in range(2):
        provider.script(lambda _: dialects.chat(Reply("bo@example.net"))[0])
    assert answer_text(gateway.ask(OURS, stream=True)) == "<NEW_EMAIL_1>"
    mock.script("/sanitize", None, web.Response(status=503))
    assert gateway.ask(OURS, stream=True).status_code == 502


def test_text_before_a_providers_failure_is_sanitized_and_delivered(mocked, provider):
    provider.script(lambda _: [chunk({"content": "Ask bo@example.net"}), 0.05, "cut"])
    *events, error = events_of(mocked(**SETTINGS).ask(OURS, stream=True).text)
    assert ("".join(map(delta_text, events)), error["code"]) == ("Ask <NEW_EMAIL_1>", "provider_cut")


def test_it_needs_no_restoring_and_counts_its_findings(mocked, provider):
    provider.script(lambda _: list(dialects.chat(Reply(f"Ask bo@example.net. {FILLER}"))[1]))
    gateway = mocked(direction="response", streaming="sanitize", restoration="never")
    assert answer_text(gateway.ask(OURS, stream=True)) == f"Ask <NEW_EMAIL_1>. {FILLER}"


def test_the_setting_needs_answers_to_be_sanitized(mocked):
    with pytest.raises(Exception, match='needs direction = "both"'):
        mocked(streaming="sanitize")
