import pytest

from tests.sanitizer.harness import (
    EMAIL,
    NAME,
    OTHER,
    PLACEHOLDER,
    WORTH_CACHING,
    Local,
    chat,
    placeholder_of,
)

NUMBERED = '[policy]\nplaceholders = "numbered"'
SIGNED = {
    "role": "assistant",
    "content": [{"type": "thinking", "thinking": f"about {NAME}", "signature": "s"}],
}


def texts(content):
    return [turn["content"] for turn in content["messages"]]


def test_the_same_key_keeps_giving_the_same_placeholders(tmp_path, monkeypatch):
    monkeypatch.setenv("NYMGATE_PLACEHOLDER_KEY", "a key that must never change")
    local = Local(tmp_path, '[policy.entities]\nEMAIL_ADDRESS = { placeholder = "same_length" }')
    assert local.hide(f"{NAME} {EMAIL}", tenant={"org": "acme"}) == "<PERSON_VYF4FTSB> #BARTDJDV7SX2ACIPTU4#"


def test_placeholders_are_scoped_to_the_project_unless_widened(tmp_path):
    tenants = [
        {"org": "a", "project": "x", "key": "1"},
        {"org": "a", "project": "x"},
        {"org": "a", "project": "y"},
    ]
    first, same, other = (Local(tmp_path).hide(NAME, tenant=tenant) for tenant in tenants)
    assert first == same != other
    wide = Local(tmp_path, '[policy]\nplaceholder_scope = "org"')
    assert len({wide.hide(NAME, tenant=tenant) for tenant in tenants}) == 1


def test_a_collision_lengthens_the_later_placeholder(local, monkeypatch):
    monkeypatch.setattr("nymgate.core.placeholders.mapping._base32", lambda data: "A" * 8)
    reply = local.sanitize(f"{NAME}, {OTHER}")
    assert reply["content"] == "<PERSON_AAAAAAAA>, <PERSON_AAAAAAAAAAAAAAAA>"
    assert local.restore(reply, reply["content"])["content"] == f"{NAME}, {OTHER}"


def test_numbers_follow_the_conversation_and_skip_what_is_in_the_text(tmp_path):
    local = Local(tmp_path, NUMBERED)
    body = chat(f"Hi <PERSON_1>, {NAME}", f"{OTHER} owes {NAME}", system=OTHER)
    reply = local.sanitize(body)
    assert texts(reply["content"]) == ["Hi <PERSON_1>, <PERSON_3>", "<PERSON_2> owes <PERSON_3>"]
    assert local.restore(reply, reply["content"])["content"] == body


@pytest.mark.parametrize(
    "body",
    [
        {"model": "m", "input": NAME},
        {"model": "m", "input": NAME, "store": False, "previous_response_id": "r"},
        chat(NAME, thinking={"type": "enabled"}),
        chat(NAME, SIGNED),
    ],
)
def test_numbers_give_way_to_keyed_placeholders_where_they_would_shift(tmp_path, body):
    assert len(placeholder_of(Local(tmp_path, NUMBERED).sanitize(body))) == len("<PERSON_12345678>")


def test_overlaps_become_one_placeholder(tmp_path):
    local = Local(tmp_path, finds={"30355": "US_SSN", "5550177": "PHONE_NUMBER", "355501": "ID_NUMBER"})
    reply = local.sanitize("Call 3035550177, please.")
    assert PLACEHOLDER.sub("*", reply["content"]) == "Call *, please."
    assert local.restore(reply, reply["content"])["content"] == "Call 3035550177, please."


@pytest.mark.parametrize(
    ("found", "elsewhere", "expected"),
    [
        ("PASSWORD=plum-Otter-31", "try plum-Otter-31 next", "try * next"),
        (NAME, "see /home/maren and TOLVAAS's file", "see /home/* and *'s file"),
        (NAME, "a\\nTolvaas%20b Tol\u200bvaas", "a\\n*%20b *"),
        (NAME, "Marengo and Tolvaasen", "Marengo and Tolvaasen"),
        (NAME, "これはTolvaasさん", "これは*さん"),
        ("Ann sent it", "Annual: Ann, ann", "Annual: *, ann"),
        ("Will said so", "Will it? It will.", "Will it? It will."),
        ("pin: 4821", '{"value":"4821"} 48210', '{"value":"*"} 48210'),
        ("pin: 77", "77 and 177\n  77\tline\n77: line", "* and 177\n  77\tline\n77: line"),
        ("PASSWORD=Summer", "Summer, or summer", "*, or summer"),
        ("PASSWORD=Tq8&wrenLoft55", "bash: wrenLoft55: Tq8 not found", "bash: *: Tq8 not found"),
        ("PASSWORD=plum-Otter-31", "mysql -pplum-Otter-31 plum", "mysql -p* plum"),
        ("RABBITMQ_PASSWORD=rabbitmq", "image: rabbitmq", "image: rabbitmq"),
    ],
)
def test_a_found_value_is_hidden_elsewhere_as_a_whole_word(local, found, elsewhere, expected):
    reply = local.sanitize(chat(elsewhere, found))
    assert PLACEHOLDER.sub("*", texts(reply["content"])[0]) == expected
    assert local.restore(reply, reply["content"])["content"] == chat(elsewhere, found)


