"""Builds what the tagger knows about words before training: stem vectors and word traits."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import srsly
import wordfreq
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from spacy.strings import hash_string

from nymgate.core.detect.tagger import tokens

from .examples import LOCATION, NOTHING, ORGANIZATION, PERSON, Example
from .generate.names import Pool

BERT = "google-bert/bert-base-multilingual-cased"
STEM_COUNT = 112_000
STEM_WIDTH = 96
WORD_COUNT = 900_000
LANGUAGES = (
    "en",
    "de",
    "fr",
    "es",
    "it",
    "pt",
    "nl",
    "pl",
    "sv",
    "da",
    "nb",
    "fi",
    "cs",
    "ro",
    "hu",
    "tr",
    "id",
    "ru",
    "uk",
)
# Trait columns. Values are int8, and 32 stands for about one standard deviation.
GIVEN, SURNAME, ENGLISH, FOREIGN, CASING, PROBES = 0, 1, 2, 3, 4, slice(5, 8)
TRAIT_COUNT = 8
WORD = re.compile(r"[^\W\d_]+")
_CHARACTERS = 0x20001
_STRUCTURE = "\"'`,:;{}[]<>=|)"
_BOX_DRAWING = "".join(map(chr, range(0x2500, 0x25A0)))
_UNRANKED = 1_500_000
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL SYLLABLE", "THAI", "LAO", "KHMER", "MYANMAR")


def character_tables() -> tuple[np.ndarray, np.ndarray]:
    kinds = np.full(_CHARACTERS, tokens.SYMBOL, np.uint8)
    folds = np.arange(_CHARACTERS, dtype=np.uint32)
    for point in range(_CHARACTERS):
        character = chr(point)
        category = unicodedata.category(character)
        if character in "\n\t\v\f\x85\u2028\u2029":
            kinds[point] = tokens.BREAK
        elif character.isspace():
            kinds[point] = tokens.SPACE
        elif category == "Nd":
            kinds[point] = tokens.DIGIT
            # Which of 3 to 9 a digit is says little, and would let the network memorise numbers.
            folds[point] = ord(str(min(int(character), 3)))
        elif category[0] in "LM" and not 0xFE00 <= point <= 0xFE0F:
            if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
                kinds[point] = tokens.IDEOGRAPH
            elif character.isupper():
                kinds[point] = tokens.UPPER
            else:
                kinds[point] = tokens.LOWER if character.islower() else tokens.CASELESS
            folds[point] = ord(character.lower()[0])
    for variant, plain in zip("’‘“”–—\v\f\x85\u2028\u2029", "''\"\"--\n\n\n\n\n", strict=True):
        folds[ord(variant)] = ord(plain)
    # Hashes are sums of characters times constants, so the characters are scrambled first.
    scrambled = np.random.default_rng(0).permutation(1 << 22)[:_CHARACTERS].astype(np.uint32) + 1
    return kinds, scrambled[folds]


def character_groups(kinds: np.ndarray) -> np.ndarray:
    groups = (kinds >= tokens.LOWER).astype(np.uint8)
    for group, characters in enumerate((_STRUCTURE, _BOX_DRAWING, *"-*#._~+/!?"), 2):
        groups[tokens.code_points(characters)] = group
    return groups


class WordVectors:
    """The vectors of a spaCy model folder, whose keys are in order of frequency."""

    def __init__(self, folder: Path) -> None:
        self.table = np.load(folder / "vocab/vectors")
        self.table /= np.linalg.norm(self.table, axis=1, keepdims=True) + 1e-6
        rows = srsly.read_msgpack(folder / "vocab/key2row")
        strings = json.loads((folder / "vocab/strings.json").read_text(encoding="utf-8"))
        words = {hash_string(word): word for word in strings if word.isalpha()}
        self.ranks = {words[key]: rank for rank, key in enumerate(rows) if key in words}
        self._rows = np.array(list(rows.values()))

    def lookup(self, words: Iterable[str]) -> np.ndarray:
        return np.array([self.ranks.get(word, -1) for word in words])

    def both_cases(self, words: Sequence[str]) -> np.ndarray:
        forms = self.lookup(words), self.lookup(map(str.capitalize, words))
        return np.hstack([self.table[self._rows[ranks]] * (ranks >= 0)[:, None] for ranks in forms])


def count_words(examples: Iterable[Example]) -> dict[int, Counter[str]]:
    """How often each lower-cased word occurs as nothing, a person, a place and an organization."""
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for text, labels, _ in examples:
        classes = bytearray([NOTHING]) * len(text)
        for start, end, allowed in labels:
            classes[start:end] = bytes([allowed]) * (end - start)
        for match in WORD.finditer(text):
            counts[classes[match.start()]][match[0].lower()] += 1
    return counts


def build(
    folder: Path,
    counts: dict[int, Counter[str]],
    other_text: Iterable[Example],
    vector_folders: Sequence[Path],
    listed_names: Pool,
    cities: Iterable[str],
) -> np.ndarray:
    """Write the tokenizer's tables into `folder`, and return the stem vectors."""
    kinds, folds = character_tables()
    vectors = [WordVectors(path) for path in vector_folders]
    given, family = ({w for name in names for w in WORD.findall(name.lower())} for names in listed_names)
    places = {city.lower() for city in cities if city.isalpha()}
    frequencies = {language: wordfreq.get_frequency_dict(language) for language in LANGUAGES}
    seen = sum(counts.values(), count_words(other_text)[NOTHING])
    stems, stem_vectors = _stems(seen, vectors[0], frequencies)
    words = _words(given | family | places, vectors, frequencies)

    traits = np.zeros((len(words), TRAIT_COUNT), np.float32)
    traits[:, GIVEN] = [word in given for word in words]
    traits[:, SURNAME] = [word in family for word in words]
    for language, table in frequencies.items():
        column = ENGLISH if language == "en" else FOREIGN
        zipf = np.log10([table.get(word, 1e-8) for word in words]) + 8
        traits[:, column] = np.maximum(traits[:, column], zipf / 2)
    traits[:, CASING], traits[:, PROBES] = _vector_traits(words, vectors, counts)

    stem_keys, stem_rows = np.unique(_keys(stems, folds), return_index=True)
    word_keys, word_rows = np.unique(_keys(words, folds), return_index=True)
    tables = {
        "character-kinds": kinds,
        "character-groups": character_groups(kinds),
        "character-folds": folds,
        "stem-keys": stem_keys,
        "stem-rows": stem_rows.astype(np.int32) + 1,
        "word-keys": word_keys,
        "word-traits": quantized(traits[word_rows]),
    }
    for name, table in tables.items():
        np.save(folder / f"{name}.npy", table)
    return quantized(np.vstack([np.zeros(STEM_WIDTH), stem_vectors]))


