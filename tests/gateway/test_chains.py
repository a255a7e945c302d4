"""Conversations that the provider holds."""

import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from aiohttp import web
from prometheus_client import Counter

from nymgate.gateway.state.sqlite import SqliteStore
from tests.support import services
from tests.support.local_gateway import LocalGateway, answer_text, events_of, routes_to

KEYS = '[[virtual_keys]]\nkey = "vk-one"\n[[virtual_keys]]\nkey = "vk-two"\n'
WREN, OTTO = "wren@example.org", "otto@example.org"
# Only a label gives these away, and the sanitizer remembers no everyday word. So only a link can hide them again.
VALUE, OTHER_VALUE = "umbrella", "kitchen"
FIRST, AGAIN = f"DB_PASSWORD={VALUE}", f"Try {VALUE} again."


def client_of(gateway, key="vk-one"):
    return openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=key, max_retries=0)


def turn(client, text, streamed=False, **link):
    if not streamed:
        return client.responses.create(model="m", input=text, **link)
    with client.responses.stream(model="m", input=text, **link) as stream:
        return stream.get_final_response()


@pytest.mark.parametrize("streamed", [False, True])
def test_later_turns_restore_and_hide_earlier_values(real, provider, streamed):
    client, password = client_of(real(KEYS)), "made-up-" + "Plover-5518"
    texts, answer = [f"DB_PASSWORD={password}", "Thanks.", f"Try {password} for {WREN}"], None
    for text in texts:
        answer = turn(client, text, streamed, **({"previous_response_id": answer.id} if answer else {}))
    assert answer.output_text == " ".join(texts)
    assert "Plover" not in provider.seen


def test_conversations(real, provider):
    client = client_of(real(KEYS))
    conversation = client.conversations.create(items=[{"role": "user", "content": WREN}])
    assert provider.last.json.keys() == {"items"}
    client.conversations.items.create(conversation.id, items=[{"role": "user", "content": OTTO}])
    client.conversations.update(conversation.id, metadata={"owner": "Maren Holloway"})
    assert provider.last.json.keys() == {"metadata"}
    assert turn(client, "Hi", conversation=conversation.id).output_text == f"{WREN} {OTTO} Hi"
    assert (
        turn(client, "Bye", True, conversation={"id": conversation.id}).output_text == f"{WREN} {OTTO} Hi Bye"
    )
    assert client.conversations.items.list(conversation.id).data[0].content[0].text.startswith(WREN)
    assert "@example.org" not in provider.seen
    assert "Maren" not in provider.seen


def test_a_compacted_history_still_restores(real):
    client = client_of(real(KEYS))
    item = client.responses.compact(model="m", input=WREN).output[0].model_dump(exclude_none=True)
    assert (
        turn(client, [item, {"role": "user", "content": "Go on"}], store=False).output_text == f"{WREN} Go on"
    )


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("dialect", ["responses", "messages"])
def test_a_summary_made_within_a_turn_restores_without_its_id(gateway, provider, dialect, streamed):
    if dialect == "responses":
        summary, settings = {"encrypted_content": "sealed"}, {"store": False}
        asking = {"context_management": [{"type": "compaction"}]}
    else:
        summary, settings = {"content": "Notes", "signature": "sealed"}, {}
        asking = {"compaction": {"type": "summarize"}}
    summary["type"] = "compaction"
    whole, event = {
        "responses": ({"output": [summary]}, {"type": "response.output_item.done", "item": summary}),
        "messages": ({"content": [summary]}, {"type": "content_block_start", "content_block": summary}),
    }[dialect]
    provider.script(lambda _: [event] if streamed else whole)
    assert gateway.ask(WREN, dialect, stream=streamed, **asking, **settings).status_code == 200
    label, go_on = provider.last.prompt, {"role": "user", "content": "Go on"}
    replay = {
        "responses": {"input": [summary, {"type": "item_reference", "id": "msg_1"}, go_on]},
        "messages": {"messages": [{"role": "assistant", "content": [summary]}, go_on]},
    }[dialect]
    provider.script(lambda _: {"content": [{"type": "text", "text": label}]})
    assert label != WREN
    assert answer_text(gateway.ask("", dialect, **replay, **settings)) == WREN


def test_an_anthropic_thread(gateway):
    first = events_of(gateway.ask(WREN, "messages", stream=True, thread={"type": "create"}).text)[0][
        "message"
    ]
    thread = {"type": "continue", "previous_message_id": first["id"]}
    assert answer_text(gateway.ask("Go on", "messages", thread=thread)) == f"{WREN} Go on"


