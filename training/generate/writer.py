"""Fills templates in one language with invented values."""

import datetime
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from faker import Faker

from nymgate.core.detect.tagger.spans import CLASSES

from ..examples import ADDRESS, ID_NUMBER, LOCATION, NOTHING, ORGANIZATION, PERSON, PHONE, SECRET
from . import codes
from .grammar import Slot, Template, parse, sections
from .markup import mark, unmarked
from .names import Names, without_accents

LOCALES = {
    "en": "en_US en_US en_US en_US en_GB en_GB en_CA en_AU en_IN en_IE en_NZ en_PH", "de": "de_DE de_DE de_AT de_CH",
    "fr": "fr_FR fr_FR fr_CA fr_CH", "es": "es_ES es_ES es_MX es_CO es_AR es_CL", "it": "it_IT", "pt": "pt_BR pt_PT",
    "nl": "nl_NL nl_BE", "pl": "pl_PL", "sv": "sv_SE", "da": "da_DK no_NO", "tr": "tr_TR", "ru": "ru_RU",
    "zh": "zh_CN", "ja": "ja_JP", "cs": "cs_CZ",
}  # fmt: skip
_LATIN = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "da", "cs")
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
_WORD_START = re.compile(r"(?<![\w'’\ue000-\ue0ff])\w(?=\w\w\w)|^\w")


@dataclass
class Stock:
    """The words that values are made from."""

    names: Names
    ordinary: dict[str, list[str]]
    """Per language, words that are not names, commonest first."""
    cities: list[str]


@cache
def _faker(locale: str) -> Faker:
    return Faker(locale)


def _moment() -> datetime.datetime:
    year = random.choice([random.randint(1940, 2030), random.randint(2015, 2028)])
    return datetime.datetime(year, 1, 1) + datetime.timedelta(days=random.uniform(0, 365))


class Writer:
    """Each public method without arguments is a value that a template can name."""

    def __init__(self, stock: Stock, language: str) -> None:
        self.stock, self.language = stock, language
        self._sections = sections("en") | sections(language)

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
        return _faker(random.choice(LOCALES[random.choice(_LATIN) if abroad else self.language].split()))

    def name(self) -> str:
        return mark(PERSON, self.stock.names.full(self.language))

    def first(self) -> str:
        return mark(PERSON, self.stock.names.given(self.stock.names.pool(self.language)))

    def last(self) -> str:
        return mark(PERSON, self.stock.names.family(self.stock.names.pool(self.language), self.language))

    def genitive(self) -> str:
        return mark(PERSON, self.write("{{first}|{last}|{name}}s"))

    def declined(self) -> str:
        """A name in an oblique case, roughly as Polish and Czech form them."""
        case = random.randrange(4)
        endings = {
            "ki": ("kiego", "kiemu", "kim", "kiego"),
            "ka": ("kiej", "kiej", "ką", "ką"),
            "a": ("y", "ie", "ą", "ę"),
            "": ("a", "owi", "em", "a"),
        }
        words = []
        for word in unmarked(self.write("{{name}|{name}|{first}|{last}}")).split():
            ending = next(ending for ending in endings if word.endswith(ending))
            words.append(word if word[-1] in ".eouy" else word.removesuffix(ending) + endings[ending][case])
        return mark(PERSON, " ".join(words))

    def surname(self) -> str:
        """A surname as part of something else's name."""
        return random.choice(self.stock.names.pool(self.language).family)

    def _handle(self) -> str:
        given, family = (
            re.sub(r"\W", "", without_accents(part()).lower()) for part in (self.first, self.last)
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
        if "street_form" in sections(self.language) and random.random() < 0.55:
            return mark(ADDRESS, self.write("{street_form}"))
        return mark(ADDRESS, self._fake().street_address().replace("\n", random.choice([", ", " "])).strip())

    def address(self) -> str:
        chance = random.random()
        if chance < 0.3:
            return self.street()
        if chance < 0.55:
            return mark(ADDRESS, self._fake().address().replace("\n", ", "))
        return mark(ADDRESS, self.write("{street}{, |, |, | }{town_line}"))

    def address_lines(self) -> str:
        text = self._fake().address() if random.random() < 0.5 else self.write("{street}\\n{town_line}")
        return "\n".join(mark(ADDRESS, line) for line in text.split("\n"))

    def plain_password(self) -> str:
        words = [self.term() for _ in range(random.randint(2, 3))]
        return mark(
            SECRET, random.choice(["".join(words), "".join(map(str.capitalize, words)), "-".join(words)])
        )

    def city(self) -> str:
        return mark(
            LOCATION, random.choice(self.stock.cities) if random.random() < 0.4 else self._fake().city()
        )

    def country(self) -> str:
        return mark(LOCATION, _faker(LOCALES[self.language].split()[0]).country())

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
        return _faker(LOCALES[self.language].split()[0]).job()

    def slogan(self) -> str:
        return _faker("en_US").catch_phrase()

    def user_agent(self) -> str:
        return _faker("en_US").user_agent()

    def word(self) -> str:
        words = self.stock.ordinary[self.language]
        word = words[int(len(words) * random.random() ** 3)]
        return word.capitalize() if self.language == "de" and random.random() < 0.6 else word

    def words(self) -> str:
        return " ".join(self.word() for _ in range(random.randint(1, 4)))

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
