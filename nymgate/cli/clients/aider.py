"""aider. Its `.env` files override the real environment, so it gets options."""

from pathlib import Path
from typing import Any

from .launch import COMPATIBLE_URLS, Launch, bypass, parse_dotenv, project_folders, read_settings
from .sdks import base_urls

_VARIABLES = {name: f"{name.upper()}_API_BASE" for name in COMPATIBLE_URLS}


def point(launch: Launch) -> None:
    folders = [Path.home(), *project_folders(Path.cwd())]
    env = dict(launch.env)
    config: dict[str, Any] = {}
    for path in _files(launch, folders, ".env", "--env-file"):
        env |= read_settings(path, parse_dotenv)
    for path in _files(launch, folders, ".aider.conf.yml", "--config", "-c"):
        config |= read_settings(path, _parse_yaml)

    def setting(name: str) -> Any:
        variable = f"AIDER_{name.upper().replace('-', '_')}"
        return launch.last_value(f"--{name}") or env.get(variable) or config.get(name)

    for name in ("model", "weak-model", "editor-model"):
        provider, slash, _ = str(setting(name)).partition("/")
        if provider.startswith("gemini") or (slash and provider not in ("openai", "anthropic", *_VARIABLES)):
            raise bypass(f'with a model of the provider "{provider}"')
    # Our --set-env replaces the list in the user's file, which goes into the environment instead.
    given = [option.value for option in launch.options("--set-env")]
    listed = [] if given else setting("set-env") or []
    carried = [str(entry) for entry in listed] if isinstance(listed, list) else [str(listed)]
    launch.env |= _variables(carried)
    env |= _variables(carried + given)
    if base := setting("openai-api-base"):
        env["OPENAI_API_BASE"] = base
    ours = base_urls(launch, env)
    for name, variable in _VARIABLES.items():
        ours[variable] = launch.relay(name, env.get(variable) or COMPATIBLE_URLS[name])
    words = ["--openai-api-base", ours["OPENAI_API_BASE"]]
    words += [word for name, url in ours.items() for word in ("--set-env", f"{name}={url}")]
    launch.add_options(words, after=launch.options("--set-env", "--openai-api-base"))


def _files(launch: Launch, folders: list[Path], name: str, *options: str) -> list[Path]:
    """The weakest first."""
    return [*(folder / name for folder in folders), *(Path(each.value) for each in launch.options(*options))]


def _variables(entries: list[str]) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (entry.partition("=") for entry in entries)}


def _parse_yaml(text: str) -> Any:
    # The gateway's image lacks it, and `--help` imports every command.
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        # Its message quotes the line, which may hold a key.
        raise ValueError("the file is not valid YAML") from None
