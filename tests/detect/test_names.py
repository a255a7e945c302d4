import pytest

from tests.detect.marked import bundled, check, check_with_names


@pytest.mark.parametrize(
    "marked",
    [
        "https://de.linkedin.com/in/⟦ute-tolk-4471ab⟧/ and x.com/⟦utetolk⟧/status/1",
        "tiktok.com/@⟦ute.tolk⟧, github.com/⟦utolk⟧.",
        "github.com/python/cpython, linkedin.com/company/acme, facebook.com/login, dropbox.com/plans",
        "Contact ⟦Ute Tolk⟧ <⟦utolk@example.org⟧>, ⟦Dawn Reed⟧ ⟦dawn@example.org⟧",
        "Acme Support <⟦support@example.org⟧>, Please Write ⟦tove@example.org⟧",
        "Dear Mrs. ⟦Tolkworth⟧: Mr. President, sehr geehrter Herr Dr. ⟦Winter⟧, 30 ms Later",
        "surname: ⟦Field⟧\nlast_name: ⟦Wakefield⟧\nfirst_name: CharField",
        "Name: ⟦Dawn Reed⟧\nPhone: ⟦5550134⟧",
        "name: Nightly Build\nimage: node",
        "Product name: Oak Desk\nPhone: ⟦5550134⟧",
        '{"street": "⟦Am Fenn⟧", "house_number": "⟦7a⟧", "floor": "⟦3⟧", "city": "Kiel", "rooms": "4"}',
        "Address: ⟦4 Fen Row⟧\nAddress line 2: ⟦Old Forge⟧\nApt: ⟦B⟧",
        'street: string\naddress: "10.0.0.0/8"\naddress: localhost',
        "floor: 3\nunit: 12",
        "Straße;Hausnr.;Etage;Miete\n⟦Am Fenn⟧;⟦7a⟧;⟦3⟧;850",
    ],
)
def test_names_and_addresses_by_their_place(marked):
    check_with_names(marked)


@pytest.mark.parametrize(
    "marked",
    [
        "see scans/Invoice_⟦Jennifer_Kowalski⟧_2031.pdf",
        "attached ⟦sarah-johnson⟧-resume.docx",
        "example.org/team/⟦sarah-johnson⟧ and example.org/team/open-positions",
        "attached Annual_Report_Final.pdf and user-guide.txt",
        "x;y\n52.0049 13.4050\n48.0071 11.5820",
        "traefik.ingress.kubernetes.io/auth-secret: shop-users-v3",
        "Co-Authored-By: Claude Opus 5.6",
    ],
)
def test_the_tagger_is_shown_file_names_and_spared_look_alikes(marked):
    check(marked, detector=bundled())
