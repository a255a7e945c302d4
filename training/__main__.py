"""Builds the bundled tagger from public data, generated text and source code, on one CPU core."""

import argparse
import csv
import logging
import random
from collections import Counter
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import torch
from faker import Faker

from nymgate.core.detect.tagger.tokens import Cutter, Tokenizer

from . import corpora, lexicon, mixture, negatives, pieces, vocabulary
from .examples import PERSON, Example
from .export import export
from .fit import batches, fit
from .generate.documents import Author
from .generate.grammar import sections
from .generate.languages import LANGUAGES
from .generate.names import Names
from .generate.other_languages import Translator
from .generate.writer import Stock
from .network import Network
from .translations import Translations, read_translations, word_frequencies
from .usage import Usage
from .vectors import PieceVectors, WordVectors

_log = logging.getLogger(__name__)
# The people listed in phrases/ count as being as famous as any.
_VIEWS_OF_THE_LISTED = 10_000_000


class Data(NamedTuple):
    sets: dict[str, list[Example]]
    names: Names
    cities: list[str]
    translations: Translations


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
    parser.add_argument("--mediawiki", type=Path, required=True, help="its source, for the translations")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument(
        "--without", nargs="+", default=[], help="languages whose sets and phrases are left out"
    )
    parser.add_argument("--steps", type=int, default=36_000)
    parser.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def write_tables(out: Path, data: Data, vector_folders: list[Path]) -> tuple[torch.Tensor, Usage]:
    """Write all that the tokenizer reads, and return the features of the pieces and the usage of tokens."""
    sets, names, cities, translations = data
    zipf = lexicon.frequencies() | word_frequencies(translations)
    vectors = list(map(WordVectors, vector_folders))
    given, family = (Counter(lexicon.WORD.findall(" ".join(part).lower())) for part in names.listed)
    ordinary = Counter(chain.from_iterable(islice(table, 20_000) for table in zipf.values()))
    features = pieces.build(out, vectors[0], [given, family, names.part_counts, ordinary, Counter(cities)])
    famous = [
        name.split()[-1] for name, views in names.page_views.items() if views > _VIEWS_OF_THE_LISTED / 2
    ]
    listed = {lexicon.GIVEN: given, lexicon.SURNAME: family, lexicon.CITY: cities, lexicon.FAMOUS: famous}
    labelled = list(chain(*corpora.by_language(sets).values()))
    usage = Usage(Cutter(out), labelled)
    lexicon.write_traits(out, listed, names.part_counts, vectors, lexicon.count_words(labelled), usage, zipf)
    return features, usage


def gather(arguments: argparse.Namespace, data: Data) -> mixture.Sources:
    """What the training stream draws on. Also writes the two tables that follow from it."""
    sets, names, cities, translations = data
    known = lexicon.Lexicon(arguments.out)
    names.unlisted = vocabulary.unlisted_names(known)
    names.frequent = vocabulary.frequent_names(known, names.listed)
    common_names = vocabulary.common_names(known, names.listed)
    code = negatives.code_samples(arguments.code, common_names, 80_000)
    messages = {language: [Example(text, []) for text in texts] for language, texts in translations.items()}

    labelled = corpora.by_language(sets)
    counts = lexicon.count_words(chain(*labelled.values()))
    everyday = vocabulary.everyday_words(chain(*labelled.values(), code), counts)
    (arguments.out / "everyday-words.txt").write_text("\n".join(everyday) + "\n", encoding="utf-8")
    listed = [name for language in LANGUAGES for [name] in sections(language).get("famous_name", [])]
    page_views = names.page_views | dict.fromkeys(listed, _VIEWS_OF_THE_LISTED)
    lexicon.write_fame(arguments.out, page_views)

    ordinary = vocabulary.ordinary_words(known, messages | labelled, counts[PERSON])
    ordinary |= vocabulary.words_of_other_languages(known, PieceVectors(pieces.XLM_R))
    surnames = vocabulary.famous_surnames(known, names)
    plain = frozenset(ordinary["en"]) | frozenset(islice(lexicon.frequencies()["en"], 300)) - common_names
    shared = [name for name in names.shared if page_views[name] < _VIEWS_OF_THE_LISTED]
    fame = corpora.Fame(*(frozenset(map(str.lower, each)) for each in (page_views, shared, surnames, plain)))
    sets = {name: [fame.marked(example, name) for example in examples] for name, examples in sets.items()}
    languages = [language for language in LANGUAGES if language not in arguments.without]
    author = Author(Stock(names, ordinary, cities, surnames), languages)
    return mixture.Sources(author, sets, code, Translator(translations, names, common_names))


def read(arguments: argparse.Namespace) -> Data:
    sets = corpora.read_sets(arguments.data / "train", held_out=arguments.data / "dev")
    sets = {name: examples for name, examples in sets.items() if name[-2:] not in arguments.without}
    with (arguments.data / "lists/world-cities.csv").open(encoding="utf-8") as lines:
        cities = [row["name"] for row in csv.DictReader(lines)]
    names = Names(arguments.data / "lists", corpora.by_language(sets))
    return Data(sets, names, cities, read_translations(arguments.messages, arguments.mediawiki))


def train(features: torch.Tensor, usage: Usage, sources: mixture.Sources, steps: int, out: Path) -> None:
    source = batches(mixture.stream(sources), Tokenizer(out), usage)
    network = Network(features)
    fit(network, source, steps)
    export(network, islice(source, 12), out / "network.onnx")


def main() -> None:
    arguments = parse_arguments()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    random.seed(arguments.seed)
    Faker.seed(arguments.seed)
    torch.manual_seed(arguments.seed)
    torch.set_num_threads(1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    data = read(arguments)
    features, usage = write_tables(arguments.out, data, arguments.vectors)
    sources = gather(arguments, data)
    _log.info("wrote the word tables")
    train(features, usage, sources, arguments.steps, arguments.out)
    _log.info("wrote the network")


if __name__ == "__main__":
    main()
