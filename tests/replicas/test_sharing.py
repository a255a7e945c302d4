import subprocess

import pytest

from tests.replicas.cluster import KEY, replica
from tests.sanitizer.harness import chat, metric, post
from tests.support import services
from tests.support.local_gateway import answer_text

MAIL, OTHER_MAIL = "odile.farrant@example.org", "k.wexcombe@example.net"
# A shorter request is not cached.
FILLER = " and so on" * 100
SCANNED = "nymgate_sanitizer_scanned_characters_total"


def turn(cluster, gateway, text, previous=None, **fields):
    return cluster.ask(gateway, text, "responses", previous_response_id=previous, **fields)


@pytest.mark.parametrize("stream", [False, True])
def test_any_replica_restores_any_token_and_all_hide_alike(cluster, stream):
    text = f"Write to {MAIL} today"
    for gateway in cluster.gateways:
        assert answer_text(cluster.ask(gateway, text, "responses", stream=stream)) == text
    first, second = cluster.provider.requests
    assert first.body == second.body and MAIL not in cluster.provider.seen


def test_a_replica_scans_only_what_no_other_has_seen(cluster):
    one, two = cluster.sanitizers
    history, news = [f"Turn {number} is about {MAIL}" for number in range(1500)], "And one more"
    first = post(one, "/sanitize", content=chat(*history)).json()
    before = metric(two, SCANNED)
    second = post(two, "/sanitize", content=chat(*history, news)).json()
    assert metric(two, SCANNED) - before == len(news)
    assert second["content"]["messages"][:-1] == first["content"]["messages"]


def test_an_entry_swapped_in_the_store_lets_nothing_through(cluster):
    one, two = cluster.sanitizers
    post(one, "/sanitize", content="nothing to hide" + FILLER)
    (nothing_found,) = cluster.store.mget(cluster.store.keys("nymgate:spans*"))
    hidden = post(one, "/sanitize", content=MAIL + FILLER).json()
    entries = [key for key in cluster.store.scan_iter() if b":activity" not in key]
    cluster.store.mset(dict.fromkeys(entries, nothing_found))
    assert post(two, "/sanitize", content=MAIL + FILLER).json()["content"] == hidden["content"]
    assert post(two, "/restore", **hidden).status_code == 404


def test_a_chain_crosses_replicas_at_every_turn(cluster):
    one, two = cluster.gateways
    previous = None
    for gateway, text in [(one, MAIL), (two, OTHER_MAIL), (one, "thanks")]:
        answer = turn(cluster, gateway, text, previous)
        previous = answer.json()["id"]
    assert answer_text(answer) == f"{MAIL} {OTHER_MAIL} thanks"
    assert "example." not in cluster.provider.seen


def test_live_tokens_and_chains_outlast_a_new_key(cluster, tmp_path):
    old = cluster.sanitizers[0]
    before = post(old, "/sanitize", content=MAIL).json()
    with replica(tmp_path, cluster.valkey.url, env=dict.fromkeys(KEY, "the key of the second season")) as new:
        after = post(new, "/sanitize", content=MAIL).json()
        assert after["content"] != before["content"]
        for server, reply in [(new, before), (old, after)]:
            assert post(server, "/restore", **reply).json()["content"] == MAIL
        chained = post(new, "/sanitize", content=MAIL, parent_token=before["restoration_token"]).json()
        assert chained["inherited"] and chained["content"] == before["content"]
        health = [cluster.http.get(f"{server.url}/healthz").json() for server in (old, new)]
        assert health[0]["key_fingerprint"] != health[1]["key_fingerprint"]


def test_the_store_holds_no_plaintext_and_everything_expires(cluster):
    gateway, store = cluster.gateways[0], cluster.store
    response_id = turn(cluster, gateway, f"Invoice for {MAIL}{FILLER}").json()["id"]
    assert answer_text(cluster.ask(gateway, MAIL)) == MAIL
    reply = post(cluster.sanitizers[0], "/sanitize", content=MAIL, tenant={"org": "guillemot"}).json()
    post(cluster.sanitizers[0], "/console/activity")
    assert "guillemot" in post(cluster.sanitizers[1], "/console/activity").text
    keys = store.keys()
    assert len({key.split(b":")[1] for key in keys}) == 7, (
        "mappings, digests, spans, chains, their list, answers, activity"
    )
    stored = repr(
        [(key, store.hgetall(key) if store.type(key) == b"hash" else store.get(key)) for key in keys]
    )
    secrets = ["farrant", "Invoice", "guillemot", "vk-tern", response_id, reply["restoration_token"]]
    assert not [each for each in secrets if each in stored]
    assert all(store.ttl(key) > 0 for key in keys)


def test_purge_erases_one_tenant_on_every_replica(cluster):
    one, two = cluster.sanitizers
    tenants = [{"org": org, "project": project} for org in ("tern", "auk") for project in ("desk", "shop")]
    replies = [post(one, "/sanitize", content=MAIL + FILLER, tenant=tenant).json() for tenant in tenants]
    # More than one page of a scan.
    post(one, "/sanitize", content=[f"line {number}" for number in range(2500)], tenant=tenants[0])

    def purge(*names):
        command = [services.BIN / "nymgate", "purge", "--config", two.config, *names]
        return subprocess.run(command, env=two.env, capture_output=True, text=True, check=True).stdout

    def statuses():
        pairs = zip(replies, tenants, strict=True)
        return [post(two, "/restore", **reply, tenant=tenant).status_code for reply, tenant in pairs]

    assert purge("--org", "tern", "--project", "desk").startswith(
        "Erased mappings: 1.\nErased cached scans: 2501."
    )
    assert statuses() == [404, 200, 200, 200]
    cluster.store.set("someone:else", "stays")
    purge("--all")
    assert statuses() == [404] * 4
    assert not any(post(server, "/console/activity").json()["summary"]["totals"] for server in (one, two))
    assert set(cluster.store.keys()) == {b"someone:else", b"nymgate:activity1:head"}
