"""Coverage-guided fuzzing with the test suite's checks. It needs `pip install atheris`."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris
import click
from hypothesis import HealthCheck, given, settings

with atheris.instrument_imports(include=["nymgate", "h2", "hyperframe"]):
    from tests.limits import inputs, parsers
    from tests.sanitizer.harness import Local

SEEDS = {
    "ndjson": inputs.ndjson,
    "sse": inputs.event_streams,
    "json_cuts": inputs.json_texts,
    "document": inputs.documents,
    "restoring": inputs.documents,
    "http2": inputs.http2,
}


@click.command()
@click.argument("parser", type=click.Choice(list(SEEDS)))
@click.option("--runs", default=50_000, show_default=True)
def main(parser, runs):
    """Fuzz one parser. A failing input is kept in the folder that the last lines name."""
    folder = Path(tempfile.mkdtemp(prefix="nymgate-fuzz-"))
    (corpus := folder / "corpus").mkdir()
    seeds = []

    @settings(max_examples=300, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(SEEDS[parser])
    def collect(data):
        seeds.append(data)

    collect()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    check = getattr(parsers, parser)
    if parser == "document":
        check = partial(check, jobs=Local(folder).jobs)
    options = [f"-runs={runs}", "-timeout=10", f"-artifact_prefix={folder}/", str(corpus)]
    atheris.Setup([sys.argv[0], *options], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
