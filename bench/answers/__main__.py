"""Runs the tasks or the searches three ways: with the real text, through Nymgate and through Presidio."""

import json
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import aiohttp
import click
import uvloop
from rich.console import Console

from bench.calls import KEY
from bench.inputs import Json
from bench.lab import BIN, PRESIDIO_ENV
from bench.processes import ROOT, BenchmarkError, Server, free_port, require
from bench.report import Table

from .people import PARTS
from .relay import Relay
from .search import FORMS, found_first
from .tasks import KINDS, answer_in, tasks_of

Send = Callable[[str, Json], Awaitable[Json]]
_REAL_TEXT = "The real text"
_CALL_SECONDS = 600


@dataclass(frozen=True)
class Options:
    url: str
    model: str
    part: str
    search: bool
    cache: Path | None
    log: TextIO | None
    spacy_model: Path | None
    nymgate: Path
    placeholder_key: str


@click.command()
@click.argument("url")
@click.argument("model")
@click.option("--part", type=click.Choice(PARTS), default="held-out", show_default=True)
@click.option("--search", is_flag=True, help="MODEL makes embeddings: measure search by name.")
@click.option(
    "--cache", type=click.Path(dir_okay=False, path_type=Path), help="Keep the model's answers here."
)
@click.option("--log", type=click.File("w", encoding="utf-8"), help="Write each task and its answers here.")
@click.option(
    "--spacy-model",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A folder with en_core_web_lg. Presidio runs only with it.",
)
@click.option(
    "--nymgate",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    default=BIN / "nymgate",
    help="Another version's program.",
)
@click.option("--placeholder-key", default="the key of the answers benchmark", help="Gives other codes.")
def main(**given) -> None:
    """Measure what hiding values does to MODEL's answers.

    URL is an OpenAI-compatible API with its version, like http://127.0.0.1:8080/v1. If it needs a key, set
    BENCH_API_KEY.
    """
    try:
        Console(width=120).print(uvloop.run(_measure(Options(**given))))
    except (BenchmarkError, aiohttp.ClientError) as error:
        raise click.ClickException(str(error)) from None


async def _measure(options: Options) -> Table:
    async with AsyncExitStack() as stack:
        session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_CALL_SECONDS))
        await stack.enter_async_context(session)
        relay = Relay(session, options.url, os.environ.get("BENCH_API_KEY", ""), options.cache)
        await stack.enter_async_context(relay.serving())
        gateway = await stack.enter_async_context(_nymgate(options, relay))
        contenders: dict[str, Send] = {
            _REAL_TEXT: relay.ask,
            "Nymgate": partial(_post, session, f"{gateway.url}/v1"),
        }
        if options.spacy_model:
            presidio = await stack.enter_async_context(_presidio(options.spacy_model))
            contenders["Presidio"] = partial(_through_presidio, partial(_post, session, presidio.url), relay)
        return await (
            _searches(options, contenders) if options.search else _tasks(options, contenders, relay)
        )


async def _tasks(options: Options, contenders: dict[str, Send], relay: Relay) -> Table:
    tasks = tasks_of(options.part)
    columns = ["The model saw", *KINDS, f"Right, of {len(tasks)}", "Share", "Tasks that showed a value"]
    table, totals = Table("answers", columns), {}
    for name, send in contenders.items():
        right, shown = dict.fromkeys(KINDS, 0), 0
        for task in tasks:
            answer = answer_in(await send("/chat/completions", task.request(options.model)))
            right[task.kind] += task.is_right(answer)
            shown += task.shows_a_value(relay.last_request)
            if options.log:
                sent = relay.last_request["messages"][-1]["content"]
                line = {"by": name, "kind": task.kind, "sent": sent, "answer": answer}
                print(json.dumps(line | {"right": task.is_right(answer)}), file=options.log, flush=True)
        totals[name] = sum(right.values())
        table.add(name, *right.values(), totals[name], _share(totals, name), shown)
    return table


async def _searches(options: Options, contenders: dict[str, Send]) -> Table:
    async def embed(send: Send, texts: list[str]) -> list[list[float]]:
        answer = await send("/embeddings", {"model": options.model, "input": texts})
        return [item["embedding"] for item in answer["data"]]

    table, totals = Table("search", ["The model saw", *FORMS, "All", "Share"]), {}
    for name, send in contenders.items():
        rates = [
            sum(hits) / len(hits) for hits in (await found_first(options.part, partial(embed, send))).values()
        ]
        totals[name] = sum(rates) / len(rates)
        table.add(name, *(f"{rate:.2f}" for rate in (*rates, totals[name])), _share(totals, name))
    return table


def _share(totals: dict[str, float], name: str) -> str:
    return f"{totals[name] / totals[_REAL_TEXT]:.0%}" if totals[_REAL_TEXT] else ""


async def _post(session: aiohttp.ClientSession, base: str, path: str, body: Json) -> Json:
    async with session.post(base + path, json=body, headers={"authorization": f"Bearer {KEY}"}) as answer:
        require(answer.ok, f"{path} gave {answer.status}: {(await answer.text())[:300]}")
        return await answer.json()


async def _through_presidio(presidio: Send, relay: Relay, path: str, body: Json) -> Json:
    if "input" in body:
        texts = (await presidio("/sanitize", {"texts": body["input"]}))["texts"]
        return await relay.ask(path, body | {"input": texts})
    system, user = body["messages"]
    [text] = (await presidio("/sanitize", {"texts": [user["content"]]}))["texts"]
    return await relay.ask(path, body | {"messages": [system, user | {"content": text}]})


def _nymgate(options: Options, relay: Relay):
    port = free_port()
    config = f"""
server = {{ port = {port} }}
sanitizer = {{ port = {free_port()}, workers = 1, state_dir = "state", scan_timeout_ms = 30000 }}
providers = [{{ name = "relay", kind = "openai_compatible", api_base = "{relay.url}" }}]
virtual_keys = [{{ key = "{KEY}" }}]
routes = [{{ model = {json.dumps(options.model)}, targets = [{{ provider = "relay" }}] }}]
"""
    command = [options.nymgate, "up", "--config", "config.toml"]
    return _server(command, port, {"NYMGATE_PLACEHOLDER_KEY": options.placeholder_key}, config)


def _presidio(spacy_model: Path):
    port = free_port()
    command = [sys.executable, "-m", "bench.presidio_peer", port, spacy_model]
    return _server(command, port, {"PYTHONPATH": str(ROOT), **PRESIDIO_ENV})


@asynccontextmanager
async def _server(
    command: list[object], port: int, env: dict[str, str], config: str = ""
) -> AsyncIterator[Server]:
    with TemporaryDirectory(prefix="nymgate-bench-") as folder:
        (Path(folder) / "config.toml").write_text(config)
        server = Server(command, Path(folder), port, env)
        try:
            await server.wait_for("Nymgate is up" if config else "")
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    main()
