import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nymgate.common.config import ConfigError
from nymgate.contract.envelopes import Tenant
from nymgate.core.engine import Engine
from nymgate.core.keys import Keys
from nymgate.core.policy.changes import weakenings
from nymgate.core.policy.resolve import Scope
from nymgate.core.policy.settings import Base, Mode
from nymgate.core.policy.templates import TEMPLATES
from tests.sanitizer.harness import CARD, EMAIL, NAME, PLACEHOLDER, Local, StubDetector, chat, policy_of

NO_CARDS = '[[rules]]\nname = "no-cards"\nscope = { org = "bank" }\nentities = { CREDIT_CARD = { mode = "block" } }\n'


def shape(text):
    return PLACEHOLDER.sub(
        lambda found: found[0].rpartition("_")[0] + "_*>" if found[0][-9:-1].isalnum() else found[0], text
    )


@pytest.mark.parametrize(
    ("mode", "sent", "restores", "counted"),
    [
        ("off", CARD, False, False),
        ("observe", CARD, False, True),
        ("mask", "************9855", False, True),
        ("anonymize_restore", "<CREDIT_CARD_*>", True, True),
        ("Anonymise", "<CREDIT_CARD_*>", False, True),
        ("redact", "<CREDIT_CARD>", False, True),
    ],
)
def test_modes(tmp_path, mode, sent, restores, counted):
    local = Local(tmp_path, f'[policy]\nentities = {{ CREDIT_CARD = {{ mode = "{mode}" }} }}')
    reply = local.sanitize([CARD, NAME])
    assert [shape(text) for text in reply["content"]] == [sent, "<PERSON_*>"]
    assert local.restore(reply, reply["content"])["content"] == [
        CARD if restores else reply["content"][0],
        NAME,
    ]
    assert any(each["entity_type"] == "CREDIT_CARD" for each in reply["findings"]) == counted


def test_a_block_names_the_type_and_the_rule_and_redacts_an_answer(tmp_path):
    local, bank = Local(tmp_path, NO_CARDS), {"org": "Bank"}
    reply = local.sanitize(chat(CARD), tenant=bank, entities=["PERSON"])
    assert (reply["blocked"]["entity_type"], reply["blocked"]["rule"]) == ("CREDIT_CARD", "no-cards")
    assert CARD not in json.dumps(reply)
    assert "blocked" not in local.sanitize(CARD, tenant={"org": "shop"})
    answer = local.sanitize(CARD, tenant=bank, direction="response")
    assert (answer["content"], answer["findings"][0]["rule"]) == ("<CREDIT_CARD>", "no-cards")


def test_entities_replace_the_base_but_not_its_blocks(tmp_path):
    local = Local(tmp_path, '[policy.entities]\nCREDIT_CARD = "block"')
    assert shape(local.hide(f"{NAME} in Lisbon", entities=["LOCATION"])) == f"{NAME} in <LOCATION_*>"
    assert "blocked" in local.sanitize(CARD, entities=["LOCATION"])


@pytest.mark.parametrize(("provider", "hidden"), [("eu-local", False), ("us-east", True), (None, True)])
def test_a_provider_rule_applies_when_no_provider_is_named(tmp_path, provider, hidden):
    local = Local(tmp_path, '[[rules]]\nname = "r"\nscope.provider = "us-*"\nentities.LOCATION = {}')
    assert (local.hide("Lisbon", provider=provider) != "Lisbon") == hidden


def test_same_length_needs_every_table_to_ask(tmp_path):
    base = '[policy.entities]\nCREDIT_CARD.placeholder = "same_length"\n'
    local = Local(tmp_path, base + '[[rules]]\nname = "r"\nscope.team = "t"\nentities.CREDIT_CARD = {}')
    reply = local.sanitize(CARD)
    assert reply["content"][0] == reply["content"][-1] == "#" and len(reply["content"]) == len(CARD)
    assert "#" in reply["note"] and local.restore(reply, reply["content"])["content"] == CARD
    assert shape(local.hide(CARD, tenant={"team": "t"})) == "<CREDIT_CARD_*>"


def test_thresholds(tmp_path):
    finds = {"weak": ("PERSON", 0.3), "firm": ("PERSON", 0.8)}
    for threshold, expected in [(0.25, "* *"), (0.5, "weak *"), (0.9, "weak firm")]:
        local = Local(tmp_path, f"[policy.entities]\nPERSON.threshold = {threshold}", finds)
        assert PLACEHOLDER.sub("*", local.hide("weak firm")) == expected


def test_the_allow_list_is_exact_and_ignores_case(tmp_path):
    local = Local(tmp_path, '[policy]\nallow = ["HELP@example.org"]', {r"\S+@\S+": "EMAIL_ADDRESS"})
    assert PLACEHOLDER.sub("*", local.hide("help@example.org x.help@example.org")) == "help@example.org *"


