"""`nymgate conformance`, as people run it."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from nymgate.cli.main import main
from nymgate.contract.conformance import CASES
from tests.conformance.variants import BROKEN, EXAMPLE, Variant, edit, on_reply
from tests.support.services import BIN, Process, free_port

CLOSE = "stream/close/releases-held"
SHOULD = "restore/count/is-right"


def conformance(*arguments, **env):
    return CliRunner().invoke(main, ["conformance", *map(str, arguments)], env=env, catch_exceptions=False)


def test_the_example_as_the_docs_run_it(tmp_path):
    port = free_port()
    with Process([sys.executable, EXAMPLE, port], tmp_path, port, {"SANITIZER_TOKEN": "sesame"}) as example:
        command = [BIN / "nymgate", "conformance", example.url, "--strict", "--bearer-env", "SANITIZER_TOKEN"]
        done = subprocess.run([*command, "--json", "-"], env=example.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = {(each["http"], each["outcome"]) for each in json.loads(done.stdout)["results"]}
    assert seen == {("1.1", "passed"), ("2", "skipped")}
    assert f"{len(CASES)} skipped: HTTP/2 is not offered" in done.stderr
    assert "sesame" not in done.stdout + done.stderr


def test_a_failure_is_in_every_report(host, tmp_path):
    url = host.serve(BROKEN[CLOSE].make_app())
    files = ["--json", tmp_path / "r.json", "--junit", tmp_path / "r.xml"]
    done = conformance(
        f"{url}/sanitize", "--http", "1.1", "--case", "stream/close/*", "--case", "*/auth", *files
    )
    assert done.exit_code == 1
    assert re.search(
        r'MUST: close returns all.*\n.*\n.*expected: "<EMAIL_ADDRESS_1"\n.*actual: +""', done.stdout
    )

    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["version"], report["ok"]) == (1, False)
    assert report["summary"] == {"MUST": {"passed": 3, "failed": 1, "skipped": 3}}
    [row] = [each for each in report["results"] if each["outcome"] == "failed"]
    assert (row["id"], row["expected"], row["actual"]) == (CLOSE, '"<EMAIL_ADDRESS_1"', '""')

    [suite] = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["7", "1", "0", "3"]
    assert '"<EMAIL_ADDRESS_1"' in suite.find(f"testcase[@name='{CLOSE}']/failure").text


def test_a_reply_cannot_write_to_the_terminal_or_break_the_xml(host, tmp_path):
    url = host.serve(on_reply('return web.Response(text="\\x1b[2J\\0[/red]]]><a>", status=500)').make_app())
    done = conformance(url, "--case", "sanitize/hide/in-place", "--junit", tmp_path / "r.xml")
    assert "\x1b" not in done.stdout and "[/red]" in done.stdout
    assert "<a>" in ElementTree.parse(tmp_path / "r.xml").find(".//failure").text


def test_a_should_fails_the_run_only_when_strict(host):
    arguments = [host.serve(BROKEN[SHOULD].make_app()), "--case", SHOULD]
    done = conformance(*arguments)
    assert (done.exit_code, "SHOULD 1 warned" in done.stdout) == (0, True)
    assert conformance(*arguments, "--strict").exit_code == 1


@pytest.mark.parametrize(
    ("broken", "listed", "code", "shown"),
    [
        (True, f"\ufeff{CLOSE}  # saved on Windows\r\n\r\n", 0, "known failure"),
        (True, "stream/close/rel* http/1.1", 0, "known failure"),
        (True, f"{CLOSE} HTTP/2", 1, "failed"),
        (False, CLOSE, 1, "unexpected pass"),
        (
            True,
            "# none\nstream/close/release-held",
            2,
            f"line 2: no case matches stream/close/release-held; the nearest is {CLOSE}",
        ),
        (True, f"{CLOSE} h3", 2, "only HTTP/1.1 or HTTP/2"),
    ],
)
def test_known_failures(host, tmp_path, broken, listed, code, shown):
    (tmp_path / "known").write_bytes(listed.encode())
    url = host.serve((BROKEN[CLOSE] if broken else Variant()).make_app())
    done = conformance(url, "--case", CLOSE, "--known-failures", tmp_path / "known")
    assert (done.exit_code, shown in done.output) == (code, True), done.output


def test_a_shared_secret_and_other_paths(host):
    variant = (
        edit('"authorization"', '"x-rolter-guardrail-secret"')
        + edit('f"Bearer {bearer}"', "bearer")
        + edit('"/sanitize"', '"/a"')
        + edit('"/restore"', '"/b"')
        + edit('"/restore-stream"', '"/c"')
    )
    url = host.serve(variant.make_app("sesame"))
    urls = ["--sanitize-url", f"{url}/a", "--restore-url", f"{url}/b", "--restore-stream-url", f"{url}/c"]
    cases = ["--case", "*/auth", "--case", "*/equals-buffered"]
    done = conformance(url, *urls, *cases, "--http", "1.1", "--secret-env", "SECRET", SECRET="sesame")
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "MUST   4 passed")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["{url}"], "answered 401"),
        (["{url}/elsewhere", "--bearer-env", "TOKEN"], "check the URL"),
        (["{url}", "--bearer-env", "TOKEN", "--http", "2"], "over HTTP/2"),
        (["{url}", "--bearer-env", "UNSET_HERE"], "environment variable that is set"),
        (["{url}", "--sample", "fixed"], "needs {n}"),
        (["{url}", "--ca", str(EXAMPLE)], "as PEM"),
        (["{url}", "--case", "stream/*/duplx"], "the nearest is stream/lines/duplex"),
        (["localhost:8000"], "not an http:// or https:// URL"),
    ],
)
def test_a_run_that_cannot_start_names_the_cause(host, arguments, cause):
    url = host.serve(Variant().make_app("sesame"))
    done = conformance(*(each.format(url=url) for each in arguments), TOKEN="sesame")
    assert (done.exit_code, cause in done.stderr) == (2, True), done.output


def test_nobody_listens(host):
    host.stop()
    done = conformance(host.url)
    assert (done.exit_code, "cannot reach" in done.stderr) == (2, True)


def test_list():
    assert [line.split()[1] for line in conformance("--list").stdout.splitlines()] == [
        case.id for case in CASES
    ]
