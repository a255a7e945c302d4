"""Tells which hosts would receive a value that is restored at some place in a text.

A value in a URL goes to that URL's host when a tool fetches it, and a value in an image's link goes there as soon as
the answer is displayed. The same reading is applied to the sanitized request and to the answer, so a link that the
model merely copies always has hosts that the request had.

A bare URL ends at a space or a quote. A marked link, such as an attribute or a `url` argument, ends only at its own
closing mark. Whatever looks like the start of one counts, even within another, so that no decoy hides the real one.

Text is read only when a placeholder is reached. The result therefore does not depend on where a stream was cut.
"""

import html
import re
import string
from enum import Enum
from functools import cache
from typing import NamedTuple

_LONGEST_AUTHORITY = 512
_MOST_HOSTS = 16
_MOST_UNREAD = 1024 * 1024
_TOO_MANY = "(too many hosts)"

# What ends a bare URL. An apostrophe is legal in one, so it counts only where it closes a string in code.
# A double quote right after an apostrophe is how a shell writes one: `'"'"'`.
_END = r"""[\s`，。、；）]|"(?<!'")(?<!'\\")|</|'(?=[,;:)\]}])"""
_through_last_end = re.compile(rf"(?s:.*)(?:{_END})").match
_replace_ends = re.compile(_END).sub
_drop_breaks = re.compile(r"[\t\n\r]").sub
_AUTHORITY_END = rf"[/?#]|{_END}"
_authority_end = re.compile(_AUTHORITY_END).search
_authorities = re.compile(
    # A browser takes any number of slashes and backslashes for two.
    r"(?:(?i:https?|mailto):[/\\]*+|(?P<file>file:)?/\\*+/(?(file)|[/\\]*+))"
    rf"(?P<authority>(?:(?!{_AUTHORITY_END}).)*+)"
    # Without a scheme, as curl takes it.
    r"|(?<![\w./@-])(?P<bare>(?:[\w-]++\.)++[\w-]++|localhost)(?::\d+)?[/?]"
).finditer
_end_of_bare_host = re.compile(r"\.[\w-]++(?::\d+)?[/?]").search
_replace_leading_backslashes = re.compile(r"(?<![^\x00-\x20\"'(<=,])(?:[/\\]\\|\\/(?![/\\]))").sub
# Punctuation belongs to a host's name only where more of the name follows.
_host = re.compile(r"\[[\w:.]*\]|(?:[\w.%-]|<\w+>|[^\x00-\x7f]|[!$&*+,;=~'(){}]++(?=[\w%-]*+\.[\w-]))*").match
# A browser takes a backslash for a slash, and so what precedes it for the host.
_host_before_backslash = re.compile(r"([\w-]+(?:\.[\w-]+)+)(?::\d*)?\\.*@").match
_escapes = re.compile(r"\\++(?:u([0-9A-Fa-f]{4})|[nrt])?").sub

_TAGS_WITH_SRC = "img|source|video|audio|track|iframe|embed|input|script"
_TAGS_WITH_HREF = "image|feimage|use|link|object|meta|base"


class _Closer(Enum):
    """What ends a marked link."""

    DOUBLE_QUOTE = '"'
    SINGLE_QUOTE = "'"
    SPACE = r"\s"
    ANGLE = r"[>\n]"
    # Brackets nest, and escaped ones do not count.
    BRACKET = r"\\.|[()\n]"
    JSON_QUOTE = r'(?<!\\)"'


_QUOTES = {'"': _Closer.DOUBLE_QUOTE, "'": _Closer.SINGLE_QUOTE, "": _Closer.SPACE}


@cache
def _marks(after_alt: bool, after_tag: bool, closers: frozenset[_Closer]) -> re.Pattern[str]:
    """Finds what opens or closes a link, or changes how a later one is read. The last group says which."""
    attributes = "href|background" + "|src|srcset|poster|data|content" * after_tag
    forms = [
        r"!\[(?P<alt>)",
        rf"<(?i:(?P<src_tag>{_TAGS_WITH_SRC})|(?P<href_tag>{_TAGS_WITH_HREF})|(?P<anchor>a))\b",
        rf"""(?P<attribute>(?i:{attributes}))\s*=\s*\\*(?P<value>["']?)""",
        r"""(?i:url\(|image-set\(|@import(?=\s*\\*["']))\s*\\*(?P<style>["']?)""",
        r"\]:\s*(?P<definition><?)",
        r"\]\(\s*(?P<destination><?)" + ("" if after_alt else "(?=(?i:https?):)"),
        r'"(?<!\\")\w{0,32}?(?i:ur[li]|link|href|endpoint)"\s*:\s*"(?P<argument>)',
    ]
    if after_alt:
        forms.append("\n\n(?P<paragraph>)")
    return re.compile("|".join(forms + sorted(closer.value for closer in closers)))


def may_name_a_host(text: str) -> bool:
    """Far quicker than reading it, and true wherever a link is written in one of the usual ways."""
    return "//" in text or "/\\" in text or "localhost" in text or bool(_end_of_bare_host(text))


class Place(NamedTuple):
    in_image: bool
    hosts: frozenset[str]
    # The start of a URL's authority that the placeholder stands in. Its host comes later.
    authority: str | None

    def guards(self, entity_type: str) -> bool:
        """Whether such a value is restored here only for some hosts."""
        return self.in_image or entity_type == "SECRET"

    def all_hosts(self, text: str, start: int, *, is_final: bool) -> frozenset[str] | None:
        """The placeholder is at `text[start]`. None if more text is needed to tell."""
        if self.authority is None:
            return self.hosts
        limit = start + _LONGEST_AUTHORITY
        end = _authority_end(text, start + 1, limit)
        if not end and len(text) < limit and not is_final:
            return None
        return self.hosts | _hosts_of(self.authority + text[start : end.start() if end else limit])


