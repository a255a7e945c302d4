"""Bytes to messages, with errors that are safe to show."""

import re
from collections.abc import Callable
from typing import TypeVar

import msgspec

from .envelopes import MAX_LINE_BYTES
from .errors import ViolationError

T = TypeVar("T")

# msgspec quotes the input in this one message.
_QUOTED_VALUE = re.compile(r"Invalid enum value .*(?= - at )", re.DOTALL)
# An escaped backslash and a whole pair come first, so that they are stepped over.
_HALF_CHARACTER = re.compile(rb"(?i)\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|u(d[89a-f][0-9a-f]{2}))")


class TooDeepError(ViolationError):
    """The JSON is nested further than the parser goes."""


def replace_half_characters(data: bytes, replacement: Callable[[int], str] = lambda _: "\ufffd") -> bytes:
    """Replace each escape of half a UTF-16 pair, which JavaScript writes after cutting an emoji in two."""
    return _HALF_CHARACTER.sub(
        lambda found: replacement(int(found[1], 16)).encode() if found[1] else found[0], data
    )


def decode(data: bytes | msgspec.Raw, decoder: msgspec.json.Decoder[T]) -> T:
    """Half of a character becomes U+FFFD."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError as error:
        raise ViolationError(_QUOTED_VALUE.sub("Unknown value", str(error))) from None
    except msgspec.DecodeError as error:
        if (repaired := replace_half_characters(source := bytes(data))) != source:
            return decode(repaired, decoder)
        raise ViolationError(f"not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None
    except UnicodeDecodeError:
        raise ViolationError("not valid JSON: it is not UTF-8") from None
    except RecursionError:
        raise TooDeepError("the JSON is nested too deeply") from None


class LineSplitter:
    """Cuts NDJSON that arrives in any pieces into its non-blank lines."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        *lines, rest = data.split(b"\n")
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        self._partial += rest
        if len(self._partial) > MAX_LINE_BYTES or (lines and max(map(len, lines)) > MAX_LINE_BYTES):
            raise ViolationError(f"a line is longer than {MAX_LINE_BYTES >> 20} MiB")
        return [line for line in lines if line and not line.isspace()]
