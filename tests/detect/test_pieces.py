import base64
import json
import quopri
import random

import pytest

from nymgate.core.detect import pieces
from nymgate.core.detect.pieces import MARGIN, PIECE_LENGTH, split
from nymgate.core.detect.tagger.network import OVERLAP
from tests.detect.marked import bundled, jumble, key_block, merged, patterns_only


def in_pieces(detector, text):
    parts = split(text)
    found = detector.scan([part.text for part in parts], detector.default_types)
    return sorted(span for part, spans in zip(parts, found, strict=True) for span in part.adopt(spans))


def whole(detector, text):
    return detector.scan([text], detector.default_types)[0]


def fragment(chance):
    count = chance.randrange(1, 200)
    numbers = [chance.randrange(10**6, 10**7) for _ in range(count)]
    return chance.choice(
        [
            "The parcel left the depot on time. " * count,
            "".join(f"Ask Odile Quill at o{n}@example.org or 415-555-{n % 10000:04}. " for n in numbers[:40]),
            "\n\nnote,customer_no,phone\n" + "".join(f'"a,\nb",{n},{n + 1}\n' for n in numbers) + "\n",
            "\n\n| Item | MRN |\n|--|--|\n" + "".join(f"| desk | {n} |\n" for n in numbers) + "\n",
            "\nINSERT INTO t (a, passport) VALUES " + ",".join(f"('x', {n})" for n in numbers) + ";\n",
            "\n\n   last_name      mrn\n" + "".join(f"{n % 9}      Quill  {n}\n" for n in numbers) + "\n",
            json.dumps(
                {"columns": ["mrn", "x"], "index": numbers, "data": [[n, "a"] for n in numbers]},
                indent=count % 2 or None,
            ),
            json.dumps(
                {"data": [[n, "a"] for n in numbers * 2], "index": numbers, "columns": ["mrn", "x"]},
                indent=count % 2 or None,
            ),
            "\n\nmrn\tward\tbed\n" + "".join(f"{n}\tEast\n" + "Night shift\n" * (n % 2) for n in numbers),
            json.dumps({"passport": numbers}),
            "\nINSERT INTO t (a, mrn, b) VALUES\n" + "".join(f"('x', '{n}', 1),\n" for n in numbers) + ";\n",
            "\n[['a', 'mrn', 'b'],\n" + "".join(f"['x', '{n}', 1],\n" for n in numbers) + "]\n",
            "<tr><th>MRN</th></tr>" + "".join(f"\n<tr><td>{n}</td></tr>" for n in numbers),
            "\nMRN\n" + "".join(f"{n}\n" for n in numbers * 2),
            f"\n{key_block(count)}\n",
            f" eyJ{jumble(count * 20)}.eyJ{jumble(count * 90)}.{jumble(40)} ",
            f"\nAPI_TOKEN={jumble(count * 100)}\n",
            f' "secret": "{jumble(count * 100)}", ',
            " t\u200bove%40example.org Zoë C:\\Users\\nils\\a " * (count // 8),
            "\u200b" * count * 20,
            "\n\nmrn\tward\n" + "".join(f"{447120 + n}\tEast wing, second floor\n" for n in range(count)),
            "\n" + base64.encodebytes(chance.randbytes(count * 40)).decode(),
            "\n" + base64.encodebytes(b"Nothing to see. " * count + b"tove@example.org").decode(),
            "\n" + quopri.encodestring(("Grüße an jörg@example.org. " * count).encode()).decode() + "\n",
            "\n---\ndata:\n" + "".join(f"  k{n}: dG92ZQ==\n" for n in numbers) + "kind: Secret\n",
        ]
    )


def laid_out(text, chance):
    head, prefix = chance.choice(
        [("", "")] * 4 + [("", "{:6}\t"), ("", "{}: "), ("", "> "), ("@@ -1 +1 @@\n", "+")]
    )
    if not prefix:
        return text
    return f"\n{head}" + "".join(f"{prefix.format(n)}{line}\n" for n, line in enumerate(text.split("\n"), 1))


@pytest.mark.parametrize("seed", range(60))
def test_pieces_equal_a_plain_scan(seed, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_LENGTH", 3_000)
    chance = random.Random(seed)
    text = "".join(laid_out(fragment(chance), chance) for _ in range(10))
    if seed % 2:
        text = json.dumps({"output": text})
    expected = whole(patterns_only(), text)
    assert expected
    assert len(split(text)) > 1
    assert in_pieces(patterns_only(), text) == expected


@pytest.mark.parametrize("seed", range(4))
def test_pieces_equal_a_plain_scan_with_the_tagger(seed, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_LENGTH", 3_000)
    chance = random.Random(seed)
    text = "".join(fragment(chance) for _ in range(10))
    assert merged(in_pieces(bundled(), text)) == merged(whole(bundled(), text))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


PLAIN = "The parcel left the depot on time. " * 400
LONG_TABLE = "ward,mrn\n" + "East wing,\n" * 1_500 + "West,447120\n"


@pytest.mark.parametrize(
    ("text", "types"),
    [
        (f"See {encoded(PLAIN)} and ask tove@example.org", ["EMAIL_ADDRESS"]),
        (f"See {encoded(LONG_TABLE)}, {encoded(PLAIN)}.", ["ID_NUMBER"]),
        (json.dumps({"file": base64.encodebytes(LONG_TABLE.encode()).decode()}), ["ID_NUMBER"]),
        (encoded(f"Inside: {encoded(PLAIN + 'tove@example.org')}"), ["EMAIL_ADDRESS"]),
        (f"API_TOKEN={encoded(PLAIN)}\n", ["SECRET"]),
    ],
    ids=["harmless", "table", "wrapped", "nested", "labelled"],
)
def test_long_base64_is_scanned_in_pieces_of_its_text(text, types, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_LENGTH", 3_000)
    monkeypatch.setattr(pieces, "_LONGEST_ENCODED", 12_000)
    found = in_pieces(patterns_only(), text)
    assert [span.entity_type for span in found] == types
    assert found == whole(patterns_only(), text)
    assert max(len(piece.text) for piece in split(text)) < 15_000


def test_margin_covers_what_the_tagger_sees():
    assert MARGIN >= OVERLAP


def test_a_long_text_is_scanned_to_its_end():
    text = "x" * (PIECE_LENGTH - 8) + " tove@example.org " + "lorem ipsum " * 110_000 + "nils@example.org"
    assert [text[s.start : s.end] for s in in_pieces(patterns_only(), text)] == [
        "tove@example.org",
        "nils@example.org",
    ]


def test_pieces_stay_small_without_spaces():
    assert max(len(piece.text) for piece in split("a" * 1_000_000)) < 1.5 * PIECE_LENGTH


@pytest.mark.parametrize(
    "first_row", ["x" * 200_000, ",".join(["x" * 2_000] * 100)], ids=["one cell", "many"]
)
def test_a_huge_row_is_not_read_again_by_every_piece(first_row):
    rest = ",x" * first_row.count(",")
    text = f"mrn,note{rest}\n447120,{first_row}\n" + f"447121,a{rest}\n" * (400_000 // (9 + len(rest)))
    assert sum(len(piece.text) for piece in split(text)) < 2 * len(text)
    assert len(in_pieces(patterns_only(), text)) == text.count("\n") - 1


def test_a_growing_text_keeps_its_earlier_pieces():
    text = "".join(f"line {number}\n" for number in range(20_000))
    before, after = split(text), split(text + "more\n" * 9_000)
    assert [piece.text for piece in before[:-2]] == [piece.text for piece in after[: len(before) - 2]]


def test_a_short_text_is_one_piece():
    (piece,) = split("tove@example.org")
    assert piece.adopt(whole(patterns_only(), piece.text)) == [(0, 16, "EMAIL_ADDRESS", 1.0)]
