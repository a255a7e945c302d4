"""Names of people from Faker's locales and public lists."""

import csv
import importlib
import pkgutil
import random
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import faker.providers.person
from faker.providers.person.pl_PL import Provider as Polish

_PARTICLES = (
    "van",
    "van der",
    "van den",
    "de",
    "von",
    "da",
    "dos",
    "di",
    "del",
    "de la",
    "el",
    "al",
    "bin",
    "ter",
    "le",
)


class Pool(NamedTuple):
    given: list[str]
    family: list[str]


def without_accents(text: str) -> str:
    return "".join(
        c for c in unicodedata.normalize("NFD", text.replace("ł", "l")) if not "\u0300" <= c <= "\u036f"
    )


def _is_latin(name: str) -> bool:
    return without_accents(name)[:1].isascii()


class Names:
    def __init__(self, lists: Path) -> None:
        self.pools: dict[str, Pool] = defaultdict(lambda: Pool([], []))
        for module in pkgutil.iter_modules(faker.providers.person.__path__):
            provider = importlib.import_module(f"faker.providers.person.{module.name}").Provider
            for names, attribute in zip(
                self.pools[module.name[:2]], ("first_names", "last_names"), strict=True
            ):
                for form in ("{}", "{}_male", "{}_female", "male_{}", "unisex_{}"):
                    listed = getattr(provider, form.format(attribute), ())
                    if not isinstance(listed, property) and len(listed) > 3:
                        # Some providers build their lists from sets, whose order varies between runs.
                        names += sorted(
                            name.strip() for name in listed if len(name.strip()) > _is_latin(name)
                        )
        self.pools["pl"].family.extend(
            name[:-1] + "a" for name in Polish.male_last_names if name.endswith("ki")
        )
        for names, file in zip(self.pools["world"], ("forenames", "surnames"), strict=True):
            with (lists / f"{file}-by-country.csv").open(encoding="utf-8-sig") as lines:
                names += [row["Romanized Name"] for row in csv.DictReader(lines) if row["Romanized Name"]]
        for country in ("us", "es"):
            for names, file in zip(self.pools[f"rare-{country}"], ("firstnames", "surnames"), strict=True):
                names += filter(
                    None, (lists / f"{file}-{country}.txt").read_text(encoding="utf-8-sig").splitlines()
                )
        self.pools = dict(self.pools)
        self._latin = [
            pool
            for pool in (
                Pool(*([n for n in names if _is_latin(n)] for names in p)) for p in self.pools.values()
            )
            if min(map(len, pool)) > 30
        ]
        self.unlisted: list[str] = []
        """Words that look like names to the word vectors, though no list has them."""
        self.frequent = Pool([], [])
        """The names that text uses most, which include those that are also words."""

    def listed(self) -> Pool:
        return Pool(*([name for pool in self.pools.values() for name in pool[part]] for part in (0, 1)))

    def pool(self, language: str) -> Pool:
        own = self.pools.get(language, self.pools["world"])
        if not _is_latin(own.given[0]):
            return own
        pools = [own, self.pools["world"], self.pools["rare-us"], random.choice(self._latin), self.frequent]
        return random.choices(pools, [8, 4, 3, 4, 4 if language == "en" else 1])[0]

    def _one(self, names: list[str]) -> str:
        name, chance = random.choice(names), random.random()
        if not _is_latin(name):
            return name
        if chance < 0.09:
            other = random.choice(names)
            return name[: random.randint(2, 5)].rstrip() + other[-random.randint(3, 5) :].lower().lstrip()
        if chance < 0.17:
            return random.choice(self.unlisted).capitalize()
        return without_accents(name) if chance < 0.22 else name

    def given(self, pool: Pool) -> str:
        name = self._one(pool.given)
        return f"{name}-{self._one(pool.given)}" if random.random() < 0.03 else name

    def family(self, pool: Pool, language: str = "") -> str:
        name, chance = self._one(pool.family), random.random()
        if not _is_latin(name):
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

    def full(self, language: str) -> str:
        pool = self.pool(language)
        given, family = self.given(pool), self.family(pool, language)
        if language in ("zh", "ko", "ja"):
            return family + random.choice(["", " "] if language == "ja" else [""]) + given
        initial = random.choice(pool.given)[0]
        forms = {
            f"{given} {family}": 70,
            f"{given} {initial}. {family}": 9,
            f"{given} {initial} {family}": 2,
            f"{given} {self.given(pool)} {family}": 8,
            f"{given[0]}. {family}": 3,
            f"{given[0]}.{initial}. {family}": 1,
            f"{given} {family[0].upper()}": 1,
            f"{given} {family.upper()}": 2,
            f"{family} {given}": 3,
            f"{initial}. {given} {self.given(pool)} {family}": 0.3,
            f"{initial}. {given} {family}": 1,
            f"{given} ({self.given(pool)}) {family}": 0.3,
        }
        return random.choices(list(forms), list(forms.values()))[0]
