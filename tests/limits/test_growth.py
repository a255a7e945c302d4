"""Awkward content, with little memory for a worker and a gateway that fails open."""

import json

import httpx
import pytest

from tests.limits.conftest import PATIENT
from tests.sanitizer.harness import EMAIL, post
from tests.support import services
from tests.support.local_gateway import LocalGateway, answer_text, routes_to, sanitizer_table

SIZE = 100_000


def many(template, length):
    return [template.format(number) for number in range(SIZE // length)]


def nested_secrets(unit):
    return "".join(f'password="{unit * count}"\n' for count in range(4, 200)) + unit * (
        SIZE // 2 // len(unit)
    )


SHAPES = {
    "secrets that begin one another": nested_secrets("a1"),
    "the same, as words": nested_secrets("a1-"),
    "one value with many hosts": " ".join(many("https://h{}.example/?to=" + EMAIL, 50)),
    "many values in one link": "https://h.example/?" + "&".join(many("to=u{}@example.org", 20)),
    "values as keys": dict.fromkeys(many("u{}@example.org", 25), 1),
    "a long key over many values": {"k" * (SIZE // 2): many("{}", 16)},
    "JSON in strings": json.dumps(many('{{"email": "u{}@example.org"}}', 40)),
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    config = f"{PATIENT}worker_memory_bytes = {128 << 20}"
    with services.sanitizer(tmp_path_factory.mktemp("capped"), config) as server:
        yield server


@pytest.mark.parametrize("shape", SHAPES)
def test_it_is_served_and_restored(capped, shape):
    reply = post(capped, "/sanitize", content=[SHAPES[shape], EMAIL]).json()
    assert "blocked" not in reply and EMAIL not in json.dumps(reply)
    assert post(capped, "/restore", **reply).json()["content"] == [SHAPES[shape], EMAIL]


def test_a_stream_knows_all_of_a_large_mapping(capped):
    text = " ".join(many("u{}@example.org", 20))
    reply = post(capped, "/sanitize", content=text).json()
    lines = [
        {"restoration_token": reply["restoration_token"]},
        {"seq": 0, "channel": "c", "text": reply["content"] + " "},
    ]
    response = httpx.post(
        capped.url + "/restore-stream", content="\n".join(map(json.dumps, lines)), timeout=60
    )
    assert response.json()["text"] == text + " "


@pytest.mark.skipif("sys.platform != 'linux'", reason="only Linux limits a worker's memory")
def test_content_that_exhausts_a_worker_is_refused_and_not_sent_raw(tmp_path, provider, capped):
    table = sanitizer_table(capped.url, failure_mode="fail_open")
    with LocalGateway(tmp_path, routes_to(provider.url) + table) as gateway:
        response = gateway.ask(json.dumps([EMAIL, *[[]] * 4_000_000], separators=(",", ":")))
        # Native code that gets no memory ends its process.
        assert response.status_code == 400 and response.json()["error"]["code"] in (
            "scan_memory",
            "scan_failed",
        )
        assert not provider.requests
        assert answer_text(gateway.ask(EMAIL)) == EMAIL
