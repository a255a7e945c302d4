import base64
import hashlib
import json
import quopri
import random
import textwrap
from email.message import EmailMessage

import pytest

from tests.detect.marked import bundled, check, jumble, key_block, merged, patterns_only

UUID = "7c0e51f2-93ab-4d16-8a44-20b9f6e3d571"


def b64(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def wrapped(data, width):
    return "\n".join(textwrap.wrap(b64(data), width))


def certificate(data):
    return f"-----BEGIN CERTIFICATE-----\n{wrapped(data, 64)}\n-----END CERTIFICATE-----\n"


@pytest.mark.parametrize("seed", range(8))
def test_nothing_is_found_in_binary_base64_or_in_checksums(seed):
    data = random.Random(seed).randbytes(3000 - seed)
    digest = hashlib.sha256(data)
    for text in [
        f"blob = '{b64(data)}'",
        base64.urlsafe_b64encode(data).decode(),
        wrapped(data, 76),
        wrapped(data, 64),
        f'<img src="data:image/png;base64,{b64(data[:60])}">',
        certificate(data[:960]),
        f"caBundle: {b64(certificate(data[:900]))}",
        f'"js-tokens": {{"integrity": "sha512-{b64(hashlib.sha512(data).digest())}"}}',
        f"golang.org/x/text v0.3.0 h1:{b64(digest.digest())}",
        f'checksum = "{digest.hexdigest()}"\n--hash=sha256:{digest.hexdigest()}',
        f"ssh-ed25519 {b64(data[:51])}",
        json.dumps({"device_id": digest.hexdigest(), "account_uuid": UUID, "session_id": UUID}),
        f"safety_identifier: {digest.hexdigest()}",
    ]:
        check(text, detector=bundled())


@pytest.mark.parametrize("size", [32, 64, 300, 3000])
def test_a_secret_that_is_binary_base64_is_still_found(size):
    value = b64(random.Random(size).randbytes(size))
    for marked in ["SIGNING_KEY=⟦{}⟧\nPORT=80", '{{"token": "⟦{}⟧"}}', "Authorization: Bearer ⟦{}⟧"]:
        check(marked.format(value), "SECRET", bundled())


def test_a_long_key_of_a_vendor_is_no_blob():
    check("GET /v1/check/⟦sk-" + f"proj-{jumble(200)}⟧", "SECRET")


def test_a_payments_reference_is_no_checksum():
    check("reference: ⟦0x52908400098527886E0F7030069857D2E4169EE7⟧", "CRYPTO")


def test_words_joined_as_in_a_query_are_no_blob():
    words = "+Please+Call+Our+Front+Desk" * 6
    check(f"/send?body={words}+ring⟦415-555-0182⟧")


@pytest.mark.parametrize(
    ("plain", "entity_type"),
    [
        ("tove@example.org", "EMAIL_ADDRESS"),
        ("Bitte überweisen auf AT611904300234573201, danke. " * 4, "IBAN_CODE"),
        (key_block(), "SECRET"),
        (json.dumps({"inner": b64("DB_PASSWORD=lanternfish")}), "SECRET"),
    ],
    ids=range(4),
)
def test_base64_that_holds_a_value_is_hidden_whole(plain, entity_type):
    check(f"It says ⟦{b64(plain)}⟧.", entity_type)
    check(f"body:\n⟦{wrapped(plain, 76)}⟧\n\nend", entity_type)
    check(f"?u=⟦{base64.urlsafe_b64encode(plain.encode()).decode().rstrip('=')}⟧&x=1", entity_type)


def test_base64_at_the_end_of_a_path_and_of_powershell():
    check(f"/leave/⟦{b64('tove@example.org')}⟧ -enc ⟦{b64('ping 10.4.0.17'.encode('utf-16-le'))}⟧")


def test_base64_of_harmless_text_stays():
    check(b64("#!/bin/sh\napt-get update && apt-get install -y curl\n" * 5), detector=bundled())


@pytest.mark.parametrize("encoding", ["quoted-printable", "base64"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
@pytest.mark.parametrize("shift", range(0, 60, 6))
def test_no_value_of_a_mail_can_be_decoded_from_what_stays(encoding, charset, shift):
    mail = EmailMessage()
    body = "Ja " * shift + "schöne Grüße an jörg.käß@example.org, Karte 4012 8888 8888 1881, Ende"
    mail.set_content(body, charset=charset, cte=encoding)
    text = mail.as_string()
    for start, end, _ in reversed(merged(patterns_only().scan([text], patterns_only().default_types)[0])):
        text = text[:start] + "#" + text[end:]
    head, _, rest = text.partition("\n\n")
    assert head == mail.as_string().partition("\n\n")[0]
    expected = "#" if encoding == "base64" else "Ja " * shift + "schöne Grüße an #, Karte #, Ende"
    assert quopri.decodestring(rest).decode(charset).strip() == expected


def test_encoded_headers():
    check("Subject: =?utf-8?q?⟦f=C3=BCr_a=40example=2Eorg⟧?=\nTo: all", "EMAIL_ADDRESS")
    check(f"Subject: =?UTF-8?B?⟦{b64('an tove@exa')}⟧?=\n =?UTF-8?B?⟦{b64('mple.org')}⟧?=", "EMAIL_ADDRESS")
    check(f"Subject: =?UTF-8?B?{b64('Grüße aus dem Büro')}?= =?nonsense?B?A?=")


def test_settings_are_not_read_as_quoted_printable():
    check("DB_PASSWORD=⟦C3ab41xyz⟧\nSECRET=\nPORT=8080\nSMTP_PASS=⟦3Dlantern7⟧")


@pytest.mark.parametrize(
    "marked",
    [
        'apiVersion: v1\nkind: Secret\ndata:\n  dsn: ⟦c2hvcA==⟧\n  b: "⟦b3R0ZXI=⟧"\ntype: Opaque',
        "apiVersion: v1\ndata:\n  dsn: ⟦c2hvcA==⟧\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  mode: fast",
        '{"apiVersion": "v1", "data": {"dsn": "⟦c2hvcA==⟧"}, "kind": "Secret"}',
        "kind: Secret\nstringData:\n  dsn: ⟦otter⟧\n  other: ${FROM_ENV}",
    ],
)
def test_every_value_of_a_kubernetes_secret(marked):
    check(marked, "SECRET")
