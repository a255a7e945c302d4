import json

import pytest

from tests.detect.marked import check, check_with_names


@pytest.mark.parametrize(
    "marked",
    [
        'id,name,phone,total\n1,"⟦Quill, Odile⟧",⟦5550134⟧,4471200\n2,⟦Bram de Wit⟧,,12\n\nThanks, Team, Sales, Two',
        "Kundennummer;Nachname;Umsatz\r\n⟦447120⟧;⟦Öztürk⟧;120500\r\n⟦447121⟧;⟦kranz⟧;99000\r\n",
        'note\tssn\n"two\nlines"\t⟦000123456⟧\nplain\t⟦000123457⟧',
        "| Item | Account No. | Password |\n|---|---|---|\n| Desk | ⟦88120457⟧ | ⟦lanternfish⟧ |\n",
        " id | last_name | street\n----+-----------+-------\n  1 | ⟦Quill⟧     | ⟦4 Fen Row⟧\n(1 row)",
        "+----+--------+\n| id | mrn    |\n+----+--------+\n| 1  | ⟦447120⟧ |\n+----+--------+\n",
        "INSERT INTO t (id, `surname`, made, phone) VALUES\n(1, '⟦O''Dea⟧', now(), ⟦5550134⟧),\n"
        "(2, '⟦Quill⟧', NULL, NULL);",
        "| Surname | ⟦Quill⟧ |\n| Blood Type | Unknown |\n| Ward | East |",
        'first_name: ⟦Odile⟧\n{"lastName": "⟦van Quill⟧", "street": "⟦4 Fen Row⟧"}',
        "cannot open /Users/⟦oquill⟧/notes or C:\\Users\\⟦Odile Quill⟧\\a.txt",
    ],
)
def test_hides_the_columns_and_fields_that_are_personal(marked):
    check_with_names(marked)


@pytest.mark.parametrize(
    "text",
    [
        "name,price,sku\nOak Desk,120,4471200\nPine Shelf,80,4471201",
        "product name,phone\nOak Desk,none",
        "def add(\n    first_name, last_name,\n    age, city,\n): ...",
        "| Field | Type |\n|---|---|\n| password | string |\n| surname | Text |",
        "INSERT INTO t (surname, password) VALUES (?, :password), (%s, $2)",
        'first_name: str\n"last_name": "Last Name"\nserviceFullName: "Object Store"',
        "/home/runner/work, /home/$USER/bin, https://example.org/home/pricing, src/home/widgets",
        "GET /home/orders 200, <a href='/home/settings'>",
    ],
)
def test_leaves_other_tables_and_fields(text):
    check_with_names(text)


def test_table_inside_a_json_string():
    table = "mrn,ward,phone\n⟦447120⟧,East,⟦5550134⟧\n⟦447121⟧,West,⟦5550135⟧"
    check(json.dumps({"rows": 2, "csv": table, "done": True}, ensure_ascii=False))


def test_the_parts_of_a_contact_card():
    check_with_names("N:⟦Reed⟧;⟦Dawn⟧;;Dr.;\r\nADR;TYPE=HOME:;;⟦Old Forge⟧;Ely;;;\r\nN: 12; mean 4;")
