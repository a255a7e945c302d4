import asyncio
import json
import signal
import ssl

import httpx
import pytest
import trustme
from yarl import URL

from nymgate.contract.duplex import DuplexClient
from nymgate.contract.errors import StatusError, TransportError
from nymgate.contract.http2 import MAX_STREAMS
from tests.sanitizer.harness import EMAIL, NAME, chat, metric, post
from tests.support import services

FAST = 'ner = "none"\n'
versions = pytest.mark.parametrize("version", ["1.1", "2"])


def line(**fields):
    return json.dumps(fields).encode() + b"\n"


async def open_stream(client, server, reply, headers=None):
    stream = await client.open(URL(server.url + "/restore-stream"), headers or {})
    await stream.write(line(restoration_token=reply["restoration_token"]))
    return stream


async def ask(stream, **fields):
    await stream.write(line(**fields))
    return json.loads(await stream.read())


@pytest.fixture
async def client(version):
    client = DuplexClient(version=version)
    yield client
    await client.close()


@pytest.fixture(scope="module")
def minted(default_sanitizer):
    return post(default_sanitizer, "/sanitize", content=EMAIL).json()


def test_plain_curl_is_enough(default_sanitizer):
    body = b"\xef\xbb\xbf" + json.dumps({"content": f"I am {NAME}, write to {EMAIL}."}).encode()
    headers = {"content-type": "application/x-www-form-urlencoded"}
    reply = httpx.post(default_sanitizer.url + "/sanitize", content=body, headers=headers).json()
    assert {each["entity_type"] for each in reply["findings"]} == {"PERSON", "EMAIL_ADDRESS"}
    restored = post(default_sanitizer, "/restore", **reply).json()
    assert (restored["content"], restored["restored"]) == (f"I am {NAME}, write to {EMAIL}.", 2)
    written = default_sanitizer.log + httpx.get(default_sanitizer.url + "/metrics").text
    assert not any(secret in written for secret in ("Tolvaas", EMAIL, reply["restoration_token"]))


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/sanitize", f'{{"content": "{EMAIL}', "not valid JSON"),
        ("/sanitize", f'{{"text": "{EMAIL}"}}', "`content`"),
        ("/sanitize", f'["{EMAIL}"]', "Expected `object`"),
        ("/sanitize", f'{{"content": 1, "direction": "{EMAIL}"}}', "$.direction"),
        ("/restore", f'{{"content": "{EMAIL}"}}', "`restoration_token`"),
        ("/restore-stream", "", "no opening line"),
    ],
)
def test_a_bad_envelope_is_explained_and_not_echoed(default_sanitizer, path, body, cause):
    response = httpx.post(default_sanitizer.url + path, content=body)
    assert response.status_code == 400 and cause in response.json()["error"]["message"]
    assert EMAIL not in response.text + default_sanitizer.log


@pytest.mark.parametrize(
    ("content", "code"), [("[" * 9000 + "]" * 9000, "too_deep"), ("1e999", "unreadable_content")]
)
def test_content_cannot_provoke_an_error_status(default_sanitizer, content, code):
    response = httpx.post(default_sanitizer.url + "/sanitize", content=f'{{"content": {content}}}')
    assert (response.status_code, response.json()["blocked"]["code"]) == (200, code)


def test_a_truncated_answer_is_an_error(default_sanitizer):
    assert (
        post(default_sanitizer, "/sanitize", content="x", truncated=True, direction="response").status_code
        == 413
    )


@pytest.mark.parametrize(
    "headers", [{"host": "rebound.example"}, {"origin": "http://page.example"}, {"origin": "null"}]
)
def test_a_web_page_cannot_use_an_open_sanitizer(default_sanitizer, headers):
    assert (
        httpx.post(default_sanitizer.url + "/sanitize", json={"content": ""}, headers=headers).status_code
        == 403
    )


async def test_a_long_text_is_scanned_whole_while_small_requests_are_answered(default_sanitizer):
    addresses = [f"user{number}@example.org" for number in range(40)]
    text = "".join(f"{'the quick brown fox ' * 1599}{address} " for address in addresses)
    async with httpx.AsyncClient(base_url=default_sanitizer.url, timeout=120) as http:
        large = asyncio.create_task(http.post("/sanitize", json={"content": chat(text)}))
        answered = 0
        while not large.done():
            assert "findings" in (await http.post("/sanitize", json={"content": EMAIL})).json()
            answered += 1
    reply = large.result().json()
    assert answered > 5 and "@" not in reply["content"]["messages"][0]["content"]
    assert post(default_sanitizer, "/restore", **reply).json()["content"] == chat(text)


@versions
async def test_more_streams_than_one_connection_holds(default_sanitizer, minted, client):
    placeholder = minted["content"]
    streams = [await open_stream(client, default_sanitizer, minted) for _ in range(MAX_STREAMS + 20)]
    firsts = await asyncio.gather(
        *(ask(each, seq=0, channel="c", text=f"to {placeholder[:5]}") for each in streams)
    )
    seconds = await asyncio.gather(*(ask(each, seq=1, channel="c", text=placeholder[5:]) for each in streams))
    assert {(a["text"], a["held"], b["text"]) for a, b in zip(firsts, seconds, strict=True)} == {
        ("to ", 5, EMAIL)
    }
    for stream in streams:
        stream.close()
    await asyncio.to_thread(
        services.wait_until, lambda: metric(default_sanitizer, "nymgate_sanitizer_open_s") == 0
    )


