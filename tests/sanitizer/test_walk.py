import json

import pytest

from nymgate.contract.envelopes import Tenant
from tests.sanitizer.harness import CARD, EMAIL, NAME, OTHER, PLACEHOLDER, Local, chat, placeholder_of

PIXELS = "iVBORw0KGgoAAAANSUhEUg=="
DATA_URL = f"data:image/png;base64,{PIXELS}"
STRIP = '[policy]\nunscreened_media = "strip"'


def user(*blocks):
    return chat({"role": "user", "content": list(blocks)})


def call(arguments):
    function = {"name": "send", "arguments": arguments}
    return chat({"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": function}]})


def arguments_of(content):
    return content["messages"][0]["tool_calls"][0]["function"]["arguments"]


@pytest.mark.parametrize(
    "body",
    [
        EMAIL,
        [{"id": EMAIL}],
        {"type": EMAIL, EMAIL: 1},
        chat({"role": "system", "content": EMAIL}, "thanks"),
        chat({"role": "assistant", "reasoning_content": EMAIL}),
        chat("hi", stop=[EMAIL], user=EMAIL, metadata={"id": EMAIL}, made_up={"type": EMAIL}),
        user({"type": "made_up", "id": EMAIL, "name": EMAIL, "payload": [{"type": EMAIL}]}),
        user(
            {
                "type": "tool_use",
                "id": "t",
                "name": "f",
                "input": {"signature": EMAIL, EMAIL: {"model": EMAIL}},
            }
        ),
        user({"type": "mcp_tool_result", "content": [{"type": "text", "text": EMAIL}]}),
        user({"type": "document", "title": EMAIL, "source": {"type": "text", "data": EMAIL}}),
        user({"type": "thinking", "thinking": EMAIL, "signature": ""}),
        {"model": "m", "instructions": EMAIL, "input": [{"content": EMAIL}, {"output": [{"stdout": EMAIL}]}]},
        {
            "model": "m",
            "prompt": {"id": "p", "variables": {"id": EMAIL, "b": {"type": "input_text", "text": EMAIL}}},
        },
        {"model": "m", "query": EMAIL, "documents": [EMAIL, {"id": EMAIL}]},
    ],
)
def test_text_is_found_wherever_it_stands(local, body):
    hidden = json.dumps(local.hide(body))
    assert PLACEHOLDER.sub(EMAIL, hidden) == json.dumps(body)
    assert EMAIL not in hidden


@pytest.mark.parametrize(
    "record", [CARD, int(CARD), {"type": "order", "id": CARD}, {"role": "admin", "signature": NAME}]
)
def test_what_a_tool_returns_is_data_whatever_its_keys(local, record):
    parts = [record, {"type": "input_file", "file_id": f"file-{CARD}"}]
    for body in (
        chat({"role": "tool", "content": parts}),
        user({"type": "tool_result", "content": parts}),
        {"model": "m", "input": [{"type": "function_call_output", "output": parts}]},
    ):
        hidden = json.dumps(local.hide(body))
        assert (hidden.count(CARD), f"file-{CARD}" in hidden, NAME in hidden) == (1, True, False)


@pytest.mark.parametrize(
    "table",
    [
        {"data": [[447120, 447100]], "columns": ["mrn", "fee"]},
        {"fields": [{"name": "mrn"}, {"name": "fee"}], "rows": [["447120", 447100], None]},
        {"values": [["mrn", "fee"], ["447120", "447100"]]},
    ],
)
def test_a_cell_of_a_table_in_data_has_its_columns_name_as_context(tmp_path, table):
    local = Local(tmp_path, finds={r"(?<=^mrn: ).+": "ID_NUMBER"})
    hidden = json.dumps(local.hide(table))
    assert ("447120" in hidden, "447100" in hidden, "mrn" in hidden) == (False, True, True)


