import pytest
import trustme

from tests.support import services

# A slow machine must not shed the hundreds of requests that wait at once.
PATIENT = 'ner = "none"\n' + services.PATIENT


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    with services.sanitizer(tmp_path_factory.mktemp("plain"), PATIENT) as server:
        yield server


@pytest.fixture(scope="session")
def secure(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secure"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    config = PATIENT + 'tls = { cert_file = "server.pem", key_file = "server.pem" }'
    with services.sanitizer(folder, config) as server:
        server.url = server.url.replace("http", "https")
        yield server
