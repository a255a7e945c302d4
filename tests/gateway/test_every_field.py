"""Plants a value in every string that the SDKs' request types have."""

import collections.abc
import importlib
import re
import types
import typing
from functools import cache

import pytest
import typing_extensions as extensions

REQUESTS = {
    "/v1/chat/completions": "openai.types.chat.completion_create_params.CompletionCreateParamsBase",
    "/v1/completions": "openai.types.completion_create_params.CompletionCreateParamsBase",
    "/v1/embeddings": "openai.types.embedding_create_params.EmbeddingCreateParams",
    "/v1/moderations": "openai.types.moderation_create_params.ModerationCreateParams",
    "/v1/images/generations": "openai.types.image_generate_params.ImageGenerateParamsBase",
    "/v1/audio/speech": "openai.types.audio.speech_create_params.SpeechCreateParams",
    "/v1/responses": "openai.types.responses.response_create_params.ResponseCreateParamsBase",
    "/v1/responses/compact": "openai.types.responses.response_compact_params.ResponseCompactParams",
    "/v1/conversations": "openai.types.conversations.conversation_create_params.ConversationCreateParams",
    "/v1/messages": "anthropic.types.message_create_params.MessageCreateParamsBase",
    "/v1/messages?beta=true": "anthropic.types.beta.message_create_params.MessageCreateParamsBase",
}
# What a provider must get unchanged: signed or encrypted data, MCP addresses and credentials, grammars,
# and the names of schema properties.
NOT_TEXT = re.compile(
    r"(^|\.)(model|signature|encrypted_\w+|fingerprint|fallback_credit_token|logit_bias|logprobs|mcp_servers"
    r"|server_url|headers|authorization|domain_secrets|configs|required)$|grammar\.definition$"
    r"|:(thinking|redacted_thinking|compaction)\.\w+$"
)
# Ids, enums and settings are scanned only if they hold a space or an @. Any other field gets a value without.
PROTOCOL = re.compile(
    r"(\.|_)(ids?|names?|namespace|domains|key|keys|tools|label|type|mode|size|version|voice|token|trigger|betas|geo"
    r"|container|conversation|country|timezone|current_time|deadline|retrieved_at|stop_reason)$"
)
ADDRESS, CARD = "planted@example.org", "4556737586899855"


@cache
def fields_of(kind):
    return extensions.get_type_hints(kind)


def tags_of(kind):
    """The fields that tell a variant from its siblings."""
    hints = fields_of(kind).items()
    return {
        name: typing.get_args(hint)[0]
        for name, hint in hints
        if name in ("type", "role") and typing.get_origin(hint) is typing.Literal
    }


def plantings(kind, path, seen):
    """Values of `kind` that each have one planted string, with the path to it."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is str or kind is object:
        yield path, ADDRESS if PROTOCOL.search(path) else CARD
    elif origin in (typing.Union, types.UnionType):
        for variant in arguments:
            yield from plantings(variant, path, seen)
    elif hasattr(kind, "__value__"):
        yield from plantings(kind.__value__, path, seen)
    elif origin in (dict, collections.abc.Mapping):
        yield from ((where, {"note": value}) for where, value in plantings(arguments[1], path, seen))
    elif origin not in (None, typing.Literal):
        yield from ((where, [value]) for where, value in plantings(arguments[0], path, seen))
    elif extensions.is_typeddict(kind) and (kind, path.rpartition(".")[2]) not in seen:
        seen.add((kind, path.rpartition(".")[2]))
        tags = tags_of(kind)
        for name, hint in fields_of(kind).items():
            label = f"{path}:{tags['type']}" if "type" in tags else path
            signed = {"signature": "sealed"} if "signature" in fields_of(kind) else {}
            if not NOT_TEXT.search(f"{label}.{name}"):
                for where, value in plantings(hint, f"{label}.{name}", seen):
                    yield where, {**tags, **signed, name: value}


@pytest.mark.parametrize("path", REQUESTS)
def test_no_text_field_reaches_the_provider(gateway, provider, path):
    module, _, name = REQUESTS[path].rpartition(".")
    leaks, forwarded = [], 0
    for where, body in plantings(getattr(importlib.import_module(module), name), "", set()):
        provider.reset()
        provider.script(lambda _: {})
        response = gateway.http.post(path, json={"model": "m", **body})
        # What is planted where a file belongs is no file.
        if "unscreened_media" in response.text and not provider.seen:
            continue
        assert response.status_code == 200, (where, response.text)
        forwarded += 1
        if ADDRESS in provider.seen or CARD in provider.seen:
            leaks.append(where)
    assert forwarded >= 2
    assert leaks == []
