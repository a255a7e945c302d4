"""How the labelled sets use each token: how often in a name, and how often outside one."""

from collections.abc import Sequence

import numpy as np

from nymgate.core.detect.tagger.tables import KEY_BITS
from nymgate.core.detect.tagger.tokens import Cutter

from .examples import ANYTHING, PERSON, Example, token_labels

# The counts at which a use goes up a level, outside names and in them.
_LEVELS = ((1, 3, 12), (1, 2, 6))


def _uses(labels: np.ndarray) -> np.ndarray:
    return np.stack([labels & PERSON == 0, labels & ANYTHING == PERSON])


def _trait(counts: np.ndarray) -> np.ndarray:
    outside, inside = (
        np.searchsorted(steps, row, "right") for steps, row in zip(_LEVELS, counts, strict=True)
    )
    return 4 * inside + outside


class Usage:
    def __init__(self, cut: Cutter, examples: Sequence[Example]) -> None:
        keys, labels = [], []
        for first in range(0, len(examples), 200):
            part = examples[first : first + 200]
            found = cut([example.text for example in part])
            keys.append(found.keys & KEY_BITS)
            labels.append(token_labels(part, found))
        self.keys, rows = np.unique(np.concatenate(keys), return_inverse=True)
        self.counts = np.stack([np.bincount(rows, use) for use in _uses(np.concatenate(labels))])
        self.traits = _trait(self.counts)

    def as_if_new(self, keys: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The traits of tokens in training, less their own use. Otherwise the trait would give the label away."""
        keys = keys & KEY_BITS
        rows = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return _trait(self.counts[:, rows] * (self.keys[rows] == keys) - _uses(labels))
