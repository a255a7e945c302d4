import pytest

from nymgate.common.config import ConfigError, ConfigFile
from nymgate.sanitizer.config import ServiceTables


def load(tmp_path, data):
    path = tmp_path / "nymgate.toml"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return ConfigFile.read(path).parse(ServiceTables).sanitizer


def test_a_file_saved_on_windows_reads_the_same_and_paths_follow_it(tmp_path):
    settings = load(tmp_path, b'\xef\xbb\xbf[sanitizer]\r\nport = 5000\r\nstate_dir = "state"\r\n')
    assert (settings.port, settings.state_dir) == (5000, tmp_path / "state")


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("[Sanitizer]", 'Sanitizer: unknown key; the nearest is "sanitizer"'),
        ("[sanitizer]\nworker = 2", 'sanitizer.worker: unknown key; the nearest is "workers"'),
        ('[sanitizer]\nauth.bearer.token = "hunter2"', 'the nearest is "token_env"'),
        ('[sanitizer]\nauth.bearer.token_env = "hunter2"', "is not set"),
        ('[sanitizer]\nauth.bearer.token_env = "NOT_SET_ANYWHERE"', "NOT_SET_ANYWHERE is not set"),
        ('[sanitizer]\nhost = "0.0.0.0"', "needs auth"),
        ('[sanitizer]\nner = "spacy"', '"bundled", "none" or the path'),
        ('[sanitizer]\nvault_url = "redis://127.0.0.1"', "NYMGATE_PLACEHOLDER_KEY"),
        ('[sanitizer]\nvault_url = "redis://:hunter2@127.0.0.1"', "vault_password_env"),
        ('[sanitizer]\nport = "hunter2', "line 2|end of document"),
        ("[sanitizer]\nhost = “localhost”", "LEFT DOUBLE QUOTATION MARK"),
        ("[sanitizer]".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_problem_names_its_file_and_cause_but_no_secret(tmp_path, written, cause):
    with pytest.raises(ConfigError, match=cause) as caught:
        load(tmp_path, written)
    assert "nymgate.toml" in str(caught.value) and "hunter2" not in str(caught.value)
