"""The gateway's own listener, and certificates that are renewed while the services run."""

import socket
import ssl
from contextlib import suppress

import httpx
import openai
import pytest
import trustme

from tests.support import services

FILES = 'tls = { cert_file = "%s.pem", key_file = "%s.key"%s }\n'


def issue(folder, name):
    """Writes a certificate from a new authority, and returns a context that trusts only that."""
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    for blob, ending in ((certificate.cert_chain_pems[0], "pem"), (certificate.private_key_pem, "key")):
        blob.write_to_path(folder / f"{name}.{ending}")
    return ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())


def ask(gateway, trust):
    url = f"https://127.0.0.1:{gateway.port}/v1"
    with openai.OpenAI(
        base_url=url, api_key="none", max_retries=0, http_client=httpx.Client(verify=trust)
    ) as client:
        messages = [{"role": "user", "content": "wren@example.org"}]
        chunks = client.chat.completions.create(model="demo", messages=messages, stream=True)
        return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def is_served(server, trust):
    try:
        return httpx.get(f"https://127.0.0.1:{server.port}/healthz", verify=trust).is_success
    except httpx.TransportError:
        return False


def test_renewed_certificates_are_used_without_a_restart(tmp_path):
    old = issue(tmp_path, "gateway")
    issue(tmp_path, "sanitizer")
    inner = FILES % ("sanitizer", "sanitizer", "")
    with services.sanitizer(tmp_path, f'{inner}ner = "none"') as sanitizer:
        config = f"{FILES % ('gateway', 'gateway', '')}[sanitizer]\nport = {sanitizer.port}\n{inner}"
        with services.gateway(tmp_path, config) as gateway:
            assert ask(gateway, old).endswith("wren@example.org")

            (tmp_path / "gateway.key").write_text("half written")
            assert is_served(gateway, old) and "certificate_rejected" in gateway.log
            new = issue(tmp_path, "gateway")
            assert is_served(gateway, new) and not is_served(gateway, old)

            new_inner = issue(tmp_path, "sanitizer")

            def is_renewed():
                assert ask(gateway, new).endswith("wren@example.org")
                return is_served(sanitizer, new_inner)

            services.wait_until(is_renewed)
            assert ask(gateway, new).endswith("wren@example.org")


def test_client_certificates_can_be_required_and_withdrawn(tmp_path):
    trust, clients = issue(tmp_path, "gateway"), trustme.CA()
    clients.cert_pem.write_to_path(tmp_path / "clients.pem")
    with services.gateway(
        tmp_path, FILES % ("gateway", "gateway", ', client_ca_file = "clients.pem"')
    ) as gateway:
        assert not is_served(gateway, trust)
        clients.issue_cert("caller").configure_cert(trust)

        def probe(session=None):
            plain = socket.create_connection(("127.0.0.1", gateway.port))
            with trust.wrap_socket(plain, server_hostname="127.0.0.1", session=session) as connection:
                with suppress(OSError):
                    connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
                    return connection.recv(12), connection.session
                return b"", None

        first_line, session = probe()
        assert first_line == b"HTTP/1.1 200"
        trustme.CA().cert_pem.write_to_path(tmp_path / "clients.pem")
        assert probe(session)[0] == b""


def test_a_key_that_does_not_fit_stops_the_start(tmp_path):
    issue(tmp_path, "one"), issue(tmp_path, "other")
    with pytest.raises(AssertionError, match=r"server\.tls: cert_file and key_file must be"):
        services.gateway(tmp_path, FILES % ("one", "other", "")).start()
