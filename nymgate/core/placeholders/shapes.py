"""The shapes of placeholders."""

import re
from collections.abc import Iterable

CODE_LENGTH = 8
# Part of every placeholder made on the response leg, so that none can equal a request's.
ANSWER_MARK = "_OUT"
SAME_LENGTHS = range(8, 257)

NAME = "[A-Z][A-Z0-9_]*"
TAGGED = re.compile(f"<{NAME}>")
SAME_LENGTH = re.compile(r"#[A-Z2-7]{6,}#")
ANY = re.compile(f"{TAGGED.pattern}|{SAME_LENGTH.pattern}")

_CODE = rf"_(?:[A-Z2-7]{{{CODE_LENGTH},52}}|\d{{1,5}})"
LONGEST_LOOKALIKE = 128

_DATE_OR_IP = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d{1,3}(?:\.\d{1,3}){3}"
# A value that is the same number without its separators.
is_numeric = re.compile(rf"(?!(?:{_DATE_OR_IP})\Z)[-+]?\(?\d[\d ().\-/]{{0,64}}", re.ASCII).fullmatch


class PlaceholderShapes:
    """Recognises placeholders by their entity type, without a mapping."""

    def __init__(self, entity_types: Iterable[str]) -> None:
        types = "|".join(sorted(entity_types))
        self.exact = re.compile(rf"<(?:{types})(?:{ANSWER_MARK})?(?:{_CODE})?>")
        altered = rf"(?:{types})_(?:(?P<code>[A-Z2-7]{{{CODE_LENGTH}}})[A-Z2-7]{{0,44}}|\d{{1,5}})".replace(
            "_", r"\\*_"
        )
        self.lookalike = re.compile(
            rf"(?:<|&lt;|%3[Cc]|\\u003[Cc])(?i:{altered})\\*(?:>|&gt;|%3[Ee]|u003[Ee])"
        )
