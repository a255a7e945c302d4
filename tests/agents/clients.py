"""Each real client: how it is run offline, and how a model speaks to it."""

import json
import re
from dataclasses import dataclass

from tests.support import gemini
from tests.support import provider_dialects as dialects
from tests.support.services import ROOT

# Only the copies that .ci/run installs. One on the PATH may be somebody's own, with their login.
PROGRAMS = ROOT / ".clients/node_modules/.bin"
FULL_CONTEXT = 990_000


@dataclass
class Step:
    tool: str | None = None
    input: object = None
    text: str = "On it."
    summary: str | None = None
    """Set to report a full context, and then to answer the request for a summary."""


class Client:
    def __init__(self, repository):
        self.repository = repository

    def fill_context(self, summary):
        step = self.shell("true")
        step.summary = summary
        return step


class ClaudeCode(Client):
    def command(self, home, provider_url):
        # In its settings, where it beats the variable that `nymgate run` sets.
        (home / ".claude").mkdir()
        (home / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": provider_url}}))
        quiet = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER"
        env = dict.fromkeys(quiet.split(), "1") | {
            "ANTHROPIC_BASE_URL": provider_url,
            "ANTHROPIC_API_KEY": "made-up",
        }
        options = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Edit,Write"]
        return [PROGRAMS / "claude", "-p", "hi", *options], env

    def read(self, name):
        return Step("Read", {"file_path": f"{self.repository}/{name}"})

    def content_of(self, output):
        return "\n".join(re.findall(r"^ *\d+\t(.*)", output, re.MULTILINE)).removesuffix("\n") + "\n"

    def write(self, name, text):
        return Step("Write", {"file_path": f"{self.repository}/{name}", "content": text})

    def add_line(self, name, after, line):
        change = {"old_string": after, "new_string": f"{after}\n{line}"}
        return Step("Edit", {"file_path": f"{self.repository}/{name}", **change})

    def shell(self, command):
        return Step("Bash", {"command": command})

    def delegate(self, prompt):
        task = {"description": "Take a note", "subagent_type": "general-purpose", "run_in_background": False}
        yield Step("Agent", {"prompt": prompt, **task})

    @staticmethod
    def history(body):
        return body["messages"]

    @staticmethod
    def own_text(body):
        return [block["text"] for block in body["system"]], body["tools"]

    @staticmethod
    def is_sub_agent(received):
        return "x-claude-code-agent-id" in received.headers

    @staticmethod
    def last_output(body):
        blocks = [
            block for message in body["messages"] for block in message["content"] if isinstance(block, dict)
        ]
        return next((texts_in(block["content"]) for block in reversed(blocks) if "tool_use_id" in block), "")

    @staticmethod
    def answer(step, name, body):
        reply = Arguments(step.text, step.input, [step.tool] if step.tool else [], 11)
        whole, events = dialects.messages(reply, name, ("", f"signature-{name}"))
        whole["usage"]["input_tokens"] = FULL_CONTEXT if step.summary else 5
        if step.tool:
            whole["content"][-1]["input"] = step.input
        return list(events) if body.get("stream") else whole


class Codex(Client):
    """Its default model edits through JavaScript. With a provider of the user's own, a summary is plain text."""

    CONFIG = """\
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
otel.exporter = "none"
otel.metrics_exporter = "none"
openai_base_url = "{url}/v1"
model_provider = "own"
model_providers.own = {{ name = "Own", base_url = "{url}/v1", env_key = "OWN_KEY" }}
"""

    def command(self, home, provider_url):
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(self.CONFIG.format(url=provider_url))
        options = ["-s", "workspace-write", "--add-dir", self.repository / ".git"]
        return [PROGRAMS / "codex", "exec", *options, "hi"], {"OWN_KEY": "made-up"}

    def read(self, name):
        return self.shell(f"cat {name}")

    def content_of(self, output):
        return output.partition("Output:\n")[2].lstrip("\n")

    def write(self, name, text):
        return self._patch(f"*** Add File: {name}\n" + "".join(f"+{line}\n" for line in text.splitlines()))

    def add_line(self, name, after, line):
        return self._patch(f"*** Update File: {name}\n@@\n {after}\n+{line}\n")

    def shell(self, command):
        return Step("exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)")

    def delegate(self, prompt):
        yield Step(
            "collaboration.spawn_agent", {"task_name": "note", "message": prompt, "fork_turns": "none"}
        )
        yield Step("collaboration.wait_agent", {"timeout_ms": 120_000})

    def _patch(self, change):
        patch = f"*** Begin Patch\n{change}*** End Patch"
        return Step("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")

    @staticmethod
    def history(body):
        return body["input"]

    @staticmethod
    def own_text(body):
        tools, *messages = (item for item in body["input"] if item.get("role") == "developer")
        return [texts_in(message["content"]) for message in messages], tools["tools"]

    @staticmethod
    def is_sub_agent(received):
        return "x-openai-subagent" in received.headers

    @staticmethod
    def last_output(body):
        return next((texts_in(item["output"]) for item in reversed(body["input"]) if "output" in item), "")

    @staticmethod
    def answer(step, name, body):
        namespace, _, tool = (step.tool or "").rpartition(".")
        reply = Arguments(step.text, step.input, [tool] if tool else [], 11)
        whole, events = dialects.responses(reply, name, {"tools": [{"name": "exec", "type": "custom"}]})
        tokens = FULL_CONTEXT if step.summary else 5
        whole["usage"] = {"input_tokens": tokens, "output_tokens": 7, "total_tokens": tokens + 7}
        for item in whole["output"]:
            item["id"] += name
            if "call_id" in item:
                item |= {"call_id": f"call_{name}", **({"namespace": namespace} if namespace else {})}
        return list(events)


class GeminiCli(Client):
    """Its compaction and its sub-agents are not scripted."""

    def command(self, home, provider_url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},
        }
        (home / ".gemini").mkdir()
        (home / ".gemini/settings.json").write_text(json.dumps(settings))
        env = {
            "GOOGLE_GEMINI_BASE_URL": provider_url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        options = ["-m", "gemini-2.5-pro", "--approval-mode", "yolo"]
        return [PROGRAMS / "gemini", "-p", "hi", *options], env

    def read(self, name):
        return Step("read_file", {"file_path": name})

    def content_of(self, output):
        return output

    def write(self, name, text):
        return Step("write_file", {"file_path": name, "content": text})

    def add_line(self, name, after, line):
        change = {"old_string": after, "new_string": f"{after}\n{line}"}
        return Step("replace", {"file_path": name, "instruction": "Add a line.", **change})

    def shell(self, command):
        return Step("run_shell_command", {"command": command})

    @staticmethod
    def history(body):
        return body["contents"]

    @staticmethod
    def is_sub_agent(received):
        return False

    @staticmethod
    def last_output(body):
        results = [
            part["functionResponse"] for part in body["contents"][-1]["parts"] if "functionResponse" in part
        ]
        return next(iter(results[-1]["response"].values())) if results else ""

    @staticmethod
    def answer(step, name, body):
        call = {
            "functionCall": {"name": step.tool, "args": step.input},
            "thoughtSignature": f"signature-{name}",
        }
        return list(gemini.events([{"text": step.text}, *([call] if step.tool else [])]))


class Arguments(dialects.Reply):
    """A reply whose `tool_text` is the call's whole input."""

    @property
    def arguments(self):
        return json.dumps(self.tool_text)


def texts_in(value):
    if isinstance(value, dict):
        return texts_in([value.get(key) for key in ("text", "content", "encrypted_content")])
    return "\n".join(filter(None, map(texts_in, value))) if isinstance(value, list) else value or ""


CLIENTS = {"claude": ClaudeCode, "codex": Codex}
ALL_CLIENTS = {**CLIENTS, "gemini": GeminiCli}
