import random
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nymgate.core.detect.settings import DetectorSetupError
from nymgate.core.detect.span import DEFAULT_THRESHOLD, LOWEST_THRESHOLD, PUBLIC_PERSON
from nymgate.core.detect.tagger import network as module
from nymgate.core.detect.tagger.network import OVERLAP, Tagger
from nymgate.core.detect.tagger.words import MODEL_DIR, is_everyday_word

PEOPLE = [
    ("The keys were collected by Henrietta J. Oakhurst on Friday.", ["Henrietta J. Oakhurst"]),
    ("BENEFICIARY: LEOPOLD MARCHBANKS\nSTATE: PAID", ["LEOPOLD MARCHBANKS"]),
    ("Dr. Priyanka Raghunathan's clinic is closed.", ["Priyanka Raghunathan"]),
    ("can u tell derek that im running late", ["derek"]),
    ("Invite Olga Petrenko, Samuel Adeyemi and Li Na.", ["Olga Petrenko", "Samuel Adeyemi", "Li Na"]),
    ("Greta Holm\r\nPaul Ferris\r\n", ["Greta Holm", "Paul Ferris"]),
    ('{"owner":"Nils Ekdahl","backup":"Rita Sousa"}', ["Nils Ekdahl", "Rita Sousa"]),
    ("| Nils Ekdahl | Rita Sousa |", ["Nils Ekdahl", "Rita Sousa"]),
    ("Die Rechnung hat Frau Annegret Wollschläger geprüft.", ["Annegret Wollschläger"]),
    ("Le dossier de Maëlle Kerbrat est incomplet.", ["Maëlle Kerbrat"]),
    ("La reunión con Íñigo Urrutia Paredes se aplaza.", ["Íñigo Urrutia Paredes"]),
    ("La pratica è seguita da Ludovica Santangelo.", ["Ludovica Santangelo"]),
    ("A proposta de Joaquim Vasconcelos chegou tarde.", ["Joaquim Vasconcelos"]),
    ("De offerte van Sanne van der Meulen is binnen.", ["Sanne van der Meulen"]),
    ("Wysłałem umowę do Bogusława Wiśniewskiego.", ["Bogusława Wiśniewskiego"]),
    ("Вчера Дмитрий Соколов подписал акт.", ["Дмитрий Соколов"]),
]
OTHERS = [
    ("Leave it at 19 Quarry Bank Road, Unit 4 before noon.", "STREET_ADDRESS", "19 Quarry Bank Road, Unit 4"),
    ("Wir ziehen in die Ahornstraße 27a um.", "STREET_ADDRESS", "Ahornstraße 27a"),
    ("Her membership number, KX-4471-0925, lapsed in May.", "ID_NUMBER", "KX-4471-0925"),
    ("Il numero di polizza è 88420175.", "ID_NUMBER", "88420175"),
    ("I set the router password to Otter#Lamp42! yesterday.", "SECRET", "Otter#Lamp42!"),
    ("password=Otter42Lamp&x=1", "SECRET", "Otter42Lamp"),
    ("the alarm code is 730418, do not share it", "SECRET", "730418"),
    ("You can ring the night desk on (0161) 496 0188.", "PHONE_NUMBER", "(0161) 496 0188"),
    ("We are opening a branch in Lisbon next year.", "LOCATION", "Lisbon"),
    ("She was hired by Brightwater Logistics Ltd in March.", "ORGANIZATION", "Brightwater Logistics Ltd"),
]
HARMLESS = [
    "Will you mark the bill as paid?",
    "Deploy the Django app with Jenkins and stream events to Kafka.",
    "Explain Dijkstra's algorithm and the Fourier transform.",
    "Order 5518203 shipped on 2024-03-18 and weighs 1250 g.",
    "Your password must have twelve characters.",
    "for row in rows:\n    totals[row.key] += row.amount",
    "// SPDX-License-Identifier: GPL-2.0-only",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "Die Kündigung der Wohnung muss bis Monatsende beim Vermieter sein.",
    "Tell <PERSON_M4TQ7ZRD> that the account <ID_NUMBER_2HVK6PWA> is closed.",
]
SAMPLES = [text for text, *_ in PEOPLE + OTHERS] + HARMLESS
ODD = ["", " ", "\0", "\ud800", "\n" * 50, "😀" * 70, "王" * 90, "x" * 300, "7" * 3000, " " * 700, "." * 200]
ODD += ["\u064e" * 3, "مُحَمَّد", "फ़", "ᚠᚢ", "𠀀𠀁", "a\u0301"]