def test_deny_lists_and_patterns(tmp_path):
    terms = tmp_path / "terms.txt"
    terms.write_bytes(
        b"\xef\xbb\xbfBlue Heron\r\n\r\n" + b"".join(b"term%dx\r\n" % n for n in range(100_000))
    )
    config = f"""[policy]
        deny = ["Nightjar"]
        deny_lists = [{{ name = "CODENAME", file = "{terms}", mode = "redact" }}]
        patterns = [{{ name = "TICKET", regex = 'ticket (?P<value>T-\\d+)' }}]"""
    hidden = Local(tmp_path, config).hide("é blue heron, term99999x, nightjar, nightjars, ticket T-42")
    assert shape(hidden) == "é <CODENAME>, <CODENAME>, <DENIED_TERM_*>, nightjars, ticket <TICKET_*>"


def test_a_deny_list_saved_from_a_spreadsheet(tmp_path):
    (tmp_path / "terms.csv").write_bytes(b'"Orrery, Inc."\r\nNightjar \r\n')
    local = Local(tmp_path, f'[[policy.deny_lists]]\nfile = "{tmp_path}/terms.csv"')
    assert PLACEHOLDER.sub("*", local.hide("Orrery, Inc. and Nightjar")) == "* and *"


def test_a_rules_terms_stay_in_its_scope(tmp_path):
    rules = "".join(f'[[rules]]\nname = "{org}"\nscope.org = "{org}"\ndeny = ["{org}jar"]\n' for org in "ab")
    assert PLACEHOLDER.sub("*", Local(tmp_path, rules).hide("ajar bjar", tenant={"org": "a"})) == "* bjar"


def test_an_allowed_pattern_must_match_the_whole_value_and_text_is_never_a_pattern(tmp_path):
    config = """[policy]\nallow = ["a.c@example.net", { regex = '.*@example\\.org' }]"""
    local = Local(tmp_path, config, {r"\S+@\S+": "EMAIL_ADDRESS", "Curie|Odile": "PERSON"})
    hidden = local.hide("Odile Curie@example.org x@example.org.uk a.c@example.net abc@example.net")
    assert PLACEHOLDER.sub("*", hidden) == "* Curie@example.org * a.c@example.net *"


@pytest.mark.parametrize(
    ("entry", "cause"), [("{ regex = '(' }", "RE2 refuses"), ("{ re = 'a' }", "regex =")]
)
def test_a_bad_allowed_pattern_is_refused_with_its_cause(entry, cause):
    with pytest.raises(ConfigError, match=cause):
        policy_of(f"[policy]\nallow = [{entry}]")


def test_the_mode_of_the_birth_date_template_holds_for_the_built_in_type():
    policy = Base.model_validate({"patterns": [{"template": "date_of_birth", "mode": "block"}]})
    assert (policy.patterns, policy.entities["DATE_OF_BIRTH"].mode) == ((), Mode.BLOCK)


EXAMPLES = {
    "card_expiry": ("Expiry: 04/29, exp 2020-01", "Expiry: *, exp 2020-01"),
    "card_track": ("read ;4556737586899855=29041010000? ok", "read * ok"),
    "geo_coordinates": ("at 38.71689, -9.13943 or 1.5, 2.5", "at * or 1.5, 2.5"),
    "imei": ("IMEI: 35-209900-176148-1", "IMEI: *"),
    "vehicle_vin": ("WVWZZZ1JZXW000001 not 12345678901234567", "* not 12345678901234567"),
    "swift_bic": ("BIC: ABCDDEFFXXX and PASSWORD", "BIC: * and PASSWORD"),
    "internal_host": ("db1.eu.corp and example.org", "* and example.org"),
    "aws_account": ("arn:aws:iam::210987654321:role/x", "arn:aws:iam::*:role/x"),
    "password_hash": ("hash $2b$12$" + "a" * 53 + " $5", "hash $*$*$* $5"),
}


@pytest.mark.parametrize("template", TEMPLATES)
def test_templates(tmp_path, template):
    text, expected = EXAMPLES[template]
    local = Local(tmp_path, f'[[policy.patterns]]\ntemplate = "{template}"', finds={})
    assert PLACEHOLDER.sub("*", local.hide(text)) == expected


@pytest.mark.parametrize(
    ("preset", "text"),
    [
        ("gdpr", "Lisbon"),
        ("hipaa", "Lisbon"),
        ("ccpa", "at 38.71689, -9.13943"),
        ("pci", "exp 04/29"),
        ("secrets", "faint"),
    ],
)
def test_presets_add_to_the_defaults(tmp_path, preset, text):
    finds = {"Lisbon": "LOCATION", "faint": ("SECRET", 0.35), NAME: "PERSON"}
    assert Local(tmp_path, "", finds).hide(text) == text
    hidden = Local(tmp_path, f'[policy]\npresets = ["{preset}"]', finds).hide([text, NAME])
    assert all(PLACEHOLDER.search(each) for each in hidden)


