import random
import re

from nymgate.core.detect.terms import Terms


def test_deeply_nested_terms_are_all_found_as_whole_words():
    dice = random.Random(3)
    terms = ["annabella smith-jones jr"[:length].strip(" -") for length in range(3, 25)] + ["smith", "jr ann"]
    words = [*terms, "annabellas", "xanna", *["plain words between them"] * 30]
    for _ in range(50):
        text = " ".join(dice.choices(words, k=40))
        expected = {
            (term, found.start(), found.start() + len(term))
            for term in terms
            for found in re.finditer(rf"(?<!\w)(?={re.escape(term)}(?!\w))", text)
        }
        assert set(Terms(terms).find(text)) == expected


def test_a_run_that_hundreds_of_terms_match_everywhere_is_covered_by_few_matches():
    terms = ["a1" * length for length in range(4, 224)]
    text = "a1" * 5000
    found = Terms(terms, inside_words=set(terms)).find(text)
    assert len(found) < 3 * len(text)
    assert {place for _, start, end in found for place in range(start, end)} == set(range(len(text)))
