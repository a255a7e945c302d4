"""Where OpenAI Responses events have text."""

from .frames import EventReader, Json, Marks, name_of, number, part

# By an event's type less its ".delta" or ".done": its channel below the output item, and what numbers it.
_PROSE = {
    "response.output_text": ("", "content_index"),
    "response.refusal": ("refusal/", "content_index"),
    "response.reasoning_text": ("reasoning/", "content_index"),
    "response.reasoning_summary_text": ("summary/", "summary_index"),
    "response.audio.transcript": ("transcript/", "content_index"),
}
_TOOL_INPUT = {
    "response.function_call_arguments": "arguments",
    "response.mcp_call_arguments": "arguments",
    "response.custom_tool_call_input": "input",
    "response.code_interpreter_call_code": "code",
    "response.shell_call_command": "command",
}
_SHELL_OUTPUT = "response.shell_call_output_content"
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_NO_TEXT = ("error", "keepalive", "response.audio.delta", "response.image_generation_call.partial_image")
_PAYLOADS = (str, dict, list)


class ResponsesEvents(EventReader):
    """Deltas go by channel. Events that repeat whole text are restored as a buffered answer is."""

    def __init__(self, marks: Marks, signs_thinking: bool) -> None:
        super().__init__(marks, signs_thinking)
        self._tools: dict[int, str] = {}

    def read(self, event: Json) -> None:
        kind = event.get("type")
        if type(kind) is not str or kind in _NO_TEXT:
            return
        stem, _, step = kind.rpartition(".")
        output = number(event, "output_index")
        if step == "delta" and stem in _PROSE:
            self.marks.text(event, "delta", _channel(event, stem, output))
        elif stem in _TOOL_INPUT:
            self._read_tool_input(event, stem, step, output)
        elif step == "delta" and stem == _SHELL_OUTPUT:
            for name in ("stdout", "stderr"):
                self.marks.text(part(event, "delta"), name, _channel(event, stem, output) + name)
        else:
            if kind == "response.output_item.added":
                item = part(event, "item")
                self._tools[output] = name_of(item) or str(item.get("type", "")).removesuffix("_call")
            elif kind == "response.output_item.done":
                self._tools.pop(output, None)
                self.marks.close(f"{output}/")
            elif kind in _ENDINGS:
                self.marks.close()
            elif step == "done" and (stem in _PROSE or stem == _SHELL_OUTPUT):
                self.marks.close(_channel(event, stem, output))
            if any(
                type(value) in _PAYLOADS and key not in ("type", "item_id") for key, value in event.items()
            ):
                self.marks.whole(event)

    def _read_tool_input(self, event: Json, stem: str, step: str, output: int) -> None:
        field, channel = _TOOL_INPUT[stem], _channel(event, stem, output)
        json, tool = field == "arguments", self._tools.get(output, "")
        if step != "done":
            self.marks.text(event, "delta" if step == "delta" else field, channel, json=json, tool=tool)
            return
        # This event does not name its tool, so /restore could not apply a policy that goes by name.
        self.marks.close(channel)
        self.marks.text(event, field, channel, json=json, tool=tool)
        self.marks.close(channel)


def _channel(event: Json, stem: str, output: int) -> str:
    if stem in _PROSE:
        group, counter = _PROSE[stem]
        return f"{output}/{group}{number(event, counter)}"
    if stem == _SHELL_OUTPUT:
        return f"{output}/output/{number(event, 'command_index')}/"
    field = _TOOL_INPUT[stem]
    return f"{output}/command/{number(event, 'command_index')}" if field == "command" else f"{output}/{field}"
