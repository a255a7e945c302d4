"""Events in, events with the answer's own values hidden out, in their order. No I/O and no clock.

The text of each delta is taken out of its event and collected by channel. It returns, sanitized, in a later event of
that channel, so the channel's newest event waits for as long as text is held. Any other string in an event has the
event sanitized as a buffered answer would be, unless that string has passed before, as ids do.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nymgate.contract.stream_sender import Delta
from nymgate.gateway.documents import encode
from nymgate.gateway.json_values import Json, objects, part
from nymgate.gateway.odd_json import DECODER, made_strict

from . import leftovers
from .changes import changes_between
from .events import EventReader, PendingSignature
from .frames import Frame, FrameQueue, other_shape
from .passages import Passages
from .reminders import Reminders, reminders_in
from .sse import data_of, split_events

# No event says that reasoning or a tool call is over. It is taken to be once the other channels of its choice have had
# this many deltas each. Another choice's deltas say nothing: choices may take turns in the middle of a value.
_QUIET_DELTAS = 16
_ANSWER = {"type": "message", "role": "assistant", "model": ""}
_REMINDERS = "earlier_text"
_REMEMBERED_STRINGS, _LONGEST_REMEMBERED = 4096, 256

_has_only_fields = re.compile(rb"(?:\xef\xbb\xbf)?(?:(?:event|id|retry|data|):.*+|\s)*+").fullmatch


class Question(NamedTuple):
    answer: Json
    """For /sanitize, in the shape of a buffered answer."""
    accept: Callable[[Any], None]
    """Takes the reply's content. Raises ViolationError, and changes nothing, if that has another shape."""
    new_text: tuple[tuple[int, int], ...] | None = None
    """As in the envelope. None if all is new."""


class _Slot(NamedTuple):
    frame: Frame
    holder: Json
    key: str
    delta: Delta
    """The event's share of the text: as it came, for a block that turns out to be signed, and sanitized."""


@dataclass(slots=True)
class _Channel:
    passages: Passages
    choice: str
    repeats: bool
    slots: list[_Slot] = field(default_factory=list)
    """The deltas that have not gone out."""
    last_delta: int = 0


