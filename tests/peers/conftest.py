import httpx
import pytest


@pytest.fixture(scope="module")
def api(default_sanitizer):
    with httpx.Client(base_url=default_sanitizer.url, timeout=60, trust_env=False) as client:
        yield client
