"""Text that is safe to show on a terminal."""

import re

MODE_COLOURS = {
    "block": "red",
    "redact": "magenta",
    "anonymise": "blue",
    "anonymise_restore": "green",
    "mask": "yellow",
    "observe": "cyan",
    "off": "white",
}

# Control characters but tab and newline, those that reorder text, and a file name's undecodable bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(text.replace("\n", r"\n"))
