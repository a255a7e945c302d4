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

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted text, a copy for older programs, and properties, whose `tab` is a tab stop.
_PASSED_OVER = frozenset(("del", "moveFrom", "Fallback", "pPr", "rPr", "rPh"))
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
        name = _local_name(element)
        if name == "t" or (name == "text" and not len(element)):
            yield element.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "tr":
            yield from self._row(element.iterfind("*"), part)
        elif name in ("strCache", "numCache"):
            yield "\t".join(each.text or "" for each in element.iterfind(".//{*}v")) + "\n"
        elif name == "oleObj" or name == "OLEObject":
            yield Gap("it is an embedded object")
        elif name in _LINKS_TO_PARTS and (link := _link(element, _LINKS_TO_PARTS[name])):
            yield from self._linked(self.relations(part).get(link))
        elif name not in _PASSED_OVER:
            if author := name == "comment" and _attribute(element, "author"):
                yield f"{author}: "
            elif name == "txbxContent":
                yield "\n"
            for child in element:
                yield from self._walk(child, part)
            if name in ("p", "cm", "tbl", "threadedComment") or (name == "comment" and not author):
                yield "\n"

    def _row(self, children: Iterable[Element], part: str) -> Iterator[Part]:
        cells: list[str] = []
        others: list[Part] = []
        for child in children:
            for cell in [child] if _local_name(child) == "tc" else child.iterfind("{*}sdtContent/{*}tc"):
                inside = list(self._walk(cell, part))
                others += (each for each in inside if not isinstance(each, str))
                cells.append("".join(each for each in inside if isinstance(each, str)))
                span = cell.find("{*}tcPr/{*}gridSpan")
                cells += [""] * (min(int(_attribute(span, "val")), 64) - 1 if span is not None else 0)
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


def _resolved(folder: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/")


def _local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _link(element: Element, name: str) -> str:
    """The id of a relation. A picture that is not embedded has a `link` in its place."""
    return _attribute(element, name) or _attribute(element, "link")
