"""Prints what `nymgate scan` found: results on standard output, and the rest on standard error."""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import click
import msgspec

from nymgate.core.preview.policy_view import counted

from .scan_inputs import STDIN
from .scan_work import Advance, Report
from .terminal import MODE_COLOURS, one_line, printable

JSON_FORMAT = 1
_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


@contextmanager
def progress_bar(total_bytes: int) -> Iterator[Advance]:
    """Only on a terminal, and only once the work has taken a while."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # No refresh thread: workers are forked meanwhile.
    bar = Progress(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
    task = bar.add_task("Scanning", total=total_bytes or None)
    due = time.monotonic() + _QUIET_SECONDS

    def advance(amount: float) -> None:
        nonlocal due
        bar.advance(task, amount)
        if time.monotonic() >= due:
            due = time.monotonic() + _REDRAW_SECONDS
            bar.start()
            bar.refresh()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def print_text(report: Report) -> None:
    if not sys.stdout.isatty():
        _write("".join(text for text, _ in report.sent))
        return
    shown = "".join(
        printable(text) if index is None else _paint(printable(text), report.findings[index].mode, sys.stdout)
        for text, index in report.sent
    )
    _write(shown if shown.endswith("\n") or not shown else f"{shown}\n")


def print_list(reports: list[Report]) -> None:
    types = {(found.entity_type, found.mode) for report in reports for found in report.findings}
    painted = {(name, mode): _paint(name, mode, sys.stdout) for name, mode in types}
    for report in reports:
        name = _name(report)
        _write(
            "".join(
                f"{name}:{found.line}:{found.column}: {painted[found.entity_type, found.mode]} "
                f"{found.mode} ({one_line(found.rule)})\n"
                for found in report.findings
            )
        )


def print_json(reports: list[Report]) -> None:
    files = msgspec.to_builtins(reports)
    for file in files:
        del file["sent"]
    # ASCII only, so that no file name can drive a terminal.
    _write(json.dumps({"format": JSON_FORMAT, "files": files}) + "\n")


def print_summary(reports: list[Report]) -> None:
    lines = []
    counts = Counter(
        (each.entity_type, each.mode, each.rule) for report in reports for each in report.findings
    )
    width = max((len(name) for name, _, _ in counts), default=0)
    for (name, mode, rule), count in counts.most_common():
        lines.append(f"{count:>7,}  {_paint(name.ljust(width), mode, sys.stderr)}  {mode} ({one_line(rule)})")
    for report in reports:
        if report.not_scanned:
            lines.append(
                f"{_name(report)}: {_paint('not scanned', 'block', sys.stderr)}: {report.not_scanned}"
            )
        elif report.blocked:
            message = one_line(report.blocked.message)
            lines.append(f"{_name(report)}: {_paint('blocked', 'block', sys.stderr)}: {message}")
        if report.withheld_media:
            withheld = counted(report.withheld_media, "attachment")
            lines.append(f"{_name(report)}: {withheld} could not be sanitized, and would be withheld")
    missed = sum(bool(report.not_scanned) for report in reports)
    found = f"{counted(counts.total(), 'finding')} in {counted(len(reports) - missed, 'file')}"
    if missed < len(reports):
        lines.append(f"{found}; {counted(missed, 'file')} not scanned." if missed else f"{found}.")
    click.echo("\n".join(lines), err=True)


def _name(report: Report) -> str:
    return "standard input" if report.path == STDIN else one_line(report.path)


def _paint(text: str, mode: str, stream: TextIO) -> str:
    if not stream.isatty() or os.environ.get("NO_COLOR"):
        return text
    return click.style(text, fg=MODE_COLOURS[mode], bold=True)


def _write(text: str) -> None:
    """As UTF-8 and with the file's own line endings, whatever the locale."""
    if text:
        click.echo(text.encode(), nl=False)