def quantized(values: np.ndarray) -> np.ndarray:
    return np.clip(np.round(values * 32), -127, 127).astype(np.int8)


def _keys(words: Sequence[str], folds: np.ndarray) -> np.ndarray:
    lengths = np.array([len(word) for word in words])
    firsts = lengths.cumsum() - lengths
    folded = folds.take(tokens.code_points("".join(words)), mode="clip").astype(np.uint64)
    places = np.arange(len(folded)) - firsts.repeat(lengths)
    return tokens.prefix_keys(folded, places, firsts, lengths)[firsts + lengths - 1]


def _stems(
    seen: Counter[str], english: WordVectors, frequencies: dict[str, dict[str, float]]
) -> tuple[list[str], np.ndarray]:
    """BERT's word-initial pieces and common words, those that training sees most coming first."""
    tokenizer_file = hf_hub_download(BERT, "tokenizer.json")
    pieces = json.loads(Path(tokenizer_file).read_text(encoding="utf-8"))["model"]["vocab"]
    chosen = dict.fromkeys([*map(chr, range(9, 11)), *"!\"#$%&'()*+,-./0123:;<=>?@[\\]^_`{|}~"])
    chosen |= dict.fromkeys(word for word, _ in seen.most_common(30_000) if len(word) < 30)
    chosen |= dict.fromkeys(piece.lower() for piece in pieces if piece.isalpha() or len(piece) == 1)
    commonest = Counter()
    for language in LANGUAGES[:8]:
        for word, frequency in frequencies[language].items():
            if frequency > 2e-7 and word.isalpha():
                commonest[word] += frequency * (6 if language == "en" else 1)
    chosen |= dict.fromkeys(word for word, _ in commonest.most_common())
    stems = list(chosen)[:STEM_COUNT]

    with safe_open(hf_hub_download(BERT, "model.safetensors"), "numpy") as weights:
        table = weights.get_tensor("bert.embeddings.word_embeddings.weight")
    table = table - table.mean(axis=0)
    table = _principal(table / np.linalg.norm(table, axis=1, keepdims=True), 256)

    def embedded(word: str) -> np.ndarray:
        return table[_piece_ids(word, pieces)].mean(axis=0)

    cases = [np.array([embedded(form(stem)) for stem in stems]) for form in (str.lower, str.capitalize)]
    reduced = _principal(np.hstack([*cases, 0.6 * english.both_cases(stems)]), STEM_WIDTH)
    return stems, reduced / np.sqrt(reduced.std(axis=0) * reduced.std()) * 0.8


