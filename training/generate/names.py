"""Names of people, from Faker's locales, public lists and the labelled sets."""

import csv
import importlib
import pkgutil
import random
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import faker.providers.person
from anyascii import anyascii
from faker.providers.person.pl_PL import Provider as Polish

from ..examples import Example, is_person
from ..lexicon import frequencies
from .spellings import FROM_RUSSIAN, INDIC_BLOCKS, LETTER_NAMES, from_russian, in_indic_script

_PARTICLES = "van,van der,van den,de,von,da,dos,di,del,de la,el,al,bin,ter,le".split(",")  # noqa: SIM905
# Languages that borrow the names of another.
_KIN = {"ur": "fa", "jv": "id", "tl": "es", "sr": "hr", "no": "nb", "hinglish": "en_IN"}
# Prepositions and "and", which these languages join to a name.
_PREFIXES = {"ar": "لوب", "he": "לומ"}
_FOREIGN_JOINS = {"zh": "·", "ja": "・"}
_FAMILY_FIRST = {"zh": [""], "ko": [""], "ja": ["", "", " "], "vi": [" "], "hu": [" "]}


class Pool(NamedTuple):
    given: list[str]
    family: list[str]


def without_accents(text: str) -> str:
    return "".join(
        c for c in unicodedata.normalize("NFD", text.replace("ł", "l")) if not "\u0300" <= c <= "\u036f"
    )


def is_latin(name: str) -> bool:
    return name[:1] < "\u0250" or "\u1e00" <= name[0] <= "\u1eff"


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig") as lines:
        return list(csv.DictReader(lines))


def _faker_names() -> Iterator[tuple[str, int, list[str]]]:
    for module in pkgutil.iter_modules(faker.providers.person.__path__):
        provider = importlib.import_module(f"faker.providers.person.{module.name}").Provider
        for part, attribute in enumerate(("first_names", "last_names")):
            for form in ("{}", "{}_male", "{}_female", "male_{}", "unisex_{}"):
                listed = getattr(provider, form.format(attribute), ())
                if not isinstance(listed, property) and len(listed) > 3:
                    # Some providers build their lists from sets, whose order varies between runs.
                    names = sorted(name.strip() for name in listed if len(name.strip()) > is_latin(name))
                    yield module.name[:2], part, names
                    if module.name in ("en_IN", "en_PK", "en_NG", "en_KE"):
                        yield module.name, part, names
    yield "pl", 1, [name[:-1] + "a" for name in Polish.male_last_names if name.endswith("ki")]


def _listed_names(lists: Path) -> Iterator[tuple[str, int, list[str]]]:
    for part, file in enumerate(("forenames", "surnames")):
        yield "world", part, [row["Romanized Name"] for row in _rows(lists / f"{file}-by-country.csv")]
    for part, file in enumerate(("firstnames", "surnames")):
        for path in sorted(lists.glob(f"{file}-??.txt")):
            code = path.stem[-2:]
            names = path.read_text(encoding="utf-8-sig").splitlines()
            yield f"rare-{code}" if code in ("us", "es", "zh") else code, part, names
    for row in _rows(lists / "names-by-language.csv"):
        if row["kind"] == "patronymic":
            yield f"patronymic-{row['language']}", 0, [row["name"]]
        else:
            yield row["language"], row["kind"] == "surname", [row["name"]]


def _share_among_indic(pools: dict[str, Pool], sources: list[Pool]) -> None:
    for part in (0, 1):
        names = sorted(
            {name for pool in sources for name in pool[part] if not is_latin(name) and " " not in name}
        )
        for language in INDIC_BLOCKS:
            pools[language][part].extend(filter(None, (in_indic_script(name, language) for name in names)))


