"""Fills templates in one language with invented values."""

import datetime
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from anyascii import anyascii
from faker import Faker

from nymgate.core.detect.tagger.spans import CLASSES

from ..examples import ADDRESS, ID_NUMBER, LOCATION, NOTHING, ORGANIZATION, PERSON, PHONE, PUBLIC, SECRET
from . import codes
from .grammar import Slot, Template, parse, sections
from .languages import LANGUAGES, UNSPACED
from .markup import mark, unmarked
from .names import Names

_LATIN = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "da", "cs")
_EVERY_WORD_DECLINES = ("cs", "el", "pl", "ru", "uk")
_DATE_FORMATS = (
    "%Y-%m-%d", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%y", "%Y/%m/%d", "%Y%m%d",
)  # fmt: skip
_TIMESTAMP_FORMATS = (
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d %H:%M:%S,%f",
    "%b %d %H:%M:%S",
    "%d/%b/%Y:%H:%M:%S +0000",
    "%Y%m%d%H%M%S",
)
_FIRST_LETTER = re.compile(r"^\w")
_WORD_START = re.compile(r"(?<![\w'’\ue000-\ue3ff])\w(?=\w\w\w)|^\w")


@dataclass
class Stock:
    """The words that values are made from."""

    names: Names
    ordinary: dict[str, list[str]]
    """Per language, words that are not names, commonest first."""
    cities: list[str]
    famous_surnames: list[str]


@cache
def _faker(locale: str) -> Faker:
    # Weighted choices are slow, and would keep to the commonest values.
    return Faker(locale, use_weighting=False)


@cache
def _endings(language: str) -> list[list[str]]:
    return [rule.split(">") for [rule] in sections(language).get("endings", [])]


def _moment() -> datetime.datetime:
    year = random.choice([random.randint(1940, 2030), random.randint(2015, 2028)])
    return datetime.datetime(year, 1, 1) + datetime.timedelta(days=random.uniform(0, 365))


