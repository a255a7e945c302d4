import pytest

from tests.detect.marked import check, patterns_only

FOUND = {
    "EMAIL_ADDRESS": [
        "Write to ⟦maren.tolk+news@post.example.co.uk⟧.",
        "<⟦sean.o'hallor@example.ie⟧>, cc='⟦ops@intra.lan⟧'",
        "mailto:⟦jürgen.käß@müller.example⟧?subject=hi",
        "⟦pia@xn--mller-kva.xn--p1ai⟧ wrote",
        "请发邮件到⟦li.na@example.cn⟧谢谢",
        "email: ⟦dovid@mailhost⟧",
        "no login for ⟦u.tolk@intranet⟧ since May",
        "write to ⟦ute.tolk@exam\nple.org⟧ or ⟦ute@\nexample.org⟧ or ⟦ute@example.\r\norg⟧",
        "write to ⟦ute_\ntolk@example.org⟧ or ⟦ute\n@example.org⟧",
        "Regards\n⟦ute@example.org⟧\nexample.org, see notes.txt\n⟦tove@example.org⟧",
        "⟦wren [at] example [dot] net⟧ or ⟦wren at example dot org⟧",
        "send(f'⟦tam@example.org⟧')",
    ],
    "PHONE_NUMBER": [
        "⟦+44 (0)161 496 0233⟧ or ⟦+49 30 901820-44⟧ or ⟦+33612984455⟧",
        "⟦(415) 555-0182 ext. 12⟧, ⟦415.555.0183⟧ and ⟦1-800-555-0199⟧",
        "⟦415-555-0182⟧ ⟦415-555-0183⟧",
        "2031-04-02 ⟦415-555-0182⟧",
        "⟦617-555-0121⟧/⟦617-555-0122⟧",
        "fax⟦0894410227⟧ or ring⟦0161 496 0233⟧today",
        "office⟦617-555-0121⟧ext",
        "Sie erreichen uns unter ⟦089 / 4410 2277⟧.",
        "⟦06 41 22 87 90⟧ et ⟦01.44.55.66.02⟧",
        "it's ⟦07700900418⟧ thanks",
        "⟦0049 171 5550123⟧",
        "⟦(11) 98822-4107⟧ e ⟦8 (912) 345-67-01⟧",
        "Teléfono: ⟦612 448 903⟧ / ⟦913 220 118⟧",
        "tel. ⟦555-0134⟧",
        '{"mobileNumber": ⟦9820455117⟧}',
        "you can call me tomorrow at ⟦6465550177⟧",
        "我的手机号是⟦13912047788⟧。",
        "⟦+1 646 555 0177⟧ 2031 was the year",
    ],
    "CREDIT_CARD": [
        "visa⟦4556737586899855⟧expires0931",
        "⟦4111 1111 1111 1111⟧ 12/29",
        "⟦2223-0031-2200-3222⟧",
        "amex ⟦3782 822463 10005⟧",
        "row 1042 ⟦5555 5555 5555 4444⟧",
        "visa⟦4012888888881881⟧",
        "pay with ⟦4012 8888\n8888 1881⟧ please",
        "my card is ⟦401288888\r\n8881881⟧.",
        "mistyped ⟦4111 1111 1111 1112⟧",
        "card number: ⟦9000123412341234⟧",
    ],
    "IBAN_CODE": [
        "IBAN⟦AT611904300234573201⟧MIETE",
        "⟦AT61  1904  3002  3457  3201⟧ or ⟦AT61 1904 3002\n3457 3201⟧ bitte",
        "TO ⟦GB82 WEST 1234 5698 7654 32⟧ LOAN 2031",
        "⟦BE68 5390 0754 7034⟧ RENT",
        "⟦fr1420041010050500013m02606⟧",
        "⟦NO9386011117947⟧,⟦CH93-0076-2011-6238-5295-7⟧",
        "typo in ⟦DE00 3704 0044 0532 0130 00⟧",
    ],
    "IP_ADDRESS": [
        "from ⟦198.51.100.23⟧:4431 via ⟦10.4.0.17⟧.",
        "[⟦2a02:810d:4b3f::a1⟧]:443 and ⟦fe80::1c2b:3aff:fe4d:5e6f⟧%eth0",
        "addr:⟦2001:0db8:0000:0042:0000:8a2e:0370:7334⟧",
        "::ffff:⟦203.0.113.9⟧",
        "my ip is ⟦5.9.14.3⟧",
    ],
    "MAC_ADDRESS": [
        "ether ⟦3c:22:fb:09:a1:7e⟧, ⟦3C-22-FB-09-A1-7F⟧, ⟦3c22.fb09.a180⟧",
        "mac:⟦3c:22:fb:09:a1:7e⟧",
    ],
    "CRYPTO": [
        "pay ⟦1BoatSLRHtKNngkdXEeobR76b53LETtpyT⟧ or ⟦bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4⟧",
        "⟦0x52908400098527886E0F7030069857D2E4169EE7⟧",
    ],
    "US_SSN": ["hers is ⟦536-22-8741⟧", "SSN ⟦536228741⟧", "⟦536228741⟧ is my social security number"],
    "UK_NINO": ["on file: ⟦JG 10 37 59 A⟧"],
    "UK_NHS": ["NHS number ⟦943 476 5919⟧"],
    "IT_FISCAL_CODE": ["Son code est ⟦RSSMRA85T10A562S⟧."],
    "PL_PESEL": ["The form says ⟦44051401359⟧."],
    "FI_PERSONAL_IDENTITY_CODE": ["Der Kunde ⟦131052-308T⟧ wartet."],
    "SG_NRIC_FIN": ["holder ⟦S2740116C⟧"],
    "KR_RRN": ["번호는⟦850315-1234566⟧입니다"],
    "ID_NUMBER": [
        "export: MRN⟦00731946⟧",
        "Customer no. ⟦K-2209418⟧ complained",
        '{"employeeId": "⟦E48213⟧", "policy_number": ⟦77120934⟧}',
        "<AccountNumber>⟦0098 4471 2205⟧</AccountNumber>",
        "**Medical record number:** ⟦IL-2031-00417⟧",
        "| Member ID | ⟦XQ4471920⟧ |",
        "the passport number for my son is ⟦N4471920⟧",
        "see ⟦MRN-0048213⟧ today",
        "Meine Kundennummer lautet ⟦4471-2205⟧.",
        "Versicherungs-Nr.: ⟦88/4471/220⟧",
        "mon numéro de sécurité sociale est ⟦1 85 05 78 006 084 36⟧",
        "Nº de póliza: ⟦AX-771204⟧",
        "il numero di conto è ⟦000447120⟧",
        "CPF ⟦418.227.390-05⟧",
        "mijn klantnummer is ⟦5520918⟧",
        "number plate ⟦4471 KZT⟧, customer_id: ⟦cus_Q7vKx2Lm9RtZ4b⟧",
        "numer klienta ⟦88120457⟧",
        "account numbers ⟦44712055⟧ and ⟦44712099⟧",
    ],
}


