"""How each client is pointed at a gateway. A new one takes a `point` function and a row in CLIENTS."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from . import aider, claude, codex, gemini, opencode, sdks
from .launch import Launch

__all__ = ["Launch", "prepare"]

# By the name of the program, and of its package.
CLIENTS: dict[str, Callable[[Launch], None]] = {
    **dict.fromkeys(("claude", "claude-code"), claude.point),
    "codex": codex.point,
    **dict.fromkeys(("gemini", "gemini-cli"), gemini.point),
    **dict.fromkeys(("opencode", "opencode-ai"), opencode.point),
    **dict.fromkeys(("aider", "aider-chat"), aider.point),
}
_LAUNCHERS = ("npx", "bunx", "pnpx", "pnpm", "node", "uvx", "uv", "pipx", "python", "nice", "time")
_NAME = re.compile(r"[a-z-]*(?=[\d.]*(\.exe|\.js|@.*|==.*)?$)")


def prepare(words: list[str], folder: Path, gateway_url: str, *, relayed: bool) -> Launch:
    place = _place_of_client(words)
    launch = Launch(words[: place + 1], words[place + 1 :], dict(os.environ), folder, gateway_url, relayed)
    launch.env |= launch.proxy_exemption(launch.env)
    CLIENTS.get(_name(words[place]), sdks.point)(launch)
    return launch


def _place_of_client(words: list[str]) -> int:
    """0, or later in a command like `npx -y @openai/codex`."""
    if _name(words[0]) in _LAUNCHERS:
        for place in range(1, len(words)):
            if _name(words[place]) in CLIENTS and words[place - 1] not in ("--from", "--package", "--spec"):
                return place
            # A script of the user's own, whose arguments may be anything.
            if words[place].endswith((".py", ".js", ".mjs", ".ts")):
                break
    return 0


def _name(word: str) -> str:
    found = _NAME.match(Path(word).name)
    return found[0] if found else ""
