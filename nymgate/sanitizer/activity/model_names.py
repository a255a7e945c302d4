"""A model's name is whatever the caller wrote, so it is recorded only if it holds nothing private."""

import re
from functools import lru_cache

from nymgate.core.document.walk import Texts
from nymgate.core.engine import Engine
from nymgate.core.policy.resolve import FOUND_BY_NER, Scope

from .rows import OTHER

_LONGEST = 100
# Models are called after people and dates, so these count only if they are all there is.
_USUAL = FOUND_BY_NER | {"DATE_TIME", "URL"}
# Short runs of letters and digits with punctuation between them, as in `ft:gpt-4o:acme::9x1` or `claude-opus-4[1m]`.
_is_plain = re.compile(r"(?:[A-Za-z0-9]{1,31}+(?:[-_.:/@+\[\]]++|$))*+").fullmatch


class ModelNames:
    def __init__(self, engine: Engine) -> None:
        """The engine should store nothing."""
        self._engine = engine
        self._holds_value = lru_cache(maxsize=1024)(self._scan)

    def recorded(self, scope: Scope) -> str:
        name = scope.model
        if name and (len(name) > _LONGEST or not _is_plain(name) or self._holds_value(scope)):
            return OTHER
        return name

    def _scan(self, scope: Scope) -> bool:
        (spans,) = self._engine.begin(Texts([scope.model]), scope._replace(entities=())).spans()
        return any(
            span.entity_type not in _USUAL or span.end - span.start == len(scope.model) for span in spans
        )
