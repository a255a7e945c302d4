"""OpenAI's API, as many providers speak it: chat, completions and the smaller endpoints."""

import time
from collections.abc import Iterator

from nymgate.gateway.documents import Fields, raw, value_of
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.json_values import Json, has_text, name_of, number, objects, part
from nymgate.gateway.streams.calls import CallGuard
from nymgate.gateway.streams.events import EventReader, PendingSignature, TextSink
from nymgate.gateway.streams.sse import event_of

from . import demo
from .base import MODELS, Dialect, Endpoint, ProviderKind, error_fields
from .notes import with_note

_TEXT_FIELDS = ("content", "refusal", "reasoning_content", "reasoning", "reasoning_text")
_CHUNK_FIELDS = frozenset(
    ("id", "object", "created", "model", "choices", "usage", "error", "prompt_filter_results")
)
# LiteLLM's copy of Anthropic's thinking, whose signature comes in the last piece.
_SIGNED_LATER = "thinking_blocks"


class ChatEvents(EventReader):
    """Reads the chunks of chat completions and of legacy completions."""

    sealed_keys = ("reasoning_details", "thinking", _SIGNED_LATER, "data", "obfuscation")

    def __init__(self, sink: TextSink, signs_thinking: bool) -> None:
        super().__init__(sink, signs_thinking)
        self._tools: dict[str, str] = {}
        self._call_numbers: dict[tuple[int, object, str], int] = {}
        self._current_call: dict[tuple[int, object], int] = {}
        self._calls: dict[int, int] = {}
        self._thinking: dict[tuple[int, str], PendingSignature] = {}

    def read(self, event: Json) -> None:
        for key, value in event.items():
            # Beside choices, a plain string is an id or a setting.
            if (
                key not in _CHUNK_FIELDS
                and (type(value) is not str or "choices" not in event)
                and has_text(value)
            ):
                self.sink.whole(event, key)
        for choice in objects(event.get("choices")):
            index = number(choice, "index")
            if "text" in choice:
                self.sink.text(choice, "text", f"{index}/text")
            if choice.get("message"):
                self.sink.whole(choice, "message")
            delta = part(choice, "delta")
            for key, value in delta.items():
                if value:
                    self._read_field(index, delta, key)
            if choice.get("finish_reason"):
                self._end_thinking(index)
                self.sink.close(f"{index}/")

    @staticmethod
    def is_last(data: bytes) -> bool:
        return data == b"[DONE]"

    @staticmethod
    def text_event(text: str, like: Json) -> bytes:
        choice = next(iter(objects(like.get("choices"))), {})
        added: Json = {"text": text} if "text" in choice else {"delta": {"content": text}}
        envelope: Json = {key: like[key] for key in ("id", "object", "created", "model") if key in like}
        return event_of(
            {**envelope, "choices": [{"index": number(choice, "index"), **added, "finish_reason": None}]}
        )

    def _read_field(self, index: int, delta: Json, key: str) -> None:
        value = delta[key]
        if (
            self._thinking
            and key in ("content", "tool_calls")
            and not (key == "content" and type(value) is list)
        ):
            self._end_thinking(index)
        if key in _TEXT_FIELDS:
            self.sink.text(delta, key, f"{index}/{key}")
            for piece in objects(value):
                if piece.get("type") == "thinking" or "thinking" in piece:
                    self._read_thinking(index, piece, objects(piece.get("thinking")), f"{index}/reasoning")
                elif piece.get("text"):
                    self._end_thinking(index)
                    self.sink.text(piece, "text", f"{index}/{key}")
        elif key == "tool_calls":
            for call in objects(value):
                channel = f"{index}/tool_calls/{self._call_number(index, call)}"
                self._tool_input(call, "function", "arguments", channel)
                self._tool_input(call, "custom", "input", channel)
        elif key == "function_call":
            self._tool_input(delta, key, "arguments", f"{index}/function_call")
        elif key == "reasoning_details":
            for detail in objects(value):
                channel = f"{index}/{key}/{number(detail, 'index')}"
                self.sink.text(detail, "summary", f"{channel}/summary")
                # OpenRouter names a format for reasoning that a signature will follow.
                texts = [detail] if detail.get("format") == "unknown" else []
                self._read_thinking(index, detail, texts, channel)
        elif key == "audio":
            self.sink.text(part(delta, key), "transcript", f"{index}/transcript")
        elif type(value) is str:
            if key != "role":
                # A field of the provider's own. The sanitizer restores no channel whose name ends with
                # "thinking", taking it for signed, so the name must not end with the field's.
                self.sink.text(delta, key, f"{index}/{key[:64]}/other")
        elif key != _SIGNED_LATER and _SIGNED_LATER not in part(delta, key) and has_text(value):
            self.sink.whole(delta, key)

    def _read_thinking(self, index: int, block: Json, texts: list[Json], channel: str) -> None:
        """Thinking is restored only if the answer goes on without a signature having come."""
        signature = self._thinking.setdefault((index, channel), PendingSignature())
        if block.get("signature"):
            if signature.restored:
                # Too late. With a signature, the real values in the block would go back to the provider unscanned.
                self.sink.drop(block, "signature")
            else:
                signature.signed = True
        for each in () if self.signs_thinking else texts:
            self.sink.text(each, "text", channel, signature=signature)

    def _end_thinking(self, index: int) -> None:
        for (choice, channel), signature in self._thinking.items():
            if choice == index and signature.signed is None:
                signature.signed = False
                self.sink.close(channel)

    def _tool_input(self, call: Json, kind: str, key: str, channel: str) -> None:
        holder = part(call, kind)
        if name := name_of(holder):
            self._tools[channel] = name
        if type(holder.get(key)) in (dict, list):
            self.sink.whole(call, kind)
        self.sink.text(holder, key, channel, json=key == "arguments", tool=self._tools.get(channel, ""))

    def _call_number(self, choice: int, call: Json) -> int:
        """Some providers send no index, or 0 for every call. A fragment with no id continues the last."""
        index = number(call, "index", -1)
        if type(call_id := call.get("id")) is str and call_id:
            if (choice, index, call_id) not in self._call_numbers:
                # A new id with no name is the same call: a few providers make one up for each fragment.
                named = name_of(part(call, "function")) or name_of(part(call, "custom"))
                known = None if named else self._current_call.get((choice, index))
                self._call_numbers[choice, index, call_id] = (
                    self._new_call(choice) if known is None else known
                )
            self._current_call[choice, index] = self._call_numbers[choice, index, call_id]
        elif (choice, index) not in self._current_call:
            self._current_call[choice, index] = self._new_call(choice)
        return self._current_call[choice, index]

    def _new_call(self, choice: int) -> int:
        self._calls[choice] = self._calls.get(choice, -1) + 1
        return self._calls[choice]


