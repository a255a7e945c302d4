"""Detection quality beside stock Presidio, on labelled JSON Lines files and on source code.

    python bench/quality.py DATA --spacy-model en_core_web_lg --code FOLDER ...

Each line of DATA/*.jsonl holds `text` and, if labelled, `spans` as [start, end, TYPE].
A file's name ends with its language, as in `news-de.jsonl`. docs/detection-quality.md explains the figures.
"""

import argparse
import json
import random
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import mean

import regex

from nymgate import Sanitizer

Hider = Callable[[str], Iterable[tuple[int, int]]]
"""The stretches of a text that a provider would not see."""

Figures = dict[tuple[str, str], float]
"""By figure and system."""

FORMATS = {"hidden": ".3f", "person": ".3f", "address": ".3f", "over": ".1f", "changed": ".3f"}
OWN_FIGURE = {"PERSON": "person", "STREET_ADDRESS": "address"}
# In scripts without spaces each letter counts as a word.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]"
WORD = regex.compile(rf"(?V1){UNSPACED}|[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]+")
TITLE = re.compile(r"mrs?|ms|miss|dra?|prof|sir|madam|jr|sr|m|mme|herr|frau", re.IGNORECASE)
# The sets' names for what identifies a person by itself. Dates, places, jobs and the like do not.
DIRECT = re.compile(
    r"""PERSON|STREET_ADDRESS|(EMAIL|IP|MAC)_ADDRESS|CREDIT_CARD|IBAN_CODE|BBAN|CVV|PASS(WORD)?|API_KEY
    |SECURITYTOKEN|(ACCOUNT_)?PIN|US_SSN|SOCIALNUMBER|TAXNUM|PESEL|DOWOD|(CUSTOMER|EMPLOYEE)_ID
    |(PHONE|ACCOUNT|US_BANK|MEDICAL_RECORD|HEALTH_PLAN_BENEFICIARY|(HEALTH_)?INSURANCE|STUDENT_ID)_NUMBER
    |(CERTIFICATE_LICENSE|NATIONAL_ID)_NUMBER|NATIONALID|IDCARD(NUM)?|(US_)?PASSPORT(ID|_NUMBER)?
    |(US_)?DRIV(ER|ING)_?LICENSE(NUM|_NUMBER)?|ID_SUJETO_ASISTENCIA|ID_ASEGURAMIENTO""",
    re.VERBOSE,
)
OFF_BY_DEFAULT = frozenset({"LOCATION", "ORGANIZATION", "DATE_TIME", "URL", "NRP"})
PRESIDIO_THRESHOLD = 0.35
EXCERPTS_PER_FOLDER = 150
EXCERPT_LINES = 40
# Credits name real people, so hiding them is no fault.
CREDIT = re.compile(
    r"copyright|\(c\)|©|author|maintainer|contributor|thanks|written by|\w@\w+\.\w", re.IGNORECASE
)
CREDITS_FILE = re.compile(r"author|change|news|history|licen[sc]e|notice|metadata|record", re.IGNORECASE)


def nymgate(folder: Path, allow_public_figures: bool) -> Hider:
    config = folder / "config.toml"
    config.write_text(
        f"sanitizer.state_dir = {json.dumps(str(folder))}\n"
        f"policy.allow_public_figures = {json.dumps(allow_public_figures)}\n"
    )
    sanitizer = Sanitizer(config=config)
    return lambda text: [(span.start, span.end) for span in sanitizer.analyze(text)]


def presidio(model: str) -> Hider:
    import spacy
    import tldextract
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import NlpEngineProvider, SpacyNlpEngine
    from presidio_analyzer.nlp_engine.ner_model_configuration import NerModelConfiguration

    # Otherwise the email recognizer downloads a list of domains.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    stock = NlpEngineProvider().nlp_configuration["ner_model_configuration"]
    engine = SpacyNlpEngine(ner_model_configuration=NerModelConfiguration.from_dict(stock))
    engine.nlp = {"en": spacy.load(model)}
    analyzer = AnalyzerEngine(nlp_engine=engine)

    def hide(text: str) -> list[tuple[int, int]]:
        results = analyzer.analyze(text, "en", score_threshold=PRESIDIO_THRESHOLD)
        return [(found.start, found.end) for found in results if found.entity_type not in OFF_BY_DEFAULT]

    return hide


