"""Our sanitizer passes every case, SHOULDs included, however it is reached."""

import pytest
import trustme
from click.testing import CliRunner

from nymgate.cli.main import main
from nymgate.contract.conformance import CASES, Outcome, Settings, run_case
from tests.support import services

SECURED = """
auth = { bearer = { token_env = "TOKEN" } }
tls = { cert_file = "server.pem", key_file = "server.pem", client_ca_file = "ca.pem" }
[policy]
placeholders = "numbered"
"""


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("server", "client"):
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    with services.sanitizer(folder, SECURED, {"TOKEN": "sesame"}) as process:
        yield process


@pytest.mark.parametrize("http", ["1.1", "2"])
@pytest.mark.parametrize("case", [each for each in CASES if not each.id.endswith("/auth")], ids=str)
async def test_defaults_in_cleartext(default_sanitizer, case, http):
    result = await run_case(case, Settings(default_sanitizer.url, timeout=30), http)
    assert result.outcome == Outcome.PASSED, result.explain()


def conformance(secured, *options):
    arguments = [
        "conformance",
        f"https://127.0.0.1:{secured.port}",
        "--bearer-env",
        "TOKEN",
        "--timeout",
        "30",
    ]
    arguments += [str(secured.folder / each) if each.endswith(".pem") else each for each in options]
    return CliRunner().invoke(main, arguments, env={"TOKEN": "sesame"}, catch_exceptions=False)


def test_numbered_over_mutual_tls(secured):
    done = conformance(secured, "--ca", "ca.pem", "--cert", "client.pem")
    passed = [line for line in done.stdout.splitlines() if line.startswith("passed")]
    assert (done.exit_code, len(passed)) == (0, 2 * len(CASES)), done.output


@pytest.mark.parametrize("options", [("--ca", "ca.pem"), ("--cert", "client.pem")])
def test_half_of_mutual_tls_cannot_start(secured, options):
    done = conformance(secured, *options)
    assert (done.exit_code, "cannot reach" in done.stderr) == (2, True), done.output
