"""OpenAI's chat completions as compatible providers extend them, and the small APIs beside it: completions,
embeddings, rerank, images and speech."""

from nymgate.core.attachments.readers import SOUND
from nymgate.core.document.places import MASK, TEXT_PART, Place
from nymgate.core.document.table import Json, Table, always, has_signature, roles, words


def _without_data(audio: Json, notice: str) -> Json:
    return {key: value for key, value in audio.items() if key != "data"}


def _is_rerank_document(document: Json) -> bool:
    return document.keys() <= {"image", "text"}


def _as_text(document: Json, text: str) -> Json:
    return {"text": f"{document['text']}\n{text}" if document.get("text") else text}


TABLE = Table(
    body=roles(
        opaque="logit_bias models",
        id="system_fingerprint function_call audio voice rank_fields",
        setting="""seed stream_options logprobs verbosity reasoning reasoning_effort modalities encoding_format
            input_type size quality style speed moderation max_completion_tokens parallel_tool_calls store
            n dimensions top_n top_logprobs frequency_penalty presence_penalty background
            background_options""",
        content="messages prompt input suffix prediction stop query choices results image images",
        tool="functions response_format web_search_options output_format svg provider data_sources",
    ),
    block=roles(
        opaque="thought_signature thought_signatures image_url audio_url video_url file_data b64_json",
        id="tool_call_id video_id",
        setting="finish_reason detail expires_at",
        content="""refusal reasoning reasoning_content reasoning_text reasoning_details thinking_blocks annotations
            tool_calls function function_call custom file audio input_audio transcript extra_content google
            url_citation frames provider_specific_fields""",
        json="arguments",
    ),
    # Azure's `data_sources` have `parameters`, which are read as a schema is.
    schema=roles(opaque="authentication endpoint index_name deployment_name fields_mapping"),
    tool=roles(
        # OpenRouter's `provider` lists the companies that may serve the request.
        opaque="order only ignore",
        setting="syntax search_context_size",
        tool="function custom json_schema grammar approximate svg",
    ),
    body_keys=words("messages choices input prompt documents"),
    preamble=words("functions"),
    conversation=words("messages input prompt"),
    tool_call_keys=words("function function_call custom"),
    tool_result_roles=words("tool function"),
    tool_result_parts=words("text file input_audio"),
    signed={"reasoning.text": has_signature, "reasoning.encrypted": always},
    logprobs_keys=words("logprobs"),
    format_paths=(("response_format", "type"),),
    state_keys=words("audio"),
    reasoning_keys=words("reasoning reasoning_effort"),
    attachments=(
        *(
            Place(path, TEXT_PART, name="document_name", types=types)
            for key in words("image_url document_url audio_url video_url")
            for path in (key, f"{key}.url")
            for types in ((), (key,))
        ),
        *(Place(key, TEXT_PART, name="filename") for key in words("file_data file_url b64_json")),
        Place("file.file_data", TEXT_PART, media_type="file.format", name="file.filename"),
        Place("input_audio", TEXT_PART, cause=SOUND),
        # An earlier answer's sound. The provider knows it by its id.
        Place("data", None, notice=_without_data, under=("audio",), cause=SOUND),
        # Rerank, and embeddings.
        Place("image", _as_text, under=("documents",), only_if=_is_rerank_document, anywhere=True),
        Place("image", _as_text, under=("input", "query"), only_if=_is_rerank_document),
        Place("image_url", None, under=("images", "image")),
        Place("image_url.url", None, under=("images", "image")),
        Place("image_url", None, under=("mask",), cause=MASK, anywhere=True),
    ),
    beside_content=words("images image_url audio_url video_url file_url file_data b64_json"),
    picture_fields=words("image images mask"),
)
