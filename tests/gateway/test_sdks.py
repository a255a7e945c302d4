"""The official clients, through the real sanitizer."""

import json

import anthropic
import openai
import pytest
from langchain_openai import ChatOpenAI, OpenAIEmbeddings

from tests.support.local_gateway import PATHS, answer_text, routes_to

TEXT = 'Ask Teodor "Teo" Brask\\Vik (teo@example.org) to call Zoë Ångström on +1 415 555 0132, if 1 <'
SECRETS = ("Teodor", "Brask", "teo@", "Ångström", "ngstr", "555 0132")
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}
USER = [{"role": "user", "content": TEXT}]


@pytest.fixture(autouse=True)
def nothing_leaks(provider):
    yield
    assert not [secret for secret in SECRETS if secret in provider.seen]


@pytest.fixture
def client(gateway):
    return openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="own-key", max_retries=0)


@pytest.fixture
def claude(gateway):
    return anthropic.Anthropic(base_url=gateway.url, api_key="own-key", max_retries=0)


def finished(resource, streamed, final, **request):
    if not streamed:
        return resource.create(model="m", **request)
    with resource.stream(model="m", **request) as stream:
        return getattr(stream, final)()


both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["buffered", "streamed"])


@both_ways
def test_chat_with_interleaved_choices_and_calls(client, streamed):
    tools = [
        {"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in ("save", "send")
    ]
    answer = finished(
        client.chat.completions, streamed, "get_final_completion", messages=USER, tools=tools, n=2
    )
    assert [choice.message.content for choice in answer.choices] == [TEXT, TEXT]
    calls = [call for choice in answer.choices for call in choice.message.tool_calls]
    assert [json.loads(call.function.arguments) for call in calls] == [{"text": TEXT}] * 4
    assert answer.usage.total_tokens == 12


@both_ways
@pytest.mark.parametrize(
    ("dialect", "json_mode"),
    [
        ("chat", {"response_format": {"type": "json_object"}}),
        ("responses", {"text": {"format": {"type": "json_object"}}}),
        ("messages", {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}}),
    ],
)
def test_json_mode_stays_json(gateway, dialect, json_mode, streamed):
    assert json.loads(answer_text(gateway.ask(TEXT, dialect, stream=streamed, **json_mode))) == {"text": TEXT}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_legacy_completions(client):
    assert client.completions.create(model="m", prompt=TEXT).choices[0].text == TEXT
    assert (
        "".join(
            part.choices[0].text for part in client.completions.create(model="m", prompt=TEXT, stream=True)
        )
        == TEXT
    )


@both_ways
def test_responses_with_reasoning_and_tools(client, streamed):
    tools = [{"type": "function", "name": "save", "parameters": SCHEMA}, {"type": "custom", "name": "run"}]
    request = {
        "input": USER,
        "instructions": "You work for Zoë Ångström",
        "tools": tools,
        "reasoning": {"summary": "auto"},
    }
    answer = finished(client.responses, streamed, "get_final_response", **request)
    thought, _, function, custom = answer.output
    assert (thought.summary[0].text, answer.output_text) == (f"Thinking of {TEXT}", TEXT)
    assert (json.loads(function.arguments), custom.input) == ({"text": TEXT}, TEXT)
    assert answer.instructions.startswith("You work for Zoë Ångström")


def test_responses_events_that_repeat_text_equal_the_joined_deltas(client):
    tools, json_mode = [{"type": "function", "name": "save"}], {"format": {"type": "json_object"}}
    events = list(client.responses.create(model="m", input=TEXT, tools=tools, text=json_mode, stream=True))
    assert [event.sequence_number for event in events] == list(range(len(events)))
    last = {event.type.removeprefix("response."): event for event in events}
    text, arguments = (
        "".join(event.delta for event in events if event.type == f"response.{stem}.delta")
        for stem in ("output_text", "function_call_arguments")
    )
    assert json.loads(text) == json.loads(arguments) == {"text": TEXT}
    assert text == last["output_text.done"].text == last["content_part.done"].part.text
    assert text == last["completed"].response.output_text
    assert (
        arguments == last["function_call_arguments.done"].arguments == last["output_item.done"].item.arguments
    )


@both_ways
@pytest.mark.parametrize("signs", [True, False], ids=["signed", "unsigned"])
def test_messages_with_thinking_and_tools(claude, provider, streamed, signs):
    provider.signs = signs
    request = {"messages": USER, "max_tokens": 99, "tools": [{"name": "save", "input_schema": SCHEMA}]}
    thought, text, call = finished(
        claude.messages, streamed, "get_final_message", thinking={"type": "adaptive"}, **request
    ).content
    assert thought.thinking == f"Thinking of {provider.last.prompt if signs else TEXT}"
    assert (text.text, call.input) == (TEXT, {"text": TEXT})
    assert "own-key" in provider.seen
    assert provider.last.headers["anthropic-version"] == claude.default_headers["anthropic-version"]


