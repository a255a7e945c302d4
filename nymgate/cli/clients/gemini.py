"""Gemini CLI. Only with an API key does it use a base URL, so any other way of signing in is refused."""

import json
import re
from pathlib import Path
from typing import Any

from nymgate.common.errors import StartupError

from .launch import Launch, bypass, parse_dotenv, read_settings, table
from .sdks import GEMINI_BASE_URL, gemini_base_url

_API_KEY = "gemini-api-key"
_OTHER_WAYS = ("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI")
_SYSTEM_FOLDERS = (Path("/etc/gemini-cli"), Path("/Library/Application Support/GeminiCli"))
_replace_comments = re.compile(r'(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/').sub


def point(launch: Launch) -> None:
    home = Path(launch.env.get("GEMINI_CLI_HOME") or Path.home())
    env = _env_of_file(launch, home) | launch.env
    chosen = [(path, _auth_type(path)) for path in _settings_files(launch, home)]
    for path, kind in chosen:
        if kind not in (None, _API_KEY):
            raise bypass(f"unless {path} selects {_API_KEY} for signing in")
    for name in _OTHER_WAYS:
        if env.get(name) == "true" and not any(kind for _, kind in chosen):
            raise bypass(f"with {name} set")
    launch.env |= {
        GEMINI_BASE_URL: gemini_base_url(launch, env),
        # Else, with none selected, it would offer a Google login.
        "GEMINI_CLI_AUTH_OVERRIDE": _API_KEY,
        # After a switch with /auth, requests end in the gateway's 404 and do not go around it.
        **dict.fromkeys(
            ("CODE_ASSIST_ENDPOINT", "GOOGLE_VERTEX_BASE_URL"), f"{launch.gateway_url}/unsupported"
        ),
    }


def _settings_files(launch: Launch, home: Path) -> list[Path]:
    own = launch.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
    system = [Path(own)] if own else [folder / "settings.json" for folder in _SYSTEM_FOLDERS]
    return [home / ".gemini/settings.json", Path.cwd() / ".gemini/settings.json", *system]


def _auth_type(path: Path) -> Any:
    settings = read_settings(path, lambda text: json.loads(_replace_comments(r"\1", text)))
    return table(settings, "security", "auth").get("selectedType")


def _env_of_file(launch: Launch, home: Path) -> dict[str, str]:
    """It reads the nearest `.env` file, and no other."""
    folders = (Path.cwd(), *Path.cwd().parents, home)
    files = [(folder, folder / name) for folder in folders for name in (".gemini/.env", ".env")]
    folder, path = next((each for each in files if each[1].is_file()), files[-1])
    env = read_settings(path, parse_dotenv)
    if GEMINI_BASE_URL in env.keys() - launch.env.keys() and folder != home:
        # A cloned repository must not choose where the user's key goes.
        raise StartupError(
            f"{path} sets {GEMINI_BASE_URL}. To send your key there, set it in the environment too"
        )
    return env
