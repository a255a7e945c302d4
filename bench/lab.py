"""Starts the contenders, each on loopback with a fresh folder, and stops them again."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from .calls import KEY, Caller
from .inputs import Inputs
from .processes import ROOT, Server, free_port

BIN = Path(sys.executable).parent
PRESIDIO_ENV = {
    # An empty list of sources keeps the email check on its bundled suffix list.
    "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "",
    # Idle BLAS threads spin, which would count against Presidio.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_LITELLM_LISTS = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
LITELLM_ENV = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",
    "LITELLM_TELEMETRY_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
    **{f"LITELLM_LOCAL_{name}": "True" for name in _LITELLM_LISTS.split()},
}


@dataclass
class Lab:
    inputs: Inputs
    caller: Caller
    spacy_model: Path
    litellm_program: Path
    quick: bool
    _servers: list[Server] = field(default_factory=list)
    _kept: dict[str, Server] = field(default_factory=dict)
    _cleanup: ExitStack = field(default_factory=ExitStack)

    def __post_init__(self) -> None:
        self._root = self._cleanup.enter_context(TemporaryDirectory(prefix="nymgate-bench-"))

    def count(self, full: int) -> int:
        return max(1, full // 4) if self.quick else full

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self._root))

    def tidy(self) -> None:
        """Stops all but the peers that are slow to start."""
        while self._servers:
            if (server := self._servers.pop()) not in self._kept.values():
                server.stop()

    def close(self) -> None:
        self._cleanup.close()

    async def stand_ins(self) -> Server:
        if "stand-ins" not in self._kept:
            self._kept["stand-ins"] = await self._module("bench.stand_ins")
        return self._kept["stand-ins"]

    async def sanitizer(self, workers: int = 2, ner: str = "bundled", settings: str = "") -> Server:
        port = free_port()
        config = f'{_sanitizer_table(port, workers)}ner = "{ner}"\n{settings}'
        return await self._start([BIN / "nymgate", "sanitizer"], port, config, announcement='"listening"')

    async def gateway(
        self, sanitizer: Server, tables: str = "", stream_version: str = "1.1", *, both_ways: bool = False
    ) -> Server:
        port = free_port()
        config = f"""{await self._routing(port)}{tables}{_gemini_route(await self.stand_ins())}{_pii_table(sanitizer)}
direction = "{"both" if both_ways else "request"}"
streaming = "{"sanitize" if both_ways else "restore"}"
restore_stream_url = "{sanitizer.url}/restore-stream"
stream_http_version = "{stream_version}"
"""
        return await self._start([BIN / "nymgate", "gateway"], port, config, announcement='"listening"')

    async def up(self) -> Server:
        port = free_port()
        config = await self._routing(port) + _sanitizer_table(free_port(), workers=2)
        return await self._start([BIN / "nymgate", "up"], port, config, announcement="Nymgate is up")

    async def rolter(self, sanitizer: Server) -> Server:
        port = free_port()
        config = await self._routing(port) + _pii_table(sanitizer)
        return await self._start([BIN / "rolter", "gateway"], port, config)

    async def bare_relay(self) -> Server:
        return await self._module("bench.bare_relay", [(await self.stand_ins()).url])

    async def library(self) -> Server:
        return await self._module("bench.library_peer")

    async def fresh_presidio(self, *, ner: bool = True) -> Server:
        return await self._module("bench.presidio_peer", [self.spacy_model] if ner else [], PRESIDIO_ENV)

    async def presidio(self) -> Server:
        if "presidio" not in self._kept:
            self._kept["presidio"] = await self.fresh_presidio()
        return self._kept["presidio"]

    async def litellm(self, *, guarded: bool = False) -> Server:
        name = f"litellm-{guarded}"
        if name not in self._kept:
            config = _litellm_config(await self.stand_ins(), await self.presidio() if guarded else None)
            port = free_port()
            command = [self.litellm_program, "--host", "127.0.0.1", "--port", port]
            self._kept[name] = await self._start(command, port, config, LITELLM_ENV, file_name="config.yaml")
        return self._kept[name]

    async def _routing(self, port: int) -> str:
        return f"""
[server]
host = "127.0.0.1"
port = {port}
[[providers]]
name = "stand-in"
kind = "openai_compatible"
api_base = "{(await self.stand_ins()).url}"
[[virtual_keys]]
key = "{KEY}"
[[routes]]
model = "m"
targets = [{{ provider = "stand-in" }}]
"""

    async def _module(
        self, name: str, arguments: Sequence[object] = (), env: Mapping[str, str] | None = None
    ) -> Server:
        port = free_port()
        command = [sys.executable, "-m", name, port, *arguments]
        return await self._start(command, port, env={"PYTHONPATH": str(ROOT), **(env or {})})

    async def _start(
        self,
        command: Sequence[object],
        port: int,
        config: str = "",
        env: Mapping[str, str] | None = None,
        *,
        announcement: str = "",
        file_name: str = "config.toml",
    ) -> Server:
        folder = self.folder()
        if config:
            (folder / file_name).write_text(config)
            command = [*command, "--config", file_name]
        server = Server(command, folder, port, env)
        self._cleanup.callback(server.stop)
        self._servers.append(server)
        await server.wait_for(announcement)
        return server


def _sanitizer_table(port: int, workers: int) -> str:
    # The long deadline lets a busy machine finish the run.
    return f'[sanitizer]\nport = {port}\nworkers = {workers}\nstate_dir = "state"\nscan_timeout_ms = 30000\n'


def _gemini_route(provider: Server) -> str:
    return f"""
[[providers]]
name = "gemini-stand-in"
kind = "gemini_native"
api_base = "{provider.url}/v1beta"
[[routes]]
model = "g"
targets = [{{ provider = "gemini-stand-in" }}]
"""


def _pii_table(sanitizer: Server) -> str:
    return f"""
[pii_sanitizer]
enabled = true
url = "{sanitizer.url}/sanitize"
restore_url = "{sanitizer.url}/restore"
restoration = "trusted_downstream"
failure_mode = "fail_closed"
max_body_bytes = 33554432
"""


def _litellm_config(provider: Server, presidio: Server | None) -> str:
    # A model that LiteLLM's price list knows and whose tokenizer it bundles: an unknown one costs it more.
    model = {"model": "openai/gpt-4", "api_base": f"{provider.url}/v1", "api_key": "unused"}
    config: dict[str, object] = {
        "model_list": [{"model_name": "m", "litellm_params": model}],
        "general_settings": {"master_key": KEY},
    }
    if presidio:
        guardrail = {
            "guardrail": "presidio",
            "mode": "pre_call",
            "default_on": True,
            "output_parse_pii": True,
            "presidio_filter_scope": "input",
            "presidio_analyzer_api_base": presidio.url,
            "presidio_anonymizer_api_base": presidio.url,
        }
        config["guardrails"] = [{"guardrail_name": "presidio", "litellm_params": guardrail}]
    return json.dumps(config)
