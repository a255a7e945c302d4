"""What locating and rewriting have learned from the first leaves of a document, and need for the rest."""

from msgspec import Struct, field

from nymgate.core.placeholders.mapping import Entry

from .linking import People
from .memory import Recalled
from .rewriter import Record
from .spread import TermTable


class Progress(Struct, gc=False):
    leaves: int = 0
    """How many are done. The stages begin with the next."""
    found: TermTable = field(default_factory=TermTable)
    returned: TermTable = field(default_factory=TermTable)
    """The terms of values that a detector found, and of those that were `recalled`."""
    recalled: list[Recalled] = []
    name_parts: dict[str, int] = {}
    """The parts of names that are everyday words, and the leaf in which each name first stands."""
    people: People = field(default_factory=People)
    entries: list[Entry] = []
    rewritten: Record = field(default_factory=Record)
    beside: list[tuple[str, str, bool]] = []
    """The values in fields beside the history, which are hidden in all of it: text, type, and whether it is sure."""
