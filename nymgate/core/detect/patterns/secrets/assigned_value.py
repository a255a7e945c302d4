"""A value that is assigned to a secret's key, with all that the rules ask about it."""

import re
from enum import Enum, auto
from typing import NamedTuple

from nymgate.core.detect.patterns.rule import words
from nymgate.core.detect.patterns.vocabulary import Kind

from .values import mentions_secret

NEARBY = 600
_HOLDERS_OF_VALUES = words(
    """self this cls args argv opts options params props config conf cfg settings env environ process os sys var
    vars local locals data module secrets inputs request req form body user ctx context state values system"""
)


class Form(Enum):
    SETTING = auto()
    """`NAME=value`, an option or a name and value pair: there is no code here, so punctuation is part of the value."""
    DATA = auto()
    """YAML, XML, INI or a note, where a bare word is a value."""
    CODE = auto()
    """A bare word is a variable."""
    BESIDE = auto()
    """No sign ties the two: the value is the next cell, argument or line."""


class Assignment(NamedTuple):
    text: str
    kind: Kind
    key: str
    key_start: int
    qualifiers: list[str]
    """The words of the key after the label, unless they only say which secret it is."""
    sign: str
    form: Form
    value: str
    quoted: bool

    def nearby(self) -> str:
        return self.text[max(0, self.key_start - NEARBY) : self.key_start + NEARBY]

    def names_a_variable(self) -> bool:
        """A variable is named after what it holds or where that is kept, or it occurs again nearby."""
        name = self.value.lstrip("$").partition(".")[0]
        if mentions_secret(self.value) or name.lower() in _HOLDERS_OF_VALUES:
            return True
        # The same password may well be set twice, so only other uses count.
        nearby = self.nearby()
        assigned = sum(nearby.count(sign + self.value) for sign in ("=", ": ", ">", '"', "'"))
        return re.findall(r"\w+", nearby).count(name) > assigned
