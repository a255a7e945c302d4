"""Anthropic's Messages API."""

from nymgate.core.document.places import TEXT_PART, Place
from nymgate.core.document.table import Json, Table, always, has_signature, roles, words


def _is_file(block: Json) -> bool:
    return block["source"].get("type") in ("base64", "url")


def _text_document(block: Json, text: str) -> Json:
    """It stays a document, with its title and citations. The result of a web fetch takes nothing else."""
    return block | {"source": {"type": "text", "media_type": "text/plain", "data": text}}


TABLE = Table(
    body=roles(
        opaque="mcp_servers fallback_credit_token",
        id="container thread diagnostics workspace_id fallbacks resumption",
        setting="cache_control thinking speed stop_reason betas inference_geo",
        content="messages system stop_sequences stop_sequence context_management compaction",
        tool="output_config output_format",
    ),
    block=roles(
        opaque="encrypted_index encrypted_stdout",
        id="""tool_use_id caller tab_id download_id server_name mcp_server_name tool_name toolset_name keep
            exclude_tools""",
        setting="media_type error_code retrieved_at trigger is_error",
        content="""source citations cited_text context edits instructions tool_references tool_changes tabs
            state_changes""",
        output="lines",
        json="partial_json",
        tool="tool",
    ),
    tool=roles(
        opaque="authorization_token configs",
        id="mcp_server_name blocked_domains url_sources",
        setting="cache_control effort task_budget",
        tool="definition reference",
        schema="input_schema",
    ),
    metadata=roles(client_id="user_id"),
    block_by_type={"fallback": roles(opaque="from to")},
    body_keys=words("messages"),
    preamble=words("system"),
    conversation=words("messages"),
    tool_call_endings=words("tool_use"),
    tool_input_events=words("input_json_delta"),
    tool_result_types=words("tool_result mcp_tool_result"),
    tool_result_parts=words("text image document search_result tool_reference browser_state"),
    signed={"thinking": has_signature, "compaction": has_signature, "redacted_thinking": always},
    sealed={"web_search_result": lambda block: block.get("encrypted_content")},
    resumption_paths=(("resumption", "token"),),
    answer_types=words("text_delta"),
    answer_wrappers=words("content_block_ message_"),
    format_paths=(("output_config", "format", "type"), ("output_format", "type")),
    state_keys=words("thread container"),
    reasoning_keys=words("thinking"),
    attachments=(
        *(
            Place(
                path,
                write,
                TEXT_PART,
                media_type="source.media_type",
                name="title",
                types=types,
                only_if=_is_file,
            )
            for path in ("source.data", "source.url")
            for write, types in ((TEXT_PART, ()), (TEXT_PART, ("image",)), (_text_document, ("document",)))
        ),
    ),
)
