"""A restored value stays hidden, and what is remembered changes no turn that has been sent."""

import json
import re
import time

import httpx
import pytest

from nymgate.contract.envelopes import StreamLine, Tenant
from nymgate.core.policy.resolve import Scope
from tests.sanitizer.harness import FINDS, NAME, PLACEHOLDER, Local, chat, post
from tests.support import services

SECRET = "blue-heron-42"
SIGNED = {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm", "signature": "s"}]}
ANSWER = {"role": "assistant", "content": "ok"}
THINKING = {"thinking": {"type": "enabled"}}


def restore_all(local, text, **fields):
    reply = local.sanitize(text, **fields)
    assert local.restore(reply, reply["content"], **fields)["content"] == text
    return reply["content"]


def starred(local, content, **fields):
    return PLACEHOLDER.sub("*", local.hide(content, **fields))


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (f"PASSWORD={SECRET}", f"Redis uses `{SECRET}`.", "Redis uses `*`."),
        (f"PASSWORD={SECRET}", f"mysql -p{SECRET} db", "mysql -p* db"),
        (f"PASSWORD={SECRET}", f"a\\n{SECRET.upper()}%20b", "a\\n*%20b"),
        (f"PASSWORD={SECRET}", "a blue heron, 42 of them; blue-heron-43, xblue-heron-4", None),
        (f"PASSWORD={SECRET}", f"a{SECRET}z {SECRET}1", "a*z *1"),
        ("PASSWORD=Tq8wrenLoft", "keyTq8wrenLoftkey, keyTq8wrenLeftkey", "key*key, keyTq8wrenLeftkey"),
        ("PASSWORD=48213977", "A48213977.pdf B48213977c 148213977", "A*.pdf B*c 148213977"),
        ("PASSWORD=!Kq7\\w9$m2x#", 'run("!Kq7\\\\w9\\$m2x#")', 'run("*\\\\*\\$*")'),
        ("PASSWORD=Tq8&wrenLoft55", "bash: wrenLoft55: not found", "bash: *: not found"),
        ("PASSWORD=" + "-".join("abcdefghijklmnopqrst"), f"({'-'.join('abcdefghijklmnopqrst')})", "(*)"),
        ("pin: 4821", '{"value":"4821"}', '{"value":"*"}'),
        ("pin: 4821", "  4821\tline\n48210", None),
        ("pin: 482", "482 of them", None),
        ("PASSWORD=summer", "in summer", None),
        ("Will said so", "Will it?", None),
        ("Ann sent it", "ann, Ann", "ann, *"),
        ("PASSWORD=base64:Zk3pQ9vLx2Rt", "import base64", None),
        ("PASSWORD=pbkdf2_sha256$260000$Qm3xT8vLp2", "pbkdf2_sha256(260000), sha256", None),
        ("PASSWORD=hunter2:Zk3pQ9vLx2Rt", "user hunter2", "user *"),
    ],
)
def test_a_restored_value_is_hidden_when_it_returns(local, first, later, expected):
    assert local.hide(later) == later
    restore_all(local, first)
    assert starred(local, later) == (expected or later)
    if expected:
        restore_all(local, later)


@pytest.mark.parametrize("size", [1, 4, 1000])
@pytest.mark.parametrize(
    "first", [f"PASSWORD={SECRET}", "PASSWORD=KqzvTrwp", "pin: 4821", "PASSWORD=aB3$x9$Q7"]
)
@pytest.mark.parametrize("answer", ["unzip -qP{0} a.zip; unzip -qP{0} b.zip", "see {0}abc."])
def test_a_value_restored_within_a_word_is_hidden_when_it_returns(tmp_path, first, answer, size):
    local = Local(tmp_path)
    engine = local.jobs.engine
    sanitized = engine.begin(first, Scope(Tenant())).finish()
    answer = answer.format(re.split("=| ", sanitized.content)[-1])
    restorer = engine.restorer(sanitized.mapping)
    channel = restorer.channel(StreamLine(0, "0/content"))
    restored = "".join(channel.feed(answer[at : at + size]) for at in range(0, len(answer), size))
    restored += channel.close()
    engine.remember(restorer.take_newly_restored(), Tenant())
    assert restored != answer and local.hide(restored) == answer