class Names:
    def __init__(self, lists: Path, labelled: Mapping[str, Sequence[Example]]) -> None:
        """`labelled` has each language's real text, whose names are used in other sentences too."""
        pools: dict[str, Pool] = defaultdict(lambda: Pool([], []))
        for language, part, names in (*_faker_names(), *_listed_names(lists)):
            pools[language][part].extend(filter(None, names))
        self.page_views = {
            row["name"]: int(float(row["page_views"] or 0)) for row in _rows(lists / "notable-people.csv")
        }
        self._notable = list(self.page_views)
        self._fame = list(accumulate((views + 20_000) ** 0.7 for views in self.page_views.values()))

        self.part_counts = Counter(word.lower() for name in self._notable for word in name.split())
        """In how many names of known people each word occurs."""
        self.shared = [
            name
            for name in self._notable
            if len(words := name.lower().split()) == 2 and min(map(self.part_counts.__getitem__, words)) >= 10
        ]
        """Names of notable people that many private people have too, such as Michael Johnson."""
        self._foreign = {
            path.stem[-2:]: self._read_parts(path) for path in sorted(lists.glob("wikidata-*.tsv"))
        }
        russian = Counter(self._foreign["ru"])
        for language in FROM_RUSSIAN:
            spelt = Counter(
                {from_russian(name, language): count for name, count in russian.items() if count > 1}
            )
            self._foreign[language] = [name for name in spelt.elements() if len(name) > 2]
            self.part_counts |= Counter(
                {name.lower(): count**2 for name, count in spelt.items() if count > 2}
            )
        for language, prefixes in _PREFIXES.items():
            common = (name for name, count in Counter(self._foreign[language]).items() if count > 2)
            self.part_counts |= Counter({prefix + name: 2 for name in common for prefix in prefixes})

        self._seen = {language: self._names_in(examples) for language, examples in labelled.items()}
        for language, kin in _KIN.items():
            for names, more in zip(pools[language], pools[kin], strict=True):
                names += more
        _share_among_indic(pools, [pools[code] for code in INDIC_BLOCKS if code != "ta"])
        # Names from the labelled sets are not listed, or the list would give their labels away.
        self.listed = Pool(*([name for pool in pools.values() for name in pool[part]] for part in (0, 1)))
        _share_among_indic(pools, [self._seen["hi"]])
        for language in ("zh", "ko", "vi", "ru", "el"):
            pools[f"romanised-{language}"] = Pool(
                *([anyascii(n).title() for n in names] for names in pools[language])
            )
        self._pools = dict(pools)
        latin = (Pool(*(list(filter(is_latin, names)) for names in pool)) for pool in pools.values())
        self._latin = [pool for pool in latin if min(map(len, pool)) > 30]
        self.unlisted: list[str] = []
        """Words that look like names to the word vectors, though no list has them."""
        self.frequent = Pool([], [])
        """The names that text uses most, which include those that are also words."""

    def _read_parts(self, path: Path) -> list[str]:
        """The commoner a part, the more often it is in the result. Titles and other common words are left out."""
        frequency, parts = frequencies()[path.stem[-2:]], []
        for line in path.read_text(encoding="utf-8").splitlines():
            word, count = line.split("\t")
            self.part_counts[word] += int(count)
            if len(word) > 1 and frequency.get(word, 0) < 3.6 + 0.5 * len(count):
                parts += [word.title()] * round(int(count) ** 0.6)
        return parts

    @staticmethod
    def _names_in(examples: Sequence[Example]) -> Pool:
        spans = {
            text[start:end]
            for text, labels in examples
            for start, end, classes in labels
            if is_person(classes)
        }
        names = [words for span in sorted(spans) if 0 < len(words := span.split()) < 4 and len(words[0]) > 1]
        given = sorted({words[0].title() for words in names})
        return Pool(given, sorted({words[-1].title() for words in names if len(words) > 1}) or given)

    def has_own(self, language: str) -> bool:
        return self._own(language) is not self._pools["world"]

    def in_latin(self, language: str) -> bool:
        return is_latin(self._own(language).given[0])

    def _own(self, language: str) -> Pool:
        own = self._pools.get(language)
        return own if own and own.given and own.family else self._seen.get(language, self._pools["world"])

    def latin_pool(self) -> Pool:
        return random.choice(self._latin)

    def pool(self, language: str) -> Pool:
        own = self._own(language)
        seen = self._seen.get(language, own)
        if self.in_latin(language):
            pools = [
                own,
                seen,
                self._pools["world"],
                self._pools["rare-us"],
                self.latin_pool(),
                self.frequent,
            ]
            return random.choices(pools, [9, 2, 3, 3, 4, 4 if language == "en" else 1])[0]
        if language in self._foreign and random.random() < (0.15 if language in INDIC_BLOCKS else 0.3):
            return Pool(self._foreign[language], self._foreign[language])
        if language == "zh" and random.random() < 0.1:
            return own._replace(family=self._pools["rare-zh"].family)
        return random.choices([own, seen, self._pools["world"]], [14, 5, 0.6])[0]

    def _one(self, names: list[str]) -> str:
        name, chance = random.choice(names), random.random()
        if chance < 0.1 and len(name) > 1:
            other = random.choice(names)
            return name[: (len(name) + 1) // 2].rstrip() + other[len(other) // 2 :].lower().lstrip()
        if not is_latin(name):
            return name
        if chance < 0.17:
            return random.choice(self.unlisted).capitalize()
        return without_accents(name) if chance < 0.22 else name

    def given(self, pool: Pool) -> str:
        name = self._one(pool.given)
        return f"{name}-{self._one(pool.given)}" if random.random() < 0.03 and is_latin(name) else name

    def family(self, pool: Pool, language: str = "") -> str:
        name, chance = self._one(pool.family), random.random()
        if not is_latin(name):
            return name
        if chance < 0.05:
            return f"{name}-{self._one(pool.family)}"
        if chance < 0.08:
            return f"{random.choice(_PARTICLES)} {name}"
        if chance < 0.09:
            return random.choice(["O'", "D'", "Mc", "Al-", "O’"]) + name
        if chance < (0.4 if language in ("es", "pt") else 0.11):
            return f"{name} {self._one(pool.family)}"
        return name

    def notable(self) -> str:
        return random.choices(self._notable, cum_weights=self._fame)[0]

    def full(self, language: str) -> str:
        pool = self.pool(language)
        given, family = self.given(pool), self.family(pool, language)
        if pool.given is self._foreign.get(language):
            return given + _FOREIGN_JOINS.get(language, " ") + family
        if language in _FAMILY_FIRST and is_latin(given) == self.in_latin(language):
            if pool is self._seen.get(language) and not is_latin(given):
                return given
            if language == "zh" and random.random() < 0.5:
                given = "".join(random.choice(random.choice(pool.given)) for _ in range(2))
            return family + random.choice(_FAMILY_FIRST[language]) + given
        initial, middle = random.choice(pool.given)[0], self.given(pool)
        forms = {
            f"{given} {family}": 70.0,
            f"{given} {middle} {family}": 25 if language in ("ar", "ur") else 8,
        }
        if patronymics := self._pools.get(f"patronymic-{language}"):
            middle = random.choice(patronymics.given)
            forms |= {
                f"{given} {middle}": 12,
                f"{family} {given} {middle}": 20,
                f"{given} {middle} {family}": 12,
                f"{family} {given[0]}.{initial}.": 10,
            }
        if language in INDIC_BLOCKS:
            initials = (
                in_indic_script(name, language) for name in random.sample(LETTER_NAMES, random.randint(1, 3))
            )
            forms[f"{random.choice(['.', '. ']).join(initials)}. {family}"] = 25 if language == "ta" else 8
        if language == "ar":
            forms[
                f"{given} {random.choice(['بن', 'بنت', 'أبو', 'عبد الله', 'عبد الرحمن'])} {middle} {family}"
            ] = 12
        if given[0].isupper():
            forms |= {
                f"{given} {initial}. {family}": 9,
                f"{given} {initial} {family}": 2,
                f"{given[0]}. {family}": 3,
                f"{given[0]}.{initial}. {family}": 1,
                f"{given} {family[0].upper()}": 1,
                f"{given} {family.upper()}": 2,
                f"{family} {given}": 3,
                f"{initial}. {given} {family}": 1,
                f"{given} ({middle}) {family}": 0.3,
            }
        return random.choices(list(forms), list(forms.values()))[0]
