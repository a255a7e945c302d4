"""Tells which hosts would receive a value that is restored at some place in a text.

A value in a URL goes to that URL's host when a tool fetches it, and a value in an image's link goes there as soon as
the answer is displayed. The same reading is applied to the sanitized request and to the answer, so a link that the
model merely copies always has hosts that the request had.

Text is read only when a placeholder is reached. The result therefore does not depend on where a stream was cut.
"""

import html
import re
from functools import cache
from typing import NamedTuple

_LONGEST_AUTHORITY = 512
_MOST_HOSTS = 16
_MOST_UNREAD = 1024 * 1024
TOO_MANY = "(too many hosts)"

# What ends a URL. An apostrophe is legal in one, so it counts only where it closes a string in code.
# A double quote right after an apostrophe is how a shell writes one: `'"'"'`.
_END = r"""[\s`，。、；）]|"(?<!'")(?<!'\\")|</|'(?=[,;:)\]}])"""
_through_last_end = re.compile(rf"(?s:.*)(?:{_END})").match
_AUTHORITY_END = rf"[/?#]|{_END}"
_authority_end = re.compile(_AUTHORITY_END).search
_authorities = re.compile(
    rf"/\\*+/(?P<authority>(?:(?!{_AUTHORITY_END}).)*+)"
    # Without a scheme, as curl takes it.
    r"|(?<![\w./@-])(?P<bare>(?:[\w-]++\.)++[\w-]++|localhost)(?::\d+)?[/?]"
).finditer
_host = re.compile(r"\[[\w:.]*\]|(?:[\w.%-]|<\w+>)*").match
# A browser takes a backslash for a slash, and so what precedes it for the host.
_host_before_backslash = re.compile(r"([\w-]+(?:\.[\w-]+)+)(?::\d*)?\\.*@").match
_escapes = re.compile(r"\\++(?:u([0-9A-Fa-f]{4})|[nrt])?").sub

_TAGS = "img|image|source|video|audio|track|iframe|embed|object|input|script|link"
_space = re.compile(r"\s").search
_bracket_or_line_end = re.compile(r"\\.|[()\n]").finditer
_paragraph_end = "\n\n"


@cache
def _image_opener(after_alt: bool, after_tag: bool) -> re.Pattern[str]:
    """`](` opens an image's link only after `![`, and `src=` only after a tag that loads something."""
    forms = [r"!\[(?P<alt>)", rf"<(?i:{_TAGS})\b(?P<tag>)", r"\]:\s*(?P<definition>)", r"url\((?P<round>)"]
    if after_alt:
        forms += [r"\]\(\s*(?:(?P<angled><)|(?P<destination>))", rf"{_paragraph_end}(?P<paragraph>)"]
    if after_tag:
        forms.append(r"""(?i:src|srcset|poster|background)\s*=\s*\\*(?P<quote>["']?)""")
    return re.compile("|".join(forms))


class Place(NamedTuple):
    in_image: bool
    hosts: frozenset[str]
    # The start of a URL's authority that the placeholder stands in. Its host comes later.
    authority: str | None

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
        self._after_alt = self._after_tag = False
        # What will end the image's link that is open, if one is, and how many round brackets are open in it.
        self._image_end: str | None = None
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
        link_start = self._follow_images(text)
        if self._image_end is None and (end := _through_last_end(text, link_start or 0)):
            link_start = end.end()
        if link_start is not None:
            text, self._hosts, self._authority = text[link_start:], frozenset(), None
        if self._authority is not None or "/" in text or "?" in text or "&" in text:
            self._follow_hosts(html.unescape(text) if self._image_end is not None else text)
        if self._hosts or self._authority is not None:
            return Place(self._image_end is not None, self._hosts, self._authority)
        return _NOWHERE

    def skip(self, placeholder: str) -> None:
        """A placeholder is no markup, but it can be part of a host's name."""
        if self._authority is not None:
            self._authority = (self._authority + placeholder)[-_LONGEST_AUTHORITY:]

    def _follow_images(self, text: str) -> int | None:
        """Where in `text` an image's link last opened or closed."""
        changed, position = None, 0
        while True:
            if self._image_end is not None:
                if (end := self._end_of_image(text, position)) is None:
                    return changed
                self._image_end, changed, position = None, end, end
            opener = _image_opener(self._after_alt, self._after_tag).search(text, position)
            if not opener:
                return changed
            position, kind = opener.end(), opener.lastgroup
            if kind in ("alt", "paragraph"):
                self._after_alt = kind == "alt"
            elif kind == "tag":
                self._after_tag = True
            else:
                ends = {"definition": "", "angled": "\n", "round": ")", "destination": ")"}
                self._image_end = opener["quote"] if kind == "quote" else ends[kind or ""]
                self._brackets, changed = 1, position

    def _end_of_image(self, text: str, start: int) -> int | None:
        if self._image_end == "":
            space = _space(text, start)
            return space and space.start()
        if self._image_end != ")":
            end = text.find(self._image_end or "", start)
            return end if end >= 0 else None
        for mark in _bracket_or_line_end(text, start):
            self._brackets += {"(": 1, ")": -1}.get(mark[0], 0)
            if not self._brackets or mark[0] == "\n":
                return mark.start()
        return None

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
                self._hosts = frozenset({TOO_MANY})


def _hosts_of(authority: str) -> frozenset[str]:
    matches = (_host(authority.rpartition("@")[2]), _host_before_backslash(authority))
    return frozenset(name.lower() for match in matches if match and (name := match[match.lastindex or 0]))


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    return "\\" if escape[0][-1] == "\\" else "\n"