class StreamSanitizer(FrameQueue):
    """The TextSink of one stream. After `feed` or `finish`, answer all `questions`, and then take what is `ready`."""

    def __init__(self, reader: type[EventReader], *, signs_thinking: bool = False) -> None:
        super().__init__()
        self.unreadable = False
        """Whether an event was not a JSON object, so that nothing can sanitize it."""
        self._reader = reader(self, signs_thinking)
        self._comments = b""
        self._open: dict[str, _Channel] = {}
        self._closed: list[_Channel] = []
        self._deltas_by_choice: Counter[str] = Counter()
        self._is_odd = self._has_whole = False
        self._unchecked: list[tuple[Frame, bool]] = []
        self._passed: set[tuple[str, str]] = set()
        self._reminders = Reminders()

    def feed(self, events: bytes) -> None:
        for source in split_events(events):
            if not (data := data_of(source)) and _has_only_fields(source):
                # These keep the connection alive, so they wait for nothing.
                self._comments = b":\n\n"
                continue
            self._frames.append(frame := Frame(source))
            self._held_bytes += len(source)
            frame.event = self._parse(data)
            # A stand-in for half an emoji may move to any later event.
            frame.is_odd = self._is_odd
            if type(frame.event) is not dict:
                self.unreadable |= data != b"[DONE]"
                self.close()
                continue
            if b"logprobs" in data:
                leftovers.drop_logprobs(frame.event)
                frame.changed = True
            self._has_whole = False
            self._reader.read(frame.event)
            self._unchecked.append((frame, self._has_whole))
        is_full = self.full
        if is_full:
            self._frames[0].decide(signed=False)
        for channel in self._open.values():
            if channel.passages:
                is_in_the_way = is_full and channel.slots[0].frame is self._frames[0]
                channel.passages.ending = is_in_the_way or self._is_quiet(channel)

    def finish(self) -> None:
        super().finish()
        self.close()

    def questions(self) -> Iterator[Question]:
        """Each must be accepted before the next is taken."""
        channels, self._closed = [*self._closed, *self._open.values()], []
        if windows := [(each, window) for each in channels if (window := each.passages.window())]:
            yield self._about_windows(windows)
        unchecked, self._unchecked = self._unchecked, []
        for frame, has_whole in unchecked:
            yield from self._about_event(frame, has_whole)
        for channel in channels:
            kept = len(channel.slots) - bool(channel.passages)
            for slot in channel.slots[:kept]:
                slot.frame.waits -= 1
            del channel.slots[:kept]

    def ready(self) -> bytes:
        comments, self._comments = self._comments, b""
        return comments + super().ready()

    def text(
        self,
        holder: Json,
        key: str,
        channel: str,
        *,
        json: bool = False,
        tool: str | None = None,
        signature: PendingSignature | None = None,
    ) -> None:
        text = holder.get(key)
        if not text or type(text) is not str:
            return
        frame, delta = self._frames[-1], Delta("")
        if not (state := self._open.get(channel)):
            choice, repeats = channel.partition("/")[0], self._reader.repeats(frame.event)
            state = self._open[channel] = _Channel(Passages(whole=json), choice, repeats)
        state.passages.add(text)
        self._deltas_by_choice[state.choice] += 1
        state.last_delta = self._deltas_by_choice[state.choice]
        holder[key], frame.changed = "", True
        frame.deltas.append((holder, key, delta, signature))
        frame.waits += 1
        state.slots.append(_Slot(frame, holder, key, delta))

    def whole(
        self, holder: Json, key: str | None = None, *, signature: PendingSignature | None = None
    ) -> None:
        self._frames[-1].signature = signature
        self._has_whole = True

    def close(self, prefix: str = "") -> None:
        below = not prefix or prefix.endswith("/")
        for name in [each for each in self._open if (each.startswith(prefix) if below else each == prefix)]:
            channel = self._open.pop(name)
            channel.passages.ending = True
            self._closed.append(channel)

    def _is_quiet(self, channel: _Channel) -> bool:
        since = self._deltas_by_choice[channel.choice] - channel.last_delta
        return since > _QUIET_DELTAS * len(self._open) and not channel.passages.is_unfinished_json

    def _parse(self, data: bytes) -> Any:
        strict = made_strict(data)
        try:
            event = DECODER.decode(strict or b"")
        except (ValueError, RecursionError):
            return None
        self._is_odd |= strict is not data
        return event

    def _about_event(self, frame: Frame, has_whole: bool) -> Iterator[Question]:
        if (found := self._reader.content_of(frame.event)) is None:
            return
        content, list_name = found
        deltas = {(id(holder), key) for holder, key, _, _ in frame.deltas}
        # A whole text may be anyone's data, where no key says that a value is sealed.
        sealed_keys = () if has_whole else self._reader.sealed_keys
        sent = leftovers.without(content, deltas, sealed_keys)
        strings = set(leftovers.strings_in(sent))
        if strings <= self._passed and not has_whole:
            return

        def accept(reply: Any) -> None:
            sanitized = reply
            if type(reply) is dict:
                reply.pop(_REMINDERS, None)
                sanitized = next(iter(objects(reply.get(list_name))), None) if list_name else reply
            if type(sanitized) is not dict:
                raise other_shape()
            if sanitized != sent:
                for old, new in leftovers.changed_strings(sent, sanitized):
                    self._reminders.add(reminders_in(old, changes_between(old, new)))
                leftovers.patched(content, sent, sanitized)
                frame.changed = True
            elif not has_whole and len(self._passed) < _REMEMBERED_STRINGS:
                self._passed.update(each for each in strings if len(each[1]) <= _LONGEST_REMEMBERED)

        def as_answer() -> Json:
            return {**_ANSWER, list_name: [sent]} if list_name else sent

        yield Question(as_answer(), accept, () if self._reader.repeats(frame.event) else None)
        # Asked apart, so that the reminders' own values are not counted with the event's.
        sent = leftovers.without(content, deltas, sealed_keys)
        if has_whole and (reminders := self._reminders.for_text(encode(sent).decode())):
            yield Question(as_answer() | {_REMINDERS: reminders}, accept, ())

    def _about_windows(self, windows: list[tuple[_Channel, str]]) -> Question:
        def accept(reply: Any) -> None:
            choices = objects(reply.get("choices")) if type(reply) is dict else []
            texts = [_text_of(choice) for choice in choices[: len(windows)]]
            if len(texts) < len(windows):
                raise other_shape()
            for (channel, _), text in zip(windows, texts, strict=True):
                passage = channel.passages.take(text)
                _, holder, key, delta = channel.slots[0]
                holder[key] = delta.original = delta.original + passage.raw
                delta.text += passage.sanitized
                self._reminders.add(passage.hidden)

        messages = [_message(window, is_json=channel.passages.whole) for channel, window in windows]
        reminders = self._reminders.for_window("\n".join(window for _, window in windows))
        messages += (_message(each, is_json=False) for each in reminders)
        choices = [{"index": index, "message": message} for index, message in enumerate(messages)]
        new_text = tuple((0, 0) if each.repeats else each.passages.new_stretch for each, _ in windows)
        return Question({"object": "chat.completion", "choices": choices}, accept, new_text)


def _message(text: str, *, is_json: bool) -> Json:
    if not is_json:
        return {"role": "assistant", "content": text}
    call = {"id": "call", "type": "function", "function": {"name": "tool", "arguments": text}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def _text_of(choice: Json) -> str:
    message = part(choice, "message")
    calls = objects(message.get("tool_calls"))
    text = part(calls[0], "function").get("arguments") if calls else message.get("content")
    if type(text) is not str:
        raise other_shape()
    return text
