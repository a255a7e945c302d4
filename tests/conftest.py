import pytest
from hypothesis import HealthCheck, settings

from tests.support import services
from tests.support.provider import Provider

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture(scope="session")
def default_sanitizer(tmp_path_factory):
    """The real sanitizer with its default policy, shared by tests that leave it running."""
    with services.sanitizer(tmp_path_factory.mktemp("sanitizer"), services.PATIENT) as process:
        yield process
