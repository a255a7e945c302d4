"""Tasks whose answers a program can check, made from the wordings in a part's file."""

import json
import random
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bench.inputs import Json

from .people import Person, people

KINDS = ("extraction", "following", "salutation", "json", "tool", "table")
_SYSTEM = "You are an office assistant. Answer in one short line."
_DEPARTMENTS = ("Sales", "Legal")
_FIELDS = {
    "customer_number": {"type": "integer"},
    "email": {"type": "string", "format": "email"},
    "phone": {"type": "string", "pattern": r"^\+[0-9 ]+$"},
}
# A placeholder, whole or damaged, of ours or of Presidio's.
_leftover = re.compile(r"<[A-Z]{2}|[A-Z]{2}_[A-Z0-9]|\.(?:first|last|full)\b").search


@dataclass(frozen=True)
class Task:
    kind: str
    language: str
    text: str
    cast: list[Person]
    want: str
    """What an answer in prose must hold."""
    avoid: str
    """What it must not hold, if anything."""
    fields: Json
    """The object that a JSON answer or a tool call must equal."""

    def request(self, model: str) -> Json:
        messages = [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": self.text}]
        body = {"model": model, "messages": messages, "temperature": 0, "max_tokens": 96}
        schema = {
            "type": "object",
            "properties": {name: _FIELDS.get(name, {"type": "string"}) for name in self.fields},
            "required": list(self.fields),
            "additionalProperties": False,
        }
        if self.kind == "tool":
            tool = {"type": "function", "function": {"name": "submit", "strict": True, "parameters": schema}}
            return body | {"tools": [tool], "tool_choice": "required", "parallel_tool_calls": False}
        if self.kind == "json":
            form = {"name": "record", "strict": True, "schema": schema}
            return body | {"response_format": {"type": "json_schema", "json_schema": form}}
        return body | {"stop": ["\n"]}

    def is_right(self, answer: str) -> bool:
        if self.fields:
            try:
                return json.loads(answer) == self.fields
            except ValueError:
                return False
        return (
            _holds(answer, self.want)
            and not (self.avoid and _holds(answer, self.avoid))
            and not _leftover(answer)
        )

    def shows_a_value(self, request: Json) -> bool:
        sent = json.dumps(request["messages"], ensure_ascii=False)
        return any(_holds(sent, value) for person in self.cast for value in person.private)


def answer_in(completion: Json) -> str:
    message = completion["choices"][0]["message"]
    calls = message.get("tool_calls")
    return calls[0]["function"]["arguments"] if calls else message.get("content") or ""


def tasks_of(part: str) -> list[Task]:
    """In order of kind, so that a server can reuse the start of the last prompt."""
    wordings = tomllib.loads(Path(__file__).with_name(f"{part}.toml").read_text(encoding="utf-8"))
    return [
        _task(part, kind, wording, turn)
        for kind in KINDS
        for wording in wordings[kind]
        for turn in range(wording.get("times", 2))
    ]


def _task(part: str, kind: str, wording: Json, turn: int) -> Task:
    cast = people(part, wording["language"], random.Random(f"{wording['text']}{turn}"), 2)
    # The person asked about is the first named as often as the second, so a habit scores only half.
    roles = {"a": cast[0], "b": cast[1], "asked": cast[turn % 2], "other": cast[1 - turn % 2]}
    roles |= {"department": _DEPARTMENTS[turn % 2], "other_department": _DEPARTMENTS[1 - turn % 2]}
    want, avoid = (wording.get(key, "").format(**roles) for key in ("want", "avoid"))
    fields: Json = {name: value.format(**roles) for name, value in wording.get("fields", {}).items()}
    if "customer_number" in fields:
        fields["customer_number"] = int(fields["customer_number"])
    text = wording["text"].format(**roles)
    return Task(kind, wording["language"], text, cast, want, avoid, fields)


def _holds(text: str, value: str) -> bool:
    """As a whole word. A number may be spaced in any way."""
    if value.startswith("+"):
        return re.sub(r"\D", "", value) in re.sub(r"[ ().-]", "", text)
    return bool(re.search(rf"(?<![^\W\d]){re.escape(value)}(?![^\W\d])", text))
