"""Tables in free-form data. A cell has no key of its own, so its column's name is its context."""

from typing import Any

from nymgate.core.detect.patterns.tables.bracketed import COLUMNS_KEYS
from nymgate.core.detect.patterns.tables.columns import column_kind

_LONGEST_NAME = 64


def column_labels(holder: Any, rows: list[Any]) -> dict[int, str]:
    """By index, the names that say what their column holds. They stand beside `rows`, or in the first row."""
    beside = (holder.get(key) for key in COLUMNS_KEYS) if isinstance(holder, dict) else ()
    header = next((each for each in beside if isinstance(each, list)), rows[0])
    names = (each.get("name") if isinstance(each, dict) else each for each in header)
    return {
        index: name
        for index, name in enumerate(names)
        if isinstance(name, str) and len(name) <= _LONGEST_NAME and column_kind(name)
    }
