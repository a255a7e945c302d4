"""One table for each API, and the questions that they answer together.

The contract does not say which API a body is for, and compatible providers accept one API's blocks inside another's
bodies. So the tables are read as one.
"""

from nymgate.core.document.table import Json, Table, combined

from . import chat, common, gemini, messages, responses

TABLE: Table = combined(each.TABLE for each in (common, chat, messages, responses, gemini))


def type_of(block: Json) -> str:
    kind = block.get("type")
    return kind if isinstance(kind, str) else ""


def is_tool_call(block: Json, field: str) -> bool:
    """`field` is the key under which the block stands."""
    return field in TABLE.tool_call_keys or type_of(block).endswith(TABLE.tool_call_endings)


def is_tool_result(block: Json) -> bool:
    return block.get("role") in TABLE.tool_result_roles or type_of(block) in TABLE.tool_result_types


def is_body(content: Json) -> bool:
    """Whether an object is a request or an answer of some API, and not the caller's own data."""
    keys = content.keys()
    return (
        not keys.isdisjoint(TABLE.body_keys)
        or ("model" in keys and not keys.isdisjoint(TABLE.body_keys_beside_model))
        or any(test(content) for test in TABLE.body_tests)
    )


def is_from_model(item: Json) -> bool:
    return (
        item.get("role") in TABLE.model_roles or type_of(item) in TABLE.model_types or is_tool_call(item, "")
    )


def is_sealed(block: Json) -> bool:
    """Such a block is neither restored nor scanned: it goes back as it came, and never holds a real value."""
    kind = type_of(block)
    test = TABLE.signed.get(kind) or TABLE.sealed.get(kind)
    return test is not None and bool(test(block))


def is_signed(block: Json) -> bool:
    """The provider rejects such a block if it, or anything before it, has changed."""
    test = TABLE.signed.get(type_of(block))
    return test is not None and bool(test(block))