class Writer:
    """Each public method without arguments is a value that a template can name."""

    def __init__(self, stock: Stock, language: str) -> None:
        self.stock, self.language = stock, language
        self._sections = (
            sections("en") | (sections("others") if language != "en" else {}) | sections(language)
        )

    def write(self, template: str) -> str:
        return self._expand(parse(template))

    def _expand(self, template: Template) -> str:
        return "".join(
            self._slot(part)
            if isinstance(part, Slot)
            else part
            if isinstance(part, str)
            else self._expand(random.choice(part))
            for part in template
        )

    def _slot(self, slot: str) -> str:
        name = slot.lower().rstrip("^")
        if name in self._sections:
            text = self._expand(random.choice(self._sections[name]))
        else:
            text = (getattr(self, name, None) or _CODES[name])()
        if slot.isupper():
            return text.upper()
        if slot[0].isupper():
            return (_WORD_START if slot[-1] == "^" else _FIRST_LETTER).sub(lambda m: m[0].upper(), text)
        return text

    def _fake(self) -> Faker:
        abroad = self.language in _LATIN and random.random() < 0.15
        return _faker(
            random.choice(LANGUAGES[random.choice(_LATIN) if abroad else self.language].locales.split())
        )

    def _home(self) -> Faker:
        return _faker(LANGUAGES[self.language].locales.split()[0])

    def _own(self, section: str, share: float) -> bool:
        """Whether to use the language's own phrases rather than Faker, which may not know the language."""
        own = sections(self.language)
        return section in own and ("town" in own or random.random() < share)

    def name(self) -> str:
        return (
            self.namesake() if random.random() < 0.08 else mark(PERSON, self.stock.names.full(self.language))
        )

    def famous(self) -> str:
        listed = self.stock.names.in_latin(self.language) and random.random() < 0.8
        return mark(PERSON | PUBLIC, self.stock.names.notable() if listed else self.write("{famous_name}"))

    def unlikely_surname(self) -> str:
        """An ordinary word of some language. After a title, that is a name all the same."""
        return mark(PERSON, random.choice(self.stock.ordinary[random.choice(_LATIN)]).capitalize())

    def namesake(self) -> str:
        names = self.stock.names
        is_shared = names.in_latin(self.language) and random.random() < 0.5
        return mark(PERSON, random.choice(names.shared) if is_shared else self.famous())

    def assistant_namesake(self) -> str:
        return mark(PERSON, self.write("{assistant_name}"))

    def nickname(self) -> str:
        """As Chinese forms them."""
        letter = random.choice(self.write("{{surname}|{forename}}"))
        return mark(PERSON, random.choice(["小", "老", "阿", letter]) + letter)

    def famous_surname(self) -> str:
        return mark(PERSON | PUBLIC, random.choice(self.stock.famous_surnames))

    def first(self) -> str:
        return mark(PERSON, self.stock.names.given(self.stock.names.pool(self.language)))

    def last(self) -> str:
        return mark(PERSON, self.stock.names.family(self.stock.names.pool(self.language), self.language))

    def genitive(self) -> str:
        return mark(PERSON, self.write("{{first}|{last}|{name}}s"))

    def declined(self) -> str:
        """A name in an oblique case. The language's `[endings]` are like `ki>kiego`, and the longest match counts."""
        *before, last = unmarked(self.write("{{name}|{name}|{first}|{last}}")).split()
        if self.language in _EVERY_WORD_DECLINES:
            before = list(map(self._declined, before))
        return mark(PERSON, " ".join([*before, self._declined(last)]))

    def _declined(self, word: str) -> str:
        rules = [rule for rule in _endings(self.language) if word.endswith(rule[0])]
        if not rules or word.endswith("."):
            return word
        longest = max(len(ending) for ending, _ in rules)
        ending, replacement = random.choice([rule for rule in rules if len(rule[0]) == longest])
        return word.removesuffix(ending) + replacement

    def surname(self) -> str:
        """A surname as part of something else's name."""
        return random.choice(self.stock.names.pool(self.language).family)

    def forename(self) -> str:
        return unmarked(self.first())

    def _handle(self) -> str:
        given, family = (
            re.sub(r"\W", "", anyascii(unmarked(part())).lower()) for part in (self.first, self.last)
        )
        stem = random.choice(
            [f"{given}.{family}", given[:1] + family, f"{given}_{family}", given + family, given]
        )
        return stem + codes.fill(random.choice(["", "", "##", "19##"]))

    def username(self) -> str:
        return mark(NOTHING | PERSON | ID_NUMBER, self._handle())

    def email(self) -> str:
        # Patterns find addresses, so the tagger should not claim the names inside them.
        return f"{self._handle()}@{self.write('{domain}')}"

    def street(self) -> str:
        if self._own("street_form", 0.6):
            return mark(ADDRESS, self.write("{street_form}"))
        return mark(ADDRESS, self._fake().street_address().replace("\n", random.choice([", ", " "])).strip())

    def address(self) -> str:
        chance = random.random()
        if chance < 0.3:
            return self.street()
        if self._own("address_form", 0.7):
            return mark(ADDRESS, self.write("{address_form}"))
        if chance < 0.55:
            return mark(ADDRESS, self._fake().address().replace("\n", ", "))
        return mark(ADDRESS, self.write("{street}{, |, |, | }{town_line}"))

    def address_lines(self) -> str:
        if self._own("town", 0) or random.random() < 0.6:
            text = self.write("{|||{unit}\\n}{street}\\n{||{unit}\\n}{town_line}")
        else:
            text = self._fake().address()
        return "\n".join(mark(ADDRESS, line) for line in text.split("\n"))

    def unit_value(self) -> str:
        return mark(ADDRESS, self.write("{{unit}|{house}|{small}{letter}|{small}}"))

    def own_postcode(self) -> str:
        """In the fields of an address, and so part of it."""
        return mark(ADDRESS, self.postcode())

    def own_city(self) -> str:
        return mark(ADDRESS | LOCATION, self.city())

    def plain_password(self) -> str:
        words = [self.term() for _ in range(random.randint(2, 3))]
        return mark(
            SECRET, random.choice(["".join(words), "".join(map(str.capitalize, words)), "-".join(words)])
        )

    def city(self) -> str:
        if self._own("town", 0):
            return mark(LOCATION, self.write("{town}"))
        if not self.stock.names.in_latin(self.language):
            return mark(LOCATION, self._fake().city())
        return mark(
            LOCATION, random.choice(self.stock.cities) if random.random() < 0.4 else self._fake().city()
        )

    def country(self) -> str:
        return mark(LOCATION, self._home().country())

    def state(self) -> str:
        return mark(LOCATION, _faker("en_US").state())

    def state_code(self) -> str:
        return _faker("en_US").state_abbr()

    def postcode(self) -> str:
        return mark(ADDRESS | LOCATION | NOTHING, self._fake().postcode())

    def org(self) -> str:
        return mark(
            ORGANIZATION, self._fake().company() if random.random() < 0.25 else self.write("{org_form}")
        )

    def job(self) -> str:
        return self._home().job()

    def slogan(self) -> str:
        return _faker("en_US").catch_phrase()

    def user_agent(self) -> str:
        return _faker("en_US").user_agent()

    def word(self) -> str:
        words = self.stock.ordinary[self.language]
        word = words[int(len(words) * random.random() ** 3)]
        return word.capitalize() if self.language == "de" and random.random() < 0.6 else word

    def words(self) -> str:
        return ("" if self.language in UNSPACED else " ").join(
            self._slot("word") for _ in range(random.randint(1, 4))
        )

    def term(self) -> str:
        """An English word as programmers use them."""
        return random.choice(self.stock.ordinary["en"][100:5000])

    def rare_term(self) -> str:
        return random.choice(self.stock.ordinary["en"])

    def placeholder(self) -> str:
        """The sanitizer's own labels come back in later turns."""
        kind = random.choice([*CLASSES, "PERSON", "EMAIL_ADDRESS", "CREDIT_CARD", "US_SSN"])
        suffix = random.choice(["_********", "_********", "_%", ""])
        return f"<{kind}{codes.fill(suffix)}>"

    def phone(self) -> str:
        return mark(PHONE, codes.phone(self.language))

    def password(self) -> str:
        return mark(SECRET, codes.password(lambda: self.term() if random.random() < 0.85 else self._handle()))

    def date(self) -> str:
        if random.random() < 0.35:
            return self.write("{spelled_date}")
        return _moment().strftime(random.choice(_DATE_FORMATS))

    def timestamp(self) -> str:
        if random.random() < 0.2:
            return codes.fill(random.choice(["17########", "16###########"]))
        return _moment().strftime(random.choice(_TIMESTAMP_FORMATS))


