import json

import pytest

from nymgate.core.detect.reading import Reading
from tests.detect.marked import bundled, check, jumble, key_block, unmarked

LAYOUTS = {
    "tab": ("", "{n}\t"),
    "cat -n": ("", "{n:6}\t"),
    "arrow": ("", "{n:6}→"),
    "colon": ("", "{n}: "),
    "grep -n": ("", "{n}:"),
    "grep -rn": ("", "deploy/app-2.yaml:{n}:"),
    "quote": ("", "> "),
    "nested quote": ("", "> > "),
    "added": ("@@ -0,0 +1,9 @@\n", "+"),
    "removed": ("--- a/x\n+++ b/x\n@@ -1,9 +0,0 @@\n", "-"),
    "context": ("@@ -1,9 +1,9 @@\n", " "),
    "patch": ("*** Begin Patch\n*** Add File: x\n", "+"),
    "numbered diff": ("116\t@@ -0,0 +1,9 @@\n", "{n}\t+"),
}
KEY = [f"⟦{line}⟧" for line in key_block().split("\n")]
FILES = {
    "pair": ["env:", "  - name: SMTP_PASSWORD", "    value: ⟦mellow-otter-lamp⟧"],
    "table": ["ward,mrn,phone", "East,⟦447120⟧,⟦5550134⟧", "West,⟦447121⟧,⟦5550135⟧"],
    "tabs": ["mrn\tward", "⟦447120⟧\tEast", "⟦447121⟧\tWest"],
    "code": ["def read():", "    return pw", "", "pin =", "", "password:", ""],
    "escapes": ['log("a\\nb")', 'log("c\\n")', "- name: SMTP_PASSWORD", "  value: ⟦mellow-otter-lamp⟧"],
    "key": ["before", *KEY, "after"],
    "start of a key": KEY[:4],
    "end of a key": [*KEY[2:], "after"],
    "last line of a key": KEY[-2:],
    "middle of a key": KEY[2:5],
}


def laid_out(layout, lines, newline="\n"):
    head, prefix = LAYOUTS[layout]
    return head + newline.join(prefix.format(n=n) + line for n, line in enumerate(lines, 117))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("file", FILES)
def test_detectors_read_past_layout_and_no_span_covers_it(layout, file):
    check(laid_out(layout, FILES[file]))
    check(laid_out(layout, FILES[file], "\r\n"))
    check(json.dumps({"output": "\n" + laid_out(layout, FILES[file])}, ensure_ascii=False))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tagger_is_shown_no_line_number(layout):
    check(laid_out(layout, ["    return pw", "", "def pin():", "    return token"] * 3), detector=bundled())


@pytest.mark.parametrize(
    "marked",
    [
        "mrn\tward\n⟦447120⟧\tEast\n⟦447121⟧\tWest",
        "⟦+44 161 496 0233⟧\n⟦+44 161 496 0234⟧\n⟦+44 161 496 0235⟧",
        "mrn\tward\n⟦447120⟧\tEast\n⟦447150⟧\tWest\n⟦447151⟧\tWest\n⟦447152⟧\tEast",
        "- home\n⟦+44 161 496 0233⟧",
        "10:15 standup\n11:30 review",
        "⟦2001:db8::7c4e:1⟧\n⟦2002:db8::7c4e:2⟧",
        "INV-1001-A paid\nINV-1002-B open",
        "⟦10.4.0.17⟧:22: refused",
        "+----+\n+----+\n+----+",
        ">>> 1 + 1\n2",
    ],
)
def test_data_is_not_taken_for_layout(marked):
    assert Reading(unmarked(marked)).text == unmarked(marked)
    check(marked)


def test_a_diff_needs_no_head():
    check("+- name: DB_PASSWORD\n+  value: ⟦mellow-otter-lamp⟧")
    check("-password: ⟦lanternfish⟧\n+password: ⟦otterfish⟧\n " + "\n+".join(KEY))


def test_the_lines_around_a_match_of_grep():
    check("a/b.yml-7-  - name: DB_PASSWORD\na/b.yml:8:    value: ⟦mellow-otter-lamp⟧\n--")


def test_the_path_before_a_line_number_is_still_read():
    check("/home/⟦oquill⟧/a.py:3:x = 1\n/home/⟦oquill⟧/b.py:9:y = 2", "PERSON", bundled())


def test_a_key_without_its_first_line_is_known_by_how_it_begins():
    check("⟦MIIEowIBAAKCAQEA" + jumble(48) + "⟧", "SECRET")
    check("MIIDdzCCAl+gAwIB" + jumble(48))  # a certificate
