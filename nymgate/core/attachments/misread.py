"""Finds ids in text that OCR has read. One misread character breaks a checksum, and the detectors then let the rest
of the number through. So in such text, an id's shape is enough."""

import re
from collections.abc import Iterator, Sequence

from nymgate.core.detect.span import Span

_SCORE = 0.6
_UNSURE = 0.9
# A digit, or what OCR may take one for.
_D = r"[\dOoQDIl|iZzSsGbBgq]"
_SHAPES = {
    "CREDIT_CARD": rf"(?![01]\d{{3}}|(?:20\d\d ){{2}}){_D}{{4}}(?:[ -]?{_D}{{4}}){{3}}"
    rf"|{_D}{{4}}[ -]{_D}{{6}}[ -]{_D}{{4,5}}",
    "IBAN_CODE": rf"(?!\d\d)[A-Z015l]{{2}}{_D}{{2}}(?: ?[A-Z\dlo]{{4}}){{2,7}}(?: ?[A-Z\d]{{0,2}}\d)?",
    "US_SSN": rf"{_D}{{3}}-{_D}{{2}}-{_D}{{4}}",
}
# A lookahead, so that a number in front of a card cannot use up the card's first groups.
_shaped = re.compile(
    rf"(?<![\w.,-])(?=(?:{'|'.join(f'(?P<{name}>{shape})' for name, shape in _SHAPES.items())})(?![\w-]))"
).finditer
_long_numbers = re.compile(r"(?<!\w)[A-Z]{0,6}\d[\dA-Za-z|]*(?:[ ./-]?[A-Za-z|]?\d[\dA-Za-z|]*)*+").finditer
_has_letter_among_digits = re.compile(r"\d\d[OoIl|]\d|\d[OoIl|]\d\d").search
_is_date_or_amount = re.compile(r"\d{4}[-/.]\d\d[-/.]\d\d\b|\d\d?[-/.]\d\d?[-/.]\d{4}\b|\d+\.\d+$").match
_FEWEST_DIGITS = 8
_words_with_zeros = re.compile(r"(?<![^\W_])[A-Za-z]*+(?:0[A-Za-z]++)+(?![^\W_])").sub
_SURE_ZERO = 0.98


def suspects(text: str, certainties: Sequence[float]) -> Iterator[Span]:
    """`certainties` has the recognizer's for each character."""
    for found in _shaped(text):
        name = found.lastgroup or ""
        if _digits(found[name]) >= 10 if name == "IBAN_CODE" else sum(map(str.isalpha, found[name])) <= 2:
            yield Span(*found.span(name), name, _SCORE)
    # Any other long number counts only where there is a sign that it was misread.
    for found in _long_numbers(text):
        if _digits(found[0]) >= _FEWEST_DIGITS and not _is_date_or_amount(found[0]):
            sure = min(certainties[at] for at in range(*found.span()) if text[at].isalnum())
            if sure < _UNSURE or _has_letter_among_digits(found[0]):
                yield Span(*found.span(), "ID_NUMBER", _SCORE - 0.05)


def with_letters(text: str, certainties: Sequence[float]) -> str:
    """Makes an unsure zero in a word an O. Read as `PASSW0RD`, a label would not give its value away."""

    def mended(word: re.Match[str]) -> str:
        letters = word[0].replace("0", "")
        zeros = [certainties[at] for at in range(*word.span()) if text[at] == "0"]
        if len(letters) < 3 or max(zeros) > _SURE_ZERO:
            return word[0]
        return word[0].replace("0", "O" if letters.isupper() else "o")

    return _words_with_zeros(mended, text)


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))
