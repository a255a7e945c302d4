"""Gemini's native API, with the official SDK against a loopback provider."""

import base64
import json

import httpx
import pytest
from google import genai
from google.genai import errors, types

from nymgate.gateway.upstream import routing
from tests.support import gemini
from tests.support.local_gateway import events_of, routes_to

NAME, EMAIL = "Maren Holloway", "m.holloway@example.org"
TEXT = f'Write to {NAME} at {EMAIL}, and say "hi".'
GENERATE = "/v1beta/models/m:generateContent"


@pytest.fixture
def gateway(start, provider, sanitizer):
    tables = routes_to(f"{provider.url}/v1beta", 'kind = "gemini_native"').replace(
        'provider = "mock" }', 'provider = "mock", model = "gemini-x" }'
    )
    return start(f"{tables}[sanitizer]\nport = {sanitizer.port}\n")


@pytest.fixture
def client(gateway, provider):
    options = types.HttpOptions(base_url=gateway.url, client_args={"trust_env": False})
    with genai.Client(api_key="own-key", vertexai=False, http_options=options) as sdk:
        yield sdk
    assert NAME not in provider.seen and EMAIL not in provider.seen


def parts_of(client, stream, **request):
    models = client.models
    chunks = (
        models.generate_content_stream(model="m", **request)
        if stream
        else [models.generate_content(model="m", **request)]
    )
    return [part for chunk in chunks for part in chunk.candidates[0].content.parts]


def text_of(parts, thought=None):
    return "".join(part.text or "" for part in parts if part.thought is thought)


