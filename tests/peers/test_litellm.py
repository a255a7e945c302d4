"""The real LiteLLM proxy, with Nymgate as its guardrail's Presidio and as its `api_base`."""

import json

import httpx
import pytest

from bench.lab import LITELLM_ENV
from bench.processes import clean_environment
from tests.support import services
from tests.support.local_gateway import LocalGateway, answer_text, request_body, routes_to
from tests.support.provider import Provider

NAME, EMAIL, CARD = "Maria Keller", "m.tolvaas@example.org", "4556 7375 8689 9855"
TEXT = f"🙂 My name is {NAME}. Write to {EMAIL} about locker L-4821."
TOKEN, MASTER_KEY = "0123456789abcdef", "sk-0123456789abcdef0123456789abcdef"
LOCKERS = [
    {"name": "Lockers", "supported_entity": "LOCKER", "patterns": [{"regex": r"L-\d{4}", "score": 0.9}]}
]


def guardrail(name, url, **settings):
    urls = {"presidio_analyzer_api_base": url, "presidio_anonymizer_api_base": url}
    settings = {
        "guardrail": "presidio",
        "mode": "pre_call",
        "presidio_filter_scope": "input",
        **urls,
        **settings,
    }
    return {"guardrail_name": name, "litellm_params": settings}


@pytest.fixture(scope="module")
def provider():
    with Provider() as server:
        yield server


@pytest.fixture(scope="module")
def litellm(tmp_path_factory, provider):
    program, folder, port = (
        services.find_program("litellm"),
        tmp_path_factory.mktemp("litellm"),
        services.free_port(),
    )
    auth = 'auth = { bearer = { token_env = "TOKEN" } }\n'
    limit = "max_body_bytes = 20000\n"
    with (
        pytest.MonkeyPatch.context() as patch,
        services.sanitizer(folder, services.PATIENT + auth + limit, {"TOKEN": TOKEN}) as sanitizer,
    ):
        patch.setenv("TOKEN", TOKEN)
        url = sanitizer.url.replace("//", f"//litellm:{TOKEN}@")
        (folder / "lockers.json").write_text(json.dumps(LOCKERS))
        guardrails = [
            guardrail("mask", url, presidio_ad_hoc_recognizers="lockers.json"),
            guardrail("restore", url, output_parse_pii=True, presidio_score_thresholds={"ALL": 0.8}),
            guardrail("cards", url, pii_entities_config={"CREDIT_CARD": "BLOCK", "EMAIL_ADDRESS": "MASK"}),
            guardrail("unknown-type", url, pii_entities_config={"NRP": "MASK", "PERSON": "MASK"}),
            guardrail("no-secret", sanitizer.url),
        ]
        with LocalGateway(
            folder, f"{routes_to(provider.url)}[sanitizer]\nport = {sanitizer.port}\n{auth}"
        ) as gateway:
            # LiteLLM bundles this model's tokenizer.
            models = [
                {
                    "model_name": name,
                    "litellm_params": {"model": "openai/gpt-4", "api_base": base, "api_key": "k"},
                }
                for name, base in (("m", f"{provider.url}/v1"), ("through-nymgate", f"{gateway.url}/v1"))
            ]
            config = {
                "model_list": models,
                "guardrails": guardrails,
                "general_settings": {"master_key": MASTER_KEY},
            }
            (folder / "config.yaml").write_text(json.dumps(config))
            command = [program, "--host", "127.0.0.1", "--port", port, "--config", "config.yaml"]
            proxy = services.Process(command, folder, port)
            proxy.env = clean_environment(folder) | LITELLM_ENV
            with proxy:
                yield proxy


@pytest.fixture
def ask(litellm, provider):
    provider.reset()

    def post(text, *guardrails, **fields):
        body = request_body("chat", text, guardrails=list(guardrails), **fields)
        headers = {"authorization": f"Bearer {MASTER_KEY}"}
        return httpx.post(
            f"{litellm.url}/v1/chat/completions", json=body, headers=headers, timeout=60, trust_env=False
        )

    return post


def test_it_masks(ask, provider):
    assert ask(TEXT, "mask").status_code == 200
    assert provider.last.prompt == "🙂 My name is <PERSON>. Write to <EMAIL_ADDRESS> about locker <LOCKER>."


@pytest.mark.parametrize("stream", [False, True])
def test_it_restores_from_our_offsets(ask, provider, stream):
    assert answer_text(ask(TEXT, "restore", stream=stream)) == TEXT
    assert NAME not in provider.seen and EMAIL not in provider.seen


def test_it_blocks_by_type(ask, provider):
    assert "CREDIT_CARD" in ask(f"Pay with {CARD}.", "cards").text
    assert not provider.requests
    assert answer_text(ask(TEXT, "cards")) == TEXT.replace(EMAIL, "<EMAIL_ADDRESS>")


def test_a_type_that_cannot_be_found_fails_the_request(ask, provider):
    reply = ask(TEXT, "unknown-type")
    assert reply.is_error and "NRP" in reply.text and not provider.requests


@pytest.mark.parametrize(("name", "text"), [("no-secret", TEXT), ("mask", TEXT * 400)], ids=["401", "413"])
def test_an_error_is_not_taken_for_a_clean_text(ask, provider, name, text):
    """With these settings LiteLLM would forward the text after any complete error reply."""
    assert ask(text, name).is_error
    assert not provider.requests


@pytest.mark.parametrize("stream", [False, True])
def test_the_gateway_as_its_api_base(ask, provider, stream):
    assert answer_text(ask(TEXT, model="through-nymgate", stream=stream)) == TEXT
    assert NAME not in provider.seen and EMAIL not in provider.seen
