"""What Word documents, workbooks and presentations share: a ZIP file of XML parts, and the markup of text in them.

The XML is walked whole. The libraries that model these documents pass over text boxes, footnotes and content controls.
"""

import io
import posixpath
import zipfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring

from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import File, Gap, Part

from .markup import attribute, local_name, value_at
from .slide_shapes import in_rows
from .word_lists import Lists

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted text, a copy for older programs, and properties, whose `tab` is a tab stop.
_PASSED_OVER = frozenset(("del", "moveFrom", "Fallback", "pPr", "rPr", "rPh"))
_COMMENTS = ("comment", "threadedComment")
_LINKS_TO_PARTS = {"blip": "embed", "imagedata": "id", "chart": "id", "relIds": "dm", "altChunk": "id"}


class Relation(NamedTuple):
    kind: str
    part: str


class Package:
    def __init__(self, data: bytes, budget: Budget) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        # `zipfile` never unpacks more than a member's stated size.
        budget.unpacked.spend(sum(each.file_size for each in self._zip.infolist()))
        self._names = set(self._zip.namelist())
        self._relations: dict[str, dict[str, Relation]] = {}
        self._shown: set[str] = set()
        self._lists = Lists([self.xml(part) for part in self.related(self.main_part, "numbering", "styles")])

    @property
    def main_part(self) -> str:
        return self.related("", "officeDocument")[0]

    def unpacked(self, part: str) -> bytes:
        with self._zip.open(part) as member:
            return member.read(self._zip.getinfo(part).file_size)

    def xml(self, part: str) -> Element:
        return fromstring(self.unpacked(part))

    def relations(self, part: str) -> dict[str, Relation]:
        """By id. Those that point outside the file are left out."""
        if part not in self._relations:
            folder, name = posixpath.split(part)
            path = posixpath.join(folder, "_rels", f"{name}.rels")
            self._relations[part] = {
                each.attrib["Id"]: Relation(each.attrib["Type"].rpartition("/")[2], target)
                for each in (self.xml(path) if path in self._names else ())
                if (target := _resolved(folder, each.attrib["Target"])) in self._names
            }
        return self._relations[part]

    def related(self, part: str, *kinds: str) -> list[str]:
        relations = self.relations(part).values()
        return [each.part for kind in kinds for each in relations if each.kind == kind]

    def listed(self, part: str, tag: str) -> Iterator[tuple[Element, str]]:
        """The slides or the sheets that `part` lists, in order, each with its own part."""
        for element in self.xml(part).iterfind(f".//{{*}}{tag}"):
            if relation := self.relations(part).get(_link(element, "id")):
                yield element, relation.part

    def parts(self, part: str) -> Iterator[Part]:
        """A part's text, with its charts and pictures in their places. A part that is used again is shown once."""
        if part not in self._shown:
            self._shown.add(part)
            yield from self._walk(self.xml(part), part)

    def titled(self, title: str, parts: Iterable[str]) -> Iterator[Part]:
        found = [each for part in parts for each in self.parts(part)]
        if any(not isinstance(each, str) or each.strip() for each in found):
            yield f"\n[{title}]\n"
            yield from found

    def _walk(self, element: Element, part: str) -> Iterator[Part]:
        name = local_name(element)
        if name == "t" or (name == "text" and not len(element)):
            yield element.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "tr":
            yield from self._row(_cells(element), part)
        elif name in ("spTree", "grpSp"):
            for shapes in in_rows(element):
                yield from self._row(shapes, part) if len(shapes) > 1 else self._walk(shapes[0], part)
        elif name in ("footnoteReference", "endnoteReference"):
            yield _note_mark(element)
        elif name in ("strCache", "numCache"):
            yield "\t".join(each.text or "" for each in element.iterfind(".//{*}v")) + "\n"
        elif name == "oleObj" or name == "OLEObject":
            relation = self.relations(part).get(_link(element, "id"))
            is_document = relation and relation.kind == "package"
            yield from self._linked(relation) if is_document else [Gap("it is an embedded object")]
        elif name in _LINKS_TO_PARTS and (link := _link(element, _LINKS_TO_PARTS[name])):
            yield from self._linked(self.relations(part).get(link))
        elif name not in _PASSED_OVER:
            if opening := self._opening(element, name):
                yield opening
            for child in element:
                yield from self._walk(child, part)
            # A comment on a cell has no paragraphs.
            if name in ("p", "cm", "tbl") or (name in _COMMENTS and element.get("ref")):
                yield "\n"

    def _opening(self, element: Element, name: str) -> str:
        """What a reader sees before an element's text, though the file holds it as a property."""
        if name == "p":
            return self._lists.number(element)
        if name == "r":
            # Otherwise an exponent, or the mark of a note, would become a part of the value before it.
            return "^" if _is_raised_number(element) else ""
        if name in _COMMENTS and (source := attribute(element, "author") or element.get("ref")):
            return f"{source}: "
        if name in ("footnote", "endnote") and element.find(".//{*}t") is not None:
            return f"{_note_mark(element)} "
        return "\n" if name == "txbxContent" else ""

    def _row(self, elements: Iterable[Element], part: str) -> Iterator[Part]:
        cells: list[str] = []
        others: list[Part] = []
        for cell in elements:
            inside = list(self._walk(cell, part))
            others += (each for each in inside if not isinstance(each, str))
            cells.append("".join(each for each in inside if isinstance(each, str)))
            cells += [""] * (min(int(value_at(cell, "tcPr/gridSpan") or 1), 64) - 1)
        # A table with one column only frames its text.
        yield cells[0] if len(cells) == 1 else row(cells)
        yield from others

    def _linked(self, relation: Relation | None) -> Iterator[Part]:
        if relation is None:
            yield Gap("it links to a file elsewhere")
        elif relation.kind in ("chart", "diagramData"):
            yield from self.parts(relation.part)
        elif relation.part not in self._shown:
            self._shown.add(relation.part)
            yield File(self.unpacked(relation.part))


def row(cells: Iterable[str]) -> str:
    """One line, with tabs between the cells, as a table is when it is pasted."""
    return "\t".join(" ".join(cell.split()) for cell in cells).rstrip("\t") + "\n"


def _cells(table_row: Element) -> Iterator[Element]:
    for child in table_row:
        yield from [child] if local_name(child) == "tc" else child.iterfind("{*}sdtContent/{*}tc")


def _note_mark(element: Element) -> str:
    """Such as `[footnote 2]`, both where a note is cited and before its text."""
    return f"[{local_name(element).removesuffix('Reference')} {attribute(element, 'id')}]"


def _resolved(folder: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/")


def _is_raised_number(run: Element) -> bool:
    properties = run.find("{*}rPr")
    if properties is None or not run.findtext("{*}t", "")[:1].isdigit():
        return False
    return (
        value_at(properties, "vertAlign") == "superscript" or properties.get("baseline", "0")[0] not in "0-"
    )


def _link(element: Element, name: str) -> str:
    """The id of a relation. A picture that is not embedded has a `link` in its place."""
    return attribute(element, name) or attribute(element, "link")
