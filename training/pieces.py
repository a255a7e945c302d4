"""Builds the vocabulary of word pieces, and gathers what pretrained models know about each piece.

The vocabulary is XLM-R's with case folded away, so that "michael" reads as "Michael" does. Whole words from
multilingual BERT and common English ones are added. Only a small learned function of the gathered vectors ships.
"""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
import wordfreq
from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2
from torch.nn import functional

from nymgate.core.detect.tagger import tokens
from nymgate.core.detect.tagger.tokens import WORD_MARK, Cutter

from .characters import UNSPACED, WORDS, characters, folded, group_of, is_letters
from .vectors import PieceVectors, WordVectors, principal_axes

XLM_R = "FacebookAI/xlm-roberta-base"
# It has XLM-R's vocabulary, and was trained to put translations close together.
ALIGNED = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BERT = "google-bert/bert-base-multilingual-cased"
_VECTOR_WIDTH = 752
_ENGLISH_WORDS = 45_000
_ADDED_SCORE, _RARE_SCORE = -13.5, -18.0
# What a character outside the vocabulary is read as, by its group.
_UNKNOWN = {WORDS: "ǂ", UNSPACED: "〆"}
_UNKNOWN_SYMBOL = "\ufffd"
_SYMBOL_RUNS = ('":', '":"', '","', '",', '"}', "':", "',", "')", '")', ");", "),", "):", "==", "=>", "[]", '="', '">',
                "><", "``", "```", "::", "{}", "},", "]]", "||")  # fmt: skip


@dataclass
class _Piece:
    scores: list[float] = field(default_factory=lambda: [-np.inf, -np.inf])
    """Log probabilities in XLM-R, in lower case and with a capital. The rows follow the same order."""
    rows: list[list[int]] = field(default_factory=lambda: [[], []])
    bert_rows: list[list[int]] = field(default_factory=lambda: [[], []])
    least_score: float = _RARE_SCORE

    @property
    def score(self) -> float:
        # Sums of quarters are exact in floating point, so how a word is cut does not depend on the text before it.
        return round(4 * max(np.logaddexp(*self.scores), self.least_score)) / 4


def _spelling(body: str, opens_word: bool) -> str | None:
    """How our vocabulary spells another's piece, or None if the tokenizer would never meet it."""
    # XLM-R splits the Thai vowel AM in two.
    plain = folded(body.replace("\u0e4d\u0e32", "\u0e33"))
    group = group_of(plain)
    if group is None or (group == WORDS and not is_letters(plain)):
        return None
    if group == UNSPACED:
        # Of these scripts only Korean has spaces between its words.
        opens_word &= "가" <= plain[0] <= "힣"
    elif group != WORDS:
        opens_word = True
    return WORD_MARK * opens_word + plain


def _vocabulary(xlm_r: PieceVectors, bert: PieceVectors) -> dict[str, _Piece]:
    pieces = {"<unk>": _Piece(), WORD_MARK: _Piece(least_score=-4)}
    for row, (text, score) in enumerate(xlm_r.vocabulary):
        if row > 3 and (spelling := _spelling(text.removeprefix("▁"), text[0] == "▁")):
            piece, case = pieces.setdefault(spelling, _Piece()), text != text.lower()
            if score > piece.scores[case]:
                piece.scores[case], piece.rows[case] = score, [row]

    original = SentencePieceProcessor(hf_hub_download(XLM_R, "sentencepiece.bpe.model"))

    def split(word: str) -> list[int]:
        # The embeddings have one more row of special tokens than this model has pieces.
        return [number + 1 for number in original.encode(word) if number]

    def add(spelling: str, word: str) -> None:
        if spelling not in pieces:
            rows = [split(word.lower()), split(word.capitalize())]
            pieces[spelling] = _Piece(rows=rows, least_score=_ADDED_SCORE)

    for text, row in bert.vocabulary.items():
        body = text.removeprefix("##")
        if spelling := _spelling(body, body == text):
            if spelling[0] == WORD_MARK or len(spelling) == 1:
                add(spelling, body)
            if piece := pieces.get(spelling):
                piece.bert_rows[text != text.lower()] = piece.bert_rows[text != text.lower()] or [row]
    for word in wordfreq.top_n_list("en", _ENGLISH_WORDS):
        if word.isalpha() and word.isascii():
            add(WORD_MARK + word, word)

    numbers = ("".join(digits) for size in range(1, 5) for digits in itertools.product("0123", repeat=size))
    rules = (mark * size for mark in "-*#._~=─" for size in (2, 3, 4, 8, 16))
    for text in (*numbers, *rules, *_SYMBOL_RUNS, "\n", "\t"):
        add(WORD_MARK + text, text)
        add(text, text)
    # Any string of known characters must be one that can be cut.
    known = {
        *"".join(pieces),
        *_UNKNOWN.values(),
        _UNKNOWN_SYMBOL,
        tokens.STRAY_MARK,
        *map(chr, range(33, 127)),
    }
    for character in sorted(known):
        pieces.setdefault(character, _Piece(rows=[split(character), []]))
    return pieces


