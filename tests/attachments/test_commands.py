"""Files in `nymgate scan` and the library."""

import faulthandler
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from nymgate import RefusedError, Sanitizer
from nymgate.cli.main import main
from tests.attachments.files import forms_within_forms, mail, pdf, png, read
from tests.sanitizer.harness import EMAIL, PLACEHOLDER


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "nymgate.toml").write_text(
        '[sanitizer]\nner = "none"\nstate_dir = "state"\n[policy]\nimages = "redact"'
    )
    (folder / "in").mkdir()
    files = {
        "bill.pdf": pdf("Cover", f"To {EMAIL}"),
        "locked.pdf": pdf("Secret", encrypt="open sesame"),
        "note.eml": mail("Hello", To=EMAIL),
        "shot.png": png(f"To {EMAIL}"),
    }
    for name, data in files.items():
        (folder / "in" / name).write_bytes(data)
    return folder


def scan(folder, *arguments, **options):
    return CliRunner().invoke(main, ["scan", "--config", str(folder / "nymgate.toml"), *arguments], **options)


def test_scan_prints_a_documents_sanitized_text(folder):
    result = scan(folder, "-", input=(folder / "in/bill.pdf").read_bytes())
    assert (result.exit_code, PLACEHOLDER.sub("*", result.stdout)) == (
        1,
        "[Page 1]\nCover\n\n[Page 2]\nTo *\n",
    )


def test_scan_lists_a_folders_files_and_the_one_that_it_cannot_read(folder):
    result = scan(folder, "--json", str(folder / "in"))
    bill, locked, note, shot = json.loads(result.stdout)["files"]
    assert result.exit_code == 2 and "locked with a password" in locked["not_scanned"]
    places = [[(each["line"], each["column"]) for each in file["findings"]] for file in (bill, note, shot)]
    assert places == [[(5, 4)], [(1, 5)], [(1, 4)]]
    assert "MIME-Version" in scan(folder, "--text", str(folder / "in/note.eml")).stdout


def test_scan_goes_on_past_a_file_that_brings_its_reader_down(tmp_path):
    # Or pytest would print the crash as if it were its own.
    os.register_at_fork(after_in_child=faulthandler.disable)
    config = f'[sanitizer]\nner = "none"\nstate_dir = "state"\nworker_memory_bytes = {64 << 20}'
    (tmp_path / "nymgate.toml").write_text(config)
    (tmp_path / "a.pdf").write_bytes(pdf(forms_within_forms))
    (tmp_path / "b.pdf").write_bytes(pdf(EMAIL))
    result = scan(tmp_path, "--json", str(tmp_path / "a.pdf"), str(tmp_path / "b.pdf"))
    hostile, plain = json.loads(result.stdout)["files"]
    assert "crashed or hung" in hostile["not_scanned"] and len(plain["findings"]) == 1


def test_the_library_takes_a_path_or_bytes(folder):
    sanitizer = Sanitizer(folder / "nymgate.toml")
    result = sanitizer.sanitize(folder / "in/shot.png")
    assert PLACEHOLDER.sub("*", result.content) == "To *"
    assert result.restore(result.content) == f"To {EMAIL}"
    assert result.attachments.redacted == 1 and "tolvaas" not in read(result.picture).text
    with pytest.raises(RefusedError, match="locked with a password"):
        sanitizer.sanitize(folder / "in/locked.pdf")
    # PDFium itself is not safe between threads.
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(sanitizer.sanitize, [pdf(f"Page {number}") for number in range(40)])
    assert [each.content for each in results] == [f"Page {number}\n" for number in range(40)]
