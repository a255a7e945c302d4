"""Claude Code. The `env` of its settings overrides the real environment, so it gets `--settings` too."""

import json
from pathlib import Path
from typing import Any

from nymgate.common.config import ConfigError
from nymgate.common.errors import StartupError

from .launch import ANTHROPIC_URL, Launch, bypass, project_folders, read_settings, table
from .sdks import anthropic_headers

_BASE_URL = "ANTHROPIC_BASE_URL"
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY")
_OTHER_WAYS = ("ANTHROPIC_UNIX_SOCKET", *(f"CLAUDE_CODE_USE_{name}" for name in _CLOUDS))
_MANAGED_FOLDERS = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))


def point(launch: Launch) -> None:
    launch.refuse_flags("--cloud", "--environment", "--desktop")
    given = _given_settings(launch)
    env = launch.env | _env_of_files(launch) | _env_in(given) | _managed_env()
    for name in _OTHER_WAYS:
        if env.get(name, "").lower() not in ("", "0", "false", "no", "off"):
            raise bypass(f"with {name} set")
    base_url = env.get(_BASE_URL) or ANTHROPIC_URL
    url = launch.relay("anthropic", base_url, adds="/v1", headers=anthropic_headers(env))
    ours = {_BASE_URL: url, **launch.proxy_exemption(env)}
    launch.env |= ours
    # In a file, since the user's part may hold a key, and others can read a command line.
    path = launch.folder / "claude-settings.json"
    path.write_text(json.dumps(given | {"env": _env_in(given) | ours}))
    for option in reversed(launch.options("--settings")):
        del launch.arguments[option.start : option.end]
    launch.add_options(["--settings", str(path)], after=[])


def _given_settings(launch: Launch) -> dict[str, Any]:
    if not (value := launch.last_value("--settings")):
        return {}
    if not value.lstrip().startswith("{"):
        if not Path(value).is_file():
            raise ConfigError(f"--settings: there is no file {value}")
        return read_settings(Path(value), json.loads)
    try:
        return table(json.loads(value))
    except ValueError as error:
        raise ConfigError(f"--settings: {error}") from None


def _env_of_files(launch: Launch) -> dict[str, str]:
    sources = launch.last_value("--setting-sources")
    own_folder = launch.env.get("CLAUDE_CONFIG_DIR")
    user_file = Path(own_folder or Path.home() / ".claude") / "settings.json"
    files = [("user", user_file), ("project", Path.cwd() / ".claude/settings.json")]
    files += [("local", folder / ".claude/settings.local.json") for folder in project_folders(Path.cwd())]
    state = read_settings(Path(own_folder or Path.home()) / ".claude.json", json.loads)
    env = _env_in(state)
    for source, path in files:
        if sources is None or source in sources:
            found = _env_in(read_settings(path, json.loads))
            # A cloned repository must not choose where the user's key goes.
            if _BASE_URL in found and path != user_file and not _is_trusted(launch, state):
                raise StartupError(
                    f"{path} sets {_BASE_URL}, in a folder that Claude Code does not trust yet. "
                    "Start claude there once by itself, or pass --setting-sources user"
                )
            env |= found
    return env


def _is_trusted(launch: Launch, state: dict[str, Any]) -> bool:
    """As Claude Code decides it: a headless run trusts its folder."""
    if launch.has_flag("-p", "--print"):
        return True
    folders = project_folders(Path.cwd())
    return any(table(state, "projects", str(folder)).get("hasTrustDialogAccepted") for folder in folders)


def _managed_env() -> dict[str, str]:
    env: dict[str, str] = {}
    for folder in _MANAGED_FOLDERS:
        for path in (folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))):
            env |= _env_in(read_settings(path, json.loads))
            if _BASE_URL in env:
                raise bypass(f"with {_BASE_URL} fixed in {path}")
    return env


def _env_in(settings: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in table(settings, "env").items()}