def test_a_rerank_document_keeps_its_text_when_its_image_is_withheld(tmp_path):
    local = Local(tmp_path, STRIP)
    hidden = local.hide({"model": "m", "documents": [{"text": f"By {NAME}", "image": PIXELS}]})
    assert PLACEHOLDER.sub("*", json.dumps(hidden["documents"])).startswith(
        '[{"text": "By *\\n[An attachment'
    )
    assert PIXELS not in json.dumps(hidden)


def test_protocol_is_untouched_even_when_it_spells_a_known_value(local):
    schema = {"type": "object", "properties": {"tolvaas": {"default": EMAIL}}, "required": ["tolvaas"]}
    tool = {
        "type": "function",
        "function": {"name": "tolvaas", "description": f"For {NAME}", "parameters": schema},
    }
    body = chat({"role": "tool", "tool_call_id": "tolvaas", "content": "ok"}, tools=[tool], seed=int(CARD))
    body["model"] = "tolvaas"
    hidden = json.dumps(local.hide(body))
    assert PLACEHOLDER.sub("*", hidden) == json.dumps(body).replace(EMAIL, "*").replace(NAME, "*")


def test_json_in_a_string_changes_only_where_a_value_stood(local):
    written = '{"to" :  "Zo\\u00eb \\"Z\\" Hart", "price":1.50,\n "ssn": 219099999, "note": "\\u00e9\\/"}'
    reply = local.sanitize(call(written))
    assert PLACEHOLDER.sub("*", arguments_of(reply["content"])) == (
        '{"to" :  "* \\"*\\" *", "price":1.50,\n "ssn": "*", "note": "\\u00e9\\/"}'
    )
    name = json.loads(arguments_of(reply["content"]))["to"]
    assert local.restore(reply, name)["content"] == 'Zoë "Z" Hart'


def test_a_number_gains_quotes_only_where_the_provider_parses_the_json(local):
    inner = json.dumps({"who": 'Zoë "Z" Hart', "ssn": 219099999})
    reply = local.sanitize(call(json.dumps({"body": inner})))
    hidden = json.loads(arguments_of(reply["content"]))["body"]
    assert hidden.endswith(f'"ssn": {placeholder_of(reply, "US_SSN")}}}')
    assert local.restore(reply, hidden)["content"] == inner


@pytest.mark.parametrize("written", [f'{{"to": "{NAME}', f"{{to: {NAME}, ", f"just {NAME}", f'["{NAME}\\'])
def test_broken_arguments_are_still_hidden(local, written):
    hidden = arguments_of(local.hide(call(written)))
    assert "Maren" not in hidden and "Tolvaas" not in hidden


def test_a_span_across_json_tokens_leaves_the_structure(tmp_path):
    local = Local(tmp_path, finds={r'Ida", null, 77, "Berg': "PERSON"})
    hidden = json.loads(arguments_of(local.hide(call('["Ida", null, 77, "Berg", 5]'))))
    assert [bool(PLACEHOLDER.fullmatch(str(each))) for each in hidden] == [True, False, True, True, False]


def test_pasted_json_restores_to_the_same_text(local):
    reply = local.sanitize(chat('{"ssn": 219099999}'))
    assert "219099999" not in json.dumps(reply["content"])
    assert local.restore(reply, reply["content"])["content"] == chat('{"ssn": 219099999}')


def test_a_key_is_context_and_a_hidden_number_becomes_a_string(local):
    reply = local.sanitize({"ssn": 219099999, "count": 3, "big": 10**30})
    assert reply["content"] == {"ssn": placeholder_of(reply, "US_SSN"), "count": 3, "big": 10**30}


def test_redacted_keys_lose_no_value(tmp_path):
    local = Local(tmp_path, '[policy.entities]\nEMAIL_ADDRESS = "redact"')
    assert list(local.hide({"a@example.org": 1, "b@example.org": 2}).values()) == [1, 2]


