"""The numbers of a Word document's clauses and lists. The file holds only the rules for counting them."""

import re
from xml.etree.ElementTree import Element

from .markup import attribute, value_at

_LEVELS = 9
_LONGEST_NUMBER = 60
_ROMAN_DIGITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


class Lists:
    def __init__(self, definitions: list[Element]) -> None:
        """`definitions` are the document's numbering and styles."""

        def by_id(tag: str) -> dict[str, Element]:
            found = (each for part in definitions for each in part.iterfind(f"{{*}}{tag}"))
            return {attribute(each, f"{tag}Id"): each for each in found}

        self._lists, self._schemes, self._styles = by_id("num"), by_id("abstractNum"), by_id("style")
        # Lists of one scheme count together.
        self._counts: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def number(self, paragraph: Element) -> str:
        """Such as "4.2 ", or nothing. Call it once for each paragraph, in order."""
        list_id = self._setting(paragraph, "numId")
        if list_id not in self._lists:
            return ""
        scheme, level = (
            value_at(self._lists[list_id], "abstractNumId"),
            int(self._setting(paragraph, "ilvl") or 0),
        )
        rules = list(self._schemes.get(scheme, Element("")).iterfind("{*}lvl"))[:_LEVELS]
        if not 0 <= level < len(rules):
            return ""
        counts = self._counts[scheme] = {k: v for k, v in self._counts.get(scheme, {}).items() if k <= level}
        counts[level] = counts[level] + 1 if level in counts else _start(rules[level])
        if (list_id, level) not in self._begun:
            self._begun.add((list_id, level))
            for override in self._lists[list_id].iterfind("{*}lvlOverride"):
                if attribute(override, "ilvl") == str(level) and (
                    start := value_at(override, "startOverride")
                ):
                    counts[level] = int(start)

        def counted(mark: re.Match[str]) -> str:
            at = min(int(mark[1]) - 1, level)
            return _written(counts.setdefault(at, _start(rules[at])), value_at(rules[at], "numFmt"))

        if value_at(rules[level], "numFmt") == "bullet":
            return "- "
        number = re.sub("%([1-9])", counted, value_at(rules[level], "lvlText")[:_LONGEST_NUMBER])
        return number and f"{number} "

    def _setting(self, paragraph: Element, name: str) -> str:
        """The paragraph's own, or that of its style, or of a style that this one is based on."""
        holder, style = paragraph, value_at(paragraph, "pPr/pStyle")
        for _ in range(_LEVELS):
            if (value := value_at(holder, f"pPr/numPr/{name}")) or style not in self._styles:
                break
            holder = self._styles[style]
            style = value_at(holder, "basedOn")
        return value


def _start(rule: Element) -> int:
    return int(value_at(rule, "start") or 0)


def _written(count: int, form: str) -> str:
    if form.endswith("Letter") and 0 < count < 100:
        text = chr(ord("a") + (count - 1) % 26) * (1 + (count - 1) // 26)
    elif form.endswith("Roman") and 0 < count < 100:
        text = _ROMAN_DIGITS[count // 10].translate(str.maketrans("ivx", "xlc")) + _ROMAN_DIGITS[count % 10]
    else:
        text = "" if form == "none" else str(count)
    return text.upper() if form.startswith("upper") else text
