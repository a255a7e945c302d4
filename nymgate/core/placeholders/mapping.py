"""What a token stands for. This is the vault's format 1: only add fields with defaults, at the end."""

from msgspec import Struct


class Entry(Struct, array_like=True, gc=False):
    label: str
    entity_type: str
    value: str
    # False for a value that is kept only so that later turns of a provider-held history hide it too.
    restore: bool = True


class Mapping(Struct):
    entries: list[Entry]
    # The request asked for an answer in JSON, so values need escaping in the answer's text.
    json_answer: bool = False
    # Globs for the tools whose arguments are restored.
    tools: tuple[str, ...] = ("*",)
