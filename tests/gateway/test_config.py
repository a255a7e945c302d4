import pytest
import tomli

from nymgate.common.config import ConfigError, ConfigFile
from nymgate.gateway.callers import Callers
from nymgate.gateway.config import describe, load_gateway_config, weakenings
from nymgate.gateway.dialects import find_call
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.upstream.routing import Router
from tests.support.local_gateway import LocalGateway

SANITIZER = '[pii_sanitizer]\nurl = "http://pii.test/sanitize"\n'
PROVIDER = '[[providers]]\nname = "local"\napi_base = "http://models.test"\n'
KEY = '[[virtual_keys]]\nkey = "vk-hush"\nname = "app"\n'


def load(text):
    return load_gateway_config(ConfigFile(None, tomli.loads(text)))


def test_no_table_means_the_local_sanitizer_and_a_table_starts_from_rolters_modes():
    pii = load("").pii_sanitizer
    assert (str(pii.url), pii.restoration, pii.streaming) == (
        "http://127.0.0.1:4100/sanitize",
        "trusted_downstream",
        "restore",
    )
    assert (
        str(load('[sanitizer]\nhost = "::"\nport = 9\nworkers = 2').pii_sanitizer.url)
        == "http://[::1]:9/sanitize"
    )
    pii = load(SANITIZER).pii_sanitizer
    assert (pii.enabled, pii.failure_mode, pii.restoration, pii.streaming) == (
        True,
        "fail_closed",
        "never",
        "reject",
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[pii_sanitizer]", "url is required"),
        (f'{SANITIZER}restoration = "caller_authorized"', "needs restore_url"),
        (f'{SANITIZER}streaming = "restore"', 'needs restore_stream_url; .* other than "never"'),
        (f'{SANITIZER}failure_mod = "fail_open"', 'nearest is "failure_mode"'),
        (f'{SANITIZER}auth = {{ bearer = {{ token_env = "UNSET_TOKEN" }} }}', "UNSET_TOKEN is not set"),
        (f'{SANITIZER}tls = {{ ca_file = "{__file__}" }}', "cannot read PEM"),
        (f'{SANITIZER}tls = {{ cert_file = "{__file__}" }}', "PEM certificate"),
        ('[pii_sanitizer]\nurl = "pii.test/sanitize"', "starts with http://"),
        ('[pii_sanitizer]\nurl = "http://me:vk-hush@pii.test/"', "no user or password"),
        ('[pii_sanitizer]\nurl = "http://0xa9fe0709/sanitize"', "pii_sanitizer.url: egress.block_link_local"),
        (
            f'{PROVIDER}egress_proxy = "http://10.0.0.1"\n[egress]\nblock_private = true',
            "egress_proxy: egress.block_private",
        ),
        (f'{PROVIDER}kind = "antropic"', 'nearest is "anthropic"'),
        (f'{PROVIDER}[[routes]]\nmodel = "m"\ntargets = [{{ provider = "locl" }}]', 'nearest is "local"'),
        ('[server]\nstore_url = "redis://:vk-hush@store.test"', "move the password to store_password_env"),
        ('[server]\nstore_url = "redis://store.test?password=vk-hush"', "move the password"),
        ('[server]\nhost = "0.0.0.0"', "beyond loopback"),
        ("[server]\nrequire_auth = true", "there are no"),
        (KEY * 2, r"virtual_keys\[1\].key: repeats"),
        ('[[virtual_keys]]\nkey = " "', "one line of ASCII"),
    ],
)
def test_a_bad_config_names_the_cause_and_no_secret(text, problem):
    with pytest.raises(ConfigError, match=problem) as raised:
        load(text)
    assert "hush" not in str(raised.value)


def test_every_problem_is_reported_at_once():
    with pytest.raises(ConfigError) as raised:
        load('[server]\nprot = 1\n[cache]\nenabled = "perhaps"\n[sanitizer]\nport = 0\n[egres]')
    assert len(raised.value.problems) == 4


def test_with_no_providers_the_callers_key_goes_to_its_dialects_home():
    """Only the choice is made here: nothing is called."""
    config = load("")

    def provider_for(path, headers):
        caller = Callers(config).authenticate(headers)
        return Router(config).route(caller, find_call("POST", path), "some-model", None)[0].provider

    assert provider_for("/v1/messages", {"x-api-key": "own"}) == "anthropic"
    assert provider_for("/v1/embeddings", {"authorization": "Bearer own"}) == "openai"
    with pytest.raises(GatewayError, match="No route"):
        provider_for("/v1/rerank", {"authorization": "Bearer own"})
    with pytest.raises(GatewayError, match='"demo"'):
        provider_for("/v1/responses", {})


def test_with_no_providers_anthropic_version_chooses_anthropic_on_any_path(tmp_path):
    """Without a key the gateway names its choice, and calls nobody."""
    with LocalGateway(tmp_path, "") as gateway:
        assert "no key for openai" in gateway.ask("hi").text
        assert "no key for anthropic" in gateway.ask("hi", headers={"anthropic-version": "2023-06-01"}).text


def test_the_description_warns_and_shows_no_secret():
    store = '[server]\nstore_url = "redis://vk-hush@store.test"\n'
    text = "\n".join(
        describe(load(f'{store}{KEY}{PROVIDER}api_key = "vk-hush"\n{SANITIZER}failure_mode = "fail_open"'))
    )
    assert "unsanitized" in text
    assert "hush" not in text


def test_only_weakenings_are_reported():
    strict = load(f'{KEY}models = ["m"]\n{SANITIZER}direction = "both"\n[egress]\nblock_private = true')
    loose = load(f'{KEY}{SANITIZER}failure_mode = "fail_open"')
    assert weakenings(loose, strict) == []
    assert weakenings(strict, loose) == [
        "answers are no longer sanitized",
        "failure_mode is now fail_open",
        "egress.block_private is off",
        "virtual key app may use more models or providers",
    ]
