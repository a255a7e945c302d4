import json

import pytest

from nymgate.gateway import notes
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
        (notes.add_to_chat, "messages", [USER], [system(NOTE), USER]),
        (notes.add_to_chat, "messages", [system("Rules"), USER], [system(f"Rules\n\n{NOTE}"), USER]),
        (
            notes.add_to_chat,
            "messages",
            [USER, system([CACHED], "developer")],
            [USER, system([CACHED, BLOCK], "developer")],
        ),
        (
            notes.add_to_chat,
            "messages",
            [USER, ASSISTANT, system("Late")],
            [system(NOTE), USER, ASSISTANT, system("Late")],
        ),
        (notes.add_to_chat, "messages", "malformed", "malformed"),
        (notes.add_to_responses, "instructions", None, NOTE),
        (notes.add_to_responses, "instructions", "Rules\\", f"Rules\\\n\n{NOTE}"),
        (notes.add_to_messages, "system", None, [BLOCK]),
        (notes.add_to_messages, "system", " \n", [BLOCK]),
        (notes.add_to_messages, "system", [], [BLOCK]),
        (notes.add_to_messages, "system", "Rules", [{"type": "text", "text": "Rules"}, BLOCK]),
        (notes.add_to_messages, "system", [CACHED], [CACHED, BLOCK]),
        (notes.add_to_messages, "system", 7, 7),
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
