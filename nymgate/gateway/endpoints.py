"""The paths that the gateway proxies. Any other is refused, since nothing would screen it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from . import notes
from .documents import Fields
from .errors import GatewayError
from .streams.chat import ChatEvents
from .streams.frames import EventReader
from .streams.messages import MessagesEvents
from .streams.responses import ResponsesEvents


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoint:
    name: str
    """Its label in metrics and logs."""
    anthropic: bool = False
    body: Literal["json", "form"] | None = "json"
    model: Literal["required", "optional"] | None = "required"
    answer: Literal["text", "figures", "audio"] = "text"
    """Only text is screened and restored."""
    events: type[EventReader] | None = None
    add_note: Callable[[Fields, str], None] | None = None
    cacheable: bool = False
    stores_answer: bool = False
    """Whether a later request can refer to the answer."""
    deletes: bool = False
    input_field: str | None = None
    """A field that the sanitizer is shown as `input`, so that it knows Responses items which are kept."""


_RESPONSES = Endpoint(
    name="responses",
    model="optional",
    events=ResponsesEvents,
    add_note=notes.add_to_responses,
    stores_answer=True,
)
_MESSAGES = Endpoint(
    name="messages", anthropic=True, events=MessagesEvents, add_note=notes.add_to_messages, cacheable=True
)
_STORED = Endpoint(name="stored_responses", body=None, model=None, events=ResponsesEvents)
_CONVERSATION = Endpoint(name="conversations", model=None, stores_answer=True, input_field="items")
_CONVERSATION_READ = Endpoint(name="conversations", model=None, body=None)
MODELS = Endpoint(name="models", body=None, model=None, answer="figures")

_PATHS: dict[str, dict[str, Endpoint]] = {
    "/v1/chat/completions": {
        "POST": Endpoint(name="chat", events=ChatEvents, add_note=notes.add_to_chat, cacheable=True)
    },
    "/v1/completions": {"POST": Endpoint(name="completions", events=ChatEvents, cacheable=True)},
    "/v1/messages": {"POST": _MESSAGES},
    "/v1/messages/count_tokens": {"POST": replace(_MESSAGES, name="count_tokens", answer="figures")},
    "/v1/responses": {"POST": _RESPONSES},
    "/v1/responses/compact": {"POST": replace(_RESPONSES, name="compact")},
    "/v1/responses/input_tokens": {
        "POST": replace(_RESPONSES, name="input_tokens", answer="figures", stores_answer=False)
    },
    "/v1/responses/{id}": {"GET": _STORED, "DELETE": replace(_STORED, answer="figures", deletes=True)},
    "/v1/responses/{id}/cancel": {"POST": _STORED},
    "/v1/responses/{id}/input_items": {"GET": _STORED},
    "/v1/conversations": {"POST": _CONVERSATION},
    "/v1/conversations/{id}": {
        "GET": _CONVERSATION_READ,
        "POST": _CONVERSATION,
        "DELETE": replace(_CONVERSATION_READ, answer="figures", deletes=True),
    },
    "/v1/conversations/{id}/items": {"GET": _CONVERSATION_READ, "POST": _CONVERSATION},
    "/v1/conversations/{id}/items/{item}": {"GET": _CONVERSATION_READ, "DELETE": _CONVERSATION_READ},
    "/v1/embeddings": {"POST": Endpoint(name="embeddings", answer="figures", cacheable=True)},
    "/v1/rerank": {"POST": Endpoint(name="rerank", cacheable=True)},
    "/v1/moderations": {
        "POST": Endpoint(name="moderations", model="optional", answer="figures", cacheable=True)
    },
    "/v1/images/generations": {"POST": Endpoint(name="images", model="optional")},
    "/v1/audio/speech": {"POST": Endpoint(name="speech", answer="audio")},
    "/v1/audio/transcriptions": {"POST": Endpoint(name="transcriptions", body="form")},
    "/v1/audio/translations": {"POST": Endpoint(name="translations", body="form")},
    "/v1/models": {"GET": MODELS},
    "/v1/models/{model}": {"GET": MODELS},
}
# Ids reach the provider unscanned, so they must look like ids.
_PARTS = {
    "id": r"(?P<id>[\w=-]{1,1024})",
    "item": r"[\w=-]{1,1024}",
    "model": r"\w[\w.:@+-]*(?:/\w[\w.:@+-]*)*",
}
_TEMPLATES = [
    (re.compile(path.format_map(_PARTS), re.ASCII), methods)
    for path, methods in _PATHS.items()
    if "{" in path
]
_FIXED = {path: methods for path, methods in _PATHS.items() if "{" not in path}


def find_endpoint(method: str, path: str) -> tuple[Endpoint, str | None]:
    """The endpoint, and the id of the stored response or conversation that the path names."""
    methods, stored_id = (_FIXED[path], None) if path in _FIXED else _match(path)
    if method not in methods:
        raise GatewayError("method_not_allowed", f"This path takes {' or '.join(methods)}.")
    return methods[method], stored_id


def _match(path: str) -> tuple[dict[str, Endpoint], str | None]:
    for template, methods in _TEMPLATES:
        if found := template.fullmatch(path):
            return methods, found.groupdict().get("id")
    if path == "/v1/realtime" or path.startswith("/v1/realtime/"):
        raise GatewayError(
            "sanitizer_unsupported_on_realtime", "A realtime session cannot be sanitized, so none is opened."
        )
    if path.rstrip("/") in ("", "/v1"):
        raise GatewayError(
            "unknown_path",
            "This is Nymgate's gateway, a base URL for clients. The sanitizer has the console.",
        )
    if f"/v1{path}" in _FIXED:
        raise GatewayError("unknown_path", "This path lacks /v1. Add /v1 to the client's base URL.")
    if path.removeprefix("/v1") in _FIXED:
        raise GatewayError("unknown_path", "This path has /v1 twice. Remove it from the client's base URL.")
    raise GatewayError(
        "unknown_path", "The gateway does not know this path, and relays only what it can screen."
    )
