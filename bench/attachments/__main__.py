"""Detection and speed on files and pictures, beside the same text pasted.

    python -m bench.attachments DATA [--presidio PYTHON SPACY_MODEL]

DATA is the folder of labelled sets that bench/quality.py takes. docs/attachments.md explains the figures.
"""

import argparse
import asyncio
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from nymgate.common.config import ConfigFile
from nymgate.core.attachments.model import File
from nymgate.core.engine import Engine
from nymgate.core.keys import Keys
from nymgate.core.policy.resolve import Scope
from nymgate.core.sanitized import Sanitized
from nymgate.core.setup import Setup
from nymgate.sanitizer.config import read_settings

from . import files, scoring, speed
from .samples import Sample, bare_ids, report, samples

PARTS = ("hidden", "redact", "speed")
_SCREENSHOT, _MISREAD = "Screenshot", "Screenshot of ids with one wrong character"
_PAGES = 20

Case = tuple[str, Sample, Sample, bytes]
"""The kind of file, the sample as it is pasted and as it is in the file, and the file."""


def make_cases(browser: Browser, chosen: list[Sample], chance: random.Random) -> list[Case]:
    cases = []
    for sample in chosen:
        typeset = files.pdf(browser, sample, chance)
        made = {
            "PDF": typeset,
            "DOCX": files.word(sample),
            "XLSX": files.workbook(sample),
            "PPTX": files.slides(sample),
            "Mail in HTML": files.mail(sample),
            _SCREENSHOT: files.screenshot(browser, sample, chance),
            f"Scan at {files.SCAN_DPI} dpi": files.scan(typeset, chance),
        }
        cases += [(kind, sample, sample, data) for kind, data in made.items()]
    for _ in range(1 + len(chosen) // 8):
        right, wrong = bare_ids(chance)
        cases.append((_MISREAD, right, wrong, files.screenshot(browser, wrong, chance)))
    return cases


def sanitize(engine: Engine, content: str | File) -> tuple[Sanitized, float]:
    started = time.process_time()
    return engine.begin(content, Scope()).finish(), time.process_time() - started


def count_shown(sample: Sample, sanitized: Sanitized) -> int:
    read = sanitized.file.reading.text if sanitized.file else sample.text
    return len(scoring.shown_values(sample, read, [(each.start, each.end) for each in sanitized.changes]))


def print_hidden(engine: Engine, cases: list[Case]) -> None:
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for kind, pasted, filed, data in cases:
        if kind not in totals:
            sanitize(engine, File(data))
        sanitized, seconds = sanitize(engine, File(data))
        read, words = scoring.words_read(filed, sanitized.file.reading.text)
        totals[kind].update(
            files=1,
            values=len(scoring.values(pasted)),
            pasted=count_shown(pasted, sanitize(engine, pasted.text)[0]),
            shown=count_shown(filed, sanitized),
            read=read,
            words=words,
            seconds=seconds,
        )
    print("| File | Files | Values | Hidden | Hidden when pasted | Words read exactly | CPU for each |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for kind, total in totals.items():
        hidden = " | ".join(f"{1 - total[name] / total['values']:.3f}" for name in ("shown", "pasted"))
        print(
            f"| {kind} | {total['files']} | {total['values']} | {hidden} | {total['read'] / total['words']:.3f} "
            f"| {1000 * total['seconds'] / total['files']:,.0f} ms |"
        )


def print_redacted(engine: Engine, cases: list[Case], folder: Path, presidio: list[str] | None) -> None:
    shots = [(sample, data) for kind, sample, _, data in cases if kind == _SCREENSHOT]
    sanitize(engine, File(shots[0][1]))
    ours = [sanitize(engine, File(data)) for _, data in shots]
    results = {
        "Untouched": ([data for _, data in shots], 0.0),
        "Nymgate": ([each.picture for each, _ in ours], sum(seconds for _, seconds in ours)),
    }
    if presidio:
        paths = [folder / f"{number}.png" for number in range(len(shots))]
        for path, (_, data) in zip(paths, shots, strict=True):
            path.write_bytes(data)
        command = [presidio[0], Path(__file__).with_name("presidio_redactor.py"), folder, presidio[1]]
        seconds = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        results["presidio-image-redactor"] = (
            [path.with_suffix(".redacted").read_bytes() for path in paths],
            seconds,
        )
    print(
        f"| {len(shots)} screenshots | Legible values | In the English texts | CPU for each |\n|---|--:|--:|--:|"
    )
    for name, (pictures, seconds) in results.items():
        legible = [
            (sample.name, len(scoring.legible_values(sample, picture)))
            for (sample, _), picture in zip(shots, pictures, strict=True)
        ]
        english = sum(count for source, count in legible if source.endswith("-en"))
        print(
            f"| {name} | {sum(count for _, count in legible)} | {english} | {1000 * seconds / len(shots):.0f} ms |"
        )


def speed_cases(engine: Engine, long_pdf: bytes, cases: list[Case]) -> dict[str, tuple[dict, str]]:
    def typical(wanted: str) -> dict:
        sizes = sorted(
            (data for kind, _, _, data in cases if kind.startswith(wanted) and kind != _MISREAD), key=len
        )
        return speed.file_part(sizes[len(sizes) // 2])

    text = sanitize(engine, File(long_pdf))[0].file.reading.text
    return {
        f"The text of {_PAGES} pages, pasted": ({"type": "text", "text": text}, "plain"),
        f"The PDF of {_PAGES} pages": (speed.file_part(long_pdf), "plain"),
        "A screenshot": (typical(_SCREENSHOT), "plain"),
        "The screenshot, under `redact`": (typical(_SCREENSHOT), "painted"),
        "A scanned page": (typical("Scan"), "plain"),
    }


def engine_with(images: str) -> Engine:
    setup = Setup.load(ConfigFile(None, {"policy": {"images": images}}), read_settings)
    return Engine(setup.detector, setup.policy, Keys("a key for the benchmark"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--each", type=int, default=5, help="samples from each source")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--presidio", nargs=2, metavar=("PYTHON", "SPACY_MODEL"))
    arguments = parser.parse_args()
    if missing := files.missing_fonts():
        parser.error(f"these fonts are not installed: {', '.join(sorted(missing))}")
    chosen = list(samples(arguments.data, arguments.each, arguments.seed))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        cases = make_cases(browser, chosen, random.Random(arguments.seed))
        long_pdf = files.long_pdf(browser, report(arguments.data), _PAGES)
    engine = engine_with("text")
    with tempfile.TemporaryDirectory() as folder:
        if "hidden" in arguments.only:
            print_hidden(engine, cases)
            print(flush=True)
        if "redact" in arguments.only:
            print_redacted(engine_with("redact"), cases, Path(folder), arguments.presidio)
            print(flush=True)
        if "speed" in arguments.only:
            print(*asyncio.run(speed.table(Path(folder), speed_cases(engine, long_pdf, cases))), sep="\n")


if __name__ == "__main__":
    main()
