"""Sanitized content, and the way back for the answer to it."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from copy import copy
from dataclasses import is_dataclass
from typing import Any, Generic, TypeVar

import msgspec
from pydantic import BaseModel

from nymgate.common.strays import Strays
from nymgate.contract.envelopes import Attachments, Finding, StreamLine, Tenant
from nymgate.core.engine import Engine
from nymgate.core.policy.resolve import EffectivePolicy
from nymgate.core.policy.tools import restored_tool_types
from nymgate.core.restore.content import restore_content
from nymgate.core.sanitized import Sanitized

from .errors import ToolCallError, with_public_errors
from .tool_calls import calls_to_run
from .values import plain_copy

Content = TypeVar("Content")
Answer = TypeVar("Answer")


class Result(Generic[Content]):
    """It holds the real values, so keep it in your process. Its repr shows none of them."""

    content: Content
    """What to send to the model."""
    findings: list[Finding]
    note: str | None
    """Tells the model what placeholders are. Add it to the end of the system prompt."""
    attachments: Attachments
    """How many were converted to text, redacted and withheld."""
    picture: bytes | None
    """For a picture file under `policy.images = "redact"`: the picture, painted over."""

    def __init__(self, engine: Engine, sanitized: Sanitized, policy: EffectivePolicy, tenant: Tenant) -> None:
        self.content, self.findings, self.note = sanitized.content, sanitized.findings, sanitized.notes[True]
        self.attachments, self.picture = sanitized.attachments, sanitized.picture
        self._tool_types = restored_tool_types(policy)
        self._engine, self._mapping, self._tenant = engine, sanitized.mapping, tenant

    def __repr__(self) -> str:
        return f"Result(findings={self.findings!r})"

    def restore(self, answer: Answer) -> Answer:
        """Takes a text, a body or an SDK's answer object, and returns a new one of the same kind.

        Raises ToolCallError if a tool call in it is left with a placeholder that should have been restored.
        """
        if isinstance(answer, bytes | bytearray | memoryview):
            raise TypeError("restore takes a text or a parsed body; decode the bytes first")
        restorer = self._engine.restorer(self._mapping)
        restored: Any = with_public_errors(lambda: restore_content(plain_copy(answer), restorer))
        self._engine.remember(restorer.take_newly_restored(), self._tenant)
        result: Answer = _like(answer, restored)
        if calls := list(calls_to_run(restored)):
            strays = self._strays()
            strays.withheld.update(restorer.take_withheld())
            for tool, call in calls:
                if stray := strays.in_input(tool, call):
                    raise ToolCallError(stray, result)
        return result

    def restore_stream(self, chunks: Iterable[str | None], *, tool: str | None = None) -> Iterator[str]:
        """Restores one text that arrives in chunks. With `tool`, the text is that tool's JSON arguments.

        Raises ToolCallError, as `restore` does, before the arguments are complete.
        """
        restore = self._chunk_restorer(tool)
        try:
            for chunk in chunks:
                if chunk and (text := restore(chunk)):
                    yield text
        except ToolCallError:
            raise
        except Exception:
            # What came before a failure is not lost with it.
            yield from filter(None, [restore(None)])
            raise
        yield from filter(None, [restore(None)])

    async def arestore_stream(
        self, chunks: AsyncIterable[str | None], *, tool: str | None = None
    ) -> AsyncIterator[str]:
        """`restore_stream` for an async iterable."""
        restore = self._chunk_restorer(tool)
        try:
            async for chunk in chunks:
                if chunk and (text := restore(chunk)):
                    yield text
        except ToolCallError:
            raise
        except Exception:
            if text := restore(None):
                yield text
            raise
        if text := restore(None):
            yield text

    def _chunk_restorer(self, tool: str | None) -> Callable[[str | None], str]:
        """The function that it returns takes each chunk, and None at the end."""
        first = StreamLine(0, "0/arguments", format="json", tool=tool) if tool else StreamLine(0, "0/content")
        restorer = self._engine.restorer(self._mapping)
        channel = restorer.channel(first)
        strays = self._strays() if tool else None
        watch = strays and strays.watch(tool or "")

        def restore(chunk: str | None) -> str:
            text = channel.close() if chunk is None else channel.feed(chunk)
            self._engine.remember(restorer.take_newly_restored(), self._tenant)
            if strays and watch:
                strays.withheld.update(restorer.take_withheld())
                if stray := watch.feed(text, is_final=chunk is None):
                    raise ToolCallError(stray)
            return text

        return restore

    def _strays(self) -> Strays:
        placeholders = {
            entry.placeholder: entry.entity_type for entry in self._mapping.entries if entry.restore
        }
        return Strays(
            lambda: msgspec.json.encode(plain_copy(self.content)).decode(), placeholders, self._tool_types
        )


def _like(original: Any, restored: Any) -> Any:
    """`restored`, in the types that `original` has. Nothing is validated: SDKs accept unknown fields."""
    if isinstance(original, BaseModel) and isinstance(restored, dict):
        fields = type(original).model_fields
        names: dict[str, str] = {field.serialization_alias or name: name for name, field in fields.items()}
        before = plain_copy(original)
        changed: dict[str, Any] = {
            names.get(key) or key: value for key, value in restored.items() if value != before.get(key)
        }
        update = {name: _like(getattr(original, name, None), value) for name, value in changed.items()}
        return original.model_copy(update=update)
    if is_dataclass(original) and isinstance(restored, dict):
        changed_copy = copy(original)
        for name, value in restored.items():
            # Past the guard of a frozen one.
            object.__setattr__(changed_copy, name, _like(getattr(original, name), value))
        return changed_copy
    if isinstance(original, list | tuple) and isinstance(restored, list):
        items = list(map(_like, original, restored))
        return tuple(items) if type(original) is tuple else items
    if isinstance(original, dict) and isinstance(restored, dict) and len(original) == len(restored):
        return dict(zip(restored, map(_like, original.values(), restored.values()), strict=True))
    # What JSON has no type for, such as a date or NaN, stays what it was.
    is_plain = type(original) in (str, int, bool, dict)
    return restored if is_plain or plain_copy(original) != restored else original