def _piece_ids(word: str, pieces: dict[str, int]) -> list[int]:
    """WordPiece: the longest known piece, again and again."""
    ids, start = [], 0
    while start < len(word):
        candidates = (("##" if start else "") + word[start:end] for end in range(len(word), start, -1))
        piece = next((piece for piece in candidates if piece in pieces), None)
        if piece is None:
            return [pieces["[UNK]"]]
        ids.append(pieces[piece])
        start += len(piece.removeprefix("##"))
    return ids


def _principal(rows: np.ndarray, width: int) -> np.ndarray:
    centred = rows - rows.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, : -width - 1 : -1]


def _words(
    listed: set[str], vectors: Sequence[WordVectors], frequencies: dict[str, dict[str, float]]
) -> list[str]:
    """Every listed name, then the commonest words of each source."""
    ranks: dict[str, float] = dict.fromkeys(sorted(listed), 0)

    def offer(word: str, rank: float) -> None:
        if rank < ranks.get(word, np.inf) and len(word) < 25 and word.isalpha():
            ranks[word] = rank

    for index, source in enumerate(vectors):
        for word, rank in source.ranks.items():
            offer(word.lower(), rank * (1 if index else 0.5))
    for index, table in enumerate(frequencies.values()):
        for rank, word in enumerate(table):
            offer(word, rank * (2 if index < 8 else 8))
    return sorted(ranks, key=ranks.__getitem__)[:WORD_COUNT]


def _vector_traits(
    words: Sequence[str], vectors: Sequence[WordVectors], counts: dict[int, Counter[str]]
) -> tuple[np.ndarray, np.ndarray]:
    """How much commoner a word is with a capital, and how like a person, place and organization it is.

    The likeness is a linear function of the word's vectors, so it is as good for words that training
    never sees as for those it does. Each source's say falls with the word's rank in it.
    """
    uses = np.array(
        [[counts[c].get(w, 0) for w in words] for c in (PERSON, LOCATION, ORGANIZATION, NOTHING)]
    ).T
    totals = np.zeros((len(words), 4))
    weights = np.zeros(len(words))
    for source in vectors:
        lower, capital = (source.lookup(map(form, words)) for form in (str.lower, str.capitalize))
        known = ((lower >= 0) | (capital >= 0)).nonzero()[0]
        lower, capital = (np.where(ranks < 0, _UNRANKED, ranks + 100)[known] for ranks in (lower, capital))
        features = source.both_cases([words[index] for index in known])
        casing = np.log(lower / capital)
        features = np.hstack([features, casing[:, None] / 8, np.ones((len(known), 1))], dtype=np.float32)
        seen = uses[known].sum(axis=1) > 0
        shares = uses[known][seen, :3] / uses[known][seen].sum(axis=1, keepdims=True)
        fitted = features[seen]
        probe = np.linalg.solve(fitted.T @ fitted + np.eye(fitted.shape[1]), fitted.T @ shares)
        say = np.minimum(lower, capital) ** -1.5
        totals[known] += (
            np.hstack([casing[:, None] / 1.5, features @ probe.astype(np.float32) * 3.5]) * say[:, None]
        )
        weights[known] += say
    totals /= np.maximum(weights, 1e-20)[:, None]
    return totals[:, 0], totals[:, 1:]
