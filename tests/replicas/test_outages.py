"""Valkey down, silent, full and locked."""

import signal
import subprocess
from contextlib import contextmanager

import pytest
import trustme
from prometheus_client import Counter
from yarl import URL

from nymgate.gateway.state import stores as gateway_stores
from nymgate.sanitizer.storage.store import StoreError
from nymgate.sanitizer.storage.valkey import ValkeyStore
from tests.replicas.cluster import replica
from tests.sanitizer.harness import post
from tests.support import services
from tests.support.local_gateway import answer_text

MAIL = "odile.farrant@example.org"


@contextmanager
def stopped(cluster):
    cluster.store.save()
    cluster.valkey.stop()
    try:
        yield
    finally:
        cluster.valkey.start()


@contextmanager
def silent(cluster):
    cluster.valkey.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        cluster.valkey.process.send_signal(signal.SIGCONT)


def is_ready(cluster, server):
    return cluster.http.get(f"{server.url}/readyz").status_code == 200


def wait_for_recovery(cluster):
    for gateway in cluster.gateways:
        services.wait_until(lambda g=gateway: is_ready(cluster, g) and cluster.ask(g, MAIL).is_success)
    services.wait_until(
        lambda: all(cluster.ask(g, MAIL).headers["x-nymgate-cache"] == "hit" for g in cluster.gateways)
    )


@pytest.mark.parametrize("outage", [stopped, silent])
def test_nothing_is_sent_during_an_outage(cluster, outage):
    sanitizer, gateway = cluster.sanitizers[0], cluster.gateways[0]
    earlier = post(sanitizer, "/sanitize", content=MAIL).json()
    with outage(cluster):
        for refused in post(sanitizer, "/sanitize", content=MAIL), post(sanitizer, "/restore", **earlier):
            assert (refused.status_code, refused.json()["error"]["code"]) == (503, "vault_unavailable")
        assert not is_ready(cluster, sanitizer)
        # Even plain text could hold a value that only the vault remembers.
        assert [cluster.ask(gateway, text).status_code for text in (MAIL, "Nothing private. " * 100)] == [
            502,
            502,
        ]
        assert not cluster.provider.requests
    wait_for_recovery(cluster)
    assert post(sanitizer, "/restore", **earlier).json()["content"] == MAIL
    assert "span_cache_bypassed" in sanitizer.log and "farrant" not in sanitizer.log + gateway.log


def test_a_restart_between_requests_fails_none(cluster):
    one, two = cluster.gateways
    first = cluster.ask(one, MAIL, "responses").json()["id"]
    assert answer_text(cluster.ask(two, MAIL)) == MAIL
    with stopped(cluster):
        pass
    for gateway in (two, one):
        assert (
            answer_text(cluster.ask(gateway, "Hi", "responses", previous_response_id=first)) == f"{MAIL} Hi"
        )


def test_a_full_store_issues_no_token_and_gives_out_no_value_that_it_could_not_remember(cluster):
    sanitizer = cluster.sanitizers[0]
    earlier = post(sanitizer, "/sanitize", content=MAIL).json()
    cluster.store.config_set("maxmemory", 1)
    try:
        refused = post(sanitizer, "/sanitize", content=f"To {MAIL}")
        assert refused.status_code == 503 and "OutOfMemory" in refused.text
        assert post(sanitizer, "/restore", **earlier).status_code == 503
    finally:
        cluster.store.config_set("maxmemory", 0)
    assert post(sanitizer, "/restore", **earlier).json()["content"] == MAIL


def test_a_sanitizer_starts_before_its_store_and_purge_says_why_it_cannot(cluster, tmp_path):
    sanitizer = replica(tmp_path, cluster.valkey.url)
    with stopped(cluster):
        command = [services.BIN / "nymgate", "purge", "--config", sanitizer.config, "--all"]
        purge = subprocess.run(command, env=sanitizer.env, capture_output=True, text=True)
        sanitizer.start()
    try:
        assert purge.returncode == 1 and "the vault cannot be used" in purge.stderr
        services.wait_until(lambda: is_ready(cluster, sanitizer))
    finally:
        sanitizer.stop()


@pytest.fixture
def locked(tmp_path, certified_for):
    """The URL of a Valkey with TLS and a password."""
    authority, port = trustme.CA(), services.free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert(certified_for).private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    options = f"""--port 0 --tls-port {port} --bind 127.0.0.1 --requirepass sesame --tls-auth-clients no
        --tls-cert-file server.pem --tls-key-file server.pem"""
    program = services.find_program("valkey-server", "redis-server")
    with services.Process([program, *options.split()], tmp_path, port):
        yield f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={tmp_path}/ca.pem"


def gateway_store(url, password):
    return gateway_stores.ValkeyStore(URL(url), password, Counter("errors", "", registry=None))


@pytest.mark.parametrize("certified_for", ["127.0.0.1"])
async def test_tls_and_a_password(locked):
    ValkeyStore(locked, "sesame").put({"key": b"value"}, 60)
    store = gateway_store(locked, "sesame")
    assert await store.get("key") == b"value"
    await store.close()
    with pytest.raises(StoreError, match="Authentication"):
        ValkeyStore(locked, "wrong").get(["key"])


@pytest.mark.parametrize("certified_for", ["another-host.example"])
async def test_a_certificate_for_another_host_is_refused(locked):
    with pytest.raises(StoreError):
        ValkeyStore(locked, "sesame").get(["key"])
    store = gateway_store(locked, "sesame")
    with pytest.raises(gateway_stores.StoreError):
        await store.get("key")
    await store.close()