def test_a_profile_replaces_only_what_it_sets_and_rules_still_apply(tmp_path):
    config = f"""[policy]
        deny = ["Nightjar"]
        [[profiles]]
        name = "coding"
        projects = ["ide"]
        entities = {{ EMAIL_ADDRESS = "off", CREDIT_CARD = "off" }}
        {NO_CARDS}"""
    local = Local(tmp_path, config)
    assert PLACEHOLDER.sub("*", local.hide(f"{EMAIL} Nightjar", tenant={"project": "ide"})) == f"{EMAIL} *"
    assert PLACEHOLDER.sub("*", local.hide(f"{EMAIL} Nightjar", tenant={"project": "desk"})) == "* *"
    assert "blocked" in local.sanitize(CARD, tenant={"org": "bank", "project": "ide"})


PROFILE = '[[profiles]]\nname = "p"\nprojects = "p"\n'
TICKETS = '[[policy.patterns]]\nname = "{}"\nregex = "T-[0-9]+"\nmode = "{}"\n'


@pytest.mark.parametrize(
    ("config", "name", "mode", "threshold"),
    [
        ('policy.presets = "pci"\npolicy.entities.CREDIT_CARD = "block"', "CREDIT_CARD", "block", 0.3),
        ("policy.entities.T.threshold = 0.4\n" + TICKETS.format("T", "block"), "T", "block", 0.4),
        (TICKETS.format("SECRET", "observe") + "threshold = 0.9", "SECRET", "anonymise_restore", 0.5),
        (f'policy.entities.URL = "block"\n{PROFILE}entities.URL.threshold = 0.3', "URL", "block", 0.3),
        (
            f'policy.entities.URL = "off"\n{PROFILE}entities.URL.threshold = 0.3',
            "URL",
            "anonymise_restore",
            0.3,
        ),
        (f'policy.entities.URL = "off"\n{PROFILE}presets = "hipaa"', "URL", "anonymise_restore", 0.5),
        ('policy.presets = "hipaa"\npolicy.entities.URL = "observe"\n' + PROFILE, "URL", "observe", 0.5),
    ],
)
def test_one_setting_does_not_undo_another(config, name, mode, threshold):
    treatment = policy_of(config).resolve(Scope(Tenant(project="p"))).treatments[name]
    assert (str(treatment.mode), treatment.threshold) == (mode, threshold)


@pytest.mark.parametrize("mode", ["observe", "mask"])
def test_a_lenient_rule_does_not_uncover_a_speakers_name(tmp_path, mode):
    local = Local(tmp_path, f'[[rules]]\nname = "r"\nentities.LOCATION = "{mode}"')
    hidden = local.hide(chat({"role": "user", "name": "jdoe_Lisbon", "content": "hi"}))
    assert hidden["messages"][0]["name"].startswith("PERSON_")


@pytest.mark.parametrize("gap", [" ", "  ", "\r\n    ", "\t", "_", "-", " - "])
def test_a_denied_term_is_found_whatever_parts_its_words(tmp_path, gap):
    local = Local(tmp_path, '[policy]\ndeny = ["Blue  Heron", "Grey-Wren"]')
    text = f"a  b_c blue{gap}heron.md, grey{gap}wren  end"
    reply = local.sanitize(text)
    # Line breaks and tabs stay visible, between two placeholders.
    term = f"*{gap}*" if "\n" in gap or "\t" in gap else "*"
    assert PLACEHOLDER.sub("*", reply["content"]) == f"a  b_c {term}.md, {term}  end"
    assert local.restore(reply, reply["content"])["content"] == text


def test_a_placeholder_may_be_a_fields_name(tmp_path):
    record = {
        "device_imei": "35-209900-176148-1",
        "card_expiry": "04/29",
        "expiryDate": "05/30",
    }
    hidden = Local(tmp_path, '[policy]\npresets = ["gdpr", "pci"]').hide(record)
    assert all(map(PLACEHOLDER.fullmatch, hidden.values()))


def test_a_reload_amid_a_large_scan_spoils_no_cache_entry(tmp_path):
    strict, lenient = Local(tmp_path, '[policy]\ndeny = ["Nightjar"]'), Local(tmp_path)
    texts = [f"{n} Nightjar " + "so it goes. " * 2000 for n in range(3)]
    for batch in strict.jobs.sanitize(json.dumps({"content": texts}).encode()).parts:
        lenient.jobs.scan(batch)
    assert "Nightjar" not in "".join(strict.hide(texts))


