"""Counts the values in a piece of a streamed answer. Its text repeats that of earlier pieces, as context."""

from collections import Counter
from collections.abc import Sequence

from nymgate.core.document.table import at
from nymgate.core.sanitized import Sanitized


def count_new(sanitized: Sanitized, new_text: Sequence[tuple[int, int]]) -> Counter[str]:
    """By type, the values that end within the stretch that `new_text` gives for their choice."""
    choices = at(sanitized.content, "choices")
    stretches: dict[int, tuple[int, int]] = {}
    for choice, stretch in zip(choices if isinstance(choices, list) else (), new_text, strict=False):
        message = at(choice, "message")
        calls = at(message, "tool_calls")
        stretches[id(at(calls[0], "function") if isinstance(calls, list) and calls else message)] = stretch
    counts: Counter[str] = Counter()
    for change in sanitized.changes:
        start, end = stretches.get(id(change.leaf.holder), (0, 0))
        if start < change.end <= end and not change.continues:
            counts[change.entity_type] += 1
    return counts