def test_a_chat_name_gets_a_placeholder_without_brackets(local):
    turns = [
        {"role": "user", "name": "m_t", "content": "hi"},
        {"role": "function", "name": "f", "content": "x"},
    ]
    names = [turn["name"] for turn in local.hide(chat(*turns))["messages"]]
    assert PLACEHOLDER.fullmatch(f"<{names[0]}>") and names[1] == "f"


MEDIA = [
    ({"type": "image_url", "image_url": {"url": DATA_URL}}, "text"),
    ({"type": "input_audio", "input_audio": {"data": PIXELS, "format": "wav"}}, "text"),
    ({"type": "file", "file": {"file_data": PIXELS, "filename": EMAIL}}, "text"),
    ({"type": "input_image", "image_url": f"https://example.org/{PIXELS}"}, "input_text"),
    ({"type": "document", "source": {"type": "base64", "data": PIXELS}, "title": EMAIL}, "text"),
    ({"type": "image", "data": PIXELS, "mimeType": "image/png"}, "text"),
]


@pytest.mark.parametrize(("block", "text_type"), MEDIA)
def test_media_is_withheld_blocked_or_allowed(tmp_path, block, text_type):
    (stripped,) = Local(tmp_path, STRIP).hide(user(block))["messages"][0]["content"]
    assert stripped.keys() == {"type", "text"} and stripped["type"] == text_type
    assert "policy.unscreened_media" in stripped["text"]
    blocked = Local(tmp_path, '[policy]\nunscreened_media = "block"').sanitize(user(block))
    assert blocked["blocked"]["code"] == "unscreened_media"
    allowed = json.dumps(Local(tmp_path, '[policy]\nunscreened_media = "allow"').hide(user(block)))
    assert PLACEHOLDER.sub(EMAIL, allowed) == json.dumps(user(block)) and EMAIL not in allowed


def test_media_where_no_text_block_fits(local):
    screenshot = {"type": "computer_screenshot", "image_url": DATA_URL}
    items = [
        {"type": "computer_call_output", "output": screenshot},
        {"type": "x_call", "input": {"a": DATA_URL}},
    ]
    hidden = local.hide({"model": "m", "input": items})
    assert PIXELS not in json.dumps(hidden)
    assert hidden["input"][0]["output"]["type"] == "computer_screenshot"


def test_a_tool_added_mid_conversation_is_treated_as_any_other(local):
    tool = {"name": "tolvaas", "description": f"Books for {NAME}"}
    added = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool}}
    update = {"type": "configuration_update", "tools": {"add": [{"definition": tool}], "remove": [tool]}}
    for body in (user(added), {"model": "m", "input": [update]}):
        assert PLACEHOLDER.sub("*", json.dumps(local.hide(body))) == json.dumps(body).replace(NAME, "*")


def test_a_format_set_mid_conversation_decides_the_escaping(local):
    update = {"type": "configuration_update", "text": {"format": {"type": "json_schema"}}}
    reply = local.sanitize({"model": "m", "input": [{"content": 'Zoë "Z" Hart'}, update]})
    assert local.jobs.mapping(reply["restoration_token"], Tenant()).json_answer


def test_models_and_tools_keep_their_names_wherever_they_are_named(local):
    sources = {"client_tool_results": {"tools": [{"type": "tool_reference", "name": "tolvaas"}]}}
    fallback = {"type": "fallback", "from": {"model": "tolvaas-2"}, "to": {"model": "tolvaas-1"}}
    body = user({"type": "text", "text": NAME}, fallback) | {"tools": [{"url_sources": sources}]}
    assert PLACEHOLDER.sub("*", json.dumps(local.hide(body))) == json.dumps(body).replace(NAME, "*")