_NOWHERE = Place(False, frozenset(), None)


class Links:
    """Reads one text in order: `read` what is between placeholders; at each, ask for its `place`, then `skip` it."""

    def __init__(self, *, is_code: bool) -> None:
        """In code and in JSON, `\\n` is a line break."""
        self._is_code = is_code
        self._unread: list[str] = []
        self._unread_length = 0
        # Since `![`, since a tag that loads something, and since one that loads its `href`.
        self._after_alt = self._after_tag = self._href_loads = False
        # The marked links that are open, and whether each is loaded without a click.
        self._open: dict[_Closer, bool] = {}
        self._brackets = 0
        self._hosts: frozenset[str] = frozenset()
        self._authority: str | None = None

    def read(self, text: str) -> None:
        self._unread.append(text)
        self._unread_length += len(text)
        if self._unread_length > _MOST_UNREAD:
            self.place()

    def place(self) -> Place:
        text = "".join(self._unread)
        self._unread, self._unread_length = [], 0
        if self._is_code and "\\" in text:
            text = _escapes(_unescaped, text)
        if (url_start := self._follow_marks(text)) is not None:
            text, self._hosts, self._authority = text[url_start:], frozenset(), None
        if self._open:
            self._follow_hosts(_as_a_browser_reads(text))
        elif self._authority is not None or "/" in text or "?" in text or ":" in text:
            self._follow_hosts(text)
        if self._hosts or self._authority is not None:
            return Place(any(self._open.values()), self._hosts, self._authority)
        return _NOWHERE

    def skip(self, placeholder: str) -> None:
        """A placeholder is no markup, but it can be part of a host's name."""
        if self._authority is not None:
            self._authority = (self._authority + placeholder)[-_LONGEST_AUTHORITY:]

    def _follow_marks(self, text: str) -> int | None:
        """Opens and closes marked links. Returns the last place in `text` that no URL reaches over."""
        url_start, position = None, 0
        while True:
            mark = _marks(self._after_alt, self._after_tag, frozenset(self._open)).search(text, position)
            stop = mark.end() if mark else len(text)
            if not self._open and (end := _through_last_end(text, position, stop)):
                url_start = end.end()
            if not mark:
                return url_start
            if mark.lastgroup:
                self._follow_opener(mark)
            if not mark.lastgroup or mark.lastgroup == "paragraph":
                self._follow_closer(text, mark)
                if not self._open and mark[0] in ('"', "'", *string.whitespace):
                    url_start = stop
            position = stop

    def _follow_opener(self, mark: re.Match[str]) -> None:
        match mark.lastgroup:
            case "alt" | "paragraph":
                self._after_alt = mark.lastgroup == "alt"
            case "src_tag":
                self._after_tag = True
            case "href_tag":
                self._after_tag = self._href_loads = True
            case "anchor":
                self._href_loads = False
            case "value":
                needs_its_tag = mark["attribute"].lower() in ("href", "data", "content")
                self._begin(_QUOTES[mark["value"]], loads=self._href_loads or not needs_its_tag)
            case "style":
                self._begin(_QUOTES[mark["style"]] if mark["style"] else _Closer.BRACKET, loads=True)
            case "definition":
                # Whether an image refers to it may be written later.
                self._begin(_Closer.ANGLE if mark["definition"] else _Closer.SPACE, loads=True)
            case "destination":
                self._begin(_Closer.ANGLE if mark["destination"] else _Closer.BRACKET, loads=self._after_alt)
            case "argument":
                self._begin(_Closer.JSON_QUOTE, loads=False)
        if _Closer.BRACKET in self._open:
            self._brackets += "(" in mark[0]

    def _begin(self, closer: _Closer, *, loads: bool) -> None:
        if closer is _Closer.BRACKET and closer not in self._open:
            self._brackets = 0
        self._open[closer] = loads or self._open.get(closer, False)

    def _follow_closer(self, text: str, mark: re.Match[str]) -> None:
        self._brackets += {"(": 1, ")": -1}.get(mark[0], 0)
        for closer in list(self._open):
            if closer is _Closer.BRACKET:
                is_closed = self._brackets <= 0 or mark[0][0] == "\n"
            else:
                is_closed = bool(re.compile(closer.value).match(text, mark.end() - 1))
            if is_closed:
                del self._open[closer]

    def _follow_hosts(self, text: str) -> None:
        if self._authority is not None:
            text, self._authority = f"//{self._authority}{text}", None
        for url in _authorities(text):
            if url["bare"]:
                self._hosts |= {url["bare"].lower()}
            elif url.end() == len(text):
                self._authority = url["authority"][-_LONGEST_AUTHORITY:]
            else:
                self._hosts |= _hosts_of(url["authority"])
            if len(self._hosts) > _MOST_HOSTS:
                self._hosts = frozenset({_TOO_MANY})


def _as_a_browser_reads(link: str) -> str:
    """Decoded, and with a neutral character for each that would end a bare URL."""
    plain = _drop_breaks("", html.unescape(link))
    return _replace_ends("~", _replace_leading_backslashes("//", plain))


def _hosts_of(authority: str) -> frozenset[str]:
    matches = (_host(authority.rpartition("@")[2]), _host_before_backslash(authority))
    return frozenset(name.lower() for match in matches if match and (name := match[match.lastindex or 0]))


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        # An escaped quote ends no string.
        return chr(int(escape[1], 16)).replace('"', '\\"')
    return "\\" if escape[0][-1] == "\\" else "\n"
