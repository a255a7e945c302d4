"""Each rule that judges a value beside a secret's label: a text that it decides, and a near miss."""

import pytest

from nymgate.core.detect.patterns.rule import Text
from nymgate.core.detect.patterns.secrets import assignment_rules, phrase_rules, sentences
from nymgate.core.detect.patterns.secrets.labels import verdicts
from nymgate.core.detect.patterns.secrets.vendors import FORMATS
from nymgate.core.detect.patterns.vocabulary import SECRET_KINDS
from tests.detect.marked import check, jumble, unmarked

HEX = jumble(32, "0123456789abcdef")
UUID = "3e9a0c57-61bd-4f28-97c4-d05b8a7e1f36"
RULES = {
    "app_password": ("MAIL_PASSWORD=⟦kvrt ombe ltas nuqe⟧", "PGPASSWORD=⟦kvrt⟧ psql shop"),
    "phrase_in_env_file": ("A=1\nDB_PASSWORD=⟦two green otters⟧", "DB_PASSWORD=⟦otters⟧ make test"),
    "phrase_ending_in_number": ("password: ⟦Green Otter 41⟧", "password: at least 8"),
    "random_words": ("password: ⟦moss lantern otter drum⟧", "password: must contain your secret"),
    "property_of_secret": ("DB_PASSWORD_MIN=Otter2209x", "DB_PASSWORD_ADMINS=⟦Otter2209x⟧"),
    "default_password": ("POSTGRES_PASSWORD=⟦password⟧", "connect(password=password)"),
    "password_that_reads_as_code": ("DB_PASSWORD=⟦$unshine⟧", "sunshine=x\nDB_PASSWORD=$sunshine"),
    "stand_in": ("DB_PASSWORD=${OTTER}", "DB_PASSWORD=⟦$9OTTER⟧"),
    "working_directory": ("PWD=/Volumes/Data2", "DB_PWD=⟦/Volumes/Data2⟧"),
    "name_of_stored_secret": ("existingSecret: shop-db-v2", "clientSecret: ⟦shop-db-v2⟧"),
    "name_of_run": (f"session_id: {UUID}", f"session_id: ⟦{HEX}⟧"),
    "expression": ("password = row.col2", 'password = "⟦row.col2⟧"'),
    "interface_text": ('"password": "Kata Sandi"', '"password": "⟦Kata Merah⟧"'),
    "chosen_under_longer_key": ("passwordAgain: ⟦Otter-2209⟧", "passwordAgain: otter_value2"),
    "other_value_under_longer_key": ("PASSWORD_HASHER=bcrypt", "PASSWORD_PROD=⟦bcrypt⟧"),
    "random_key": (f"key: ⟦{HEX}⟧", f"key: {UUID}"),
    "key_in_env_file": ("MAPS_KEY=⟦otter-vale-2209⟧", "maps_key=otter-vale-2209"),
    "pin_with_letters": ("pin: ⟦k7x2q9⟧", "pin: GPIO17"),
    "chosen_beside_label": ("set('password', '⟦Otter-2209⟧')", "['password', 'email2']"),
    "chosen_token": (f'API_TOKEN ?= "⟦{UUID}⟧"', "token = next_token2"),
    "token_of_jumbled_letters": ("token: ⟦qwertyuiopXzZxcvbnmlk⟧", "token: identifierOrKeywordName"),
    "token_of_words": ("api_key: '⟦east rain over maple⟧'", "api_key: 'the key for maps'"),
    "token_of_words_in_data": ("client_secret: ⟦keyboardcat⟧", "secretKey: keyboardcat"),
    "password_of_digits": ("pass: ⟦4471⟧", "pass: 120"),
    "chosen_password": ("password = ⟦Otter#Vale⟧", "password = otter_value2"),
    "password_with_spaces": ('password = "⟦quiet green fish⟧"', 'password = "Type it again"'),
    "word_in_setting": ("SMTP_PASS=⟦lantern⟧", "SMTP_PASS=OTHER_SETTING"),
    "quoted_word": ('password = "⟦lantern⟧"', 'password = "required"'),
    "word_in_data": ("password: ⟦Turkey⟧", "password: SecretStr"),
    "no_argument": ("tool --password PASSWORD", "tool --password ⟦PASS4471X⟧"),
    "generated_argument": (f"tool --key ⟦{HEX}⟧", "tool --key column2"),
    "word_as_argument": ("tool --password ⟦lantern⟧ -v", "the --password flag is new"),
    "everyday_label": ("the pass Otter-2209", "my pass is ⟦Otter-2209⟧"),
    "reference": ("the password is in: notes2.txt", "the password is in: ⟦notes2209⟧"),
    "own_password_that_reads_as_code": ("my password is ⟦Two.Otters⟧", "the password is form.value"),
    "code": ("the password is row.col2", "the password is ⟦row#col2⟧"),
    "stated_key": (f"the key is ⟦{HEX}⟧", "the key is column-2209"),
    "chosen_word": ("use password ⟦Otter-2209⟧", "use password sha256"),
    "quoted_password": ('the password is "⟦otter⟧"', 'the password is "wrong"'),
    "stated_password": ("my password is ⟦otter⟧.", "my password is long and safe"),
}
EVERY_RULE = [
    rule.__name__
    for rules in (
        phrase_rules.PHRASE_RULES,
        assignment_rules.RULES,
        sentences.ARGUMENT_RULES,
        sentences.RULES,
    )
    for rule, _ in rules.listed
]