def code_excerpts(folder: Path) -> list[dict]:
    """Seeded excerpts of the text files in a folder, without lines of credit."""
    chance = random.Random(0)
    paths = sorted(
        path for path in folder.rglob("*") if path.is_file() and not CREDITS_FILE.search(path.name)
    )
    chance.shuffle(paths)
    excerpts = []
    for path in paths:
        try:
            lines = [
                line for line in path.read_text(encoding="utf-8").splitlines() if not CREDIT.search(line)
            ]
        except UnicodeDecodeError:
            continue
        first = chance.randint(0, max(len(lines) - EXCERPT_LINES, 0))
        excerpts.append({"text": "\n".join(lines[first : first + EXCERPT_LINES])[:3000]})
        if len(excerpts) == EXCERPTS_PER_FOLDER:
            break
    return excerpts


def measure(hide: Hider, documents: list[dict]) -> dict[str, float]:
    """Each figure, where the documents have something to count."""
    seen: Counter[str] = Counter()
    hits: Counter[str] = Counter()
    is_unlabelled = not any(document.get("spans") for document in documents)
    for document in documents:
        text = document["text"]
        hidden = {place for start, end in hide(text) for place in range(start, end)}
        if is_unlabelled:
            seen["changed"] += 1
            hits["changed"] += bool(hidden)
        labelled = set()
        for start, end, kind in document.get("spans", []):
            labelled.update(range(start, end))
            if DIRECT.fullmatch(kind):
                words = [word for word in WORD.finditer(text, start, end) if not TITLE.fullmatch(word[0])]
                figures = {"hidden", OWN_FIGURE.get(kind, "hidden")}
                seen.update(figures)
                if all(hidden.issuperset(range(*word.span())) for word in words):
                    hits.update(figures)
        for word in WORD.finditer(text):
            if labelled.isdisjoint(range(*word.span())):
                seen["over"] += 1
                hits["over"] += 1000 * (not hidden.isdisjoint(range(*word.span())))
    return {figure: hits[figure] / count for figure, count in seen.items()}


def measure_all(hiders: dict[str, Hider], sets: dict[str, list[dict]]) -> dict[str, Figures]:
    return {
        name: {
            (figure, system): value
            for system, hide in hiders.items()
            for figure, value in measure(hide, documents).items()
        }
        for name, documents in sets.items()
    }


def means(rows: Iterable[Figures]) -> Figures:
    columns = defaultdict(list)
    for row in rows:
        for column, value in row.items():
            columns[column].append(value)
    return {column: mean(values) for column, values in columns.items()}


def print_table(title: str, rows: dict[str, Figures]) -> None:
    if not rows:
        return
    rows = rows | {"Mean": means(rows.values())}
    columns = sorted(rows["Mean"], key=lambda column: list(FORMATS).index(column[0]))
    print(f"| {title} | " + " | ".join(f"{figure}: {system}" for figure, system in columns) + " |")
    print("|---|" + "--:|" * len(columns))
    for name, row in rows.items():
        cells = (format(row[column], FORMATS[column[0]]) if column in row else "" for column in columns)
        print(f"| {name} | {' | '.join(cells)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--spacy-model", default="en_core_web_lg", help="a package or folder, for Presidio")
    parser.add_argument("--no-presidio", action="store_true")
    parser.add_argument("--code", type=Path, nargs="+", default=[], help="folders with no personal data")
    parser.add_argument(
        "--odd-lines", action="store_true", help="only the first, third, ... line of each set"
    )
    arguments = parser.parse_args()
    sets = {
        path.stem: [json.loads(line) for line in path.read_bytes().splitlines()[:: 1 + arguments.odd_lines]]
        for path in sorted(arguments.data.glob("*.jsonl"))
    }
    if not sets:
        parser.error(f"{arguments.data} holds no .jsonl file")
    peers = {} if arguments.no_presidio else {"Presidio": presidio(arguments.spacy_model)}
    with tempfile.TemporaryDirectory() as folder:
        hiders = {"all names": nymgate(Path(folder), False), "default": nymgate(Path(folder), True), **peers}
        results = measure_all(hiders, sets)
        code = measure_all(hiders, {each.name: code_excerpts(each) for each in arguments.code})
    labelled = {name: row for name, row in results.items() if ("hidden", "default") in row}
    languages = sorted({name.rpartition("-")[2] for name in labelled})
    print_table("Set", labelled)
    print_table(
        "Language",
        {
            each: means(row for name, row in labelled.items() if name.endswith(f"-{each}"))
            for each in languages
        },
    )
    print_table("Unlabelled set", {name: row for name, row in results.items() if name not in labelled})
    print_table("Folder", code)


if __name__ == "__main__":
    main()
