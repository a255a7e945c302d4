"""Words that are common as ordinary words, whether or not they are also names."""

from functools import cache
from pathlib import Path

MODEL_DIR = Path(__file__).with_name("model")


@cache
def _everyday_words() -> frozenset[str]:
    return frozenset((MODEL_DIR / "everyday-words.txt").read_text(encoding="utf-8").split())


def is_everyday_word(word: str) -> bool:
    """True for "will", "Mark", "van" or "admin", in any case."""
    return word.lower() in _everyday_words()