def test_stored_responses(real):
    client = client_of(real(KEYS))
    stored = turn(client, WREN).id
    assert (
        client.responses.retrieve(stored).output_text == client.responses.cancel(stored).output_text == WREN
    )
    assert list(client.responses.retrieve(stored, stream=True))[-1].response.output_text == WREN
    assert client.responses.input_items.list(stored).data[0].content[0].text == WREN
    client.responses.delete(stored)
    with pytest.raises(openai.NotFoundError, match="made nothing"):
        client.responses.retrieve(stored)


@pytest.mark.parametrize("text", [WREN, "Nothing to hide"])
def test_another_virtual_key_gets_nothing_from_a_chain(real, provider, text):
    gateway = real(KEYS)
    stored, other = turn(client_of(gateway), text).id, client_of(gateway, "vk-two")
    with pytest.raises(openai.BadRequestError, match="another API key"):
        turn(other, "What did I say?", previous_response_id=stored)
    with pytest.raises(openai.NotFoundError):
        other.responses.retrieve(stored)
    assert len(provider.requests) == 1


def test_a_new_provider_key_goes_on_only_where_nothing_was_hidden(gateway, provider):
    hid, plain = (turn(client_of(gateway, "old"), text).id for text in (FIRST, "Hi"))
    with pytest.raises(openai.BadRequestError, match="another API key"):
        turn(client_of(gateway, "new"), AGAIN, previous_response_id=hid)
    assert turn(client_of(gateway, "new"), "there", previous_response_id=plain).output_text == "Hi there"
    assert VALUE not in provider.seen


def test_a_virtual_key_keeps_its_chains_when_the_provider_key_is_renewed(real):
    gateway, link = real(KEYS), {}
    for key, text in (("old", WREN), ("new", "Hi")):
        answer = turn(client_of(gateway, key), text, extra_headers={"x-nymgate-key": "vk-one"}, **link)
        link = {"previous_response_id": answer.id}
    assert answer.output_text == f"{WREN} Hi"


def test_a_summary_outlives_the_provider_key_that_made_it(gateway):
    item = client_of(gateway, "old").responses.compact(model="m", input=WREN).output[0]
    items = [item.model_dump(exclude_none=True), {"role": "user", "content": "Go on"}]
    assert turn(client_of(gateway, "new"), items, store=False).output_text == f"{WREN} Go on"


def test_own_provider_keys_keep_chains_apart_too(gateway):
    stored = turn(client_of(gateway, "own-a"), WREN).id
    assert client_of(gateway, "own-a").responses.retrieve(stored).output_text == WREN
    assert WREN not in client_of(gateway, "own-b").responses.retrieve(stored).output_text


@pytest.mark.parametrize("streamed", [False, True])
def test_a_numbering_sanitizer_never_restores_the_wrong_person(mocked, streamed):
    client = client_of(mocked(KEYS))
    answer = turn(client, "Hello", streamed)
    answer = turn(client, WREN, streamed, previous_response_id=answer.id)
    assert answer.output_text == f"Hello {WREN}"
    for text in (OTTO, "Thanks", "ines@example.org"):
        answer = turn(client, text, streamed, previous_response_id=answer.id)
        assert "@" not in answer.output_text
    assert "@" not in client.responses.retrieve(answer.id).output_text


def test_a_chain_stays_with_its_provider(start, provider, sanitizer):
    providers = "".join(
        f'[[providers]]\nname = "{name}"\napi_base = "{provider.url}/{name}"\n' for name in "ab"
    )
    route = '[[routes]]\nmodel = "m"\ntargets = [{ provider = "a" }, { provider = "b" }]\n'
    client = client_of(start(f"{providers}{route}[sanitizer]\nport = {sanitizer.port}"))
    answer = turn(client, "Hi")
    for _ in range(2):
        answer = turn(client, "More", previous_response_id=answer.id)
    assert {request.path for request in provider.requests} == {"/a/v1/responses"}


def test_chains_survive_a_restart_and_the_file_shows_nothing(tmp_path, provider, sanitizer):
    config = f"{KEYS}{routes_to(provider.url)}[sanitizer]\nport = {sanitizer.port}"
    with LocalGateway(tmp_path, config) as gateway:
        first = turn(client_of(gateway), WREN)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "gateway-state").iterdir())
    assert not [word for word in (first.id, "mock", "vk-one", "wren") if word.encode() in stored]
    with LocalGateway(tmp_path, config) as gateway:
        assert turn(client_of(gateway), "Hi", previous_response_id=first.id).output_text == f"{WREN} Hi"


