"""Codex. It reads no base URL from the environment, so it gets `-c` options."""

import json
from pathlib import Path
from typing import Any

import tomli

from .launch import OPENAI_URL, Launch, bypass, read_settings, table

_CHATGPT_URL = "https://chatgpt.com/backend-api/"
_SYSTEM_FOLDER = Path("/etc/codex")
_ROUTING_KEYS = {"openai_base_url", "model_provider", "model_providers"}


def point(launch: Launch) -> None:
    launch.refuse_flags("--oss", "--remote", "--cloud")
    config = _config(launch)
    settings = {"openai_base_url": launch.relay("openai", config.get("openai_base_url") or OPENAI_URL)}
    if not config.get("openai_base_url"):
        # Only a ChatGPT login sends this header. The login may be in a keyring, or made during the run.
        chatgpt = str(config.get("chatgpt_base_url", _CHATGPT_URL)).rstrip("/")
        launch.divert("chatgpt-account-id", "chatgpt", f"{chatgpt}/codex")
    # All of them, since a resumed session or a sub-agent may use another than the chosen one.
    own = {name: table(config, "model_providers", name) for name in table(config, "model_providers")}
    # A signature covers the body, and `-c` cannot name a key with a dot in it.
    own = {name: each for name, each in own.items() if each.get("base_url") and "aws" not in each}
    own = {name: each for name, each in own.items() if "." not in name and name != "openai"}
    for name, provider in own.items():
        headers = [*table(provider, "http_headers"), *table(provider, "env_http_headers")]
        url = launch.relay(name, provider["base_url"], headers=headers)
        settings[f"model_providers.{name}.base_url"] = url
    if (chosen := str(config.get("model_provider", "openai"))) not in ("openai", *own):
        raise bypass(f'with model_provider = "{chosen}"')
    words = [word for key, url in settings.items() for word in ("-c", f"{key}={json.dumps(url)}")]
    launch.add_options(words, after=launch.options("-c", "--config"))


def _config(launch: Launch) -> dict[str, Any]:
    """Codex's layers, the weakest first. A project's file cannot set a provider."""
    for path in (_SYSTEM_FOLDER / "managed_config.toml", _SYSTEM_FOLDER / "requirements.toml"):
        if _ROUTING_KEYS & set(read_settings(path, tomli.loads)):
            raise bypass(f"with its provider fixed in {path}")
    home = Path(launch.env.get("CODEX_HOME") or Path.home() / ".codex")
    paths = [_SYSTEM_FOLDER / "config.toml"]
    if not launch.has_flag("--ignore-user-config"):
        paths.append(home / "config.toml")
    if profile := launch.last_value("-p", "--profile"):
        paths.append(home / f"{profile}.config.toml")
    layers = [read_settings(path, tomli.loads) for path in paths]
    layers += [_override(option.value) for option in launch.options("-c", "--config")]
    config: dict[str, Any] = {}
    for layer in layers:
        _merge(config, layer)
    return config


def _override(setting: str) -> dict[str, Any]:
    key, _, text = setting.partition("=")
    try:
        value = tomli.loads(f"value = {text}")["value"]
    except ValueError:
        value = text.strip().strip("\"'")
    for name in reversed(key.strip().split(".")):
        value = {name: value}
    return table(value)


def _merge(below: dict[str, Any], above: dict[str, Any]) -> None:
    for key, value in above.items():
        if isinstance(value, dict) and isinstance(below.get(key), dict):
            _merge(below[key], value)
        else:
            below[key] = value
