"""Sanitizing a text piece by piece gives what sanitizing it whole gives."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from nymgate.gateway.streams.passages import Passages

VALUES = r"[a-z.]+@example\.org|J\. R\. Okafor|4556 7375\s8689 9855|(?<=Password:\n)\w+|王小明"
WORDS = [
    *("ann.lee@example.org", "J. R. Okafor", "4556 7375 8689 9855", "4556 7375\n8689 9855", "王小明"),
    *("Password:\nhunter22", "the", "the", "report", "is", "ready", "Dr.", "<PERSON_K7QX2MHA>", "好的"),
]
texts = st.lists(
    st.tuples(
        st.sampled_from(WORDS), st.sampled_from([" ", " ", " ", ". ", ", ", "\n", "\n\n", "。", " | "])
    ),
    max_size=150,
).map(lambda pairs: "".join(word + gap for word, gap in pairs))


def hide(text):
    return re.sub(VALUES, lambda found: f"<HIDDEN_{len(found[0])}>", text)


class Run:
    def __init__(self, text, size, sanitize=hide):
        self.raw = self.sanitized = ""
        self.most_held = self.shown = 0
        passages = Passages()
        for start in range(0, len(text) + size, size):
            passages.add(text[start : start + size])
            passages.ending = start >= len(text)
            if window := passages.window():
                self.shown += len(window)
                passage = passages.take(sanitize(window))
                self.raw += passage.raw
                self.sanitized += passage.sanitized
            self.most_held = max(self.most_held, min(start + size, len(text)) - len(self.raw))


@settings(max_examples=300)
@given(texts, st.sampled_from([1, 3, 7, 50, 400]))
def test_any_cut_gives_the_whole_texts_result(text, size):
    run = Run(text, size)
    assert (run.raw, run.sanitized) == (text, hide(text))


def test_a_sentence_goes_out_soon_after_its_end():
    assert Run("The report for the third quarter is ready to be read. " * 40, 4).most_held < 100


def test_text_without_sentences_still_flows():
    assert Run("word " * 2000, 4).most_held < 360
    assert Run("x" * 100_000, 16).most_held < 18_000


def test_the_sanitizer_reads_a_linear_amount():
    for unit in ("A short line.\n", "word ", "x", "ann.lee@example.org "):
        small, large = (Run(unit * (size // len(unit)), 16).shown for size in (40_000, 160_000))
        assert large < 4.5 * small


def test_the_head_of_a_long_table_is_shown_with_every_row():
    def by_header(window):
        return re.sub(r"\d{6}", "<ID>", window) if "| customer number |" in window else window

    table = "Intro. " * 90 + "\n\n| customer number |\n|---|\n" + "| 481516 |\n" * 400
    assert Run(table, 5, by_header).sanitized == by_header(table)


def test_a_value_of_many_lines_is_held_whole():
    def key_block(window):
        return re.sub(r"(?s)BEGIN\n.*?(END|\Z)", "<KEY>", window)

    text = (
        "Here it is.\nBEGIN\n"
        + "QUJDREVGR0hJSktMTU5PUA\n" * 130
        + "END\nKeep it safe, and tell nobody about it."
    )
    assert Run(text, 9, key_block).sanitized == key_block(text)
