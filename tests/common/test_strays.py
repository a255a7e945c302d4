import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nymgate.common.strays import Strays

KNOWN = {
    "<SECRET_K7QX2MHA>": "SECRET",
    "<PERSON_2>": "PERSON",
    "#AB3DEFGH2K#": "SECRET",
    "[[phone:1]]": "PHONE_NUMBER",
}
REQUEST = json.dumps([*KNOWN, "A test of <SECRET_ZZZZ2222>,\n<PERSON_7> and [[phone:5]]"])
TOOLS = {"*": ("PERSON",), "edit": ("SECRET", "PHONE_NUMBER")}

STRAYS = [
    *KNOWN,
    *(
        "<SECRET_GNUJBA3A>",
        "<SECRET_GNUJBAXA>",
        "<SECRET_ABCD1234>",
        "<PERSON_3>",
        "#AB3DEFG2K#",
        "[[phone:2]]",
    ),
    *("SECRET_K7QX2MHA", "[PERSON_2]", "<secret_k7qx2mha>", "<KEY_K7QX2MHA>", r"<SECRET\_K7QX2MHA>"),
    *("<SECRET_K7QX2MH>", "SECRET_K7QX2MHAs", "<SECRET_K7XQ2MHA>", "&lt;SECRET_GNUJBA3A&gt;"),
    *("%3CSECRET_GNUJBA3A%3E", r"\u003cSECRET_GNUJBA3A\u003e"),
]
ORDINARY = [
    *("<YOUR_PASSWORD>", "<ITEM_1>", "<SECRET>", "<SECRET_KEY>", "<SECRET_PASSWORD>", "<PERSON_NAME>"),
    *("<SECRET_BASE64>", "PERSON_3", "person_2", "MY_PERSON_2", "PERSON_2_NAME", "PERSON_20", "#INCLUDE#"),
    *("<SECRET_OUT_GNUJBA3A>", "<CREDIT_CARD_GNUJBA3A>", "<SECRET_ZZZZ2222>", "<PERSON_7>", "[[phone:5]]"),
]


def strays():
    return Strays(lambda: REQUEST, KNOWN, TOOLS)


@pytest.mark.parametrize("text", STRAYS + ORDINARY)
def test_a_stray_is_told_from_its_near_misses(text):
    for value in (text, f"KEY={text}\n", {"lines": [f"a\n{text} b"]}, json.dumps({"k": f"a\n{text}"})):
        assert bool(strays().in_input("edit", value)) == (text in STRAYS)


@given(st.sampled_from(STRAYS + ORDINARY), st.integers(1, 40), st.integers(0, 200))
def test_any_cut_of_a_stream_gives_the_same_verdict_before_the_input_is_whole(text, size, padding):
    source = json.dumps({"a": "x_y " * padding + text + " z" * padding})
    watch = strays().watch("edit")
    verdicts = [watch.feed(source[start : start + size]) for start in range(0, len(source), size)]
    assert any(verdicts) == (text in STRAYS)
    assert text in STRAYS or not watch.feed("", is_final=True)


def test_a_type_that_a_tool_may_not_get_is_kept_on_purpose():
    assert not strays().in_input("mail", "<SECRET_K7QX2MHA> <SECRET_GNUJBA3A> SECRET_K7QX2MHA #AB3DEFGH2K#")
    assert strays().in_input("mail", "<PERSON_2>")
