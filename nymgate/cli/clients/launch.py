"""A client's command line and environment, while they are being pointed at the gateway."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from yarl import URL

from nymgate.common.config import ConfigError, read_text
from nymgate.common.errors import StartupError
from nymgate.gateway.config.tables import DEMO, RELAY_PREFIX
from nymgate.gateway.config.values import ServiceUrl

ANTHROPIC_URL = "https://api.anthropic.com"
GEMINI_URL = "https://generativelanguage.googleapis.com"
OPENAI_URL = "https://api.openai.com/v1"
# Other providers that speak OpenAI's API, by the name that both opencode and aider give them.
COMPATIBLE_URLS = {
    "deepseek": "https://api.deepseek.com/v1",
    "groq": "https://api.groq.com/openai/v1",
    "mistral": "https://api.mistral.ai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "xai": "https://api.x.ai/v1",
}
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*["']?([^\s"']+)""", re.MULTILINE)


class Option(NamedTuple):
    value: str
    start: int
    end: int


@dataclass
class Launch:
    program: list[str]
    """The command up to the client's name."""
    arguments: list[str]
    env: dict[str, str]
    folder: Path
    """For files that only this user can read, and that go when the run ends."""
    gateway_url: str
    relayed: bool
    """False where the config names providers, so that its routes decide where a request goes."""
    relays: list[dict[str, Any]] = field(default_factory=list)

    def relay(self, name: str, base_url: object, *, adds: str = "", headers: Iterable[str] = ()) -> str:
        """Make `base_url` a provider, and return the base URL that the client is to use in its place.

        `adds` is the version that the client puts after its base URL, if it does. `headers` names those that
        the user has the client send there.
        """
        root = self.gateway_url
        if self.relayed:
            root += f"{RELAY_PREFIX}{len(self.relays)}"
            name = f"{name}-provider" if name == DEMO else name
            names = [header.strip().lower() for header in headers]
            self.relays.append({"name": name, "api_base": _checked(name, base_url, adds), "headers": names})
        return root if adds else f"{root}/v1"

    def divert(self, header: str, name: str, base_url: str) -> None:
        """Send the last relay's requests that have this header to another provider."""
        if self.relayed:
            self.relays[-1]["by_header"] = {header: {"name": name, "api_base": _checked(name, base_url, "")}}

    def options(self, *names: str) -> list[Option]:
        """Where the client's arguments give one of these options a value."""
        found = []
        for place, word in enumerate(self._before_operands()):
            if word in names and place + 1 < len(self.arguments):
                found.append(Option(self.arguments[place + 1], place, place + 2))
            for name in names:
                joined = f"{name}=" if name.startswith("--") else name
                if word.startswith(joined) and word != name:
                    found.append(Option(word.removeprefix(joined).removeprefix("="), place, place + 1))
        return found

    def last_value(self, *names: str) -> str | None:
        return next((option.value for option in reversed(self.options(*names))), None)

    def has_flag(self, *names: str) -> bool:
        return any(word.partition("=")[0] in names for word in self._before_operands())

    def add_options(self, words: list[str], after: list[Option]) -> None:
        """Right behind the user's own options of that kind, since the last one wins."""
        place = max((option.end for option in after), default=0)
        self.arguments[place:place] = words

    def refuse_flags(self, *names: str) -> None:
        for name in names:
            if self.has_flag(name):
                raise bypass(f"with {name}")

    def proxy_exemption(self, env: Mapping[str, str]) -> dict[str, str]:
        """Without it, a client that has a proxy would send its raw requests there."""
        if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in env):
            return {}
        listed = first_set(env, "no_proxy", "NO_PROXY")
        hosts = listed if listed == "*" else ",".join(filter(None, (listed, URL(self.gateway_url).host)))
        return {"no_proxy": hosts, "NO_PROXY": hosts}

    def _before_operands(self) -> list[str]:
        return self.arguments[: self.arguments.index("--")] if "--" in self.arguments else self.arguments


def bypass(cause: str) -> StartupError:
    return StartupError(f"the client was not started: {cause}, its requests would not go through the gateway")


def first_set(values: Mapping[str, Any], *names: str) -> Any:
    return next((values[name] for name in names if values.get(name)), None)


def table(holder: Any, *keys: str) -> dict[str, Any]:
    """The table below these keys, or an empty one."""
    for key in keys:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder if isinstance(holder, dict) else {}


def read_settings(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    """A client's own file, which may be missing. A broken one could hide where requests are meant to go."""
    try:
        text = read_text(path) if path.is_file() else ""
        return table(parse(text)) if text.strip() else {}
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from None


def parse_dotenv(text: str) -> dict[str, str]:
    return dict(_ASSIGNMENT.findall(text))


def project_folders(start: Path) -> list[Path]:
    """The root of the repository that `start` is in, if any, and then `start`."""
    return [*[folder for folder in start.parents if (folder / ".git").exists()][:1], start]


def _checked(name: str, base_url: object, adds: str) -> str:
    try:
        url: URL = TypeAdapter(ServiceUrl).validate_python(base_url)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise ConfigError(f"the client's base URL for {name} {problem}") from None
    return str(url.with_path(url.path.rstrip("/") + adds, keep_query=True))
