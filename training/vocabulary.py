"""Word lists that follow from the lexicon and the training text."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import wordfreq

from nymgate.core.detect.tagger.tokens import Tokenizer

from .examples import NOTHING, PERSON, Example
from .generate.names import Pool
from .generate.writer import LOCALES
from .lexicon import CASING, ENGLISH, GIVEN, PROBES, SURNAME, WORD


def _traits(words: Sequence[str], tokenize: Tokenizer) -> np.ndarray:
    tokens = tokenize(words)
    return tokens.features["traits"][tokens.starts.searchsorted(tokens.text_starts[:-1])] / 32


def ordinary_words(tokenize: Tokenizer) -> dict[str, list[str]]:
    """Per language, common words that are not names of any kind."""
    found = {}
    for language in LOCALES:
        words = [
            w for w in wordfreq.top_n_list(language, 60_000 if language == "en" else 20_000) if w.isalpha()
        ]
        traits = _traits(words, tokenize)
        plain = (traits[:, PROBES].max(axis=1) < 0.8) & (traits[:, GIVEN] == 0)
        if language == "en":
            plain &= traits[:, CASING] < -0.1
        else:
            plain &= traits[:, SURNAME] == 0
        found[language] = [word for word, keep in zip(words, plain, strict=True) if keep and len(word) > 1]
    return found


def unlisted_names(tokenize: Tokenizer) -> list[str]:
    words = [word for word in wordfreq.top_n_list("en", 300_000) if word.isalpha() and len(word) > 3]
    traits = _traits(words, tokenize)
    keep = (traits[:, PROBES][:, 0] > 1.8) & (traits[:, GIVEN] + traits[:, SURNAME] == 0)
    return [word for word, kept in zip(words, keep, strict=True) if kept]


def frequent_names(tokenize: Tokenizer, listed: Pool) -> Pool:
    def frequent(names: list[str]) -> list[str]:
        words = sorted({name for name in names if name.isalpha() and name.isascii() and len(name) > 2})
        traits = _traits(words, tokenize)
        keep = (traits[:, ENGLISH] > 1.4) & (traits[:, PROBES][:, 0] > 1.1) & (traits[:, CASING] > -1.2)
        return [word for word, kept in zip(words, keep, strict=True) if kept]

    return Pool(frequent(listed.given), frequent(listed.family))


def common_names(tokenize: Tokenizer, listed: Iterable[str]) -> frozenset[str]:
    words = sorted({name.lower() for name in listed if name.isalpha()})
    likeness = _traits(words, tokenize)[:, PROBES][:, 0]
    return frozenset(word for word, value in zip(words, likeness, strict=True) if value > 1.2)


def everyday_words(examples: Iterable[Example], counts: dict[int, Counter[str]]) -> list[str]:
    """Words that text with capitals often writes in lower case, or that it very often uses for no one."""
    lower: Counter[str] = Counter()
    for example in examples:
        if not example.text.islower():
            lower.update({word for word in WORD.findall(example.text) if word.islower()})
    people = counts[PERSON]
    words = {word for word, count in lower.items() if count >= 4 + people[word] / 8}
    words |= {word for word, count in counts[NOTHING].items() if count >= 25 + 4 * people[word]}
    return sorted(words)
