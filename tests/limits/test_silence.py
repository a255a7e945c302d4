"""Nothing calls out, and nothing writes a value down."""

import json

import httpx
import psutil
import pytest
from aiohttp import web

from tests.sanitizer.harness import CARD, NAME
from tests.support import services
from tests.support.local_gateway import PATHS, answer_text, request_body, routes_to
from tests.support.provider import Provider

MAIL = "m.tolvaas@mail.corp"
TEXT = f"I am {NAME}, {MAIL}."

# Loaded by Python before anything else. An attempt is recorded and never made.
GUARD = """
import os, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        target = arguments[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        target = arguments[0]
    else:
        return
    if str(target) in os.environ.get("ALLOWED", "").split(";"):
        return
    with open(os.environ["ATTEMPTS"], "a") as attempts:
        print(target, file=attempts)
    raise OSError("no network in this test")

sys.addaudithook(guard)
with open(os.environ["ATTEMPTS"], "a") as attempts:
    print("guarded", file=attempts)
"""
GATEWAY = """state_dir = "gateway-state"
[cache]
enabled = true
[logging.payload_capture]
enabled = true
"""
POLICY = '[policy.entities]\nCREDIT_CARD = "block"'


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """Both services start cold, at debug level, with a home of their own. They serve every kind of outcome."""
    guard, folder = tmp_path_factory.mktemp("guard"), tmp_path_factory.mktemp("home")
    (guard / "sitecustomize.py").write_text(GUARD)
    homes = dict.fromkeys(["HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_STATE_HOME"], str(folder))
    env = {**homes, "PYTHONPATH": str(guard), "ATTEMPTS": str(guard / "attempts")}
    with Provider() as provider, services.sanitizer(folder, POLICY, env) as sanitizer:
        routes = routes_to(provider.url, route="cache = { enabled = true }")
        config = f"{GATEWAY}{routes}[sanitizer]\nport = {sanitizer.port}"
        configured = {("127.0.0.1", server.port) for server in (provider, sanitizer)}
        env["ALLOWED"] = ";".join(map(str, configured))
        with services.gateway(folder, config, env) as gateway, httpx.Client(timeout=60) as http:
            errors = exercise(http, gateway, provider)
            peers = {each.raddr[:2] for server in (gateway, sanitizer) for each in outbound(server)}
            metrics = [http.get(f"{server.url}/metrics").text for server in (gateway, sanitizer)]
            while_running = files_in(folder)
    return {
        "attempts": (guard / "attempts").read_text().splitlines(),
        "strangers": peers - configured,
        "home": {path.name for path in folder.iterdir() if path.is_dir()},
        "written": {
            **{f"{name} while running": content for name, content in while_running.items()},
            **files_in(folder),
            "the rest": "\n".join([*metrics, *errors, provider.seen]).encode(),
        },
    }


def exercise(http, gateway, provider):
    def ask(text, dialect="chat", **fields):
        return http.post(gateway.url + PATHS[dialect], json=request_body(dialect, text, **fields))

    for dialect in ("chat", "messages", "responses"):
        for stream in (False, True):
            assert answer_text(ask(TEXT, dialect, stream=stream)) == TEXT
    provider.script(lambda received: web.Response(status=500, text=f"Cannot handle {received.prompt}"))
    failures = [
        ask(f"Long enough to be cached: {TEXT}" + " And so on." * 100),
        ask(f"{TEXT} Card {CARD}"),
        http.post(gateway.url + PATHS["chat"], content=json.dumps(request_body("chat", TEXT))[:-3]),
    ]
    assert [each.status_code for each in failures] == [500, 403, 400]
    return [each.text for each in failures]


def outbound(server):
    """Native code, such as uvloop's, connects without Python's hooks."""
    main = psutil.Process(server.process.pid)
    sockets = [each for process in (main, *main.children()) for each in process.net_connections()]
    return [each for each in sockets if each.raddr and each.laddr.port != server.port]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_cold_start_and_its_requests_try_no_other_host(session):
    assert session["attempts"] == ["guarded", "guarded"] and not session["strangers"]


def test_no_library_keeps_files_of_its_own(session):
    """ONNX Runtime's telemetry uploads late and from native code, but it stores a device id at once."""
    assert session["home"] == {"state", "gateway-state"}


def test_a_planted_value_is_in_no_log_metric_error_or_file(session):
    written = session["written"]
    assert {"vault.db", "spans.db", "capture.jsonl"} <= written.keys()
    assert b"<PERSON_" in written["capture.jsonl"]
    planted = (b"tolvaas", b"maren", CARD.encode())
    assert not [name for name, content in written.items() if any(each in content.lower() for each in planted)]
