"""A placeholder that the model altered is restored where its code leaves no doubt, and only if that is asked for."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nymgate.contract.envelopes import StreamLine, Tenant
from tests.sanitizer.harness import EMAIL, NAME, Local, placeholder_of

TEXT = f"{NAME}, {EMAIL}, PASSWORD=a&b/c9Xk2"


class Exchange:
    def __init__(self, local, **fields):
        self.local, self.reply = local, local.sanitize(TEXT, **fields)
        types = {"P": "PERSON", "E": "EMAIL_ADDRESS", "S": "SECRET"}
        self.codes = {key: placeholder_of(self.reply, name)[-9:-1] for key, name in types.items()}
        self.codes |= {key.lower(): code.lower() for key, code in self.codes.items()}
        self.mapping = local.jobs.mapping(self.reply["restoration_token"], Tenant())

    def restore(self, template):
        return self.local.restore(self.reply, template.format(**self.codes))

    def channel(self, **line):
        restorer = self.local.jobs.engine.restorer(self.mapping)
        return restorer, restorer.channel(StreamLine(0, "0/content", **line))


@pytest.fixture(scope="module")
def asked(tmp_path_factory):
    return Exchange(Local(tmp_path_factory.mktemp("altered")), restore_altered=True)


RESTORED = {
    "PERSON_{P}": NAME,
    "[PERSON_{P}]": NAME,
    "**PERSON_{P}**": f"**{NAME}**",
    r"<PERSON\_{P}>": NAME,
    r"\<EMAIL\_ADDRESS\_{E}\>": EMAIL,
    "&lt;PERSON_{P}&gt;": NAME,
    "&lt;SECRET_{S}&gt;": "a&amp;b/c9Xk2",
    "%3CPERSON_{P}%3E": "Maren%20Tolvaas",
    r"\u003cPERSON_{P}\u003e": NAME,
    "%3CPERSON%5F{P}%3E": "Maren%20Tolvaas",
    "&#60;PERSON_{P}&#62; &#x3C;PERSON_{P}&#x3e;": f"{NAME} {NAME}",
    "＜PERSON_{P}＞": NAME,
    "<ЛИЦО_{P}>": NAME,
    "<{P}>": NAME,
    "<person_{p}>": NAME,
    "email_address_{e}.": f"{EMAIL}.",
    "<PERSON_{P}s>": f"{NAME}s",
    "<PERSON_{P}'s>": f"{NAME}'s",
    "PERSON_{P}s Auto": f"{NAME}s Auto",
    "< PERSON_{P} >": NAME,
    "<PERSON {P}>": NAME,
    "<EMAIL_{E}>": EMAIL,
    "<EMAIL>_ADDRESS_{E}>": EMAIL,
    "to <EMAIL_ADDRESS_{E}": f"to {EMAIL}",
    "ask {P}.": f"ask {NAME}.",
    "PERSON_{P}.first, <PERSON_{P}.last>, [PERSON_{P}].last, <PERSON_{P}_FIRST>": "Maren, Tolvaas, Tolvaas, Maren",
    # What is around it stays.
    "[PERSON_{P}](notes.md)": f"[{NAME}](notes.md)",
    "users[PERSON_{P}]": f"users[{NAME}]",
    "[<PERSON_{P}>]": f"[{NAME}]",
    "<b>PERSON_{P}</b>": f"<b>{NAME}</b>",
    "a<PERSON_{P}": f"a<{NAME}",
    r"C:\Users\<person_{p}>": rf"C:\Users\{NAME}",
}
COUNTED = [
    "<PERSON_AAAA2222>",
    "%3Cperson_aaaa2222%3E",
    "<PERSON_7>",
    "PERSON_{P}_EMAIL",
    "PERSON_{P}X",
    "NAME_{P}",
]
ORDINARY = ["person_accounts", "SECRET_PASSWORD", "<div>", "PERSON_1", "a[0] < b"]


@pytest.mark.parametrize("written", RESTORED)
def test_an_altered_placeholder_is_restored(asked, written):
    reply = asked.restore(written)
    assert (reply["content"], reply["unresolved"]) == (RESTORED[written], 0)


@pytest.mark.parametrize("written", [*COUNTED, *ORDINARY])
def test_nothing_is_guessed_and_what_is_left_is_counted(asked, written):
    reply = asked.restore(written)
    assert (reply["content"], reply["unresolved"]) == (written.format(**asked.codes), int(written in COUNTED))


def test_a_plain_call_stays_exact_and_counts_what_it_leaves(tmp_path):
    plain = Exchange(Local(tmp_path))
    for written in ("PERSON_{P}", "<person_{p}>", r"<PERSON\_{P}>", "%3CPERSON_{P}%3E"):
        reply = plain.restore(written)
        assert (reply["content"], reply["unresolved"]) == (written.format(**plain.codes), 1)
    assert plain.channel()[1].feed("ask PERSON_") == "ask PERSON_"


@pytest.mark.parametrize("setting", [True, False])
def test_the_policy_overrules_the_caller(tmp_path, setting):
    local = Local(tmp_path, f"[policy]\nrestore_altered = {json.dumps(setting)}")
    assert (Exchange(local, restore_altered=not setting).restore("PERSON_{P}")["content"] == NAME) is setting


def test_a_numbered_placeholder_must_be_exact(tmp_path):
    local = Local(tmp_path, '[policy]\nplaceholders = "numbered"')
    reply = local.sanitize(NAME, restore_altered=True)
    assert local.restore(reply, "PERSON_1 <person_1> <PERSON_1>")["content"] == f"PERSON_1 <person_1> {NAME}"


def test_a_tools_arguments_stay_json(asked):
    arguments = r'{{"to": "\u003cPERSON_{P}\u003e", "text": "Hi,\nperson_{p} \\<PERSON\\_{P}\\>"}}'
    _, channel = asked.channel(format="json")
    restored = channel.feed(arguments.format(**asked.codes)) + channel.close()
    assert json.loads(restored) == {"to": NAME, "text": f"Hi,\n{NAME} {NAME}"}


@pytest.mark.parametrize(
    "written", ["https://other.example/?q=%3CSECRET_{S}%3E", "![](//other.example/PERSON_{P})"]
)
def test_altering_gets_no_value_into_a_link(asked, written):
    reply = asked.restore(written)
    assert reply["content"] == written.format(**asked.codes) and reply["withheld"]


@pytest.mark.parametrize(
    ("text", "held"),
    [
        ("the house", ""),
        ("a pers", "pers"),
        ("a person ", ""),
        ("PERSON_0", ""),
        ("<div", ""),
        ("x &l", "&l"),
        ("&amp", ""),
        ("IBAN_CODE", ""),
        ("to <EMAIL_ADDRESS_{E}>", ""),
        ("to &lt;EMAIL_ADDRESS_{E}&gt;", ""),
        ("to <PERSON_{P}>.fi", "<PERSON_{P}>.fi"),
        ("to <PERSON_{P}>. ", ""),
    ],
)
def test_a_stream_holds_only_what_could_become_one(asked, text, held):
    _, channel = asked.channel()
    channel.feed(text.format(**asked.codes))
    assert channel.held == len(held.format(**asked.codes))


BITS = [
    *RESTORED,
    *COUNTED,
    *ORDINARY,
    *" .<>[]_\\s(",
    "<PERSON_{P}>",
    ".first",
    ".last2",
    "_name",
    "{E}",
    "\\n",
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(bits=st.lists(st.sampled_from(BITS), min_size=1, max_size=5), size=st.sampled_from([1, 1, 2, 3, 7]))
def test_any_cut_gives_what_the_whole_text_gives(asked, bits, size):
    text = "".join(bits).format(**asked.codes)
    whole, _ = asked.channel()
    streamed, channel = asked.channel()
    pieces = [channel.feed(text[start : start + size]) for start in range(0, len(text), size)]
    assert "".join(pieces) + channel.close() == whole.restore(text, in_json=False)
    assert streamed.restored == whole.restored