@pytest.mark.parametrize(
    ("value", "escaped", "expected"),
    [
        ("aB3$x9$Q7", r'"aB3\$x9\$Q7"', r'"*\$*\$*"'),
        (SECRET, r"grep blue\-heron\-42", r"grep *\*\*"),
        ("48213977", "A48213977b %2048213977 A148213977", "A*b %20* A148213977"),
    ],
)
def test_a_finding_is_hidden_where_it_is_escaped_or_glued(local, value, escaped, expected):
    assert starred(local, f"PASSWORD={value} {escaped}").endswith(f" {expected}")


@pytest.mark.parametrize(("name", "later"), [("王小明", "请问王小明在吗"), ("राहुल वर्मा", "कल राहुल वर्मा आए")])
def test_names_are_remembered_in_any_script(tmp_path, name, later):
    local = Local(tmp_path, finds={f"(?<=name: ){name}": "PERSON"})
    placeholder = restore_all(local, f"name: {name}").removeprefix("name: ")
    assert local.hide(later) == later.replace(name, placeholder)


@pytest.mark.parametrize(
    "body",
    [
        chat({"role": "system", "content": SECRET}),
        chat("hi", metadata={"user_id": SECRET}, prompt_cache_key=SECRET, service_tier=SECRET),
        chat("hi", tools=[{"name": "f", "description": SECRET, "input_schema": {"enum": [SECRET]}}]),
        {
            "model": "m",
            "input": [
                {
                    "type": "agent_message",
                    "content": [{"type": "encrypted_content", "encrypted_content": SECRET}],
                }
            ],
        },
        {SECRET: [SECRET]},
    ],
)
def test_it_passes_in_no_field(local, body):
    placeholder = restore_all(local, f"PASSWORD={SECRET}").removeprefix("PASSWORD=")
    assert json.dumps(local.hide(body)) == json.dumps(body).replace(SECRET, placeholder)


def test_only_what_was_restored_is_remembered_and_only_for_its_tenant(local, tmp_path):
    local.sanitize(f"PASSWORD={SECRET}")
    restore_all(local, f"PASSWORD={SECRET}", tenant={"org": "a"})
    assert local.hide(SECRET) == local.hide(SECRET, tenant={"org": "b"}) == SECRET
    assert starred(Local(tmp_path), SECRET, tenant={"org": "a"}) == "*"
    assert not [path for path in tmp_path.iterdir() if b"heron" in path.read_bytes()]
    assert local.jobs.state.memory.purge(Tenant(org="a"))
    assert local.hide(SECRET, tenant={"org": "a"}) == SECRET


def test_a_value_remembered_later_changes_nothing_before_a_signed_block(local):
    first = local.hide(chat(f"Is {SECRET} a bird?", **THINKING))["messages"]
    restore_all(local, f"PASSWORD={SECRET}")
    second = local.hide(chat(f"Is {SECRET} a bird?", SIGNED, f"So, {SECRET}?", **THINKING))["messages"]
    assert second[:1] == first and SECRET in first[0]["content"] and SECRET not in second[2]["content"]
    # A history that was never sent in the clear, as after compaction, gets no such grace.
    assert SECRET not in json.dumps(local.hide(chat(f"Summary: {SECRET}", SIGNED, "Go on", **THINKING)))


def test_a_value_that_expires_changes_nothing_before_a_signed_block(tmp_path, monkeypatch):
    local = Local(tmp_path, remembered_ttl_secs=60)
    restore_all(local, f"PASSWORD={SECRET}")
    history = [f"Summary: {SECRET}, or {SECRET}"]
    sent = local.hide(chat(*history, **THINKING))["messages"]
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert local.hide(SECRET) == SECRET
    for _ in range(12):
        history += [SIGNED, f"And {SECRET}"]
        earlier, sent = sent, local.hide(chat(*history, **THINKING))["messages"]
        assert sent[:-2] == earlier and SECRET not in json.dumps(sent)


