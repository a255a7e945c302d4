"""How these APIs read a body and word an error."""

from typing import TypeVar

import msgspec

from nymgate.contract.errors import ViolationError
from nymgate.contract.wire import decode
from nymgate.sanitizer.replies import HttpError

T = TypeVar("T")

write = msgspec.json.encode


def read(body: bytes, shape: type[T], *, status_for_fields: int = 400) -> T:
    try:
        return decode(body, msgspec.json.Decoder(shape))
    except ViolationError as error:
        status = 400 if str(error).startswith("not valid JSON") else status_for_fields
        raise HttpError(status, "bad_request", f"The body cannot be read: {error}.") from None


def bad_request(message: str) -> HttpError:
    return HttpError(400, "bad_request", message)
