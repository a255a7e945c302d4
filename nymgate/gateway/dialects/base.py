"""What the rest of the gateway asks of a dialect."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal

from aiohttp import web

from nymgate.gateway.documents import Document, Fields, raw, value_of
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.json_values import Json
from nymgate.gateway.streams.calls import CallGuard
from nymgate.gateway.streams.events import EventReader
from nymgate.gateway.streams.sse import event_of

from .demo import DemoAnswer

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error"}


@dataclass(frozen=True, slots=True)
class ProviderKind:
    key_header: str = "authorization"
    version: str = ""
    """Added to an `api_base` that lacks it. Empty for a kind whose `api_base` ends with the version."""
    place_model: Callable[[str, str, str], str] | None = None
    """Takes the path of `api_base`, the path below it and the model. Gives the path to call instead."""


@dataclass(slots=True)
class References:
    """How a request relates to the turns that the provider holds."""

    parent: str | None = None
    """The name of the response, conversation or summary that it continues."""
    items: Sequence[str] = ()
    """The ids of earlier answers' items that it includes by reference."""
    conversation: str | None = None
    """The conversation that it adds to."""
    starts_conversation: bool = False
    deleted: str | None = None
    stores_answer: bool = False
    """Whether a later request can continue its answer."""
    may_compact: bool = False
    """Whether its answer may hold a summary that replaces the earlier turns."""


@dataclass(frozen=True, slots=True)
class ChainReader:
    """Finds the names that tie an endpoint's turns together. `data` is an answer, or one event of it."""

    references: Callable[["Call", Document], References]
    answer_id: Callable[[bytes], str | None]
    summary_names: Callable[[bytes], list[str]]
    item_ids: Callable[[bytes], list[str]] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoint:
    name: str
    """What metrics and logs call it."""
    body: Literal["json", "form"] | None = "json"
    model: Literal["required", "optional"] | None = "required"
    answer: Literal["text", "figures", "audio"] = "text"
    """Only text is sanitized and restored. Figures are counts, scores and vectors."""
    events: type[EventReader] | None = None
    calls: type[CallGuard] | None = None
    """For an endpoint whose answer may have tool calls for the caller to run."""
    add_note: Callable[[Fields, str, bool], None] | None = None
    """Takes the body, the note, and whether a new system prompt would replace the model's own."""
    chain: ChainReader | None = None
    demo: Callable[[Json], DemoAnswer] | None = None
    cacheable: bool = False
    embeds: bool = False
    lists_models: bool = False
    has_default_provider: bool = True
    """Whether the dialect's own provider serves it, where the config names no providers."""
    input_field: str | None = None
    """A field of Responses items. The sanitizer gets it under the name `input`, which it knows them by."""


MODELS = Endpoint(name="models", body=None, model=None, answer="figures", lists_models=True)


class Dialect(ABC):
    """One API. The defaults suit one that has the model and the choice to stream in the body."""

    provider: str
    """The name and the kind of the provider that serves it where the config names none."""
    api_base: str
    provider_kinds: Mapping[str, ProviderKind]
    key_headers: tuple[str, ...]
    """Where its clients put their key."""
    key_parameter: str | None = None
    """A query parameter that stands for the first of those headers, on this dialect's own paths."""
    paths: Mapping[str, Mapping[str, Endpoint]]
    """By path and method. A path may hold the parts that paths.py names, such as `{id}`."""
    request_headers: tuple[str, ...]
    """Patterns for the names of the headers that go on to the provider."""
    answer_headers: tuple[str, ...]
    account_headers: tuple[str, ...] = ()
    """These name an account, so they pass only along with the caller's own key."""
    default_headers: Mapping[str, str] = MappingProxyType({})
    """Sent to the provider unless the caller sent its own."""
    query_names: tuple[str, ...] = ()

    def recognizes(self, request: web.BaseRequest) -> bool:
        """Whether a request shows that it comes from one of this API's clients, even on an unknown path."""
        return False

    def model_of(self, call: "Call", fields: Fields) -> str | None:
        if model := value_of(fields, "model", str):
            return model
        if call.endpoint.model == "required" or bytes(fields.get("model", b"null")) != b"null":
            raise GatewayError("invalid_request", "The request must name a model, as a string.", "model")
        return None

    def is_streamed(self, call: "Call", request: web.BaseRequest, fields: Fields) -> bool:
        if call.endpoint.body is None:
            return any(value.lower() not in ("false", "0") for value in request.query.getall("stream", ()))
        # A lenient provider would stream on "true" or 1, past the stream check.
        stream = bytes(fields.get("stream", b"null"))
        if stream not in (b"true", b"false", b"null"):
            raise GatewayError("invalid_request", "stream must be true or false.", "stream")
        return stream == b"true"

    def address_body(self, fields: Fields, original: Fields, model: str | None) -> None:
        """Write in the routed model and the caller's choice to stream, whatever a sanitizer made of them."""
        for name, value in (("model", raw(model) if model else None), ("stream", original.get("stream"))):
            if value is None:
                fields.pop(name, None)
            else:
                fields[name] = value

    def provider_path(self, call: "Call", model: str | None) -> str:
        """The path below the provider's versioned base. `model` is the model's name there."""
        return call.path.removeprefix("/v1")

    @abstractmethod
    def error_body(self, error: GatewayError) -> Json: ...

    def error_event(self, error: GatewayError) -> bytes:
        """Ends a stream that has begun. SDKs raise on `error`, and Responses clients read the top level."""
        summary = {"type": "error", "code": error.code, "message": error.message}
        return event_of(summary | self.error_body(error), "error")

    @abstractmethod
    def model_entry(self, name: str) -> Json: ...

    @abstractmethod
    def model_list(self, names: list[str]) -> Json: ...


@dataclass(frozen=True, slots=True)
class Call:
    """What a request's method and path ask for."""

    dialect: Dialect
    endpoint: Endpoint
    path: str
    parts: Mapping[str, str]
    """What stands in the path for each of its parts."""
    relay: str | None = None
    """The provider that the start of the path chose."""


def error_fields(error: GatewayError) -> Json:
    """The error object that OpenAI and Anthropic share."""
    kind = _ERROR_TYPES.get(error.status, "api_error" if error.status >= 500 else "invalid_request_error")
    if error.code == "pii_sanitizer_unavailable":
        kind = "overloaded_error"
    return {"message": error.message, "type": kind, "param": error.param, "code": error.code}
