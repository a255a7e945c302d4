"""Bytes to messages, with errors that are safe to show."""

import re
from typing import TypeVar

import msgspec

from .envelopes import MAX_LINE_BYTES
from .errors import ViolationError

T = TypeVar("T")

# msgspec quotes the input in this one message.
_QUOTED_VALUE = re.compile(r"Invalid enum value .*(?= - at )", re.DOTALL)
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")


class TooDeepError(ViolationError):
    """The JSON is nested further than the parser goes."""


class HalfCharacterError(ViolationError):
    """The JSON is well-formed, but no UTF-8 text can hold it. JavaScript writes this after cutting an emoji."""


def decode(data: bytes | msgspec.Raw, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        return decoder.decode(data)
    except msgspec.ValidationError as error:
        raise ViolationError(_QUOTED_VALUE.sub("Unknown value", str(error))) from None
    except msgspec.DecodeError as error:
        mended, surrogates = _SURROGATE_ESCAPE.subn(rb"\\u00", data)
        if surrogates:
            # Any other fault is raised first.
            decode(mended, decoder)
            raise HalfCharacterError("a string holds half of a UTF-16 surrogate pair") from None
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
