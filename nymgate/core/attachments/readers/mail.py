"""A mail: who and what it is about, its body, and its own attachments."""

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage
from html.parser import HTMLParser
from typing import Any, cast

from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import File, Gap, Part

_HEADERS = ("From", "Reply-To", "To", "Cc", "Bcc", "Date", "Subject")
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_BLOCKS = frozenset(("p", "div", "tr", "li", "blockquote", "pre", "table", "h1", "h2", "h3", "h4", "hr"))
_UNSEEN = ("script", "style", "title")


def read(data: bytes, media_type: str, budget: Budget) -> Iterator[Part]:
    return _message(message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=policy.default))


def _message(message: EmailMessage) -> Iterator[Part]:
    for name in _HEADERS:
        for value in message.get_all(name, ()):
            yield f"{name}: {value}\n"
    yield from _content(message)


def _content(part: EmailMessage) -> Iterator[Part]:
    kind = part.get_content_type()
    if kind in ("multipart/encrypted", "application/pkcs7-mime"):
        yield Gap("it is encrypted", matters=True)
    elif part.is_multipart():
        inner = cast(list[EmailMessage], part.get_payload())
        if kind == "multipart/alternative":
            # The last is the fullest. A plain one is often no more than "view this mail in a browser".
            bodies = [each for each in inner if each.get_content_type() != "text/calendar"]
            inner = bodies[-1:] + [each for each in inner if each not in bodies]
        for each in inner:
            if kind == "message/rfc822":
                yield "\n[Attached mail]\n"
            yield from _message(each) if kind == "message/rfc822" else _content(each)
    elif kind in ("text/plain", "text/html") and not part.is_attachment():
        yield _body(part)
    elif kind not in _SIGNATURES:
        charset = part.get_content_charset()
        yield File(_bytes(part), f"{kind};charset={charset}" if charset else kind, part.get_filename(""))


def _body(part: EmailMessage) -> Part:
    # Mailers say ASCII when they do not know.
    charset = part.get_content_charset("utf-8").replace("us-ascii", "utf-8")
    try:
        text = _bytes(part).decode(charset).replace("\r\n", "\n")
    except (UnicodeError, LookupError):
        return Gap("its text is neither UTF-8 nor in a known charset that it names", matters=True)
    return f"\n{_as_shown(text) if part.get_content_subtype() == 'html' else text.rstrip()}\n"


def _bytes(part: EmailMessage) -> bytes:
    return cast(bytes, part.get_payload(decode=True))


def _as_shown(html: str) -> str:
    page = _Page()
    page.feed(html)
    page.close()
    text = re.sub(r" *([\t\n]) *", r"\1", "".join(page.parts))
    # A block inside a table's cell does not end the row.
    text = re.sub(r"\n*\t\n*", "\t", text).replace("\t\r", "\n").replace("\r", "\n")
    return re.sub(r"\n{3,}", "\n\n", text).strip()


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._inside = ""
        self._columns = 1

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        if tag in (*_UNSEEN, "pre"):
            self._inside = tag
        if tag == "sup":
            self.parts.append("^")
        if tag in ("td", "th"):
            span = dict(attrs).get("colspan") or ""
            self._columns = int(span) if span.isdecimal() and len(span) < 3 else 1
        if tag == "br" or (tag in _BLOCKS and self.parts and self.parts[-1] not in ("\n", "\r")):
            self.parts.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = ""
        if tag in ("td", "th"):
            self.parts.append("\t" * self._columns)
        elif tag in _BLOCKS:
            self.parts.append("\r" if tag == "tr" else "\n")

    def handle_data(self, data: str) -> None:
        if self._inside == "pre":
            self.parts.append(data)
        elif not self._inside and (data.strip() or self.parts[-1:] not in (["\n"], ["\r"], ["\t"])):
            self.parts.append(re.sub(r"\s+", " ", data))
