"""Translated program messages: ordinary sentences in hundreds of languages that no labelled set covers."""

import json
import random
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import log10
from pathlib import Path

import regex

from .lexicon import WORD, frequencies
from .negatives import CREDITS

SOMEONE = "\ue401"
"""Stands where the program would put a user's name."""

Translations = dict[str, list[str]]
"""By language."""

_PER_LANGUAGE = 6000
_FEWEST = 150
# A word's frequency is taken as if the language had this many more words, as a short list flatters every word.
_UNSEEN_WORDS = 100_000
_FORMAT_FIELD = re.compile(r" ?%[\d$.*-]*[a-zA-Z]+|_(?=\w)")
_USER_PARAMETER = re.compile(
    r"(\$\d)[ :–-]+(?:\(\w+\) )?(?:the |a )?(?:link to the |name of the )?user", re.I
)
_WIKI_MARKUP = (
    (re.compile(r"\{\{(?:PLURAL|GENDER):[^|{}]*\|(?:\d+=[^|{}]*\|)*([^|{}]*)[^{}]*\}\}", re.I), r"\1"),
    (re.compile(r"\{\{[^{}]*\}\}|</?\w+[^<>]*>|'{2,}|&\w+;"), ""),
    (re.compile(r"\[\[(?:[^|\[\]]*\|)?([^\[\]]*)\]\]"), r"\1"),
    (re.compile(r"\[\S+ ([^\[\]]*)\]"), r"\1"),
)
_is_prose = regex.compile(r"[^{}\[\]|<>=/\\]*").fullmatch


def read_translations(locales: Path, mediawiki: Path) -> Translations:
    found: dict[str, set[str]] = defaultdict(set)
    for locale, text in (*_gettext(locales), *_mediawiki(mediawiki)):
        if 12 < len(text) < 300 and not CREDITS.search(text):
            found[locale.replace("-", "_").split("_")[0].split("@")[0]].add(text)
    # What was left untranslated is no sample of the language.
    english = found.pop("en")
    own = {language: sorted(texts - english) for language, texts in sorted(found.items())}
    return {
        language: random.sample(texts, min(_PER_LANGUAGE, len(texts)))
        for language, texts in own.items()
        if len(texts) >= _FEWEST
    }


def word_frequencies(translations: Mapping[str, Iterable[str]]) -> dict[str, dict[str, float]]:
    """As `lexicon.frequencies`, for the languages that it lacks."""
    tables = {}
    for language in sorted(translations.keys() - frequencies().keys()):
        counts = Counter(word for text in translations[language] for word in set(WORD.findall(text.lower())))
        total = counts.total() + _UNSEEN_WORDS
        tables[language] = {
            word: 9 + log10(count / total) for word, count in counts.most_common() if count > 2
        }
    return tables


def _gettext(locales: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(locales.glob("*/LC_MESSAGES/*.mo")):
        content = path.read_bytes()
        magic, _, count, _, table = struct.unpack_from("<5I", content)
        # The catalogues of ISO codes are lists of places and languages.
        if magic == 0x950412DE and not path.name.startswith("iso"):
            for length, offset in struct.iter_unpack("<2I", content[table : table + 8 * count]):
                text = content[offset : offset + length].decode(errors="replace").partition("\0")[0]
                if "\ufffd" not in text:
                    yield path.parts[-3], _FORMAT_FIELD.sub("", text)


def _mediawiki(folder: Path) -> Iterator[tuple[str, str]]:
    # `qqq` is no language. It tells translators what each message's parameters are.
    for guide in sorted(folder.rglob("qqq.json")):
        users = {key: _USER_PARAMETER.findall(text) for key, text in _messages(guide)}
        for path in sorted(set(guide.parent.glob("*.json")) - {guide}):
            for key, text in _messages(path):
                for pattern, replacement in _WIKI_MARKUP:
                    text = pattern.sub(replacement, text)
                for parameter in ["$1"] if key.startswith("logentry-") else users.get(key, ()):
                    text = text.replace(parameter, SOMEONE)
                lines = re.sub(r' ?"?\$\d+"?', "", text).splitlines()
                yield from ((path.stem, line.strip("*#: ")) for line in lines if _is_prose(line))


def _messages(path: Path) -> Iterator[tuple[str, str]]:
    return (pair for pair in json.loads(path.read_bytes()).items() if isinstance(pair[1], str))
