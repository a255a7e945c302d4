import pytest

from tests.conformance.host import Host


@pytest.fixture(scope="module")
def host():
    with Host() as running:
        yield running
