import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner

from nymgate.cli.main import main
from nymgate.core.detect.detector import Detector
from tests.sanitizer.harness import CARD, EMAIL, chat, post
from tests.support import services

CONFIG = """
[sanitizer]
ner = "none"
state_dir = "state"
max_body_bytes = 1_000_000

[policy.entities]
EMAIL_ADDRESS = "redact"
IP_ADDRESS = "observe"

[[rules]]
name = "no-cards"
scope = { org = "bank" }
entities = { CREDIT_CARD = "block" }
"""
NOTE = f"Grüße 😀\nmail {EMAIL}\n"
MASKED = NOTE.replace(EMAIL, "<EMAIL_ADDRESS>")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "nymgate.toml").write_text(CONFIG)
    monkeypatch.setenv("NYMGATE_CONFIG", str(tmp_path / "nymgate.toml"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def scan(*arguments, stdin=None):
    return CliRunner().invoke(main, ["scan", *map(str, arguments)], input=stdin, catch_exceptions=False)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def on_terminal(*arguments, setup="", **env):
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-c",
        f"{setup}\nfrom nymgate.cli.main import main; main()",
        "scan",
        *arguments,
    ]
    env = {**os.environ, "NO_COLOR": "", "TERM": "xterm", **env}
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env), open(ours, "rb", 0) as screen:
        os.close(theirs)
        with suppress(OSError):
            while chunk := screen.read(65536):
                shown += chunk
    return shown.decode()


def test_it_gives_what_the_sanitizer_gives(folder):
    text = f"I am Maren Tolvaas, {EMAIL}. Maren pays with {CARD}.\n"
    long = "".join(f"Row {number} went to user{number}@example.org on time.\n" for number in range(4000))
    body = chat(text, {"role": "tool", "tool_call_id": "call_1", "content": '{"ssn": 536907821}'})
    with services.sanitizer(folder) as server:
        for content, source in ((text, text), (long, long), (body, json.dumps(body, indent=1))):
            real = post(server, "/sanitize", content=content, tenant={"org": "acme"}).json()["content"]
            shown = scan("-", "--config", server.config, "--org", "acme", stdin=source).stdout
            assert (json.loads(shown) if content is body else shown) == real != content


@pytest.mark.parametrize(
    ("saved", "options", "expected"),
    [
        (NOTE.encode(), [], MASKED),
        (NOTE.encode("utf-8-sig"), [], MASKED),
        (NOTE.replace("\n", "\r\n").encode(), [], MASKED.replace("\n", "\r\n")),
        (NOTE.replace("\n", "\r").encode(), [], MASKED.replace("\n", "\r")),
        (f"{NOTE}\0\0".encode(), [], f"{MASKED}\0\0"),
        (NOTE.upper().encode(), [], MASKED.upper()),
        (NOTE.encode("utf-16"), ["--encoding", "UTF-16"], MASKED),
    ],
)
def test_files_as_people_save_them(folder, saved, options, expected):
    write(folder, {"note.txt": saved})
    result = scan("note.txt", *options)
    assert (result.exit_code, result.stdout_bytes.decode()) == (1, expected)
    assert scan("note.txt", "--list", *options).stdout == "note.txt:2:6: EMAIL_ADDRESS redact (policy)\n"