@pytest.mark.parametrize("score", [0.55, 0.85])
def test_a_finding_in_a_late_turn_leaves_the_clients_own_text_alone(tmp_path, score):
    local = Local(tmp_path, finds={"(?<=By: )Claude Opusz": ("PERSON", score)})
    tools = [{"name": "task", "input_schema": {"enum": ["opusz"]}}]
    history = ["Use Opusz"]
    first = local.hide(chat(*history, system="You are Opusz.", tools=tools))
    for turn in ("By: Claude Opusz", "Thanks, Opusz"):
        history += [ANSWER, turn]
        reply = local.sanitize(chat(*history, system="You are Opusz.", tools=tools))
        local.restore(reply, reply["content"])
        sent = reply["content"]
        assert (sent["system"], sent["tools"]) == (first["system"], tools)
        assert "Opusz" not in sent["messages"][-1]["content"]
        # Only a sure finding is worth the prompt cache.
        assert (sent["messages"][0] == first["messages"][0]) == (score < 0.7)


def test_a_finding_does_not_spread_into_the_names_of_a_tool_s_arguments(tmp_path):
    local = Local(tmp_path, finds={"Subagent(?= hand-back)": ("PERSON", 0.55)})
    tools = [{"name": "task", "input_schema": {"properties": {"subagent_type": {}}}}]
    given = {"subagent_type": "set subagent_type", "subagent_log": "the subagent"}
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "task", "input": given}]}
    sent = local.hide(chat("Subagent hand-back", call, tools=tools))["messages"][1]["content"][0]["input"]
    assert (
        PLACEHOLDER.sub("*", json.dumps(sent)) == '{"subagent_type": "set subagent_type", "*_log": "the *"}'
    )


def test_a_whole_sure_value_is_hidden_in_the_system_prompt_too(tmp_path):
    local = Local(
        tmp_path, finds={f"(?<=I am ){NAME}": "PERSON", **{k: v for k, v in FINDS.items() if v == "SECRET"}}
    )
    body = chat("Hi", ANSWER, f"I am {NAME}, PASSWORD={SECRET}", system=f"{NAME} {SECRET}")
    assert PLACEHOLDER.sub("*", local.hide(body)["system"]) == "* *"


def test_a_streamed_value_is_remembered_by_every_replica(tmp_path):
    env = {"NYMGATE_PLACEHOLDER_KEY": "one key for two replicas"}
    with services.valkey(tmp_path) as valkey:
        config = f'ner = "none"\nvault_url = "{valkey.url}"'
        with (
            services.sanitizer(tmp_path, config, env) as one,
            services.sanitizer(tmp_path, config, env) as other,
        ):
            assert post(other, "/sanitize", content=SECRET).json()["content"] == SECRET
            reply = post(one, "/sanitize", content=f"REDIS_PASS={SECRET}").json()
            placeholder = reply["content"].removeprefix("REDIS_PASS=")
            lines = [
                {"restoration_token": reply["restoration_token"]},
                {"seq": 0, "channel": "c", "text": f"-qP{placeholder}"},
            ]
            streamed = httpx.post(f"{one.url}/restore-stream", content="\n".join(map(json.dumps, lines)))
            assert streamed.json()["text"] == f"-qP{SECRET}"
            assert post(other, "/sanitize", content=SECRET).json()["content"] == placeholder
            assert post(other, "/sanitize", content=f"-qP{SECRET}").json()["content"] == f"-qP{placeholder}"


@pytest.mark.parametrize(
    ("word", "score", "is_remembered"),
    [("الشاعر", 0.6, False), ("الشاعر", 0.8, True), ("Quillfeather", 0.6, True), ("อง", 0.8, False)],
)
def test_a_wrong_guess_at_a_frequent_word_does_not_haunt_the_tenant(tmp_path, word, score, is_remembered):
    local = Local(tmp_path, finds={f"(?<=name: ){word}": ("PERSON", score)})
    assert word not in restore_all(local, f"name: {word}")
    assert starred(local, f"- {word} -") == ("- * -" if is_remembered else f"- {word} -")


def test_a_name_is_not_spread_by_the_pieces_between_its_vowel_signs(tmp_path):
    local = Local(tmp_path, finds={"สมพงษ์ วงศ์สวัสดิ์": "PERSON"})
    assert starred(local, "สมพงษ์ วงศ์สวัสดิ์ สวัสดี วงศ์สวัสดิ์ สมพงศ") == "* สวัสดี * สมพงศ"