async def test_the_file_keeps_only_the_newest_live_rows(tmp_path):
    errors = Counter("errors", "", registry=None)
    store = SqliteStore(tmp_path / "chains", errors, max_rows=3)
    for key, ttl in zip("abcde", (60, 60, 60, -1, 60), strict=True):
        await store.put(key, b"link", ttl)
    await store.close()
    store = SqliteStore(tmp_path / "chains", errors, max_rows=3)
    assert [key for key in "abcde" if await store.get(key)] == ["c", "e"]
    await store.close()


def test_replicas_share_chains_and_cache_until_valkey_stops(tmp_path, real, provider):
    with services.valkey(tmp_path) as valkey:
        config = f'store_url = "{valkey.url}"\n[cache]\nenabled = true\n'
        one, two = (real(config, route="cache = { enabled = true }") for _ in range(2))
        first = turn(client_of(one), WREN, streamed=True)
        assert turn(client_of(two), "Hi", previous_response_id=first.id).output_text == f"{WREN} Hi"
        with pytest.raises(openai.BadRequestError, match="another API key"):
            turn(client_of(two, "another"), "Hi", previous_response_id=turn(client_of(one), OTTO).id)
        assert [each.ask(OTTO).headers["x-nymgate-cache"] for each in (one, two)] == ["miss", "hit"]
    assert answer_text(two.ask(OTTO)) == OTTO
    assert two.metric("nymgate_gateway_store_errors_total") > 0
    provider.reset()
    with pytest.raises(openai.InternalServerError, match="earlier turns"):
        turn(client_of(two), "Hi", previous_response_id=first.id)
    assert not provider.requests


def config_for(provider, sanitizer):
    return f"{routes_to(provider.url)}[sanitizer]\nport = {sanitizer.port}"


def code_of(response):
    return response.status_code, response.json()["error"]["code"]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_gateway_that_is_killed_after_answering_has_stored_the_link(
    tmp_path, provider, sanitizer, streamed
):
    with services.gateway(tmp_path, f'state_dir = "s"\n{config_for(provider, sanitizer)}') as gateway:
        first = turn(client_of(gateway), FIRST, streamed)
        gateway.stop(signal.SIGKILL)
        assert (
            turn(client_of(gateway.start()), AGAIN, previous_response_id=first.id).output_text
            == f"{FIRST} {AGAIN}"
        )
    assert VALUE not in provider.seen


@pytest.mark.parametrize("streamed", [False, True])
def test_no_id_goes_out_while_its_link_cannot_be_stored(tmp_path, gateway, streamed):
    (tmp_path / "gateway-state").write_text("in the way")
    failed = gateway.ask(FIRST, "responses", stream=streamed)
    assert "store_unavailable" in failed.text and "resp_" not in failed.text
    assert gateway.http.get("/readyz").status_code == 503
    assert answer_text(gateway.ask("Nothing to hide", "responses")) == "Nothing to hide"
    assert answer_text(gateway.ask(FIRST, "responses", store=False)) == FIRST
    (tmp_path / "gateway-state").unlink()
    assert gateway.http.get("/readyz").status_code == 200
    assert answer_text(gateway.ask(FIRST, "responses", stream=streamed)) == FIRST


@pytest.mark.parametrize("loss", ["damaged", "deleted"])
def test_a_lost_link_is_refused_and_a_chain_from_elsewhere_is_not(tmp_path, provider, sanitizer, loss):
    with LocalGateway(tmp_path, config_for(provider, sanitizer)) as gateway:
        first = gateway.ask(FIRST, "responses").json()["id"]
    links = tmp_path / "gateway-state/chains.sqlite"
    links.write_bytes(b"rubble" * 1000) if loss == "damaged" else links.unlink()
    with LocalGateway(tmp_path, config_for(provider, sanitizer)) as gateway:
        assert code_of(gateway.ask(AGAIN, "responses", previous_response_id=first)) == (400, "chain_lost")
        assert answer_text(gateway.ask(WREN, "responses", previous_response_id="resp_elsewhere")) == WREN
        assert gateway.http.get("/readyz").status_code == 200
    assert VALUE not in provider.seen
    kept = [path.read_bytes() for path in links.parent.glob("*.damaged-*[0-9]")]
    assert kept == ([b"rubble" * 1000] if loss == "damaged" else [])


def test_a_chain_that_hid_nothing_goes_on_without_its_link(tmp_path, provider, sanitizer):
    with LocalGateway(tmp_path, KEYS + config_for(provider, sanitizer)) as gateway:
        first = turn(client_of(gateway), "Hi").id
    (tmp_path / "gateway-state/chains.sqlite").unlink()
    with LocalGateway(tmp_path, KEYS + config_for(provider, sanitizer)) as gateway:
        assert turn(client_of(gateway), "there", previous_response_id=first).output_text == "Hi there"


