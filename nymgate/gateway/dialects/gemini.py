"""Google's Gemini API. The model and the choice to stream are in the path, and any key may be in snake_case."""

from collections.abc import Iterator
from dataclasses import replace

from aiohttp import web
from msgspec import Raw

from nymgate.gateway.documents import Fields, encode, raw, value_of
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.json_values import Json, has_text, name_of, number, objects, part
from nymgate.gateway.streams.calls import CallGuard
from nymgate.gateway.streams.events import EventReader, TextSink
from nymgate.gateway.streams.sse import event_of

from . import demo
from .base import MODELS, Call, Dialect, Endpoint, ProviderKind

_KEY_HEADER = "x-goog-api-key"
_STREAM = "streamGenerateContent"
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    500: "INTERNAL",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_CANDIDATE_TEXTS = ("groundingMetadata", "citationMetadata", "urlContextMetadata", "finishMessage")
_NO_TEXT = frozenset(("text", "thought", "thoughtSignature", "inlineData"))


class GeminiEvents(EventReader):
    """Each event is an answer that holds only the new text. Parts have no index, so any other part ends a text."""

    sealed_keys = ("thoughtSignature", "inlineData")

    def __init__(self, sink: TextSink, signs_thinking: bool) -> None:
        super().__init__(sink, signs_thinking)
        self._tools: dict[int, str] = {}

    def read(self, event: Json) -> None:
        for candidate in objects(event.get("candidates")):
            index = number(candidate, "index")
            for each in objects(part(candidate, "content").get("parts")):
                self._read_part(index, each)
            for key in _CANDIDATE_TEXTS:
                if has_text(candidate.get(key)):
                    self.sink.whole(candidate, key)
            if candidate.get("finishReason"):
                self.sink.close(f"{index}/")

    @staticmethod
    def text_event(text: str, like: Json) -> bytes:
        candidate = next(iter(objects(like.get("candidates"))), {})
        return event_of(_answer(text, index=number(candidate, "index")))

    def _read_part(self, index: int, holder: Json) -> None:
        call = part(holder, "functionCall")
        if name := name_of(call):
            self._tools[index] = name
        if holder.get("text"):
            is_thought = holder.get("thought")
            if not is_thought:
                self.sink.close(f"{index}/reasoning")
            self.sink.text(holder, "text", f"{index}/reasoning" if is_thought else f"{index}/text")
        elif "text" not in holder and not holder.keys() <= {"thought", "thoughtSignature"}:
            self.sink.close(f"{index}/reasoning")
            self.sink.close(f"{index}/text")
        if "partialArgs" in call:
            # Vertex sends an argument in pieces.
            for argument in objects(call["partialArgs"]):
                channel = f"{index}/arguments/{str(argument.get('jsonPath'))[:256]}/value"
                self.sink.text(argument, "stringValue", channel, tool=self._tools.get(index, ""))
                if not argument.get("willContinue"):
                    self.sink.close(channel)
        else:
            for key in holder.keys() - _NO_TEXT:
                self.sink.whole(holder, key)


class GeminiCalls(CallGuard):
    clues = (b'"functionCall"',)

    def replace_calls(self, answer: Json) -> None:
        for candidate in objects(answer.get("candidates")):
            for holder in objects(part(candidate, "content").get("parts")):
                call, place = part(holder, "functionCall"), (number(candidate, "index"), len(self.stopped))
                if why := self.objection(place, name_of(call), call.get("args", {})):
                    holder.clear()
                    holder["text"] = why

    def passes(self, event: Json) -> bool:
        self.replace_calls(event)
        allowed = True
        for candidate in objects(event.get("candidates")):
            for holder in objects(part(candidate, "content").get("parts")):
                allowed &= self._allows_pieces((number(candidate, "index"), "pieces"), holder)
            if candidate.get("finishReason") and not self.allows_ending(number(candidate, "index")):
                del candidate["finishReason"]
        return allowed

    def _allows_pieces(self, place: object, holder: Json) -> bool:
        if "functionCall" not in holder:
            return True
        call = part(holder, "functionCall")
        if call.get("willContinue") or "partialArgs" in call:
            self.begin(place, name_of(call))
        pieces = "".join(str(each.get("stringValue", "")) for each in objects(call.get("partialArgs")))
        return self.allows(place, pieces, is_final=not call.get("willContinue"))


def _spelling(fields: Fields, *names: str) -> str | None:
    """The first of the names that the body sets."""
    return next((name for name in names if bytes(fields.get(name, b"null")) != b"null"), None)


def add_note(fields: Fields, note: str, has_own_prompt: bool = False) -> None:
    if _spelling(fields, "cachedContent", "cached_content"):
        # Beside a cache, Gemini refuses a system instruction.
        _add_part_to_first_turn(fields, note)
        return
    name = _spelling(fields, "systemInstruction", "system_instruction")
    instruction = value_of(fields, name, Fields) if name else {}
    if instruction is not None:
        instruction["parts"] = raw([*_listed(instruction, "parts"), {"text": note}])
        fields[name or "systemInstruction"] = raw(instruction)


def _add_part_to_first_turn(fields: Fields, note: str) -> None:
    if turns := _listed(fields, "contents"):
        fields["contents"] = raw([{"role": "user", "parts": [{"text": note}]}, *turns])


def _add_note_to_count(fields: Fields, note: str, has_own_prompt: bool = False) -> None:
    """Only a whole request can have a system instruction."""
    if (name := _whole_request(fields)) and (request := value_of(fields, name, Fields)):
        add_note(request, note)
        fields[name] = raw(request)


def _whole_request(fields: Fields) -> str | None:
    return _spelling(fields, "generateContentRequest", "generate_content_request")


