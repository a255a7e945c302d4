"""`policy.observe_only`: everything is counted, and nothing is changed or kept."""

import base64
import json
import subprocess

import pytest

from nymgate.contract.envelopes import Tenant
from nymgate.core.policy.changes import weakenings
from nymgate.core.policy.resolve import Scope
from tests.sanitizer.harness import CARD, EMAIL, NAME, Local, chat, metric, policy_of, post
from tests.support import provider_dialects as dialects
from tests.support import services
from tests.support.local_gateway import LocalGateway, answer_text, request_body, routes_to, sanitizer_table

POLICY = """
[policy]
observe_only = true
unscreened_media = "block"
images = "redact"
entities = { PERSON = { placeholder = "same_length" } }

[[profiles]]
name = "live"
projects = ["live"]
observe_only = false
entities = { IP_ADDRESS = "observe" }

[[profiles]]
name = "heir"
projects = ["heir"]

[[rules]]
name = "no-cards"
entities = { CREDIT_CARD = "block" }
"""
AUDIO = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
LETTER = f"data:text/plain;base64,{base64.b64encode(EMAIL.encode()).decode()}"
FILE = {"type": "file", "file": {"filename": "letter.txt", "file_data": LETTER}}
LOGPROBS = {"content": [{"token": NAME, "logprob": -0.1}]}


@pytest.mark.parametrize(
    ("content", "fields", "found"),
    [
        (chat(f"{NAME} pays with {CARD}", user="u-17"), {}, {"PERSON", "CREDIT_CARD"}),
        (chat(CARD), {"tenant": {"project": "heir"}}, {"CREDIT_CARD"}),
        (chat({"role": "user", "content": [AUDIO, FILE]}), {}, {"EMAIL_ADDRESS"}),
        ({"model": "m", "input": [17, 42]}, {}, set()),
        (
            {"model": "m", "choices": [{"message": {"content": NAME}, "logprobs": LOGPROBS}]},
            {"direction": "response"},
            {"PERSON"},
        ),
    ],
)
def test_nothing_is_changed_or_refused(tmp_path, content, fields, found):
    local = Local(tmp_path, POLICY)
    reply = local.sanitize(content, **fields)
    assert reply["content"] == content and reply["observe_only"]
    assert not reply.keys() & {"blocked", "note", "restoration_token", "attachments"}
    findings = reply.get("findings", [])
    assert {each["entity_type"] for each in findings} >= found
    assert all(each["mode"] == "observe" and "placeholders" not in each for each in findings)
    # The library and the console use the engine's own copy.
    scope = Scope(Tenant(**fields.get("tenant", {})))
    draft = local.jobs.engine.begin(json.loads(json.dumps(content)), scope, is_answer="direction" in fields)
    assert draft.finish().content == content
    assert local.sanitize(content, **fields | {"tenant": {"project": "live"}})["content"] != content


def test_a_profile_can_observe_alone_and_a_reload_warns_of_it(tmp_path):
    config = '[[profiles]]\nname = "pilot"\nprojects = ["pilot"]\nobserve_only = true'
    local = Local(tmp_path, config)
    assert local.hide(NAME, tenant={"project": "Pilot"}) == NAME != local.hide(NAME)
    assert weakenings(policy_of(""), policy_of(config)) == ["pilot: observe_only is on, so nothing is hidden"]


