"""Forms of one name share a placeholder, two people never do, and every spelling comes back as it was."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nymgate.core.placeholders.names import read_name
from tests.sanitizer.harness import NAME, OTHER, Local, chat

WORD = r"(?:(?i:maria|keller|lopez|tom|jan|berg|sean|xiaoming|li|garcía)|O'Brien)"
FINDS = {
    rf"\b(?:[MT]\. |van der )?{WORD}(?: (?:van der |J\. )?{WORD})*(?: K\.| III)?(?![^\W\d])": "PERSON",
    "王小明?|(?<!王)小明|王(?=先生)": "PERSON",
    r"\w+@example\.org": "EMAIL_ADDRESS",
}
CODE = re.compile(r"<PERSON_\w+>")
ASK = {"restore_altered": True}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return Local(tmp_path_factory.mktemp("names"), finds=FINDS)


def lettered(text):
    """With A for the first placeholder, B for the second, and so on."""
    letters = {}
    return CODE.sub(lambda found: letters.setdefault(found[0], "ABCDEFG"[len(letters)]), text)


def texts(body):
    return [message["content"] for message in body["messages"]]


def answered(*turns):
    roles = ("user", "assistant")
    return chat(*({"role": roles[number % 2], "content": text} for number, text in enumerate(turns)))


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("Dr. Maria Keller: ask Maria or Ms Keller.", "Dr. A: ask A.first or Ms A.last."),
        ("Maria Keller is listed as KELLER, Maria", "A is listed as A.last2, A.first"),
        ("Maria Keller, or M. Keller, or maria keller", "A, or A.full2, or A.full3"),
        ("maria keller, that is Maria Keller", "A.full2, that is A"),
        ("Maria called. She signs as Maria Keller.", "A.first called. She signs as A."),
        ("Maria Keller signed as Maria K. today", "A signed as A.full2 today"),
        ("Maria Keller met Tom Lopez. Thank Maria, Tom and me.", "A met B. Thank A.first, B.first and me."),
        ("Maria Keller met Tom Keller. Thank Maria.", "A met B. Thank A.first."),
        ("Xiaoming Li wrote. Answer Ms Li.", "A wrote. Answer Ms A.last."),
        ("王小明来了。王先生说小明很好。", "A来了。A.last2先生说A.first2很好。"),
        ("Jan van der Berg wrote. Thank Mr van der Berg.", "A wrote. Thank Mr A.last."),
        ("Sean O'Brien is here. Greet Sean.", "A'B is here. Greet A.first."),
    ],
)
def test_forms_of_a_name_are_linked_and_restored_exactly(local, text, sent):
    reply = local.sanitize(text)
    assert lettered(reply["content"]) == sent
    assert local.restore(reply, reply["content"])["content"] == text


@pytest.mark.parametrize(
    "text",
    [
        "Maria Keller and Maria Lopez. Ask Maria.",
        "Ask Maria. I mean Maria Keller, not Maria Lopez.",
        "Maria Keller and Tom Keller. Ask Keller.",
        "Maria Keller was out, so Mr Keller signed.",
        "Ms Xiaoming Li was out, so Mr Li signed.",
        "Xiaoming Li invites Mr and Mrs Li.",
        "Maria Keller came with her mother, Mrs Keller.",
        "Maria Keller left. Another Maria came, and Maria stayed.",
        "Maria Keller met Maria Quillfeather.",
        "Maria Keller met Bruno Keller.",
        "Maria Keller met T. Keller.",
        "Tom Keller and Keller Jr.",
        "Tom Keller and Tom Keller III",
        "王小明和王小。",
        "Maria Keller and Maria J. Keller",
        "Tom Maria and Maria Tom",
        "owner: Maria Keller\nfirst,last\nMaria,Lopez",
        json.dumps({"owner": "Maria Keller", "guest": {"first_name": "Maria", "last_name": "Lopez"}}),
        {"owner": "Maria Keller", "guest": {"first_name": "Maria", "last_name": "Lopez"}},
    ],
)
def test_where_it_may_be_somebody_else_nothing_is_linked(local, text):
    assert not re.search(r">\.(first|last|full)", json.dumps(local.hide(text)))


def test_a_full_name_keeps_its_placeholder(local):
    assert local.hide("Maria and Ms Keller are Maria Keller").endswith(" " + local.hide("Maria Keller"))


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("Maria Keller", "Maria", "Keller"),
        ("KELLER Maria", "Maria", "KELLER"),
        ("Jan van der Berg", "Jan", "van der Berg"),
        ("Maria J. Keller", "Maria", "Keller"),
        ("Maria García Lopez", "Maria", "García Lopez"),
        ("Tom Sean Keller", "Tom", "Keller"),
        ("Keller", "Keller", "Keller"),
    ],
)
def test_the_model_can_write_a_part_that_it_never_saw(local, name, first, last):
    reply = local.sanitize(name, **ASK)
    person = reply["content"]
    answer = f"Hi {person}.first! Dear Ms {person}.last, _{person}.first_name_ {person}.lastly"
    assert local.restore(reply, answer)["content"] == f"Hi {first}! Dear Ms {last}, _{first}_ {name}.lastly"
    assert ".first" in reply["note"]


def test_a_patronymic_is_neither_a_first_name_nor_a_surname():
    for name in ("Ольга Петровна Смирнова", "Смирнова Ольга Петровна"):
        assert read_name(name)[:2] == ("Ольга", "Смирнова")
    assert read_name("Maria Anna Petrovich")[:2] == ("Maria", "Petrovich")


def test_a_plain_call_is_told_of_no_marks_and_reads_none(local):
    reply = local.sanitize("Maria Keller")
    assert ".first" not in reply["note"]
    assert local.restore(reply, reply["content"] + ".first")["content"] == "Maria Keller.first"


def test_a_mark_means_nothing_after_another_type(local):
    reply = local.sanitize("ada@example.org", **ASK)
    assert local.restore(reply, reply["content"] + ".first")["content"] == "ada@example.org.first"


def test_a_provider_held_history_keeps_its_people_and_marks(local):
    first = local.sanitize({"model": "m", "input": "Maria Keller, or KELLER"})
    person = CODE.search(first["content"]["input"])[0]
    second = local.sanitize(
        {"model": "m", "input": "ask keller, KELLER"}, parent_token=first["restoration_token"]
    )
    assert second["content"]["input"] == f"ask {person}.last3, {person}.last2"
    third = local.sanitize(
        {"model": "m", "input": "Tom Keller, or KELLER"}, parent_token=second["restoration_token"]
    )
    assert lettered(third["content"]["input"]) == "A, or B"
    assert local.restore(third, f"{person}.last2 {person}.last3")["content"] == "KELLER keller"


PIECES = [
    "Maria Keller",
    "Maria",
    "Ms Keller",
    "Mr Keller",
    "KELLER",
    "maria keller",
    "Maria Lopez",
    "Tom Keller",
]
GLUE = [" said ", ", ", ".first ", ".last_name ", ".full2 ", "2 ", "_x ", ". ", " and my sister "]
TURN = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(GLUE)), min_size=1, max_size=4).map(
    lambda pairs: "".join(piece + glue for piece, glue in pairs)
)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(turns=st.lists(TURN, min_size=3, max_size=3))
def test_any_conversation_restores_exactly_and_keeps_its_earlier_bytes(local, turns):
    reply = local.sanitize(answered(*turns), **ASK)
    assert texts(local.restore(reply, reply["content"])["content"]) == turns
    assert texts(local.hide(answered(turns[0]))) == texts(reply["content"])[:1]


@pytest.mark.parametrize("is_signed", [False, True])
def test_an_everyday_word_that_a_mark_gave_goes_back_as_that_mark(tmp_path, is_signed):
    local = Local(tmp_path, finds={"Mark Brown": "PERSON"})
    reply = local.sanitize(chat("Greet Mark Brown"), **ASK)
    person = CODE.search(texts(reply["content"])[0])[0]
    written = [{"type": "text", "text": f"Hi {person}.first, Mr {person}.last, mark the date."}]
    written += [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}] * is_signed
    answer = local.restore(reply, {"role": "assistant", "content": written})["content"]
    assert answer["content"][0]["text"] == "Hi Mark, Mr Brown, mark the date."
    assert texts(local.hide(chat("Greet Mark Brown", answer, "Mark it done")))[1:] == [
        written,
        "Mark it done",
    ]


def test_the_system_prompt_does_not_change_with_the_first_message(local):
    system = {"role": "system", "content": "You work for Maria."}
    assert texts(local.hide(chat(system, "I am Maria Keller")))[0] == texts(local.hide(chat(system, "Hi")))[0]


def embedded(local, text, **fields):
    return local.hide({"model": "m", "input": [text]}, for_embedding=True, **fields)["input"][0]


def test_every_form_of_a_name_shares_words_with_it_in_an_embedding(local):
    placeholder, alias = embedded(local, "Maria Keller").split(" ", 1)
    assert placeholder == local.hide("Maria Keller")
    given_name, surname = alias.strip("<>").split(" ", 1)
    assert embedded(local, "maria keller").endswith(alias)
    assert embedded(local, "Ms Keller") == f"Ms <{surname}>"
    assert embedded(local, "M. Keller") == f"<{surname}>"
    assert embedded(local, "KELLER, Maria").startswith(f"<{surname}>, <{given_name} ")
    assert surname not in embedded(local, "Maria Lopez")
    assert surname not in embedded(local, "Maria Keller", tenant={"org": "other"})


def test_an_embedding_is_known_by_its_body_where_the_gateway_does_not_say(local):
    sent = embedded(local, "Ms Keller")
    assert local.hide({"model": "text-embedding-3-small", "input": "Ms Keller"})["input"] == sent
    assert local.hide({"model": "m", "input": "Ms Keller", "encoding_format": "base64"})["input"] == sent
    assert local.hide({"model": "m", "input": "Ms Keller"})["input"] != sent


def test_a_redacted_name_gets_no_mark_or_alias(tmp_path):
    local = Local(tmp_path, '[policy]\nentities = { PERSON = "redact" }', FINDS)
    assert local.hide("Maria Keller, or Maria") == "<PERSON>, or <PERSON>"
    assert embedded(local, "Maria Keller") == "<PERSON>"


def test_the_findings_list_each_placeholder_as_it_stands(tmp_path):
    local = Local(tmp_path)
    text = rf"{NAME} wrote. Maren, or Ms Tolvaas, met Zo\u00eb \"Z\" Hart and {OTHER}.last week."
    reply = local.sanitize(text)
    listed = sorted(reply["findings"][0]["placeholders"], key=len, reverse=True)
    values = dict(zip(listed, local.restore(reply, listed)["content"], strict=True))
    assert re.sub("|".join(map(re.escape, listed)), lambda found: values[found[0]], reply["content"]) == text