def deciding_rules(marked):
    text = Text(unmarked(marked))
    labels = [label for label in text.labels if label.kind in SECRET_KINDS]
    return {verdict.rule for label in labels for verdict in verdicts(text.string, label) if verdict}


@pytest.mark.parametrize("rule", EVERY_RULE)
def test_a_rule_decides_its_case_and_not_the_near_miss(rule):
    case, near_miss = RULES[rule]
    assert rule in deciding_rules(case) - deciding_rules(near_miss)
    check(case)
    check(near_miss)


@pytest.mark.parametrize(
    "owner", ["SPLUNK", "SITE", "GPG", "SYNC", "PUBLIC", "S3", "ARROW", "ENABLED", "KEYPAD"]
)
def test_no_word_before_it_makes_a_password_harmless(owner):
    check(f"{owner}_PASSWORD=⟦Marigold⟧\n{owner}_SECRET=⟦{HEX}⟧")


@pytest.mark.parametrize(
    "marked",
    [
        f"next_page_token={HEX} SPLUNK_TOKEN=⟦{HEX}⟧",
        f"public_key={HEX} republic_key=⟦{HEX}⟧",
        "LED_PIN=4471 ENABLED_PIN=⟦4471⟧",
        "password: ⟦two_otters⟧\nuser: shop",
        "two_otters = load()\nargs = dict(\n  password: two_otters\n)",
        "DB_PASSWORD=⟦Green.Otter⟧\nSMTP_PASSWORD=process.env",
        "Server=db;Pwd={⟦k9;Tz=4}}w⟧};Encrypt=yes; f'Pwd={pwd};'",
        "curl --user   'shop:⟦otter~2209⟧' localhost",
        f"/v1/now?town=Ely&appid=⟦{HEX}⟧&code=en",
        f"POSTMARK=⟦{HEX}⟧\nGIT_COMMIT={HEX}\nTENANT={UUID}\nIMAGE=shop/web-frontend-2024-build7",
        '{"confirmPassword": "⟦Marigold⟧", "password": "⟦Mobile⟧"}',
        "the password for the box is ⟦k9%41y%20z⟧ today",
        "traefik.ingress.kubernetes.io/auth-secret: shop-users-v3",
        '{"repeatPassword": "Wiederholen", "password": "Пароль"}',
    ],
)
def test_near_misses_side_by_side(marked):
    check(marked)


UPPER = "ABCDEFGHJKLMNPQRSTVWXYZ23456789"
ISSUED = {
    "1Password service accounts": "ops_" + "eyJ" + jumble(300),
    "1Password secret keys": "-".join(["A3", *(jumble(11, UPPER)[-n:] for n in (6, 11, 5, 5, 5))]),
    "Azure client secrets": "x.z" + "8Q~" + jumble(20) + "~_" + jumble(12),
    "Sourcegraph": "sgp_" + HEX[:16] + "_" + HEX + HEX[:8],
    "Mailchimp": HEX + "-us" + "14",
    "Fly.io": "fm2_" + jumble(400) + "+/" + jumble(20) + "==",
    "Hugging Face": "api_" + "org_" + jumble(34),
    "AWS sessions, Bedrock": "ABSK" + jumble(128),
    "Alibaba, Tencent": "LTAI" + jumble(20),
    "Terraform": jumble(14) + ".atlasv1." + jumble(67),
    "Buildkite, CircleCI, Figma": "figd_" + jumble(40),
    "JFrog": "AKCp" + jumble(69),
    "Dynatrace": ".".join(["dt0c01", jumble(24, UPPER), jumble(64, UPPER)]),
}


@pytest.mark.parametrize("issuers", ISSUED)
def test_a_vendors_format_needs_no_label_but_its_full_length(issuers):
    assert issuers in {form.issuers for form in FORMATS}
    check(f"I used ⟦{ISSUED[issuers]}⟧ today", "SECRET")
    check(f"I used {ISSUED[issuers][:14]} today")
