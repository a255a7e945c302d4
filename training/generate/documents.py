"""Whole generated texts, and variations on public ones."""

import random
import re
from collections.abc import Sequence

import regex

from ..corpora import NARROWED
from ..examples import LOCATION, PERSON, Example, is_person
from . import layouts
from .grammar import sections
from .languages import LANGUAGES, UNSPACED
from .markup import MARKED, to_example, unmarked
from .names import is_latin
from .writer import Stock, Writer

# A longer word, or two Chinese characters.
_SWAPPABLE = regex.compile(
    r"\p{Han}{2}|\p{Hangul}{2,}|\p{Katakana}{3,}|[[\p{L}\p{M}]--[\u0e00-\u0e7f\u3000-\ud7ff]]{4,}", regex.V1
)


def _prose(writer: Writer) -> str:
    space = "" if writer.language in UNSPACED and random.random() < 0.7 else " "
    return space.join(writer.write("{{Sentence}|{Sentence}|{Plain}}") for _ in range(random.randint(1, 4)))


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


def _question(writer: Writer) -> str:
    """About someone famous or someone private, in words that are often the same."""
    text = writer.write("{{Public}|{Private}}")
    if random.random() < 0.25:
        text = writer.write(random.choice(["{Plain} @", "@ {Plain}", "@ {Public}", "@ {Request}"])).replace(
            "@", text, 1
        )
    return text.lower().rstrip("?.") if random.random() < 0.35 else text


def _addressed(writer: Writer) -> str:
    return writer.write(
        "{|{Label.address}:{ |\\n}|{name}\\n|{org}\\n}{{address_lines}|{address}}{|\\n{phone}|\\n\\n{Plain}}"
    )


def _bare(writer: Writer) -> str:
    return writer.write(
        "{{name}|{name}|{first}|{address}|{phone}|{Words^}|{Word}|{word}|{Thing}|{tech}|{big_number}|{org}|{city}|{status}}"
    )


_GENRES = {
    _prose: 22, _chat: 16, _letter: 7, _report: 8, _transcript: 2, _machine: 6, _request: 8, _bare: 5,
    _question: 34, _addressed: 4,
    layouts.form: 10, layouts.table: 4, layouts.data: 7, layouts.keyed_value: 10,
}  # fmt: skip


def _spliced(names: list[str]) -> str:
    """Neither a name nor a word, and often as short as a preposition."""
    first, second = (random.choice(names).split()[0].lower() for _ in range(2))
    return first[: random.randint(2, 4)] + second[random.randint(1, 4) :] * (random.random() < 0.7)


class Author:
    def __init__(self, stock: Stock, languages: Sequence[str]) -> None:
        self._stock = stock
        self._writers = {language: Writer(stock, language) for language in languages}
        self._shares = [LANGUAGES[language].share for language in languages]

    def document(self) -> Example:
        [writer] = random.choices(list(self._writers.values()), self._shares)
        [genre] = random.choices(list(_GENRES), list(_GENRES.values()))
        text = genre(writer).translate(NARROWED)
        if random.random() < 0.03:
            text = MARKED.sub(lambda _: writer.placeholder(), text)
        return to_example(text.upper() if random.random() < 0.025 else text)

    def sentence(self, language: str) -> Example:
        writer = self._writers.get(language, self._writers["en"])
        return to_example(writer.write("{{Sentence}|{Sentence}|{Labelled}}").translate(NARROWED))

    def word_salad(self) -> Example:
        """Ordinary words of any language that has a list of them, or words that only sound like one's names."""
        names = self._stock.names
        if random.random() < 0.2:
            pool = names.latin_pool()
            words = [_spliced(random.choice(pool)) for _ in range(14)]
        else:
            ordinary = self._stock.ordinary[random.choice(list(self._stock.ordinary))]
            words = [ordinary[int(len(ordinary) * random.random() ** 2)] for _ in range(14)]
            words = [word + random.choice(words)[2:] if random.random() < 0.15 else word for word in words]
            if random.random() < 0.1:
                return Example(" ".join(words[: random.randint(2, 5)]).title(), [])
        words = words[: random.randint(4, 14)]
        if random.random() < 0.5:
            words[0] = words[0].capitalize()
        if random.random() < 0.3 and is_latin(words[0]):
            words.insert(random.randint(0, len(words)), self._writers["en"].write("{{name}|{name}|{first}}"))
        return to_example(" ".join(words) + random.choice(["", "", ".", "?"]))

    def renamed(self, example: Example, language: str) -> Example:
        """The same text about other people and places, so that the context is learned and not the name."""
        writer = self._writers.get(language) or Writer(self._stock, language)
        pieces, labels, position, shift = [], [], 0, 0
        for start, end, classes in sorted(example.labels):
            if start < position:
                continue
            value = example.text[start:end]
            if is_person(classes):
                value, classes = self._another_name(writer, value), PERSON
            elif classes == LOCATION and language in self._writers and random.random() < 0.15:
                value = unmarked(writer.city())
            if example.text[start:end].islower():
                value = value.lower()
            pieces += [example.text[position:start], value]
            labels.append((start + shift, start + shift + len(value), classes))
            position, shift = end, shift + len(value) - (end - start)
        return Example("".join(pieces) + example.text[position:], labels)

    def reworded(self, example: Example, language: str) -> Example:
        """One ordinary word swapped for a rarer one, or else whatever is unusual would be taken for a name."""
        text, labels = example
        words = [
            word
            for word in _SWAPPABLE.finditer(text)
            if not any(start < word.end() and word.start() < end for start, end, _ in labels)
        ]
        if not words or language not in self._stock.ordinary:
            return example
        word, ordinary = random.choice(words), self._stock.ordinary[language]
        other = ordinary[int(len(ordinary) * random.random() ** 1.5)]
        other = other.capitalize() if word[0][0].isupper() else other
        shift = len(other) - len(word[0])
        labels = [(a + shift, b + shift, c) if a >= word.end() else (a, b, c) for a, b, c in labels]
        return Example(text[: word.start()] + other + text[word.end() :], labels)

    def _another_name(self, writer: Writer, name: str) -> str:
        language = writer.language
        if language == "en" and " " in name and random.random() < 0.08:
            return random.choice(self._stock.names.shared)
        if "endings" in sections(language) and random.random() < 0.4:
            return unmarked(writer.declined())
        if " " in name or (language in ("ja", "ko", "zh") and random.random() < len(name) / 4):
            other = self._stock.names.full(language)
        else:
            other = unmarked(
                writer.write("{first}" if language in ("ko", "vi", "zh") else "{{first}|{last}}")
            )
        return other + "s" * (language in ("da", "de", "no", "sv") and name.endswith("s"))


def joined(examples: list[Example], separator: str) -> Example:
    labels, offset = [], 0
    for example in examples:
        labels += [(start + offset, end + offset, classes) for start, end, classes in example.labels]
        offset += len(example.text) + len(separator)
    return Example(separator.join(example.text for example in examples), labels)


def recased(example: Example) -> Example:
    [change] = random.choices([str, str.lower, str.upper, str.title], [86, 10, 2, 2])
    text = change(example.text)
    return example._replace(text=text) if len(text) == len(example.text) else example
