"""Attachments through the real gateway and sanitizer."""

import asyncio
import json
import multiprocessing
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import anthropic
import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from msgspec import Raw

from nymgate.contract.client import SanitizerClient
from nymgate.contract.envelopes import SanitizeRequest, Tenant
from nymgate.contract.errors import TransportError
from nymgate.core.attachments.tasks import Sign
from nymgate.sanitizer.workers import reading
from nymgate.sanitizer.workers.jobs import Jobs
from nymgate.sanitizer.workers.runner import Failed
from tests.attachments.files import WAVE, data_url, encoded, forms_within_forms, pdf, png
from tests.sanitizer.harness import EMAIL, NAME, Local, chat, finished, metric, post
from tests.support import services
from tests.support.local_gateway import LocalGateway, routes_to

HEADER = "x-nymgate-attachments"


@pytest.fixture(scope="module")
def sanitizer(tmp_path_factory):
    config = f'{services.PATIENT}ner = "none"\nworkers = 1\nworker_memory_bytes = {700 << 20}'
    with services.sanitizer(tmp_path_factory.mktemp("attachments"), config) as process:
        yield process


@pytest.fixture
def gateway(tmp_path, provider, sanitizer):
    with LocalGateway(tmp_path, f"{routes_to(provider.url)}[sanitizer]\nport = {sanitizer.port}\n") as server:
        yield server


def returned(data):
    block = {
        "type": "document",
        "source": {"type": "base64", "media_type": "application/pdf", "data": encoded(data)},
    }
    return chat(
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [block]}]}
    )


def test_an_invoice_is_read_hidden_and_restored(gateway, provider):
    client = openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="own-key")
    file = {"type": "file", "file": {"filename": "bill.pdf", "file_data": data_url(pdf(f"Bill to {EMAIL}"))}}
    response = client.chat.completions.with_raw_response.create(**chat({"role": "user", "content": [file]}))
    assert "Bill to <EMAIL_ADDRESS_" in provider.seen and "JVBER" not in provider.seen
    assert f"Bill to {EMAIL}" in response.parse().choices[0].message.content
    assert response.headers[HEADER] == "converted=1, redacted=0, withheld=0"
    assert HEADER not in gateway.ask("No file").headers


def test_an_agent_reads_a_screenshot_and_goes_on_past_what_is_withheld(gateway, provider, sanitizer):
    pictures = [
        {"type": "base64", "media_type": "image/png", "data": encoded(each)} for each in (png(EMAIL), png())
    ]
    result = {
        "type": "tool_result",
        "tool_use_id": "a",
        "content": [{"type": "image", "source": each} for each in pictures],
    }
    client = anthropic.Anthropic(base_url=gateway.url, api_key="own-key")
    with client.messages.stream(max_tokens=9, **chat({"role": "user", "content": [result]})) as stream:
        assert stream.response.headers[HEADER] == "converted=1, redacted=0, withheld=1"
        stream.until_done()
    assert "<EMAIL_ADDRESS_" in provider.seen and "no text was found" in provider.seen
    assert "iVBOR" not in provider.seen
    services.wait_until(lambda: '"converted_media":1,"withheld_media":1' in sanitizer.log)
    assert "tolvaas" not in sanitizer.log
    assert metric(sanitizer, 'nymgate_sanitizer_worker_restarts_total{reason="memory"}') == 0


def test_a_users_audio_is_a_400_that_names_the_cause_and_the_setting(gateway, provider):
    client = openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="own-key")
    sound = {"type": "input_audio", "input_audio": {"data": encoded(WAVE), "format": "wav"}}
    with pytest.raises(openai.BadRequestError, match=r"audio.*policy\.unscreened_media") as raised:
        client.chat.completions.create(**chat({"role": "user", "content": [sound]}))
    assert raised.value.code == "unscreened_media" and not provider.seen


def test_a_file_that_brings_its_reader_down_costs_only_itself_and_only_once(sanitizer):
    body = returned(pdf(forms_within_forms))
    with ThreadPoolExecutor() as threads:
        hostile = threads.submit(post, sanitizer, "/sanitize", content=body)
        served = 0
        while not wait([hostile], 0.05).done:
            assert post(sanitizer, "/sanitize", content=EMAIL).json()["content"].startswith("<EMAIL")
            served += 1
    assert served > 1
    assert "its reader crashed or hung" in json.dumps(hostile.result().json()["content"])
    restarts = metric(sanitizer, "nymgate_sanitizer_worker_restarts_total")
    assert post(sanitizer, "/sanitize", content=body).json()["content"] == hostile.result().json()["content"]
    assert metric(sanitizer, "nymgate_sanitizer_worker_restarts_total") == restarts > 0


class Endless(Sign):
    def run(self):
        while True:
            pass


def test_a_reader_that_hangs_ends_its_worker(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_CPU_SECONDS", 0.05)
    errand = (Tenant(), Endless(""))
    worker = multiprocessing.get_context("fork").Process(
        target=Local(tmp_path).jobs.read, args=(errand,), daemon=True
    )
    worker.start()
    worker.join(60)
    assert worker.exitcode == -signal.SIGPROF


def test_running_out_of_time_is_not_remembered(tmp_path):
    jobs, body = Local(tmp_path).jobs, json.dumps({"content": returned(pdf(NAME))}).encode()
    errands = jobs.sanitize(body)
    assert errands.extra_seconds == 120
    late = jobs.sanitize(body, dict.fromkeys(errands.parts, Failed("deadline")))
    assert b"sanitizer.attachment_timeout_ms" in late.body
    assert b"<PERSON_" in finished(jobs, Jobs.sanitize, body).body


async def test_the_gateway_waits_longer_only_for_attachments():
    plain_gave_up = asyncio.Event()

    async def slow(request):
        await plain_gave_up.wait()
        return web.json_response({"content": {}})

    def call(body):
        fields = {"model": "", "route": "", "trace_id": "", "tenant": Tenant(), "reversible": True}
        request = SanitizeRequest(direction="request", content=Raw(json.dumps(body).encode()), **fields)
        return asyncio.create_task(client.sanitize(server.make_url("/"), request))

    app = web.Application()
    app.router.add_post("/", slow)
    client = SanitizerClient(timeout=0.05, attachment_timeout=60)
    async with TestServer(app) as server:
        with_file, plain = call(returned(b"%PDF")), call(chat("In base64, please"))
        with pytest.raises(TransportError, match=r"within 0\.05 s"):
            await plain
        plain_gave_up.set()
        assert not (await with_file).blocked
    await client.close()
