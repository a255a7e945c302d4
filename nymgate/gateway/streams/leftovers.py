"""What an event holds besides its deltas: ids and settings that repeat, and now and then a whole text."""

from collections.abc import Collection, Iterator
from typing import Any

Place = tuple[int, str]
"""The `id` of an object, and one of its keys."""

_LOGPROBS = ("logprobs", "logprobsResult")


def without(node: Any, deltas: Collection[Place], keys: Collection[str]) -> Any:
    """A copy that lacks the `deltas`, and the `keys` wherever they stand."""
    if type(node) is dict:
        return {
            key: without(value, deltas, keys)
            for key, value in node.items()
            if key not in keys and (id(node), key) not in deltas
        }
    return [without(each, deltas, keys) for each in node] if type(node) is list else node


def strings_in(node: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each with its key."""
    if type(node) is dict:
        for name, value in node.items():
            yield from strings_in(value, name)
    elif type(node) is list:
        for each in node:
            yield from strings_in(each, key)
    elif type(node) is str and node:
        yield key, node


def changed_strings(sent: Any, sanitized: Any) -> Iterator[tuple[str, str]]:
    """Each string that was changed, before and after. Both begin with its key, which may be its label."""
    for old, new in zip(strings_in(sent), strings_in(sanitized), strict=False):
        if old != new and old[0] == new[0]:
            yield ": ".join(old), ": ".join(new)


def patched(node: Any, sent: Any, sanitized: Any) -> Any:
    """Makes in `node` the changes from `sent`, its copy, to `sanitized`. Objects stay, as deltas point into them."""
    if sent == sanitized:
        return node
    if type(sent) is dict and type(sanitized) is dict:
        for key in sent.keys() - sanitized.keys():
            del node[key]
        for key, value in sanitized.items():
            node[key] = patched(node[key], sent[key], value) if key in sent else value
        return node
    if type(sent) is list and type(sanitized) is list and len(sent) == len(sanitized):
        return [patched(*each) for each in zip(node, sent, sanitized, strict=True)]
    return sanitized


def drop_logprobs(node: Any) -> None:
    """They spell the text token by token, where no detector would see it."""
    if type(node) is dict:
        for key in _LOGPROBS:
            if type(node.get(key)) in (dict, list):
                node[key] = [] if type(node[key]) is list else None
    for each in node.values() if type(node) is dict else node if type(node) is list else ():
        drop_logprobs(each)
