import json

import pytest

from nymgate.gateway.dialects import anthropic, openai, responses
from nymgate.gateway.documents import encode, parse_fields

NOTE = 'A "note"'
BLOCK = {"type": "text", "text": NOTE}
CACHED = {"type": "text", "text": "Rules", "cache_control": {"type": "ephemeral"}}
USER, ASSISTANT = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}


def system(content, role="system"):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    ("add", "field", "before", "after"),
    [
        (openai.add_note, "messages", [USER], [system(NOTE), USER]),
        (openai.add_note, "messages", [system("Rules"), USER], [system(f"Rules\n\n{NOTE}"), USER]),
        (
            openai.add_note,
            "messages",
            [USER, system([CACHED], "developer")],
            [USER, system([CACHED, BLOCK], "developer")],
        ),
        (
            openai.add_note,
            "messages",
            [USER, ASSISTANT, system("Late")],
            [system(NOTE), USER, ASSISTANT, system("Late")],
        ),
        (openai.add_note, "messages", "malformed", "malformed"),
        (responses.add_note, "instructions", None, NOTE),
        (responses.add_note, "instructions", "Rules\\", f"Rules\\\n\n{NOTE}"),
        (anthropic.add_note, "system", None, [BLOCK]),
        (anthropic.add_note, "system", " \n", [BLOCK]),
        (anthropic.add_note, "system", [], [BLOCK]),
        (anthropic.add_note, "system", "Rules", [{"type": "text", "text": "Rules"}, BLOCK]),
        (anthropic.add_note, "system", [CACHED], [CACHED, BLOCK]),
        (anthropic.add_note, "system", 7, 7),
    ],
)
def test_the_note_ends_the_system_prompt(add, field, before, after):
    fields = parse_fields(json.dumps({field: before}, indent=1).encode())
    add(fields, NOTE)
    assert json.loads(encode(fields)) == {field: after}


def test_the_note_is_the_only_addition_and_does_not_depend_on_content(gateway, provider):
    for text in ("Nothing private", "Maren Holloway"):
        gateway.ask(text, "messages")
    plain, private = (request.json for request in provider.requests)
    assert plain["system"] == private["system"]
    assert private.keys() == {"model", "messages", "system"}


@pytest.mark.parametrize(
    ("add", "field", "turns"),
    [
        (openai.add_note, "messages", [USER]),
        (anthropic.add_note, "messages", [USER]),
        (responses.add_note, "input", [USER]),
        (responses.add_note, "input", "Hi"),
    ],
)
def test_the_note_starts_no_system_prompt_for_a_model_that_has_its_own(add, field, turns):
    fields = parse_fields(json.dumps({field: turns}, indent=1).encode())
    add(fields, NOTE, True)
    assert json.loads(encode(fields)) == {field: [system(NOTE, "user"), USER]}
