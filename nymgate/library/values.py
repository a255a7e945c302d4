"""Turns the caller's Python values into JSON's, which the core may change in place."""

import json
from typing import Any

import msgspec
from pydantic import BaseModel

from nymgate.core import refusals
from nymgate.core.document.content import read_content


def plain_copy(value: Any) -> Any:
    """Raises Refusal for what JSON cannot hold."""
    try:
        return read_content(_as_json(value))
    except TypeError:
        raise refusals.unreadable("it holds a value that JSON has no type for") from None
    except RecursionError:
        raise refusals.too_deep() from None


def _as_json(value: Any) -> bytes:
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError:
        # Half of an emoji. This encoder writes it as an escape, which reading repairs.
        return json.dumps(value, default=_fields_of).encode()


def _fields_of(value: object) -> Any:
    """The providers' SDKs give their answers as pydantic models, and take them back as messages."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    raise TypeError


_ENCODER = msgspec.json.Encoder(enc_hook=_fields_of)
