"""Applies each type's mode to its hits, and writes the document."""

import importlib
from collections import Counter
from collections.abc import Callable, Iterator

from msgspec import Struct

from nymgate.contract.envelopes import Finding
from nymgate.core import refusals
from nymgate.core.document.json_text import Cut, cuts_in_json, is_json, looks_like_json
from nymgate.core.document.leaf import Kind, Leaf, write_back
from nymgate.core.document.walk import Document
from nymgate.core.placeholders.aliases import alias_of
from nymgate.core.placeholders.mapping import Entry, Minter
from nymgate.core.placeholders.marks import Marker, looks_like_mark, takes_marks
from nymgate.core.placeholders.parts import ESCAPED_BRACKET, has_visible_characters, parts_of
from nymgate.core.policy.resolve import EffectivePolicy, Treatment
from nymgate.core.policy.settings import Mode
from nymgate.core.restore.links import may_name_a_host

from .hits import MASK_KEEPS, Hit, Located, Union, merge
from .link_hosts import LinkHosts
from .linking import Mention, NameLink

_BARE = (Kind.NAME, Kind.USER_NAME)
_WHOLE = (Kind.NUMBER, *_BARE)
# A longer value, such as a key, has parts that are distinctive by themselves.
_LONGEST_WHOLE = 256
_KEYED_MODES = (Mode.ANONYMISE_RESTORE, Mode.ANONYMISE)
# Looking a member up in its enum is slow, and these are needed for each finding.
_RESTORE, _MASK, _REDACT = Mode.ANONYMISE_RESTORE, Mode.MASK, Mode.REDACT


class Change(Struct, gc=False):
    """One finding, or one part of it, in offsets of its leaf's original text."""

    leaf: Leaf
    start: int
    end: int
    entity_type: str
    treatment: Treatment
    # None where the value stays: under `observe`, and under `block`, which lets nothing through.
    replacement: str | None
    # The replacement with the quotes and escapes that its place needs.
    written: str | None = None
    # It is a later part of the same finding as the change before it.
    continues: bool = False


class Record(Struct, gc=False):
    """What a Rewriter has done, in a form that can be stored."""

    # By the index of a leaf: the fields of its changes, without the leaf and the treatment.
    changes: dict[int, list[tuple[int, int, str, str | None, str | None, bool]]] = {}
    # By type. Here and below, a dict without values is a set that keeps its order.
    placeholders: dict[str, dict[str, None]] = {}
    # By placeholder, for the fields of the same names in its Entry.
    hosts: dict[str, set[str]] = {}
    wholes: dict[str, dict[str, None]] = {}


LinkNames = Callable[[list[Mention]], dict[Mention, NameLink]]
# A stretch of a leaf, its replacement, and that replacement as it must be written there.
_Replacement = tuple[int, int, str, str]


