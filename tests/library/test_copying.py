"""A model that copies a file, and escapes what it sees, writes the file's own bytes. Real interpreters judge."""

import json
import random
import re
import shlex
import sqlite3
import subprocess

import pytest

from tests.support.services import find_program

AWKWARD = [*"\"'`$\\&|;<>(){}#!%*", "${", "$(", "\\n", "\\t", "\\u00e9", "\\\\", "''", "é"]
NAMES = ["Siobhan O'Dwyer", "Zoë Ångström", 'Teodor "Teo" Brask', "Дмитрий Соколов", "Maria D'Angelo"]
BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def word(rng):
    """Distinctive, so that the test can tell whether it got out."""
    return "".join(rng.choices("BCDFGHKL", k=2) + rng.choices("qwxzv", k=4) + rng.choices("23456789", k=2))


def make_file(rng):
    """The text, and pieces of it that must not be sent."""
    pieces = [word(rng) for _ in range(3)]
    password = "".join(piece + rng.choice(AWKWARD) for piece in pieces[:2]) + pieces[2]
    key_lines = ["".join(rng.choices(BASE64, k=64)) for _ in range(3)]
    key = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *key_lines, "-----END PRIVATE KEY-----"])
    name = rng.choice(NAMES)
    record = {
        "full_name": name,
        "password": password,
        "private_key": key + "\n",
        "customer_id": rng.randrange(10**7, 10**8),
        "url": f"https://db.example.org/login?token={word(rng)}{word(rng)}{word(rng)}",
    }
    both = pieces + key_lines
    return rng.choice(
        [
            (json.dumps(record, indent=rng.choice([None, 2]), ensure_ascii=rng.random() < 0.7), both),
            (json.dumps({"body": json.dumps(record)}), both),
            (json.dumps(record).replace("/", "\\/"), both),
            (f"# by {name}\nDB_PASSWORD={password}\nHOME_DIR=C:\\Users\\app", pieces),
            (f"DATABASE_URL=postgres://app:{password}@db.example.org/app", pieces),
            (f"owner: {name}\nkey: |\n  " + key.replace("\n", "\n  "), key_lines),
            (key.replace("\n", "\r\n"), key_lines),
            (f"name,email\n{name},{word(rng)}@example.org\n![{name}](https://img.example.org/a.png)", []),
        ]
    )


LAYOUTS = {
    "plain": (lambda number, line: line, ""),
    "numbered": (lambda number, line: f"{number:6}\t{line}", r"(?m)^ *\d+\t"),
    "arrows": (lambda number, line: f"{number:6}→{line}", r"(?m)^ *\d+→"),
    "diff": (lambda number, line: f"+{line}", r"(?m)^\+"),
}


def run(*command, folder, given=None):
    return subprocess.run(command, input=given, capture_output=True, check=True, cwd=folder).stdout


def in_double_quotes(text):
    return '"' + re.sub(r'[\\"$`]', r"\\\g<0>", text) + '"'


def in_a_template(text):
    return "`" + re.sub(r"\\|`|\$\{", r"\\\g<0>", text).replace("\r", "\\r") + "`"


def as_a_patch(text):
    lines = text.split("\n")
    return f"--- /dev/null\n+++ b/copy\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(
        f"+{each}\n" for each in lines
    )


def apply_patch(patch, folder):
    run(find_program("git"), "apply", "--whitespace=nowarn", folder=folder, given=patch.encode())
    written = (folder / "copy").read_bytes()
    (folder / "copy").unlink()
    return written[:-1]


def shell(command, folder):
    return run("sh", "-c", command, folder=folder)


def node(code, folder):
    return run(find_program("node"), "-e", code, folder=folder)


def sql(query, folder):
    return sqlite3.connect(":memory:").execute(query).fetchone()[0].encode()


# How the model writes the text, and what runs it.
LANGUAGES = {
    "argument": (lambda text: text, lambda text, folder: text.encode()),
    "json": (json.dumps, lambda text, folder: json.loads(text).encode()),
    "single quotes": (lambda text: f"printf %s {shlex.quote(text)}", shell),
    "double quotes": (lambda text: f"printf %s {in_double_quotes(text)}", shell),
    "javascript": (lambda text: f"process.stdout.write({json.dumps(text)})", node),
    "template": (lambda text: f"process.stdout.write({in_a_template(text)})", node),
    "sql": (lambda text: "SELECT '" + text.replace("'", "''") + "'", sql),
    "patch": (as_a_patch, apply_patch),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_copy_has_the_same_bytes(library, tmp_path, language):
    write, interpret = LANGUAGES[language]
    for seed in range(24 if interpret is node else 80):
        rng = random.Random(f"{language}/{seed}")
        text, secrets = make_file(rng)
        show, layout = LAYOUTS[rng.choice(list(LAYOUTS))]
        shown = "\n".join(show(number, line) for number, line in enumerate(text.split("\n"), 98))
        result = library.sanitize({"model": "m", "messages": [{"role": "tool", "content": shown}]})
        seen = result.content["messages"][0]["content"]
        assert not [secret for secret in secrets if secret in seen], seed

        arguments = json.dumps({"code": write(re.sub(layout, "", seen))}, ensure_ascii=rng.random() < 0.5)
        call = {"type": "function_call", "name": "run", "arguments": arguments}
        restored = result.restore(call)["arguments"]
        assert interpret(json.loads(restored)["code"], tmp_path) == text.encode(), seed

        size = rng.choice([1, 3, 17])
        chunks = (arguments[start : start + size] for start in range(0, len(arguments), size))
        assert "".join(result.restore_stream(chunks, tool="run")) == restored, seed
        parsed = result.restore({"type": "tool_use", "name": "run", "input": json.loads(arguments)})
        assert parsed["input"] == json.loads(restored), seed


@pytest.mark.parametrize("line", ["DB_PASSWORD={}", "URL=postgres://app:{}@db.example.org/app"])
@pytest.mark.parametrize("first", ['"', "''", "<", "\\n"])
def test_no_pair_of_awkward_characters_ends_a_password_early(library, line, first):
    for second in AWKWARD:
        seen = library.sanitize(line.format(f"BCqwxz23{first}DFzzvq45{second}GHvvwx67")).content
        assert not re.search("qwxz|zzvq|vvwx", seen), second


@pytest.mark.parametrize(
    "line",
    [
        "CREATE USER app WITH PASSWORD 'BCqwxz23''''DFzzvq45''&GHvvwx67';",
        "const password = `BCqwxz23 DFzzvq45\\`GHvvwx67`;",
    ],
)
def test_a_quoted_password_is_hidden_to_its_closing_quote(library, line):
    assert not re.search("qwxz|zzvq|vvwx", library.sanitize(line).content)


def test_the_marks_of_a_diff_stay_where_a_key_s_line_looks_like_a_phone_number(library):
    lines = ["-----BEGIN " + "PRIVATE KEY-----", "54" + BASE64[2:], BASE64, BASE64[::-1]]
    seen = library.sanitize("".join(f"+{line}\r\n" for line in lines)).content
    assert re.fullmatch(r"(\+<SECRET_\w+>\r\n){4}", seen)


def test_escaped_json_is_still_json_and_its_values_can_be_used(library):
    result = library.sanitize(json.dumps({"full_name": "Zoë Ångström", "customer_id": "88213471"}))
    assert "u00eb" not in result.content and "ngstr" not in result.content
    assert result.restore(f"Dear {json.loads(result.content)['full_name']},") == "Dear Zoë Ångström,"
