"""A deny-list works as it was saved, or is refused with the line named."""

import re

import pytest

from nymgate.common.config import ConfigError
from tests.sanitizer.harness import PLACEHOLDER, Local


def hider(folder, name, saved):
    (folder / name).write_bytes(saved.encode())
    local = Local(folder, f'[[policy.deny_lists]]\nfile = "{folder / name}"')
    return lambda text: PLACEHOLDER.sub("*", local.hide(text))


@pytest.mark.parametrize("name", ["terms.txt", "terms.csv"])
@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("Vexmoor Ltd,", "Vexmoor Ltd"),
        ("Vexmoor Ltd;;", "Vexmoor Ltd"),
        ("Vexmoor Ltd, , ", "Vexmoor Ltd"),
        (",Vexmoor Ltd\t", "Vexmoor Ltd"),
        ('"Vexmoor, Ltd",""', "Vexmoor, Ltd"),
        ('"Vexmoor ""Blue"" Ltd";', 'Vexmoor "Blue" Ltd'),
        ('"Blue" Vexmoor', '"Blue" Vexmoor'),
        ("• Vexmoor Ltd", "Vexmoor Ltd"),
        ("12. Vexmoor Ltd", "Vexmoor Ltd"),
        ("1. FC Vexmoor", "1. FC Vexmoor"),
        ("Vexmoor Ltd  # until May", "Vexmoor Ltd"),
        ("Vexmoor #4", "Vexmoor #4"),
        ("“Vexmoor Ltd”", "Vexmoor Ltd"),
        ("Weißdorn AG", "WEISSDORN AG"),
        ("WEISSDORN AG", "Weißdorn AG"),
        ("Kırmızı Ltd", "KIRMIZI LTD"),
    ],
)
def test_a_term_matches_however_it_was_saved(tmp_path, name, line, text):
    hide = hider(tmp_path, name, f"Nightjar\r\n,,\r\n{line}\r\n")
    # Quotes stay visible between the parts of a value.
    hidden = re.sub(r'["*][ "*]*["*]', "*", hide(f"Große Grüße, {text} and Nightjar, not Vexmoor"))
    assert hidden == "Große Grüße, * and *, not Vexmoor"


def test_a_typed_comma_before_a_legal_suffix_belongs_to_its_term(tmp_path):
    assert hider(tmp_path, "terms.txt", "Orrery, Inc.,\n")("Orrery, Inc. and Zed, Inc.") == "* and Zed, Inc."


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        *(("terms.txt", f"Vexmoor{mark}4471", "more than one column") for mark in ",;|\t"),
        ("terms.txt", '"Vexmoor", "Orrery"', "more than one column"),
        ("terms.csv", "Vexmoor, Inc.", "more than one column"),
        ("terms.txt", "Vexmoor, 4471", "more than one column"),
        ("terms.txt", "Vexmoor Ltd, Incline AG", "more than one column"),
        ("terms.csv", '"Vexmoor\nLtd"', "opens a quote"),
        ("terms.txt", "V\0e\0x\0", "UTF-8"),
    ],
)
def test_a_line_that_could_mean_two_things_is_refused(tmp_path, name, line, cause):
    with pytest.raises(ConfigError, match=f"{name}: line 2 .*{cause}") as caught:
        hider(tmp_path, name, f"Nightjar\n{line}\n")
    assert "Vexmoor" not in str(caught.value)


def test_a_sheet_of_empty_cells_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="holds no terms"):
        hider(tmp_path, "terms.csv", ',,\n"",\n')
