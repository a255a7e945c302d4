"""The gateway inside the test process, which starts in milliseconds and can take a stub resolver."""

import json

import httpx
import tomli

from nymgate.common.config import ConfigFile
from nymgate.gateway.app import App
from nymgate.gateway.config import load_gateway_config
from nymgate.gateway.runtime import ProcessState, Runtime

from .background import BackgroundServer

PATHS = {
    "chat": "/v1/chat/completions",
    "completions": "/v1/completions",
    "messages": "/v1/messages",
    "responses": "/v1/responses",
}


def routes_to(provider_url, provider="", route=""):
    """Tables that send every model to one provider."""
    return f"""
[[providers]]
name = "mock"
api_base = "{provider_url}"
{provider}
[[routes]]
model = "*"
targets = [{{ provider = "mock" }}]
{route}
"""


def sanitizer_table(url, **settings):
    keys = {"restoration": "trusted_downstream", "streaming": "restore", **settings}
    urls = {
        "url": f"{url}/sanitize",
        "restore_url": f"{url}/restore",
        "restore_stream_url": f"{url}/restore-stream",
    }
    return "[pii_sanitizer]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in {**urls, **keys}.items())


def request_body(dialect, text, /, **fields):
    prompt = {"completions": {"prompt": text}, "responses": {"input": text}}
    return {"model": "m", **prompt.get(dialect, {"messages": [{"role": "user", "content": text}]}), **fields}


def events_of(text):
    data = (line[5:].strip() for line in text.split("\n") if line.startswith("data:"))
    return [json.loads(each) for each in data if each != "[DONE]"]


def answer_text(response):
    """The text of a first choice, block or item, in any dialect, streamed or not."""
    assert response.status_code == 200, response.text
    if "json" not in response.headers["content-type"]:
        return "".join(map(delta_text, events_of(response.text)))
    body = response.json()
    if "choices" in body:
        return body["choices"][0].get("text") or body["choices"][0]["message"]["content"]
    return (body.get("content") or body["output"][0]["content"])[0]["text"]


def delta_text(event):
    if choices := event.get("choices"):
        return choices[0].get("text") or choices[0].get("delta", {}).get("content") or ""
    if event.get("type") == "response.output_text.delta":
        return event["delta"]
    return event["delta"].get("text", "") if event.get("type") == "content_block_delta" else ""


class LocalGateway(BackgroundServer):
    """`config` continues the [server] table, and may go on to others."""

    def __init__(self, folder, config, dns=None):
        super().__init__()
        tables = tomli.loads(f'[server]\nstate_dir = "gateway-state"\n{config}')
        self._config, self._dns = load_gateway_config(ConfigFile(folder / "nymgate.toml", tables)), dns
        self.http = httpx.Client(base_url=self.url, timeout=30, verify=False, trust_env=False)

    def ask(self, text, /, dialect="chat", headers=None, **fields):
        return self.http.post(PATHS[dialect], json=request_body(dialect, text, **fields), headers=headers)

    def metric(self, name, **labels):
        return self._process.metrics.registry.get_sample_value(name, labels)

    async def handle(self, request):
        return await self._app.handle(request)

    async def start(self):
        self._process = ProcessState(self._config)
        self._app = App(Runtime(self._config, self._process, self._dns))
        await super().start()

    async def stop(self):
        self.http.close()
        await super().stop()
        await self._app.runtime.close()
        await self._process.close()
