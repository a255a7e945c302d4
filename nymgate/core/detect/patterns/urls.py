"""URLs and bare host names."""

import re
from collections.abc import Iterator

from nymgate.core.detect.span import Span

from . import scores
from .rule import Rule, Text

_COMMON_ENDINGS = (
    "com|org|net|edu|gov|io|ai|co|dev|info|biz|eu|uk|de|fr|es|nl|ch|ca|au|br|ru|jp|cn|se|dk|fi|cz|pt"
)
# Also attributes in code, so they need a path after them.
_WORD_ENDINGS = "app|cloud|shop|store|site|online|tech|xyz|blog|page"
_URL = re.compile(
    r"(?<![a-z0-9@.+_-])(?:(?:[a-z][a-z0-9+]{1,15}://|www\.)[^\s<>\"'`|\\^]++"
    rf"|(?:[a-z0-9][a-z0-9-]{{0,62}}+\.){{1,6}}(?:(?:{_COMMON_ENDINGS})(?![\w(@-]|\.\w| ?=)"
    rf"|(?:[a-z]{{2}}|{_WORD_ENDINGS})(?=/\w))"
    r"(?:(?::[0-9]{2,5})?[/?][^\s<>\"'`|\\^]*+)?)"
)
_CODE_OBJECT = re.compile(r"(?:self|this|cls|log|logger|logging|console|java|system|os|np|pd)\.")


def find_urls(text: Text) -> Iterator[Span]:
    for match in _URL.finditer(text.lower):
        url = match[0].rstrip(".,;:!?*")
        for opening, closing in ("()", "[]", "{}"):
            if url.count(closing) > url.count(opening):
                url = url[: url.rindex(closing)].rstrip(".,;:!?*")
        if "://" in url or not _CODE_OBJECT.match(url):
            yield Span(match.start(), match.start() + len(url), "URL", scores.DISTINCTIVE)


RULES = [Rule(("URL",), r"://|[a-z0-9]\.[a-z]{2}", find_urls)]
