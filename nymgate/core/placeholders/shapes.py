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

# A value that can be restored as a number. An IP address cannot.
is_numeric = re.compile(
    r"-?[0-9]{1,64}\.[0-9]{1,64}|(?![0-9]{1,3}(?:\.[0-9]{1,3}){3}\Z)\+?[0-9(][0-9 ().\-/]{0,64}"
).fullmatch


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
