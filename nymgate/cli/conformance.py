import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

if TYPE_CHECKING:
    from nymgate.contract.conformance.settings import Endpoint, HttpVersion

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
# Not lazy, so that a path that cannot be written fails before the run.
_REPORT = click.File("wb", lazy=False)


class _CannotStart(click.ClickException):
    exit_code = 2


def _from_env(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not os.environ.get(name, "").strip():
        raise click.BadParameter("give the name of an environment variable that is set")
    return name and os.environ[name].strip()


def _list_cases(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        from nymgate.contract.conformance import CASES

        for case in CASES:
            click.echo(f"{case.level:<7}{case.id:<40}{case.rule}")
        context.exit()


@click.command("conformance")
@click.argument("url")
@click.option("--sanitize-url", metavar="URL", help="If it is not URL/sanitize.")
@click.option("--restore-url", metavar="URL", help="If it is not URL/restore.")
@click.option("--restore-stream-url", metavar="URL", help="If it is not URL/restore-stream.")
@click.option(
    "--http",
    "versions",
    type=click.Choice(["1.1", "2"]),
    multiple=True,
    help="Require this protocol. Default: each that is offered.",
)
@click.option(
    "--bearer-env",
    "bearer",
    metavar="NAME",
    callback=_from_env,
    help="The variable that holds a bearer token.",
)
@click.option(
    "--secret-env",
    "secret",
    metavar="NAME",
    callback=_from_env,
    help="The variable that holds a shared secret.",
)
@click.option("--ca", type=_FILE, help="Trust this PEM file in place of the system's CAs.")
@click.option("--cert", type=_FILE, help="A client certificate, for mutual TLS.")
@click.option("--key", type=_FILE, help="Its key, if in another file.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="For each reply. Default: 5.",
)
@click.option(
    "--sample", help="A value that gets hidden, with {n} for two digits. Default: an email address."
)
@click.option("--entity", metavar="TYPE", help="The sample's entity type. Default: EMAIL_ADDRESS.")
@click.option("--quoted-sample", help="Text in which a quote, backslash or line break gets hidden.")
@click.option("--case", "patterns", metavar="GLOB", multiple=True, help="Run these cases only.")
@click.option("--strict", is_flag=True, help="Fail on a broken SHOULD too.")
@click.option("--known-failures", type=_FILE, help="Cases that are expected to fail, one a line.")
@click.option("--json", "json_file", type=_REPORT, help="Write a JSON report; - is standard output.")
@click.option("--junit", "junit_file", type=_REPORT, help="Write a JUnit XML report.")
@click.option(
    "--list",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_cases,
    help="Print every case and its rule.",
)
def command(
    *,
    sanitize_url: str | None,
    restore_url: str | None,
    restore_stream_url: str | None,
    versions: "tuple[HttpVersion, ...]",
    patterns: tuple[str, ...],
    strict: bool,
    known_failures: Path | None,
    json_file: BinaryIO | None,
    junit_file: BinaryIO | None,
    **options: Any,
) -> None:
    """Test any sanitizer at URL against Rolter's contract.

    Exits with 0 if it conforms, 1 if not, and 2 if the run could not start.
    """
    from rich.console import Console

    from nymgate.contract.conformance import Result, Settings, SetupError, report, run
    from nymgate.contract.conformance.selection import KnownFailures, select

    urls: dict[Endpoint, str | None] = {
        "sanitize": sanitize_url,
        "restore": restore_url,
        "restore-stream": restore_stream_url,
    }
    to_stdout = any(file and file.name == "<stdout>" for file in (json_file, junit_file))
    console = Console(stderr=to_stdout, soft_wrap=True)
    results: list[Result] = []

    async def run_all() -> None:
        given = {name: value for name, value in options.items() if value is not None}
        settings = Settings(endpoints={name: url for name, url in urls.items() if url}, **given)
        known = KnownFailures(known_failures)
        async for result in run(select(patterns), settings, versions, strict=strict):
            results.append(known.apply(result))
            report.print_result(console, results[-1])

    try:
        asyncio.run(run_all())
    except SetupError as error:
        raise _CannotStart(str(error)) from None
    report.print_summary(console, results)
    for file, render in ((json_file, report.as_json), (junit_file, report.as_junit)):
        if file:
            file.write(render(results))
    click.get_current_context().exit(report.exit_code(results))
