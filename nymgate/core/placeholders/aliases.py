"""Made-up words that stand for the words of a name in a text that is to be embedded.

A search compares texts from different requests, so no form of a name can be linked to another. Each word of a name
gets an alias of its own instead, the same in any letter case. Aliases are syllables, since an embedding model tells
those apart far better than codes. Nothing is restored from an embedding, so they need not be reversible.
"""

import hmac

from nymgate.core.detect.terms import fold

from .names import is_initial, is_unspaced, read_name

# Stored embeddings depend on these, as they do on the key.
_CONSONANTS, _VOWELS = "bdfghjklmnprstvz", "aeiou"
_SYLLABLES = 3


def alias_of(name: str, key: hmac.HMAC) -> tuple[str, bool]:
    """The alias, and whether the name is a full one, which keeps its placeholder too."""
    words = read_name(name).words
    words = tuple(word for word in words if not is_initial(word)) or words
    *given, surname = (_made_up(word, key) for word in words)
    # A surname counts double, so that it finds the full name by itself.
    alias = " ".join([*(each[0] for each in given), *surname])
    return f"<{alias}>", bool(given or is_unspaced(name))


def _made_up(word: str, key: hmac.HMAC) -> tuple[str, str]:
    keyed = key.copy()
    # No entity type is in lower case, so this is no placeholder's digest.
    keyed.update(f"alias\0{fold(word)}".encode())
    digest = keyed.digest()[: 2 * _SYLLABLES]
    syllables = [_CONSONANTS[byte & 15] + _VOWELS[(byte >> 4) % len(_VOWELS)] for byte in digest]
    return "".join(syllables[:_SYLLABLES]).title(), "".join(syllables[_SYLLABLES:]).title()
