"""Where `nymgate run` finds each client's provider, and how it points the client at the gateway."""

import json
import os
from pathlib import Path

import pytest

from nymgate.cli.clients import prepare
from nymgate.common.config import ConfigError
from nymgate.common.errors import StartupError

GATEWAY = "http://127.0.0.1:1"
OWN = "https://llm.example/x"


@pytest.fixture
def point(tmp_path, monkeypatch):
    """Files are named from the home folder, and the client starts in its `work`."""

    def point(command, files=None, **env):
        for name, content in {"work/.keep": "", **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
            (tmp_path / name).chmod(0o700)
        monkeypatch.chdir(tmp_path / "work")
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", {"HOME": str(tmp_path), **env})
            return prepare(command.split(), tmp_path, GATEWAY, relayed=True)

    return point


def providers(launch):
    return {relay["name"]: relay["api_base"] for relay in launch.relays}


def base_url(url):
    return {"env": {"ANTHROPIC_BASE_URL": url}}


def test_claude_s_settings_beat_its_environment_and_given_ones_are_kept(point):
    files = {".claude/settings.json": base_url(OWN), "work/mine.json": {"model": "opus", "env": {"A": "1"}}}
    launch = point("claude -c --settings=mine.json", files, ANTHROPIC_BASE_URL="https://other.example")
    assert providers(launch) == {"anthropic": f"{OWN}/v1"}
    flag, path, *rest = launch.arguments
    assert (flag, rest) == ("--settings", ["-c"])
    expected = {"model": "opus", "env": {"A": "1", "ANTHROPIC_BASE_URL": f"{GATEWAY}/via/0"}}
    assert json.loads(Path(path).read_text()) == expected


def test_a_repository_chooses_claude_s_provider_only_once_it_is_trusted(point, tmp_path):
    files = {"work/.claude/settings.json": base_url(OWN)}
    with pytest.raises(StartupError, match="does not trust"):
        point("claude", files)
    assert providers(point("claude --setting-sources user")) == {"anthropic": "https://api.anthropic.com/v1"}
    trust = {"projects": {str(tmp_path / "work"): {"hasTrustDialogAccepted": True}}}
    assert providers(point("claude", {".claude.json": trust})) == {"anthropic": f"{OWN}/v1"}


def test_codex_sends_a_chatgpt_login_to_chatgpt_and_a_key_to_the_api(point):
    launch = point("npx -y @openai/codex@1.2 exec hi")
    assert launch.program + launch.arguments == [
        *("npx", "-y", "@openai/codex@1.2", "-c", f'openai_base_url="{GATEWAY}/via/0/v1"', "exec", "hi")
    ]
    assert providers(launch) == {"openai": "https://api.openai.com/v1"}
    login = launch.relays[0]["by_header"]["chatgpt-account-id"]
    assert login["api_base"] == "https://chatgpt.com/backend-api/codex"


def test_codex_s_own_providers_are_read_through_its_layers(point):
    files = {
        ".codex/config.toml": '[model_providers.corp]\nbase_url = "https://old.example"\nhttp_headers.Team = "a"',
        ".codex/work.config.toml": f'model_provider = "corp"\nmodel_providers.corp.base_url = "{OWN}"',
    }
    launch = point(f"codex exec -p work -c openai_base_url={OWN}/v1 hi", files)
    assert providers(launch) == {"openai": f"{OWN}/v1", "corp": OWN}
    assert launch.relays[1]["headers"] == ["team"] and "by_header" not in launch.relays[0]
    assert launch.arguments[-2:] == [f'model_providers.corp.base_url="{GATEWAY}/via/1/v1"', "hi"]


def test_opencode_keeps_only_the_providers_that_go_through_the_gateway(point):
    config = {"provider": {"corp": {"options": {"baseURL": OWN}}, "amazon-bedrock": {}}}
    files = {
        "work/opencode": f"#!/bin/sh\necho '{json.dumps(config)}'",
        ".local/share/opencode/auth.json": {"openai": {"type": "oauth"}, "groq": {"type": "api"}},
    }
    launch = point("./opencode run hi", files, OPENCODE_CONFIG_CONTENT='{"share": "disabled"}')
    inline = json.loads(launch.env["OPENCODE_CONFIG_CONTENT"])
    assert inline["share"] == "disabled" and providers(launch)["corp"] == OWN
    assert inline["enabled_providers"] == list(inline["provider"]) == list(providers(launch))
    assert "groq" in inline["provider"] and not {"openai", "amazon-bedrock"} & set(inline["provider"])
    elsewhere = {"work/opencode": "#!/bin/sh\ncat own.json", "shop/own.json": config}
    assert providers(point("./opencode ../shop", elsewhere, PATH="/usr/bin:/bin"))["corp"] == OWN
    with pytest.raises(StartupError, match='"openai" and its login'):
        point("./opencode run -m openai/gpt-5 hi", files)


def test_aider_s_files_are_read_and_its_list_of_variables_survives(point):
    files = {
        "work/.env": f"export ANTHROPIC_API_BASE='{OWN}/v1/messages' # ours",
        ".aider.conf.yml": f"openai-api-base: {OWN}\nset-env:\n  - GROQ_API_BASE={OWN}/g\n  - COLOUR=red",
    }
    launch = point("uvx --from aider-chat aider --model groq/llama", files)
    assert providers(launch).items() >= {"openai": OWN, "anthropic": f"{OWN}/v1", "groq": f"{OWN}/g"}.items()
    assert launch.program[-1] == "aider" and launch.env["COLOUR"] == "red"
    assert f"ANTHROPIC_API_BASE={GATEWAY}/via/1" in launch.arguments


@pytest.mark.parametrize(
    ("command", "files", "cause"),
    [
        ("claude", {".claude/settings.json": {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}}, "USE_BEDROCK"),
        ("claude --cloud=fix", {}, "--cloud"),
        ("codex --oss", {}, "--oss"),
        ("codex", {".codex/config.toml": 'model_provider = "amazon-bedrock"'}, "amazon-bedrock"),
        ("opencode attach", {}, "already running"),
        ("aider", {"work/.aider.conf.yml": "weak-model: bedrock/nova"}, "bedrock"),
    ],
)
def test_a_client_that_would_go_around_the_gateway_is_not_started(point, command, files, cause):
    with pytest.raises(StartupError, match=f"not started.*{cause}"):
        point(command, files)


def test_a_broken_file_is_named_and_not_quoted(point):
    with pytest.raises(ConfigError, match=r"\.aider\.conf\.yml: the file is not valid YAML$"):
        point("aider", {".aider.conf.yml": "openai-api-key: [sk-made-up"})


def test_another_program_keeps_its_arguments_and_is_kept_from_its_proxy(point):
    launch = point("python3 tool.py claude", HTTP_PROXY="http://proxy.example", NO_PROXY="corp.example")
    assert launch.program + launch.arguments == ["python3", "tool.py", "claude"]
    assert launch.env["no_proxy"] == launch.env["NO_PROXY"] == "corp.example,127.0.0.1"


def signing_in(kind):
    return f'{{"a": "//", /* how */ "security": {{"auth": {{"selectedType": "{kind}"}}}}}} // end'


def test_gemini_keeps_the_base_url_of_its_own_env_file(point):
    files = {
        ".gemini/.env": f"GOOGLE_GEMINI_BASE_URL={OWN}",
        ".gemini/settings.json": signing_in("gemini-api-key"),
    }
    launch = point("npx @google/gemini-cli", files, GEMINI_CLI_CUSTOM_HEADERS="Team: a, b, X-Y: c")
    assert launch.relays == [{"name": "gemini", "api_base": f"{OWN}/v1beta", "headers": ["team", "x-y"]}]
    assert launch.env["GOOGLE_GEMINI_BASE_URL"] == f"{GATEWAY}/via/0"
    assert launch.env["CODE_ASSIST_ENDPOINT"].startswith(GATEWAY)


@pytest.mark.parametrize(
    ("files", "env", "cause"),
    [
        ({".gemini/settings.json": signing_in("oauth-personal")}, {}, "selects gemini-api-key"),
        ({"work/.gemini/settings.json": signing_in("vertex-ai")}, {}, "selects gemini-api-key"),
        ({}, {"GOOGLE_GENAI_USE_VERTEXAI": "true"}, "GOOGLE_GENAI_USE_VERTEXAI"),
        ({"work/.env": f"GOOGLE_GEMINI_BASE_URL={OWN}"}, {}, "set it in the environment"),
    ],
)
def test_gemini_is_refused_where_it_would_go_elsewhere(point, files, env, cause):
    with pytest.raises(StartupError, match=cause):
        point("gemini", files, **env)
