"""Word lists that follow from the lexicon and the training text."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress, islice

import numpy as np

from .examples import NOTHING, PERSON, Example
from .generate.names import Names, Pool
from .lexicon import (
    CASING,
    CITY,
    EITHER_CASE,
    ENGLISH,
    FOREIGN,
    GIVEN,
    LIKE_PERSON,
    LISTS,
    NAME_COUNT,
    SURNAME,
    USAGE,
    WORD,
    Lexicon,
    count_words,
    frequencies,
)
from .vectors import PieceVectors


def ordinary_words(
    lexicon: Lexicon, texts: Mapping[str, Sequence[Example]], people: Counter[str]
) -> dict[str, list[str]]:
    """Per language, common words that are not names of any kind. `texts` serve where wordfreq has no list."""
    candidates = {
        language: [word for word, _ in count_words(examples)[NOTHING].most_common() if len(word) < 16]
        for language, examples in texts.items()
    }
    for language, table in frequencies().items():
        candidates[language] = list(
            filter(WORD.fullmatch, islice(table, 60_000 if language == "en" else 40_000))
        )
    found = {}
    for language, words in candidates.items():
        if len(words) > 300:
            traits = lexicon[words]
            plain = (traits[:, LIKE_PERSON:USAGE].max(axis=1) <= 5) & (traits[:, LISTS] & (GIVEN | CITY) == 0)
            if language == "en":
                plain &= (traits[:, CASING] > 0) & (traits[:, CASING] < EITHER_CASE)
            else:
                plain &= (traits[:, LISTS] == 0) & (traits[:, NAME_COUNT] == 0)
            found[language] = [
                word for word in compress(words, plain) if len(word) > 1 and word not in people
            ]
    return found


def words_of_other_languages(lexicon: Lexicon, model: PieceVectors) -> dict[str, list[str]]:
    """Words that XLM-R knows mostly in lower case and wordfreq hardly knows, in clusters that are roughly languages."""
    scores = dict(map(tuple, model.vocabulary))
    rows = {
        piece[1:]: row
        for row, (piece, score) in enumerate(model.vocabulary)
        if piece[0] == "▁"
        and piece.islower()
        and piece[1:].isalpha()
        and score > scores.get(piece.title(), -np.inf) + 0.5
    }
    words = list(compress(rows, lexicon[list(rows)][:, [ENGLISH, FOREIGN]].max(axis=1) < 9))
    vectors = model.table[[rows[word] for word in words]]
    centres = vectors[:: len(words) // 60]
    for _ in range(8):
        nearest = (vectors @ centres.T / np.linalg.norm(centres, axis=1)).argmax(axis=1)
        centres = np.stack([vectors[nearest == cluster].mean(axis=0) for cluster in np.unique(nearest)])
    return {f"cluster {cluster}": list(compress(words, nearest == cluster)) for cluster in np.unique(nearest)}


def unlisted_names(lexicon: Lexicon) -> list[str]:
    words = [word for word in frequencies()["en"] if word.isalpha() and len(word) > 3]
    traits = lexicon[words]
    return list(compress(words, (traits[:, LIKE_PERSON] >= 9) & (traits[:, LISTS] & (GIVEN | SURNAME) == 0)))


def frequent_names(lexicon: Lexicon, listed: Pool) -> Pool:
    def frequent(names: list[str]) -> list[str]:
        words = sorted({name for name in names if name.isalpha() and name.isascii() and len(name) > 2})
        traits = lexicon[words]
        keep = (
            (traits[:, ENGLISH] >= 8) & (traits[:, LIKE_PERSON] >= 7) & (traits[:, CASING] >= EITHER_CASE - 3)
        )
        return list(compress(words, keep))

    return Pool(frequent(listed.given), frequent(listed.family))


def common_names(lexicon: Lexicon, listed: Pool) -> frozenset[str]:
    words = sorted({name.lower() for name in chain(*listed) if name.isalpha()})
    return frozenset(compress(words, lexicon[words][:, LIKE_PERSON] >= 7))


def famous_surnames(lexicon: Lexicon, names: Names) -> list[str]:
    """Those that by themselves mean one person: "Einstein", but not "Jackson"."""
    famous = sorted(names.page_views, key=names.page_views.__getitem__)[-2500:]
    common = {*names.listed.given, *names.frequent.given}
    words = sorted({name.split()[-1] for name in famous} - common)
    words = [
        word for word in words if word.isalpha() and len(word) > 3 and names.part_counts[word.lower()] <= 7
    ]
    return list(compress(words, lexicon[words][:, CASING] > EITHER_CASE))


def everyday_words(examples: Iterable[Example], counts: dict[int, Counter[str]]) -> list[str]:
    """Words that text with capitals often writes in lower case, or that it very often uses for no one."""
    lower: Counter[str] = Counter()
    for example in examples:
        if not example.text.islower():
            lower.update({word for word in WORD.findall(example.text) if word.islower()})
    people = counts[PERSON]
    words = {word for word, count in lower.items() if count >= 4 + people[word] / 2}
    words |= {word for word, count in counts[NOTHING].items() if count >= 25 + 4 * people[word]}
    return sorted(words)
