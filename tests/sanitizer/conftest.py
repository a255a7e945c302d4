import pytest

from tests.sanitizer.harness import Local


@pytest.fixture
def local(tmp_path):
    return Local(tmp_path)
