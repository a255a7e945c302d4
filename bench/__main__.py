"""The speed benchmark: `python -m bench DATA_FOLDER`. See docs/benchmarks.md."""

import importlib.util
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import click
import psutil
import uvloop
from rich.console import Console

from . import chart
from .calls import Caller
from .groups import GROUPS, NEED_LITELLM, NEED_SPACY_MODEL
from .inputs import Inputs
from .lab import Lab
from .processes import ROOT, BenchmarkError, cpu_of_others
from .report import Table, fill_in

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_PAGE = ROOT / "docs/benchmarks.md"


@click.command()
@click.argument("data_folder", type=_FOLDER)
@click.option("--only", multiple=True, type=click.Choice(list(GROUPS)), help="Run this group. Repeatable.")
@click.option("--quick", is_flag=True, help="Make a quarter of the calls.")
@click.option("--spacy-model", type=_FOLDER, help="A folder with en_core_web_lg. Default: the installed one.")
@click.option(
    "--litellm-venv",
    type=click.Path(resolve_path=True, path_type=Path),
    default=".venv-litellm",
    show_default=True,
    help="The environment that has LiteLLM.",
)
def main(
    data_folder: Path, only: tuple[str, ...], quick: bool, spacy_model: Path | None, litellm_venv: Path
) -> None:
    """Time Nymgate beside its peers. A run without --only or --quick rewrites docs/benchmarks.md."""
    if sys.platform != "linux":
        raise click.ClickException("the benchmark reads Linux's CPU clocks and PSS, so it runs only there")
    groups = [name for name in GROUPS if name in only or not only]
    model = _find_model(spacy_model) if NEED_SPACY_MODEL.intersection(groups) else Path()
    if NEED_LITELLM.intersection(groups) and not (litellm_venv / "bin/litellm").is_file():
        raise click.UsageError(f"LiteLLM is not installed in {litellm_venv}; see docs/benchmarks.md")
    started, others = time.monotonic(), cpu_of_others()
    try:
        tables = uvloop.run(_run(groups, Inputs(data_folder), model, litellm_venv / "bin/litellm", quick))
        cores = max(0, cpu_of_others() - others) / (time.monotonic() - started)
        crowding = f"Other programs kept {cores:.1f} cores busy during the run."
        click.echo(crowding)
        if not only and not quick:
            blocks = {table.name: table.markdown() for table in tables}
            blocks["setting"] = f"{_setting(litellm_venv)} {crowding}"
            _PAGE.write_text(fill_in(_PAGE.read_text(), blocks))
            _PAGE.with_suffix(".svg").write_text(
                chart.draw([each for table in tables for each in table.headlines])
            )
            click.echo(f"Rewrote {_PAGE} and its chart.")
    except BenchmarkError as error:
        raise click.ClickException(str(error)) from None


async def _run(groups: Sequence[str], inputs: Inputs, model: Path, litellm: Path, quick: bool) -> list[Table]:
    console = Console(width=None if sys.stdout.isatty() else 200)
    lab = Lab(inputs, Caller(), model, litellm, quick)
    tables = []
    try:
        for name in groups:
            started = time.monotonic()
            inputs.restart()
            async for table in GROUPS[name](lab):
                console.print(table)
                tables.append(table)
            lab.tidy()
            console.print(f"{name} took {time.monotonic() - started:.0f} s\n", style="dim", highlight=False)
    finally:
        await lab.caller.close()
        lab.close()
    return tables


def _find_model(folder: Path | None) -> Path:
    """Always a path, since Presidio would download a model that it is given by name and lacks."""
    if folder is None and (installed := importlib.util.find_spec("en_core_web_lg")):
        folder = Path(installed.origin).parent
    for config in folder.rglob("config.cfg") if folder else ():
        if config.parent.name.startswith("en_core_web_lg"):
            return config.parent
    raise click.UsageError("en_core_web_lg was not found; install it, or name its folder with --spacy-model")


def _setting(litellm_venv: Path) -> str:
    processor = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    asking = "from importlib.metadata import version; print(version('litellm'))"
    litellm = subprocess.check_output([litellm_venv / "bin/python", "-c", asking], text=True).strip()
    return (
        f"Measured on {os.cpu_count()} cores of {processor[1] if processor else platform.machine()} with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, on Linux and Python {platform.python_version()}: "
        f"Nymgate {version('nymgate')}, Presidio {version('presidio-analyzer')},\nspaCy {version('spacy')}, "
        f"Rolter {version('rolter')} and LiteLLM {litellm}."
    )


if __name__ == "__main__":
    main()