@pytest.fixture(scope="module")
def tagger():
    return Tagger()


def values(tagger, text, *types):
    [spans] = tagger.scan([text])
    return [text[s.start : s.end] for s in spans if s.entity_type in types and s.score >= DEFAULT_THRESHOLD]


@pytest.mark.parametrize(("text", "names"), PEOPLE)
def test_each_whole_name_is_one_span(tagger, text, names):
    assert values(tagger, text, "PERSON") == names


@pytest.mark.parametrize(("text", "entity_type", "value"), OTHERS)
def test_context_reveals_other_types(tagger, text, entity_type, value):
    assert values(tagger, text, entity_type) == [value]


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_is_left_alone(tagger, text):
    assert values(tagger, text, PUBLIC_PERSON, *tagger.entity_types - {"LOCATION", "ORGANIZATION"}) == []


def test_a_quoted_nickname_goes_with_its_name(tagger):
    found = values(tagger, 'The guest is Theodora "Sparky" Lindgren.', "PERSON")
    assert set(found) == {"Theodora", "Sparky", "Lindgren"}


def test_a_batch_equals_single_scans(tagger):
    texts = random.Random(1).choices(SAMPLES + ODD, k=600)
    assert tagger.scan(texts) == [tagger.scan([text])[0] for text in texts]
    assert tagger.scan([]) == []


@pytest.mark.parametrize("seed", range(8))
def test_a_cut_with_overlap_equals_the_whole(tagger, seed):
    chance = random.Random(seed)
    text = "".join(part + chance.choice([" ", "\n", ""]) for part in chance.choices(SAMPLES * 3 + ODD, k=400))
    [whole] = tagger.scan([text])
    joined = []
    for start in range(0, len(text), 997):
        left = max(start - OVERLAP, 0)
        [spans] = tagger.scan([text[left : start + 997 + OVERLAP]])
        moved = (span._replace(start=span.start + left, end=span.end + left) for span in spans)
        joined += [span for span in moved if start <= span.start < start + 997]
    assert len(whole) > 100
    assert joined == whole


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SAMPLES + ODD) | st.text(max_size=8), max_size=6).map("".join))
def test_spans_are_well_formed_on_any_text(tagger, text):
    [spans] = tagger.scan([text])
    for start, end, entity_type, score in spans:
        value = text[start:end]
        assert 0 <= start < end <= len(text)
        assert value == value.strip()
        assert not set(value) & set('\n\t"')
        assert entity_type in {*tagger.entity_types, PUBLIC_PERSON}
        assert LOWEST_THRESHOLD <= score <= 1


@pytest.mark.parametrize("filler", ["x", "語", "😀", "\x01"])
def test_a_name_is_found_after_a_long_run(tagger, filler):
    assert values(tagger, filler * 60_000 + "\nSigned by Greta Holm.", "PERSON")[-1] == "Greta Holm"


def test_a_model_of_another_format_is_refused(tmp_path, monkeypatch):
    shutil.copy(MODEL_DIR / "network.onnx", tmp_path)
    monkeypatch.setattr(module, "MODEL_FORMAT", module.MODEL_FORMAT + 1)
    with pytest.raises(DetectorSetupError, match="another format"):
        Tagger(tmp_path)


def test_the_model_fits_in_45_megabytes():
    assert sum(path.stat().st_size for path in MODEL_DIR.iterdir()) <= 45_000_000


@pytest.mark.parametrize("word", ["will", "Mark", "ROSE", "van", "de", "admin", "und", "della"])
def test_everyday_words(word):
    assert is_everyday_word(word)


@pytest.mark.parametrize("word", ["Oakhurst", "john", "maria", "Smith", "Müller", "alice", "garcía", "david"])
def test_names_are_not_everyday_words(word):
    assert not is_everyday_word(word)
