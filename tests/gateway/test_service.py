"""The `nymgate gateway` process: logs, metrics, reload and stopping."""

import json
import signal
import subprocess
import threading

import httpx
import pytest
from aiohttp import web

from tests.support import services
from tests.support.local_gateway import PATHS, answer_text, request_body, routes_to, sanitizer_table
from tests.support.provider_dialects import DONE, chunk
from tests.support.services import wait_until

MAIL = "wren@example.org"


@pytest.fixture
def process(tmp_path, provider, mock):
    config = f'[[virtual_keys]]\nkey = "vk-hush"\nname = "app"\n{routes_to(provider.url)}{sanitizer_table(mock.url)}'
    with services.gateway(tmp_path, config) as gateway:
        yield gateway


def request(process, key="vk-hush", trace="", **fields):
    headers = {"x-api-key": key, "x-request-id": trace}
    return {
        "url": process.url + PATHS["chat"],
        "json": request_body("chat", MAIL, **fields),
        "headers": headers,
    }


def logged(process, event):
    return [line for line in map(json.loads, process.log.splitlines()) if line["event"] == event]


def test_each_request_has_one_log_line_and_nothing_shows_content(process, provider, mock):
    at_start = httpx.get(f"{process.url}/metrics").text
    for name in (
        "entities_redacted",
        "sanitizer_errors",
        "sanitizer_blocks",
        "restorations",
        "restore_errors",
        "stream_rejections",
    ):
        assert f"rolter_pii_{name}_total 0.0" in at_start
    assert "nymgate_gateway_unsanitized_requests_total 0.0" in at_start
    assert 'nymgate_gateway_refusals_total{code="pii_blocked"} 0.0' in at_start

    httpx.post(**request(process, trace="trace-1", stream=True))
    provider.script(lambda _: web.Response(status=500, text=MAIL))
    httpx.post(**request(process, trace=MAIL, model=MAIL))
    mock.script("/sanitize", web.Response(status=500, text=MAIL))
    httpx.post(**request(process))
    httpx.get(f"{process.url}/{MAIL}?q={MAIL}", headers={"x-api-key": MAIL})
    lines = wait_until(lambda: len(found := logged(process, "request")) == 4 and found)
    assert [line["status"] for line in lines] == [200, 500, 502, 401]
    assert (lines[0]["trace_id"], lines[0]["findings"], lines[0]["tenant"]) == (
        "trace-1",
        {"EMAIL_ADDRESS": 1},
        {"key": "app"},
    )
    shown = process.log + httpx.get(f"{process.url}/metrics").text
    assert not [word for word in ("wren", "hush", "opaque-handle") if word in shown]


def test_an_open_stream_outlives_a_reload_and_a_stop(process, provider):
    go_on = threading.Event()
    provider.script(lambda got: [chunk({"content": "To "}), go_on, chunk({"content": got.prompt}), DONE])
    with httpx.stream("POST", **request(process, stream=True), timeout=30) as response:
        lines = response.iter_lines()
        next(lines)
        good = process.config.read_text()
        process.config.write_text(good + "timeout = 1\n")
        process.process.send_signal(signal.SIGHUP)
        assert "timeout_ms" in wait_until(lambda: logged(process, "config_rejected"))[0]["problems"][0]
        assert answer_text(httpx.post(**request(process))) == MAIL

        process.config.write_text(good.replace("vk-hush", "vk-new") + 'failure_mode = "fail_open"\n')
        assert (
            "failure_mode is now fail_open"
            in wait_until(lambda: logged(process, "config_reloaded"))[0]["weakened"]
        )
        assert httpx.post(**request(process)).status_code == 401
        assert answer_text(httpx.post(**request(process, "vk-new"))) == MAIL

        process.process.send_signal(signal.SIGTERM)
        wait_until(lambda: not services.is_listening(process.port))
        go_on.set()
        assert MAIL in "".join(lines)
    assert process.process.wait(30) == 0
    assert not logged(process, "library")


def test_a_port_in_use_is_one_line(process):
    result = subprocess.run(process.command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert result.stderr.startswith(f"nymgate: cannot listen on 127.0.0.1:{process.port}: address already in")
