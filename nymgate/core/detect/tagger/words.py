"""Words that are common as ordinary words, whether or not they are also names."""

from functools import cache
from pathlib import Path

from .tokens import Tokenizer

MODEL_DIR = Path(__file__).with_name("model")
# About three times in a million words.
_FREQUENT_ZIPF = 3.5


@cache
def _everyday_words() -> frozenset[str]:
    return frozenset((MODEL_DIR / "everyday-words.txt").read_text(encoding="utf-8").split())


def is_everyday_word(word: str) -> bool:
    """True for "will", "Mark", "van" or "admin", in any case."""
    return word.lower() in _everyday_words()


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer(MODEL_DIR)


def is_frequent_word(word: str) -> bool:
    """True for a frequent word of any language, and so for the commonest names too."""
    return _tokenizer().zipf(word) >= _FREQUENT_ZIPF