_CODES: dict[str, Callable[[], str]] = {
    "id": lambda: mark(ID_NUMBER, codes.identifier()),
    "maybe_id": lambda: mark(ID_NUMBER | NOTHING, random.choice([codes.identifier, codes.reference])()),
    "card": lambda: mark(ID_NUMBER, codes.card()),
    "iban": lambda: mark(ID_NUMBER, codes.iban()),
    "token": lambda: mark(SECRET, codes.token()),
    "pin": lambda: mark(SECRET, codes.pin()),
    "cvv": lambda: mark(SECRET, codes.fill("###")),
    "object_id": lambda: codes.fill(random.choice(["^" * 12, "^" * 24, "~" * 17, "*" * 26])),
    "ref": codes.reference,
    "uuid": codes.unique_id,
    "digest": codes.digest,
    "base64": codes.base64,
    "number": codes.number,
    "big_number": codes.big_number,
    "amount": codes.amount,
    "version": codes.version,
    "ip": codes.ip_address,
    "digit": lambda: codes.fill("#"),
    "letter": lambda: codes.fill("?"),
    "small": lambda: str(random.randint(1, 28)),
    "house": lambda: codes.fill(random.choice(["%", "%#", "%#", "%##", "%##", "%###", "%#?"])),
    "year": lambda: str(_moment().year),
    "time": lambda: _moment().strftime(random.choice(["%H:%M", "%I:%M %p", "%H:%M:%S"])),
}
