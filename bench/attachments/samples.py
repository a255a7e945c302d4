"""Labelled texts to put into files: public data, and generated tables and forms."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.quality import DIRECT

# Documents are cut to about one screen. Sentences are gathered until they fill one.
SETS = (
    *("gretel_finance-en", "nemotron_health-en", "multipii-en", "kiji-en", "meddocan-es"),
    *("germeval14-de", "uner_bosque-pt", "kpwr-pl", "stockmark-ja"),
)
_CHARACTERS = 650
_LINES = 20
_LABELS = (
    ("Name", "Email", "Phone", "Card", "IBAN", "Total"),
    ("Name", "E-Mail", "Telefon", "Karte", "IBAN", "Betrag"),
    ("Nom", "Courriel", "Téléphone", "Carte", "IBAN", "Montant"),
    ("Nombre", "Correo", "Teléfono", "Tarjeta", "IBAN", "Importe"),
)
_TYPES = ("PERSON", "EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", None)
_FIRST = ("Amara", "Björn", "Chloé", "Dmitri", "Elif", "Farid", "Hiroshi", "Inés", "Kateřina", "Mei", "Priya")
_LAST = ("Okafor", "Lindqvist", "Dubois", "Volkov", "Yılmaz", "Haddad", "Müller", "Muñoz", "Carter", "Zhang")
_LOOK_ALIKES = {"0": "O", "1": "l", "5": "S", "8": "B"}


class Sample(NamedTuple):
    name: str
    # Prose, a table or a form. The last two have tabs between their cells.
    shape: str
    text: str
    spans: list[tuple[int, int, str]]


def samples(data: Path, each: int, seed: int) -> Iterator[Sample]:
    chance = random.Random(seed)
    for name in SETS:
        labelled = [
            line
            for line in _documents(data, name)
            if any(DIRECT.fullmatch(span[2]) for span in line["spans"])
        ]
        chance.shuffle(labelled)
        documents = iter(labelled)
        for _ in range(each):
            yield _screenful(name, documents)
    for _ in range(each):
        yield _records("table", chance)
        yield _records("form", chance)


def report(data: Path) -> Sample:
    """Enough whole documents for a long file."""
    return Sample("report", "prose", "\n\n".join(each["text"] for each in _documents(data, SETS[0])), [])


def _documents(data: Path, name: str) -> list[dict]:
    return [json.loads(line) for line in (data / f"{name}.jsonl").read_bytes().splitlines()]


def bare_ids(chance: random.Random) -> tuple[Sample, Sample]:
    """Ids with no label beside them: as they are, and with one character of each as OCR might misread it."""
    text, spans = "", []
    for _ in range(4):
        for kind, value in zip(_TYPES[3:5], _record(chance)[3:5], strict=True):
            text += chance.choice(("We tried ", "It went to ", "Please use ", "Last time it was "))
            spans.append((len(text), len(text) + len(value), kind))
            text += f"{value} yesterday.\n"
    misread = list(text)
    for start, end, _ in spans:
        at = chance.choice([place for place in range(start, end) if text[place].isdigit()])
        other = str((int(text[at]) + chance.randint(1, 9)) % 10)
        misread[at] = chance.choice((other, _LOOK_ALIKES.get(text[at], other)))
    return Sample("ids", "prose", text, spans), Sample("ids", "prose", "".join(misread), spans)


def _screenful(name: str, documents: Iterator[dict]) -> Sample:
    most = _CHARACTERS // 2 if name.endswith("-ja") else _CHARACTERS
    text, spans = "", []
    while len(text) < 0.6 * most and text.count("\n") < _LINES - 4:
        document = next(documents)
        spans += [(start + len(text), end + len(text), kind) for start, end, kind in document["spans"]]
        text += document["text"].replace("\t", " ").replace("\r", " ") + "\n\n"
    cut = min(most, len("\n".join(text.split("\n")[:_LINES])))
    while cut < len(text) and (text[cut] not in " \n。" or any(a <= cut < b for a, b, _ in spans)):
        cut += 1
    return Sample(name, "prose", text[:cut].rstrip(), [span for span in spans if span[1] <= cut])


def _records(shape: str, chance: random.Random) -> Sample:
    labels = chance.choice(_LABELS)
    text, spans = "\t".join(labels) + "\n" if shape == "table" else "", []
    for _ in range(4 if shape == "table" else 2):
        for label, kind, value in zip(labels, _TYPES, _record(chance), strict=True):
            text += f"{label}\t" if shape == "form" else ""
            spans += [(len(text), len(text) + len(value), kind)] if kind else []
            text += value + ("\t" if shape == "table" and kind else "\n")
    return Sample(shape, shape, text.rstrip(), spans)


def _record(chance: random.Random) -> tuple[str, ...]:
    def digits(count: int) -> str:
        return "".join(chance.choices("0123456789", k=count))

    def grouped(text: str) -> str:
        return " ".join(text[at : at + 4] for at in range(0, len(text), 4))

    card, account = "4" + digits(14), digits(18)
    doubled = sum(sum(divmod(int(digit) * (2 - at % 2), 10)) for at, digit in enumerate(card))
    return (
        f"{chance.choice(_FIRST)} {chance.choice(_LAST)}",
        f"{chance.choice(('info', 'j.doe', 'lil_m', 'ok'))}{digits(2)}@{chance.choice(('web.de', 'mail.com'))}",
        f"+1 415 {chance.randint(201, 899)} {digits(4)}",
        grouped(f"{card}{-doubled % 10}"),
        grouped(f"DE{98 - int(account + '131400') % 97:02}{account}"),
        f"{chance.randint(5, 900)}.{digits(2)}",
    )