def test_a_fetched_pdf_is_withheld_as_a_document(local):
    source = {"type": "base64", "media_type": "application/pdf", "data": PIXELS}
    fetched = {"type": "web_fetch_result", "content": {"type": "document", "title": EMAIL, "source": source}}
    hidden = local.hide(user({"type": "web_fetch_tool_result", "content": fetched}))
    document = hidden["messages"][0]["content"][0]["content"]["content"]
    assert (document["type"], document["source"]["type"]) == ("document", "text")
    assert "withheld" in document["source"]["data"]
    assert PLACEHOLDER.fullmatch(document["title"])


def test_settings_keep_their_names_when_a_secret_spells_one(local):
    result = {"type": "tool_result", "is_error": True, "content": "A_PASSWORD=top_p B_PASSWORD=is_error"}
    hidden = local.hide(user(result) | {"top_p": 0.5})
    assert hidden["top_p"] == 0.5
    assert hidden["messages"][0]["content"][0].keys() == result.keys()


def test_keys_and_tokens_of_the_protocol_are_not_read_as_secrets(tmp_path):
    local = Local(tmp_path, finds={r"(?<=key: )\S+|(?<=token: )\S+": "SECRET", EMAIL: "EMAIL_ADDRESS"})
    hidden = local.hide(chat("hi", prompt_cache_key=f"thread-7/{EMAIL}", resumption={"token": "r7"}))
    assert hidden["resumption"] == {"token": "r7"}
    assert PLACEHOLDER.sub("*", hidden["prompt_cache_key"]) == "thread-7/*"


UUID = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
DIGEST = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"


def test_the_clients_own_ids_are_no_secrets_though_data_beside_them_is(tmp_path):
    local = Local(tmp_path, finds={r"[0-9a-f-]{36,64}": "SECRET", EMAIL: "EMAIL_ADDRESS"})
    ids = {
        "metadata": {"user_id": json.dumps({"device_id": DIGEST, "session_id": UUID})},
        "client_metadata": {"installation": UUID},
        "prompt_cache_key": UUID,
        "safety_identifier": DIGEST,
    }
    assert local.hide(chat("hi", **ids)) == chat("hi", **ids)
    hidden = local.hide(chat("hi", metadata={"key": DIGEST, "user_id": f"{UUID}/{EMAIL}"}))["metadata"]
    assert [PLACEHOLDER.sub("*", each) for each in hidden.values()] == ["*", f"{UUID}/*"]


def test_a_field_stays_within_its_length_limit(local):
    key = "/".join(["a@example.org"] * 4)
    reply = local.sanitize(chat("hi", prompt_cache_key=key, metadata={"short": key, "long": key * 9}))
    assert PLACEHOLDER.fullmatch(reply["content"]["prompt_cache_key"])
    assert [len(PLACEHOLDER.findall(each)) for each in reply["content"]["metadata"].values()] == [4, 1]
    assert local.restore(reply, reply["content"])["content"]["prompt_cache_key"] == key


@pytest.mark.parametrize("more", [{}, {"input": [1, 2, 3]}, {"input": "key"}, {"messages": []}])
def test_a_record_with_the_protocols_keys_is_still_read(local, more):
    record = {"model": "Corolla", "id": CARD, "status": CARD, **more}
    assert PLACEHOLDER.sub(CARD, hidden := json.dumps(local.hide(record))) == json.dumps(record)
    assert CARD not in hidden


@pytest.mark.parametrize("key", ["signature", "model", "fingerprint"])
@pytest.mark.parametrize("value", [f"Regards, {NAME}", "ines@example.org", CARD, int(CARD), {"name": NAME}])
def test_data_under_the_key_of_a_signature_or_a_model_is_hidden(local, key, value):
    for record in ({"messages": [{"body": "Hi", key: value}]}, {"prompt": "Hi", key: value}):
        hidden = json.dumps(local.hide(record))
        assert not [each for each in (NAME, CARD, "ines") if each in hidden]


def test_real_signatures_and_models_are_not_read(local):
    body = chat({"role": "assistant", "content": "Hi", "signature": f"Eq+{CARD}/x="}, model="claude@20250514")
    assert local.hide(body) == body
    routed = chat("Hi", model=f"{NAME} 7B")
    assert local.sanitize(routed, route="*")["content"] == routed


