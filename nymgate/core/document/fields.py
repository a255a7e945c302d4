"""What each known field holds, by where it stands. A field that is not listed is scanned as data."""

from enum import Enum, auto
from typing import Any


class Role(Enum):
    OPAQUE = auto()  # never read or changed
    PROTOCOL = auto()  # ids, enums and settings: scanned only if they hold a space or an @
    CONTENT = auto()  # text, or blocks of it
    OUTPUT = auto()  # the same, from a tool
    RETURNED = auto()  # from the caller's own tool: an object is data unless it is a known part
    JSON = auto()  # JSON in a string, perhaps cut off
    DATA = auto()  # free-form: keys and numbers count too
    TOOL = auto()  # a tool's or a format's definition
    SCHEMA = auto()
    NAMED_SCHEMAS = auto()
    VARIABLES = auto()
    GENERATED = auto()  # an image or an embedding in an answer


def _table(**keys_by_role: str) -> dict[str, Role]:
    return {key: Role[role.upper()] for role, keys in keys_by_role.items() for key in keys.split()}


# Numbered placeholders follow this order, whatever order the keys arrive in.
HISTORY = ("tools", "functions", "system", "instructions", "messages", "input", "prompt")
BODY_MARKERS = frozenset(("model", "messages", "choices", "input", "prompt", "documents"))

BODY = _table(
    opaque="model logit_bias mcp_servers fallback_credit_token",
    protocol="""id object type role status created created_at completed_at seed usage system_fingerprint
        stream stream_options tool_choice function_call include cache_control logprobs service_tier verbosity
        previous_response_id conversation container thread diagnostics background moderation truncation
        reasoning reasoning_effort thinking modalities audio voice encoding_format input_type rank_fields
        size quality style speed stop_reason betas inference_geo user_profile_id workspace_id fallbacks
        prompt_cache_retention prompt_cache_options storage_routing incomplete_details
        max_tokens max_completion_tokens max_output_tokens max_tool_calls parallel_tool_calls store n dimensions
        temperature top_p top_k top_n top_logprobs frequency_penalty presence_penalty resumption background_options""",
    content="""messages system instructions input prompt suffix prediction stop stop_sequences stop_sequence
        query choices output output_text content results context_management compaction image images prompt_cache_key""",
    tool="tools functions response_format text output_config output_format web_search_options svg",
)

BLOCK = _table(
    opaque="""model signature thought_signature encrypted_content encrypted_index encrypted_stdout fingerprint
        image_url audio_url video_url file_url file_data b64_json""",
    protocol="""type role status id call_id tool_call_id tool_use_id item_id file_id container_id caller caller_id
        approval_request_id video_id tab_id download_id namespace server_label server_name mcp_server_name
        tool_name toolset_name cache_control finish_reason stop_reason media_type format detail phase version
        error_code retrieved_at current_time deadline expires_at keys button trigger keep exclude_tools is_error""",
    content="""content text refusal thinking reasoning reasoning_content reasoning_text reasoning_details
        thinking_blocks summary message delta source data citations annotations cited_text title context
        tool_calls function function_call custom action actions operation results sources file audio
        input_audio transcript edits instructions extra_content google url_citation tool_references
        tool_changes tabs state_changes pending_safety_checks acknowledged_safety_checks frames""",
    output="output outputs stdout stderr logs result error lines code command commands diff",
    json="arguments input",
    tool="tools tool environment",
    variables="variables",
)

TOOL = _table(
    opaque="model server_url headers authorization authorization_token domain_secrets configs",
    protocol="""type name namespace server_label mcp_server_name connector_id tunnel_id cache_control strict syntax
        allowed_tools allowed_callers require_approval allowed_domains blocked_domains vector_store_ids file_id
        file_ids container_id skill_id version key country timezone verbosity effort search_context_size
        ranking_options size quality background memory_limit task_budget execution url_sources""",
    content="description server_description source",
    tool="""function custom json_schema format grammar tools filters user_location approximate
        container environment skills network_policy input_image_mask svg
        definition reference add remove replace""",
    schema="parameters input_schema output_schema schema",
)

SCHEMA = _table(
    opaque="""type required format $ref $schema $id $anchor dependentRequired propertyOrdering discriminator
        minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems""",
    data="enum const default examples example",
    named_schemas="properties patternProperties $defs definitions dependentSchemas",
)

GENERATED = _table(opaque="url b64_json embedding", protocol="object")

RETURNED_PARTS = _table(
    output="""text image file document search_result tool_reference browser_state
        input_text input_image input_file input_audio"""
).keys()

_RETURNING_TYPES = ("tool_result", "mcp_tool_result", "function_call_output", "custom_tool_call_output")
_TOOL_CALL_ENDINGS = ("_call", "tool_use", "_approval_request")
_TOOL_CALL_FIELDS = ("function", "function_call", "custom")


def type_of(block: dict[str, Any]) -> str:
    kind = block.get("type")
    return kind if isinstance(kind, str) else ""


def is_tool_call(block: dict[str, Any], field: str) -> bool:
    """`field` is the key under which the block stands."""
    return field in _TOOL_CALL_FIELDS or type_of(block).endswith(_TOOL_CALL_ENDINGS)


def holds_returned(block: dict[str, Any]) -> bool:
    return block.get("role") in ("tool", "function") or type_of(block) in _RETURNING_TYPES


def is_signed(block: dict[str, Any]) -> bool:
    """The provider rejects such a block if it, or anything before it, has changed."""
    kind = type_of(block)
    if kind in ("thinking", "compaction", "reasoning.text"):
        return bool(block.get("signature"))
    return kind in ("redacted_thinking", "reasoning.encrypted")