def _write_tables(folder: Path, pieces: dict[str, _Piece]) -> None:
    model = sentencepiece_model_pb2.ModelProto()
    spec = model.normalizer_spec
    spec.name = "identity"
    spec.add_dummy_prefix = spec.remove_extra_whitespaces = spec.escape_whitespaces = False
    for spelling, piece in pieces.items():
        model.pieces.add(piece=spelling, score=piece.score)
    model.pieces[0].type = model.SentencePiece.UNKNOWN
    (folder / "pieces.model").write_bytes(model.SerializeToString())

    kinds, groups, folds = characters()
    unknown = np.full(len(folds), ord(_UNKNOWN_SYMBOL), np.uint32)
    for group, character in _UNKNOWN.items():
        unknown[groups == group] = ord(character)
    known = [0, *(ord(spelling) for spelling in pieces if len(spelling) == 1)]
    np.save(folder / "character-kinds.npy", kinds)
    np.save(folder / "character-groups.npy", groups)
    np.save(folder / "character-folds.npy", np.where(np.isin(folds, known), folds, unknown))
    np.save(folder / "piece-lengths.npy", np.array(list(map(len, pieces)), np.uint8))


def _means(table: np.ndarray, rows: Iterable[list[int]]) -> torch.Tensor:
    bags = list(rows)
    offsets = torch.tensor([0, *itertools.accumulate(map(len, bags))][:-1])
    indices = torch.tensor(list(itertools.chain(*bags)), dtype=torch.long)
    return functional.embedding_bag(indices, torch.from_numpy(table), offsets, mode="mean")


def _vectors(
    pieces: dict[str, _Piece], xlm_r: PieceVectors, bert: PieceVectors, english: WordVectors
) -> torch.Tensor:
    aligned = PieceVectors(ALIGNED)

    def gathered(part: list[tuple[str, _Piece]]) -> torch.Tensor:
        # Where a model has a piece in one case only, that one stands in for the other.
        rows = [[piece.rows[case] or piece.rows[not case] for _, piece in part] for case in (0, 1)]
        bert_rows = (piece.bert_rows[1] or piece.bert_rows[0] for _, piece in part)
        words = [spelling[1:] if spelling[0] == WORD_MARK else "" for spelling, _ in part]
        columns = [
            _means(model.table, each) * share
            for model, share in ((xlm_r, 1), (aligned, 0.6))
            for each in rows
        ]
        columns += [_means(bert.table, bert_rows), torch.from_numpy(english.both_cases(words)) * 0.8]
        return torch.cat(columns, dim=1).float()

    entries = list(pieces.items())
    sample = gathered(entries[::12])
    axes = torch.from_numpy(principal_axes(sample.numpy(), _VECTOR_WIDTH))
    spread = (sample @ axes).std(dim=0)
    axes, centre = (axes / (spread * spread.mean()).sqrt()).bfloat16(), sample.mean(dim=0)
    parts = (entries[first : first + 8192] for first in range(0, len(entries), 8192))
    return torch.cat([(gathered(part) - centre).bfloat16() @ axes for part in parts])


def _statistics(pieces: dict[str, _Piece], cut: Cutter, word_lists: Iterable[Counter[str]]) -> torch.Tensor:
    """For each piece: its frequency by case, its length, and how often it begins and occurs in each list's words."""
    columns = [[max(piece.scores[case] + 16, 0) / 3 for piece in pieces.values()] for case in (0, 1)]
    columns += [[bool(piece.bert_rows[case]) for piece in pieces.values()] for case in (0, 1)]
    columns += [[len(spelling) / 5 for spelling in pieces], [spelling[0] == WORD_MARK for spelling in pieces]]
    for words in word_lists:
        found = cut(list(words))
        owners = found.text_starts.searchsorted(found.starts, "right") - 1
        weights = np.array([*words.values(), 0])[owners].repeat(
            np.diff(found.firsts, append=len(found.pieces))
        )
        leading = found.firsts[
            found.starts.searchsorted(found.text_starts[:-1]).clip(max=len(found.firsts) - 1)
        ]
        for chosen in (slice(None), leading):
            columns.append(np.log1p(np.bincount(found.pieces[chosen], weights[chosen], len(pieces))) / 2)
    return torch.from_numpy(np.array(columns, np.float32).T) * 3


def build(folder: Path, english: WordVectors, word_lists: Iterable[Counter[str]]) -> torch.Tensor:
    """Write the cutter's tables into `folder`, and return a row of features for each piece."""
    xlm_r, bert = PieceVectors(XLM_R), PieceVectors(BERT)
    pieces = _vocabulary(xlm_r, bert)
    _write_tables(folder, pieces)
    statistics = _statistics(pieces, Cutter(folder), word_lists)
    features = torch.cat([_vectors(pieces, xlm_r, bert, english), statistics.bfloat16()], dim=1)
    features[0] = 0
    return features
