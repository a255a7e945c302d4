"""OpenAI's chat completions as compatible providers extend them, and the small APIs beside it: completions,
embeddings, rerank, images and speech."""

from nymgate.core.document.table import Table, always, has_signature, roles, words

TABLE = Table(
    body=roles(
        opaque="logit_bias",
        protocol="""seed system_fingerprint stream_options function_call logprobs verbosity reasoning reasoning_effort
            modalities audio voice encoding_format input_type rank_fields size quality style speed moderation
            max_completion_tokens parallel_tool_calls store n dimensions top_n top_logprobs frequency_penalty
            presence_penalty background background_options""",
        content="messages prompt input suffix prediction stop query choices results image images prompt_cache_key",
        tool="functions response_format web_search_options output_format svg",
    ),
    block=roles(
        opaque="thought_signature image_url audio_url video_url file_data b64_json",
        protocol="tool_call_id finish_reason detail expires_at video_id",
        content="""refusal reasoning reasoning_content reasoning_text reasoning_details thinking_blocks annotations
            tool_calls function function_call custom file audio input_audio transcript extra_content google
            url_citation frames""",
        json="arguments",
    ),
    tool=roles(
        protocol="syntax search_context_size", tool="function custom json_schema grammar approximate svg"
    ),
    body_keys=words("messages choices input prompt documents"),
    preamble=words("functions"),
    conversation=words("messages input prompt"),
    tool_call_keys=words("function function_call custom"),
    tool_result_roles=words("tool function"),
    tool_result_parts=words("text file input_audio"),
    signed={"reasoning.text": has_signature, "reasoning.encrypted": always},
    format_paths=(("response_format", "type"),),
    state_keys=words("audio"),
    reasoning_keys=words("reasoning reasoning_effort"),
)
