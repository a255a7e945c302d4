"""The provider gets a schema that a placeholder fits, and the caller a value that fits the caller's own."""

import copy
import json

import pytest
from jsonschema import Draft202012Validator, FormatChecker

from nymgate.contract.envelopes import StreamLine, Tenant
from nymgate.core.restore.spellings import iso_date
from tests.sanitizer.harness import EMAIL, NAME, Local, chat, placeholder_of

FINDS = {
    NAME: "PERSON",
    r"[a-z.]+@example\.org": "EMAIL_ADDRESS",
    r"\b4821\d{4}\b": "ID_NUMBER",
    r"\+1 415 555 0132": "PHONE_NUMBER",
    "12 March 1984": "DATE_OF_BIRTH",
}
TEXT = f"{NAME}, {EMAIL}, customer 48213977, phone +1 415 555 0132"
ID, MAIL, PHONE, PERSON = "@ID_NUMBER@", "@EMAIL_ADDRESS@", "@PHONE_NUMBER@", "@PERSON@"
INTEGER = {"type": "integer"}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return Local(tmp_path_factory.mktemp("schemas"), finds=FINDS)


def record(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def with_tool(schema, *messages, strict=True, **fields):
    function = {"name": "save", "strict": strict, "parameters": copy.deepcopy(schema)}
    return chat(*(messages or [TEXT]), tools=[{"type": "function", "function": function}], **fields)


def sent_schema(body):
    return body["tools"][0]["function"]["parameters"]


def fits(value, schema):
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema, format_checker=FormatChecker()).is_valid(value)


def as_the_model_writes(value, reply):
    text = json.dumps(value)
    for finding in reply["findings"]:
        text = text.replace(f"@{finding['entity_type']}@", finding["placeholders"][0])
    return text


def streamed(local, reply, text, size, tool):
    mapping = local.jobs.mapping(reply["restoration_token"], Tenant())
    channel = local.jobs.engine.restorer(mapping).channel(StreamLine(0, "0/call", format="json", tool=tool))
    return "".join(channel.feed(text[at : at + size]) for at in range(0, len(text), size)) + channel.close()