def test_forty_turns_keep_their_prefix_and_their_signatures(claude, provider):
    provider.piece = 11
    request = {
        "max_tokens": 99,
        "thinking": {"type": "adaptive"},
        "tools": [{"name": "save", "input_schema": SCHEMA}],
    }
    messages, earlier = [*USER], b""
    for turn in range(40):
        answer = finished(
            claude.messages, turn % 2, "get_final_message", messages=messages, system="Be brief.", **request
        )
        sent = provider.last.json
        history = json.dumps([sent["tools"], sent["system"], sent["messages"]]).encode()[:-2]
        assert history.startswith(earlier)
        earlier, note = history, f"Saved. Now tell guest{turn}@example.org"
        assert turn == 0 or answer.content[1].text == f"Saved. Now tell guest{turn - 1}@example.org"
        blocks = [block.model_dump(exclude_none=True, warnings=False) for block in answer.content]
        result = {"type": "tool_result", "tool_use_id": answer.content[2].id, "content": note}
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]
    assert "@example.org" not in provider.seen


def test_token_counts_are_of_what_the_real_call_sends(client, claude, provider):
    claude.messages.create(model="m", messages=USER, max_tokens=9)
    claude.beta.messages.count_tokens(model="m", messages=USER, betas=["some-beta-2026-01-01"])
    client.responses.create(model="m", input=TEXT)
    client.responses.input_tokens.count(model="m", input=TEXT)
    message, counted, response, input_counted = provider.requests
    assert (message.prompt, response.prompt) == (counted.prompt, input_counted.prompt)
    assert "some-beta-2026-01-01" in counted.headers["anthropic-beta"]
    assert "placeholder" in counted.json["system"][0]["text"]
    assert "placeholder" in input_counted.json["instructions"]


def test_the_other_endpoints(client, gateway, provider):
    assert len(client.embeddings.create(model="m", input=[TEXT, "plain"]).data) == 2
    assert client.moderations.create(input=TEXT).results[0].flagged is False
    assert client.images.generate(prompt=TEXT).data[0].revised_prompt == TEXT
    assert (
        client.audio.speech.create(model="m", voice="alloy", input=TEXT).content == bytes(range(256)) * 2048
    )
    ranked = gateway.http.post("/v1/rerank", json={"model": "m", "query": TEXT, "documents": [TEXT, "other"]})
    assert [result["document"]["text"] for result in ranked.json()["results"]] == [TEXT, "other"]
    assert len(provider.requests) == 5


def test_a_link_to_a_picture_is_refused_in_a_stored_conversation_too(client, provider):
    image = {"type": "input_image", "image_url": "https://example.org/id.png"}
    with pytest.raises(openai.BadRequestError, match="never fetched"):
        client.conversations.create(items=[{"role": "user", "content": [image]}])
    assert not provider.seen


def test_langchain(gateway):
    options = {"model": "m", "base_url": f"{gateway.url}/v1", "api_key": "own-key"}
    for responses_api in (False, True):
        model = ChatOpenAI(use_responses_api=responses_api, **options)
        assert "".join(part.text for part in model.stream(TEXT)) == TEXT
        tool = {"name": "save", "description": "Saves.", "parameters": SCHEMA}
        assert model.bind_tools([tool]).invoke(TEXT).tool_calls[0]["args"] == {"text": TEXT}
    assert OpenAIEmbeddings(check_embedding_ctx_length=False, **options).embed_query(TEXT)


def test_token_ids_are_refused_with_the_way_out(client, provider):
    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
        client.embeddings.create(model="m", input=[[791, 1567, 374]])
    assert not provider.requests


@both_ways
def test_the_demo_model_shows_the_masking_with_no_provider(start, sanitizer, streamed):
    gateway = start(f"[sanitizer]\nport = {sanitizer.port}")
    client, claude = (
        openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="-"),
        anthropic.Anthropic(base_url=gateway.url, api_key="-"),
    )
    texts = [answer_text(gateway.ask(TEXT, dialect, model="demo", stream=streamed)) for dialect in PATHS]
    with client.responses.stream(model="demo", input=TEXT) as stream:
        texts.append(stream.get_final_response().output_text)
    with claude.messages.stream(model="demo", messages=USER, max_tokens=9) as stream:
        texts.append(stream.get_final_text())
    for text in texts:
        seen, restored = text.split("\n")
        assert "[EMAIL_ADDRESS_" in seen
        assert "teo@" not in seen
        assert restored.endswith(TEXT)


@both_ways
def test_the_default_policy_hides_and_restores_a_letter(start, provider, default_sanitizer, streamed):
    gateway = start(f"{routes_to(provider.url)}[sanitizer]\nport = {default_sanitizer.port}")
    letter = (
        "Dear Mrs. Harriet Lindqvist, we charged card 4111 1111 1111 1111. Write to billing.desk@example.org."
    )
    assert answer_text(gateway.ask(letter, stream=streamed)) == letter
    assert not [
        value for value in ("Harriet", "Lindqvist", "4111 1111", "billing.desk") if value in provider.seen
    ]
