"""Builds what the tagger knows about whole words: eight traits of each, and which pairs name famous people."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import regex
import wordfreq

from nymgate.core.detect.tagger.tables import KEY_BITS, look_up, slots
from nymgate.core.detect.tagger.tokens import Cutter, pair_keys

from .examples import ANYTHING, LOCATION, NOTHING, ORGANIZATION, PERSON, Example
from .usage import Usage
from .vectors import WordVectors

WORD = regex.compile(r"[\p{L}\p{M}]+")
# Each trait is a number from 0 to 15, where 0 means that nothing is known.
LISTS, NAME_COUNT, ENGLISH, FOREIGN, CASING, LIKE_PERSON, LIKE_OTHER_NAME, USAGE = range(8)
TRAIT_COUNT = 8
# The bits of LISTS.
GIVEN, SURNAME, CITY, FAMOUS = 1, 2, 4, 8
# CASING, for a word that is as common with a capital as without.
EITHER_CASE = 8
_FULLEST_TABLE = 0.89
_WORD_COUNT = int(_FULLEST_TABLE * 2**21)
_WORDS_PER_LANGUAGE = 120_000
_RANK_OF_RARE = 130_000
_UNRANKED = 1_500_000
# Page views that earn each level of fame above the first.
_FAME = (400_000, 4_000_000)


@cache
def frequencies() -> dict[str, dict[str, float]]:
    found = {}
    for language in sorted(wordfreq.available_languages()):
        bands = enumerate(wordfreq.get_frequency_list(language))
        words = ((word, wordfreq.cB_to_zipf(-index)) for index, band in bands for word in band)
        found[language] = dict(islice(words, None if language == "en" else _WORDS_PER_LANGUAGE))
    return found


def count_words(examples: Iterable[Example]) -> dict[int, Counter[str]]:
    """How often each lower-cased word occurs as nothing, a person, a place and an organization."""
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for text, labels in examples:
        classes = bytearray([NOTHING]) * len(text)
        for start, end, allowed in labels:
            classes[start:end] = bytes([allowed & ANYTHING]) * (end - start)
        for match in WORD.finditer(text):
            counts[classes[match.start()]][match[0].lower()] += 1
    return counts


def _keys(cut: Cutter, words: Sequence[str]) -> np.ndarray:
    """The key of each word that is one token, and 0 for the others."""
    keys = [np.empty(0, np.uint64)]
    for first in range(0, len(words), 5000):
        found = cut(words[first : first + 5000])
        bounds = found.starts.searchsorted(found.text_starts)
        keys.append(found.keys.take(bounds[:-1], mode="clip") * (np.diff(bounds) == 1))
    return np.concatenate(keys) & KEY_BITS


def hash_table(entries: np.ndarray) -> np.ndarray:
    """Cuckoo hashing: an entry takes one of its slots, and the one that it pushes out tries again."""
    table = np.zeros(1 << (int(len(entries) / _FULLEST_TABLE) - 1).bit_length(), np.uint64)
    chance = np.random.default_rng(0)
    while count := len(entries):
        choices = slots(entries & KEY_BITS, len(table))
        best = (chance.random(choices.shape) + (table[choices] == 0)).argmax(axis=0)
        places, winners = np.unique(choices[best, np.arange(count)], return_index=True)
        pushed_out, table[places] = table[places], entries[winners]
        entries = np.append(np.delete(entries, winners), pushed_out[pushed_out != 0])
    return table


class Lexicon:
    """Reads the traits back."""

    def __init__(self, folder: Path) -> None:
        self._cut, self._table = Cutter(folder), np.load(folder / "word-traits.npy")

    def __getitem__(self, words: Sequence[str]) -> np.ndarray:
        return look_up(self._table, _keys(self._cut, words))[:, None] >> 4 * np.arange(TRAIT_COUNT) & 15


def write_traits(
    folder: Path,
    listed: Mapping[int, Iterable[str]],
    name_counts: Counter[str],
    vectors: Sequence[WordVectors],
    counts: dict[int, Counter[str]],
    usage: Usage,
    zipf_by_language: Mapping[str, Mapping[str, float]],
) -> None:
    """`listed` has the words for each bit of LISTS."""
    cut = Cutter(folder)
    # Each column: words, the trait that they have a value of, and those values.
    columns: list[tuple[list[str], int, object]] = [
        (list(words), LISTS, bit) for bit, words in listed.items()
    ]
    # Where the table has no room for all words, those of the lowest rank stay.
    ranks = [np.zeros(len(words)) for words, _, _ in columns]
    bearers = np.array(list(name_counts.values()))
    columns.append((list(name_counts), NAME_COUNT, 1 + 1.5 * np.log2(bearers)))
    ranks.append(_RANK_OF_RARE / bearers)
    for language, table in zipf_by_language.items():
        words = list(filter(WORD.fullmatch, table))
        zipf = np.array([table[word] for word in words])
        columns.append((words, ENGLISH if language == "en" else FOREIGN, 2 * zipf))
        ranks.append(np.arange(len(words)) * (0.3 if language == "en" else 4))
    keys = [_keys(cut, words) for words, _, _ in columns]

    known = Counter()
    for source in reversed(vectors):
        known |= {word.lower(): _UNRANKED - rank for word, rank in reversed(source.ranks.items())}
    words = list(known)
    vector_keys = _keys(cut, words)
    for trait, values in enumerate(_vector_traits(words, vectors, counts).T, CASING):
        columns.append((words, trait, values))
        keys.append(vector_keys)
        ranks.append((_UNRANKED - np.array(list(known.values()))) * 0.6)

    used = usage.traits > 0
    columns.append(([], USAGE, usage.traits[used]))
    keys.append(usage.keys[used])
    ranks.append(_RANK_OF_RARE / usage.counts[:, used].sum(axis=0))

    unique, rows = np.unique(np.concatenate(keys), return_inverse=True)
    traits = np.zeros((TRAIT_COUNT, len(unique)), np.uint64)
    for (_, trait, values), places in zip(
        columns, np.split(rows, np.cumsum(list(map(len, keys)))), strict=False
    ):
        combine = np.bitwise_or if trait == LISTS else np.maximum
        combine.at(traits[trait], places, np.clip(np.round(values), 1, 15).astype(np.uint64))
    best = np.full(len(unique), np.inf)
    np.minimum.at(best, rows, np.concatenate(ranks))
    table = unique | (traits << 4 * np.arange(TRAIT_COUNT, dtype=np.uint64)[:, None]).sum(axis=0)
    np.save(folder / "word-traits.npy", hash_table(table[1:][best[1:].argsort(kind="stable")[:_WORD_COUNT]]))


def write_fame(folder: Path, page_views: Mapping[str, int]) -> None:
    """Every two tokens that follow each other in a famous name, and a name's first word with its last."""
    views = dict(page_views)
    for name, count in page_views.items():
        if len(words := name.split()) == 3 and name.istitle():
            views.setdefault(f"{words[0]} {words[2]}", count // 20)
    found = Cutter(folder)([regex.sub(r" (?:of|the) .*", "", name) for name in views])
    owners = found.text_starts.searchsorted(found.starts, "right") - 1
    levels = 1 + np.searchsorted(_FAME, list(views.values()))[owners[1:]].astype(np.uint64)
    entries = (pair_keys(found.keys) & KEY_BITS | levels)[owners[1:] == owners[:-1]]
    entries.sort()
    is_highest = np.append((entries[1:] ^ entries[:-1]) & KEY_BITS != 0, True)
    np.save(folder / "famous-pairs.npy", hash_table(entries[is_highest]))


def _vector_traits(
    words: Sequence[str], vectors: Sequence[WordVectors], counts: dict[int, Counter[str]]
) -> np.ndarray:
    """How much commoner a word is with a capital, and how like a person, and like a place or organization, it is.

    The likeness is a linear function of the word's vectors, so it is as good for words that training
    never sees as for those it does. Each source's say falls with the word's rank in it.
    """
    uses = np.array(
        [[counts[c].get(w, 0) for w in words] for c in (PERSON, LOCATION, ORGANIZATION, NOTHING)]
    ).T
    totals = np.zeros((len(words), 4))
    weights = np.zeros(len(words))
    for source in vectors:
        lower, capital = (source.lookup(map(form, words)) for form in (str.lower, str.capitalize))
        known = ((lower >= 0) | (capital >= 0)).nonzero()[0]
        lower, capital = (np.where(ranks < 0, _UNRANKED, ranks + 100)[known] for ranks in (lower, capital))
        features = source.both_cases([words[index] for index in known])
        casing = np.log(lower / capital)
        features = np.hstack([features, casing[:, None] / 8, np.ones((len(known), 1))], dtype=np.float32)
        seen = uses[known].sum(axis=1) > 0
        shares = uses[known][seen, :3] / uses[known][seen].sum(axis=1, keepdims=True)
        fitted = features[seen]
        probe = np.linalg.solve(fitted.T @ fitted + np.eye(fitted.shape[1]), fitted.T @ shares)
        say = np.minimum(lower, capital) ** -1.5
        totals[known] += np.hstack([casing[:, None], features @ probe.astype(np.float32)]) * say[:, None]
        weights[known] += say
    totals /= np.maximum(weights, 1e-20)[:, None]
    totals[:, 2] += totals[:, 3]
    return totals[:, :3] * [1.8, 14, 14] + [EITHER_CASE, 2, 2]