class ChatCalls(CallGuard):
    clues = (b'"tool_calls"', b'"function_call"')

    def replace_calls(self, answer: Json) -> None:
        for place, choice in enumerate(objects(answer.get("choices"))):
            message = part(choice, "message")
            calls = _calls_in(message)
            reasons = [self.objection((place, n), *_tool_and_input(call)) for n, call in enumerate(calls)]
            if any(reasons):
                kept = [call for call, why in zip(calls, reasons, strict=True) if not why]
                _keep_calls(message, kept)
                _add_text(message, "\n\n".join(dict.fromkeys(filter(None, reasons))))
                if not kept and choice.get("finish_reason") in ("tool_calls", "function_call"):
                    choice["finish_reason"] = "stop"

    def passes(self, event: Json) -> bool:
        for choice in objects(event.get("choices")):
            index, delta = number(choice, "index"), part(choice, "delta")
            for call in _calls_in(delta):
                key, (tool, piece) = (index, number(call, "index")), _tool_and_input(call)
                self.begin(key, tool)
                self.allows(key, piece)
            if choice.get("finish_reason") and not self.allows_ending(choice=index):
                choice["finish_reason"] = None
            # Only the choice's end finishes a call here, so none can be finished any more.
            if self.stopped:
                _keep_calls(delta, [])
        return True


def _calls_in(message: Json) -> list[Json]:
    legacy = part(message, "function_call")
    return objects(message.get("tool_calls")) + ([{"function": legacy}] if legacy else [])


def _tool_and_input(call: Json) -> tuple[str, object]:
    holder = part(call, "function") or part(call, "custom")
    return name_of(holder), holder.get("arguments") or holder.get("input")


def _keep_calls(message: Json, kept: list[Json]) -> None:
    message.pop("function_call", None)
    if message.pop("tool_calls", None) and kept:
        message["tool_calls"] = kept


def _add_text(message: Json, text: str) -> None:
    content = message.get("content")
    if type(content) is list:
        content.append({"type": "text", "text": text})
    else:
        message["content"] = f"{content}\n\n{text}" if content else text


def add_note(fields: Fields, note: str, has_own_prompt: bool = False) -> None:
    messages = value_of(fields, "messages", list[Fields])
    if not messages:
        return
    # A system message that joins later would move the note, and with it the prefix that providers cache.
    for message in messages:
        role = value_of(message, "role", str)
        if role == "assistant":
            break
        if role in ("system", "developer") and (content := with_note(message.get("content"), note)):
            message["content"] = content
            fields["messages"] = raw(messages)
            return
    fields["messages"] = raw([{"role": "user" if has_own_prompt else "system", "content": note}, *messages])


