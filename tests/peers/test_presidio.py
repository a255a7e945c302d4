"""Presidio's REST API, as its callers use it."""

import json
import random

import httpx
import pytest

from nymgate.sanitizer.peers.anonymizer import anonymize, presidio_anonymizer
from tests.support import services

EMAIL = "m.tolvaas@example.org"
TEXT = f"🙂 My name is Maria Keller. Write to {EMAIL} or pay with 4556 7375 8689 9855."
KEY = "WmZq4t7w!z%C&F)J"
LOCKER = {
    "name": "Lockers",
    "supported_language": "en",
    "supported_entity": "LOCKER",
    "patterns": [{"name": "weak", "regex": r"(?<![\w-])L-\d{4}\b", "score": 0.1}],
    "context": ["locker"],
}


def analyze(api, text, **options):
    return api.post("/analyze", json={"text": text, "language": "en", **options})


def found(api, text, **options):
    reply = analyze(api, text, **options)
    assert reply.status_code == 200, reply.text
    return [(each["entity_type"], text[each["start"] : each["end"]]) for each in reply.json()]


def error_of(reply, status):
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    return reply.json()["error"]


def test_results_have_presidios_shape_and_count_code_points(api):
    reply = analyze(api, TEXT)
    assert reply.headers["content-type"] == "application/json"
    name = {"entity_type": "PERSON", "start": 13, "end": 25, "score": 0.85, "analysis_explanation": None}
    assert reply.json()[0] == name
    assert found(api, TEXT)[1:] == [("EMAIL_ADDRESS", EMAIL), ("CREDIT_CARD", "4556 7375 8689 9855")]


def test_a_list_of_texts_gets_a_list_of_lists(api):
    results = analyze(api, ["", EMAIL, "nothing here", EMAIL]).json()
    assert [len(each) for each in results] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"model": "m", "id": EMAIL}),
        f"data:text/plain;base64,QUJD {EMAIL}",
        f"half an emoji \ud83d then {EMAIL}",
        "Nothing but filler in this sentence. " * 3000 + EMAIL,
    ],
    ids=["json", "data-url", "half-emoji", "long"],
)
def test_any_text_is_read_as_text(api, text):
    results = api.post("/analyze", content=json.dumps({"text": text, "language": "xx"})).json()
    assert [text[each["start"] : each["end"]] for each in results][-1:] == [EMAIL]


def test_entities_select_types(api):
    assert found(api, TEXT, entities=["EMAIL_ADDRESS"]) == [("EMAIL_ADDRESS", EMAIL)]
    assert found(api, "Due on 3 May 2021.") == []
    assert found(api, "Due on 3 May 2021.", entities=["DATE_TIME"]) == [("DATE_TIME", "3 May 2021")]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("LOCATION", "Ship it to 1420 Maple Grove Avenue please.", "1420 Maple Grove Avenue"),
        ("ZA_MOBILE_NUMBER", "Call +27 82 555 0143 today.", "+27 82 555 0143"),
        ("US_PASSPORT", "My passport number is 912803456.", "912803456"),
        ("US_BANK_NUMBER", "My bank account number is 945456787654.", "945456787654"),
        ("US_DRIVER_LICENSE", "My driver's license number is AC432223.", "AC432223"),
        ("US_SSN", "SSN 536-22-8741", "536-22-8741"),
    ],
)
def test_presidios_types_are_found_under_its_names(api, name, text, value):
    assert found(api, text, entities=[name]) == [(name, value)]
    assert value in [each for _, each in found(api, text, entities=[name, "PERSON"])]
    assert name in api.get("/supportedentities?language=en").json()


def test_a_type_that_cannot_be_found_is_an_error(api):
    assert '"NRP"' in error_of(analyze(api, TEXT, entities=["PERSON", "NRP"]), 400)
    assert EMAIL not in error_of(analyze(api, TEXT, entities=[EMAIL]), 400)
    assert "NRP" not in api.get("/supportedentities").json()


def test_thresholds_set_for_presidio_keep_names(api):
    assert found(api, TEXT, score_threshold=0.85) == found(api, TEXT)
    assert "PERSON" not in dict(found(api, TEXT, score_threshold=0.99))


