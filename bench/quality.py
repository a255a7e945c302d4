"""Detection quality of /sanitize beside stock Presidio, on labelled JSON Lines files and on source code.

    python bench/quality.py DATA --spacy-model en_core_web_lg --code FOLDER ...

Each line of DATA/*.jsonl holds `text` and, if labelled, `spans` as [start, end, TYPE].
docs/detection-quality.md explains the figures.
"""

import argparse
import http.client
import json
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

Hider = Callable[[str], Iterable[tuple[int, int]]]
"""The stretches of a text that a provider would not see."""

WORD = re.compile(r"[^\W_]+")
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


@contextmanager
def nymgate() -> Iterator[Hider]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.toml")
        config.write_text(f"[sanitizer]\nport = {port}\nworkers = 1\nstate_dir = {json.dumps(folder)}\n")
        command = [Path(sys.executable).with_name("nymgate"), "sanitizer", "--config", config]
        log = Path(folder, "log")
        with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
            try:
                connection = _connect(port, server, log)
                yield lambda text: _hidden_by(connection, text)
            finally:
                server.terminate()


def _connect(port: int, server: subprocess.Popen, log: Path) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    while server.poll() is None:
        try:
            connection.connect()
        except ConnectionRefusedError:
            time.sleep(0.2)
        else:
            return connection
    raise SystemExit(f"the sanitizer did not start:\n{log.read_text()}")


def _post(connection: http.client.HTTPConnection, path: str, **fields: object) -> dict:
    connection.request("POST", path, json.dumps({"tenant": {"org": "bench"}, **fields}))
    reply = connection.getresponse()
    body = json.load(reply)
    if reply.status != 200 or body.get("blocked"):
        raise SystemExit(f"{path} answered {reply.status}: {body}")
    return body


def _hidden_by(connection: http.client.HTTPConnection, text: str) -> Iterator[tuple[int, int]]:
    content = {"messages": [{"role": "user", "content": text}]}
    reply = _post(connection, "/sanitize", reversible=True, content=content)
    labels = [label for finding in reply.get("findings", []) for label in finding["placeholders"]]
    if not labels:
        return
    restored = _post(connection, "/restore", restoration_token=reply["restoration_token"], content=labels)
    values = dict(zip(labels, restored["content"], strict=True))
    pieces = re.split(f"({'|'.join(map(re.escape, labels))})", reply["content"]["messages"][0]["content"])
    position = 0
    for visible, label, following in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        start = position + len(visible)
        # Inside JSON a value may be spelled with escapes, so its end is where the visible text resumes.
        shortest = len(values[label]) if text.startswith(values[label], start) else 1
        position = text.index(following, start + shortest)
        yield start, position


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
    """`hidden`, `person` and `over`, each where the documents have something to count."""
    seen: Counter[str] = Counter()
    hits: Counter[str] = Counter()
    for document in documents:
        text = document["text"]
        hidden = {place for start, end in hide(text) for place in range(start, end)}
        labelled = set()
        for start, end, kind in document.get("spans", []):
            labelled.update(range(start, end))
            if DIRECT.fullmatch(kind):
                words = [word for word in WORD.finditer(text, start, end) if not TITLE.fullmatch(word[0])]
                figures = ["hidden", "person"] if kind == "PERSON" else ["hidden"]
                seen.update(figures)
                if all(hidden.issuperset(range(*word.span())) for word in words):
                    hits.update(figures)
        for word in WORD.finditer(text):
            if labelled.isdisjoint(range(*word.span())):
                seen["over"] += 1
                hits["over"] += 1000 * (not hidden.isdisjoint(range(*word.span())))
    return {figure: hits[figure] / count for figure, count in seen.items()}


def print_table(hiders: dict[str, Hider], sets: dict[str, list[dict]]) -> None:
    columns = [(figure, system) for figure in ("hidden", "person", "over") for system in hiders]
    results = {name: {system: measure(hiders[system], sets[name]) for system in hiders} for name in sets}
    rows = {
        name: [result[system].get(figure) for figure, system in columns] for name, result in results.items()
    }
    known = ([value for value in column if value is not None] for column in zip(*rows.values(), strict=True))
    rows["Mean"] = [mean(values) if values else None for values in known]
    print("| Set | " + " | ".join(f"{figure}: {system}" for figure, system in columns) + " |")
    print("|---|" + "--:|" * len(columns))
    for name, values in rows.items():
        cells = (
            "" if value is None else format(value, ".1f" if figure == "over" else ".3f")
            for value, (figure, _) in zip(values, columns, strict=True)
        )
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
    with nymgate() as hide:
        hiders = {"Nymgate": hide, **peers}
        print_table(hiders, sets)
        if arguments.code:
            print_table(hiders, {folder.name: code_excerpts(folder) for folder in arguments.code})


if __name__ == "__main__":
    main()
