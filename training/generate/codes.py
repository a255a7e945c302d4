"""Numbers and codes: those that identify someone, and the look-alikes that do not."""

import random
import re
import string
import uuid
from base64 import b64encode
from collections.abc import Callable
from functools import cache

import phonenumbers

from .languages import LANGUAGES

_ALPHABETS = {
    "#": string.digits,
    "%": "123456789",
    "?": string.ascii_uppercase,
    "*": string.ascii_uppercase + string.digits,
    "~": "0123456789abcdef",
    "^": string.ascii_letters + string.digits,
}
_ID_SHAPES = (
    "###-##-####", "### ## ####", "##-#######", "?########", "??#######", "?#######", "??######", "########?",
    "?###-####-####", "?###-###-##-###-#", "?? ## ## ## ?", "??######?", "###.###.###-##", "##.###.###-#",
    "#### #### ####", "### ### ####", "### ### ###", "??????##?##?###?", "# ## ## ## ### ### ##", "######-####",
    "######/####", "## ######## ##", "?????####?", "#???-??#-??##", "???#########", "????##############",
    "###.####.####.##", "?????######??#??", "##/###/#####", "####-####-##", "##-##-##-##", "??? ######",
    "?##-####-###", "#### ##### #", "?-#######-?", "##-####-####", "####-######-##", "?? ######",
    "######-#######", "###-####-#######-#", "#####-#######-#", "######-##-####", "?######(#)", "#################?",
    "#-####-#####-##-#", "###-###-### ##", "?#######?", "?###########", "??-?? ####", "?? ### ??", "## ?? ####",
)  # fmt: skip
_ID_PREFIXES = "ID MRN EMP CUST CUS ACC ACCT POL MEM PT MR DL LIC STU HP INS C E P A S M KD NR CL TX PN"
_REFERENCE_PREFIXES = "INV ORD PO REQ TKT SKU REF TXN JIRA BUG INC DOC RMA LOT PRJ RE FA CVE ISO RFC SO"
_KEY_PREFIXES = (
    "",
    "",
    "",
    "",
    "sk_",
    "tok_",
    "key-",
    "api_",
    "pk_live_",
    "sk-",
    "tk",
    "sec_",
    "TKN-",
    "auth_",
)


def fill(shape: str) -> str:
    return "".join(random.choice(_ALPHABETS[c]) if c in _ALPHABETS else c for c in shape)


def _run(kind: str, shortest: int, longest: int) -> str:
    return fill(kind * random.randint(shortest, longest))


def _groups() -> str:
    groups = [_run(random.choice("####*?"), 2, 5) for _ in range(random.randint(1, 3))]
    groups.insert(random.randint(0, len(groups)), _run("#", 3, 7))
    return random.choice("------ ./").join(groups)


def identifier() -> str:
    prefix = random.choice([random.choice(_ID_PREFIXES.split()), _run("?", 1, 4)]) + random.choice(
        ["", "", "-", "-", "-", "_"]
    )
    return random.choice(
        [
            _run("#", 5, 12),
            _run("#", 7, 17),
            fill(random.choice(_ID_SHAPES)),
            fill(random.choice(_ID_SHAPES)),
            prefix + _run("#", 4, 10),
            prefix + _run("#", 5, 9) + random.choice(["", fill("-?"), fill("-##"), fill("?")]),
            prefix + random.choice([_groups(), fill("20##-") + _run("#", 3, 6)]),
            _groups(),
            _run("*", 3, 7) + fill("#") + _run("*", 2, 7),
            _run("?", 1, 2) + _run("^", 2, 4) + _run("#", 3, 7),
        ]
    )


def reference() -> str:
    """An order, ticket or part number."""
    prefix = random.choice(_REFERENCE_PREFIXES.split()) + random.choice(["-", "-", "", "_", "/"])
    return random.choice(
        [
            prefix + _run("#", 3, 8),
            prefix + fill("20##-") + _run("#", 2, 5),
            _run("#", 3, 8),
            fill("??-####"),
            _groups(),
        ]
    )


def password(word: Callable[[], str]) -> str:
    def symbol() -> str:
        return random.choice("!!!@@##$$%&*?_-+^.")

    def leet(text: str) -> str:
        swaps = {"a": "@4", "e": "3", "i": "1!", "o": "0", "s": "$5"}
        return "".join(random.choice(swaps[c]) if c in swaps and random.random() < 0.6 else c for c in text)

    def scrambled(length: int) -> str:
        return "".join(symbol() if random.random() < 0.18 else fill("^") for _ in range(length))

    title, number = word().capitalize(), random.choice([_run("#", 1, 4), fill("20##"), fill("19##"), "123"])
    return random.choice(
        [
            title + number + symbol(),
            title + symbol() + number,
            title + word().capitalize() + number + random.choice(["", symbol()]),
            title + symbol() + word().capitalize() + number + random.choice(["", symbol()]),
            word() + number,
            leet(title)
            + random.choice(["", leet(word().capitalize())])
            + number
            + random.choice(["", symbol()]),
            random.choice("-_.").join(
                [word(), random.choice([title, word()]), random.choice([number, word() + number])]
            ),
            fill("^") + scrambled(random.randint(5, 14)) + fill("#^"),
            scrambled(random.randint(6, 14)) + fill("?#") + symbol(),
            _run("^", 8, 16),
        ]
    )


