import pytest

from tests.conformance.host import Host


@pytest.fixture(scope="module")
def host():
    running = Host()
    yield running
    running.stop()
