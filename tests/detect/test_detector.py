import re
import subprocess
import sys
from http import HTTPStatus
from importlib.util import find_spec
from pathlib import Path

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from nymgate.core.detect import recognizer_files
from nymgate.core.detect.detector import Detector
from nymgate.core.detect.patterns.prefilter import Prefilter, relax
from nymgate.core.detect.patterns.presidio_classes import presidio
from nymgate.core.detect.patterns.scanner import REPLACED
from nymgate.core.detect.settings import DetectorSettings, DetectorSetupError
from nymgate.core.detect.span import Span
from tests.detect.marked import check, patterns_only

PRESIDIO_CONF = Path(find_spec("presidio_analyzer").origin).parent / "conf"
MIXED = "Odile Quill, tove@example.org, SSN 536-22-8741, account no 44712055, NHS 943 476 5919, 2031-04-02"


def with_recognizers(tmp_path, text, **options):
    path = tmp_path / "own.yaml"
    path.write_text(text, encoding="utf-8-sig")
    return Detector(DetectorSettings(ner="none", recognizers=(path,), **options))


def test_types_follow_the_settings():
    tagger_only = Detector(DetectorSettings(patterns=False))
    assert {"PERSON", "STREET_ADDRESS"} <= tagger_only.default_types - patterns_only().entity_types
    assert {"LOCATION", "ORGANIZATION"} == tagger_only.entity_types - tagger_only.default_types
    assert "EMAIL_ADDRESS" not in tagger_only.entity_types
    assert tagger_only.scan([MIXED], frozenset({"EMAIL_ADDRESS"})) == [[]]
    assert tagger_only.fingerprint != patterns_only().fingerprint


def test_every_pattern_recognizer_of_presidio_is_offered():
    from presidio_analyzer import PatternRecognizer, predefined_recognizers

    classes = [getattr(predefined_recognizers, name) for name in predefined_recognizers.__all__]
    types = {
        c().supported_entities[0] for c in classes if isinstance(c, type) and issubclass(c, PatternRecognizer)
    }
    assert len(types) > 70
    assert types <= patterns_only().entity_types


def test_a_type_does_not_depend_on_the_others_or_on_the_batch():
    detector = Detector(DetectorSettings())
    together = detector.scan(["", MIXED, "hello"], detector.entity_types)[1]
    assert len({span.entity_type for span in together}) >= 6
    for name in detector.entity_types:
        assert detector.scan([MIXED], frozenset({name}))[0] == [s for s in together if s.entity_type == name]


def test_no_http_status_is_an_address():
    detector = Detector(DetectorSettings())
    lines = [f"{status.value} {status.phrase}" for status in HTTPStatus] + ["502 Alder Gateway"]
    found = detector.scan(lines, frozenset({"STREET_ADDRESS"}))
    assert [
        line for line, spans in zip(lines, found, strict=True) if any(s.score >= 0.5 for s in spans)
    ] == lines[-1:]


def test_extra_finders_see_the_normalised_text():
    def finder(text):
        return [Span(*match.span(), "PROJECT", 1.0) for match in re.finditer("Blue Fen", text)]

    assert patterns_only().scan([r"\nBlue%20Fen!"], frozenset({"PROJECT"}), [finder]) == [
        [(2, 12, "PROJECT", 1.0)]
    ]


PATTERNS = [
    pattern.regex
    for name, build in presidio().predefined.items()
    if name not in REPLACED
    for pattern in build().patterns
]
PREFILTER = Prefilter(map(relax, PATTERNS))
COMPILED = [regex.compile(pattern, regex.I | regex.S | regex.M | regex.A) for pattern in PATTERNS]
SAMPLES = [
    "1",
    "12",
    "123",
    "0417",
    "850315",
    "536228741",
    "A",
    "ab",
    "DE",
    "Ö",
    "-",
    " ",
    "/",
    ".",
    "rx ",
    "번",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(SAMPLES), min_size=3, max_size=12).map("".join))
def test_the_prefilter_drops_no_pattern_that_matches(text):
    assert {i for i, pattern in enumerate(COMPILED) if pattern.search(text)} <= set(
        PREFILTER.candidates(text)
    )


def test_start_and_scan_use_no_network_thread_or_spacy():
    script = f"""
import sys, threading
def refuse(event, arguments):
    assert not event.startswith(("socket.connect", "socket.get", "socket.send")), event
sys.addaudithook(refuse)
from nymgate.core.detect.detector import Detector, DetectorSettings
detector = Detector(DetectorSettings())
assert detector.scan([{MIXED!r}], detector.entity_types)[0]
assert threading.active_count() == 1
assert not {{"spacy", "tldextract", "presidio_analyzer"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_own_recognizers(tmp_path):
    detector = with_recognizers(
        tmp_path,
        r"""