def test_a_rule_that_only_a_profile_needed_is_missed_too():
    config = PROFILE + 'entities.IP_ADDRESS = "off"\n' + NO_CARDS
    old = policy_of(config.replace("CREDIT_CARD =", "IP_ADDRESS = {}, CREDIT_CARD ="))
    assert weakenings(old, policy_of(config)) == ["no-cards: IP_ADDRESS goes from anonymise_restore to off"]


def test_the_note_depends_on_the_policy_alone(tmp_path):
    local = Local(tmp_path)
    assert local.sanitize("hello")["note"] == local.sanitize(NAME)["note"]
    assert "put back" in local.sanitize("hi")["note"]
    assert "put back" not in local.sanitize("hi", reversible=False)["note"]
    assert "note" not in Local(tmp_path, "[policy]\nnote = false").sanitize(NAME)


def test_every_problem_is_reported_at_once():
    config = """[policy]
        alow = []
        entities = { EMAIL_ADRESS = "redact", PERSON = { mode = "hide" } }
        patterns = [{ name = "X", regex = '(?<=a)b' }, { template = "imie" }]
        [[rules]]
        scope = { organisation = "a" }"""
    with pytest.raises(ConfigError) as caught:
        policy_of(config)
    expected = [
        '"allow"',
        '"EMAIL_ADDRESS"',
        "unknown mode",
        "invalid perl operator",
        '"imei"',
        "rules[0].name",
        '"org"',
    ]
    assert [sum(part in problem for problem in caught.value.problems) for part in expected] == [1] * len(
        expected
    )


def test_something_must_be_findable():
    detector = StubDetector()
    detector.entity_types = detector.default_types = frozenset()
    assert policy_of('[policy]\ndeny = ["Nightjar"]', detector).entity_types == {"DENIED_TERM"}
    with pytest.raises(ConfigError, match="every detector is off"):
        policy_of("", detector)


def test_a_preset_needs_its_detectors():
    detector = StubDetector()
    detector.entity_types = detector.default_types
    with pytest.raises(ConfigError, match="no detector finds LOCATION"):
        policy_of('[policy]\npresets = ["gdpr"]', detector)


def test_a_reload_says_what_it_weakened_without_naming_values():
    old = policy_of('[policy]\ndeny = ["Nightjar", "Heron"]\n' + NO_CARDS)
    new = policy_of(f'[policy]\ndeny = ["Heron"]\nallow = ["{EMAIL}"]\nentities = {{ PERSON = "observe" }}')
    assert sorted(weakenings(old, new)) == [
        "no-cards: the rule is gone",
        "policy: 1 more values are allowed",
        "policy: DENIED_TERM has 1 denied terms removed",
        "policy: PERSON goes from anonymise_restore to observe",
    ]
    assert weakenings(new, old) == []


TYPES = ["PERSON", "LOCATION", "SECRET"]
entity_tables = st.dictionaries(
    st.sampled_from(TYPES),
    st.fixed_dictionaries(
        {"mode": st.sampled_from([f'"{mode}"' for mode in Mode])},
        optional={"threshold": st.sampled_from([0.2, 0.6, 0.9]), "placeholder": st.just('"same_length"')},
    ),
).map(
    lambda table: "".join(f"entities.{n}.{k} = {v}\n" for n, each in table.items() for k, v in each.items())
)
TEXT = "alphabet bravado charlie deltoid alphabet echoing charlie"
found_spans = st.lists(
    st.tuples(
        st.integers(0, 40), st.integers(1, 16), st.sampled_from(TYPES), st.sampled_from([0.3, 0.55, 0.95])
    )
).map(lambda spans: [(start, start + length, *rest) for start, length, *rest in spans])


def visible(config, spans):
    detector = StubDetector()
    detector.scan = lambda *_: [spans]
    engine = Engine(detector, policy_of(config), Keys("k"))
    sanitized = engine.begin(TEXT, Scope()).finish()
    seen = set() if sanitized.refusal else set(range(len(TEXT)))
    for change in sanitized.changes:
        if change.replacement:
            shown = len(change.replacement.lstrip("*")) if change.replacement[0] == "*" else 0
            seen -= set(range(change.start, change.end - shown))
    return seen, engine.policy.resolve(Scope()).treatments


@settings(max_examples=300)
@given(entity_tables, st.lists(entity_tables, min_size=1, max_size=3), found_spans)
def test_adding_a_rule_never_reveals_more(base, rules, spans):
    tables = [
        f'[policy]\nallow = ["deltoid"]\n{base}',
        *(f'[[rules]]\nname = "r{n}"\n{r}' for n, r in enumerate(rules)),
    ]
    before, old = visible("".join(tables[:-1]), spans)
    after, new = visible("".join(tables), spans)
    assert after <= before
    for name, treatment in old.items():
        assert new[name].mode >= treatment.mode and new[name].same_length <= treatment.same_length
