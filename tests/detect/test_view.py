import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nymgate.core.detect.view import normalise
from tests.detect.marked import check


@pytest.mark.parametrize(
    ("sent", "seen"),
    [
        (r"a\nb\\nc\\\"d\/e", 'a\nb\nc"d/e'),
        (r"Ren\u00e9e \ud83d\ude00 Ren\xc3\xa9e", "Renée 😀 Renée"),
        ("Ren%C3%A9e%20a%2540b 100% %zz %d", "Renée a@b 100% %zz %d"),
        ("a&#64;b&commat;c&amp;lt;&nbsp;&nope; &copy=1", "a@b@c< &nope; &copy=1"),
        ("Ｒｅ\u200bne\u0301e\u00a0٤２\u2011７", "Renée 42-7"),
        ("\x1b[1;32mok\x1b[0m \\u001b[0m", "ok "),
        ("lone \ud800", "lone \ufffd"),
        (r"C:\users\nils\temp\a.txt D:\new\test", r"C:\users\nils\temp\a.txt D:\new\test"),
        (r"C:\\users\\nils\\temp\nnext", "C:\\users\\nils\\temp\nnext"),
        (r"Q:\nyes", "Q:\nyes"),
    ],
)
def test_reads_as_a_person_would(sent, seen):
    assert normalise(sent).text == seen


@pytest.mark.parametrize(
    "marked",
    [
        r'{"text": "Bye,\n⟦tove@example.org⟧\tand \u003c⟦nils\u0040example.org⟧\u003e"}',
        r'"{\"text\": \"Bye,\\n⟦tove@example.org⟧\\n\", \"account_no\": \"⟦4471-2205⟧\"}"',
        "/join?who=⟦tove%2Bx%40example.org⟧&tel=⟦%2B44%20161%20496%200233⟧",
        "<td>⟦tove&#64;example&#46;org⟧</td>",
        "\u200b⟦４１１１\u00a0１１１１\u00a0１１１１\u00a0１１\u200d１１⟧\u200b",
        "⟦415\u2013555\u20130182⟧ \udc80",
    ],
)
def test_values_are_found_in_their_original_spelling(marked):
    check(marked)


def test_a_name_inside_an_escaped_path_maps_back_alone():
    text = r"open C:\\Users\\nils\\temp\\a.txt"
    view = normalise(text)
    start = view.text.index("nils")
    assert text[slice(*view.original(start, start + 4))] == "nils"


FRAGMENTS = [
    *'\\\\\\"/\nnutb1 é😀\u200b＠',
    "C:",
    "users",
    "u0041",
    "%41",
    "&lt;",
    "\x1b[0m",
    "\x01",
    "x41",
    "'",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join), st.booleans())
def test_no_span_cuts_a_json_escape(value, ascii_only):
    text = json.dumps(value, ensure_ascii=ascii_only)[1:-1]
    view = normalise(text)
    previous = 0
    for position in range(len(view.text)):
        start, end = view.original(position, position + 1)
        assert previous <= start < end <= len(text)
        json.loads(f'"{text[:start]}<X>{text[end:]}"')
        previous = start