def test_between_profiles_the_exact_spelling_wins():
    policy = policy_of(
        "".join(f'[[profiles]]\nname = "{name}"\nprojects = ["{name}"]\n' for name in ("ops", "Ops"))
    )
    chosen = [policy.resolve(Scope(Tenant(project=name))).base.name for name in ("ops", "Ops", "OPS", "op")]
    assert chosen == ["ops", "Ops", "ops", "policy"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with services.sanitizer(tmp_path_factory.mktemp("observing"), services.PATIENT + POLICY) as process:
        yield process


def test_check_the_log_and_a_metric_say_so(server):
    checked = subprocess.check_output(
        [services.BIN / "nymgate", "check", "--config", server.config], text=True
    )
    assert "Observe only" in checked.partition("Profile live")[0]
    assert "Observe only" not in checked.partition("Profile live")[2].partition("Profile heir")[0]
    gauges = [
        metric(server, f'nymgate_sanitizer_observe_only{{base="{name}"}}') for name in ("policy", "live")
    ]
    assert gauges == [1, 0]
    post(server, "/sanitize", content=CARD)
    lines = {line["event"]: line for line in map(json.loads, server.log.splitlines())}
    assert (lines["observe_only"]["level"], lines["observe_only"]["bases"]) == ("warning", ["policy", "heir"])
    assert lines["request"]["observe_only"]
    assert lines["request"]["findings"] == [
        {"type": "CREDIT_CARD", "mode": "observe", "rule": "no-cards", "count": 1}
    ]


KEEPING = """
[cache]
enabled = true
[logging.payload_capture]
enabled = true
path = "capture.jsonl"
[[virtual_keys]]
key = "watched"
[[virtual_keys]]
key = "live"
project = "live"
"""
LIVE, ADDRESS = {"x-api-key": "live"}, "81.2.69.160"


def keeping(provider):
    return KEEPING + routes_to(provider.url, route="cache = { enabled = true }")


def test_observed_values_reach_no_capture_and_no_cache(server, provider, tmp_path, caplog):
    config = f"{keeping(provider)}[sanitizer]\nport = {server.port}"
    caplog.set_level("INFO", "nymgate")
    with LocalGateway(tmp_path, config) as gateway:

        def second_time(key, text):
            answers = [gateway.ask(text, headers={"x-api-key": key}) for _ in range(2)]
            assert answer_text(answers[1]) == text
            return answers[1].headers.get("x-nymgate-cache")

        assert second_time("watched", f"{EMAIL} {CARD}") is None
        assert json.loads(provider.last.body) == request_body("chat", f"{EMAIL} {CARD}")
        assert second_time("live", f"{EMAIL} at 81.2.69.160") is None
        assert second_time("live", EMAIL) == "hit"
    captured = (tmp_path / "capture.jsonl").read_text()
    assert len(captured.splitlines()) == 2
    assert not [value for value in (EMAIL, CARD, "81.2.69.160") if value in captured]
    watched, _, mixed, *_ = (record.args for record in caplog.records if record.msg == "request")
    assert watched["observe_only"] and "findings" not in watched
    assert (mixed["findings"], mixed["observed"]) == ({"EMAIL_ADDRESS": 1}, {"IP_ADDRESS": 1})


@pytest.mark.parametrize("stream", [False, True])
def test_nor_do_an_answers_own_values(server, provider, tmp_path, caplog, stream):
    config = keeping(provider) + sanitizer_table(server.url, direction="both", streaming="sanitize")
    caplog.set_level("INFO", "nymgate")
    with LocalGateway(tmp_path, config) as gateway:

        def second_time(question, said):
            whole, events = dialects.chat(dialects.Reply(said, piece=99))
            events = list(events)
            for _ in range(2):
                provider.script(lambda _: events if stream else whole)
                answer = gateway.ask(question, headers=LIVE, stream=stream)
            provider.reset()
            return answer.headers["x-nymgate-cache"]

        outcomes = [second_time(*each) for each in (("Where?", ADDRESS), ("Who?", EMAIL), ("Sure?", "Yes"))]
    assert outcomes == ["miss", "miss", "hit"]
    captured = (tmp_path / "capture.jsonl").read_text()
    assert (len(captured.splitlines()), captured.count("<EMAIL_ADDRESS_")) == (4, 2)
    assert ADDRESS not in captured and EMAIL not in captured
    first = next(record.args for record in caplog.records if record.msg == "request")
    assert first["response_observed"] == {"IP_ADDRESS": 1} and "response_findings" not in first


def test_nor_does_a_later_turn_that_repeats_them(server, provider, tmp_path):
    with LocalGateway(tmp_path, f"{keeping(provider)}[sanitizer]\nport = {server.port}") as gateway:
        for opening in (ADDRESS, EMAIL):
            answer = gateway.ask(opening, "responses", LIVE)
            for _ in range(2):
                answer = gateway.ask("Again", "responses", LIVE, previous_response_id=answer.json()["id"])
            assert opening in answer_text(answer)
    captured = (tmp_path / "capture.jsonl").read_text()
    assert len(captured.splitlines()) == 3 and ADDRESS not in captured
