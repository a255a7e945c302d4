"""Whole generated texts, and variations on public ones."""

import random
import re

from ..examples import LOCATION, NOTHING, PERSON, Example
from . import layouts
from .markup import MARKED, to_example, unmarked
from .writer import LOCALES, Stock, Writer

_LANGUAGE_SHARES = {"en": 50, "de": 6, "fr": 6, "es": 6, "it": 8, "pt": 5, "nl": 6, "pl": 8}


def _prose(writer: Writer) -> str:
    return " ".join(writer.write("{{Sentence}|{Sentence}|{Plain}}") for _ in range(random.randint(1, 4)))


def _chat(writer: Writer) -> str:
    text = writer.write("{{chat}|{chat}|{sentence}}{|| {chat}| {plain}}")
    if random.random() < 0.5:
        return text
    return re.sub(r"[,.?](?= |$)", "", text.lower()) if random.random() < 0.6 else text.lower()


def _letter(writer: Writer) -> str:
    head = writer.write("{||{letterhead}\\n\\n}{greeting}{\\n\\n|\\n\\n|\\n| }")
    return (
        head
        + _prose(writer)
        + writer.write("{\\n\\n|\\n\\n|\\n| }{closing}{,\\n|,\\n\\n|\\n|, | }{signature}")
    )


def _report(writer: Writer) -> str:
    parts = []
    for _ in range(random.randint(1, 3)):
        parts += [writer.write("{heading}"), random.choice([_prose, _prose, layouts.form, _bullets])(writer)]
    return random.choice(["\n", "\n\n", "\n\n", " "]).join(parts)


def _bullets(writer: Writer) -> str:
    bullet = random.choice(["- ", "* ", "• ", "1. ", "", "-   "])
    item = random.choice(
        ["{Sentence}", "{Plain}", "{Thing^}", "{Words^}: {Plain}", "{name}{|, {Job}| ({org})}", "{Words}"]
    )
    return "\n".join(bullet + writer.write(item) for _ in range(random.randint(2, 4)))


def _transcript(writer: Writer) -> str:
    line = random.choice(
        [
            "{speaker}: ",
            "{speaker}: ",
            "[{time}] {speaker}: ",
            "{date}, {time} - {speaker}: ",
            "**{speaker}:** ",
        ]
    )
    return "\n".join(writer.write(line + "{{Chat}|{Sentence}|{Plain}}") for _ in range(random.randint(2, 4)))


def _machine(writer: Writer) -> str:
    section = random.choice(["{log_line}", "{log_line}", "{machine_line}", "{wire_line}"])
    return "\n".join(Writer(writer.stock, "en").write(section) for _ in range(random.randint(1, 5)))


def _request(writer: Writer) -> str:
    return " ".join(writer.write("{Request}") for _ in range(random.randint(1, 3)))


def _bare(writer: Writer) -> str:
    return writer.write(
        "{{name}|{name}|{first}|{address}|{phone}|{Words^}|{Word}|{word}|{Thing}|{tech}|{big_number}|{org}|{city}|{status}}"
    )


_GENRES = {
    _prose: 22, _chat: 16, _letter: 7, _report: 8, _transcript: 2, _machine: 6, _request: 8, _bare: 5,
    layouts.form: 10, layouts.table: 4, layouts.data: 7, layouts.keyed_value: 10,
}  # fmt: skip


class Author:
    def __init__(self, stock: Stock) -> None:
        self._writers = {language: Writer(stock, language) for language in LOCALES}
        self._shares = [_LANGUAGE_SHARES.get(language, 0.8) for language in LOCALES]

    def document(self) -> Example:
        [writer] = random.choices(list(self._writers.values()), self._shares)
        [genre] = random.choices(list(_GENRES), list(_GENRES.values()))
        text = genre(writer)
        if random.random() < 0.03:
            text = MARKED.sub(lambda _: writer.placeholder(), text)
        return to_example(text.upper() if random.random() < 0.025 else text)

    def sentence(self, language: str) -> Example:
        return to_example(self._writers[language].write("{Sentence}"))

    def renamed(self, example: Example, language: str) -> Example:
        """The same text about other people and places, so that the context is learned and not the name."""
        writer = self._writers[language]
        pieces, labels, position, shift = [], [], 0, 0
        for start, end, classes in sorted(example.labels):
            if start < position:
                continue
            value = example.text[start:end]
            if classes == PERSON:
                is_genitive = language in ("de", "da", "sv") and value.endswith("s")
                value = unmarked(writer.write("{name}" if " " in value else "{{first}|{last}|{last}}"))
                value += "s" * is_genitive
            elif classes == LOCATION and random.random() < 0.2:
                value = unmarked(writer.city())
            if example.text[start:end].islower():
                value = value.lower()
            pieces += [example.text[position:start], value]
            labels.append((start + shift, start + shift + len(value), classes))
            position, shift = end, shift + len(value) - (end - start)
        return Example("".join(pieces) + example.text[position:], labels)


def joined(examples: list[Example], separator: str) -> Example:
    labels, offset = [], 0
    for example in examples:
        labels += [(start + offset, end + offset, classes) for start, end, classes in example.labels]
        offset += len(example.text) + len(separator)
    return Example(separator.join(example.text for example in examples), labels, NOTHING)


def recased(example: Example) -> Example:
    [change] = random.choices([str, str.lower, str.upper, str.title], [86, 10, 2, 2])
    text = change(example.text)
    return example._replace(text=text) if len(text) == len(example.text) else example
