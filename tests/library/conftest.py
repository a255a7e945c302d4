import pytest

from nymgate import Sanitizer


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    config = tmp_path_factory.mktemp("library") / "nymgate.toml"
    config.write_text('[sanitizer]\nstate_dir = "state"\n')
    return Sanitizer(config)
