"""One table for each API, and the questions that they answer together.

The contract does not say which API a body is for, and compatible providers accept one API's blocks inside another's
bodies. So the tables are read as one.
"""

from nymgate.core.document.table import Json, Table, combined

from . import chat, common, messages, responses

TABLE: Table = combined(each.TABLE for each in (common, chat, messages, responses))


def type_of(block: Json) -> str:
    kind = block.get("type")
    return kind if isinstance(kind, str) else ""


def is_tool_call(block: Json, field: str) -> bool:
    """`field` is the key under which the block stands."""
    return field in TABLE.tool_call_keys or type_of(block).endswith(TABLE.tool_call_endings)


def is_tool_result(block: Json) -> bool:
    return block.get("role") in TABLE.tool_result_roles or type_of(block) in TABLE.tool_result_types


def is_signed(block: Json) -> bool:
    """The provider rejects such a block if it, or anything before it, has changed."""
    test = TABLE.signed.get(type_of(block))
    return test is not None and bool(test(block))