@versions
@pytest.mark.parametrize(
    "data",
    [
        line(seq=3, end=True),
        line(seq=0),
        b"nonsense\n",
        b"x" * (5 << 20),
        b"".join(line(seq=n, channel=str(n), text="x") for n in range(5000)),
    ],
    ids=["seq", "empty", "not-json", "long-line", "channels"],
)
async def test_a_broken_rule_resets_the_stream(default_sanitizer, minted, client, data):
    stream = await open_stream(client, default_sanitizer, minted)
    with pytest.raises(TransportError):
        await stream.write(data)
        while await stream.read():
            pass
    stream.close()


@versions
async def test_an_unknown_token_opens_no_stream(default_sanitizer, client):
    stream = await open_stream(client, default_sanitizer, {"restoration_token": "made-up"})
    with pytest.raises(StatusError, match="404"):
        await stream.read()
    stream.close()


@versions
async def test_sigterm_lets_an_open_stream_finish(tmp_path, client):
    with services.sanitizer(tmp_path, FAST) as server:
        reply = post(server, "/sanitize", content=EMAIL).json()
        stream = await open_stream(client, server, reply)
        await ask(stream, seq=0, channel="c", text=reply["content"][:4])
        server.process.send_signal(signal.SIGTERM)
        await asyncio.to_thread(services.wait_until, lambda: not services.is_listening(server.port))
        assert (await ask(stream, seq=1, channel="c", text=reply["content"][4:]))["text"] == EMAIL
        await stream.write(line(seq=2, end=True), end=True)
        while await stream.read():
            pass
        stream.close()
        assert await asyncio.to_thread(server.process.wait, 20) == 0
        assert '"cut_requests":0' in server.log


@pytest.mark.parametrize(
    ("auth", "header", "prefix"),
    [
        ("bearer.token_env", "authorization", "bearer "),
        ("shared_secret.secret_env", "x-rolter-guardrail-secret", ""),
    ],
)
def test_auth_and_size_limit(tmp_path, auth, header, prefix):
    config = f'{FAST}max_body_bytes = 1000\nauth.{auth} = "SECRET"'
    with services.sanitizer(tmp_path, config, {"SECRET": "open sesame"}) as server:
        for path in ("/sanitize", "/restore", "/restore-stream"):
            assert post(server, path, content="").status_code == 401
            assert httpx.post(server.url + path, headers={header: prefix + "wrong"}).status_code == 401
        assert httpx.get(server.url + "/readyz").status_code == 200
        assert "PERSON" not in httpx.get(server.url + "/healthz").json()["entities"]
        for http2 in (False, True):
            headers = {header: prefix + "open sesame", "host": "sanitizer.example"}
            with httpx.Client(base_url=server.url, headers=headers, http1=not http2, http2=http2) as http:
                large = http.post("/sanitize", json={"content": EMAIL * 100_000})
                assert (large.status_code, large.json()["blocked"]["code"]) == (200, "too_large")
                answer = http.post("/sanitize", json={"direction": "response", "content": EMAIL * 100})
                assert answer.status_code == 413


async def test_mutual_tls_serves_both_versions_on_one_port(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")

    def context(issuer):
        tls = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        if issuer:
            issuer.issue_cert("gateway.example").configure_cert(tls)
        return tls

    config = FAST + 'tls = { cert_file = "server.pem", key_file = "server.pem", client_ca_file = "ca.pem" }'
    with services.sanitizer(tmp_path, config) as server:
        server.url = server.url.replace("http", "https")
        for http2, version, name in [(False, "1.1", "HTTP/1.1"), (True, "auto", "HTTP/2")]:
            async with httpx.AsyncClient(verify=context(authority), http2=http2) as http:
                response = await http.post(server.url + "/sanitize", json={"content": EMAIL})
            assert response.http_version == name
            client = DuplexClient(tls=context(authority), version=version)
            stream = await open_stream(client, server, response.json())
            assert (await ask(stream, seq=0, channel="c", text=response.json()["content"]))["text"] == EMAIL
            stream.close()
            await client.close()
        for stranger in (None, trustme.CA()):
            with pytest.raises((httpx.TransportError, ssl.SSLError)):
                async with httpx.AsyncClient(verify=context(stranger)) as http:
                    await http.get(server.url + "/healthz")


def test_a_scan_past_its_deadline_is_refused(tmp_path):
    with services.sanitizer(tmp_path, "scan_timeout_ms = 2") as server:
        services.wait_until(lambda: httpx.get(server.url + "/readyz").status_code == 200)
        response = post(server, "/sanitize", content=f"{NAME} went home. " * 1000)
        assert (response.status_code, response.json()["blocked"]["code"]) == (200, "scan_deadline")


def test_reload_keeps_the_cache_and_survives_a_bad_file(tmp_path):
    with services.sanitizer(tmp_path, FAST) as server:
        text = EMAIL + " " * 1000
        original, token = server.config.read_text(), post(server, "/sanitize", content=text).json()

        def masked():
            return post(server, "/sanitize", content=text).json()["content"].strip()

        server.config.write_text(
            original + '[policy.entities]\nEMAIL_ADDRESS = "redact"\nIP_ADDRESS = "observe"'
        )
        services.wait_until(lambda: masked() == "<EMAIL_ADDRESS>", 10)
        assert "IP_ADDRESS goes from anonymise_restore to observe" in server.log
        assert metric(server, "nymgate_sanitizer_scanned_characters_total") == len(text)
        assert post(server, "/restore", **token).json()["content"] == text

        server.config.write_text(original + "[policy]\nalow = []")
        server.process.send_signal(signal.SIGHUP)
        services.wait_until(lambda: metric(server, "nymgate_config_reload_ok") == 0, 10)
        assert "policy.alow: unknown key" in server.log and masked() == "<EMAIL_ADDRESS>"
