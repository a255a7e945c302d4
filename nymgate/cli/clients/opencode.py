"""opencode. It gets inline config, which leaves on only the providers that go through the gateway."""

import json
import subprocess
from pathlib import Path
from typing import Any

from nymgate.common.errors import StartupError

from .launch import ANTHROPIC_URL, COMPATIBLE_URLS, OPENAI_URL, Launch, bypass, read_settings, table

_INLINE = "OPENCODE_CONFIG_CONTENT"
_PATIENCE_SECONDS = 120


def point(launch: Launch) -> None:
    launch.refuse_flags("--attach")
    if launch.arguments[:1] == ["attach"]:
        raise bypass("attached to a server that is already running")
    config = _resolved_config(launch)
    urls = {
        **COMPATIBLE_URLS,
        "anthropic": launch.env.get("ANTHROPIC_BASE_URL") or f"{ANTHROPIC_URL}/v1",
        "openai": launch.env.get("OPENAI_BASE_URL") or OPENAI_URL,
        "opencode": "https://opencode.ai/zen/v1",
    }
    for name in table(config, "provider"):
        own = table(config, "provider", name)
        if url := table(own, "options").get("baseURL") or own.get("api"):
            urls[name] = url
    enabled, logins = config.get("enabled_providers", urls), _logins(launch)
    inline = _inline_config(launch)
    providers = inline["provider"] = table(inline, "provider")
    inline["enabled_providers"] = [name for name in urls if name in enabled and name not in logins]
    for name in inline["enabled_providers"]:
        url = launch.relay(name, urls[name], headers=table(config, "provider", name, "options", "headers"))
        options = table(providers, name, "options") | {"baseURL": url}
        providers[name] = table(providers, name) | {"options": options}
    chosen = str(launch.last_value("-m", "--model") or config.get("model", "")).partition("/")[0]
    if chosen and chosen not in inline["enabled_providers"]:
        raise bypass(f'with the provider "{chosen}"' + " and its login" * (chosen in logins))
    launch.env[_INLINE] = json.dumps(inline)


def _resolved_config(launch: Launch) -> dict[str, Any]:
    """Its config has many layers and substitutions, so opencode is asked."""
    path = launch.folder / "opencode.json"
    named = [launch.last_value("--dir"), *launch.arguments[:1]]
    project = next((each for each in named if each and Path(each).is_dir()), None)
    program = Path(launch.program[0]).absolute() if "/" in launch.program[0] else launch.program[0]
    try:
        # Into a pipe, it stops writing at 64 KB.
        with path.open("wb") as output:
            subprocess.run(
                [program, *launch.program[1:], "debug", "config"],
                cwd=project,
                stdin=subprocess.DEVNULL,
                stdout=output,
                env=launch.env,
                timeout=_PATIENCE_SECONDS,
                check=True,
            )
        return table(json.loads(path.read_bytes()))
    except (OSError, ValueError, subprocess.SubprocessError):
        raise StartupError("`opencode debug config` failed, so its providers are not known") from None


def _inline_config(launch: Launch) -> dict[str, Any]:
    try:
        return table(json.loads(launch.env.get(_INLINE) or "{}"))
    except ValueError as error:
        raise StartupError(f"{_INLINE} should be plain JSON: {error}") from None


def _logins(launch: Launch) -> list[str]:
    """The providers with a subscription login, whose plugin chooses the address by itself."""
    data = Path(launch.env.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    accounts = read_settings(data / "opencode/auth.json", json.loads)
    return [name for name in accounts if table(accounts, name).get("type") == "oauth"]