@pytest.mark.parametrize("stream", [False, True])
def test_text_and_thoughts_come_back(client, provider, stream):
    config = {"system_instruction": f"You help {NAME}.", "thinking_config": {"include_thoughts": True}}
    parts = parts_of(client, stream, contents=TEXT, config=config)
    assert (text_of(parts), text_of(parts, thought=True)) == (TEXT, f"Thinking of {TEXT}")
    sent = provider.last
    assert sent.path == f"/v1beta/models/gemini-x:{'streamGenerateContent' if stream else 'generateContent'}"
    assert sent.headers["x-goog-api-key"] == "own-key"
    own, note = sent.json["systemInstruction"]["parts"]
    assert own["text"].startswith("You help <CLIENT_") and "placeholder" in note["text"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_gets_real_values_and_its_signed_turn_returns_unchanged(client, provider, stream):
    got = []

    def send_letter(text: str) -> dict:
        """Sends a letter for Maren Holloway."""
        got.append(text)
        return {"id": EMAIL, "name": NAME}

    chat = client.chats.create(model="m", config={"tools": [send_letter]})
    answers = chat.send_message_stream(TEXT) if stream else [chat.send_message(TEXT)]
    said = text_of([part for each in answers for part in each.candidates[0].content.parts])
    assert got == [TEXT] and EMAIL in said and NAME in said
    # The provider answers 400 to a call whose signature or arguments have changed.
    assert [len(each.json["contents"]) > 1 for each in provider.requests] == [False, True]


@pytest.mark.parametrize("stream", [False, True])
def test_json_mode_stays_valid(client, stream):
    text = r'Ask Teodor "Teo" Brask\Vik.'
    schema = {"type": "object", "properties": {"text": {"type": "string", "description": f"For {NAME}"}}}
    config = {"response_mime_type": "application/json", "response_schema": schema}
    assert json.loads(text_of(parts_of(client, stream, contents=text, config=config))) == {"text": text}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("where", ["response_schema", "response_json_schema", "tool"])
def test_a_hidden_number_can_meet_a_schema(client, provider, stream, where):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
    config = {"response_mime_type": "application/json", where: schema}
    if where == "tool":
        tools = [{"function_declarations": [{"name": "find", "parameters": schema}]}]
        config = {"tools": tools, "tool_config": {"function_calling_config": {"mode": "ANY"}}}

    def answer(received):
        value = {"id": gemini.last_text(received.json).split()[-1]}
        parts = [
            {"functionCall": {"name": "find", "args": value}}
            if where == "tool"
            else {"text": json.dumps(value)}
        ]
        return list(gemini.events(parts)) if stream else gemini.answer(parts)

    provider.script(answer)
    parts = parts_of(client, stream, contents="My customer number is 48213977", config=config)
    assert (parts[0].function_call.args if where == "tool" else json.loads(text_of(parts))) == {
        "id": 48213977
    }
    assert "48213977" not in provider.seen and '"anyOf"' in provider.seen


@pytest.mark.parametrize("kind", ["text/csv", "application/octet-stream"])
def test_inline_data_is_read_or_withheld(gateway, provider, kind):
    data = f"email\n{EMAIL}\n".encode() if kind == "text/csv" else bytes(range(256))
    blob = {"inlineData": {"mimeType": kind, "data": base64.b64encode(data).decode()}}
    returned = {"functionResponse": {"name": "read", "response": {}, "parts": [blob]}}
    provider.script(lambda got: gemini.answer(got.json["contents"][0]["parts"][:1]))
    reply = gateway.http.post(GENERATE, json={"contents": [{"parts": [blob, returned]}]})
    if kind != "text/csv":
        assert reply.status_code == 400 and "policy.unscreened_media" in reply.text
        reply = gateway.http.post(GENERATE, json={"contents": [{"parts": [{"text": "Go on"}, returned]}]})
    own, tools = provider.last.json["contents"][0]["parts"]
    from_tool = base64.b64decode(tools["functionResponse"]["parts"][0]["inlineData"]["data"]).decode()
    for text in (own["text"], from_tool) if kind == "text/csv" else (from_tool,):
        assert EMAIL not in text and ("<EMAIL_ADDRESS_" if kind == "text/csv" else "withheld") in text
    assert (EMAIL in reply.text) == (kind == "text/csv")


def test_counting_and_embedding(client, provider):
    assert client.models.count_tokens(model="m", contents=TEXT).total_tokens > 0
    assert list(provider.last.json) == ["contents"]
    config = {"title": NAME, "task_type": "RETRIEVAL_DOCUMENT", "output_dimensionality": 768}
    assert len(client.models.embed_content(model="m", contents=[TEXT, EMAIL], config=config).embeddings) == 2
    assert {(each["model"], each["outputDimensionality"]) for each in provider.last.json["requests"]} == {
        ("models/gemini-x", 768)
    }


def test_the_demo_model_and_the_list_of_models(client, provider):
    assert client.models.generate_content(model="demo", contents=TEXT).text.endswith(f"You get back: {TEXT}")
    streamed = "".join(
        each.text for each in client.models.generate_content_stream(model="demo", contents=TEXT)
    )
    assert streamed.endswith(TEXT) and "[EMAIL_ADDRESS_" in streamed
    assert client.models.count_tokens(model="demo", contents=TEXT).total_tokens > 0
    assert [model.name for model in client.models.list()] == ["models/demo"]
    assert not provider.requests


def test_errors_have_googles_shape(client, provider):
    with pytest.raises(errors.ClientError) as refused:
        client.caches.create(model="m", config={"contents": TEXT})
    assert (refused.value.code, refused.value.status) == (404, "NOT_FOUND")
    provider.script(lambda _: [gemini.answer([{"text": "One"}]), "cut"])
    with pytest.raises(errors.ServerError, match="cut the connection"):
        parts_of(client, True, contents=TEXT)


def snake(value):
    if isinstance(value, dict):
        return {
            "".join(f"_{c.lower()}" if c.isupper() else c for c in key): snake(each)
            for key, each in value.items()
        }
    return [snake(each) for each in value] if isinstance(value, list) else value


SIGNATURE = "CiQB0e2Kb7xQ9vLm4TzR8sWn1YpAc3HdJf6Ug5EoIi2Nq0XkVrBtMyS+dGhpcw=="
SCHEMA = {"type": "OBJECT", "properties": {"to": {"type": "STRING", "description": "@", "enum": ["@"]}}}
CALL = {"id": "536228741", "name": "Maren_Holloway"}
EVERY_FIELD = {
    "systemInstruction": {"parts": [{"text": "@"}]},
    "contents": [
        {"parts": {"text": "@"}},
        {
            "role": "model",
            "parts": [
                {"text": "@", "thought": True, "thoughtSignature": SIGNATURE},
                {"functionCall": {**CALL, "args": {"id": "@", "@": 1}}, "thoughtSignature": SIGNATURE},
                {"executableCode": {"language": "PYTHON", "code": "@"}},
                {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "@"}},
                {"toolCall": {"toolType": "GOOGLE_SEARCH_WEB", "args": {"queries": ["@"]}}},
                {"toolResponse": {"response": {"model": "@"}}, "partMetadata": {"id": "@"}},
                {"audioTranscription": {"text": "@"}},
            ],
        },
        {"role": "user", "parts": [{"functionResponse": {**CALL, "response": {"model": "@", "role": "@"}}}]},
    ],
    "tools": [
        {"functionDeclarations": [{"name": CALL["name"], "description": "@", "parameters": SCHEMA}]},
        {"functionDeclarations": [{"name": "b", "parametersJsonSchema": SCHEMA, "response": SCHEMA}]},
    ],
    "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [CALL["name"]]}},
    "generationConfig": {
        "seed": 536228741,
        "temperature": 0.2,
        "stopSequences": ["@"],
        "responseSchema": SCHEMA,
    },
    "safetySettings": [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_NONE"}],
    "labels": {"team": "@"},
    "tomorrowsField": {"id": "@"},
}


@pytest.mark.parametrize("spell", [dict, snake])
@pytest.mark.parametrize("counting", [False, True])
def test_every_text_is_hidden_and_nothing_else_changes(gateway, provider, spell, counting):
    body = spell(
        {"generateContentRequest": EVERY_FIELD | {"model": "models/gemini-x"}} if counting else EVERY_FIELD
    )
    provider.script(lambda _: {})
    path = "/v1beta/models/m:countTokens" if counting else GENERATE
    assert gateway.http.post(path, content=json.dumps(body).replace("@", EMAIL)).status_code == 200
    sent = provider.last.json
    request = next(iter(sent.values())) if counting else sent
    parts = (request.get("systemInstruction") or request["system_instruction"])["parts"]
    assert "placeholder" in parts.pop()["text"]
    assert parts[0]["text"].startswith("<EMAIL_ADDRESS_")
    assert json.loads(json.dumps(sent).replace(parts[0]["text"], "@")) == body


def test_names_are_embedded_as_in_openais_api(default_sanitizer):
    def sanitized(body):
        reply = httpx.post(f"{default_sanitizer.url}/sanitize", json={"content": body}, trust_env=False)
        return reply.json()["content"]

    text = "The contract was signed by Greta Holm."
    expected = {"content": {"parts": [{"text": sanitized({"model": "embed", "input": text})["input"]}]}}
    request = {"content": {"parts": [{"text": text}]}}
    assert sanitized(request) == expected != request
    assert sanitized({"requests": [request]}) == {"requests": [expected]}
    assert sanitized(gemini.request(text))["contents"][0]["parts"] != expected["content"]["parts"]


def test_a_record_with_geminis_words_is_still_data(sanitizer):
    record = {"candidates": [{"id": "536-22-8741", "signature": EMAIL}], "contents": [{"model": EMAIL}]}
    reply = httpx.post(f"{sanitizer.url}/sanitize", json={"content": record}, trust_env=False)
    assert EMAIL not in reply.text and "536-22-8741" not in reply.text


def test_beside_a_cache_the_note_is_a_turn(gateway, provider):
    gateway.http.post(GENERATE, json={"cachedContent": "cachedContents/a1", **gemini.request(TEXT)})
    sent = provider.last.json
    assert "systemInstruction" not in sent and "placeholder" in sent["contents"][0]["parts"][0]["text"]


def test_a_key_in_the_query_goes_on_as_a_header(gateway, provider):
    assert gateway.http.post(f"{GENERATE}?key=own-key", json=gemini.request(TEXT)).status_code == 200
    assert (provider.last.headers["x-goog-api-key"], provider.last.query) == ("own-key", "")


@pytest.mark.parametrize(
    "ending", ["streamGenerateContent", "generateContent?alt=sse", "generateContent?alt=proto"]
)
def test_an_answer_that_could_not_be_restored_is_not_asked_for(gateway, provider, ending):
    reply = gateway.http.post(f"/v1beta/models/m:{ending}", json=gemini.request(TEXT))
    assert (reply.status_code, reply.json()["error"]["status"]) == (400, "INVALID_ARGUMENT")
    assert not provider.requests


def test_streamed_arguments_grounding_and_several_candidates(gateway, provider):
    def events(received):
        said = gemini.last_text(received.json)
        for start in range(0, len(said), 5):
            for index in (0, 1):
                yield gemini.answer([{"text": said[start : start + 5]}], index=index)
        yield gemini.answer([{"functionCall": {"name": "send", "willContinue": True}}])
        for piece, more in ((said[:14], True), (said[14:], False)):
            argument = {"jsonPath": "$.text", "stringValue": piece, "willContinue": more}
            yield gemini.answer([{"functionCall": {"partialArgs": [argument], "willContinue": more}}])
        yield gemini.answer([], finishReason="STOP", groundingMetadata={"webSearchQueries": [said]})

    provider.script(lambda received: list(events(received)))
    reply = gateway.http.post("/v1beta/models/m:streamGenerateContent?alt=sse", json=gemini.request(TEXT))
    candidates = [each["candidates"][0] for each in events_of(reply.text)]
    for index in (0, 1):
        parts = [part for each in candidates if each["index"] == index for part in each["content"]["parts"]]
        assert "".join(part.get("text", "") for part in parts) == TEXT
    calls = [part.get("functionCall", {}) for each in candidates for part in each["content"]["parts"]]
    assert "".join(each["stringValue"] for call in calls for each in call.get("partialArgs", ())) == TEXT
    assert candidates[-1]["groundingMetadata"] == {"webSearchQueries": [TEXT]}


@pytest.mark.parametrize("form", ["buffered", "streamed", "in pieces"])
def test_a_call_with_a_placeholder_that_cannot_be_restored_is_stopped(client, provider, form):
    stray = "<SECRET_GNUJBA3A>"
    parts = [{"functionCall": {"name": "write", "args": {"text": f"KEY={stray}"}}}]
    if form == "in pieces":
        pieces = [
            {"partialArgs": [{"jsonPath": "$.text", "stringValue": each}]} for each in (stray[:9], stray[9:])
        ]
        parts = [{"functionCall": each | {"willContinue": True}} for each in ({"name": "write"}, *pieces)]
    if form == "buffered":
        provider.script(lambda _: gemini.answer(parts, finishReason="STOP"))
        [part] = parts_of(client, False, contents=TEXT)
        assert part.function_call is None and "write" in part.text
        return
    provider.script(lambda _: list(gemini.events(parts)))
    got = []
    with pytest.raises(errors.APIError, match="tool_call_stopped"):
        got.extend(
            each.candidates[0] for each in client.models.generate_content_stream(model="m", contents=TEXT)
        )
    calls = [part.function_call for each in got for part in each.content.parts if part.function_call]
    assert all(call.will_continue for call in calls) and not any(each.finish_reason for each in got)
    assert "JBA3A" not in str(calls)


def test_with_no_config_the_callers_key_goes_to_geminis_provider_alone(
    start, provider, sanitizer, monkeypatch
):
    # No test may call the real ones.
    local = [
        each.model_copy(update={"api_base": type(each.api_base)(f"{provider.url}/{each.name}")})
        for each in routing._DEFAULT_PROVIDERS
    ]
    monkeypatch.setattr(routing, "_DEFAULT_PROVIDERS", local)
    gateway = start(f"[sanitizer]\nport = {sanitizer.port}\n")
    assert (
        gateway.http.post(GENERATE, json=gemini.request(TEXT)).json()["error"]["status"] == "UNAUTHENTICATED"
    )
    reply = gateway.http.post(GENERATE, json=gemini.request(TEXT), headers={"x-goog-api-key": "own-key"})
    assert reply.json()["candidates"][0]["content"]["parts"][0]["text"] == TEXT
    assert provider.last.path == "/gemini_native/models/m:generateContent"
    for path, headers in (("/v1beta/models?key=own-key", {}), ("/v1/models", {"x-goog-api-key": "own-key"})):
        provider.script(lambda _: {"models": []})
        assert gateway.http.get(path, headers=headers).json() == {"models": []}
        assert (provider.last.path, provider.last.headers["x-goog-api-key"]) == (
            "/gemini_native/models",
            "own-key",
        )
