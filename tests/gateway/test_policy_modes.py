"""The policy as a caller and a provider meet it, with the real detectors."""

import json
import re

import pytest

from nymgate.common.config import ConfigFile
from nymgate.core.detect.tagger.network import Tagger
from nymgate.core.setup import Setup
from nymgate.sanitizer.config import read_settings
from nymgate.sanitizer.storage.state import State
from nymgate.sanitizer.workers.jobs import Jobs
from tests.support import services
from tests.support.local_gateway import LocalGateway, answer_text, events_of, routes_to, sanitizer_table
from tests.support.provider import Provider

NAME, CARD, MAIL = "Maren Tolvaas", "4556 7375 8689 9855", "wren@example.org"
TEXT = f"Dear {NAME}, your card {CARD} has expired."
CODE = "[A-Z2-7]"
TAGGED = (f"<PERSON_{CODE}{{8}}>", f"<CREDIT_CARD_{CODE}{{8}}>")
# By project: the setting of both types, what the provider gets for each, and whether the values come back.
SETTINGS = {
    "off": ('"off"', (NAME, CARD), True),
    "observe": ('"observe"', (NAME, CARD), True),
    "mask": ('"mask"', (r"\*{9}(\*{4}|vaas)", r"\*{15}9855"), False),
    "anonymise_restore": ('"anonymise_restore"', TAGGED, True),
    "anonymise": ('"anonymize"', TAGGED, False),
    "redact": ('"redact"', ("<PERSON>", "<CREDIT_CARD>"), False),
    "same_length": ('{ placeholder = "same_length" }', (f"#{CODE}{{11}}#", f"#{CODE}{{17}}#"), True),
    "high_threshold": ("{ threshold = 0.9 }", TAGGED, True),
}
PROFILES = {
    **{name: f"entities = {{ PERSON = {to}, CREDIT_CARD = {to} }}" for name, (to, _, _) in SETTINGS.items()},
    "block": 'entities.CREDIT_CARD = "off"',
    "some_tools": 'restore_tool_arguments = ["mail_*"]',
    "no_tools": "restore_tool_arguments = false",
}
RULE = '[[rules]]\nname = "no-cards"\nscope.project = "block"\nentities.CREDIT_CARD = "block"\n'

dialects = pytest.mark.parametrize("dialect", ["chat", "messages", "responses"])
both_ways = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(scope="module")
def provider():
    with Provider() as server:
        yield server


@pytest.fixture(scope="module")
def ask(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("modes")
    profiles = "".join(f'[[profiles]]\nname = "{n}"\nprojects = "{n}"\n{s}\n' for n, s in PROFILES.items())
    keys = "".join(f'[[virtual_keys]]\nkey = "vk-{name}"\nproject = "{name}"\n' for name in PROFILES)
    with (
        services.sanitizer(folder, profiles + RULE) as sanitizer,
        LocalGateway(folder, keys + routes_to(provider.url) + sanitizer_table(sanitizer.url)) as gateway,
    ):

        def ask(project, text, dialect, **fields):
            provider.reset()
            return gateway.ask(text, dialect, {"x-api-key": f"vk-{project}"}, **fields)

        yield ask


@dialects
@both_ways
@pytest.mark.parametrize("project", SETTINGS)
def test_each_mode(ask, provider, project, dialect, stream):
    _, (name, card), restored = SETTINGS[project]
    answer = answer_text(ask(project, TEXT, dialect, stream=stream))
    assert re.fullmatch(TEXT.replace(NAME, name).replace(CARD, card), provider.last.prompt)
    assert answer == (TEXT if restored else provider.last.prompt)


@dialects
@both_ways
def test_a_block_holds_over_a_profile(ask, provider, dialect, stream):
    response = ask("block", TEXT, dialect, stream=stream)
    assert (response.status_code, provider.requests) == (403, [])
    assert "CREDIT_CARD" in response.text and "no-cards" in response.text and "9855" not in response.text


def tool_input(response):
    """The whole answer, and a stream's fragments of arguments joined."""
    fragments = []
    for event in events_of(response.text):
        delta = event["choices"][0]["delta"] if event.get("choices") else event.get("delta")
        if isinstance(delta, dict):
            fragments += [call["function"]["arguments"] for call in delta.get("tool_calls", ())]
            fragments.append(delta.get("partial_json", ""))
        elif event.get("type") == "response.function_call_arguments.delta":
            fragments.append(delta)
    return response.text + "".join(fragments)


@dialects
@both_ways
@pytest.mark.parametrize(
    ("project", "tool", "restored"),
    [("some_tools", "mail_send", True), ("some_tools", "search", False), ("no_tools", "mail_send", False)],
)
def test_tool_arguments(ask, project, tool, restored, dialect, stream):
    offer = {"type": "function", "function": {"name": tool}} if dialect == "chat" else {"name": tool}
    response = ask(project, MAIL, dialect, stream=stream, tools=[offer])
    assert answer_text(response) == MAIL
    arguments = set(re.findall(r'\{\\?"text\\?": ?\\?"([^"\\]+)\\?"\}', tool_input(response)))
    assert arguments
    assert all(each == MAIL if restored else each.startswith("<EMAIL_ADDRESS_") for each in arguments)


def test_the_tagger_runs_only_where_a_type_needs_it(tmp_path, monkeypatch):
    rule = {"name": "names", "scope": {"org": "clinic"}, "entities": {"PERSON": {}}}
    setup = Setup.load(
        ConfigFile(None, {"sanitizer": {"state_dir": tmp_path}, "rules": [rule]}), read_settings
    )
    jobs, scan, tagged = Jobs(setup, State.open(setup.settings)), Tagger.scan, []
    monkeypatch.setattr(Tagger, "scan", lambda self, texts: tagged.extend(texts) or scan(self, texts))

    def sent(org):
        envelope = {"content": TEXT, "entities": ["CREDIT_CARD"], "tenant": {"org": org}}
        return jobs.sanitize(json.dumps(envelope).encode()).body.decode()

    assert CARD not in sent("shop") and not tagged
    assert NAME not in sent("clinic") and tagged
