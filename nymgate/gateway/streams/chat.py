"""Where chat completion and legacy completion chunks have text."""

from .frames import EventReader, Json, Marks, name_of, number, objects, part

_TEXT_FIELDS = ("content", "refusal", "reasoning_content", "reasoning", "reasoning_text")


class ChatEvents(EventReader):
    def __init__(self, marks: Marks, signs_thinking: bool) -> None:
        super().__init__(marks, signs_thinking)
        self._tools: dict[str, str] = {}
        self._call_numbers: dict[tuple[int, object, str], int] = {}
        self._current_call: dict[tuple[int, object], int] = {}
        self._calls: dict[int, int] = {}

    def read(self, event: Json) -> None:
        for choice in objects(event.get("choices")):
            index = number(choice, "index")
            if "text" in choice:
                self.marks.text(choice, "text", f"{index}/text")
            delta = part(choice, "delta")
            for key, value in delta.items():
                if value:
                    self._read_field(index, delta, key)
            if choice.get("finish_reason"):
                self.marks.close(f"{index}/")

    @staticmethod
    def is_last(data: bytes) -> bool:
        return data == b"[DONE]"

    def _read_field(self, index: int, delta: Json, key: str) -> None:
        if key in _TEXT_FIELDS:
            self.marks.text(delta, key, f"{index}/{key}")
            for piece in objects(delta[key]):
                self.marks.text(piece, "text", f"{index}/{key}")
                for thought in objects(piece.get("thinking")):
                    self.marks.text(thought, "text", f"{index}/reasoning")
        elif key == "tool_calls":
            for call in objects(delta[key]):
                channel = f"{index}/tool_calls/{self._call_number(index, call)}"
                self._tool_input(part(call, "function"), "arguments", channel)
                self._tool_input(part(call, "custom"), "input", channel)
        elif key == "function_call":
            self._tool_input(part(delta, key), "arguments", f"{index}/function_call")
        elif key == "reasoning_details":
            for detail in objects(delta[key]):
                channel = f"{index}/{key}/{number(detail, 'index')}"
                self.marks.text(detail, "summary", f"{channel}/summary")
                # OpenRouter names a format for reasoning that a signature will follow.
                if detail.get("format") == "unknown" and not detail.get("signature"):
                    self.marks.text(detail, "text", channel)
        elif key == "audio":
            self.marks.text(part(delta, key), "transcript", f"{index}/transcript")
        elif key == "annotations":
            for annotation in objects(delta[key]):
                self.marks.whole(annotation)
        elif key != "role":
            # A provider's own field. The ending keeps one named `thinking` from passing for signed.
            self.marks.text(delta, key, f"{index}/{key[:64]}/other")

    def _tool_input(self, holder: Json, key: str, channel: str) -> None:
        if name := name_of(holder):
            self._tools[channel] = name
        self.marks.text(holder, key, channel, json=key == "arguments", tool=self._tools.get(channel, ""))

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