def test_values_stay_hidden_though_the_gateway_has_lost_all_its_files(tmp_path, provider, sanitizer):
    # The answer repeats nothing, so nothing is remembered for having been restored.
    provider.script(lambda _: {"id": "resp_quiet", "output": []})
    with LocalGateway(tmp_path, config_for(provider, sanitizer)) as gateway:
        gateway.ask("DB_PASSWORD=teal" + "wharf", "responses")
    shutil.rmtree(tmp_path / "gateway-state")
    with LocalGateway(tmp_path, config_for(provider, sanitizer)) as gateway:
        again = gateway.ask("Try tealwharf", "responses", previous_response_id="resp_quiet")
    assert answer_text(again) == "Try tealwharf" and "tealwharf" not in provider.seen


def test_a_state_folder_that_is_deleted_under_the_gateway_comes_back(tmp_path, provider, sanitizer):
    with LocalGateway(tmp_path, config_for(provider, sanitizer)) as gateway:
        first = gateway.ask(FIRST, "responses").json()["id"]
        shutil.rmtree(tmp_path / "gateway-state")
        assert gateway.http.get("/readyz").status_code == 200
    with LocalGateway(tmp_path, config_for(provider, sanitizer)) as gateway:
        assert answer_text(gateway.ask(AGAIN, "responses", previous_response_id=first)) == f"{FIRST} {AGAIN}"
    assert VALUE not in provider.seen


def test_a_token_outlives_a_slow_answer_and_then_ends_its_chain(tmp_path, start, provider):
    settings = 'ner = "none"\ntoken_ttl_secs = 2\nstateful_token_ttl_secs = 2\n'
    with services.sanitizer(tmp_path, settings) as sanitizer, ThreadPoolExecutor() as threads:
        gateway, go_on = start(config_for(provider, sanitizer)), threading.Event()
        provider.script(lambda got: [go_on, {"type": "response.output_text.done", "text": got.prompt}])
        slow = threads.submit(gateway.ask, WREN, "responses", stream=True)
        services.wait_until(lambda: provider.requests)
        # This token is the younger, so when it has expired the slow call's would have too.
        first = gateway.ask(FIRST, "responses").json()["id"]
        services.wait_until(lambda: VALUE not in gateway.http.get(f"/v1/responses/{first}").text)
        go_on.set()
        assert events_of(slow.result().text)[0]["text"] == WREN
        assert code_of(gateway.ask(AGAIN, "responses", previous_response_id=first)) == (400, "chain_lost")
    assert VALUE not in provider.seen


def test_a_conversation_remembers_a_turn_whose_call_failed(gateway, provider):
    conversation = gateway.http.post("/v1/conversations", json={}).json()["id"]
    provider.script(lambda _: web.Response(status=500))
    assert gateway.ask(FIRST, "responses", conversation=conversation).status_code == 500
    assert answer_text(gateway.ask(AGAIN, "responses", conversation=conversation)) == AGAIN
    assert VALUE not in provider.seen


def test_a_conversation_remembers_turns_that_came_at_once(gateway, provider):
    conversation = gateway.http.post("/v1/conversations", json={}).json()["id"]
    values = [VALUE + letter for letter in "abcdef"]
    for _ in values:
        provider.script(lambda _: {"output": []})
    with ThreadPoolExecutor(len(values)) as threads:
        for value in values:
            threads.submit(gateway.ask, f"DB_PASSWORD={value}", "responses", conversation=conversation)
    placeholders = " ".join(request.prompt for request in provider.requests[1:])
    # Only the link can restore these, whatever else the sanitizer remembers.
    provider.script(lambda _: {"content": [{"type": "text", "text": placeholders}]})
    answer = answer_text(gateway.ask("Go on", "responses", conversation=conversation))
    assert sorted(answer.split()) == [f"DB_PASSWORD={value}" for value in values]
    assert VALUE not in provider.seen


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("kind", [{"type": "item_reference"}, {}])
def test_references_carry_the_values_of_every_turn_that_they_name(gateway, provider, streamed, kind):
    values = {"msg_a": VALUE, "msg_b": OTHER_VALUE}
    for name, value in values.items():
        event = {"type": "response.output_item.added", "item": {"id": name}}
        whole = {"id": f"resp_{name}", "output": [{"id": name}]}
        provider.script(lambda _, answer=[event] if streamed else whole: answer)
        gateway.ask(f"DB_PASSWORD={value}", "responses", stream=streamed)
    text = " or ".join(values.values())
    items = [
        *({**kind, "id": name} for name in [*values, "msg_elsewhere"]),
        {"role": "user", "content": text},
    ]
    assert answer_text(gateway.ask("", "responses", input=items)) == text
    assert VALUE not in provider.seen and OTHER_VALUE not in provider.seen
