"""Cuts texts into tokens and describes each one, in array operations. Training uses the same code.

A token is a word, a number or a run of punctuation, and is made of pieces from a fixed vocabulary. In scripts
that join words together, or join particles to them, each piece is a token.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sentencepiece import SentencePieceProcessor

from .tables import Array, load, look_up

# Kinds of character.
SPACE, SYMBOL, BREAK, UNSPACED, LOWER, UPPER, CASELESS, DIGIT = range(8)
# A word longer than this is a blob: nothing is read from it, so no token depends on distant text.
LONGEST_WORD = 256
# In the vocabulary this leads the first piece of a word. Alone, it is the piece numbered `_LONE_MARK`.
WORD_MARK = " "
_LONE_MARK = 1
# Stands for a vowel mark that has no letter before it.
STRAY_MARK = "\x01"

DILATIONS = (1, 2, 1, 4, 9, 16, 2, 1)
STEPS = np.array(sorted({sign * step for step in DILATIONS for sign in (-1, 0, 1)}))
# A neighbour further away than this many characters is out of sight, which bounds the context.
_SIGHT_PER_STEP, _SIGHT_MARGIN = 14, 50
_SIGHT = _SIGHT_PER_STEP * np.abs(STEPS) + _SIGHT_MARGIN
REACH = sum(_SIGHT_PER_STEP * step + _SIGHT_MARGIN for step in DILATIONS) + LONGEST_WORD + 2
"""Characters on either side that can affect a token's scores."""

FAME_LEVELS = 4
_MOST_PIECES = 7
_LENGTH_CLASS = np.searchsorted(
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 16, 20, 31, 32, 39, 40, 64], np.arange(66)
)
SHAPE_SIZES = (8 * 16 * 21, 8 * 4 * 4, (_MOST_PIECES + 1) * FAME_LEVELS**2)
"""How many values each shape has: case and digits by length, spacing, and count of pieces by fame."""
TRAIT_BYTES = 4
_FIRST_ROWS = np.cumsum([0, *SHAPE_SIZES, *[256] * (TRAIT_BYTES - 1)])
_KIND_BITS = np.array([0, 0, 0, 0, 1, 2, 4, 8], np.uint8)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Tokens(NamedTuple):
    """Offsets count in the joined texts. Token 0 is padding, and stands in for absent neighbours."""

    starts: Array
    ends: Array
    kinds: Array
    """The kind of each token's first character."""
    owners: Array
    """The index of each token's text."""
    text_starts: Array
    keys: Array
    fame: Array
    """The level of the most famous name in which a token follows the one before it. Zero if there is none."""
    features: dict[str, Array]


class Cut(NamedTuple):
    """Texts as tokens and pieces, before anything is looked up."""

    starts: Array
    ends: Array
    text_starts: Array
    character_kinds: Array
    pieces: Array
    firsts: Array
    """For each token, the index of its first piece."""
    keys: Array
    """A hash of each token, which case does not change."""


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def pair_keys(keys: Array) -> Array:
    """A hash of each token together with the next."""
    pairs: Array = keys[:-1] * _MULTIPLIER + keys[1:]
    return pairs


def neighbours(starts: Array, owners: Array) -> Array:
    """For each token, the index of the token that is each of `STEPS` away."""
    positions = np.full(len(starts) + 1, -(1 << 32))
    positions[1:-1] = starts[1:] + (owners[1:] << 32)
    indices: Array = np.arange(len(starts))[:, None] + STEPS
    indices *= np.abs(positions.take(indices, mode="clip") - positions[:-1, None]) <= _SIGHT
    indices[0] = 0
    return indices


@cache
def _vocabulary(path: Path) -> SentencePieceProcessor:
    """Shared, as it takes a third of a second to load."""
    return SentencePieceProcessor(model_proto=path.read_bytes())


