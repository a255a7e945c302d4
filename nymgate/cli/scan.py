import codecs
import sys
from pathlib import Path

import click

from nymgate.common.config import ConfigFile, nearest
from nymgate.contract.envelopes import Tenant

from .options import config_option, tenant_options

_FAIL_ON = ("observe", "mask", "anonymise_restore", "anonymise", "redact", "block", "never")


def _text_encoding(_context: click.Context, _option: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter("unknown encoding; try utf-16 or cp1252") from None
    return codecs.lookup(name).name


@click.command("scan")
@click.argument("paths", nargs=-1, required=True, metavar="FILE|FOLDER|-...")
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON, without their values.")
@click.option("--list", "as_list", is_flag=True, help="List the findings, as for a folder.")
@click.option("--text", "as_text", is_flag=True, help="Read JSON or a mail as plain text.")
@click.option("--encoding", default="utf-8", show_default=True, callback=_text_encoding, metavar="NAME")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out files and folders that match.")
@click.option(
    "--fail-on",
    type=click.Choice(_FAIL_ON, case_sensitive=False),
    default="observe",
    metavar="MODE|never",
    help="The most lenient mode that gives exit code 1. Default: any finding.",
)
@tenant_options
@click.option("--model", default="", help="Default: the model that a request body names.")
@click.option("--route", default="", help="The gateway's route.")
@click.option("--provider", help="Default: every provider's rules apply.")
@click.option(
    "--entities", default="", metavar="TYPE,...", help="Look for these in place of the base's types."
)
def command(
    *,
    paths: tuple[str, ...],
    config_path: Path | None,
    as_json: bool,
    as_list: bool,
    as_text: bool,
    encoding: str,
    exclude: tuple[str, ...],
    fail_on: str,
    model: str,
    route: str,
    provider: str | None,
    entities: str,
    **tenant: str | None,
) -> None:
    """Show what a provider would see. No server is needed.

    One file, or - for standard input, is printed sanitized. For more, the findings are listed.
    Of a PDF, an Office file, a mail or a picture, the text that is read from it counts.
    Exits with 0 if nothing was found, 1 if something was, and 2 if anything could not be scanned.
    """
    from nymgate.core.engine import Engine
    from nymgate.core.keys import load_keys
    from nymgate.core.policy.resolve import Scope
    from nymgate.core.setup import Setup
    from nymgate.sanitizer.config import read_settings

    from . import scan_output
    from .scan_inputs import find_inputs
    from .scan_work import Job, scan_all

    setup = Setup.load(ConfigFile.read(config_path), read_settings)
    types = tuple(entities.upper().replace(",", " ").split())
    for name in types:
        if name not in setup.policy.entity_types:
            hint = nearest(name, setup.policy.entity_types)
            raise click.BadParameter(f"no detector finds {name}{hint}", param_hint="--entities")
    inputs = find_inputs(paths, exclude)
    if not inputs:
        raise click.UsageError("there is no file to scan")
    shows_text = not (as_json or as_list) and len(paths) == 1 and not Path(paths[0]).is_dir()
    scope = Scope(Tenant(**tenant), model, route, provider, types)
    settings = setup.settings
    engine = Engine(setup.detector, setup.policy, load_keys(settings.placeholder_key_env, settings.state_dir))
    job = Job(engine, scope, encoding, settings, as_text=as_text, keeps_text=shows_text)
    with scan_output.progress_bar(sum(each.size for each in inputs)) as advance:
        reports = scan_all(job, inputs, advance)
    if as_json:
        scan_output.print_json(reports)
    elif shows_text:
        scan_output.print_text(reports[0])
    else:
        scan_output.print_list(reports)
    scan_output.print_summary(reports)

    failing = _FAIL_ON[_FAIL_ON.index(fail_on) :]
    if any(report.not_scanned for report in reports):
        sys.exit(2)
    # Withheld media is gone for good, as a redacted value is.
    modes = {found.mode for report in reports for found in report.findings}
    modes |= {"redact" for report in reports if report.withheld_media}
    sys.exit(0 if modes.isdisjoint(failing) else 1)
