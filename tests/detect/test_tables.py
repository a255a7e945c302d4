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
        "   account_no last_name  first name   balance\n0    ⟦44712055⟧     ⟦Quill⟧  ⟦Odile Anne⟧  447120.5\n"
        "1    ⟦44712056⟧    ⟦de Wit⟧         NaN      12.0\n\n[2 rows x 4 columns]",
        "account_no last_name   total\n  ⟦44712055⟧     ⟦Quill⟧ 4471200\n  ⟦44712056⟧    ⟦de Wit⟧      12",
        "NAME          PHONE     DESK\n⟦Anna Quill⟧    ⟦5550134⟧   4471200\n"
        "⟦Bram de Wit⟧             4471201\nThat is all.",
        "surname  mrn\n-------  ------\n⟦Field⟧    ⟦447120⟧\n⟦May⟧      ⟦447121⟧",
        "┌─────────┬────────┐\n│ surname │  mrn   │\n│ varchar │ int64  │\n├─────────┼────────┤\n"
        "│ ⟦May⟧     │ ⟦447120⟧ │\n└─────────┴────────┘",
        '{"columns":["mrn","surname","fee"],"index":[0,1],"data":[[⟦447120⟧,"⟦May⟧",447100],[⟦447121⟧,"⟦Hall⟧",null]]}',
        '{"data": [[⟦447120⟧, "⟦May⟧", 447100], [⟦447121⟧, "⟦Hall⟧", 1]], "columns": ["mrn", "surname", "fee"]}',
        "{'rows': [(⟦447120⟧, 447100)], 'count': 1, 'index': [0], 'headers': ['mrn', 'fee']}",
        '{"columns": ["mrn", "fee"], "types": ["int", "int"], "count": 1, "rows": [[⟦447120⟧, 447100]]}',
        "surname\tmrn\tfee\n⟦May⟧\t⟦447120⟧\nWard two\n⟦Hall⟧\t⟦447121⟧\nTotal\t\t447100",
        "surname\tmrn\n⟦May⟧\t⟦447120⟧\n\nPrinted\n\n[Page 2]\n⟦Hall⟧\t⟦447121⟧\n\nPrices\nA\tB\nDesk\t447100",
        "surname,mrn,fee\nMay,⟦447120⟧\n⟦Hall⟧,⟦447121⟧,447100",
        "[['surname', 'phone'],\n ['⟦May⟧', '⟦5550134⟧'],\n ['⟦Hall⟧', None]]",
        '{"columns": [{"name": "mrn", "type": "int"}, {"name": "fee"}], "rows": [[⟦447120⟧, 447100]]}',
        '{"surname":{"0":"⟦May⟧","1":"⟦Hall⟧"},"phone":["⟦5550134⟧",null,"⟦5550135⟧"],"fee":[447100]}',
        "<table><tr><th>Surname</th><th>Fee</th></tr>\n<tr><td><b>⟦May⟧</b></td><td>447100</td></tr></table>",
        "surname,mrn\r⟦May⟧,⟦447120⟧\r⟦Hall⟧,⟦447121⟧",
        "surname,mrn\r\n\r\n⟦May⟧,⟦447120⟧\r\n,\r\n\r\n⟦Hall⟧,⟦447121⟧\r\n\r\nitem,phone\r\nDesk,⟦5550134⟧",
        "Patients by phone,,\n,,\nsurname,mrn,fee\n⟦Springfield⟧,⟦447120⟧,447100",
        "Export of 3 May\n\nsep=;\nlogin;password\nutolk;⟦osaka-mist⟧",
        "Unnamed: 0,surname,Phone (mobile),Fee [EUR],2031\n0,⟦May⟧,⟦5550134⟧,1,2",
        "surname,phone,\n⟦May⟧,⟦5550134⟧\n⟦Hall⟧,⟦5550135⟧,,",
        "   last_name     mrn\nid                  \n1        ⟦May⟧  ⟦447120⟧",
        "│ surname ┆ mrn │\n│ --- ┆ --- │\n│ str ┆ i64 │\n╞═════╪═════╡\n│ ⟦May⟧ ┆ ⟦447120⟧ │",
        "surname,dob\n⟦**May** ✅⟧,⟦27232⟧\n⟦Hall (née Reed)⟧,12\nN/A,",
        "MRN\n⟦447120⟧\nNULL\n⟦447121⟧\nTotal 2",
        "Surname,Plate no\n⟦May⟧,⟦KI-UT 74⟧",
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
        "type User struct {\n  first_name  string\n  last_name   string\n}",
        "First name\nLast name\nPhone\nSubmit",
        "Pass MODE_DEFAULT to use it.\nMODE_NOT_SET does nothing at all",
        '[{"data": [[447120, 1]], "columns": ["sku", "fee"]}, {"data": [[447121, 1]]}, {"columns": ["mrn", "a"]}]',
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