recognizers:
  - name: Badge
    supported_language: de
    supported_entity: BADGE
    patterns: [{name: b, regex: '(?<=#)B\d{3}', score: 0.3}]
  - name: Locker
    type: custom
    supported_entity: LOCKER
    supported_languages: [{language: en, context: [locker]}, {language: fr, context: [casier]}]
    patterns: [{name: l, regex: '\b\d{3}\b', score: 0.01}]
  - {name: Projects, supported_entity: PROJECT, deny_list: [Blåfen]}
  - {name: Unused, enabled: false, supported_entity: UNUSED, deny_list: [room]}
  - {name: EmailRecognizer, type: predefined}
  - {name: UsPassportRecognizer, type: predefined, supported_languages: [{language: en, context: [booklet]}]}
""",
        patterns=False,
    )
    assert detector.default_types == {"BADGE", "LOCKER", "PROJECT", "EMAIL_ADDRESS", "US_PASSPORT"}
    check(
        "room 120, #⟦b417⟧, ⟦blåfen⟧, ⟦tove@example.org⟧, booklet ⟦447120553⟧, casier ⟦209⟧",
        detector=detector,
    )


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("example_recognizers", {"ZIP", "TITLE"}),
        ("default_recognizers", set()),
        ("default_analyzer_full", set()),
    ],
)
def test_presidios_own_files_load_unchanged(name, added):
    detector = Detector(DetectorSettings(ner="none", recognizers=(PRESIDIO_CONF / f"{name}.yaml",)))
    assert detector.default_types == patterns_only().default_types | added


def test_the_fingerprint_follows_the_content_of_a_file(tmp_path):
    files = [
        f"recognizers: [{{name: P, supported_entity: P, deny_list: [{word}]}}]" for word in ("a", "b", "a")
    ]
    first, second, third = (with_recognizers(tmp_path, text, patterns=False).fingerprint for text in files)
    assert first == third != second


def test_a_time_out_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(recognizer_files, "TIMEOUT_SECONDS", 0.01)
    text = "recognizers: [{name: S, supported_entity: S, patterns: [{name: s, regex: '(a|aa)+$', score: 1}]}]"
    with pytest.raises(TimeoutError):
        with_recognizers(tmp_path, text, patterns=False).scan(["a" * 60 + "!"], frozenset({"S"}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "YAML mapping"),
        ("recognizers: [a: b: Blåfen", "not valid YAML at line 1"),
        ("recognisers: []", "`recognizers`"),
        ("recognizers: [{name: A, deny_list: [x]}]", "supported_entity"),
        ("recognizers: [{name: A, supported_entity: A, deny_list: Blåfen}]", "must be a list"),
        (
            "recognizers: [{name: A, supported_entity: A, patterns: [{name: a, regex: '(', score: 1}]}]",
            "Invalid regex",
        ),
        ("recognizers: [{name: A, supported_entity: A, deny_lst: [x]}]", "deny_lst"),
        ("recognizers: [AzureAILanguageRecognizer]", "AzureAILanguageRecognizer is not"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    with pytest.raises(DetectorSetupError, match=rf"own\.yaml.*{cause}") as error:
        with_recognizers(tmp_path, text)
    assert "Blåfen" not in str(error.value)


def test_a_spacy_pipeline_replaces_the_tagger(tmp_path):
    import spacy

    pipeline = spacy.blank("en")
    entities = [{"label": "PER", "pattern": "Odile Quill"}, {"label": "GPE", "pattern": "Ghent"}]
    pipeline.add_pipe("entity_ruler").add_patterns(entities)
    pipeline.to_disk(tmp_path / "tiny")
    path = tmp_path / "nlp.yaml"
    path.write_text("nlp_engine_name: spacy\nmodels: [{lang_code: en, model_name: tiny}]")
    detector = Detector(DetectorSettings(ner=path, patterns=False))
    assert detector.entity_types == {"PERSON", "LOCATION"}
    for _ in range(2):
        check(r"Hi\n⟦Odile%20Quill⟧ of Ghent", "PERSON", detector)


def test_a_missing_model_is_not_downloaded(tmp_path):
    path = tmp_path / "nlp.yaml"
    path.write_text("nlp_engine_name: spacy\nmodels: [{lang_code: en, model_name: xx_absent_sm}]")
    with pytest.raises(DetectorSetupError, match=r"nlp\.yaml.*xx_absent_sm is not installed"):
        Detector(DetectorSettings(ner=path))


@pytest.mark.parametrize("text", ["to NL91 ABNA 0417 1643 00", "on 6011 0009 9013 9424", "or 943-476-5919"])
def test_a_number_has_one_type(text):
    found = patterns_only().scan([text], patterns_only().default_types)[0]
    assert len([span for span in found if span.score >= 0.5]) == 1


def test_the_tagger_does_not_stretch_a_validated_number():
    check("SEND ⟦AT61 1904 3002 3457 3201⟧ FEES DUE", "IBAN_CODE", Detector(DetectorSettings()))


def test_the_tagger_gives_no_second_type_to_a_value_whose_type_is_plain():
    detector = Detector(DetectorSettings())
    texts = ["my card 5555 5555 5555 4444", "it is 536-22-8741", "device 3c:22:fb:09:a1:7e"]
    found = [
        {s.entity_type for s in spans if s.score >= 0.5}
        for spans in detector.scan(texts, detector.default_types)
    ]
    assert found == [{"CREDIT_CARD"}, {"US_SSN"}, {"MAC_ADDRESS"}]
