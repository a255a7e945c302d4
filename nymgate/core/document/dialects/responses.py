"""OpenAI's Responses API."""

from nymgate.core.attachments.readers import SOUND
from nymgate.core.document.places import MASK, Place, text_itself, text_part
from nymgate.core.document.table import Json, Table, roles, words

_INPUT_TEXT = text_part("input_text")


def _without_result(call: Json, notice: str) -> Json:
    return call | {"result": None}


TABLE = Table(
    body=roles(
        id="previous_response_id conversation storage_routing resumption",
        setting="""created_at completed_at include background truncation reasoning prompt_cache_retention
            prompt_cache_options incomplete_details max_output_tokens max_tool_calls store""",
        content="instructions input prompt output output_text context_management",
        client_id="client_metadata",
        tool="text",
    ),
    block=roles(
        opaque="image_url file_url file_data",
        verbatim="fingerprint",
        id="agent agent_name call_id item_id caller caller_id approval_request_id namespace server_label",
        setting="detail phase version current_time deadline keys button",
        content="""refusal annotations action actions operation results sources pending_safety_checks
            acknowledged_safety_checks""",
        output="outputs logs code command commands diff",
        json="arguments",
        data="env attributes",
        tool="environment",
        variables="variables",
    ),
    tool=roles(
        opaque="server_url authorization domain_secrets",
        id="""namespace server_label connector_id tunnel_id require_approval vector_store_ids file_id
            file_ids container_id skill_id key""",
        setting="version verbosity ranking_options size quality background memory_limit execution",
        content="server_description source",
        tool="filters container environment skills network_policy input_image_mask definition add remove replace",
        schema="output_schema",
    ),
    block_by_type={
        "image_generation_call": roles(opaque="result"),
        "agent_message": roles(id="author recipient"),
        # Between agents this is ciphertext only if the provider wrote it. Codex puts plain text in it.
        "encrypted_content": roles(content="encrypted_content"),
    },
    body_keys=words("input prompt"),
    body_keys_beside_model=words("output instructions previous_response_id conversation"),
    model_types=words("reasoning"),
    preamble=words("instructions"),
    conversation=words("input prompt"),
    tool_call_endings=words("_call _approval_request"),
    tool_input_events=words("_call_arguments. _call_input. _call_code. _call_command."),
    tool_result_types=words("function_call_output custom_tool_call_output"),
    tool_result_parts=words("input_text input_image input_file input_audio"),
    answer_types=words("output_text response.output_text.delta response.output_text.done"),
    answer_wrappers=words("response."),
    format_paths=(("text", "format", "type"),),
    state_keys=words("previous_response_id conversation background"),
    reasoning_keys=words("reasoning"),
    attachments=(
        *(
            Place(
                path,
                _INPUT_TEXT,
                name="filename",
                types=words("input_image input_file input_audio input_video"),
            )
            for path in words("image_url image_url.url file_data file_url audio_url video_url")
        ),
        Place("image_url", None, types=("computer_screenshot",), takes_only_pictures=True),
        Place(
            "result", None, _without_result, types=("image_generation_call",), cause="the provider made it"
        ),
        Place("image_url", None, types=("image_result",), is_providers_link=True),
        *(Place(path, text_itself, under=("output",), cause=SOUND) for path in ("frames", "audio.audio_url")),
        Place("image_url", None, under=("input_image_mask",), cause=MASK, anywhere=True),
        Place("source.data", None, under=("skills",), cause="it is a skill in a ZIP file", anywhere=True),
    ),
)
