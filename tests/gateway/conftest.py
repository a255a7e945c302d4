from contextlib import ExitStack

import pytest

from tests.support import services
from tests.support.local_gateway import LocalGateway, routes_to, sanitizer_table
from tests.support.scripted_sanitizer import ScriptedSanitizer

# Names come from a list, so that these tests do not move with the tagger.
POLICY = r"""
ner = "none"
[[policy.deny_lists]]
name = "CLIENT"
terms = ["Maren Holloway", 'Teodor "Teo" Brask\Vik', "Zoë Ångström"]
[[rules]]
name = "no-cards"
scope = { org = "bank" }
entities = { CREDIT_CARD = { mode = "block" } }
"""


@pytest.fixture(scope="session")
def sanitizer(tmp_path_factory):
    with services.sanitizer(tmp_path_factory.mktemp("listed-names"), services.PATIENT + POLICY) as process:
        yield process


@pytest.fixture
def mock():
    with ScriptedSanitizer() as server:
        yield server


@pytest.fixture
def start(tmp_path):
    """Starts a gateway with the given config."""
    with ExitStack() as stack:
        yield lambda config, dns=None: stack.enter_context(LocalGateway(tmp_path, config, dns))


@pytest.fixture
def mocked(start, provider, mock):
    """Starts a gateway between the provider and the scripted sanitizer. Keywords go into [pii_sanitizer]."""

    def start_mocked(config="", route="", key="", **settings):
        return start(config + routes_to(provider.url, key, route) + sanitizer_table(mock.url, **settings))

    return start_mocked


@pytest.fixture
def real(start, provider, sanitizer):
    """Starts a gateway that finds the real sanitizer as `nymgate up` would."""

    def start_real(config="", route="", key=""):
        local = f"[sanitizer]\nport = {sanitizer.port}\n"
        return start(config + routes_to(provider.url, key, route) + local)

    return start_real


@pytest.fixture
def gateway(real):
    return real()