def test_token_ids_from_a_gateway_are_refused_whatever_stands_beside_them(local):
    assert local.sanitize({"id": "x", "input": [1, 2]}, route="m")["blocked"]["code"] == "token_ids"


def test_other_providers_protocol_is_untouched(tmp_path):
    local = Local(tmp_path, finds={"Tolvaas": "PERSON"})
    message = {"role": "assistant", "provider_specific_fields": {"thought_signature": "Tolvaas"}}
    source = {"type": "azure_search", "parameters": {"authentication": {"key": "Tolvaas"}}}
    between_agents = {"type": "agent_message", "author": "/root/Tolvaas", "agent": {"agent_name": "Tolvaas"}}
    body = chat(
        message, between_agents, models=["Tolvaas"], provider={"order": ["Tolvaas AI"]}, data_sources=[source]
    )
    assert local.hide(body) == body


def test_what_the_provider_wrote_goes_back_as_it_wrote_it(local):
    thought = {"type": "thinking", "thinking": "hm", "signature": "s"}
    first = local.sanitize(chat(f"Who is {NAME}?"))

    def written(*more):
        result = {
            "type": "web_search_result",
            "title": f"{NAME} or {placeholder_of(first)}",
            "encrypted_content": "e",
        }
        blocks = [
            thought,
            {"type": "web_search_tool_result", "content": [result]},
            {"type": "text", "text": f"{placeholder_of(first)} knows {OTHER}"},
        ]
        return {"role": "assistant", "content": [*blocks, *more]}

    for answer, rest, fields in (
        (written(thought), [f"And {OTHER}?"], {}),
        (written(), [], {"resumption": {"type": "enabled", "token": "r"}}),
    ):
        delivered = local.restore(first, answer)["content"]
        assert delivered["content"][2]["text"] == f"{NAME} knows {OTHER}"
        assert local.hide(chat(f"Who is {NAME}?", delivered, *rest, **fields))["messages"][1] == answer
    # With nothing that binds it, the model's text is scanned like any other.
    assert OTHER not in json.dumps(local.hide(chat("Hi", written(), "Thanks")))


def nested(depth):
    return [nested(depth - 1)] if depth else EMAIL


@pytest.mark.parametrize(
    ("content", "fields", "code"),
    [
        ({"model": "m", "input": [[1, 2]]}, {}, "token_ids"),
        ({"model": "m", "prompt": [1, 2]}, {}, "token_ids"),
        (nested(101), {}, "too_deep"),
        (chat("hi", logit_bias=nested(120)), {}, "too_deep"),
        (EMAIL, {"truncated": True}, "truncated"),
        (EMAIL, {"entities": ["EMAIL_ADRESS"]}, "unknown_entity_type"),
    ],
)
def test_refusals_carry_nothing_of_the_content(local, content, fields, code):
    reply = local.sanitize(content, **fields)
    assert reply["blocked"]["code"] == code
    assert isinstance(reply["content"], str) and EMAIL not in json.dumps(reply)


def test_the_deepest_content_allowed_is_scanned(local):
    assert "EMAIL_ADDRESS_" in json.dumps(local.hide(nested(100)))


def test_an_answer_keeps_placeholders_and_loses_logprobs(local):
    asked = placeholder_of(local.sanitize(EMAIL), "EMAIL_ADDRESS")
    choice = {
        "message": {"role": "assistant", "content": f"PASSWORD={asked} {EMAIL}"},
        "logprobs": {"content": []},
    }
    reply = local.sanitize({"choices": [choice]}, direction="response")
    kept, made = PLACEHOLDER.findall(reply["content"]["choices"][0]["message"]["content"])
    assert kept == asked != made
    assert reply["content"]["choices"][0]["logprobs"] is None
    assert "restoration_token" not in reply and "note" not in reply
