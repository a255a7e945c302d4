"""Finds the tool calls in an answer of any API."""

from collections.abc import Iterator
from typing import Any

from nymgate.core.document.dialects import is_tool_call, type_of

_RUN_BY_PROVIDER = (
    *("server_tool_use", "mcp_tool_use", "mcp_approval_request"),
    *(
        f"{tool}_call"
        for tool in ("web_search", "file_search", "code_interpreter", "image_generation", "mcp")
    ),
)


def calls_to_run(node: Any, field: str = "") -> Iterator[tuple[str, Any]]:
    """Each with its tool's name."""
    if isinstance(node, list):
        for item in node:
            yield from calls_to_run(item, field)
    elif isinstance(node, dict):
        if not is_tool_call(node, field):
            for key, value in node.items():
                # An answer may repeat the request's definitions.
                if key != "tools":
                    yield from calls_to_run(value, key)
        elif type_of(node) not in _RUN_BY_PROVIDER:
            yield str(node.get("name") or type_of(node).removesuffix("_call")), node
