"""Notes the hosts of the links that a request has each value in. The value may be restored into links to those.

The model must not give itself that right. So a placeholder that a leaf held already does not count, since it may have
been withheld. Nor does a link of the model's that restoring did not check, such as a plain link with an email address:
the next answer could make an image of it.
"""

from functools import cached_property

from nymgate.core.document.leaf import Kind, Leaf
from nymgate.core.document.walk import Document
from nymgate.core.placeholders.mapping import Entry
from nymgate.core.placeholders.marks import unmarked
from nymgate.core.placeholders.occurrences import occurrences
from nymgate.core.restore.links import Links


class LinkHosts:
    def __init__(self, document: Document, entries: dict[str, Entry], hosts: dict[str, set[str]]) -> None:
        """`entries` and `hosts` are by placeholder. What is noted goes into `hosts`."""
        self._document, self._entries, self._hosts = document, entries, hosts

    def note(self, leaf: Leaf, rewritten: str) -> None:
        is_by_model = leaf in self._by_model
        # As restoring read it, which takes a tool's input for code.
        is_code = leaf.kind is Kind.JSON or (is_by_model and leaf.kind is Kind.DATA)
        held_already = {
            each.entry.placeholder for each in occurrences(leaf.text, self._entries) if each.entry
        }
        links, position = Links(is_code=is_code), 0
        for start, end, entry, *_ in occurrences(rewritten, self._entries):
            assert entry
            links.read(rewritten[position:start])
            place = links.place()
            counts = entry.placeholder not in held_already and (
                not is_by_model or place.guards(entry.entity_type)
            )
            if counts and (hosts := place.all_hosts(rewritten, start, is_final=True)):
                self._hosts.setdefault(entry.placeholder, set()).update(hosts)
            links.skip(unmarked(entry.placeholder))
            position = end

    @cached_property
    def _by_model(self) -> set[Leaf]:
        leaves = self._document.leaves
        return {leaves[index] for message in self._document.turns.by_model for index in message}