class Rewriter:
    def __init__(
        self,
        document: Document,
        policy: EffectivePolicy,
        minter: Minter,
        record: Record,
        *,
        is_answer: bool,
        for_embedding: bool,
    ) -> None:
        """It goes on from `record`, and adds to it."""
        self._document, self._record = document, record
        self._treatments = policy.treatments
        self.minter = minter
        self._observed = policy.types_by_mode[Mode.OBSERVE]
        # A refusal of an answer would replace it, so there a block rule redacts.
        self._blocked = () if is_answer else policy.types_by_mode[Mode.BLOCK]
        self._restorable = () if is_answer else policy.types_by_mode[Mode.ANONYMISE_RESTORE]
        person = policy.treatments.get("PERSON")
        keeps_people_apart = bool(person and person.mode in _KEYED_MODES and not person.same_length)
        self._gives_aliases = keeps_people_apart and for_embedding
        self._links_names = keeps_people_apart and not (for_embedding or is_answer)
        self.restores_names = self._links_names and "PERSON" in self._restorable
        self._links: dict[Mention, NameLink] = {}
        self._marker = Marker(minter.entries)
        self._link_hosts = LinkHosts(document, minter.entries, record.hosts)
        self._placeholders = record.placeholders
        self.changes: list[Change] = []

    def replay(self) -> None:
        """Does again to the first leaves what an earlier request did to the same ones."""
        leaves, treatments = self._document.leaves, self._treatments
        rewritten = []
        for index, fields in self._record.changes.items():
            leaf = leaves[index]
            changes = [
                Change(leaf, start, end, name, treatments[name], replacement, written, continues)
                for start, end, name, replacement, written, continues in fields
            ]
            self.changes += changes
            if any(each.written for each in changes):
                rewritten.append((leaf, _applied(leaf.text, changes)))
        write_back(rewritten)

    def record_changes(self, first: int) -> None:
        """Records the changes in the leaves from the index `first` on."""
        indexes = {leaf: index for index, leaf in enumerate(self._document.leaves[first:], first)}
        for each in self.changes:
            if (index := indexes.get(each.leaf)) is not None:
                fields = (
                    each.start,
                    each.end,
                    each.entity_type,
                    each.replacement,
                    each.written,
                    each.continues,
                )
                self._record.changes.setdefault(index, []).append(fields)

    def rewrite(self, located: Located, link: LinkNames) -> None:
        merged = []
        for leaf, hits in located:
            hidden = (
                [hit for hit in hits if hit.entity_type not in self._observed] if self._observed else hits
            )
            merged.append((leaf, hits, hidden, merge(hidden, self._treatments)))
        if self._links_names:
            names = (
                (leaf, each) for leaf, *_, unions in merged for each in unions if each.entity_type == "PERSON"
            )
            if mentions := [Mention(leaf, each.start, each.end) for leaf, each in names]:
                self._links = link(mentions)
        rewritten = []
        for leaf, hits, hidden, unions in merged:
            if len(hidden) < len(hits):
                self._observe(leaf, hits)
            if not hidden:
                continue
            changes = self._as_one(leaf, hidden) if leaf.kind in _WHOLE else self._changes(leaf, unions)
            text = _applied(leaf.text, changes)
            if len(leaf.text) <= leaf.longest < len(text):
                # The provider would refuse the field, and one placeholder is the shortest that it can be.
                changes = self._as_one(leaf, hidden)
                text = _applied(leaf.text, changes)
            self.changes += changes
            if may_name_a_host(text):
                self._link_hosts.note(leaf, text)
            rewritten.append((leaf, text))
        write_back(rewritten)

    def complete_entries(self) -> None:
        """Call it last. A name's entry is copied for each new mark, which must not depend on where a turn ended."""
        entries = self.minter.entries
        for placeholder, hosts in self._record.hosts.items():
            if entry := entries.get(placeholder):
                entry.hosts = tuple(sorted(hosts.union(entry.hosts)))
        for placeholder, wholes in self._record.wholes.items():
            entry = entries[placeholder]
            entry.wholes = tuple(dict.fromkeys((*entry.wholes, *wholes)))

    def findings(self) -> list[Finding]:
        findings = []
        for name, count in Counter(each.entity_type for each in self.changes if not each.continues).items():
            mode, _, _, rule = self._treatments[name]
            findings.append(Finding(name, count, tuple(self._placeholders.get(name, ())), str(mode), rule))
        return findings

    def refusal(self) -> refusals.Refusal | None:
        for change in self.changes if self._blocked else ():
            if change.entity_type in self._blocked:
                return refusals.by_rule(change.entity_type, change.treatment.rule)
        return None

    def _observe(self, leaf: Leaf, hits: list[Hit]) -> None:
        """Observed hits are reported apart from the rest, so that a trial changes nothing that is sent."""
        for union in merge([hit for hit in hits if hit.entity_type in self._observed], self._treatments):
            treatment = self._treatments[union.entity_type]
            self.changes.append(Change(leaf, union.start, union.end, union.entity_type, treatment, None))

    def _as_one(self, leaf: Leaf, hits: list[Hit]) -> list[Change]:
        everything = Hit(0, len(leaf.text), hits[0].entity_type, -1.0, detected=False)
        return self._changes(leaf, merge([*hits, everything], self._treatments), whole=True)

    def _changes(self, leaf: Leaf, unions: list[Union], *, whole: bool = False) -> list[Change]:
        changes = []
        for cut in _cuts(leaf, unions, whole):
            union = unions[cut.span]
            name = union.entity_type
            if self._gives_aliases and not whole and name == "PERSON":
                replacements = self._with_alias(leaf, cut, union)
            else:
                replacements = self._replacements(leaf, cut, union, whole)
            treatment, continues = self._treatments[name], False
            for start, end, replacement, written in replacements:
                shown = None if name in self._blocked else replacement
                changes.append(Change(leaf, start, end, name, treatment, shown, written, continues))
                continues = True
        return changes

    def _replacements(self, leaf: Leaf, cut: Cut, union: Union, whole: bool) -> list[_Replacement]:
        is_restorable = not whole and union.entity_type in self._restorable
        if is_restorable and has_visible_characters(leaf.text, cut.start, cut.end):
            return list(self._in_parts(leaf, cut, union))
        replacement = (None if whole else self._linked(leaf, cut, union)) or self._replacement(
            leaf, cut, union
        )
        if leaf.kind in _BARE:
            replacement = replacement.strip("<>#").replace("*", "_")
        return [(cut.start, cut.end, replacement, cut.spell(replacement))]

    def _linked(self, leaf: Leaf, cut: Cut, union: Union) -> str | None:
        link = self._links.get(Mention(leaf, cut.start, cut.end)) if self._links else None
        if link is None or not takes_marks(person := self._entry(union, link.anchor)):
            return None
        entry = self._marker.entry(person, link.form, cut.value)
        entry.is_doubtful &= not union.is_sure
        return self._listed("PERSON", entry.placeholder)

    def _with_alias(self, leaf: Leaf, cut: Cut, union: Union) -> list[_Replacement]:
        alias, is_full_name = alias_of(cut.value, self.minter.key)
        if not is_full_name or not (parts := self._replacements(leaf, cut, union, False)):
            self._listed("PERSON", alias)
            return [(cut.start, cut.end, alias, alias)]
        start, end, placeholder, as_written = parts.pop()
        return [*parts, (start, end, f"{placeholder} {alias}", f"{as_written} {alias}")]

    def _in_parts(self, leaf: Leaf, cut: Cut, union: Union) -> Iterator[_Replacement]:
        # The provider itself decodes the outer layer of a tool call's arguments.
        decoded_by_provider = int(leaf.kind is Kind.JSON)
        whole = leaf.text[cut.start : cut.end]
        for part in parts_of(leaf.text, cut.start, cut.end, in_json=cut.nesting > 0):
            is_escaped = part.backslashes > decoded_by_provider
            entry = self._entry(union, part.value, part.spelling if is_escaped else "")
            if len(whole) <= _LONGEST_WHOLE:
                # The rest wait for `complete_entries`. A copy that is made for a mark meanwhile gets this one.
                entry.wholes = entry.wholes or (whole,)
                self._record.wholes.setdefault(entry.placeholder, {})[whole] = None
            placeholder = self._before_text(entry, leaf.text, part.end)
            written = placeholder
            if is_escaped:
                written = self._listed(
                    entry.entity_type, "\\" * part.backslashes + ESCAPED_BRACKET + placeholder[1:]
                )
            yield part.start, part.end, placeholder, written

    def _replacement(self, leaf: Leaf, cut: Cut, union: Union) -> str:
        name = union.entity_type
        mode = self._treatments[name].mode
        if mode is _MASK:
            shows_end = cut.end == union.end and len(cut.value) >= 2 * MASK_KEEPS
            return _masked(cut.value, union.may_show if shows_end else 0)
        if mode >= _REDACT:
            self._placeholders[name] = {f"<{name}>": None}
            return f"<{name}>"
        return self._before_text(self._entry(union, cut.value), leaf.text, cut.end)

    def _before_text(self, entry: Entry, text: str, end: int) -> str:
        """Only one mark is read, so one of ours keeps the user's own ".last" from being taken for one."""
        if looks_like_mark(text, end) and takes_marks(entry):
            return self._listed("PERSON", self._marker.entry(entry, "full", entry.value).placeholder)
        return entry.placeholder

    def _entry(self, union: Union, value: str, spelling: str = "") -> Entry:
        name = union.entity_type
        mode, _, same_length, _ = self._treatments[name]
        restore = mode is _RESTORE
        entry = self.minter.entry(name, value, restore, same_length, spelling, is_sure=union.is_sure)
        self._listed(name, entry.placeholder)
        return entry

    def _listed(self, entity_type: str, placeholder: str) -> str:
        """The findings name each placeholder as it stands in the text, so that a caller can find it there."""
        self._placeholders.setdefault(entity_type, {})[placeholder] = None
        return placeholder


def _applied(text: str, changes: list[Change]) -> str:
    pieces: list[str] = []
    position = 0
    for change in changes:
        if change.written is not None:
            pieces += (text[position : change.start], change.written)
            position = change.end
    pieces.append(text[position:])
    return "".join(pieces)


def _masked(value: str, keep: int) -> str:
    # Imported by name because it loads spaCy, which only a policy with this mode should pay for.
    operator = importlib.import_module("presidio_anonymizer.operators").Mask()
    settings = {"masking_char": "*", "chars_to_mask": len(value) - keep, "from_end": False}
    return str(operator.operate(value, settings))


def _cuts(leaf: Leaf, unions: list[Union], whole: bool) -> Iterator[Cut]:
    text = leaf.text
    if not whole and (looks_like_json(text) if leaf.kind is Kind.JSON else is_json(text)):
        spans = [(union.start, union.end, index) for index, union in enumerate(unions)]
        # Restoring cannot take added quotes away again, so only JSON that the provider parses gets them.
        return cuts_in_json(text, spans, quote_numbers=leaf.kind is Kind.JSON)
    return (
        Cut(union.start, union.end, text[union.start : union.end], index)
        for index, union in enumerate(unions)
    )