def test_allow_lists(api):
    assert EMAIL not in dict(found(api, TEXT, allow_list=[EMAIL])).values()
    assert EMAIL in dict(found(api, TEXT, allow_list=["example.org"])).values()
    left = found(api, TEXT, allow_list=[r"@EXAMPLE\.org$", "^4556", ""], allow_list_match="regex")
    assert left == [("PERSON", "Maria Keller")]


def test_context_labels_a_bare_value(api):
    assert found(api, "48213977") == []
    assert found(api, "48213977", context=["colour", "customer number"]) == [("ID_NUMBER", "48213977")]


def test_ad_hoc_recognizers_keep_their_own_scores(api):
    def scores(text, **options):
        results = analyze(api, text, ad_hoc_recognizers=[LOCKER], entities=["LOCKER"], **options).json()
        return [round(each["score"], 2) for each in results]

    assert scores("Take L-4821.") == [0.1]
    assert scores("Take locker L-4821.") == scores("Take L-4821.", context=["locker"]) == [0.45]
    assert scores("Take L-4821.", score_threshold=0.4) == scores("Take l-4821.", regex_flags=0) == []
    assert scores(f"Take XL-4821 to {EMAIL}.") == []


def test_an_ad_hoc_deny_list_and_its_explanation(api):
    titles = {"name": "Codes", "supported_entity": "CODE", "deny_list": ["Blue Heron", "a+b"]}
    assert found(api, "blue heron, a+b, aab", ad_hoc_recognizers=[titles], entities=["CODE"]) == [
        ("CODE", "blue heron"),
        ("CODE", "a+b"),
    ]
    [result] = analyze(api, "a+b", ad_hoc_recognizers=[titles], return_decision_process=True).json()
    assert result["analysis_explanation"]["recognizer"] == "Codes"


def test_results_never_overlap(api):
    domain = {"supported_entity": "DOMAIN", "patterns": [{"regex": r"example\.org now", "score": 0.3}]}
    assert found(api, f"{EMAIL} now", ad_hoc_recognizers=[domain]) == [("EMAIL_ADDRESS", f"{EMAIL} now")]


@pytest.mark.parametrize(
    ("regex", "status", "cause"),
    [
        ("(secret", 400, "not a valid"),
        ("(a{9999}){9999}", 400, "atoms"),
        (r"([)]a{999}\)){999}", 400, "atoms"),
        ("(" * 30 + "a" + ")+" * 30, 400, "atoms"),
        ("(" * 5000 + ")" * 5000, 400, "not a valid"),
        (r"(a|aa)+\1$", 422, "out of time"),
    ],
    ids=["broken", "repeats", "brackets", "nested", "deep", "slow"],
)
def test_callers_patterns_are_bounded(api, regex, status, cause):
    recognizer = {"supported_entity": "X", "patterns": [{"regex": regex, "score": 1}]}
    message = error_of(analyze(api, "a" * 80 + "!", ad_hoc_recognizers=[recognizer]), status)
    assert cause in message and "secret" not in message


@pytest.mark.parametrize(
    "body", [b"", b"{", b"{}", b'{"text": 5}', b'{"text": "a", "allow_list_match": "fuzzy"}', b"[" * 100_000]
)
def test_a_bad_request_is_a_400(api, body):
    assert error_of(api.post("/analyze", content=body), 400)


def test_anonymize_and_deanonymize(api):
    results = analyze(api, TEXT).json()
    plain = api.post("/anonymize", json={"text": TEXT, "analyzer_results": results}).json()
    assert plain["text"] == "🙂 My name is <PERSON>. Write to <EMAIL_ADDRESS> or pay with <CREDIT_CARD>."
    operators = {"DEFAULT": {"type": "encrypt", "key": KEY}}
    sealed = api.post(
        "/anonymize", json={"text": TEXT, "analyzer_results": results, "anonymizers": operators}
    )
    back = {"text": sealed.json()["text"], "anonymizer_results": sealed.json()["items"]}
    assert EMAIL not in sealed.text

    def deanonymize(key):
        return api.post(
            "/deanonymize", json=back | {"deanonymizers": {"DEFAULT": {"type": "decrypt", "key": key}}}
        )

    assert deanonymize(KEY).json()["text"] == TEXT
    assert "check the key" in error_of(deanonymize(KEY[::-1]), 422)
    assert "DEFAULT" in error_of(api.post("/deanonymize", json=back), 422)