def token() -> str:
    body = random.choice(
        [_run("^", 12, 48), _run("^", 20, 64), _run("~", 16, 64), _run("*", 10, 28), unique_id(),
         random.choice("-_.").join(_run("^", 4, 14) for _ in range(random.randint(2, 4))),
         _run("^", 8, 20) + random.choice("+/") + _run("^", 8, 22) + random.choice(["", "=", "=="])]
    )  # fmt: skip
    return random.choice(_KEY_PREFIXES) + body


def pin() -> str:
    return fill("#" * random.choice([4, 4, 4, 5, 6, 6, 6, 8]))


def card() -> str:
    shape = random.choice(
        ["4###-####-####-####", "5###-####-####-####", "3###-######-#####", "%###-####-####-####"]
    )
    return fill(shape).replace("-", random.choice(["", " ", "-"]))


def iban() -> str:
    country = random.choice(
        ["DE", "GB", "FR", "ES", "IT", "NL", "PL", "PT", "BE", "CH", "AT", "US", fill("??")]
    )
    value = country + fill("##") + fill(random.choice(["????", "####"])) + _run("#", 8, 20)
    return value if random.random() < 0.55 else " ".join(re.findall(".{1,4}", value))


def phone(language: str) -> str:
    if random.random() < 0.3:
        shape = random.choice(
            ["%##-###-####", "(%##) ###-####", "%##.###.####", "+1-%##-###-####", "555-####", "(%##)###-####",
             "001-%##-###-####", "+%# ### ### ####", "+%#-###-#######", "0%## ######", "+%#(0)### ### ####",
             "0%#########", "+%# %# ### ####", "%## ### ###", "0% ## ## ## ##", "+%##########", "1-800-###-####"]
        )  # fmt: skip
        return fill(shape + random.choices(["", "x###", "x#####", " ext. ###"], [24, 2, 1, 1])[0])
    regions = LANGUAGES[language if random.random() < 0.85 else random.choice(list(LANGUAGES))].phone_regions
    text = _example_phone(
        random.choice(regions.split()), random.randint(0, 1), random.choice([0, 1, 1, 2, 2, 2])
    )
    text = text[:4] + re.sub(r"\d", lambda _: fill("#"), text[4:])
    return text.replace(" ", random.choices([" ", "", "-", "."], [12, 2, 2, 1])[0])


@cache
def _example_phone(region: str, kind: int, style: int) -> str:
    return phonenumbers.format_number(phonenumbers.example_number_for_type(region, kind), style)


def base64() -> str:
    return b64encode(random.randbytes(random.choice([20, 32, 48, 57, 64, 150, 300]))).decode()


def unique_id() -> str:
    return str(uuid.UUID(int=random.getrandbits(128), version=4))


def digest() -> str:
    return fill("~" * random.choice([7, 8, 12, 32, 40, 64]))


def number() -> str:
    return fill(
        random.choice(
            ["%", "%", "%#", "%#", "%##", "%###", "%#.#", "0.###", "%,###", "%#000", "%#.##", "%####"]
        )
    )


def big_number() -> str:
    shapes = [
        "%#####",
        "%######",
        "%#######",
        "%,###,###",
        "% ### ###",
        "%.###.###",
        "%#########",
        "0.########",
        "-%#.######",
    ]
    return fill(random.choice(shapes))


def amount() -> str:
    value = fill(
        random.choice(
            [
                "%#.##",
                "%##",
                "%,###.##",
                "%#,###",
                "%##,000",
                "%.###,##",
                "%# ###,##",
                "%,###,###.00",
                "%####.##",
            ]
        )
    )
    return random.choice(
        ["${}", "${}", "€{}", "£{}", "{} €", "{} EUR", "USD {}", "{}", "{} zł", "R$ {}"]
    ).format(value)


def version() -> str:
    return fill(random.choice(["#.#.#", "v#.%#.#", "#.%#", "%#.#.%###.%#", "#.#.#-rc#", "20##.#", "v%"]))


def ip_address() -> str:
    if random.random() < 0.15:
        return ":".join(_run("~", 3, 4) for _ in range(8))
    return ".".join(str(random.randint(1, 254)) for _ in range(4))