def test_a_body_with_a_bom_is_still_walked(folder):
    body = f'{{\r\n "model": "m",\r\n "seed": {CARD},\r\n "input": "caf\\u00e9\\n{EMAIL}"\r\n}}'
    write(folder, {"body.json": body.encode("utf-8-sig")})
    assert scan("body.json", "--list").stdout == "body.json:4:23: EMAIL_ADDRESS redact (policy)\n"
    assert "CREDIT_CARD" in scan("body.json", "--list", "--text").stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x7fELF\x02\xff\0\0", "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0", "it is broken"),
        (NOTE.encode("utf-16"), "UTF-16"),
        (EMAIL.encode("utf-16-le"), "UTF-16"),
        (f"{EMAIL}\nGrüße".encode("cp1252"), "line 2 is not UTF-8"),
        (b"a" * 1_000_001, "max_body_bytes"),
        (b'{"model": "m", "input": [1, 2]}', "Token ids"),
        (b"[" * 150 + b"]" * 150, "nested"),
        (None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_was_not_scanned_is_never_clean(folder, content, cause):
    write(folder, {"file": content} if content else {})
    result = scan("file", "--fail-on", "never")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert EMAIL not in result.stderr


def test_a_detector_fault_is_not_clean_either(monkeypatch):
    def fail(self, texts, *_):
        raise RuntimeError(texts)

    monkeypatch.setattr(Detector, "scan", fail)
    result = scan("-", stdin=NOTE)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "a detector failed" in result.stderr
    assert EMAIL not in result.stderr


@pytest.mark.parametrize(
    ("text", "options", "code"),
    [
        ("Nothing here.", [], 0),
        ("", [], 0),
        ("Ping 81.2.69.160", [], 1),
        ("Ping 81.2.69.160", ["--fail-on", "mask"], 0),
        (NOTE, ["--fail-on", "redact"], 1),
        (NOTE, ["--fail-on", "block"], 0),
        (NOTE, ["--fail-on", "never"], 0),
        (NOTE, ["--entities", "credit_card,secret"], 0),
        (NOTE, ["--entities", "EMAIL"], 2),
        (NOTE, ["--encoding", "hex"], 2),
        ("data:image/png;base64,AAAA", [], 2),
        ('{"messages": [{"role": "tool", "content": "data:image/png;base64,AAAA"}]}', [], 1),
    ],
)
def test_exit_codes(text, options, code):
    assert scan("-", *options, stdin=text).exit_code == code


def test_a_block_prints_no_text():
    result = scan("-", "--org", "Bank", "--fail-on", "block", stdin=f"Card {CARD}")
    assert (result.exit_code, result.stdout) == (1, "")
    assert 'rule "no-cards" blocks' in result.stderr


def test_json_holds_no_value(folder):
    write(folder, {"a.json": json.dumps({EMAIL: ["81.2.69.160", CARD]}), "b.bin": b"\xff\0"})
    result = scan("a.json", "b.bin", "--json", "--org", "bank")
    first, second = json.loads(result.stdout)["files"]
    assert first["findings"][0] == {
        "entity_type": "EMAIL_ADDRESS",
        "mode": "redact",
        "rule": "policy",
        "placeholder": "<EMAIL_ADDRESS>",
        "line": 1,
        "column": 3,
        "start": 2,
        "end": 2 + len(EMAIL),
    }
    assert (len(first["findings"]), first["read_as"], first["blocked"]["rule"]) == (3, "json", "no-cards")
    assert "binary" in second["not_scanned"]
    assert not any(value in result.output for value in (EMAIL, CARD[-4:], "81.2.69"))


def test_a_folder_is_listed_in_order_and_nothing_is_passed_over(folder):
    files = ["src/b.txt", "src/.env", "src/sub/c.txt", "src/.git/log", "src/vendor/d.txt", "outside/e.txt"]
    write(folder, dict.fromkeys(files, NOTE) | {"src/logo.png": b"\xff\0"})
    (folder / "src/loop").symlink_to(folder / "src")
    (folder / "src/away").symlink_to(folder / "outside")
    os.mkfifo(folder / "src/pipe")
    result = scan("src", "--exclude", "vendor/")
    assert [line.partition(":")[0] for line in result.stdout.splitlines()] == sorted(files[:3])
    missed = [line.partition(":")[0] for line in result.stderr.splitlines() if ": not scanned: " in line]
    assert (result.exit_code, missed) == (2, ["src/logo.png", "src/pipe", "src/away"])
    assert scan("src", "--exclude", "*.png", "--exclude", "src/pipe", "--exclude", "away").exit_code == 1
    assert scan("src", "--exclude", "*").exit_code == 2


def test_many_files_keep_their_order_across_workers(folder):
    names = [f"many/{number:04}.txt" for number in range(700)]
    write(folder, dict.fromkeys(names, NOTE))
    assert scan("many").stdout.splitlines() == [
        f"{name}:2:6: EMAIL_ADDRESS redact (policy)" for name in names
    ]


def test_a_terminal_gets_colour_and_no_control_characters_from_files(folder):
    hostile = "\x1b]0;title\x07 \x9b2J \u202e back\rspace\x08"
    write(folder, {"note": f"{hostile} {EMAIL}\r\n", "odd/\x1b[2J\n.txt": EMAIL})
    shown = on_terminal("note")
    assert r"\x1b]0;title\x07 \x9b2J \u202e back\rspace\x08" in shown
    assert "\x1b[35m\x1b[1m<EMAIL_ADDRESS>\x1b[0m\r\n" in shown
    plain = on_terminal("odd", NO_COLOR="1")
    assert plain.startswith(r"odd/\x1b[2J\n.txt:1:1: EMAIL_ADDRESS")
    assert "\x1b" not in plain
    assert scan("note").stdout.startswith(hostile)


def test_long_work_shows_progress(folder):
    write(folder, {"note": NOTE})
    shown = on_terminal("note", setup="from nymgate.cli import scan_output; scan_output._QUIET_SECONDS = 0")
    assert shown.index("Scanning") < shown.index("100%") < shown.index("<EMAIL_ADDRESS>")
