"""Answers that clients read but a strict parser does not: with a BOM, half an emoji, or `-Infinity`.

To be restored, such an answer is made strict. Each odd value gets a stand-in from Unicode's last private-use
plane, and is put back afterwards. So the two halves of an emoji in two events still join in the client.
"""

import codecs
import re

import msgspec

from nymgate.contract.wire import replace_half_characters

# Numbers keep their spelling.
DECODER = msgspec.json.Decoder(float_hook=msgspec.Raw)

_WELL_FORMED = msgspec.json.Decoder(msgspec.Raw)
_SURROGATE_SHIFT = 0x10F000 - 0xD800
_CONSTANT_MARK = "\U0010f800"
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)')
_STAND_IN = re.compile(f'"{_CONSTANT_MARK}(NaN|-?Infinity)"|[\U0010f000-\U0010f7ff]')


def made_strict(data: bytes) -> bytes | None:
    """`data` itself if it is strict JSON already, and None if it is no JSON at all."""
    if _fault_in(data) is None:
        return data
    strict = _with_stand_ins(data)
    return strict if _fault_in(strict) is None else None


def made_odd_again(strict: bytes) -> bytes:
    def original(found: re.Match[str]) -> str:
        return found[1] or f"\\u{ord(found[0]) - _SURROGATE_SHIFT:04x}"

    # Encoded afresh, since a sanitizer may have written the stand-ins as escapes.
    return _STAND_IN.sub(original, msgspec.json.encode(DECODER.decode(strict)).decode()).encode()


def is_cut_short(data: bytes) -> bool:
    """Whether `data` is the start of a JSON value, without its end."""
    return _fault_in(data) is not None and "truncated" in str(_fault_in(_with_stand_ins(data)))


def _fault_in(data: bytes) -> Exception | None:
    try:
        _WELL_FORMED.decode(data)
        # The parser does not check the strings that it skips.
        if not data.isascii():
            data.decode()
    except (ValueError, RecursionError) as fault:
        return fault
    return None


def _with_stand_ins(data: bytes) -> bytes:
    data = data.removeprefix(codecs.BOM_UTF8).decode(errors="replace").encode()
    data = replace_half_characters(data, lambda half: chr(half + _SURROGATE_SHIFT))
    if b"NaN" not in data and b"Infinity" not in data:
        return data
    mark = _CONSTANT_MARK.encode()
    return _STRING_OR_CONSTANT.sub(lambda found: b'"%b%b"' % (mark, found[1]) if found[1] else found[0], data)
