"""Where Anthropic Messages events have text."""

from .frames import EventReader, Json, Marks, Verdict, name_of, number, objects, part


class MessagesEvents(EventReader):
    """Thinking is restored on trial: from its first changed event on, it waits to see if a signature comes."""

    def __init__(self, marks: Marks, signs_thinking: bool) -> None:
        super().__init__(marks, signs_thinking)
        self._tools: dict[int, str] = {}
        self._verdicts: dict[int, Verdict] = {}

    def read(self, event: Json) -> None:
        index = number(event, "index")
        match event.get("type"):
            case "content_block_delta":
                self._read_delta(index, event, part(event, "delta"))
            case "content_block_start":
                self._read_start(index, event, part(event, "content_block"))
            case "content_block_stop":
                self._decide(index, signed=False)
                self._verdicts.pop(index, None)
                self._tools.pop(index, None)
                self.marks.close(f"{index}/")
            case "message_stop":
                for undecided in self._verdicts:
                    self._decide(undecided, signed=False)
                self.marks.close()
            case "message_start":
                if part(event, "message").get("content"):
                    self.marks.whole(event)
            case "message_delta":
                delta = part(event, "delta")
                if delta.get("stop_sequence") or delta.get("stop_details"):
                    self.marks.whole(event)
            case "ping" | "error":
                pass
            case _:
                self.marks.whole(event)

    @staticmethod
    def is_last(data: bytes) -> bool:
        return b'"message_stop"' in data

    def _read_start(self, index: int, event: Json, block: Json) -> None:
        kind = block.get("type")
        if block.get("signature"):
            self._decide(index, signed=True)
        if kind == "text":
            self.marks.text(block, "text", f"{index}/text")
            for citation in objects(block.get("citations")):
                self.marks.whole(citation)
        elif kind == "thinking":
            if self._on_trial(index):
                self.marks.text(block, "thinking", f"{index}/reasoning")
        elif kind == "compaction":
            self._read_compaction(index, event, block)
        elif "input" in block:
            self._tools[index] = name_of(block)
            if block["input"]:
                self.marks.whole(event)
        elif kind != "redacted_thinking":
            self.marks.whole(event)

    def _read_delta(self, index: int, event: Json, delta: Json) -> None:
        match delta.get("type"):
            case "text_delta":
                self.marks.text(delta, "text", f"{index}/text")
            case "input_json_delta":
                tool = self._tools.get(index, "")
                self.marks.text(delta, "partial_json", f"{index}/partial_json", json=True, tool=tool)
            case "thinking_delta":
                if self._on_trial(index):
                    self.marks.text(delta, "thinking", f"{index}/reasoning")
            case "signature_delta":
                if delta.get("signature"):
                    self._decide(index, signed=True)
            case "compaction_delta":
                self._read_compaction(index, event, delta)
            case _:
                self.marks.whole(event)

    def _read_compaction(self, index: int, event: Json, holder: Json) -> None:
        if holder.get("signature"):
            self._decide(index, signed=True)
        verdict = self._verdicts.setdefault(index, Verdict())
        if holder.get("content") and not verdict.signed:
            self.marks.unless_signed(verdict)
            self.marks.whole(event)

    def _on_trial(self, index: int) -> bool:
        verdict = self._verdicts.get(index) or self._verdicts.setdefault(index, Verdict())
        if self.signs_thinking or verdict.signed:
            return False
        self.marks.unless_signed(verdict)
        return True

    def _decide(self, index: int, *, signed: bool) -> None:
        verdict = self._verdicts.setdefault(index, Verdict())
        if verdict.signed is None:
            verdict.signed = signed
