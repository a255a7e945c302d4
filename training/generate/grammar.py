r"""Reads the files in phrases/.

`[section]` opens a section. Each line is one choice, or with a leading `= ` several, parted by `; `.
`{a|b}` picks one, and may nest. `{name}` is another section or a value; `{Name}` capitalises it,
`{Name^}` capitalises every word, and `{NAME}` is upper case. `\n` is a line break, `\(` and `\)` are braces.
"""

import re
from functools import cache
from pathlib import Path

PHRASES = Path(__file__).parent.parent / "phrases"


class Slot(str):
    """The name of a section or value."""


Template = list["str | Slot | tuple[Template, ...]"]


@cache
def sections(language: str) -> dict[str, list[Template]]:
    found: dict[str, list[Template]] = {}
    for path in sorted(PHRASES.glob(f"{language}[.-]*")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if header := re.fullmatch(r"\[([a-z_.]+)\]", line):
                choices = found.setdefault(header[1], [])
            elif line:
                choices += map(parse, line[2:].split("; ") if line.startswith("= ") else [line])
    return found


@cache
def parse(line: str) -> Template:
    groups: list[list[Template]] = [[[]]]
    for piece in re.split(r"([{|}])", line):
        if piece == "{":
            groups.append([[]])
        elif piece == "|" and len(groups) > 1:
            groups[-1].append([])
        elif piece == "}":
            options = groups.pop()
            groups[-1][-1].append(Slot(options[0][0]) if len(options) == 1 else tuple(options))
        elif piece:
            groups[-1][-1].append(piece.replace("\\n", "\n").replace("\\(", "{").replace("\\)", "}"))
    [[template]] = groups
    return template