@pytest.mark.parametrize("later_type", ["ID_NUMBER", "US_SSN"])
def test_finding_a_value_again_as_another_type_changes_no_earlier_turn(tmp_path, later_type):
    local = Local(tmp_path, finds={r"(?<=a=)\w+": "SECRET", r"(?<=b=)\w+": later_type})
    history = ["about k7Qx2m", "a=k7Qx2m"]
    assert texts(local.hide(chat(*history, "b=k7Qx2m")))[:2] == texts(local.hide(chat(*history)))


def test_what_precedes_a_signed_block_never_changes(local):
    history = ["who is Tolvaas?", SIGNED, "Tolvaas or Quillfeather", SIGNED]
    second = texts(local.hide(chat(*history[:2], f"{history[2]}? {NAME}")))
    third = texts(local.hide(chat(*history[:2], f"{history[2]}? {NAME}", SIGNED, f"{OTHER}, Tolvaas")))
    assert third[:3] == second
    assert third[0] == "who is Tolvaas?" and third[1] == SIGNED["content"]
    assert PLACEHOLDER.sub("*", third[2]) == "* or Quillfeather? *"
    assert PLACEHOLDER.sub("*", third[4]) == "*, *"


def test_each_turn_scans_only_what_is_new_and_equals_a_cold_scan(tmp_path, monkeypatch):
    monkeypatch.setenv("NYMGATE_PLACEHOLDER_KEY", "one key for two replicas")
    warm, turns, before = Local(tmp_path / "warm"), [], []
    for number in range(40):
        turns.append(f"Turn {number} for {NAME} at {'a' * (number + 1)}@example.org. " + "filler " * 280)
        warm.detector.seen.clear()
        now = texts(warm.hide(chat(*turns)))
        assert warm.detector.seen == turns[-1:] and now[:-1] == before
        before = now
    assert texts(Local(tmp_path / "cold").hide(chat(*turns))) == before


def test_a_long_text_is_cut_once_and_comes_out_the_same_from_the_cache(local, monkeypatch):
    text = "name,email\n" + "".join(f"row {number},{EMAIL}\n" for number in range(3000))
    first = local.hide(text)
    assert PLACEHOLDER.sub(EMAIL, first) == text and EMAIL not in first
    monkeypatch.setattr("nymgate.core.scanning.find_bounds", None)
    local.detector.seen.clear()
    assert local.hide(text) == first and local.detector.seen == []


def test_the_span_cache_is_not_shared_between_tenants(local):
    for org in ("a", "b", "a"):
        local.sanitize(WORTH_CACHING, tenant={"org": org})
    assert local.detector.seen == [WORTH_CACHING] * 2


def test_a_short_request_is_scanned_again_rather_than_cached(local):
    assert local.hide(NAME) == local.hide(NAME) and local.detector.seen == [NAME] * 2


def test_a_parent_carries_its_values_forward_for_its_own_tenant(local):
    first = local.sanitize({"model": "m", "input": "PASSWORD=plum-Otter-31"})
    follow = {"model": "m", "input": "is plum-Otter-31 right?", "previous_response_id": "r"}
    second = local.sanitize(follow, parent_token=first["restoration_token"])
    placeholder = placeholder_of(first, "SECRET")
    assert second["inherited"] and second["content"]["input"] == f"is {placeholder} right?"
    third = local.sanitize({"model": "m", "input": "ok"}, parent_token=second["restoration_token"])
    assert local.restore(third, placeholder)["content"] == "plum-Otter-31"
    foreign = local.sanitize(follow, parent_token=first["restoration_token"], tenant={"org": "other"})
    assert "inherited" not in foreign and "restoration_token" not in foreign


def test_nothing_is_stored_without_a_reason(local):
    assert "restoration_token" not in local.sanitize("nothing here")
    assert "restoration_token" not in local.sanitize(NAME, reversible=False)
    assert local.jobs.state.vault._store.delete("*") == 0


def test_findings_count_every_occurrence(local):
    (finding,) = local.sanitize(f"{NAME}, {OTHER}, {NAME}")["findings"]
    assert (finding["entity_type"], finding["count"], len(finding["placeholders"])) == ("PERSON", 3, 2)
