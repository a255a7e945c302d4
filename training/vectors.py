"""Pretrained vectors of words and of pieces of words."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import srsly
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from spacy.strings import hash_string


def _unit(rows: np.ndarray) -> np.ndarray:
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6
    return rows


def principal_axes(rows: np.ndarray, width: int) -> np.ndarray:
    centred = rows - rows.mean(axis=0)
    return np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1][:, : -width - 1 : -1])


class WordVectors:
    """The vectors of a spaCy model folder, whose keys are in order of frequency."""

    def __init__(self, folder: Path) -> None:
        self.table = _unit(np.load(folder / "vocab/vectors"))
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


class PieceVectors:
    """The vocabulary and input embeddings of a model on Hugging Face. The rest of the model is not used."""

    def __init__(self, model: str) -> None:
        file = hf_hub_download(model, "tokenizer.json")
        self.vocabulary = json.loads(Path(file).read_text(encoding="utf-8"))["model"]["vocab"]
        with safe_open(hf_hub_download(model, "model.safetensors"), "numpy") as weights:
            [name] = [name for name in weights.keys() if name.endswith("word_embeddings.weight")]  # noqa: SIM118
            table = weights.get_tensor(name)
        self.table = _unit(table - table.mean(axis=0))
