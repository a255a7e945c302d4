"""Our gateway with someone else's sanitizer, sound and broken."""

import json
import re
import threading

import httpx
import openai
import pytest

from tests.conformance.variants import BROKEN, CONFORMING, Variant
from tests.support import provider_dialects, services
from tests.support.provider import Provider

ADA, BEN = "ada.quill@example.org", "ben.marsh@example.net"
# It ends in the start of a placeholder, so that there is text to hold until the close.
PROMPT = f"mail {ADA}, then {BEN}, if a <EMAIL"
MASKED = "mail <EMAIL_ADDRESS_1>, then <EMAIL_ADDRESS_2>, if a <EMAIL"

# Faults that show on the wire. A gateway cannot see one such as a missed value or a wrong restore.
FAILS_TO_SANITIZE = {
    "sanitize/reply/has-content",
    "sanitize/reply/no-redirect",
    "sanitize/findings/fields",
    "sanitize/token/string",
    "sanitize/request/partial-tenant",
}
MISSES_THE_SECOND_VALUE = "sanitize/hide/every-occurrence"
FAILS_TO_STREAM = {
    "restore/empty-tenant",
    "stream/lines/duplex",
    "stream/lines/open-unanswered",
    "stream/lines/one-reply-each",
    "stream/lines/seq",
    "stream/lines/no-nulls",
    "stream/close/held-is-zero",
}


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(autouse=True)
def _forget_earlier_requests(provider):
    provider.reset()


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, host, provider):
    config = f"""state_dir = "state"
        [[providers]]
        name = "echo"
        kind = "openai"
        api_base = "{provider.url}"
        api_key = "unused"
        [[routes]]
        model = "m"
        targets = [{{ provider = "echo" }}]
        [pii_sanitizer]
        url = "{host.url}/sanitize"
        restore_url = "{host.url}/restore"
        restore_stream_url = "{host.url}/restore-stream"
        restoration = "trusted_downstream"
        streaming = "restore"
        failure_mode = "fail_closed"
        timeout_ms = 2000
    """
    with services.gateway(tmp_path_factory.mktemp("gateway"), config) as process, httpx.Client() as http:
        process.http = http
        process.client = openai.OpenAI(base_url=f"{process.url}/v1", api_key="unused", max_retries=0)
        with process.client:
            yield process


def ask(gateway, text=PROMPT, **options):
    messages = [{"role": "user", "content": text}]
    return gateway.client.chat.completions.create(model="m", messages=messages, **options)


def buffered(gateway, provider):
    return ask(gateway).choices[0].message.content


def streamed(gateway, provider):
    """The provider finishes only once the caller has some text, as it would with a long answer."""
    pieces, started = [], threading.Event()

    def answer(received):
        *events, finish, _usage, done = provider_dialects.chat(provider_dialects.Reply(received.prompt))[1]
        return [*events, started, finish, done]

    provider.script(answer)
    for chunk in ask(gateway, stream=True, timeout=30):
        if text := chunk.choices[0].delta.content:
            pieces.append(text)
            started.set()
    return "".join(pieces)


def restore_errors(gateway):
    metrics = gateway.http.get(f"{gateway.url}/metrics").text
    return float(re.search(r"^rolter_pii_restore_errors_total (\S+)", metrics, re.M)[1])


@pytest.mark.parametrize("name", CONFORMING)
def test_answers_are_restored(gateway, host, provider, name):
    host.serve(CONFORMING[name].make_app())
    assert (buffered(gateway, provider), streamed(gateway, provider)) == (PROMPT, PROMPT)
    assert not re.search("quill|marsh", provider.seen)


def test_a_value_is_escaped_into_tool_arguments(gateway, host):
    host.serve(Variant().make_app())
    text = 'mail "ada quill"@example.org'
    answer = ask(gateway, text, tools=[{"type": "function", "function": {"name": "save"}}])
    assert json.loads(answer.choices[0].message.tool_calls[0].function.arguments) == {"text": text}


def test_a_chain_never_restores_the_wrong_person(gateway, host):
    """This sanitizer ignores parent_token, so every turn's first address is number 1."""
    host.serve(Variant().make_app())
    turns = [f"first {ADA}", f"second {BEN}", "third nobody", f"fourth {ADA}"]
    answer = gateway.client.responses.create(model="m", input=turns[0])
    assert answer.output_text == turns[0]
    for count, turn in enumerate(turns[1:], 2):
        answer = gateway.client.responses.create(model="m", input=turn, previous_response_id=answer.id)
        for said, sent in zip(answer.output_text.split(), " ".join(turns[:count]).split(), strict=True):
            assert said in (sent, "<EMAIL_ADDRESS_1>")


def test_a_chain_restores_while_no_label_is_reused(gateway, host):
    host.serve(Variant().make_app())
    first = gateway.client.responses.create(model="m", input="hello")
    second = gateway.client.responses.create(model="m", input=f"mail {BEN}", previous_response_id=first.id)
    assert second.output_text == f"hello mail {BEN}"


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_sanitizer_ends_in_the_failure_mode(gateway, host, provider, name):
    errors = restore_errors(gateway)
    for call in (buffered, streamed):
        host.serve(BROKEN[name].make_app())
        if name in FAILS_TO_SANITIZE:
            with pytest.raises(openai.APIStatusError) as refusal:
                call(gateway, provider)
            assert (refusal.value.status_code, refusal.value.code) == (502, "pii_sanitizer_unavailable")
            assert not re.search("quill|marsh", refusal.value.response.text)
        else:
            text = call(gateway, provider)
    assert len(provider.requests) == (0 if name in FAILS_TO_SANITIZE else 2)
    leaked = set(re.findall("quill|marsh", provider.seen + gateway.log))
    assert leaked == ({"marsh"} if name == MISSES_THE_SECOND_VALUE else set())
    if name in FAILS_TO_STREAM:
        assert text.replace(ADA, "<EMAIL_ADDRESS_1>").replace(BEN, "<EMAIL_ADDRESS_2>") == MASKED
        services.wait_until(lambda: restore_errors(gateway) > errors, 5)


def test_null_findings_are_a_failure(gateway, host):
    host.serve(BROKEN["sanitize/findings/never-null"].make_app())
    with pytest.raises(openai.APIStatusError, match=r"502.*findings"):
        ask(gateway, "hello")
