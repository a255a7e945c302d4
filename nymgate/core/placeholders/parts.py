"""Cuts a value into the parts that placeholders may stand for.

A model that copies text into JSON, a script or a patch escapes what it sees. It cannot escape what a placeholder hides,
and we cannot either, since we do not know the language. So a placeholder stands only for characters that mean the same
inside any quotes. Quotes, backticks, backslashes, `$` and line breaks stay visible: `<PERSON_A>'<PERSON_B>`.

An escape such as the one in `Zo\\u00eb` holds a backslash and a letter of the value at once. Such a part is hidden
whole, and its placeholder opens with an escape of its own: `\\u003cPERSON_A>`. In JSON that is just `<PERSON_A>`,
which restores to "Zoë". A model that copies the escape gives its backslash the escaping that the place needs, and
restoring puts as many backslashes into the value's own escapes.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

ESCAPED_BRACKET = "u003c"

_VISIBLE = r"""["'`$\\\x00-\x1f\x7f\x85\u2028\u2029]"""
has_visible_characters = re.compile(_VISIBLE).search
_HEX = "[0-9A-Fa-f]"
_CODES = (
    rf"(?P<run>\\++)(?P<code>u[Dd][89ABab]{_HEX}{{2}}(?P=run)u[Dd][C-Fc-f]{_HEX}{{2}}|u{_HEX}{{4}}"
    rf"|x{_HEX}{{2}}(?:(?P=run)x[89ABab]{_HEX}){{0,3}})"
)
# After `$`, a bracket starts an expression in a shell or a template.
_units = re.compile(rf"{_CODES}|\\++[nrt/]?|\$[{{(]?|{_VISIBLE}").finditer
_units_in_json = re.compile(rf"{_CODES}|\\++[nrtbf/]?|\$[{{(]?|{_VISIBLE}").finditer


class Part(NamedTuple):
    start: int
    end: int
    value: str
    # For a part that holds escapes: how it is written, with one backslash for each run of `backslashes`.
    spelling: str = ""
    backslashes: int = 0


def parts_of(text: str, start: int, end: int, *, in_json: bool) -> Iterator[Part]:
    """The stretches of `text[start:end]` to hide. Spaces at their edges stay visible."""
    # An escape's backslashes count from the first, even if the finding starts among them.
    while text[start] == "\\" and start and text[start - 1] == "\\":
        start -= 1
    read, run, position = [], 0, start
    for unit in (_units_in_json if in_json else _units)(text, start, end):
        read.append(text[position : unit.start()])
        position = unit.end()
        character = _decoded(unit["code"]) if unit["code"] else None
        if character is None:
            yield from _part(text, start, unit.start(), read, run)
            read, run, start = [], 0, position
            continue
        # One placeholder shows one number of backslashes, which a visible one just before it would add to.
        if len(unit["run"]) != run and (run or text[start - 1 : start] == "\\"):
            yield from _part(text, start, unit.start(), read, run)
            read, start = [], unit.start()
        read.append(character)
        run = len(unit["run"])
    yield from _part(text, start, end, [*read, text[position:end]], run)


def _part(text: str, start: int, end: int, read: list[str], run: int) -> Iterator[Part]:
    written = text[start:end]
    if not (inner := written.strip(" ")):
        return
    before = len(written) - len(written.lstrip(" "))
    value = "".join(read)
    value = value[before : len(value) - (len(written) - before - len(inner))]
    spelling = inner.replace("\\" * run, "\\") if run else ""
    yield Part(start + before, start + before + len(inner), value, spelling, run)


def _decoded(code: str) -> str | None:
    """None where the escape must stay visible, because of what it stands for."""
    data = bytes.fromhex(re.sub(r"[\\ux]", "", code))
    try:
        character = data.decode("utf-16-be" if code[0] == "u" else "utf-8")
    except UnicodeDecodeError:
        character = data.decode("latin-1") if code[0] == "x" else "\\"
    return None if has_visible_characters(character) else character
