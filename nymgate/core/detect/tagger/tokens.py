"""Cuts texts into tokens and describes each one, in array operations. Training uses the same code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Kinds of character.
SPACE, SYMBOL, BREAK, IDEOGRAPH, LOWER, UPPER, CASELESS, DIGIT = range(8)
# A run longer than this is a blob: nothing is read from it, so no token depends on distant text.
LONGEST_WORD = 256

DILATIONS = (1, 2, 4, 9, 16, 1)
_STEPS = np.array([[-step, 0, step] for step in DILATIONS])[:, None, :]
# A neighbour further away than this many characters is out of sight, which bounds the context.
_SIGHT = 20 * np.abs(_STEPS) + 60
REACH = int(_SIGHT[:, 0, 0].sum()) + LONGEST_WORD + 2
"""Characters on either side that can affect a token's scores."""

AFFIX_BITS = 15
_SUFFIX_LENGTHS = np.array([2, 3, 4, 6])
_LENGTH_CLASS = np.searchsorted(
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 16, 20, 31, 32, 39, 40, 64], np.arange(66)
)
# Sizes of the small vocabularies: case and digits by length, first character by spacing, unmatched tail.
_SHAPE_SIZES = (8 * 16 * 21, 8 * 4 * 4, 8)
SHAPE_COUNT = sum(_SHAPE_SIZES)
_KIND_BITS = np.array([0, 0, 0, 0, 1, 2, 4, 8], np.uint8)
_MULTIPLIERS = np.array([pow(0x9E3779B97F4A7C15, n + 1, 2**64) for n in range(64)], np.uint64)
_BACKWARDS = np.arange(1, 7)
_ROW_BITS = 20


class Tokens(NamedTuple):
    """Offsets count in the joined texts. Token 0 is padding, and stands in for absent neighbours."""

    starts: Array
    ends: Array
    kinds: Array
    """The kind of each token's first character."""
    owners: Array
    """The index of each token's text."""
    text_starts: Array
    features: dict[str, Array]


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def prefix_keys(folded: Array, places: Array, firsts: Array, lengths: Array) -> Array:
    """For words laid end to end: at each character, the hash of its word up to there."""
    terms = folded * _MULTIPLIERS.take(places & 63)
    sums: Array = terms.cumsum()
    sums -= (sums[firsts] - terms[firsts]).repeat(lengths)
    return (sums >> np.uint64(32)).astype(np.uint32)


def neighbours(starts: Array, owners: Array) -> Array:
    """For each layer and token, the indices of the left neighbour, itself and the right neighbour."""
    positions = starts + (owners << 32)
    positions[0] = -(1 << 32)
    indices: Array = np.arange(len(starts))[:, None] + _STEPS
    np.maximum(indices, 0, out=indices)
    indices[indices >= len(starts)] = 0
    indices *= np.abs(positions.take(indices) - positions[:, None]) <= _SIGHT
    return indices


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        def load(name: str) -> Array:
            return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

        self._kinds = load("character-kinds")
        self._groups = load("character-groups")
        self._folded = load("character-folds")
        self._stem_keys = load("stem-keys")
        self._stem_rows = load("stem-rows")
        self._word_keys = load("word-keys")
        self._word_traits = load("word-traits")

    def __call__(self, texts: Sequence[str]) -> Tokens:
        # The leading NUL becomes token 0, and two spaces part each text from the one before.
        points = code_points("  ".join(["\0", *texts, ""]))
        text_starts = np.array([3] + [len(text) + 2 for text in texts]).cumsum()
        kinds = self._kinds.take(points, mode="clip")
        inside = kinds != SPACE
        # A run of one group is a token: a word, `":"` or `----`. Characters of group 0 stand alone.
        groups = self._groups.take(points, mode="clip")
        opens = inside.copy()
        opens[1:] &= (groups[1:] != groups[:-1]) | (groups[1:] == 0)
        starts = opens.nonzero()[0]
        firsts = opens[inside].nonzero()[0]
        folded = self._folded.take(points[inside], mode="clip").astype(np.uint64)
        stops = np.append(firsts[1:], len(folded))
        lengths = stops - firsts
        ends = starts + lengths
        owners = text_starts.searchsorted(starts, "right") - 1

        places = np.arange(len(folded)) - firsts.repeat(lengths)
        keys = prefix_keys(folded, places, firsts, lengths)
        stems, stem_lengths = self._longest_stems(keys, places, firsts)
        tails = np.minimum(lengths - stem_lengths, 7)

        first_kinds = kinds[starts].astype(np.intp)
        later_kinds = _KIND_BITS.take(kinds) * ~opens
        mix = np.bitwise_or.reduceat(later_kinds, starts)
        shapes = np.empty((len(starts), 3), np.intp)
        shapes[:, 0] = (first_kinds * 16 + mix) * 21 + _LENGTH_CLASS.take(lengths, mode="clip")
        # Space before a line break is ignored, so that CRLF reads as LF.
        gaps = np.zeros(len(starts) + 1, np.intp)
        gaps[1:-1] = np.minimum(starts[1:] - ends[:-1], 2) * (first_kinds[1:] != BREAK)
        gaps[1:-1][owners[1:] != owners[:-1]] = 3
        gaps[0] = gaps[-1] = 3
        shapes[:, 1] = _SHAPE_SIZES[0] + first_kinds * 16 + gaps[:-1] * 4 + gaps[1:]
        shapes[:, 2] = _SHAPE_SIZES[0] + _SHAPE_SIZES[1] + tails

        features = {
            "stems": stems,
            "words": stems * (tails == 0),
            "shapes": shapes,
            "affixes": _affixes(folded, keys, firsts, stops),
            "traits": self._traits(keys[stops - 1]),
        }
        if (blobs := (lengths > LONGEST_WORD).nonzero()[0]).size:
            for values in features.values():
                values[blobs] = 0
            first_kinds[blobs] = BREAK
        return Tokens(starts, ends, first_kinds, owners, text_starts, features)

    def _longest_stems(self, keys: Array, places: Array, firsts: Array) -> tuple[Array, Array]:
        """The row and length of each token's longest known prefix; zeros where there is none."""
        found = self._stem_keys.searchsorted(keys)
        known = self._stem_keys.take(found, mode="clip") == keys
        ranked = ((places + 1) << _ROW_BITS | self._stem_rows.take(found, mode="clip")) * known
        best = np.maximum.reduceat(ranked, firsts)
        return best & ((1 << _ROW_BITS) - 1), best >> _ROW_BITS

    def _traits(self, keys: Array) -> Array:
        found = self._word_keys.searchsorted(keys)
        known = self._word_keys.take(found, mode="clip") == keys
        traits: Array = self._word_traits.take(found, axis=0, mode="clip") * known[:, None]
        return traits


def _affixes(folded: Array, keys: Array, firsts: Array, stops: Array) -> Array:
    """Hashes of each token's last two, three, four and six characters, and of its first three."""
    indices = stops[:, None] - _BACKWARDS
    endings = folded.take(indices, mode="clip") * (indices >= firsts[:, None]) * _MULTIPLIERS[-6:]
    affixes = np.empty((len(firsts), 5), np.intp)
    affixes[:, :4] = endings.cumsum(axis=1)[:, _SUFFIX_LENGTHS - 1] >> np.uint64(64 - AFFIX_BITS)
    affixes[:, 4] = keys[np.minimum(firsts + 2, stops - 1)] >> (32 - AFFIX_BITS)
    return affixes
