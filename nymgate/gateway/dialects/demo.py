"""What the built-in provider says. It echoes the last message, so that the user sees what was hidden."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nymgate.gateway.json_values import Json

MODEL = "demo"

_PLACEHOLDER = re.compile(r"<([A-Z][A-Z0-9_]*)>|#([A-Z0-9]{6,})#")
_CODE = re.compile(r"(?<=_)[A-Z2-7]{8,}$")
# Short enough to cut placeholders apart, as a model's tokens do.
_TOKEN_CHARACTERS = 6


@dataclass(frozen=True, slots=True)
class DemoAnswer:
    whole: Json
    events: Iterator[bytes] | None = None


class Echo:
    def __init__(self, prompt: str) -> None:
        # With other brackets and half of its code, a placeholder is not restored.
        shown = _PLACEHOLDER.sub(lambda found: f"[{_CODE.sub(_half, found[1] or found[2])}]", prompt)
        self.text = f"The provider saw: {shown}\nYou get back: {prompt}"
        self.input_tokens, self.output_tokens = _tokens(prompt), _tokens(self.text)

    def pieces(self) -> Iterator[str]:
        return (self.text[at : at + _TOKEN_CHARACTERS] for at in range(0, len(self.text), _TOKEN_CHARACTERS))


def count_tokens(request: Json) -> DemoAnswer:
    prompt = last_text(request.get("messages") or request.get("input"))
    return DemoAnswer({"input_tokens": _tokens(prompt)})


def last_text(value: object) -> str:
    last = value[-1] if isinstance(value, list) and value else value
    content = last.get("content", last.get("output")) if isinstance(last, dict) else last
    if isinstance(content, list):
        texts = (piece.get("text", piece.get("content")) for piece in content if isinstance(piece, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def _half(code: re.Match[str]) -> str:
    return f"{code[0][:4]}…"


def _tokens(text: str) -> int:
    return -(-len(text) // _TOKEN_CHARACTERS)
