"""Hides a first name or a surname again where the model wrote it by its mark.

`<PERSON_K7QX2MHA>.first` may have been restored to "Mark", and comes back so in the next request. An everyday word is
hidden only where a detector finds it, which is not enough for a word that we put there ourselves. So in the model's own
turns, such a part of a name that it knew is hidden wherever it is spelled as in the name.
"""

import re
from collections.abc import Iterable, Iterator

from nymgate.core.detect.terms import Terms, fold
from nymgate.core.document.leaf import Kind
from nymgate.core.document.walk import Document
from nymgate.core.placeholders.mapping import Entry
from nymgate.core.placeholders.names import is_initial, read_name
from nymgate.core.policy.resolve import EffectivePolicy
from nymgate.core.policy.settings import Mode

from .hits import Hit, Located, without_exempt
from .progress import Progress
from .spread import terms_of

_TEXT_KINDS = (Kind.PROSE, Kind.DATA, Kind.JSON)


def with_written_parts(
    located: Located,
    document: Document,
    inherited: Iterable[Entry],
    policy: EffectivePolicy,
    placeholders: re.Pattern[str],
    progress: Progress,
) -> Located:
    if not document.turns.by_model or "PERSON" not in policy.types_by_mode[Mode.ANONYMISE_RESTORE]:
        return located
    hits_by_leaf, done, parts = dict(located), progress.leaves, progress.name_parts
    # By name, and then by part: the leaf in which it first stands.
    names = {entry.value: -1 for entry in inherited if entry.entity_type == "PERSON"}
    for index, leaf in enumerate(document.leaves[done : document.turns.end], done):
        for hit in hits_by_leaf.get(leaf, ()):
            if hit.entity_type == "PERSON":
                names.setdefault(leaf.text[hit.start : hit.end], index)
    for name, index in names.items():
        for part in _parts_not_spread(name):
            parts.setdefault(part, index)
    if not parts:
        return located
    terms = Terms(map(fold, parts))
    for written in (each for each in document.turns.by_model if each.start >= done):
        for leaf in document.leaves[written.start : written.stop]:
            found = terms.find(leaf.text) if leaf.kind in _TEXT_KINDS else ()
            if hits := [
                Hit(start, end, "PERSON", 0.0, detected=False)
                for _, start, end in found
                if parts.get(leaf.text[start:end], written.start) < written.start
            ]:
                hits = without_exempt(leaf.text, hits, policy.base, placeholders)
                hits_by_leaf[leaf] = hits_by_leaf.get(leaf, []) + hits
    return [(leaf, hits_by_leaf[leaf]) for leaf in document.leaves[done:] if hits_by_leaf.get(leaf)]


def _parts_not_spread(name: str) -> Iterator[str]:
    first, last, words = read_name(name)
    if len(words) > 1:
        spread = {term for term, _ in terms_of(name, "PERSON")}
        # In lower case, an everyday word is far more often just that.
        yield from (
            part for part in (first, last) if not (fold(part) in spread or part.islower() or is_initial(part))
        )
