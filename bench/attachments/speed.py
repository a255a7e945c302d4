"""What attachments cost a running sanitizer: the first time, replayed, and beside their text pasted."""

import base64
import json
import sys
from itertools import count
from pathlib import Path
from statistics import median

import aiohttp

from bench.processes import Server, cpu_of, free_port, require

_CONFIG = """
[sanitizer]
port = {port}
workers = 1
state_dir = "state"
scan_timeout_ms = 60000
[[profiles]]
name = "painted"
projects = ["painted"]
images = "redact"
"""
_ROUNDS = 3
_REPLAYS = 10


def file_part(data: bytes) -> dict:
    return {"type": "file", "file": {"file_data": f"data:;base64,{base64.b64encode(data).decode()}"}}


async def table(folder: Path, cases: dict[str, tuple[dict, str]]) -> list[str]:
    """A case is a part of a message, and its project. Each round is another tenant, to whom everything is new."""
    port, keys = free_port(), count()
    (folder / "speed.toml").write_text(_CONFIG.format(port=port))
    server = Server(
        [Path(sys.executable).with_name("nymgate"), "sanitizer", "--config", "speed.toml"], folder, port
    )
    rows = [
        "| Request | Size | First | Replayed | Replayed, of first | Memory after |",
        "|---|--:|--:|--:|--:|--:|",
    ]

    async def send(session: aiohttp.ClientSession, body: bytes, times: int, seen: set[str]) -> None:
        for _ in range(times):
            async with session.post(f"{server.url}/sanitize", data=body) as response:
                reply = await response.json()
            require(reply.get("findings"), f"nothing was found: {reply.get('blocked')}")
            seen.add(json.dumps(reply["content"]))

    try:
        await server.wait_for('"listening"')
        async with aiohttp.ClientSession(headers={"content-type": "application/json"}) as session:
            for name, (part, project) in cases.items():
                firsts, replays, seen = [], [], set()
                # The first round loads the reader, and is left out.
                for _ in range(1 + _ROUNDS):
                    content = {"model": "m", "messages": [{"role": "user", "content": [part]}]}
                    tenant = {"project": project, "key": str(next(keys))}
                    body = json.dumps({"tenant": tenant, "content": content}).encode()
                    firsts += await cpu_of(send(session, body, 1, seen), server)
                    replays += await cpu_of(send(session, body, _REPLAYS, seen), server)
                require(len(seen) == 1, f"{name} did not give the same bytes every time")
                first, replay = median(firsts[1:]), median(replays[1:]) / _REPLAYS
                rows.append(
                    f"| {name} | {len(body) / 1000:,.0f} kB | {first * 1000:,.0f} ms | {replay * 1000:.1f} ms "
                    f"| {replay / first:.1%} | {server.pss_bytes() / 1e6:.0f} MB |"
                )
    finally:
        server.stop()
    return rows
