"""Egress, TLS and proxies. Names resolve through a stub, and every server is on loopback."""

import asyncio
import socket
import ssl

import pytest
import trustme
from aiohttp import web
from aiohttp.abc import AbstractResolver

from nymgate.gateway.config.egress import EgressPolicy
from nymgate.gateway.upstream.egress import EgressResolver
from tests.support import services
from tests.support.background import BackgroundServer
from tests.support.local_gateway import answer_text, routes_to, sanitizer_table
from tests.support.provider import Provider

MAIL = "wren@example.org"
STRICT = EgressPolicy(block_loopback=True, block_private=True)


class StubResolver(AbstractResolver):
    def __init__(self, *addresses):
        self.addresses = addresses

    async def resolve(self, host, port=0, family=socket.AF_INET):
        common = {"hostname": host, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}
        return [{**common, "host": address} for address in self.addresses]

    async def close(self):
        pass


LOOPBACK = StubResolver("127.0.0.1")


@pytest.mark.parametrize(
    ("setting", "hosts"),
    [
        (
            "block_link_local",
            ["169.254.7.9", "2851997449", "0xa9fe0709", "169.254.7.9.", "::ffff:169.254.7.9", "fe80::1%lo"],
        ),
        ("block_loopback", ["127.0.0.1", "127.1", "0177.0.0.1", "0.0.0.0", "::1", "::", "LOCALHOST."]),
        ("block_private", ["10.1.2.3", "172.31.0.1", "192.168.1.1", "fd00::1", "64:ff9b::10.0.0.1"]),
        (None, ["192.0.2.1", "172.32.0.1", "2001:db8::1", "models.test"]),
    ],
)
def test_addresses_in_any_spelling(setting, hosts):
    assert [STRICT.denies_host(host) for host in hosts] == [setting] * len(hosts)


async def test_denied_addresses_are_dropped_from_a_name():
    resolver = EgressResolver(STRICT, StubResolver("10.0.0.1", "192.0.2.1"))
    assert [found["host"] for found in await resolver.resolve("mixed.test")] == ["192.0.2.1"]


def test_names_are_checked_when_they_resolve(start, provider, mock):
    def gateway(*allowed):
        egress = f"[egress]\nblock_loopback = true\nallow_hosts = {list(allowed)}\n"
        tables = routes_to(f"http://models.test:{provider.port}") + sanitizer_table(
            f"http://pii.test:{mock.port}"
        )
        return start(egress + tables, LOOPBACK)

    assert gateway("models.test").ask(MAIL).json()["error"]["code"] == "pii_sanitizer_unavailable"
    assert not mock.calls
    assert "egress.block_loopback" in gateway("pii.test").ask(MAIL).json()["error"]["message"]
    assert not provider.requests
    assert answer_text(gateway("pii.test", "Models.Test").ask(MAIL, stream=True)) == MAIL


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_a_denied_restore_stream_is_served_unrestored(start, provider, mock, version):
    table = sanitizer_table(
        mock.url,
        restore_stream_url=f"http://pii.test:{mock.port}/restore-stream",
        stream_http_version=version,
    )
    gateway = start(
        f'[egress]\nblock_loopback = true\nallow_hosts = ["127.0.0.1"]\n{routes_to(provider.url)}{table}',
        LOOPBACK,
    )
    assert answer_text(gateway.ask(MAIL, stream=True)) == "<EMAIL_ADDRESS_1>"
    assert not mock.calls["/restore-stream"]


def test_a_providers_redirect_is_neither_followed_nor_passed_on(mocked, provider):
    provider.script(
        lambda _: web.Response(status=307, headers={"location": f"{provider.url}/v1/chat/completions"})
    )
    response = mocked().ask(MAIL)
    assert (response.status_code, "location" in response.headers, len(provider.requests)) == (502, False, 1)


def test_a_provider_that_is_down(start, mock):
    response = start(routes_to(f"http://127.0.0.1:{services.free_port()}") + sanitizer_table(mock.url)).ask(
        MAIL
    )
    assert (response.status_code, response.json()["error"]["code"]) == (502, "provider_unavailable")


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name, host in (("server", "pii.test"), ("client", "gateway.test")):
        issued = authority.issue_cert(host)
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.pem")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    return authority


@pytest.fixture
def secure_provider(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("models.test", "127.0.0.1").configure_cert(context)
    with Provider(tls=context) as provider:
        yield provider


def test_a_provider_with_a_private_ca(start, secure_provider, mock):
    untrusting = start(routes_to(secure_provider.url) + sanitizer_table(mock.url))
    assert "ca_bundles" in untrusting.ask(MAIL).json()["error"]["message"]
    gateway = start(routes_to(secure_provider.url, 'ca_bundles = ["ca.pem"]') + sanitizer_table(mock.url))
    assert answer_text(gateway.ask(MAIL)) == MAIL


class Tunnel(BackgroundServer):
    """A CONNECT proxy that leads every tunnel to one loopback port."""

    def __init__(self, port):
        super().__init__()
        self.target, self.heads = port, []

    async def start(self):
        self._acceptor = await asyncio.start_server(self._tunnel, sock=self._listener)

    async def stop(self):
        self._acceptor.close()

    async def _tunnel(self, reader, writer):
        async def copy(source, sink):
            while data := await source.read(65536):
                sink.write(data)
            sink.close()

        self.heads.append(await reader.readuntil(b"\r\n\r\n"))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)


@pytest.mark.parametrize("source", ["config", "environment"])
def test_an_outbound_proxy(start, secure_provider, mock, monkeypatch, source):
    with Tunnel(secure_provider.port) as proxy:
        url, setting = proxy.url.replace("//", "//user:pass@"), ""
        if source == "config":
            setting = f'egress_proxy = "{url}"'
        tables = routes_to(
            f"https://models.test:{secure_provider.port}", f'ca_bundles = ["ca.pem"]\n{setting}'
        )
        if source == "environment":
            monkeypatch.setenv("https_proxy", url)
        gateway = start(tables + sanitizer_table(mock.url), LOOPBACK)
        assert answer_text(gateway.ask(MAIL, stream=True)) == MAIL
    assert proxy.heads[0].startswith(b"CONNECT models.test:")
    assert b"Basic dXNlcjpwYXNz" in proxy.heads[0]


def test_mutual_tls_to_the_real_sanitizer_over_both_http_versions(start, tmp_path, authority, provider):
    tls = 'tls = { cert_file = "server.pem", key_file = "server.key", client_ca_file = "ca.pem" }'
    with services.sanitizer(tmp_path, f'ner = "none"\n{tls}') as sanitizer:

        def gateway(files, version="auto"):
            table = sanitizer_table(f"https://pii.test:{sanitizer.port}", stream_http_version=version)
            return start(f'{routes_to(provider.url)}{table}tls = {{ ca_file = "ca.pem"{files} }}', LOOPBACK)

        assert gateway("").ask(MAIL).status_code == 502
        local = start(f"{routes_to(provider.url)}[sanitizer]\nport = {sanitizer.port}\n{tls}")
        files = ', cert_file = "client.pem", key_file = "client.key"'
        for each in (local, *(gateway(files, version) for version in ("auto", "1.1", "2"))):
            for stream in (True, False, True):
                assert answer_text(each.ask(MAIL, stream=stream)) == MAIL