class Cutter:
    def __init__(self, folder: Path) -> None:
        self._kinds = load(folder, "character-kinds")
        self._groups = load(folder, "character-groups")
        self._folds = load(folder, "character-folds")
        self._piece_lengths = load(folder, "piece-lengths")
        self._vocabulary = _vocabulary(folder / "pieces.model")
        scrambled = np.arange(1, len(self._piece_lengths) + 1, dtype=np.uint64) * _MULTIPLIER
        self._piece_keys = (scrambled ^ scrambled >> np.uint64(29)) * _MULTIPLIER

    def __call__(self, texts: Sequence[str]) -> Cut:
        # The leading NUL becomes token 0, and two spaces part each text from the one before.
        points = code_points("  ".join(["\0", *texts, ""])).astype(np.intp)
        text_starts = np.array([3] + [len(text) + 2 for text in texts]).cumsum()
        kinds = self._kinds.take(points, mode="clip")
        outside = kinds == SPACE
        # A run of one group is read as a word: `name`, `":"` or `----`. Characters of group 0 stand alone.
        groups = self._groups.take(points, mode="clip")
        opens = ~outside
        opens[1:] &= (groups[1:] != groups[:-1]) | (groups[1:] == 0)

        pieces, places = self._pieces(self._folds.take(points, mode="clip"), opens)
        firsts = (opens | (kinds == UNSPACED)).take(places).nonzero()[0]
        starts = places.take(firsts)
        stops = outside.copy()
        stops[starts] = True
        ends = (stops[1:] & ~outside[:-1]).nonzero()[0] + 1
        keys = np.add.reduceat(self._piece_keys.take(pieces), firsts)
        return Cut(starts, ends, text_starts, kinds, pieces, firsts, keys)

    def _pieces(self, folded: Array, opens: Array) -> tuple[Array, Array]:
        """Each piece's number and where it starts. Spaces and optional vowel marks fold to 0, and are skipped."""
        # The first character of each word is taken twice, to make room for the mark.
        sources = np.arange(len(folded)).repeat(np.where(opens, 2, folded != 0))
        spelling = np.maximum(folded.take(sources), ord(STRAY_MARK))
        spelling[:-1][sources[:-1] == sources[1:]] = ord(WORD_MARK)
        pieces = self._vocabulary.encode(str(spelling.data, "utf-32-le"), return_type="numpy").astype(np.intp)
        lengths = self._piece_lengths.take(pieces).astype(np.intp)
        kept = pieces != _LONE_MARK
        return pieces[kept], sources.take((lengths.cumsum() - lengths)[kept])


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self._cut = Cutter(folder)
        self._traits = load(folder, "word-traits")
        self._fame = load(folder, "famous-pairs")

    def zipf(self, word: str) -> float:
        """The logarithm of its uses in a billion words, in the language that uses it most. Zero for several words."""
        _, *keys = self._cut([word]).keys
        if len(keys) != 1:
            return 0
        # The second byte of traits holds twice the figure for English, and twice that for the other languages.
        both = int(look_up(self._traits, np.array(keys))[0]) >> 8
        return max(both & 15, both >> 4 & 15) / 2

    def __call__(self, texts: Sequence[str]) -> Tokens:
        starts, ends, text_starts, character_kinds, pieces, firsts, keys = self._cut(texts)
        count = len(starts)
        owners = text_starts.searchsorted(starts, "right") - 1
        lengths = ends - starts
        kinds = character_kinds.take(starts).astype(np.intp)

        # The first piece, the second if it is not the last, and the last if it is not the first.
        lasts = np.empty(count, np.intp)
        lasts[:-1], lasts[-1] = firsts[1:] - 1, len(pieces) - 1
        more = lasts - firsts
        chosen = np.empty((count, 3), np.intp)
        chosen[:, 0] = pieces.take(firsts)
        chosen[:, 1] = pieces.take(firsts + 1, mode="clip") * (more > 1)
        chosen[:, 2] = pieces.take(lasts) * (more > 0)

        later_kinds = _KIND_BITS.take(character_kinds)
        later_kinds[starts] = 0
        mix = np.bitwise_or.reduceat(later_kinds, starts)
        # Space before a line break is ignored, so that CRLF reads as LF.
        gaps = np.full(count + 1, 3)
        spaces = starts[1:] - ends[:-1]
        same_text = owners[1:] == owners[:-1]
        np.copyto(gaps[1:-1], np.minimum(spaces, 2) * (kinds[1:] != BREAK), where=same_text)
        fame = np.zeros(count + 1, np.intp)
        fame[1:-1] = look_up(self._fame, pair_keys(keys)) * (spaces <= 1)

        shapes = np.empty((count, len(_FIRST_ROWS)), np.intp)
        shapes[:, 0] = (kinds * 16 + mix) * 21 + _LENGTH_CLASS.take(lengths, mode="clip")
        shapes[:, 1] = kinds * 16 + gaps[:-1] * 4 + gaps[1:]
        shapes[:, 2] = (np.minimum(more, _MOST_PIECES) * FAME_LEVELS + fame[:-1]) * FAME_LEVELS + fame[1:]
        shapes[:, 3:] = look_up(self._traits, keys).view(np.uint8).reshape(count, TRAIT_BYTES)
        if (blobs := (lengths > LONGEST_WORD).nonzero()[0]).size:
            chosen[blobs] = shapes[blobs] = 0
            kinds[blobs] = BREAK
        shapes[0] = 0
        shapes += _FIRST_ROWS
        return Tokens(
            starts, ends, kinds, owners, text_starts, keys, fame, {"pieces": chosen, "shapes": shapes}
        )
