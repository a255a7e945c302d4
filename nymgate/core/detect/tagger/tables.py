"""Hash tables that are plain arrays, so that they load at once and a whole text is looked up in one go.

An entry has a key in its upper 32 bits and a value in the lower.
It stands in one of three slots that follow from the key.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_LARGEST_VALUE = np.uint64(0xFFFF_FFFF)
KEY_BITS = ~_LARGEST_VALUE
_MULTIPLIERS = np.array([[0x9E3779B1], [0x85EBCA77], [0xC2B2AE3D]], np.uint64)


def load(folder: Path, name: str) -> Array:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


def slots(keys: Array, size: int) -> Array:
    """Three rows of places in a table whose size is a power of two."""
    places: Array = (keys * _MULTIPLIERS >> np.uint64(65 - size.bit_length())).view(np.int64)
    return places


def look_up(table: Array, keys: Array) -> Array:
    """The value of each key, or zero. Only a key's upper 32 bits count."""
    keys = keys & KEY_BITS
    values = np.minimum.reduce(table.take(slots(keys, len(table))) ^ keys)
    found: Array = (values * (values <= _LARGEST_VALUE)).astype("<u4")
    return found
