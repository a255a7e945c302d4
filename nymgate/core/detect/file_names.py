"""The names of documents and pages as words, which is how an NER model can tell a person in `CV_Ute_Tolk.pdf`."""

import re
from collections.abc import Iterator

from .view import View

_EXTENSION = re.compile(
    r"\.(?<=\w\.)(?i:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|eml|msg|vcf|jpe?g|png|heic|tiff?|dcm|mp[34]|m4a|wav|zip|csv|txt)\b"
)
_PERSONS_PAGE = re.compile(r"/(?:team|people|staff|authors?|profiles?|members?|speakers?)/([\w.-]{5,100})")
_STEM_REVERSED = re.compile(r"[\w.'-]{5,100}")
_BETWEEN_WORDS = re.compile(r"([_.-]+|(?<=[a-z])(?=[A-Z][a-z]))")


def may_name_a_file(text: str) -> bool:
    return bool(_EXTENSION.search(text) or ("/" in text and _PERSONS_PAGE.search(text)))


def find_file_names(text: str) -> Iterator[tuple[int, View]]:
    """Where each name of several words begins, and its words with spaces between them."""
    for start, name in _names(text):
        if len(sent := _BETWEEN_WORDS.split(name)) > 1:
            seen = sent.copy()
            seen[1::2] = " " * (len(sent) // 2)
            yield start, View("".join(seen), sent, seen)


def _names(text: str) -> Iterator[tuple[int, str]]:
    for extension in _EXTENSION.finditer(text):
        end = extension.start()
        if stem := _STEM_REVERSED.match(text[max(0, end - 100) : end][::-1]):
            yield end - stem.end(), stem[0][::-1]
    for page in _PERSONS_PAGE.finditer(text):
        yield page.start(1), page[1]
