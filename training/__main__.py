"""Builds the bundled tagger from public data, generated text and source code, on one CPU core."""

import argparse
import csv
import logging
import random
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from faker import Faker

from nymgate.core.detect.tagger.tokens import Tokenizer

from . import corpora, lexicon, mixture, negatives, vocabulary
from .examples import Example
from .export import export
from .fit import batches, fit
from .generate.documents import Author
from .generate.grammar import PHRASES
from .generate.names import Names
from .generate.writer import Stock
from .network import Network

_log = logging.getLogger(__name__)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds train/, lists/ and dev/")
    parser.add_argument(
        "--vectors", type=Path, nargs="+", required=True, help="spaCy model folders, English first"
    )
    parser.add_argument(
        "--code", type=Path, nargs="+", required=True, help="folders of source code and manuals"
    )
    parser.add_argument("--messages", type=Path, default=Path("/usr/share/locale"), help="gettext catalogues")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def prepare(
    arguments: argparse.Namespace,
) -> tuple[np.ndarray, Stock, dict[str, list[Example]], list[Example], list[Example]]:
    """Write the word tables, and gather what the training stream draws on."""
    lists, out = arguments.data / "lists", arguments.out
    public = corpora.read_sets(arguments.data / "train", held_out=arguments.data / "dev")
    names = Names(lists)
    with (lists / "world-cities.csv").open(encoding="utf-8") as lines:
        cities = [row["name"] for row in csv.DictReader(lines)]
    phrases = [Example(path.read_text(encoding="utf-8"), []) for path in sorted(PHRASES.iterdir())]
    real = list(chain(*public.values()))
    counts = lexicon.count_words(real)
    vocabulary_source = phrases * 20 + negatives.code_samples(arguments.code, frozenset(), 4000)
    stem_vectors = lexicon.build(out, counts, vocabulary_source, arguments.vectors, names.listed(), cities)

    tokenize = Tokenizer(out)
    names.unlisted = vocabulary.unlisted_names(tokenize)
    names.frequent = vocabulary.frequent_names(tokenize, names.listed())
    common_names = vocabulary.common_names(tokenize, chain(*names.listed()))
    code = negatives.code_samples(arguments.code, common_names, 60_000)
    messages = negatives.message_samples(arguments.messages, common_names, 1500)
    everyday = vocabulary.everyday_words(chain(real, code, messages), counts)
    (out / "everyday-words.txt").write_text("\n".join(everyday) + "\n", encoding="utf-8")
    return stem_vectors, Stock(names, vocabulary.ordinary_words(tokenize), cities), public, code, messages


def train(stem_vectors: np.ndarray, examples: Iterator[Example], steps: int, out: Path) -> Network:
    source = batches(examples, Tokenizer(out))
    network = Network(stem_vectors)
    fit(network, source, steps)
    export(network, islice(source, 30), out / "network.onnx")
    return network


def main() -> None:
    arguments = parse_arguments()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    random.seed(arguments.seed)
    Faker.seed(arguments.seed)
    torch.manual_seed(arguments.seed)
    torch.set_num_threads(1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    stem_vectors, stock, *sources = prepare(arguments)
    _log.info("wrote the word tables")
    train(stem_vectors, mixture.stream(Author(stock), *sources), arguments.steps, arguments.out)
    _log.info("wrote the network")


if __name__ == "__main__":
    main()
