"""Google's Gemini API. Its parts have no `type`: the key under which an object stands says what it is."""

import base64
import re
from collections.abc import Iterator
from itertools import product

from nymgate.core.document.places import Place
from nymgate.core.document.table import Json, Table, at, roles, words


def _both(names: str) -> str:
    """The API takes each key in camelCase and in snake_case."""
    return f"{names} {re.sub('([A-Z])', lambda found: f'_{found[1].lower()}', names)}"


def _places(key: str, inner: str) -> Iterator[Place]:
    """Clients also mix the two spellings."""
    for outer, data in product(words(_both(key)), words(_both(inner))):
        yield Place(
            f"{outer}.{data}",
            _text_part,
            returned=_text_blob,
            media_type=f"{outer}.mimeType {outer}.mime_type",
            name=f"{outer}.displayName {outer}.display_name",
            only_if=_is_not_uploaded,
            anywhere=True,
        )


def _is_not_uploaded(part: Json) -> bool:
    links = (
        at(part, key, inner) for key, inner in product(words(_both("fileData")), words(_both("fileUri")))
    )
    return not any(_is_uploaded(link) for link in links if isinstance(link, str))


def _text_part(part: Json, text: str) -> Json:
    return {key: value for key, value in part.items() if key not in _MEDIA_KEYS} | {"text": text}


def _text_blob(part: Json, text: str) -> Json:
    """The parts of a function's response take nothing but files."""
    return {"inlineData": {"mimeType": "text/plain", "data": base64.b64encode(text.encode()).decode()}}


def _is_body(body: Json) -> bool:
    """By its shape, since a record of the caller's may well have `contents` or `candidates`."""
    turns = [
        *_listed(body.get("contents")),
        *(at(each, "content") for each in _listed(body.get("candidates"))),
    ]
    return (
        any(at(turn, "parts") for turn in turns) or _embeds(body) or not body.keys().isdisjoint(_TELLING_KEYS)
    )


def _embeds(body: Json) -> bool:
    return any(at(request, "content", "parts") for request in (body, *_listed(body.get("requests"))))


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


_MEDIA_KEYS = words(_both("inlineData fileData videoMetadata mediaResolution"))
_is_uploaded = re.compile(r"(?:https://generativelanguage\.googleapis\.com/\w+/)?files/[\w-]+").fullmatch
_TELLING_KEYS = words(_both("generateContentRequest usageMetadata"))

TABLE = Table(
    body=roles(
        opaque=_both("continuationToken"),
        id=_both("cachedContent responseId modelVersion"),
        setting=_both("""safetySettings serviceTier cacheControl taskType outputDimensionality usageMetadata createTime
            modelStatus"""),
        content=_both("contents systemInstruction candidates title promptFeedback"),
        client_id="labels",
        tool=_both("generationConfig toolConfig"),
        body=_both("generateContentRequest requests"),
    ),
    block=roles(
        opaque=_both("thoughtSignature continuationToken"),
        id=_both("toolName jsonPath"),
        setting=_both("""finishReason safetyRatings blockReason toolType mimeType scheduling videoMetadata
            mediaResolution"""),
        content=_both("""parts functionCall functionResponse toolCall toolResponse partialArgs stringValue
            executableCode codeExecutionResult finishMessage"""),
        input="args",
    ),
    tool=roles(
        opaque=_both("mcpServers"),
        id=_both("functionCallingConfig fileSearchStoreNames speechConfig routingConfig"),
        setting=_both("""behavior seed responseMimeType responseModalities mediaResolution thinkingConfig imageConfig
            computerUse"""),
        content=_both("stopSequences"),
        tool=_both("functionDeclarations fileSearch"),
        schema=_both("parametersJsonSchema responseSchema responseJsonSchema"),
    ),
    schema=roles(opaque="ref property_ordering", named_schemas="defs"),
    body_tests=(_is_body,),
    embedding_tests=(_embeds,),
    preamble=words(_both("systemInstruction")),
    conversation=words("contents"),
    message_keys=words("parts"),
    model_roles=words("model"),
    tool_call_keys=words(_both("functionCall")),
    tool_result_keys=words(_both("functionResponse")),
    logprobs_keys=words("logprobsResult"),
    format_paths=tuple(
        (config, key)
        for config in words(_both("generationConfig"))
        for key in words(_both("responseMimeType"))
    ),
    # Its models reason unasked, and their thoughts come back sealed, with the placeholders of earlier turns.
    reasoning_keys=words("contents"),
    attachments=(*_places("inlineData", "data"), *_places("fileData", "fileUri")),
)
