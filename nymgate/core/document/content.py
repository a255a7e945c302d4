"""Parses the content of a request."""

from typing import Any

import msgspec

from nymgate.contract.errors import ViolationError
from nymgate.contract.wire import TooDeepError, decode
from nymgate.core import refusals

_ANY = msgspec.json.Decoder()


def read_content(data: bytes | msgspec.Raw) -> Any:
    """`data` is well-formed JSON, so a failure is the caller's doing and becomes a Refusal."""
    try:
        return decode(data, _ANY)
    except TooDeepError:
        raise refusals.too_deep() from None
    except ViolationError as error:
        # A number out of range, or bytes that are not UTF-8.
        raise refusals.unreadable(str(error).partition(" - at ")[0]) from None
