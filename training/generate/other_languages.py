"""Puts people into sentences of languages that have neither labelled text nor phrases."""

import random
import re
import unicodedata
from collections import Counter
from functools import cache

from ..examples import PERSON, Example
from ..negatives import unlabelled
from ..translations import SOMEONE, Translations
from .markup import mark, to_example
from .names import Names

# A language borrows its names from one of these, by its script.
_NAMED_AS = {
    "ARABIC": ("ar", "fa", "ur"), "ARMENIAN": ("hy",), "BENGALI": ("bn",), "CYRILLIC": ("ru", "uk"),
    "DEVANAGARI": ("hi", "mr", "ne"), "ETHIOPIC": ("am",), "GEORGIAN": ("ka",), "GREEK": ("el",),
    "GUJARATI": ("gu",), "GURMUKHI": ("pa",), "HEBREW": ("he",), "KANNADA": ("kn",), "LATIN": ("en", "sw", "id"),
    "MALAYALAM": ("ml",), "ORIYA": ("or",), "TAMIL": ("ta",), "TELUGU": ("te",),
}  # fmt: skip


@cache
def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


class Translator:
    def __init__(self, translations: Translations, names: Names, common_names: frozenset[str]) -> None:
        self._names, self._common_names = names, common_names
        self._languages = list(translations.items())
        self._shares = [len(texts) ** 0.3 for texts in translations.values()]
        self._with_people = {
            language: [text for text in texts if SOMEONE in text] for language, texts in translations.items()
        }

    def passage(self) -> Example:
        [(language, texts)] = random.choices(self._languages, self._shares)
        lines = random.choices(texts, k=random.choice([1, 1, 2, 3]))
        if self._with_people[language] and random.random() < 0.2:
            lines[0] = random.choice(self._with_people[language])
        elif random.random() < 0.3:
            words = lines[0].split(" ")
            words.insert(random.randint(0, len(words)), SOMEONE)
            lines[0] = " ".join(words)
        random.shuffle(lines)
        text = " ".join(lines)
        scripts = Counter(map(_script, filter(str.isalpha, text))).most_common(1)
        lenders = _NAMED_AS.get(scripts[0][0], ()) if scripts else ()
        while SOMEONE in text:
            text = text.replace(SOMEONE, self._name(language, lenders) if lenders else "", 1)
        # As people type to an assistant, with no capital to tell a name by.
        if random.random() < 0.15:
            text = re.sub(r"[,.:?!](?= |$)", "", text.lower())
        text, people = to_example(text)
        return Example(text, unlabelled(text, self._common_names).labels + people)

    def _name(self, language: str, lenders: tuple[str, ...]) -> str:
        names = self._names
        has_own = names.has_own(language) and names.in_latin(language) == names.in_latin(lenders[0])
        language = language if has_own and random.random() < 0.7 else random.choice(lenders)
        pool = names.pool(language)
        forms = names.full(language), names.given(pool), names.family(pool)
        return mark(PERSON, random.choices(forms, [3, 1, 1])[0])