@pytest.mark.parametrize(("entity_type", "marked"), [(name, text) for name in FOUND for text in FOUND[name]])
def test_hides_exactly_the_value(entity_type, marked):
    check(marked, entity_type)


@pytest.mark.parametrize(
    "marked",
    [
        "DNI ⟦12345678Z⟧",
        "titular ⟦X1234567L⟧",
        "ssn: ⟦536228741.0⟧",
        "phone,mrn,x\n⟦6465550177.0⟧,⟦447120.0⟧,⟦4012888888881881⟧.0",
        "Kennzeichen ⟦M-AB 4471⟧",
        "⟦4012888888881881⟧,⟦209⟧,07/31\n⟦5555555555554444⟧|07|2031|⟦4471⟧\n⟦4111111111111111⟧,209,paid",
    ],
)
def test_hides_values_that_fit_several_types(marked):
    check(marked)


@pytest.mark.parametrize(
    "text",
    [
        "rows[2::5], std::vector, Face::add(1), listen [::1]:80, 127.0.0.1, 0.0.0.0, 255.255.255.0, 10.0.0.0/8",
        "Chrome/131.0.6778.85 version 10.2.14.1 numpy==1.26.4.1 section 4.2.1.3 oid 1.3.6.1.4.1.311",
        "at 12:30:45:10 on 2031-04-02T09:15:00+0100 took 1712345678901 ns, seq 20310402091500",
        "id 0b9d2c1e-0417-4412-8123-041255501234 sha 3f786850e387550fdab836ed7e6dc881de23001b",
        "git@github.com:acme/site.git react@18.2.0 icon@2x.png getty@tty1.service x@w.T @app.route",
        "pi is 3.141592653589793, x = 0.4111111111111111 and y = +1.23456789",
        "sizes 1024 2048 4096 8192, years 2019 2020 2021 2022, bits 0101 1100 0011",
        "revenue was 1 250 000 000 in 2030, up 100 200 3000",
        "ISBN 0-306-40615-2, order no. 0412-555-123",
        "the account has 1500000 users; account balance 12500.50; policy 2031-04-02",
        "SPDX-License-Identifier: LGPL-2.1-or-later; case 404: user_id = 42; record 17",
        "a passport costs 130 and takes 10 to 12 weeks; the vehicle came in 10 min",
        "customer_id = row2; account_number: int64; SELECT account_no FROM t2",
        "sku\n536228741\n9434765919",
        "fingerprint 43:51:43:a1:b5:fc:8b:b7:0a:3a:a9:b1:0f:66:73:a8",
        "we call it 1000000 times",
        "40128888\n88881881",
        "lat lon\n52.0049 13.4050",
        "@odata.context and items@odata.count, lodash.merge@latest, y = self.weight@inputs",
        "laut Ziffer 10.2.14.11",
    ],
)
def test_leaves_look_alikes(text):
    check(text)


@pytest.mark.parametrize(
    ("entity_type", "marked"),
    [
        ("DATE_TIME", "born ⟦4 March 1987⟧, seen ⟦Oct 3rd, 2030⟧, due ⟦2031-04-02T09:15:00Z⟧ at ⟦9:30 pm⟧"),
        (
            "DATE_TIME",
            "am ⟦02.04.2031⟧, le ⟦1er août 2030⟧, el ⟦5 de mayo de 2029⟧; v1.2.3, a[1:20], you may go",
        ),
        (
            "URL",
            "see ⟦https://example.org/a_(b)?c=1⟧. Or (⟦www.example.de/x⟧), ⟦example.com⟧; df.mean(), run.sh",
        ),
        ("DATE_TIME", "⟦7. 11. 1994⟧, ⟦1994 Nov 7⟧, ⟦7 ноября 1994⟧, ⟦1994년 11월 7일⟧"),
        ("URL", "open ⟦notes.example.app/today⟧, not request.app"),
        ("UUID", "job ⟦0b9d2c1e-0417-4412-8123-041255501234⟧"),
        ("UK_POSTCODE", "near ⟦LS6 2QT⟧"),
        ("ABA_ROUTING_NUMBER", "ABA ⟦121000358⟧"),
    ],
)
def test_types_that_are_off_work_when_asked_for(entity_type, marked):
    assert entity_type in patterns_only().entity_types - patterns_only().default_types
    check(marked, entity_type, also=[entity_type])