TREE = {"$defs": {"node": record(id=INTEGER, below={"type": "array", "items": {"$ref": "#/$defs/node"}})}}
CASES = {
    "integer": (INTEGER, ID, 48213977),
    "a plain integer": (INTEGER, 7, 7),
    "number": ({"type": "number", "minimum": 0}, ID, 48213977),
    "spaced integer": (INTEGER, PHONE, 14155550132),
    "nullable": ({"type": ["integer", "null"]}, ID, 48213977),
    "optional": ({"anyOf": [INTEGER, {"type": "null"}]}, ID, 48213977),
    "one of two": ({"oneOf": [INTEGER, {"type": "string", "format": "email"}]}, MAIL, EMAIL),
    "integer or string": ({"type": ["integer", "string"]}, ID, "48213977"),
    "integer or word": ({"anyOf": [INTEGER, {"type": "string", "enum": ["none"]}]}, ID, 48213977),
    "integer or address": ({"anyOf": [INTEGER, {"type": "string", "format": "email"}]}, ID, 48213977),
    "date": ({"type": "string", "format": "date"}, "@DATE_OF_BIRTH@", "1984-03-12"),
    "hyphens": ({"type": "string", "pattern": r"^\+1(-\d+){3}$"}, PHONE, "+1-415-555-0132"),
    "format": ({"type": "string", "format": "email"}, MAIL, EMAIL),
    "link": ({"type": "string", "format": "uri"}, f"mailto:{MAIL}", f"mailto:{EMAIL}"),
    "pattern": ({"type": "string", "pattern": r"^\d{8}$"}, ID, "48213977"),
    "prefix": ({"type": "string", "pattern": r"^C-\d{8}$"}, f"C-{ID}", "C-48213977"),
    "compact pattern": ({"type": "string", "pattern": r"^\+\d+$"}, PHONE, "+14155550132"),
    "lookahead": ({"type": "string", "pattern": r"^(?=4)\d+$"}, ID, "48213977"),
    "length": ({"type": "string", "maxLength": 6}, f"{PERSON}.first", "Maren"),
    "integer enum": ({"type": "integer", "enum": [48213977, 5]}, ID, 48213977),
    "untyped enum": ({"enum": [48213977, 5]}, ID, 48213977),
    "const": ({"type": "integer", "const": 48213977}, ID, 48213977),
    "string enum": ({"type": "string", "format": "email", "enum": [EMAIL]}, MAIL, EMAIL),
    "list": ({"type": "array", "items": INTEGER}, [ID, 3, ID], [48213977, 3, 48213977]),
    "pair": (
        {"type": "array", "prefixItems": [{"type": "string"}, INTEGER]},
        [ID, ID],
        ["48213977", 48213977],
    ),
    "map": ({"type": "object", "additionalProperties": INTEGER}, {'a"\\': ID}, {'a"\\': 48213977}),
    "recursive": (
        {"$ref": "#/$defs/node"},
        {"id": 1, "below": [{"id": ID, "below": []}]},
        {"id": 1, "below": [{"id": 48213977, "below": []}]},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_both_sides_get_what_fits_their_schema(local, name):
    field, written, wanted = CASES[name]
    # The text before it must not confuse the reading of the JSON, and stays a string.
    schema = record(note={"type": "string"}, field=field) | TREE
    reply = local.sanitize(with_tool(schema, f"{TEXT}, born 12 March 1984"), restore_altered=True)
    arguments = as_the_model_writes({"note": f'{ID} "field": [{{\\', "field": written}, reply)
    assert fits(json.loads(arguments), sent_schema(reply["content"]))
    assert "48213977" not in json.dumps(reply["content"])

    expected = {"note": '48213977 "field": [{\\', "field": wanted}
    assert fits(expected, schema)
    call = local.restore(reply, {"function": {"name": "save", "arguments": arguments}})["content"]
    assert json.loads(call["function"]["arguments"]) == expected
    block = {"type": "tool_use", "name": "save", "input": json.loads(arguments)}
    assert local.restore(reply, block)["content"]["input"] == expected
    for size, tool in ((1, "save"), (5, None)):
        assert streamed(local, reply, arguments, size, tool) == call["function"]["arguments"]


def test_other_values_are_checked_as_before(local):
    schema = record(id=INTEGER, mail={"type": "string", "format": "email"})
    sent = sent_schema(local.hide(with_tool(schema)))
    assert not fits({"id": "seven", "mail": EMAIL}, sent)
    assert not fits({"id": 7, "mail": "nobody"}, sent)
    assert fits({"id": 7, "mail": EMAIL}, sent)


def test_a_schema_changes_only_where_it_has_to(local):
    schema = record(
        id=INTEGER, stars={"type": "integer", "maximum": 5}, day={"type": "string", "format": "date"}
    )
    for body in (with_tool(schema, "Hello"), with_tool(schema, NAME), with_tool(schema, strict=False)):
        assert sent_schema(local.hide(body)) == schema
    for body in (with_tool(schema), with_tool(schema, strict=False, tool_choice="required")):
        sent = sent_schema(local.hide(body))["properties"]
        assert [name for name in sent if sent[name] != schema["properties"][name]] == ["id"]
    assert sent_schema(local.hide(with_tool(schema))) == sent_schema(
        local.hide(with_tool(schema, "48210000"))
    )


def test_a_tool_that_is_not_strict_gets_its_number_too(local):
    reply = local.sanitize(with_tool(record(id=INTEGER), strict=False))
    assert streamed(local, reply, as_the_model_writes({"id": ID}, reply), 3, "save") == '{"id": 48213977}'


def test_a_number_that_was_restored_without_its_spaces_stays_hidden(tmp_path):
    local = Local(tmp_path, finds=FINDS)
    reply = local.sanitize(with_tool(record(id=INTEGER)))
    assert local.hide("dial 14155550132") == "dial 14155550132"
    local.restore(
        reply, {"function": {"name": "save", "arguments": as_the_model_writes({"id": PHONE}, reply)}}
    )
    assert "14155550132" not in local.hide("dial 14155550132")


def test_what_is_no_number_stays_a_string(local):
    reply = local.sanitize(with_tool(record(id=INTEGER)))
    assert json.loads(streamed(local, reply, as_the_model_writes({"id": PERSON}, reply), 3, "save")) == {
        "id": NAME
    }
    assert streamed(local, reply, '{"id": "12", "id": "<ID_', 3, "save") == '{"id": "12", "id": "<ID_'


def test_held_counts_the_input_that_has_not_come_out(local):
    reply = local.sanitize(with_tool(record(id=INTEGER)))
    mapping = local.jobs.mapping(reply["restoration_token"], Tenant())
    channel = local.jobs.engine.restorer(mapping).channel(StreamLine(0, "0/call", format="json", tool="save"))
    begun = f'"{placeholder_of(reply, "ID_NUMBER")}'
    assert (channel.feed('{"id": ' + begun), channel.held) == ('{"id": ', len(begun))
    assert (channel.feed("x" * 2000)[:9], channel.held) == ('"48213977', 0)


@pytest.mark.parametrize("fields", [{"thinking": {"type": "adaptive"}}, {}])
def test_tools_do_not_change_before_a_signed_block(local, fields):
    def tools(*messages):
        tool = {"name": "save", "strict": True, "input_schema": record(id=INTEGER)}
        return local.hide(chat(*messages, tools=[tool], **fields))["tools"]

    signed = {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]}
    later = tools("Hello", signed, TEXT)
    assert later == tools("Hello")
    assert ("anyOf" in later[0]["input_schema"]["properties"]["id"]) is bool(fields)


@pytest.mark.parametrize(
    "odd",
    [
        {"type": 7, "enum": 3},
        {"properties": [], "items": "x"},
        {"$ref": "#/properties/a"},
        {"anyOf": {}},
        True,
    ],
)
def test_a_malformed_schema_is_passed_on(local, odd):
    reply = local.sanitize(with_tool(record(a=odd, id=INTEGER)))
    assert sent_schema(reply["content"])["properties"]["a"] == odd
    arguments = as_the_model_writes({"a": [{"b": ID}], "id": ID}, reply)
    assert json.loads(streamed(local, reply, arguments, 4, "save")) == {
        "a": [{"b": "48213977"}],
        "id": 48213977,
    }


def test_a_date_is_not_turned_into_a_number(tmp_path):
    local = Local(tmp_path, finds=FINDS | {"1984-03-07": "SECRET"})
    reply = local.sanitize(with_tool(record(year=INTEGER), f"{TEXT}, born 1984-03-07"))
    written = as_the_model_writes({"year": "@SECRET@"}, reply)
    assert streamed(local, reply, written, 3, "save") == '{"year": "1984-03-07"}'


def test_a_policy_that_only_observes_changes_no_schema(tmp_path):
    body = with_tool(record(id=INTEGER), reasoning={"effort": "low"})
    assert Local(tmp_path, "[policy]\nobserve_only = true", FINDS).hide(body) == body


def test_a_date_is_rewritten_only_if_it_has_one_reading():
    for written in ("March 4th, 1984", "4 de marzo de 1984", "04.03.1984", "1984/3/4", "1984年3月4日"):
        assert iso_date(written) == "1984-03-04", written
    assert iso_date("13/03/1984") == iso_date("03/13/1984") == "1984-03-13"
    for written in ("03/04/1984", "4 March 84", "March 1984", "30.02.1984", "4 March 2527", "4 5 6 1984"):
        assert iso_date(written) is None, written
