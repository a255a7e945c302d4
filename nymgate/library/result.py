"""Sanitized content, and the way back for the answer to it."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from nymgate.contract.envelopes import Finding, StreamLine, Tenant
from nymgate.core.engine import Engine, Sanitized
from nymgate.core.restore.content import restore_content

from .errors import with_public_errors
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

    def __init__(self, engine: Engine, sanitized: Sanitized, note: str | None, tenant: Tenant) -> None:
        self.content, self.findings, self.note = sanitized.content, sanitized.findings, note
        self._engine, self._mapping, self._tenant = engine, sanitized.mapping, tenant

    def __repr__(self) -> str:
        return f"Result(findings={self.findings!r})"

    def restore(self, answer: Answer) -> Answer:
        """Takes a text, a body or an SDK's answer object, and returns a new one of the same kind."""
        restorer = self._engine.restorer(self._mapping)
        restored: Any = with_public_errors(lambda: restore_content(plain_copy(answer), restorer))
        self._engine.remember(restorer.take_newly_restored(), self._tenant)
        return _like(answer, restored)  # type: ignore[no-any-return]

    def restore_stream(self, chunks: Iterable[str | None], *, tool: str | None = None) -> Iterator[str]:
        """Restores one text that arrives in chunks. With `tool`, the text is that tool's JSON arguments."""
        restore = self._chunk_restorer(tool)
        try:
            for chunk in chunks:
                if chunk and (text := restore(chunk)):
                    yield text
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

        def restore(chunk: str | None) -> str:
            text = channel.close() if chunk is None else channel.feed(chunk)
            self._engine.remember(restorer.take_newly_restored(), self._tenant)
            return text

        return restore


def _like(original: Any, restored: Any) -> Any:
    """`restored`, with a model wherever `original` has one. Nothing is validated: SDKs accept unknown fields."""
    if isinstance(original, BaseModel) and isinstance(restored, dict):
        fields = type(original).model_fields
        names: dict[str, str] = {field.serialization_alias or name: name for name, field in fields.items()}
        before = plain_copy(original)
        changed: dict[str, Any] = {
            names.get(key) or key: value for key, value in restored.items() if value != before.get(key)
        }
        update = {name: _like(getattr(original, name, None), value) for name, value in changed.items()}
        return original.model_copy(update=update)
    if isinstance(original, list | tuple) and isinstance(restored, list):
        return list(map(_like, original, restored))
    if isinstance(original, dict) and isinstance(restored, dict) and len(original) == len(restored):
        return dict(zip(restored, map(_like, original.values(), restored.values()), strict=True))
    return restored