@pytest.mark.parametrize("seed", range(20))
def test_anonymize_gives_what_presidios_engine_gives_for_the_whole_text(seed):
    presidio, choose = presidio_anonymizer(), random.Random(seed)
    text = "".join(choose.choices("ab🙂  \n", k=1500))
    spans = [
        {"start": start, "end": start + choose.randint(1, 7), "entity_type": kind, "score": choose.random()}
        for start, kind in zip(
            choose.choices(range(1490), k=250), choose.choices("AABCDE", k=250), strict=True
        )
    ]
    operators = {
        "B": {"type": "mask", "masking_char": "*", "chars_to_mask": 3, "from_end": True},
        "C": {"type": "hash", "salt": KEY},
        "D": {"type": "redact"},
        "E": {"type": "keep"},
    }
    ours = anonymize(json.dumps({"text": text, "analyzer_results": spans, "anonymizers": operators}).encode())
    theirs = presidio.AnonymizerEngine().anonymize(
        text,
        [presidio.RecognizerResult(**span) for span in spans],
        {name: presidio.OperatorConfig.from_json(each) for name, each in operators.items()},
    )
    assert json.loads(ours) == json.loads(theirs.to_json())


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"analyzer_results": None}, 422),
        ({"analyzer_results": [{"start": 0, "end": 2, "entity_type": "X"}]}, 422),
        ({"text": "a"}, 422),
        ({"anonymizers": {"X": {"type": "custom"}}}, 400),
        ({"anonymizers": {"X": {"type": EMAIL}}}, 422),
        ({"anonymizers": {"X": {"type": "hash", "hash_type": EMAIL}}}, 422),
        ({"anonymizers": {"X": {"type": "mask"}}}, 422),
        ({"anonymizers": {"X": {"type": "encrypt", "key": EMAIL}}}, 422),
    ],
)
def test_anonymize_refuses_what_presidio_refuses_and_quotes_nothing(api, change, status):
    body = {"text": EMAIL, "analyzer_results": [{"start": 0, "end": 2, "entity_type": "X", "score": 1}]}
    assert EMAIL not in error_of(api.post("/anonymize", json=body | change), status)


def test_listings_and_health(api):
    assert api.get("/health").text == "Presidio Analyzer service is up"
    assert api.get("/recognizers?language=de").json() == ["NymgateRecognizer"]
    assert {"replace", "encrypt"} < set(api.get("/anonymizers").json())
    assert "decrypt" in api.get("/deanonymizers").json()


def test_the_secret_may_stand_in_the_url_and_the_policy_applies(tmp_path):
    config = """ner = "none"
auth = { bearer = { token_env = "TOKEN" } }
[policy]
allow = ["help@example.org"]
entities = { CREDIT_CARD = "block" }
"""
    with services.sanitizer(tmp_path, services.PATIENT + config, {"TOKEN": "a:b-0123456789abcdef"}) as server:

        def post(path, userinfo, **body):
            return httpx.post(server.url.replace("//", f"//{userinfo}") + path, json=body, trust_env=False)

        right = "any:a%3Ab-0123456789abcdef@"
        results = post("/analyze", right, text=f"{TEXT} help@example.org", entities=["EMAIL_ADDRESS"]).json()
        assert [TEXT[each["start"] : each["end"]] for each in results] == [EMAIL]
        assert '"PERSON"' in error_of(post("/analyze", right, text=TEXT, entities=["PERSON"]), 400)
        for wrong in ("", "any:wrong@", "a%3Ab-0123456789abcdef@"):
            assert error_of(post("/analyze", wrong, text=TEXT), 401)
        assert post("/sanitize", right, content=TEXT).status_code == 401
        health = httpx.get(f"{server.url}/healthz", trust_env=False).json()
        assert health["model_entities"] == [] and "en" in health["degraded_languages"]
    assert EMAIL not in server.log and "0123456789abcdef" not in server.log and '"analyze"' in server.log
