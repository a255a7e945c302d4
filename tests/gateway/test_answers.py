"""Altered placeholders and structured output through the gateway, in every dialect, buffered and streamed."""

import json
import re

import pytest
from jsonschema import validate

from tests.support import gemini
from tests.support import provider_dialects as dialects
from tests.support.local_gateway import answer_text, events_of, routes_to

NUMBER, MAIL = 48213977, "wren@example.org"
TEXT = f"My customer number is {NUMBER}."
SCHEMA = {"type": "object", "properties": {"text": {"type": "integer"}}, "required": ["text"]}
TOOL = {"name": "save", "strict": True}
FORMAT = {"type": "json_schema", "schema": SCHEMA}
ASKS = {
    ("chat", "tool"): {"tools": [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]},
    ("chat", "format"): {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}},
    ("responses", "tool"): {"tools": [{"type": "function", "name": "save", "parameters": SCHEMA}]},
    ("responses", "format"): {"text": {"format": FORMAT}},
    ("messages", "tool"): {"tools": [TOOL | {"input_schema": SCHEMA}]},
    ("messages", "format"): {"output_config": {"format": FORMAT}},
}
both_ways = pytest.mark.parametrize("stream", [False, True])


def under(node, *keys):
    """Every value that stands under one of the keys, at any depth."""
    for key, value in (
        node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    ):
        yield from [value] if key in keys else under(value, *keys)


def hidden_number(received):
    return re.search(r"<ID_NUMBER_\w+>", received.body.decode())[0]


def answer_with(provider, dialect, stream, reply_to):
    def answer(received):
        whole, events = getattr(dialects, dialect)(reply_to(received))
        return list(events) if stream else whole

    provider.script(answer)


@both_ways
@pytest.mark.parametrize(("dialect", "kind"), ASKS)
def test_a_hidden_integer_comes_back_as_one(gateway, provider, dialect, kind, stream):
    def reply_to(received):
        hidden = hidden_number(received)
        if kind == "tool":
            return dialects.Reply("", hidden, ["save"])
        return dialects.Reply(json.dumps({"text": hidden}))

    answer_with(provider, dialect, stream, reply_to)
    response = gateway.ask(TEXT, dialect, stream=stream, **ASKS[dialect, kind])
    [sent] = under(provider.last.json, "parameters", "input_schema", "schema")
    validate({"text": hidden_number(provider.last)}, sent)
    assert str(NUMBER) not in provider.seen and "ID_NUMBER" not in response.text

    body = events_of(response.text) if stream else response.json()
    if kind == "format":
        written = [answer_text(response)]
    elif dialect == "responses":
        # On a stream, three events repeat the whole.
        written = [each for each in under(body, "arguments") if each]
        written += ["".join(under(body, "delta"))] if stream else []
    elif dialect == "messages" and not stream:
        written = [json.dumps(each) for each in under(body, "input")]
    else:
        written = ["".join(under(body, "arguments", "partial_json"))]
    assert written and all(json.loads(each) == {"text": NUMBER} for each in written)


@both_ways
@pytest.mark.parametrize("kind", ["tool", "format"])
def test_a_hidden_integer_in_geminis_own_schemas(start, provider, sanitizer, kind, stream):
    def answer(received):
        value = {"id": hidden_number(received)}
        parts = [
            {"functionCall": {"name": "save", "args": value}}
            if kind == "tool"
            else {"text": json.dumps(value)}
        ]
        return list(gemini.events(parts)) if stream else gemini.answer(parts)

    schema = {"type": "OBJECT", "properties": {"id": {"type": "INTEGER"}}}
    asks = {
        "tool": {
            "tools": [{"functionDeclarations": [{"name": "save", "parameters": schema}]}],
            "toolConfig": {"functionCallingConfig": {"mode": "ANY"}},
        },
        "format": {"generationConfig": {"responseMimeType": "application/json", "responseSchema": schema}},
    }
    routes = routes_to(f"{provider.url}/v1beta", 'kind = "gemini_native"')
    gateway = start(f"{routes}[sanitizer]\nport = {sanitizer.port}\n")
    provider.script(answer)
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    response = gateway.http.post(f"/v1beta/models/m:{method}", json=gemini.request(TEXT) | asks[kind])
    assert [each["type"] for each in next(under(provider.last.json, "anyOf"))] == ["INTEGER", "STRING"]
    body = events_of(response.text) if stream else response.json()
    written = next(under(body, "args")) if kind == "tool" else json.loads("".join(under(body, "text")))
    assert written == {"id": NUMBER}


@both_ways
@pytest.mark.parametrize("dialect", ["chat", "responses", "messages"])
def test_the_gateway_asks_for_altered_placeholders(gateway, provider, dialect, stream):
    answer_with(provider, dialect, stream, lambda got: dialects.Reply(f"Ask **{got.prompt[1:-1].lower()}**."))
    response = gateway.ask(MAIL, dialect, stream=stream)
    assert answer_text(response) == f"Ask **{MAIL}**."
    assert "email_address" not in response.text


def test_the_gateway_says_what_is_to_be_embedded(mocked, mock):
    gateway = mocked()
    gateway.http.post("/v1/embeddings", json={"model": "m", "input": MAIL})
    gateway.ask(MAIL, "responses")
    assert [call.get("for_embedding") for call in mock.calls["/sanitize"]] == [True, None]
