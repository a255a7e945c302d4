"""Reads parsed JSON that may have any shape. A value of the wrong type counts as absent."""

from typing import Any

Json = dict[str, Any]


def objects(value: object) -> list[Json]:
    return [each for each in value if type(each) is dict] if type(value) is list else []


def part(holder: Json, key: str) -> Json:
    value = holder.get(key)
    return value if type(value) is dict else {}


def number(holder: Json, key: str, default: int = 0) -> int:
    value = holder.get(key)
    return value if type(value) is int else default


def name_of(holder: Json) -> str:
    value = holder.get("name")
    return value if type(value) is str else ""


def has_text(value: object) -> bool:
    """Whether a string stands anywhere in `value`."""
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if type(each) is str and each:
            return True
        waiting += each.values() if type(each) is dict else each if type(each) is list else ()
    return False
