"""Conversations that the provider holds."""

import openai
import pytest
from prometheus_client import Counter

from nymgate.gateway.state.stores import SqliteStore
from tests.support import services
from tests.support.local_gateway import LocalGateway, answer_text, events_of, routes_to

KEYS = '[[virtual_keys]]\nkey = "vk-one"\n[[virtual_keys]]\nkey = "vk-two"\n'
WREN, OTTO = "wren@example.org", "otto@example.org"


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


def test_another_caller_gets_nothing_from_a_chain(real):
    gateway = real(KEYS)
    stored, other = turn(client_of(gateway), WREN).id, client_of(gateway, "vk-two")
    text = turn(other, OTTO, previous_response_id=stored).output_text
    assert text.startswith("<EMAIL_ADDRESS_")
    assert text.endswith(OTTO)
    with pytest.raises(openai.NotFoundError):
        other.responses.retrieve(stored)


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
    store = SqliteStore(tmp_path / "chains", errors)
    assert [key for key in "abcde" if await store.get(key)] == ["c", "e"]
    await store.close()


def test_replicas_share_chains_and_cache_until_valkey_stops(tmp_path, real, provider):
    with services.valkey(tmp_path) as valkey:
        config = f'store_url = "{valkey.url}"\n[cache]\nenabled = true\n'
        one, two = (real(config, route="cache = { enabled = true }") for _ in range(2))
        first = turn(client_of(one), WREN, streamed=True)
        assert turn(client_of(two), "Hi", previous_response_id=first.id).output_text == f"{WREN} Hi"
        assert [each.ask(OTTO).headers["x-nymgate-cache"] for each in (one, two)] == ["miss", "hit"]
    assert answer_text(two.ask(OTTO)) == OTTO
    assert two.metric("nymgate_gateway_store_errors_total") > 0
    provider.reset()
    with pytest.raises(openai.InternalServerError, match="earlier turns"):
        turn(client_of(two), "Hi", previous_response_id=first.id)
    assert not provider.requests
