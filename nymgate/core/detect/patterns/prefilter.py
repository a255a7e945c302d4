"""One linear pass that tells which of many patterns can match."""

import re
from collections.abc import Iterable

import re2

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?<?[=!]|\(\?[a-z]+\)|.", re.DOTALL)
# An empty pattern would match at every character, and RE2 takes time to note each match.
_ALWAYS = b"^"


class Prefilter:
    def __init__(self, patterns: Iterable[str]) -> None:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.case_sensitive = False
        options.log_errors = False
        options.max_mem = 8 << 20
        self._set = re2.Set.SearchSet(options)
        for pattern in patterns:
            try:
                self._set.Add(pattern.encode() or _ALWAYS)
            except re2.error:
                self._set.Add(_ALWAYS)  # what RE2 cannot read always runs
        # RE2 reports a failure as "no match", so one entry matches every text.
        self._set.Add(_ALWAYS)
        self._set.Compile()

    def candidates(self, text: str) -> list[int]:
        """The positions of the patterns that match, in order."""
        matches: list[int] | None = self._set.Match(text.encode())
        if matches is None:
            raise MemoryError("the pattern prefilter ran out of memory")
        matches.sort()
        matches.pop()
        return matches


def relax(pattern: str) -> str:
    """An RE2 pattern over bytes that matches wherever `pattern` does, read with ASCII classes."""
    kept = []
    skipped_depth = 0
    for token in _TOKEN.findall(pattern):
        if skipped_depth:
            skipped_depth += (token[0] == "(" and token[-1] != ")") - (token == ")")
        elif token in ("(?=", "(?!", "(?<=", "(?<!"):
            skipped_depth = 1
        elif token[0] == "\\" and token[1] in "123456789":
            kept.append("(?s:.*)")
        elif not token.isascii() or token == "." or token.startswith("[^"):
            kept.append("(?s:.{1,4})")
        elif token == r"\s":
            kept.append(r"[\s\v]")
        elif not (token.startswith("(?") and token.endswith(")")):
            kept.append(token)
    return "".join(kept)
