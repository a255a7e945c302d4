"""Pystino's `/detect`."""

import pytest

TEXTS = ["🙂 My name is Maria Keller.", "Nothing here.", "Write to m.tolvaas@example.org on 3 May 2021."]
NAME, EMAIL = (0, "PERSON", "Maria Keller"), (2, "EMAIL_ADDRESS", "m.tolvaas@example.org")
UNSET = dict.fromkeys(
    ("entity_types", "presidio_pattern_matching", "presidio_ner", "ner_engine", "custom_labels")
)


@pytest.mark.parametrize(
    ("options", "expected", "unsupported"),
    [
        ({}, [NAME, EMAIL], []),
        ({"entity_types": []}, [], []),
        ({"entity_types": ["date_time", "nrp"]}, [(2, "DATE_TIME", "3 May 2021")], ["NRP"]),
        ({"presidio_ner": False}, [EMAIL], []),
        ({"presidio_pattern_matching": False, "presidio_ner": True}, [NAME], []),
        ({"presidio_pattern_matching": False, "presidio_ner": False}, [], []),
        ({"score_threshold": 0.94}, [EMAIL], []),
        ({"custom_labels": [{"entity": "SHIP", "label": "name of a ship"}]}, [NAME, EMAIL], ["SHIP"]),
    ],
)
def test_detect(api, options, expected, unsupported):
    reply = api.post("/detect", json={"texts": TEXTS, "language": "en", **UNSET, **options}).json()
    assert expected == [
        (each["index"], span["entity_type"], TEXTS[each["index"]][span["start"] : span["end"]])
        for each in reply["findings"]
        for span in each["spans"]
    ]
    assert (reply["engine"], reply["unsupported_types"]) == ("nymgate", unsupported)


def test_a_question_needs_texts(api):
    assert api.post("/detect", json={"text": "a"}).status_code == 400


def test_health_lists_each_type_in_one_family(api):
    health = api.get("/healthz").json()
    assert sorted(health["pattern_entities"] + health["model_entities"]) == health["entities"]
    assert "PERSON" in health["model_entities"] and health["family_partition"] is True
    assert set(health["models"]) == set(health["languages"]) and health["degraded_languages"] == []
    assert health["engine_version"] == health["version"]
