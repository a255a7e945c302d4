"""Real code, configuration and manuals: text in which nearly nothing is personal."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

from .examples import ANYTHING, LOCATION, MAYBE_PUBLIC, NOTHING, ORGANIZATION, Example

_SUFFIXES = {
    ".py": 5, ".js": 3, ".ts": 1, ".h": 2, ".c": 1, ".java": 2, ".rs": 1.5, ".pm": 0.7, ".sql": 0.7, ".sh": 1, ".md": 3,
    ".rst": 2, ".pod": 0.7, ".json": 1.5, ".yaml": 1, ".yml": 0.5, ".toml": 0.4, ".xml": 0.7, ".html": 0.4, ".css": 0.3,
    ".conf": 0.6, ".cmake": 0.3, ".log": 0.4, ".txt": 1, ".go": 1, ".rb": 0.5, ".php": 0.5, ".cs": 0.5, ".cpp": 1,
}  # fmt: skip
CREDITS = re.compile(
    r"copyright|\(c\)|©|author|maintain|contribut|thanks|credit|written by|"
    r"\w@\w+\.\w|\bby [A-Z]\w+ [A-Z]|et al|acknowledg",
    re.IGNORECASE,
)
_PEOPLE_FILES = re.compile(
    r"author|change|news|history|licen[sc]e|thanks|credits|contribut|whatsnew|delta", re.IGNORECASE
)
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+(?: [A-Z]\.?)?(?: [A-Z][a-z]+)*\b")
_LITERAL_SECRET = re.compile(
    r"""(?i)(?:passw|secret|token|key|account|phone)\w*["']?\s*[:=]\s*["']([^"'\n]{4,})["']"""
)


def unlabelled(text: str, common_names: frozenset[str]) -> Example:
    """Whatever could be a sample name or secret is left open."""
    labels = [(*match.span(1), ANYTHING) for match in _LITERAL_SECRET.finditer(text)]
    for match in _CAPITALISED.finditer(text):
        named = not common_names.isdisjoint(match[0].lower().split())
        labels.append(
            (*match.span(), ANYTHING | MAYBE_PUBLIC if named else NOTHING | ORGANIZATION | LOCATION)
        )
    return Example(text, labels)


def code_samples(folders: Sequence[Path], common_names: frozenset[str], count: int) -> list[Example]:
    files: dict[str, list[Path]] = {}
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            if (
                path.suffix in _SUFFIXES
                and not _PEOPLE_FILES.search(str(path.relative_to(folder)))
                and path.is_file()
            ):
                files.setdefault(path.suffix, []).append(path)
    weights = [_SUFFIXES[suffix] * min(len(paths) / 30, 1) for suffix, paths in files.items()]
    samples: list[Example] = []
    while len(samples) < count:
        path = random.choice(random.choices(list(files.values()), weights)[0])
        with path.open(encoding="utf-8", errors="replace") as file:
            lines = file.read(100_000).splitlines()
        first = random.randint(0, max(len(lines) - 3, 0)) if random.random() < 0.93 else 0
        lines = lines[first : first + random.randint(2, 18)]
        # Names run on below most credits, but a copyright notice is one line of a header worth learning.
        text = "\n".join(line for line in lines if "Copyright" not in line)[:600]
        if text.strip() and "\ufffd" not in text and not CREDITS.search(text):
            samples.append(unlabelled(text, common_names))
    return samples