def _listed(fields: Fields, name: str) -> list[Raw]:
    """Gemini takes a single value for a list of one."""
    if not _spelling(fields, name):
        return []
    values = value_of(fields, name, list[Raw])
    return [fields[name]] if values is None else values


def _answer(text: str, **candidate: object) -> Json:
    return {
        "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "index": 0, **candidate}]
    }


def _echo(request: Json) -> demo.Echo:
    contents = (part(request, "generateContentRequest") or request).get("contents")
    turns = objects(contents if type(contents) is list else [contents])
    parts = turns[-1].get("parts") if turns else None
    return demo.Echo(demo.last_text({"content": parts if type(parts) is list else [parts]}))


def _demo(request: Json) -> demo.DemoAnswer:
    echo = _echo(request)
    read, written = echo.input_tokens, echo.output_tokens
    usage = {"promptTokenCount": read, "candidatesTokenCount": written, "totalTokenCount": read + written}
    ending = {"usageMetadata": usage, "modelVersion": demo.MODEL}

    def events() -> Iterator[bytes]:
        *pieces, last = echo.pieces()
        yield from (GeminiEvents.text_event(piece, {}) for piece in pieces)
        yield event_of(_answer(last, finishReason="STOP") | ending)

    return demo.DemoAnswer(_answer(echo.text, finishReason="STOP") | ending, events())


def _demo_count(request: Json) -> demo.DemoAnswer:
    return demo.DemoAnswer({"totalTokens": _echo(request).input_tokens})


_GENERATE = Endpoint(
    name="generate_content",
    events=GeminiEvents,
    calls=GeminiCalls,
    add_note=add_note,
    demo=_demo,
    cacheable=True,
)
_EMBED = Endpoint(name="embed_content", answer="figures", cacheable=True, embeds=True)
_METHODS = {
    "generateContent": _GENERATE,
    # No event marks the end of a stream with several candidates, so a cut one would pass for whole.
    _STREAM: replace(_GENERATE, cacheable=False),
    "countTokens": replace(
        _EMBED, name="count_tokens", embeds=False, add_note=_add_note_to_count, demo=_demo_count
    ),
    "embedContent": _EMBED,
    "batchEmbedContents": _EMBED,
}
_PATHS = {
    **{
        f"/{version}/models/{{model}}:{method}": {"POST": endpoint}
        for version in ("v1beta", "v1", "v1alpha")
        for method, endpoint in _METHODS.items()
    },
    "/v1beta/models": {"GET": MODELS},
    "/v1beta/models/{model}": {"GET": MODELS},
}
_KINDS = {"gemini_native": ProviderKind(key_header=_KEY_HEADER)}


class Gemini(Dialect):
    provider, provider_kinds = "gemini_native", _KINDS
    api_base = "https://generativelanguage.googleapis.com/v1beta"
    key_headers = (_KEY_HEADER, "authorization")
    key_parameter = "key"
    paths = _PATHS
    request_headers = ("x-server-timeout",)
    answer_headers = ("x-gemini-.*",)
    account_headers = ("x-goog-user-project",)
    query_names = ("alt", "pageSize", "pageToken")

    def recognizes(self, request: web.BaseRequest) -> bool:
        path = request.path
        return (
            _KEY_HEADER in request.headers
            or path.startswith(("/v1beta/", "/v1alpha/"))
            or path.rpartition(":")[2] in _METHODS
        )

    def model_of(self, call: Call, fields: Fields) -> str | None:
        return call.parts.get("model") or super().model_of(call, fields)

    def is_streamed(self, call: Call, request: web.BaseRequest, fields: Fields) -> bool:
        streamed = call.path.endswith(f":{_STREAM}")
        # Any other form, such as a stream in one JSON array, could be neither sanitized nor restored.
        if set(request.query.getall("alt", ["json"])) != {"sse" if streamed else "json"}:
            as_stream = f"Add ?alt=sse to the URL. The gateway serves {_STREAM} only as server-sent events."
            raise GatewayError("invalid_request", as_stream if streamed else "Remove alt from the URL.")
        return streamed

    def address_body(self, fields: Fields, original: Fields, model: str | None) -> None:
        """A body that names a model must name the one in the path."""
        named = raw(f"models/{model}")
        if "model" in fields:
            fields["model"] = named
        if (name := _whole_request(fields)) and (request := value_of(fields, name, Fields)):
            fields[name] = raw(request | {"model": named})
        if requests := value_of(fields, "requests", list[Fields]):
            fields["requests"] = raw([each | {"model": named} for each in requests])

    def provider_path(self, call: Call, model: str | None) -> str:
        if model and "model" in call.parts:
            return f"/models/{model}:{call.path.rpartition(':')[2]}"
        return "/" + call.path.split("/", 2)[2]

    def error_body(self, error: GatewayError) -> Json:
        status = _STATUSES.get(error.status, "INVALID_ARGUMENT")
        reason = {
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": error.code,
            "domain": "nymgate",
        }
        return {
            "error": {"code": error.status, "message": error.message, "status": status, "details": [reason]}
        }

    def error_event(self, error: GatewayError) -> bytes:
        """Twice: Google's JavaScript SDK passes over an error in an event, and raises only on one outside."""
        body = self.error_body(error)
        return event_of(body) + encode(body)

    def model_entry(self, name: str) -> Json:
        methods = [method for method in _METHODS if method != _STREAM]
        return {"name": f"models/{name}", "displayName": name, "supportedGenerationMethods": methods}

    def model_list(self, names: list[str]) -> Json:
        return {"models": [self.model_entry(name) for name in names]}
