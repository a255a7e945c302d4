import pytest

from tests.detect.marked import check


@pytest.mark.parametrize(
    "marked",
    [
        "DOB: ⟦07/22/1974⟧, admitted 03/02/2031",
        "D.O.B. ⟦22-Jul-74⟧",
        "Date of birth (DD/MM/YYYY): ⟦22/07/1974⟧",
        '{"birthDate": "⟦1974-07-22⟧", "created": "2031-03-02", "dob": ⟦19740722⟧}',
        "<DateOfBirth>⟦1974-07-22⟧</DateOfBirth>",
        "| Birth date | ⟦22 July 1974⟧ |",
        "She was born in Leeds on ⟦July 22nd, 1974⟧ and moved on 3 May 1990.",
        "born on the ⟦twenty-second of July 1974⟧",
        "my birthday is ⟦July 22⟧",
        "Frau Tolk, geb. ⟦2.7.74⟧, kam am 03.02.2031",
        "Er ist am ⟦22. Juli 1974⟧ in Kiel geboren.",
        "née le ⟦1er août 1974⟧ à Lille",
        "nacida el ⟦22 de julio de 1974⟧",
        "nato a Bari il ⟦22/07/1974⟧",
        "Nasci em ⟦22 de julho de 1974⟧",
        "Ik ben geboren op ⟦22 juli 1974⟧",
        "ur. ⟦22 lipca 1974⟧ r.",
        "Иванов, ⟦22.07.1974⟧ г.р.",
        "⟦22 Temmuz 1974⟧ doğumluyum",
        "ولدت في ⟦٢٢ يوليو ١٩٧٤⟧",
        "متولد ⟦۱۳۵۳/۰۴/۳۱⟧",
        "मेरा जन्म ⟦22 जुलाई 1974⟧ को हुआ",
        "मैं ⟦२२ जुलाई १९७४⟧ को पैदा हुआ",
        "我是⟦1974年7月22日⟧出生的",
        "⟦昭和49年7月22日⟧生まれです",
        "저는 ⟦1974년 7월 22일⟧생입니다",
        "เกิดวันที่ ⟦22 กรกฎาคม พ.ศ. 2517⟧",
        "Tôi sinh ngày ⟦22 tháng 7 năm 1974⟧",
        "lahir di Bandung, ⟦22 Juli 1974⟧",
        "Nilizaliwa tarehe ⟦22 Julai 1974⟧",
        "ward;Geb.-Datum;seen\nEast;⟦22.07.1974⟧;03.02.2031\nWest;⟦19740722⟧;04.02.2031",
    ],
)
def test_a_date_of_birth_is_hidden_by_default(marked):
    check(marked, "DATE_OF_BIRTH")


@pytest.mark.parametrize(
    "text",
    [
        "The idea was born in 1974. Work began on 3 May 1990.",
        "born 22 July 1774",
        "Date of birth: unknown\nAdmitted: 03/02/2031",
        "Date of birth is required, start date 03/02/2031",
        "the birthday party is on 3 May 2031",
        "dob = parse(row[12])  # since 2031-03-02",
        "a stubborn bug since 03/02/2031; the NATO summit on 3 May 2031",
    ],
)
def test_other_dates_stay(text):
    check(text)