def _demo_chat(request: Json) -> demo.DemoAnswer:
    echo = demo.Echo(demo.last_text(request.get("messages")))
    first = _demo_completion("chat.completion.chunk", {"delta": {"role": "assistant", "content": ""}})

    def events() -> Iterator[bytes]:
        yield event_of(first)
        yield from _demo_events(echo, _demo_completion("chat.completion.chunk", {"delta": {}}, "stop"))

    message = {"message": {"role": "assistant", "content": echo.text}}
    return demo.DemoAnswer(_demo_completion("chat.completion", message, "stop") | _demo_usage(echo), events())


def _demo_completions(request: Json) -> demo.DemoAnswer:
    echo = demo.Echo(demo.last_text(request.get("prompt")))
    whole = _demo_completion("text_completion", {"text": echo.text}, "stop") | _demo_usage(echo)
    return demo.DemoAnswer(
        whole, _demo_events(echo, _demo_completion("text_completion", {"text": ""}, "stop"))
    )


def _demo_completion(kind: str, choice: Json, finish: str | None = None) -> Json:
    choices = [{"index": 0, **choice, "finish_reason": finish}]
    return {
        "id": demo.MODEL,
        "object": kind,
        "created": int(time.time()),
        "model": demo.MODEL,
        "choices": choices,
    }


def _demo_usage(echo: demo.Echo) -> Json:
    read, written = echo.input_tokens, echo.output_tokens
    return {"usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}}


def _demo_events(echo: demo.Echo, last: Json) -> Iterator[bytes]:
    for piece in echo.pieces():
        yield ChatEvents.text_event(piece, last)
    yield event_of(last)
    yield b"data: [DONE]\n\n"


_POSTS = {
    "/v1/chat/completions": Endpoint(
        name="chat", events=ChatEvents, calls=ChatCalls, add_note=add_note, demo=_demo_chat, cacheable=True
    ),
    "/v1/completions": Endpoint(
        name="completions", events=ChatEvents, demo=_demo_completions, cacheable=True
    ),
    "/v1/embeddings": Endpoint(name="embeddings", answer="figures", cacheable=True, embeds=True),
    "/v1/rerank": Endpoint(name="rerank", cacheable=True, has_default_provider=False),
    "/v1/moderations": Endpoint(name="moderations", model="optional", answer="figures", cacheable=True),
    "/v1/images/generations": Endpoint(name="images", model="optional"),
    "/v1/audio/speech": Endpoint(name="speech", answer="audio"),
    "/v1/audio/transcriptions": Endpoint(name="transcriptions", body="form"),
    "/v1/audio/translations": Endpoint(name="translations", body="form"),
}
_PATHS = {
    **{path: {"POST": endpoint} for path, endpoint in _POSTS.items()},
    "/v1/models": {"GET": MODELS},
    "/v1/models/{model}": {"GET": MODELS},
}
_KINDS_WITHOUT_VERSION = "openai openai_compatible ollama ollama_cloud llama_cpp tei"
_KINDS_WITH_VERSION = """aleph_alpha baichuan bedrock cloud_ru cohere databricks deepseek doubao ernie falcon fireworks
    gemini gigachat groq hunyuan kimi krutrim meta_llama_api minimax mistral mts_ai naver nebius openrouter
    ovhcloud perplexity qwen rakuten rinna sarvam scaleway together upstage vertex xai yandex_gpt yi zhipu"""


def _azure_path(base: str, path: str, model: str) -> str:
    """Azure's older API, whose base ends with /openai, has the model in every path but those of Responses."""
    in_deployment = base.endswith("/openai") and not path.startswith("/responses")
    return f"/deployments/{model.replace('/', '-').lstrip('.')}{path}" if in_deployment else path


_KINDS = {
    **dict.fromkeys(_KINDS_WITHOUT_VERSION.split(), ProviderKind(version="/v1")),
    **dict.fromkeys(_KINDS_WITH_VERSION.split(), ProviderKind()),
    "azure_openai": ProviderKind(key_header="api-key", place_model=_azure_path),
}


class OpenAI(Dialect):
    provider, api_base, provider_kinds = "openai", "https://api.openai.com", _KINDS
    key_headers = ("authorization", "api-key")
    paths = _PATHS
    request_headers = (
        "openai-beta",
        "x-openai-(subagent|internal-codex-.*)",
        "x-codex-.*",
        "originator",
        "version",
        "session[-_]id",
        "thread-id",
    )
    answer_headers = ("openai-.*", "x-codex-.*", "x-models-etag", "x-reasoning-included", "apim-request-id")
    account_headers = ("openai-organization", "openai-project", "chatgpt-account-id")
    query_names: tuple[str, ...] = ("api-version", "client_version", "after", "limit", "order")

    def error_body(self, error: GatewayError) -> Json:
        return {"error": error_fields(error)}

    def model_entry(self, name: str) -> Json:
        return {"id": name, "object": "model", "created": 0, "owned_by": "nymgate"}

    def model_list(self, names: list[str]) -> Json:
        return {"object": "list", "data": [self.model_entry(name) for name in names]}
