"""The names of documents as words, which is how an NER model can tell a person in `Report_Keller_Maria.pdf`."""

import re
from collections.abc import Iterator

from .view import View

_EXTENSION = re.compile(
    r"\.(?<=\w\.)(?i:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|eml|msg|vcf|jpe?g|png|heic|tiff?|dcm|mp[34]|m4a|wav|zip|csv|txt)\b"
)
may_name_a_file = _EXTENSION.search
_STEM_REVERSED = re.compile(r"[\w.'-]{5,100}")
_BETWEEN_WORDS = re.compile(r"([_.-]+|(?<=[a-z])(?=[A-Z][a-z]))")


def find_file_names(text: str) -> Iterator[tuple[int, View]]:
    """Where each name of several words begins, and its words with spaces between them."""
    for extension in _EXTENSION.finditer(text):
        end = extension.start()
        stem = _STEM_REVERSED.match(text[max(0, end - 100) : end][::-1])
        if stem and len(sent := _BETWEEN_WORDS.split(stem[0][::-1])) > 1:
            seen = sent.copy()
            seen[1::2] = " " * (len(sent) // 2)
            yield end - stem.end(), View("".join(seen), sent, seen)
